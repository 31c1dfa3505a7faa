#include "proto/report/book.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/units.h"
#include "proto/report/quoting.h"

#define EXACT "#,##0.00##########"

enum {
    INK = 0x1f3a5f,
    GREY = 0x6b7280,
    WASH = 0xeef2f7,
    WIDEST_COLUMN = 48,
    HEADER_POINTS = 32,
    LINE_POINTS = 15,
    TALLEST_POINTS = 409,
    DAYS_BEFORE_1970 = 25569, /* in a spreadsheet's calendar */
    TAB_CHARACTERS = 31,
    CELL_CHARACTERS = 32767,
};

struct Book {
    lxw_workbook *workbook; /* NULL once it is closed */
    int fd;
    GPtrArray *sheets;
    GHashTable *formats[LOOK_TOTAL + 1]; /* by their number format */
    GString *scratch;
    ShortText day; /* the last that was parsed */
    int32_t day_number;
    lxw_error failure;
};

static bool cannot_write(Error *err)
{
    return error_errno(err, "cannot build the workbook in %s (TMPDIR)", g_get_tmp_dir());
}

static void free_sheet(void *item)
{
    Sheet *sheet = item;
    /* The library closes this only on its way to a finished file. */
    if (sheet->book->workbook)
        fclose(sheet->cells->optimize_tmpfile);
    g_array_unref(sheet->widths);
    g_free(sheet);
}

bool book_new(const char *title, Book **ret_book, Error *err)
{
    g_autofree char *name = g_build_filename(g_get_tmp_dir(), "paddock-XXXXXX", NULL);
    int fd = mkostemp(name, O_CLOEXEC);
    if (fd < 0)
        return cannot_write(err);
    unlink(name);

    /* The library wants a path. It unlinks its own temporary files as it makes them. */
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    lxw_workbook_options options = {.constant_memory = true, .tmpdir = (char *)g_get_tmp_dir()};
    Book *book = *ret_book = g_new(Book, 1);
    *book = (Book){workbook_new_opt(path, &options), fd, g_ptr_array_new_with_free_func(free_sheet),
                   .scratch = g_string_new(NULL)};
    g_assert(book->workbook);
    for (Look look = 0; look <= LOOK_TOTAL; look++)
        book->formats[look] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    workbook_set_properties(book->workbook,
                            &(lxw_doc_properties){.title = (char *)title, .author = "Paddock"});
    return true;
}

void book_free(Book *book)
{
    if (!book)
        return;
    g_ptr_array_unref(book->sheets);
    if (book->workbook)
        lxw_workbook_free(book->workbook);
    for (Look look = 0; look <= LOOK_TOTAL; look++)
        g_hash_table_unref(book->formats[look]);
    g_string_free(book->scratch, true);
    close(book->fd);
    g_free(book);
}

bool book_add_sheet(Book *book, const char *name, Sheet **ret_sheet, Error *err)
{
    g_autoptr(GString) tab = g_string_new(NULL);
    for (int count = 0; *name && count < TAB_CHARACTERS; name = g_utf8_next_char(name), count++) {
        gunichar c = g_utf8_get_char(name);
        bool fits = c <= 0xffff && (g_unichar_isalnum(c) || c == ',' || c == '-');
        g_string_append_unichar(tab, fits ? c : ' ');
    }
    lxw_worksheet *cells = workbook_add_worksheet(book->workbook, g_strchomp(tab->str));
    if (!cells)
        return cannot_write(err);
    worksheet_set_landscape(cells);
    worksheet_set_margins(cells, 0.4, 0.4, 0.5, 0.75);
    worksheet_fit_to_pages(cells, 1, 0);
    worksheet_set_footer(cells, "&L&A&CUS dollars. Days and times are UTC.&RPage &P of &N");

    Sheet *sheet = *ret_sheet = g_new(Sheet, 1);
    *sheet = (Sheet){book, cells, .widths = g_array_new(false, true, sizeof(int))};
    g_ptr_array_add(book->sheets, sheet);
    return true;
}

bool book_check(const Book *book, Error *err)
{
    const Sheet *last = book->sheets->pdata[book->sheets->len - 1];
    if (ferror(last->cells->optimize_tmpfile))
        return cannot_write(err);
    return book->failure == LXW_NO_ERROR ||
           error_set(err, ERROR_INTERNAL, "cannot write a cell: %s", lxw_strerror(book->failure));
}

/* The library copies each sheet before it compresses it, and would not notice a full disk. */
static bool check_room(const Book *book, int64_t *ret_bytes, Error *err)
{
    int64_t largest = 0;
    for (guint i = 0; i < book->sheets->len; i++) {
        FILE *rows = ((Sheet *)book->sheets->pdata[i])->cells->optimize_tmpfile;
        if (fflush(rows) != 0 || ferror(rows))
            return cannot_write(err);
        *ret_bytes += ftello(rows);
        largest = MAX(largest, ftello(rows));
    }
    struct statvfs disk;
    if (fstatvfs(book->fd, &disk) < 0 || disk.f_bavail * disk.f_frsize > (uint64_t)largest + MIB)
        return true;
    errno = ENOSPC;
    return cannot_write(err);
}

