/* A report as an XLSX workbook. One stream of rows fills every sheet, so they always agree. */
#include "proto/report/book.h"
#include "proto/report/export.h"
#include "proto/report/grouping.h"

#define TITLE "Cost report"

enum {
    DETAIL_LEDGER_ROWS = 100000,
    DRAIN_BYTES = 256 * 1024,
    BY_TENANT = 0,
    MOST_GROUPINGS = 3
};

typedef struct {
    Book *book;
    Sheet *summary, *sheets[MOST_GROUPINGS], *detail;
    Grouping *groupings[MOST_GROUPINGS];
    size_t grouping_count;
    int64_t ledger_rows; /* as the first inquiry counted them */
    Columns detail_columns;
    int detail_sheets;
} Workbook;

static bool add_detail_sheet(Workbook *workbook, Error *err)
{
    if (workbook->detail)
        sheet_filter(workbook->detail);
    g_autofree char *name = ++workbook->detail_sheets == 1
                                ? g_strdup("Detail")
                                : g_strdup_printf("Detail %d", workbook->detail_sheets);
    if (!book_add_sheet(workbook->book, name, &workbook->detail, err))
        return false;
    for (size_t i = 0; i < workbook->detail_columns.n_items; i++)
        sheet_title(workbook->detail, workbook->detail_columns.items[i]);
    sheet_end_titles(workbook->detail, 1);
    worksheet_fit_to_pages(workbook->detail->cells, 2, 0);
    return true;
}

static bool add_row(Export *export, const CostRow *row, Error *err)
{
    Workbook *workbook = export->state;
    Figures figures;
    if (!figures_read(row, &figures, err) ||
        (workbook->detail->row == LXW_ROW_MAX && !add_detail_sheet(workbook, err)))
        return false;
    for (size_t i = 0; i < workbook->grouping_count; i++)
        if (!grouping_add(workbook->groupings[i], row, &figures, err))
            return false;
    for (size_t i = 0; i < workbook->detail_columns.n_items; i++) {
        const CostColumn *column = workbook->detail_columns.items[i];
        sheet_value(workbook->detail, column, column_text(column, row, export->scratch),
                    LOOK_PLAIN);
    }
    sheet_end_row(workbook->detail);
    return book_check(workbook->book, err);
}

/* A row has one meter, so its parts and kinds of quantity would only repeat its cost and quantity.
 */
static Columns detail_columns(Export *export, Columns keys, bool ledger)
{
    Columns columns = {0};
    columns_add_all(export->arena, &columns,
                    columns_of(COLUMN(TENANT), COLUMN(COST_CENTER), COLUMN(DAY), COLUMN(PROVIDER),
                               COLUMN(MODEL), COLUMN(METER), COLUMN(QUANTITY), COLUMN(UNIT_PRICE),
                               &cost_figures[FIGURE_COST], &cost_figures[FIGURE_BILLED]));
    columns_add_all(export->arena, &columns, keys);
    columns_add_all(export->arena, &columns,
                    ledger ? columns_of(COLUMN(MARKUP), COLUMN(AT), COLUMN(USER), COLUMN(BATCH),
                                        COLUMN(JOB), COLUMN(ATTEMPT), COLUMN(CALL), COLUMN(ROUTE),
                                        COLUMN(REQUEST_ID), COLUMN(ENTRY), COLUMN(REASON),
                                        COLUMN(LABELS))
                           : columns_of(&cost_figures[FIGURE_LEDGER_ROWS]));
    return columns;
}

static bool add_grouping(Workbook *workbook, const char *name, Columns keys, Error *err)
{
    size_t index = workbook->grouping_count++;
    workbook->groupings[index] = grouping_new(keys);
    g_autofree char *title = grouping_title(workbook->groupings[index]);
    g_autofree char *tab = g_strconcat("By ", name ?: title, NULL);
    return book_add_sheet(workbook->book, tab, &workbook->sheets[index], err);
}

