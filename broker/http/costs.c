/* GET /v1/costs: the operation `cost`, repeated, as one file in any format. */
#include "broker/http/endpoint.h"
#include "proto/report/page.h"

#define FORMAT(name) PADDOCK__COST_PARAMETERS__FORMAT__##name

/* Even a small page may end a long statement or open files, so all of them go aside. */
#define ASIDE_BYTES (INLINE_JSON_BYTES + 1)

/* Each fills temporary files until its client has read it. */
#define WORKBOOKS_PER_TOKEN 4

static const ReportFormat *const formats[] = {
    [FORMAT(NO_FORMAT)] = &report_json, [FORMAT(JSON)] = &report_json,
    [FORMAT(CSV)] = &report_csv,        [FORMAT(XLSX)] = &report_workbook,
    [FORMAT(FOCUS)] = &report_focus,    [FORMAT(HTML)] = &report_statement,
};

static bool add_bytes(void *context, const char *data, size_t size, G_GNUC_UNUSED Error *err)
{
    g_string_append_len(((Visit *)context)->text, data, (gssize)size);
    return true;
}

static void release(Visit *visit)
{
    export_free(g_steal_pointer(&visit->state));
    visit->release = NULL;
}

/* Not before the first bytes, so that any failure until then gets its own status. */
static void start_file(Visit *visit)
{
    Export *export = visit->state;
    if (export->format != &report_json)
        visit_add_header(visit, "Content-Disposition",
                         arena_printf(visit->arena, "attachment; filename=\"%s\"",
                                      export_file_name(export, visit->tenant)));
    if (export->format == &report_statement)
        visit_add_header(visit, "Content-Security-Policy", PAGE_POLICY "; sandbox");
    if (export_has_more(export))
        visit_add_header(visit, "Content-Length",
                         decimal_format(export->ready_bytes + visit->text->len, 0, 0).text);
    visit_start(visit, export->format->content_type);
}

/* Closing a workbook's files is slow if they are large. */
static void end(Visit *visit)
{
    if (((Export *)visit->state)->format->finish)
        visit_work_slowly(visit, release, visit_end);
    else
        visit_end(visit);
}

static void send_then(Visit *visit, VisitStep *next)
{
    if (visit->error.code != ERROR_NONE) {
        end(visit);
        return;
    }
    if (!visit->started && visit->text->len > 0)
        start_file(visit);
    if (visit->started)
        visit_send(visit, next);
    else
        next(visit);
}

static void drain(Visit *visit)
{
    Error err;
    if (!export_drain(visit->state, &err))
        visit->error = err;
}

static void send_rest(Visit *visit);

static void drain_or_end(Visit *visit)
{
    if (export_has_more(visit->state))
        visit_work(visit, ASIDE_BYTES, drain, send_rest);
    else
        end(visit);
}

static void send_rest(Visit *visit)
{
    send_then(visit, drain_or_end);
}

static void finish(Visit *visit)
{
    Error err;
    if (!export_finish(visit->state, &err))
        visit->error = err;
}

static void take_page(Visit *visit)
{
    Error err;
    const Paddock__CostReply *page = visit_reply(visit);
    if (page && !export_take(visit->state, page, &err))
        visit->error = err;
}

static void ask(Visit *visit);

static void send_page(Visit *visit)
{
    send_then(visit, ask);
}

static void on_page(Visit *visit)
{
    visit_work(visit, MAX(visit->answered->body.len, ASIDE_BYTES), take_page, send_page);
}

static void ask(Visit *visit)
{
    const Export *export = visit->state;
    if (export_request(export))
        visit_call(visit, &operations[OP_COST], (void *)export_request(export), on_page);
    else if (export->format->finish)
        visit_work_slowly(visit, finish, send_rest);
    else
        end(visit);
}

static bool check_workbooks(const Visit *visit, Error *err)
{
    unsigned count = 0;
    GHashTableIter visits;
    g_hash_table_iter_init(&visits, visit->visits->all);
    for (gpointer key = NULL; g_hash_table_iter_next(&visits, &key, NULL);) {
        const Visit *other = key;
        const Paddock__CostParameters *asked =
            other->endpoint == visit->endpoint ? other->request : NULL;
        count +=
            asked && asked->format == FORMAT(XLSX) && key_equal(&other->caller, &visit->caller);
    }
    if (count <= WORKBOOKS_PER_TOKEN)
        return true;
    return error_set(err, ERROR_LIMIT, "a token may fetch %d workbooks at once; let one finish",
                     WORKBOOKS_PER_TOKEN);
}

void endpoint_costs(Visit *visit)
{
    const Paddock__CostParameters *parameters = visit->request;
    Export *export = NULL;
    if ((parameters->format == FORMAT(XLSX) && !check_workbooks(visit, &visit->error)) ||
        !export_new(formats[parameters->format], parameters, visit->tenant,
                    (Sink){add_bytes, .context = visit}, &export, &visit->error)) {
        visit_end(visit);
        return;
    }
    visit->state = export;
    visit->release = release;
    ask(visit);
}
