#include "client/cli/adjust_file.h"

#include <string.h>

#include "client/cli/adjustment.h"
#include "client/cli/cell_amount.h"
#include "client/cli/sheet.h"
#include "common/base/suggest.h"
#include "proto/rules/bounds.h"

#define ABSENT SIZE_MAX

/* Any other unknown column might change what a row means, as "type" or "period" would. */
static const char *const remarks[] = {"note", "notes", "comment", "comments", "remarks", NULL};
static const char *const dollar_endings[] = {"(usd)",  "[usd]", "($)", "(us$)",
                                             "in usd", "usd",   "$"};
static const char *const totals[] = {"total",       "totals", "subtotal", "sub-total",
                                     "grand total", "sum",    "net",      NULL};

typedef struct {
    MessageFile *file;
    Arena *arena;
    const AdjustDefaults *defaults;
    Sheet sheet;
    size_t places[FIELD_COUNT]; /* of each field's column, or ABSENT */
    char decimal_mark;
    int decimal_line;
    const SheetRow *row; /* that faults are of */
} Reading;

G_GNUC_PRINTF(2, 3)
static bool fault(const Reading *reading, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    message_file_fault_at(reading->file, reading->row->line, text);
    return false;
}

static void on_fault(const char *text, void *reading)
{
    fault(reading, "%s", text);
}

static char *cell_of(const Reading *reading, int field)
{
    return sheet_cell(reading->row, reading->places[field]);
}

static bool is_among(const char *text, const char *const *words)
{
    while (*words && g_ascii_strcasecmp(text, *words) != 0)
        words++;
    return *words != NULL;
}

/* "Amount (USD)" is "amount". Free the result. */
static char *plain_name(const char *cell)
{
    char *name = g_ascii_strdown(cell, -1);
    g_strdelimit(name, "_\n", ' ');
    for (size_t i = 0; i < G_N_ELEMENTS(dollar_endings); i++)
        if (g_str_has_suffix(name, dollar_endings[i]))
            name[strlen(name) - strlen(dollar_endings[i])] = '\0';
    return g_strstrip(name);
}

/* FIELD_COUNT if there is none. */
static int field_named(const char *cell)
{
    g_autofree char *name = plain_name(cell);
    int field = 0;
    while (field < FIELD_COUNT && !g_str_equal(name, adjustment_field_names[field]))
        field++;
    return field;
}

static bool is_column(const char *cell)
{
    return field_named(cell) < FIELD_COUNT;
}

static void fault_unknown_column(const Reading *reading, const char *cell)
{
    g_autofree char *name = plain_name(cell);
    Suggestion suggestion = {.typed = name};
    for (int field = 0; field < FIELD_COUNT; field++) {
        suggestion_offer(&suggestion, adjustment_field_names[field]);
        if (adjustment_field_is_money(field) &&
            g_str_has_prefix(name, adjustment_field_names[field]))
            suggestion.best = adjustment_field_names[field];
    }
    if (suggestion.best)
        fault(reading, "unknown column \"%.60s\"; did you mean \"%s\"%s?", cell, suggestion.best,
              adjustment_field_is_money(field_named(suggestion.best)) ? ", in US dollars" : "");
    else
        fault(reading,
              "unknown column \"%.60s\"; rename it (see paddock adjust --help), or leave it out "
              "with --ignore-column \"%.60s\"",
              cell, cell);
}

static bool has_column(const Reading *reading, int field)
{
    return reading->places[field] != ABSENT;
}

