#include "client/cli/table.h"

#include <stdio.h>
#include <string.h>

#include "client/cli/progress.h"

enum {
    SECTION_ROWS = 10000
};

struct Table {
    const Column *columns;
    size_t column_count;
    bool json;
    GPtrArray *cells; /* row by row, after the titles */
    size_t *widths;   /* of the rows' cells; 0 while a column is empty */
};

size_t table_text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        width += c < 0x80 ? 1 : g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
    }
    return width;
}

Table *table_new(const Column *columns, bool json)
{
    Table *table = g_new(Table, 1);
    *table = (Table){columns, 0, json, g_ptr_array_new_with_free_func(g_free)};
    for (; columns[table->column_count].title; table->column_count++)
        g_ptr_array_add(table->cells, g_strdup(columns[table->column_count].title));
    table->widths = g_new0(size_t, table->column_count);
    return table;
}

static void print_row(const Table *table, char **cells)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->widths[i] == 0)
            continue;
        const char *cell = *cells[i] ? cells[i] : "-";
        size_t width = MAX(table->widths[i], table_text_width(table->columns[i].title));
        g_string_append_printf(line, "%s%*s", cell, (int)(width - table_text_width(cell) + 2), "");
    }
    puts(g_strchomp(line->str));
}

static void print_section(Table *table)
{
    if (table->cells->len == table->column_count)
        return;
    progress_hide_for_output();
    for (size_t at = 0; at < table->cells->len; at += table->column_count)
        print_row(table, (char **)table->cells->pdata + at);
    g_ptr_array_set_size(table->cells, (int)table->column_count);
    memset(table->widths, 0, table->column_count * sizeof *table->widths);
}

static char *make_cell(const Column *column, json_object *tree)
{
    json_object *leaf = NULL;
    g_autoptr(GString) text = json_pointer_get(tree, column->pointer, &leaf) == 0
                                  ? print_leaf_text(leaf)
                                  : g_string_new(column->absent);
    if (column->longest > 0 && g_utf8_strlen(text->str, (gssize)text->len) > column->longest) {
        g_string_truncate(text, g_utf8_offset_to_pointer(text->str, column->longest) - text->str);
        g_string_append(text, "...");
    }
    if (column->longest > 0 && text->len > 0 && text->str[text->len - 1] == '\n')
        g_string_truncate(text, text->len - 1);
    return column->exact ? print_escape_exact(text->str, text->len)
                         : print_escape(text->str, text->len, false);
}

void table_add_tree(Table *table, json_object *tree)
{
    if (table->json) {
        print_tree(tree);
        return;
    }
    for (size_t i = 0; i < table->column_count; i++) {
        char *cell = make_cell(&table->columns[i], tree);
        table->widths[i] = MAX(table->widths[i], table_text_width(cell));
        g_ptr_array_add(table->cells, cell);
    }
    if (table->cells->len > SECTION_ROWS * table->column_count)
        print_section(table);
}

void table_add(Table *table, const ProtobufCMessage *message)
{
    g_autoptr(json_object) tree = mapping_to_json(message);
    table_add_tree(table, tree);
}

void table_finish(Table *table)
{
    print_section(table);
    g_ptr_array_unref(table->cells);
    g_free(table->widths);
    g_free(table);
}

void table_print(const Column *columns, bool json, const void *messages, size_t count,
                 const char *if_empty)
{
    g_autoptr(Table) table = table_new(columns, json);
    for (size_t i = 0; i < count; i++)
        table_add(table, ((ProtobufCMessage *const *)messages)[i]);
    if (count == 0 && !json)
        print_note("%s", if_empty);
}
