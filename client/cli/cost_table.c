#include "client/cli/cost_table.h"

#include <string.h>

#include "client/cli/table.h"
#include "proto/report/grouping.h"

enum {
    SECTION_ROWS = 2000,
    GAP = 2
};

typedef struct {
    Columns columns;
    GPtrArray *cells;   /* row by row, without the titles */
    Grouping *grouping; /* NULL for ledger rows */
    Line total;
} CostTable;

/* Numbers are set on their point, so a column's width is in two parts. */
typedef struct {
    size_t whole, fraction; /* both 0 if the column is left out */
    char *titles[2];
} Measure;

static void add_cell(CostTable *table, const char *text)
{
    g_ptr_array_add(table->cells, print_escape(text, strlen(text), false));
}

static size_t fraction_width(const CostColumn *column, const char *cell)
{
    return column_is_number(column) ? strlen(cell) - strcspn(cell, ".") : 0;
}

/* A figure's title takes two lines, which makes the table a third narrower. */
static Measure measure_column(const CostTable *table, size_t index, Arena *arena)
{
    const CostColumn *column = table->columns.items[index];
    Measure measure = {0};
    for (size_t at = index; at < table->cells->len; at += table->columns.n_items) {
        const char *cell = table->cells->pdata[at];
        measure.fraction = MAX(measure.fraction, fraction_width(column, cell));
        measure.whole = MAX(measure.whole, table_text_width(cell) - fraction_width(column, cell));
    }
    if (measure.whole == 0 && !table->grouping)
        return measure;

    g_autofree char *escaped = print_escape(column->title, strlen(column->title), false);
    g_autofree char *upper = g_ascii_strup(escaped, -1);
    char *title = arena_strdup(arena, column->kind == VALUE_LABEL ? escaped : upper);
    char *space = column_is_number(column) ? strrchr(title, ' ') : NULL;
    measure.titles[0] = space ? title : "";
    measure.titles[1] = space ? space + 1 : title;
    if (space)
        *space = '\0';
    size_t width = MAX(table_text_width(measure.titles[0]), table_text_width(measure.titles[1]));
    measure.whole = MAX(measure.whole + measure.fraction, width) - measure.fraction;
    return measure;
}

static void write_cell(GString *out, const CostColumn *column, const Measure *measure,
                       const char *text, size_t fraction)
{
    if (measure->whole == 0)
        return;
    size_t spare = measure->whole + measure->fraction - table_text_width(text);
    size_t after = column_is_number(column) ? MIN(measure->fraction - fraction, spare) : spare;
    size_t start = out->len;
    size_t length = strlen(text);
    memset(g_string_set_size(out, start + length + spare + GAP)->str + start, ' ',
           length + spare + GAP);
    memcpy(out->str + start + spare - after, text, length);
}

static void end_line(GString *out)
{
    while (out->len > 0 && out->str[out->len - 1] == ' ')
        g_string_truncate(out, out->len - 1);
    g_string_append_c(out, '\n');
}

/* Leaves out the columns whose measure is empty. */
static void write_band(const CostTable *table, const Measure *measures, GString *out)
{
    const Columns columns = table->columns;
    bool two_lines = false;
    for (size_t i = 0; i < columns.n_items; i++)
        two_lines |= measures[i].whole > 0 && *measures[i].titles[0];
    for (int line = !two_lines; line < 2; line++) {
        for (size_t i = 0; i < columns.n_items; i++)
            write_cell(out, columns.items[i], &measures[i], measures[i].titles[line],
                       measures[i].fraction);
        end_line(out);
    }
    for (size_t at = 0; at < table->cells->len; at += columns.n_items) {
        for (size_t i = 0; i < columns.n_items; i++) {
            const char *cell = table->cells->pdata[at + i];
            write_cell(out, columns.items[i], &measures[i], cell,
                       fraction_width(columns.items[i], cell));
        }
        end_line(out);
    }
    end_line(out);
}

/* Where a terminal would wrap the lines of groups, the quantities go below the amounts. */
static void write_section(Export *export)
{
    CostTable *table = export->state;
    const Columns columns = table->columns;
    g_autoptr(Arena) arena = arena_new();
    Measure *upper = arena_array(arena, Measure, columns.n_items);
    Measure *lower = arena_array(arena, Measure, columns.n_items);
    size_t width = 0;
    for (size_t i = 0; i < columns.n_items; i++) {
        upper[i] = lower[i] = measure_column(table, i, arena);
        width += upper[i].whole + upper[i].fraction + GAP;
    }
    bool split = table->grouping && export->sink.width > 0 && width - GAP > export->sink.width &&
                 columns.items[columns.n_items - 1]->kind != VALUE_MONEY;
    for (size_t i = 0; split && i < columns.n_items; i++)
        if (i >= table->grouping->keys.n_items)
            (columns.items[i]->kind == VALUE_MONEY ? lower : upper)[i] = (Measure){0};
    write_band(table, upper, export->text);
    if (split)
        write_band(table, lower, export->text);
    g_ptr_array_set_size(table->cells, 0);
}