bool book_close(Book *book, int64_t *ret_bytes, Error *err)
{
    int64_t xml_bytes = 0;
    if (!book_check(book, err) || !check_room(book, &xml_bytes, err))
        return false;
    for (guint i = 0; i < book->sheets->len; i++) {
        const Sheet *sheet = book->sheets->pdata[i];
        for (guint column = 0; column < sheet->widths->len; column++)
            worksheet_set_column(sheet->cells, column, column,
                                 MIN(g_array_index(sheet->widths, int, column), WIDEST_COLUMN) + 2,
                                 NULL);
    }
    /* Not every spreadsheet reads Zip64, so only a file that may need it gets it. */
    book->workbook->options.use_zip64 = xml_bytes > 3 * GIB;
    lxw_error failure = workbook_close(g_steal_pointer(&book->workbook));
    if (failure != LXW_NO_ERROR)
        return error_set(err, ERROR_INTERNAL, "cannot build the workbook in %s (TMPDIR): %s",
                         g_get_tmp_dir(), lxw_strerror(failure));
    struct stat status;
    if (fstat(book->fd, &status) < 0)
        return cannot_write(err);
    *ret_bytes = status.st_size;
    return true;
}

bool book_read(Book *book, GString *into, size_t size, Error *err)
{
    size_t before = into->len;
    g_string_set_size(into, before + size);
    return read(book->fd, into->str + before, size) == (ssize_t)size ||
           error_errno(err, "cannot read the workbook back");
}

static void dress(lxw_format *format, Look look)
{
    if (look == LOOK_TITLE || look >= LOOK_LABEL)
        format_set_bold(format);
    if (look == LOOK_TITLE) {
        format_set_font_size(format, 18);
        format_set_font_color(format, INK);
    } else if (look == LOOK_MUTED) {
        format_set_font_color(format, GREY);
    } else if (look == LOOK_HEADER || look == LOOK_HEADER_RIGHT) {
        format_set_font_color(format, LXW_COLOR_WHITE);
        format_set_bg_color(format, INK);
        format_set_text_wrap(format);
        format_set_align(format, LXW_ALIGN_VERTICAL_TOP);
        format_set_align(format, look == LOOK_HEADER ? LXW_ALIGN_LEFT : LXW_ALIGN_RIGHT);
        format_set_left(format, LXW_BORDER_THIN);
        format_set_left_color(format, GREY);
    } else if (look == LOOK_TOTAL) {
        format_set_bg_color(format, WASH);
        format_set_top(format, LXW_BORDER_THIN);
    }
}

static lxw_format *format_of(Book *book, Look look, const char *pattern)
{
    lxw_format *format = g_hash_table_lookup(book->formats[look], pattern);
    if (format)
        return format;
    format = workbook_add_format(book->workbook);
    format_set_num_format(format, pattern);
    /* The indent keeps text clear of a number to its left. */
    if (look != LOOK_HEADER_RIGHT && (*pattern == '@' || *pattern == 'y')) {
        format_set_align(format, LXW_ALIGN_LEFT);
        format_set_indent(format, 1);
    }
    dress(format, look);
    g_hash_table_insert(book->formats[look], g_strdup(pattern), format);
    return format;
}

static void advance(Sheet *sheet, lxw_error outcome, size_t width)
{
    if (outcome != LXW_NO_ERROR)
        sheet->book->failure = outcome;
    if (sheet->column >= sheet->widths->len)
        g_array_set_size(sheet->widths, sheet->column + 1);
    int *widest = &g_array_index(sheet->widths, int, sheet->column++);
    *widest = MAX(*widest, (int)width);
}

/* LibreOffice draws the lines that do not fit over the row above. */
static void fit_lines(Sheet *sheet, const char *text)
{
    int breaks = 0;
    for (const char *at = strchr(text, '\n'); at; at = strchr(at + 1, '\n'))
        breaks++;
    if (breaks <= sheet->breaks)
        return;
    sheet->breaks = breaks;
    worksheet_set_row(sheet->cells, sheet->row, MIN((breaks + 1) * LINE_POINTS + 2, TALLEST_POINTS),
                      NULL);
}

static void put_text(Sheet *sheet, const char *text, Look look, size_t width)
{
    fit_lines(sheet, text);
    GString *quoted = g_string_truncate(sheet->book->scratch, 0);
    quote_xlsx(quoted, text);
    /* Only the labels of one job, all in one cell, can be too long. */
    if (quoted->len > CELL_CHARACTERS && g_utf8_strlen(quoted->str, -1) > CELL_CHARACTERS)
        *g_utf8_offset_to_pointer(quoted->str, CELL_CHARACTERS) = '\0';
    advance(sheet,
            *text || look != LOOK_PLAIN
                ? worksheet_write_string(sheet->cells, sheet->row, sheet->column, quoted->str,
                                         format_of(sheet->book, look, "@"))
                : LXW_NO_ERROR,
            width);
}

