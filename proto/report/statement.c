/*
 * A report as a statement for each tenant. Its amounts are all from one inquiry of daily groups, of
 * which it holds one tenant's at a time. An earlier inquiry only gives adjustments their reasons.
 */
#include "common/base/units.h"
#include "proto/report/meters.h"
#include "proto/report/page.h"

/* Any more are summed in one line. */
enum {
    LISTED_FOR_A_TENANT = 1000,
    LISTED_IN_ALL = 50000
};

typedef struct {
    CostRow **rows;
    size_t n_rows;
} Listed;

typedef struct {
    Statement current; /* its tenant is NULL between two */
    Figures unlisted;  /* the current one's adjustments that have no line yet */
    Columns own_keys;
    GHashTable *listed; /* by tenant */
    size_t listed_count;
} Statements;

static bool keep_adjustment(Export *export, const CostRow *row, G_GNUC_UNUSED Error *err)
{
    Statements *statements = export->state;
    Listed *listed = g_hash_table_lookup(statements->listed, row->tenant);
    if (statements->listed_count == LISTED_IN_ALL ||
        (listed && listed->n_rows == LISTED_FOR_A_TENANT))
        return true;
    if (!listed) {
        listed = arena_array(export->arena, Listed, 1);
        g_hash_table_insert(statements->listed, arena_strdup(export->arena, row->tenant), listed);
    }
    CostRow bare = *row;
    bare.n_labels = 0;
    message_append(export->arena, listed, rows, message_copy(export->arena, &bare.base));
    statements->listed_count++;
    return true;
}

static void begin_tenant(Statements *statements, const char *tenant)
{
    Statement *statement = &statements->current;
    statement->tenant = g_strdup(tenant);
    statement->cost_centers = grouping_new(columns_of(COLUMN(COST_CENTER)));
    statement->lines = grouping_new(page_line_keys());
    statement->own = statements->own_keys.n_items > 0 ? grouping_new(statements->own_keys) : NULL;
    chart_empty(&statement->chart);
    statements->unlisted = (Figures){0};
}

static void forget_tenant(Statement *statement)
{
    g_clear_pointer(&statement->tenant, g_free);
    g_clear_pointer(&statement->cost_centers, grouping_free);
    g_clear_pointer(&statement->lines, grouping_free);
    g_clear_pointer(&statement->own, grouping_free);
}

/* One that was booked between the two inquiries is among the unlisted, so the total stays true. */
static bool list_adjustments(Statements *statements, Error *err)
{
    Grouping *lines = statements->current.lines;
    const Listed *listed = g_hash_table_lookup(statements->listed, statements->current.tenant);
    for (size_t i = 0; listed && i < listed->n_rows; i++) {
        Figures figures;
        if (!figures_read(listed->rows[i], &figures, err) ||
            !grouping_add(lines, listed->rows[i], &figures, err))
            return false;
        for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
            statements->unlisted.of[figure] -= figures.of[figure];
    }
    CostRow rest = PADDOCK__COST_ROW__INIT;
    rest.meter = METER_ADJUSTMENT;
    rest.reason = "Adjustments that are not listed singly";
    const Figures *unlisted = &statements->unlisted;
    return (unlisted->of[FIGURE_COST] == 0 && unlisted->of[FIGURE_BILLED] == 0) ||
           grouping_add(lines, &rest, unlisted, err);
}

static bool end_tenant(Export *export, Error *err)
{
    Statements *statements = export->state;
    Statement *statement = &statements->current;
    const Sink *sink = &export->sink;
    if (!list_adjustments(statements, err) ||
        (sink->begin_file &&
         !sink->begin_file(sink->context, export_file_name(export, statement->tenant), err)))
        return false;
    if (sink->begin_file)
        page_open(export, statement->tenant);
    page_add(export, statement);
    if (sink->begin_file)
        page_close(export);
    forget_tenant(statement);
    return export_flush(export, err);
}

static bool add_group(Export *export, const CostRow *row, Error *err)
{
    Statements *statements = export->state;
    Statement *statement = &statements->current;
    if (statement->tenant && !g_str_equal(statement->tenant, row->tenant) &&
        !end_tenant(export, err))
        return false;
    if (!statement->tenant)
        begin_tenant(statements, row->tenant);

    Figures figures;
    if (!figures_read(row, &figures, err) ||
        !grouping_add(statement->cost_centers, row, &figures, err) ||
        (statement->own && !grouping_add(statement->own, row, &figures, err)))
        return false;
    if (g_str_equal(row->meter, METER_ADJUSTMENT)) {
        figures_add(&statements->unlisted, &figures);
        return true;
    }
    chart_add(&statement->chart, row->day, &figures);
    return grouping_add(statement->lines, row, &figures, err);
}

static void begin_document(Export *export)
{
    Error ignored;
    int32_t from = 0, to = 0;
    if (day_parse(export->from, &from, &ignored) && day_parse(export->to, &to, &ignored))
        chart_init(&((Statements *)export->state)->current.chart, from, to);
    if (!export->sink.begin_file)
        page_open(export, export->tenant);
}

static bool end_document(Export *export, Error *err)
{
    if (export->rows == 0)
        begin_tenant(export->state, export->tenant);
    if (!end_tenant(export, err))
        return false;
    if (!export->sink.begin_file)
        page_close(export);
    return true;
}

static bool ask_for_groups(Export *export, G_GNUC_UNUSED Error *err)
{
    export_ask(export, (Inquiry){export_daily_keys(export), .begin = begin_document, add_group,
                                 end_document});
    return true;
}

static bool start(Export *export, Error *err)
{
    if (export->parameters->detail)
        return error_set(err, ERROR_INVALID,
                         "a statement has no ledger rows; for detail, ask for csv or xlsx");
    Statements *statements = export->state = arena_array(export->arena, Statements, 1);
    statements->listed = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < export->by.n_items; i++)
        if (export->by.items[i] != COLUMN(TENANT))
            columns_add(export->arena, &statements->own_keys, export->by.items[i]);
    if (!export_may_have_adjustments(export))
        return ask_for_groups(export, err);
    export_ask(export, (Inquiry){.detail = true,
                                 .only_adjustments = true,
                                 .take = keep_adjustment,
                                 ask_for_groups});
    return true;
}

static void clear(Export *export)
{
    Statements *statements = export->state;
    forget_tenant(&statements->current);
    g_hash_table_unref(statements->listed);
}

const ReportFormat report_statement = {"statement", ".html", "text/html; charset=utf-8", start,
                                       .clear = clear};