static bool open_book(Export *export, Error *err)
{
    Workbook *workbook = export->state;
    Columns tenant = columns_of(COLUMN(TENANT), COLUMN(COST_CENTER));
    Columns model = columns_of(COLUMN(PROVIDER), COLUMN(MODEL));
    bool has_own =
        !(columns_cover(tenant, export->by) && columns_have(export->by, COLUMN(TENANT))) &&
        !(columns_cover(model, export->by) && columns_have(export->by, COLUMN(MODEL)));
    bool ledger = export->parameters->detail || workbook->ledger_rows <= DETAIL_LEDGER_ROWS;
    Columns keys = export_daily_keys(export);
    workbook->detail_columns = detail_columns(export, keys, ledger);
    export_ask(export, (Inquiry){keys, ledger, .take = add_row});
    return book_new(TITLE, &workbook->book, err) &&
           book_add_sheet(workbook->book, "Summary", &workbook->summary, err) &&
           add_grouping(workbook, "tenant", tenant, err) &&
           add_grouping(workbook, "model", model, err) &&
           (!has_own || add_grouping(workbook, NULL, export->by, err)) &&
           add_detail_sheet(workbook, err);
}

static bool count_rows(Export *export, const CostRow *row, G_GNUC_UNUSED Error *err)
{
    ((Workbook *)export->state)->ledger_rows += row->ledger_rows;
    return true;
}

static bool start(Export *export, G_GNUC_UNUSED Error *err)
{
    export->state = arena_array(export->arena, Workbook, 1);
    export_ask(export, (Inquiry){columns_of(COLUMN(MONTH)), .take = count_rows, open_book});
    return true;
}

static void write_figures(Sheet *sheet, const Line *line, int places, Look look)
{
    for (Figure figure = 0; figure < FIGURE_LEDGER_ROWS; figure++)
        sheet_shown(sheet, line, figure, places, look);
    sheet_exact(sheet, line, FIGURE_COST, look == LOOK_PLAIN ? LOOK_MUTED : look);
    sheet_exact(sheet, line, FIGURE_BILLED, look == LOOK_PLAIN ? LOOK_MUTED : look);
    sheet_end_row(sheet);
}

static void write_grouping(Sheet *sheet, const Grouping *grouping)
{
    const Columns keys = grouping->keys;
    for (size_t i = 0; i < keys.n_items; i++)
        sheet_title(sheet, keys.items[i]);
    for (Figure figure = 0; figure < FIGURE_LEDGER_ROWS; figure++)
        sheet_title(sheet, &cost_figures[figure]);
    sheet_title(sheet, &(CostColumn){.title = "Exact cost", VALUE_MONEY});
    sheet_title(sheet, &(CostColumn){.title = "Exact billed", VALUE_MONEY});
    sheet_end_titles(sheet, MIN(keys.n_items, 2));

    for (size_t at = 0; at < grouping->n_groups; at++) {
        const Group *group = grouping->groups[at];
        for (size_t i = 0; i < keys.n_items; i++)
            if (*group->keys[i])
                sheet_value(sheet, keys.items[i], group->keys[i], LOOK_PLAIN);
            else
                sheet_text(sheet, "(none)", LOOK_MUTED);
        write_figures(sheet, &group->line, grouping->places, LOOK_PLAIN);
    }
    sheet_filter(sheet);
    /* Without a gap, sorting would take the total along. */
    worksheet_set_row(sheet->cells, sheet->row, 4, NULL);
    sheet_end_row(sheet);
    for (size_t i = 0; i < keys.n_items; i++)
        sheet_text(sheet, i == 0 ? "Total" : "", LOOK_TOTAL);
    write_figures(sheet, &grouping->total, grouping->places, LOOK_TOTAL);
}

static void write_fact(Sheet *sheet, const char *label, const CostColumn *column, const char *text)
{
    sheet_text(sheet, label, LOOK_LABEL);
    sheet_value(sheet, column, text, LOOK_NOTE);
    sheet_end_row(sheet);
}

static void write_facts(Sheet *sheet, const Export *export)
{
    const CostColumn *text = COLUMN(TENANT);
    write_fact(sheet, "First day (UTC)", COLUMN(DAY), export->from);
    write_fact(sheet, "Last day (UTC)", COLUMN(DAY), export->to);
    write_fact(sheet, "Period", text,
               export->closed ? "Closed: these values are final"
                              : "Still open: these values may change");
    if (*export->tenant)
        write_fact(sheet, "Tenant", text, export->tenant);
    if (*export->filter)
        write_fact(sheet, "Only rows with", text, export->filter);
    write_fact(
        sheet, "Detail", text,
        export->inquiry.detail
            ? "One row for each ledger row"
            : "Daily groups, as there are over 100,000 ledger rows; --detail lists them all");
}

