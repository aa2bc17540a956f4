#include "record/torch_names.h"

#include <string.h>

#include "base/compiler.h"

/* The length of the numbered field that starts at `text`, or 0. */
static size_t field_length(const char *text)
{
    static const char *const keys[] = {", seq = ", ", op_id = ", ", stashed seq = ", ", seq="};
    static const char inputs[] = ", input_op_ids = [";
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        size_t key = strlen(keys[i]);
        size_t digits = strncmp(text, keys[i], key) ? 0 : strspn(text + key, "-0123456789");
        if (digits && (!text[key + digits] || text[key + digits] == ','))
            return key + digits;
    }
    const char *end = strncmp(text, inputs, strlen(inputs)) ? NULL : strchr(text, ']');
    return end ? (size_t)(end + 1 - text) : 0;
}

const char *without_sequence_numbers(const char *name, char *plain, size_t size)
{
    if (likely(!strchr(name, '=')))
        return name;
    size_t length = 0;
    while (*name && length + 1 < size) {
        size_t skipped = *name == ',' ? field_length(name) : 0;
        name += skipped;
        if (!skipped)
            plain[length++] = *name++;
    }
    plain[length] = '\0';
    return plain;
}
