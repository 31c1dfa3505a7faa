/* A report as CSV: exact, with one header and no total. */
#include "proto/report/export.h"
#include "proto/report/quoting.h"

static void add_header(Export *export)
{
    const Columns *columns = export->state;
    for (size_t i = 0; i < columns->n_items; i++) {
        quote_csv(export->text, columns->items[i]->name);
        g_string_append_c(export->text, ',');
    }
    g_string_append(export->text, "from_utc,to_utc\r\n");
}

static bool add_row(Export *export, const CostRow *row, G_GNUC_UNUSED Error *err)
{
    const Columns *columns = export->state;
    GString *out = export->text;
    for (size_t i = 0; i < columns->n_items; i++) {
        const char *text = column_text(columns->items[i], row, export->scratch);
        if (column_is_number(columns->items[i]))
            g_string_append(out, text);
        else if (*text)
            quote_csv(out, text);
        g_string_append_c(out, ',');
    }
    g_string_append(out, export->from);
    g_string_append_c(out, ',');
    g_string_append(out, export->to);
    g_string_append(out, "\r\n");
    return true;
}

static bool start(Export *export, G_GNUC_UNUSED Error *err)
{
    bool detail = export->parameters->detail;
    Columns *columns = export->state = arena_array(export->arena, Columns, 1);
    *columns = columns_exact(export->arena, export->by, detail);
    export_ask(export, (Inquiry){export->by, detail, .begin = add_header, add_row});
    return true;
}

const ReportFormat report_csv = {"costs", ".csv", "text/csv; charset=utf-8", start};
