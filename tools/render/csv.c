/* RFC 4180, with plain line feeds. */
#include <string.h>

#include "render/values.h"

static void write_field(FILE *out, const char *text, bool is_text, char separator)
{
    /* A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. */
    const char *start = text + strspn(text, " ");
    bool is_formula = is_text && *start && strchr("=+-@\t\r\n", *start);
    /* Other separators are quoted too, for a spreadsheet that guesses another than ours. */
    bool needs_quotes = strpbrk(text, "\",;\t\r\n") || strchr(text, separator);
    fputs(needs_quotes ? "\"" : "", out);
    fputs(is_formula ? "'" : "", out);
    for (; *text; text++) {
        if (*text == '"')
            putc('"', out);
        putc(*text, out);
    }
    fputs(needs_quotes ? "\"" : "", out);
}

static void write_table(FILE *out, const struct table *table, const struct render_options *options)
{
    const struct column *columns = table->spec->columns;
    for (size_t i = 0; i < table->columns; i++) {
        g_autofree char *name = exact_column_name(&columns[i], options->unit);
        write_field(out, name, true, options->separator);
        putc(i + 1 < table->columns ? options->separator : '\n', out);
    }
    for (size_t r = 0; r < table->rows->len; r++) {
        const struct row *row = table->rows->pdata[r];
        for (size_t i = 0; i < table->columns; i++) {
            const struct cell *cell = &row->cells[i];
            if (cell->is_set && columns[i].type == CELL_TEXT) {
                write_field(out, cell->text, true, options->separator);
            } else if (cell->is_set) {
                g_autofree char *number = exact_number(cell, columns[i].type, options->unit);
                write_field(out, number, false, options->separator);
            }
            putc(i + 1 < table->columns ? options->separator : '\n', out);
        }
    }
}

/* A file holds one table: the last, which is the one that was asked for. */
void render_csv(FILE *out, const GPtrArray *tables, const struct render_options *options)
{
    write_table(out, tables->pdata[tables->len - 1], options);
}
