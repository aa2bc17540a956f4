#include "base/intlist.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static bool take_number(const char **text, uint64_t *value)
{
    const char *digits = *text + strspn(*text, " ");
    if (!isdigit((unsigned char)*digits))
        return false;
    *value = strtoull(digits, (char **)text, 10);
    return *value <= INT64_MAX;
}

static bool take_sign(const char **text, char sign)
{
    const char *next = *text + strspn(*text, " ");
    if (*next == sign)
        *text = next + 1;
    return *next == sign;
}

bool intlist_next(const char **text, struct span *span)
{
    if (!take_number(text, &span->first))
        return false;
    span->last = span->first;
    span->step = 1;
    bool has_range = take_sign(text, '-');
    if (has_range && !take_number(text, &span->last))
        span->last = OPEN_ENDED;
    /* "100:110" is more likely a mistaken range than one number with a step. */
    if (take_sign(text, ':') && !(has_range && take_number(text, &span->step)))
        return false;
    *text += strspn(*text, ",; \t\r\n");
    return span->first <= span->last && span->step > 0;
}

bool intlist_next_member(const char **text, struct span *span)
{
    if (strncmp(*text, "-1", 2) != 0)
        return intlist_next(text, span) && span->last <= INT_MAX;
    *text += (*text)[2] == ',' ? 3 : 2;
    *span = (struct span){OUTSIDER, OUTSIDER, 1};
    return true;
}

int intlist_nth(const char *text, size_t index)
{
    for (struct span span; intlist_next_member(&text, &span);) {
        uint64_t count = (span.last - span.first) / span.step + 1;
        if (index < count)
            return span.first == OUTSIDER ? -1 : (int)(span.first + index * span.step);
        index -= count;
    }
    return -1;
}

bool intlist_contains(const char *text, uint64_t value)
{
    for (struct span span; intlist_next(&text, &span);)
        if (value >= span.first && value <= span.last && (value - span.first) % span.step == 0)
            return true;
    return false;
}
