/* A report as JSON: one object with all rows, or one row a line. */
#include "proto/report/export.h"
#include "proto/report/quoting.h"

typedef struct {
    Columns columns;
    const char **openings; /* what comes before each value */
} Layout;

/* Prices and amounts are strings, so that no reader takes them for floats. */
static void add_value(GString *out, const CostColumn *column, const char *text)
{
    if (column->kind == VALUE_LABELS)
        g_string_append(out, *text ? text : "{}");
    else if (column->kind >= VALUE_ORDINAL)
        g_string_append(out, *text ? text : "null");
    else
        quote_json(out, text);
}

static void add_object(Export *export, const CostRow *row)
{
    const Layout *layout = export->state;
    for (size_t i = 0; i < layout->columns.n_items; i++) {
        const CostColumn *column = layout->columns.items[i];
        g_string_append(export->text, layout->openings[i]);
        add_value(export->text, column, column_text(column, row, export->scratch));
    }
}

static bool add_line(Export *export, const CostRow *row, G_GNUC_UNUSED Error *err)
{
    add_object(export, row);
    g_string_append(export->text, ",\"time_zone\":\"UTC\"}\n");
    return true;
}

static void open_list(Export *export)
{
    g_string_append_printf(
        export->text,
        "{\"from\":\"%s\",\"to\":\"%s\",\"time_zone\":\"UTC\",\"closed\":%s,\"rows\":[",
        export->from, export->to, export->closed ? "true" : "false");
}

static bool add_item(Export *export, const CostRow *row, G_GNUC_UNUSED Error *err)
{
    if (export->rows > 0)
        g_string_append_c(export->text, ',');
    add_object(export, row);
    g_string_append_c(export->text, '}');
    return true;
}

static bool close_list(Export *export, G_GNUC_UNUSED Error *err)
{
    g_string_append(export->text, "]}\n");
    return true;
}

static bool start(Export *export, G_GNUC_UNUSED Error *err)
{
    bool detail = export->parameters->detail;
    Layout *layout = export->state = arena_array(export->arena, Layout, 1);
    layout->columns = columns_exact(export->arena, export->by, detail);
    layout->openings = arena_array(export->arena, const char *, layout->columns.n_items);
    for (size_t i = 0; i < layout->columns.n_items; i++) {
        quote_json(g_string_assign(export->scratch, i == 0 ? "{" : ","),
                   layout->columns.items[i]->name);
        layout->openings[i] = arena_printf(export->arena, "%s:", export->scratch->str);
    }
    export_ask(export, export->format == &report_json
                           ? (Inquiry){export->by, detail, .begin = open_list, add_item, close_list}
                           : (Inquiry){export->by, detail, .take = add_line});
    return true;
}

const ReportFormat report_json = {"costs", ".json", "application/json", start};
const ReportFormat report_json_lines = {"costs", ".jsonl", "application/jsonl", start};
