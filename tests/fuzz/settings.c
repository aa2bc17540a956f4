/* Gives each setting any text. A value that is refused must change nothing. */
#include <stdlib.h>
#include <string.h>

#include "base/intlist.h"
#include "base/settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char untouched[sizeof(struct settings)];
    static struct settings settings;
    char path[PATH_MAX];
    char *text = strndup((const char *)data, size);
    for (const struct setting *setting = setting_table; setting->name; setting++) {
        memset(&settings, 0, sizeof settings);
        if (!setting_apply(setting, text, &settings) &&
            memcmp((const char *)&settings, untouched, sizeof untouched) != 0)
            abort();
        settings_output_path(&settings, "/start", settings.file, path);
        intlist_contains(settings.frames, size);
    }
    intlist_nth(text, size);
    free(text);
    return 0;
}