void sheet_text(Sheet *sheet, const char *text, Look look)
{
    put_text(sheet, text, look, look == LOOK_TITLE || look == LOOK_NOTE ? 0 : strlen(text) + 1);
}

static void put_number(Sheet *sheet, double value, const char *pattern, Look look, size_t width)
{
    advance(sheet,
            worksheet_write_number(sheet->cells, sheet->row, sheet->column, value,
                                   format_of(sheet->book, look, pattern)),
            width);
}

static void put_decimal(Sheet *sheet, const char *text, const char *pattern, Look look)
{
    size_t commas = strcspn(text, ".") / 3;
    put_number(sheet, g_ascii_strtod(text, NULL), pattern, look, strlen(text) + commas + 1);
}

/* `text` starts with a day, and may go on as time_format does. */
static void put_time(Sheet *sheet, const char *text, Look look)
{
    Book *book = sheet->book;
    const size_t day_length = strlen("2027-01-31");
    if (strncmp(text, book->day.text, day_length) != 0) {
        Error ignored;
        g_strlcpy(book->day.text, text, day_length + 1);
        if (!day_parse(book->day.text, &book->day_number, &ignored))
            book->failure = LXW_ERROR_PARAMETER_VALIDATION;
    }
    double seconds = 0;
    for (size_t at = day_length + 1; at < strlen(text) && at < strlen("2027-01-31T00:00:00");
         at += strlen("00:"))
        seconds = seconds * 60 + g_ascii_strtod(text + at, NULL);
    const char *pattern = strlen(text) > day_length ? "yyyy-mm-dd hh:mm:ss" : "yyyy-mm-dd";
    put_number(sheet, book->day_number + DAYS_BEFORE_1970 + seconds / (24 * 60 * 60), pattern, look,
               strlen(pattern) + 1);
}

void sheet_value(Sheet *sheet, const CostColumn *column, const char *text, Look look)
{
    static const char *const patterns[] = {[VALUE_DECIMAL] = "#,##0.0#################",
                                           [VALUE_MONEY] = EXACT,
                                           [VALUE_ORDINAL] = "0",
                                           [VALUE_WHOLE] = "#,##0",
                                           [VALUE_SECONDS] = EXACT};
    bool whole = column->kind == VALUE_DECIMAL && !strchr(text, '.');
    if (*text && column_is_number(column))
        put_decimal(sheet, text, patterns[whole ? VALUE_WHOLE : column->kind], look);
    else if (*text && (column->kind == VALUE_DAY || column->kind == VALUE_TIME))
        put_time(sheet, text, look);
    else
        sheet_text(sheet, text, look);
}

/* What was rounded to nothing is still the number 0, so that the column can be summed. */
void sheet_shown(Sheet *sheet, const Line *line, Figure figure, int places, Look look)
{
    ShortText text = rounding_figure_text(line, figure, places), pattern;
    places = rounding_figure_places(figure, places);
    if (line->shown.of[figure] == 0 && line->exact.of[figure] != 0)
        g_snprintf(pattern.text, sizeof pattern.text, "\"%s\"", text.text);
    else
        g_snprintf(pattern.text, sizeof pattern.text, "#,##0%.*s", places + (places > 0),
                   ".000000000000");
    put_decimal(sheet, decimal_format(line->shown.of[figure], MONEY_SCALE, places).text,
                pattern.text, look);
}

void sheet_exact(Sheet *sheet, const Line *line, Figure figure, Look look)
{
    put_decimal(sheet, money_format(line->exact.of[figure]).text, EXACT, look);
}

void sheet_end_row(Sheet *sheet)
{
    sheet->row++;
    sheet->column = 0;
    sheet->breaks = 0;
}

/* A title may take two lines, and leaves room for the filter's button. */
void sheet_title(Sheet *sheet, const CostColumn *column)
{
    if (sheet->column == 0)
        worksheet_set_row(sheet->cells, sheet->row, HEADER_POINTS, NULL);
    const char *space = strrchr(column->title, ' ') ?: column->title;
    size_t width = MAX((size_t)(space - column->title), strlen(space));
    put_text(sheet, column->title, column_is_number(column) ? LOOK_HEADER_RIGHT : LOOK_HEADER,
             width + 2);
}

void sheet_end_titles(Sheet *sheet, lxw_col_t fixed_columns)
{
    worksheet_freeze_panes(sheet->cells, 1, fixed_columns);
    worksheet_repeat_rows(sheet->cells, 0, 0);
    sheet_end_row(sheet);
}

void sheet_filter(Sheet *sheet)
{
    worksheet_autofilter(sheet->cells, 0, 0, sheet->row - 1, sheet->widths->len - 1);
}
