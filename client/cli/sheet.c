#include "client/cli/sheet.h"

#include <csv.h>
#include <string.h>

#include "proto/rules/bounds.h"

#define SAVE_AS "save it as \"CSV UTF-8\""

enum {
    TITLE_LINES = 100,
    MOST_CELLS = 16384, /* a spreadsheet's columns */
};

typedef struct csv_parser CsvParser;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CsvParser, csv_free)

/* Cells are gathered here, so that a blank row takes nothing from the arena. */
typedef struct {
    Arena *arena;
    GPtrArray *cells;
    bool has_text;
    int line, row_line;
    size_t n_rows;
    SheetRow **rows;
} Rows;

char *sheet_cell(const SheetRow *row, size_t index)
{
    return index < row->count ? row->cells[index] : "";
}

static const char *next_line(const char *text)
{
    const char *end = strchrnul(text, '\n');
    return end + (*end != '\0');
}

static bool read_all(FILE *stream, GString *bytes, const SheetShape *shape, Error *err)
{
    char block[BUFSIZ];
    for (size_t count; (count = fread(block, 1, sizeof block, stream)) > 0;)
        if (g_string_append_len(bytes, block, (gssize)count)->len > MESSAGE_BYTES)
            return error_set(err, ERROR_LIMIT,
                             "it is larger than %s; split it into files of at most %zu rows",
                             size_format(MESSAGE_BYTES).text, shape->most_rows);
    return !ferror(stream) || error_errno(err, "cannot read it");
}

/* So that a row has the same values, and is booked once, whichever system saved the file. */
static bool tidy(const GString *bytes, GString *text, Error *err)
{
    if (g_str_has_prefix(bytes->str, "PK\3\4") || g_str_has_prefix(bytes->str, "\xd0\xcf\x11\xe0"))
        return error_set(err, ERROR_INVALID, "it is a workbook such as XLSX, not CSV; " SAVE_AS);
    const char *end = NULL;
    bool is_utf8 = g_utf8_validate_len(bytes->str, bytes->len, &end);
    int line = 1;
    for (const char *at = bytes->str; at < end; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if ((c == '\r' && at[1] == '\n') || c == 0xfeff || c == 0x200b)
            continue;
        c = c == '\r' ? '\n' : g_unichar_type(c) == G_UNICODE_SPACE_SEPARATOR ? ' ' : c;
        line += c == '\n';
        g_string_append_unichar(text, c);
    }
    return is_utf8 ||
           error_set(err, ERROR_INVALID, "line %d: the byte 0x%02x is not UTF-8 text; " SAVE_AS,
                     line, (uint8_t)*end);
}

static void on_cell(void *bytes, size_t size, void *context)
{
    Rows *rows = context;
    if (rows->cells->len > MOST_CELLS && (size == 0 || rows->has_text))
        return;
    char *cell = size > 0 ? g_strstrip(arena_copy(rows->arena, bytes, size)) : "";
    rows->has_text |= *cell != '\0';
    g_ptr_array_add(rows->cells, cell);
}

static void on_row_end(G_GNUC_UNUSED int terminator, void *context)
{
    Rows *rows = context;
    if (rows->has_text) {
        SheetRow *row = arena_array(rows->arena, SheetRow, 1);
        size_t count = rows->cells->len;
        *row = (SheetRow){rows->row_line, count,
                          arena_copy(rows->arena, rows->cells->pdata, count * sizeof(char *))};
        message_append(rows->arena, rows, rows, row);
    }
    g_ptr_array_set_size(rows->cells, 0);
    rows->has_text = false;
    rows->row_line = rows->line + 1;
}

static int is_space(unsigned char c)
{
    return c == ' ';
}

/*
 * Stops early once it has more than `most_rows`. It is strict, because a lenient parser lets one
 * stray quote swallow the rows after it.
 */