static void write_totals(Sheet *sheet, const Grouping *grouping, const char *heading,
                         const Figure *figures)
{
    sheet_end_row(sheet);
    sheet_text(sheet, heading, LOOK_HEADER);
    sheet_text(sheet, "Total", LOOK_HEADER_RIGHT);
    sheet_text(sheet, "Exact", LOOK_HEADER_RIGHT);
    sheet_end_row(sheet);
    for (; *figures != FIGURE_COUNT; figures++) {
        Look look = *figures <= FIGURE_BILLED ? LOOK_TOTAL : LOOK_PLAIN;
        sheet_text(sheet, cost_figures[*figures].title, look);
        sheet_shown(sheet, &grouping->total, *figures, grouping->places, look);
        if (cost_figures[*figures].kind != VALUE_WHOLE)
            sheet_exact(sheet, &grouping->total, *figures, look == LOOK_PLAIN ? LOOK_MUTED : look);
        sheet_end_row(sheet);
    }
}

static void write_summary(Sheet *sheet, const Export *export, const Grouping *by_tenant)
{
    static const char *const notes[] = {
        "Billed is the cost plus any markup, less what tenants paid to providers directly.",
        "An estimated charge is a call whose usage never came: it is charged at its hold.",
        "Totals are rounded once, and lines up or down to add up to them. Detail is exact.",
    };
    worksheet_gridlines(sheet->cells, LXW_HIDE_ALL_GRIDLINES);
    worksheet_set_portrait(sheet->cells);
    worksheet_set_row(sheet->cells, 0, 30, NULL);
    sheet_text(sheet, TITLE, LOOK_TITLE);
    sheet_end_row(sheet);
    write_facts(sheet, export);
    write_totals(sheet, by_tenant, "US dollars",
                 (Figure[]){FIGURE_TOKEN_COST, FIGURE_COMPUTE_COST, FIGURE_CALL_COST,
                            FIGURE_ADJUSTMENTS, FIGURE_COST, FIGURE_ESTIMATED_COST, FIGURE_BILLED,
                            FIGURE_COUNT});
    write_totals(sheet, by_tenant, "Quantities",
                 (Figure[]){FIGURE_INPUT_TOKENS, FIGURE_CACHE_READ_TOKENS,
                            FIGURE_CACHE_WRITE_TOKENS, FIGURE_OUTPUT_TOKENS, FIGURE_PRICED_CALLS,
                            FIGURE_CPU_SECONDS, FIGURE_GIB_SECONDS, FIGURE_LEDGER_ROWS,
                            FIGURE_COUNT});
    for (size_t i = 0; i < G_N_ELEMENTS(notes); i++) {
        sheet_end_row(sheet);
        sheet_text(sheet, notes[i], LOOK_NOTE);
    }
}

static bool finish(Export *export, Error *err)
{
    Workbook *workbook = export->state;
    sheet_filter(workbook->detail);
    for (size_t i = 0; i < workbook->grouping_count; i++)
        grouping_sort(workbook->groupings[i]);
    grouping_round(workbook->groupings, workbook->grouping_count);
    write_summary(workbook->summary, export, workbook->groupings[BY_TENANT]);
    for (size_t i = 0; i < workbook->grouping_count; i++) {
        write_grouping(workbook->sheets[i], workbook->groupings[i]);
        g_clear_pointer(&workbook->groupings[i], grouping_free);
    }
    return book_close(workbook->book, &export->ready_bytes, err);
}

static bool drain(Export *export, Error *err)
{
    size_t size = (size_t)MIN(export->ready_bytes, DRAIN_BYTES);
    export->ready_bytes -= (int64_t)size;
    return book_read(((Workbook *)export->state)->book, export->text, size, err);
}

static void clear(Export *export)
{
    Workbook *workbook = export->state;
    for (size_t i = 0; i < workbook->grouping_count; i++)
        grouping_free(workbook->groupings[i]);
    book_free(workbook->book);
}

const ReportFormat report_workbook = {
    "costs", ".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    start,   finish,  drain,
    clear,
};
