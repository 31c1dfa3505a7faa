#include "proto/report/export.h"

#include <string.h>

#include "common/base/units.h"
#include "proto/report/meters.h"

static const char *describe_filter(Arena *arena, const Paddock__CostFilter *filter)
{
    const ProtobufCMessageDescriptor *type = filter->base.descriptor;
    g_autoptr(GString) text = g_string_new(NULL);
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++)
        if (field->label != PROTOBUF_C_LABEL_REPEATED &&
            *G_STRUCT_MEMBER(char *, filter, field->offset))
            g_string_append_printf(text, ", %s=%s", field->name,
                                   G_STRUCT_MEMBER(char *, filter, field->offset));
    for (size_t i = 0; i < filter->n_labels; i++)
        g_string_append_printf(text, ", label:%s=%s", filter->labels[i]->key,
                               filter->labels[i]->value);
    for (size_t i = 0; i < filter->n_without; i++)
        g_string_append_printf(text, ", no %s", filter->without[i]);
    return text->len > 0 ? arena_strdup(arena, text->str + strlen(", ")) : "";
}

bool export_new(const ReportFormat *format, const Paddock__CostParameters *parameters,
                const char *tenant, Sink sink, Export **ret_export, Error *err)
{
    Arena *arena = arena_new();
    Paddock__CostParameters *copy = message_copy(arena, &parameters->base);
    if (!copy->filter)
        copy->filter = message_new(arena, cost_filter);
    g_autoptr(Export) export = g_new(Export, 1);
    *export = (Export){format,
                       sink,
                       arena,
                       .parameters = copy,
                       .tenant = arena_strdup(arena, tenant ?: ""),
                       .filter = describe_filter(arena, copy->filter),
                       .text = g_string_new(NULL),
                       .scratch = g_string_new(NULL),
                       .cursor = g_string_new(NULL)};
    for (size_t i = 0; i < copy->n_by; i++)
        if (!columns_add_key(arena, &export->by, g_strstrip(copy->by[i]), err))
            return false;
    if (copy->n_by == 0)
        columns_add(arena, &export->by, COLUMN(TENANT));
    if (!format->start(export, err))
        return false;
    *ret_export = g_steal_pointer(&export);
    return true;
}

void export_free(Export *export)
{
    if (!export)
        return;
    if (export->state && export->format->clear)
        export->format->clear(export);
    g_string_free(export->text, true);
    g_string_free(export->scratch, true);
    g_string_free(export->cursor, true);
    arena_free(export->arena);
    g_free(export);
}

void export_ask(Export *export, Inquiry inquiry)
{
    const Paddock__CostParameters *parameters = export->parameters;
    Paddock__CostRequest *request = &export->request;
    *request = (Paddock__CostRequest)PADDOCK__COST_REQUEST__INIT;
    /* "This month" must not become the next one between two inquiries. */
    request->from = export->from ? (char *)export->from : parameters->from;
    request->to = export->to ? (char *)export->to : parameters->to;
    request->month = export->from ? "" : parameters->month;
    request->detail = inquiry.detail;
    for (size_t i = 0; !inquiry.detail && i < inquiry.by.n_items; i++)
        message_append(export->arena, request, by, (char *)inquiry.by.items[i]->name);
    request->filter = message_copy(export->arena, &parameters->filter->base);
    if (inquiry.only_adjustments)
        request->filter->meter = METER_ADJUSTMENT;
    export->inquiry = inquiry;
    export->rows = 0;
    export->asking = true;
}

const Paddock__CostRequest *export_request(const Export *export)
{
    return export->asking ? &export->request : NULL;
}

bool export_flush(Export *export, Error *err)
{
    GString *text = export->text;
    bool written =
        text->len == 0 || export->sink.write(export->sink.context, text->str, text->len, err);
    g_string_truncate(text, 0);
    return written;
}

static bool take_period(Export *export, const Paddock__CostReply *page, Error *err)
{
    int32_t day = 0;
    if (!day_parse(page->from, &day, err) || !day_parse(page->to, &day, err))
        return error_prefix(err, "the report's period");
    export->from = arena_strdup(export->arena, page->from);
    export->to = arena_strdup(export->arena, page->to);
    export->closed = page->closed;
    if (export->inquiry.begin)
        export->inquiry.begin(export);
    return true;
}

bool export_take(Export *export, const Paddock__CostReply *page, Error *err)
{
    if (!*export->request.cursor && !take_period(export, page, err))
        return false;
    for (size_t i = 0; i < page->n_rows; i++, export->rows++)
        if (!export->inquiry.take(export, page->rows[i], err))
            return false;
    export->request.cursor = g_string_assign(export->cursor, page->cursor)->str;
    export->asking = *page->cursor;
    return (export->asking || !export->inquiry.end || export->inquiry.end(export, err)) &&
           export_flush(export, err);
}

bool export_finish(Export *export, Error *err)
{
    return !export->format->finish || export->format->finish(export, err);
}

bool export_has_more(const Export *export)
{
    return export->ready_bytes > 0;
}

bool export_drain(Export *export, Error *err)
{
    return export->format->drain(export, err) && export_flush(export, err);
}

bool export_is_month(const Export *export)
{
    Error ignored;
    int32_t day = 0;
    return day_parse(export->from, &day, &ignored) && day == day_month_start(day, 0) &&
           g_str_equal(export->to, day_format(day_month_start(day, 1) - 1).text);
}

const char *export_file_name(Export *export, const char *tenant)
{
    g_autofree char *period = export_is_month(export)
                                  ? g_strndup(export->from, strlen("2027-01"))
                                  : g_strconcat(export->from, "-to-", export->to, NULL);
    char *name = arena_printf(export->arena, "%s-%s%s%s%s", export->format->stem, tenant,
                              *tenant ? "-" : "", period, export->format->ending);
    return g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-", '_');
}

Columns export_daily_keys(Export *export)
{
    Columns keys = {0};
    columns_add_all(export->arena, &keys,
                    columns_of(COLUMN(TENANT), COLUMN(DAY), COLUMN(COST_CENTER), COLUMN(PROVIDER),
                               COLUMN(MODEL), COLUMN(METER), COLUMN(UNIT_PRICE), COLUMN(BASIS),
                               COLUMN(PAID_BY), COLUMN(CORRECTS)));
    columns_add_all(export->arena, &keys, export->by);
    return keys;
}

bool export_may_have_adjustments(const Export *export)
{
    const char *meter = export->parameters->filter->meter;
    return !*meter || g_str_equal(meter, METER_ADJUSTMENT);
}