static void write_ending(Export *export, Money cost)
{
    g_autofree char *filter = print_escape(export->filter, strlen(export->filter), false);
    if (*filter)
        g_string_append_printf(export->text, "Only rows with %s\n", filter);
    g_string_append_printf(export->text, "Exact cost from %s to %s (UTC, %s): %s$%s\n",
                           export->from, export->to, export->closed ? "closed" : "still open",
                           cost < 0 ? "-" : "", money_format(ABS(cost)).text);
}

static bool take_group(Export *export, const CostRow *row, Error *err)
{
    Figures figures;
    return figures_read(row, &figures, err) &&
           grouping_add(((CostTable *)export->state)->grouping, row, &figures, err);
}

static void add_figures(CostTable *table, const Line *line)
{
    for (size_t i = table->grouping->keys.n_items; i < table->columns.n_items; i++) {
        Figure figure = table->columns.items[i] - cost_figures;
        bool blank = figure > FIGURE_BILLED && line->exact.of[figure] == 0;
        add_cell(table,
                 blank ? "" : rounding_figure_text(line, figure, table->grouping->places).text);
    }
}

static bool end_groups(Export *export, G_GNUC_UNUSED Error *err)
{
    CostTable *table = export->state;
    Grouping *grouping = table->grouping;
    grouping_round(&grouping, 1);
    for (Figure figure = 0; figure < FIGURE_LEDGER_ROWS; figure++)
        if (figure <= FIGURE_BILLED || grouping_has(grouping, figure))
            columns_add(export->arena, &table->columns, &cost_figures[figure]);
    for (size_t at = 0; at < grouping->n_groups; at++) {
        for (size_t i = 0; i < grouping->keys.n_items; i++)
            add_cell(table, *grouping->groups[at]->keys[i] ? grouping->groups[at]->keys[i] : "-");
        add_figures(table, &grouping->groups[at]->line);
    }
    for (size_t i = 0; i < grouping->keys.n_items; i++)
        add_cell(table, i == 0 ? "Total" : "");
    add_figures(table, &grouping->total);
    if (grouping->n_groups > 0)
        write_section(export);
    write_ending(export, grouping->total.exact.of[FIGURE_COST]);
    return true;
}

/* What nearly every row says is left blank, so that its column shows only if it has news. */
static const char *ledger_text(Export *export, const CostColumn *column, const CostRow *row)
{
    const char *text = column_text(column, row, export->scratch);
    if (column == COLUMN(AT) && *text)
        return g_strdelimit(g_string_truncate(export->scratch, strcspn(text, "."))->str, "T", ' ');
    bool usual = (column == COLUMN(BASIS) && g_str_equal(text, "measured")) ||
                 (column == COLUMN(PAID_BY) && g_str_equal(text, "operator"));
    return usual ? "" : text;
}

static bool take_ledger_row(Export *export, const CostRow *row, Error *err)
{
    CostTable *table = export->state;
    Figures figures;
    if (!figures_read(row, &figures, err))
        return false;
    figures_add(&table->total.exact, &figures);
    if (table->cells->len == SECTION_ROWS * table->columns.n_items)
        write_section(export);
    for (size_t i = 0; i < table->columns.n_items; i++)
        add_cell(table, ledger_text(export, table->columns.items[i], row));
    return true;
}

static bool end_ledger_rows(Export *export, G_GNUC_UNUSED Error *err)
{
    CostTable *table = export->state;
    const Money *total = table->total.exact.of;
    for (size_t i = 0; i < table->columns.n_items; i++) {
        const CostColumn *column = table->columns.items[i];
        if (column->kind == VALUE_MONEY)
            add_cell(table, money_format(total[column - cost_figures]).text);
        else
            add_cell(table, i == 0 ? "Total" : "");
    }
    if (export->rows > 0)
        write_section(export);
    write_ending(export, total[FIGURE_COST]);
    return true;
}

static bool start(Export *export, G_GNUC_UNUSED Error *err)
{
    CostTable *table = export->state = arena_array(export->arena, CostTable, 1);
    table->cells = g_ptr_array_new_with_free_func(g_free);
    if (!export->parameters->detail) {
        table->grouping = grouping_new(export->by);
        columns_add_all(export->arena, &table->columns, export->by);
        export_ask(export, (Inquiry){export->by, .take = take_group, end_groups});
        return true;
    }
    columns_add_all(export->arena, &table->columns,
                    columns_of(COLUMN(TENANT), COLUMN(AT), COLUMN(JOB), COLUMN(ATTEMPT),
                               COLUMN(CALL), COLUMN(MODEL), COLUMN(METER), COLUMN(QUANTITY),
                               &cost_figures[FIGURE_COST], &cost_figures[FIGURE_BILLED],
                               COLUMN(BASIS), COLUMN(PAID_BY), COLUMN(CORRECTS)));
    columns_add_all(export->arena, &table->columns, export->by);
    columns_add_all(export->arena, &table->columns, columns_of(COLUMN(REQUEST_ID), COLUMN(REASON)));
    export_ask(export, (Inquiry){.detail = true, .take = take_ledger_row, end_ledger_rows});
    return true;
}

static void clear(Export *export)
{
    CostTable *table = export->state;
    g_ptr_array_unref(table->cells);
    grouping_free(table->grouping);
}

const ReportFormat report_table = {"costs", ".txt", "text/plain", start, .clear = clear};
