#include "analysis/selection.h"

#include <string.h>

#include "base/clock.h"
#include "common/progress.h"

static bool take_number(const char **text, guint64 *value)
{
    *text += strspn(*text, " ");
    if (!g_ascii_isdigit(**text))
        return false;
    *value = g_ascii_strtoull(*text, (char **)text, 10);
    return true;
}

/* Takes `sign` and a number, if the sign is there. */
static bool take_optional(const char **text, char sign, guint64 *value)
{
    const char *next = *text + strspn(*text, " ");
    if (*next != sign)
        return true;
    *text = next + 1;
    return take_number(text, value);
}

static bool mark_ranks(const char *list, bool *chosen, guint64 ranks)
{
    const char *text = list;
    do {
        guint64 first = 0;
        guint64 step = 1;
        bool ok = take_number(&text, &first);
        guint64 last = first;
        if (!ok || !take_optional(&text, '-', &last) || !take_optional(&text, ':', &step) ||
            last < first || step == 0)
            return FAIL("\"%s\" is not a list of ranks such as 0-3,8,16-31:4", list);
        if (last >= ranks)
            return FAIL("there is no rank %" G_GUINT64_FORMAT "; the run has ranks 0 to %d", last,
                        (int)ranks - 1);
        for (guint64 rank = first; rank <= last; rank += MIN(step, ranks))
            chosen[rank] = true;
        text += strspn(text, ",; \t\r\n");
    } while (*text);
    return true;
}

bool *selection_parse_ranks(const char *text, int ranks)
{
    g_autofree bool *chosen = g_new0(bool, ranks);
    return mark_ranks(text, chosen, (guint64)ranks) ? g_steal_pointer(&chosen) : NULL;
}

bool selection_parse_time(const char *text, int64_t *ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1},  {"us", 1e3}, {"µs", 1e3},   {"μs", 1e3},  {"ms", 1e6},
                 {"s", 1e9}, {"", 1e9},   {"min", 60e9}, {"h", 3600e9}};
    char *end;
    double value = g_ascii_strtod(text, &end);
    g_autofree char *unit = g_strstrip(g_strdup(end));
    for (size_t i = 0; end != text && i < COUNT_OF(units); i++)
        if (!g_ascii_strcasecmp(unit, units[i].name) && value >= 0 && value * units[i].ns < 1e18) {
            *ns = (int64_t)(value * units[i].ns + 0.5);
            return true;
        }
    return FAIL("\"%s\" is not a time such as 1.5s, 200ms, 40us or 2min", text);
}