static bool read_header(Reading *reading)
{
    reading->row = reading->sheet.header;
    for (int field = 0; field < FIELD_COUNT; field++)
        reading->places[field] = ABSENT;
    for (size_t i = 0; i < reading->row->count; i++) {
        const char *cell = reading->row->cells[i];
        int field = field_named(cell);
        if (!*cell || is_among(cell, remarks) ||
            is_among(cell, (const char *const *)reading->defaults->ignored))
            continue;
        if (field == FIELD_COUNT)
            fault_unknown_column(reading, cell);
        else if (has_column(reading, field))
            fault(reading, "the column \"%.60s\" is there twice; remove one", cell);
        else
            reading->places[field] = i;
    }
    if (reading->file->fault_count > 0)
        return false;
    if (!has_column(reading, FIELD_TENANT) && !*reading->defaults->tenant)
        fault(reading, "there is no column \"tenant\"; add one, or give --tenant");
    if (!has_column(reading, FIELD_AMOUNT) && !has_column(reading, FIELD_CREDIT) &&
        !has_column(reading, FIELD_CHARGE))
        fault(reading, "there is no column \"amount\", \"credit\" or \"charge\"; add one");
    if (!has_column(reading, FIELD_REASON))
        fault(reading, "there is no column \"reason\"; add one");
    return reading->file->fault_count == 0;
}

/* Sorting a sheet can move its header down among the rows. */
static void check_title(Reading *reading)
{
    for (int field = FIELD_AMOUNT; field <= FIELD_CHARGE; field++) {
        Money amount = 0;
        Error unused;
        if (*cell_of(reading, FIELD_REASON) &&
            cell_amount_parse(cell_of(reading, field), '.', &amount, &unused)) {
            fault(reading,
                  "this row with the amount \"%.40s\" is above the header on line %d; move it "
                  "down, or remove it",
                  cell_of(reading, field), reading->sheet.header->line);
            return;
        }
    }
}

static bool check_is_no_total(const Reading *reading)
{
    const char *reason = cell_of(reading, FIELD_REASON);
    bool lacks_tenant = has_column(reading, FIELD_TENANT) && !*cell_of(reading, FIELD_TENANT);
    for (size_t i = 0; i < reading->row->count; i++) {
        const char *cell = reading->row->cells[i];
        g_autofree char *word = g_strchomp(g_strndup(cell, strcspn(cell, ":(")));
        if (is_among(word, totals) && (cell == reason || !*reason || lacks_tenant))
            return fault(reading,
                         "\"%.40s\" looks like a row of totals, which would book them again; "
                         "remove it, or give it another reason",
                         cell);
    }
    return true;
}

/* As 1,234.50 or 5,00 leaves it: a whole number, and then a cell that could be its rest. */
static bool check_amount_is_whole(const Reading *reading, int field)
{
    const char *cell = cell_of(reading, field);
    if (!*cell || reading->sheet.separator != ',' || strpbrk(cell, ".,"))
        return true;
    size_t next_place = reading->places[field] + 1;
    const char *next = sheet_cell(reading->row, next_place);
    size_t digits = strspn(next, G_CSET_DIGITS);
    bool is_odd_there = next_place == reading->places[FIELD_REASON] ||
                        reading->row->count > reading->sheet.header->count ||
                        (digits == 3 && next[digits] == '.');
    if (!g_ascii_isdigit(cell[strlen(cell) - 1]) || digits == 0 || digits > 3 ||
        next[strspn(next, G_CSET_DIGITS ".)-$ ")] || !is_odd_there)
        return true;
    return fault(reading,
                 "\"%.40s,%.40s\" looks like one amount split at its comma; put it in quotes", cell,
                 next);
}

static bool check_cells_are_in_place(const Reading *reading)
{
    const SheetRow *row = reading->row, *header = reading->sheet.header;
    for (int field = FIELD_AMOUNT; field <= FIELD_CHARGE; field++)
        if (!check_amount_is_whole(reading, field))
            return false;
    const char *separator = reading->sheet.separator == '\t'
                                ? "tab"
                                : arena_printf(reading->arena, "\"%c\"", reading->sheet.separator);
    for (size_t i = 0; i < row->count; i++)
        if (*row->cells[i] && !*sheet_cell(header, i))
            return fault(reading,
                         "\"%.40s\" is in cell %zu, which has no column name; put a value that "
                         "holds a %s in quotes, or name the column",
                         row->cells[i], i + 1, separator);

    /* The end of a split reason passes for free text, and pushes only an empty cell out. */
    size_t next = reading->places[FIELD_REASON] + 1;
    int field = field_named(sheet_cell(header, next));
    bool is_free_text = field == FIELD_PROVIDER || field == FIELD_MODEL || field == FIELD_KEY ||
                        field == FIELD_COUNT;
    return row->count <= header->count || !is_free_text || !*sheet_cell(row, next) ||
           fault(reading,
                 "it has %zu cells and the header %zu, so \"%.40s\" may be part of the reason; put "
                 "a reason that holds a %s in quotes, or remove the empty cells at the end",
                 row->count, header->count, row->cells[next], separator);
}

