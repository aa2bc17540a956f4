#include "store/definitions.h"

#include <string.h>

void definitions_init(struct definitions *definitions)
{
    *definitions = (struct definitions){.text = g_string_chunk_new(1024)};
    for (int table = EVENT_TABLE_COUNT; table < TABLE_COUNT; table++)
        definitions->tables[table] = g_array_new(false, true, (unsigned)schema[table].row_bytes);
}

void definitions_destroy(struct definitions *definitions)
{
    for (int table = EVENT_TABLE_COUNT; table < TABLE_COUNT; table++)
        g_array_unref(definitions->tables[table]);
    g_string_chunk_free(definitions->text);
}

void definitions_put(struct definitions *definitions, enum table_id table, size_t index,
                     const void *row)
{
    GArray *rows = definitions->tables[table];
    size_t row_bytes = schema[table].row_bytes;
    size_t first_new = MIN(index, rows->len);
    g_array_set_size(rows, MAX(rows->len, (unsigned)index + 1));
    memcpy(rows->data + index * row_bytes, row, row_bytes);
    for (size_t i = first_new; i <= index; i++)
        for (const struct column_schema *column = schema[table].columns; column->name; column++)
            if (column->type == COLUMN_TEXT) {
                const char **text = column_text(column, rows->data + i * row_bytes);
                *text = *text ? g_string_chunk_insert(definitions->text, *text) : "";
            }
}
