#include "render/values.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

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

static char *grouped(int64_t value)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64, value);
    for (gssize at = (gssize)text->len - 3; at > (value < 0); at -= 3)
        g_string_insert_c(text, at, ',');
    return g_string_free(text, false);
}

/* Three digits, in the largest unit that leaves a whole part. */
static char *scaled(int64_t integer, double step, const char *const *units, size_t count)
{
    double value = (double)integer;
    size_t unit = 0;
    for (; unit + 1 < count && fabs(value) >= 999.5; unit++)
        value /= step;
    int decimals = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    return g_strdup_printf("%.*f %s", decimals, value, units[unit]);
}

static char *readable_time(int64_t ns, const struct time_unit *unit)
{
    static const char *const names[] = {"ns", "µs", "ms", "s"};
    if (!unit)
        return scaled(ns, 1000, names, G_N_ELEMENTS(names));
    return g_strdup_printf("%.*f %s", unit->digits == 9 ? 6 : MIN(unit->digits, 3),
                           (double)ns / pow(10, unit->digits), names[unit->digits / 3]);
}

static char *with_unit(const struct cell *cell, enum cell_type type, const struct time_unit *unit)
{
    static const char *const sizes[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    switch (type) {
    case CELL_COUNT:
        return grouped(cell->integer);
    case CELL_BYTES:
        return cell->integer ? scaled(cell->integer, 1024, sizes, G_N_ELEMENTS(sizes))
                             : g_strdup("");
    case CELL_TIME:
        return readable_time(cell->integer, unit);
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