/* The first amount that can have just one decimal mark settles it for the file. */
static bool check_decimal_mark(Reading *reading)
{
    for (int field = FIELD_AMOUNT; field <= FIELD_CHARGE; field++) {
        char mark = cell_amount_mark(cell_of(reading, field));
        if (mark && !reading->decimal_mark) {
            reading->decimal_mark = mark;
            reading->decimal_line = reading->row->line;
        }
        if (mark && mark != reading->decimal_mark)
            return fault(reading,
                         "%s: \"%.40s\" takes \"%c\" for the decimal mark, and line %d takes "
                         "\"%c\"; write all amounts one way",
                         adjustment_field_names[field], cell_of(reading, field), mark,
                         reading->decimal_line, reading->decimal_mark);
    }
    return true;
}

static Paddock__Adjustment *read_row(Reading *reading)
{
    const AdjustDefaults *defaults = reading->defaults;
    AdjustmentSource source = {
        .decimal_mark = reading->decimal_mark, .on_fault = on_fault, .context = reading};
    for (int field = 0; field < FIELD_COUNT; field++)
        source.texts[field] = cell_of(reading, field);
    if (!has_column(reading, FIELD_TENANT))
        source.texts[FIELD_TENANT] = defaults->tenant;
    if (!*source.texts[FIELD_MONTH])
        source.texts[FIELD_MONTH] = defaults->month;

    Paddock__Adjustment *adjustment = adjustment_read(reading->arena, &source);
    if (!adjustment || !*defaults->tenant || g_str_equal(adjustment->tenant, defaults->tenant))
        return adjustment;
    fault(reading, "tenant: it is \"%s\", but --tenant or PADDOCK_TENANT says \"%s\"; drop that",
          adjustment->tenant, defaults->tenant);
    return NULL;
}

bool adjust_file_read(MessageFile *file, Arena *arena, const char *path,
                      const AdjustDefaults *defaults, Paddock__AdjustRequest *request,
                      int **ret_lines, Error *err)
{
    static const SheetShape shape = {is_column, "tenant,amount,reason", ADJUSTMENTS};
    Reading reading = {file, arena, defaults};
    const Sheet *sheet = &reading.sheet;
    if (!sheet_read(file, arena, path, &shape, &reading.sheet, err))
        return false;
    *ret_lines = arena_array(arena, int, sheet->n_rows);
    if (!read_header(&reading))
        return true;
    for (size_t i = 0; i < sheet->n_titles; i++) {
        reading.row = sheet->titles[i];
        check_title(&reading);
    }

    /* In two passes, as a later row may settle the decimal mark of an earlier one. */
    bool *is_sound = arena_array(arena, bool, sheet->n_rows);
    for (size_t i = 0; i < sheet->n_rows; i++) {
        reading.row = sheet->rows[i];
        is_sound[i] = check_is_no_total(&reading) && check_cells_are_in_place(&reading) &&
                      check_decimal_mark(&reading);
    }
    for (size_t i = 0; i < sheet->n_rows; i++) {
        reading.row = sheet->rows[i];
        Paddock__Adjustment *adjustment = is_sound[i] ? read_row(&reading) : NULL;
        if (!adjustment)
            continue;
        (*ret_lines)[request->n_adjustments] = reading.row->line;
        message_append(arena, request, adjustments, adjustment);
    }
    return sheet->n_rows > 0 || file->fault_count > 0 ||
           error_set(err, ERROR_INVALID, "%s has no rows under its header on line %d", file->name,
                     sheet->header->line);
}