static bool split(const char *text, const char *end, char separator, size_t most_rows, Rows *rows)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    g_auto(CsvParser) parser = {0};
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_space_func(&parser, is_space);
    csv_set_blk_size(&parser, 64 * KIB);
    rows->cells = cells;
    rows->row_line = rows->line;
    bool is_sound = true;
    for (; is_sound && text < end && rows->n_rows <= most_rows; rows->line++) {
        size_t size = (size_t)(next_line(text) - text);
        is_sound = csv_parse(&parser, text, size, on_cell, on_row_end, rows) == size;
        text += size;
    }
    is_sound = is_sound && csv_fini(&parser, on_cell, on_row_end, rows) == 0;
    rows->cells = NULL;
    return is_sound;
}

/* NULL if it is blank, or no row by itself. */
static SheetRow *split_line(Arena *arena, const char *text, int line, char separator)
{
    Rows rows = {arena, .line = line};
    return split(text, next_line(text), separator, 1, &rows) && rows.n_rows > 0 ? rows.rows[0]
                                                                                : NULL;
}

/* The one that splits the line into the most names of columns; 0 if it is no header. */
static char header_separator(const char *text, const char *separators, const SheetShape *shape)
{
    char best = 0;
    size_t most = 1;
    for (; *separators; separators++) {
        g_autoptr(Arena) arena = arena_new();
        const SheetRow *row = split_line(arena, text, 0, *separators);
        size_t known = 0;
        for (size_t i = 0; row && i < row->count; i++)
            known += *row->cells[i] && shape->is_column(row->cells[i]);
        if (known > most) {
            most = known;
            best = *separators;
        }
    }
    return best;
}

static bool find_rows(Arena *arena, const char *text, const SheetShape *shape, Sheet *sheet,
                      Error *err)
{
    char separators[] = ",;\t";
    const char *hint = text + (*text == '"');
    if (g_ascii_strncasecmp(hint, "sep=", 4) == 0 && g_ascii_ispunct(hint[4]))
        g_strlcpy(separators, hint + 4, 2);

    const char *header = text;
    Rows rows = {arena, .line = 1};
    while (!(sheet->separator = header_separator(header, separators, shape))) {
        header = next_line(header);
        if (!*header || rows.line++ == TITLE_LINES)
            return error_set(err, ERROR_INVALID,
                             "no line names the columns; put a header such as %s above the rows, "
                             "with commas, semicolons or tabs between cells",
                             shape->example_header);
    }
    for (int line = 1; text < header; text = next_line(text), line++) {
        SheetRow *title = split_line(arena, text, line, sheet->separator);
        if (title)
            message_append(arena, sheet, titles, title);
    }

    if (!split(header, header + strlen(header), sheet->separator, shape->most_rows + 1, &rows))
        return error_set(err, ERROR_INVALID,
                         "line %d: a quote is not closed, or stands inside a cell; put the whole "
                         "cell in quotes, and write each quote within it twice",
                         rows.row_line);
    g_assert(rows.n_rows > 0);
    sheet->header = rows.rows[0];
    sheet->rows = rows.rows + 1;
    sheet->n_rows = rows.n_rows - 1;
    return sheet->n_rows <= shape->most_rows ||
           error_set(err, ERROR_LIMIT, "line %d: a file may have %zu rows; split it here",
                     sheet->rows[shape->most_rows]->line, shape->most_rows);
}

bool sheet_read(MessageFile *file, Arena *arena, const char *path, const SheetShape *shape,
                Sheet *ret_sheet, Error *err)
{
    g_autoptr(InputStream) stream = NULL;
    if (!message_file_open(file, path, &stream, err))
        return false;
    g_autoptr(GString) bytes = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    *ret_sheet = (Sheet){0};
    return (read_all(stream, bytes, shape, err) && tidy(bytes, text, err) &&
            find_rows(arena, text->str, shape, ret_sheet, err)) ||
           error_prefix(err, "%s", file->name);
}
