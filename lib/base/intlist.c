#include "base/intlist.h"

#include <stdio.h>

char *intlist_format(const int *values, size_t count)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    for (size_t first = 0; first < count;) {
        size_t last = first;
        long step = first + 1 < count ? (long)values[first + 1] - values[first] : 0;
        while (values[first] >= 0 && step > 0 && last + 1 < count &&
               (long)values[last + 1] - values[last] == step)
            last++;
        /* A step is written only where it saves something. */
        if (step > 1 && last - first < 3)
            last = first;
        fprintf(out, "%s%d", first ? "," : "", values[first]);
        if (last > first)
            fprintf(out, step == 1 ? "-%d" : "-%d:%ld", values[last], step);
        first = last + 1;
    }
    fclose(out);
    return text;
}
