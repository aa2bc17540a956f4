#include "render/values.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/readable.h"

static const struct time_unit time_units[] = {{"ns", 0}, {"us", 3}, {"ms", 6}, {"s", 9}};

const struct time_unit *time_unit_named(const char *name)
{
    if (!strcmp(name, "µs") || !strcmp(name, "μs"))
        name = "us";
    for (size_t i = 0; i < G_N_ELEMENTS(time_units); i++)
        if (!g_ascii_strcasecmp(name, time_units[i].name))
            return &time_units[i];
    return NULL;
}

/* The fewest digits that read back as the same number. */
static char *exact_real(double value)
{
    char *text = g_strdup_printf("%.15g", value);
    for (int digits = 16; digits <= 17 && g_ascii_strtod(text, NULL) != value; digits++) {
        g_free(text);
        text = g_strdup_printf("%.*g", digits, value);
    }
    return text;
}

char *exact_number(const struct cell *cell, enum cell_type type, const struct time_unit *unit)
{
    if (type == CELL_NUMBER)
        return exact_real(cell->real);
    if (cell_is_real(type))
        return g_strdup_printf("%.6f", cell->real);
    if (type != CELL_TIME || !unit || unit->digits == 0)
        return g_strdup_printf("%" PRId64, cell->integer);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%.*" PRId64, unit->digits + 1, cell->integer);
    g_string_insert_c(text, (gssize)text->len - unit->digits, '.');
    return g_string_free(text, false);
}

char *exact_column_name(const struct column *column, const struct time_unit *unit)
{
    if (column->type != CELL_TIME || !unit)
        return g_strdup(column->name);
    return g_strdup_printf("%.*s%s", (int)(strlen(column->name) - strlen("ns")), column->name,
                           unit->name);
}

static char *time_in(const struct time_unit *unit, int64_t ns)
{
    return g_strdup_printf("%.*f %s", unit->digits == 9 ? 6 : MIN(unit->digits, 3),
                           (double)ns / pow(10, unit->digits),
                           unit->digits == 3 ? "µs" : unit->name);
}

static char *with_unit(const struct cell *cell, enum cell_type type, const struct time_unit *unit)
{
    switch (type) {
    case CELL_COUNT:
        return readable_count(cell->integer);
    case CELL_BYTES:
        return cell->integer ? readable_bytes(cell->integer) : g_strdup("");
    case CELL_TIME:
        return unit ? time_in(unit, cell->integer) : readable_time(cell->integer);
    case CELL_PERCENT:
        return g_strdup_printf("%.1f%%", cell->real);
    case CELL_RATIO:
        return g_strdup_printf("%.2f", cell->real);
    case CELL_NUMBER:
        return g_strdup_printf("%.6g", cell->real);
    default:
        return exact_number(cell, type, unit);
    }
}

char *readable_number(const struct cell *cell, const struct column *column,
                      const struct time_unit *unit)
{
    g_autofree char *text = with_unit(cell, column->type, unit);
    bool is_positive = cell_is_real(column->type) ? cell->real > 0 : cell->integer > 0;
    return column->panels & SIGNED && is_positive ? g_strconcat("+", text, NULL)
                                                  : g_steal_pointer(&text);
}
