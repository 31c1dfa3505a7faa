/* paddock cost */
#include <string.h>

#include "client/cli/command.h"
#include "client/cli/cost_table.h"
#include "client/cli/destination.h"
#include "client/cli/progress.h"
#include "common/base/units.h"
#include "proto/mapping/mapping.h"

/* Of two with the same ending, the first is meant. */
static const struct {
    const char *name;
    const ReportFormat *format;
} formats[] = {
    {"table", &report_table}, {"csv", &report_csv},        {"xlsx", &report_workbook},
    {"focus", &report_focus}, {"html", &report_statement}, {"json", &report_json_lines},
};

static const Flag flags[] = {
    {"from", "DATE", "the first day, as 2027-01-31"},
    {"to", "DATE", "the last day"},
    {"month", "YYYY-MM", "one whole month"},
    {"by", "KEYS", "group and sort by these, separated by commas"},
    {"detail", NULL, "list the ledger's rows: jobs, attempts and provider request ids"},
    {"format", "FORMAT", "table, csv, xlsx, focus or html; by default, as --output ends"},
    {"output", "FILE", "instead of stdout; a folder gets one HTML statement for each tenant"},
    {"cost-center", "NAME", "only this cost centre"},
    {"user", "USER", "only this user's jobs"},
    {"batch", "BATCH", "only this batch, by its id or key"},
    {"job", "ID", "only this job"},
    {"route", "NAME", "only calls on this route"},
    {"provider", "NAME", "only this provider"},
    {"model", "NAME", "only this model"},
    {"meter", "NAME", "only this meter, such as output_token, cpu_second or adjustment"},
    {"basis", "BASIS", "only what is measured, or estimated"},
    {"paid-by", "WHO", "only what the operator paid, or the tenant"},
    {"label", "NAME=VALUE", "only jobs with this label", .repeated = true},
    {"without", "KEYS", "only rows in which these keys are empty"},
    {NULL},
};

/* An unset variable in a script must not widen a filter. */
static bool check_values(const Invocation *invocation, Error *err)
{
    for (const Flag *flag = flags; flag->name; flag++)
        for (char **value = flags_all(invocation->flags, flag->name); flag->value && *value;
             value++) {
            const char *equals = flag->repeated ? strchr(*value, '=') : NULL;
            if (equals && !equals[1])
                return error_set(err, ERROR_INVALID,
                                 "--label %.60s has no value; for jobs that lack it, give "
                                 "--without label:NAME",
                                 *value);
            if (!**value)
                return error_set(err, ERROR_INVALID, "--%s has no value; give one or leave it out",
                                 flag->name);
            if (!g_str_equal(flag->name, "output") && !g_utf8_validate(*value, -1, NULL))
                return error_set(err, ERROR_INVALID, "--%s is not UTF-8", flag->name);
        }
    return true;
}

static bool check_period(const Paddock__CostParameters *parameters, Error *err)
{
    int32_t day = 0;
    if (*parameters->month && (*parameters->from || *parameters->to))
        return error_set(err, ERROR_INVALID, "give either --month, or --from and --to");
    if (*parameters->month && !month_parse(parameters->month, &day, err))
        return error_prefix(err, "--month");
    if (*parameters->from && !day_parse(parameters->from, &day, err))
        return error_prefix(err, "--from");
    return !*parameters->to || day_parse(parameters->to, &day, err) || error_prefix(err, "--to");
}

static size_t read_keys(Invocation *invocation, const char *flag, char ***ret_keys)
{
    g_auto(GStrv) keys = g_strsplit(invocation_text(invocation, flag), ",", -1);
    size_t count = g_strv_length(keys);
    *ret_keys = arena_array(invocation->arena, char *, count);
    for (size_t i = 0; i < count; i++)
        (*ret_keys)[i] = arena_strdup(invocation->arena, g_strstrip(keys[i]));
    return count;
}

static bool read_filter(Invocation *invocation, Paddock__CostFilter **ret_filter, Error *err)
{
    const ProtobufCMessageDescriptor *type = &paddock__cost_filter__descriptor;
    g_autoptr(json_object) tree = json_object_new_object();
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++) {
        g_autofree char *flag = g_strdelimit(g_strdup(field->name), "_", '-');
        if (field->label != PROTOBUF_C_LABEL_REPEATED)
            json_object_object_add(tree, field->name,
                                   json_object_new_string(invocation_text(invocation, flag)));
    }
    json_object *labels = json_object_new_object();
    json_object_object_add(tree, "labels", labels);
    if (!invocation_pairs(invocation, "label", labels, err) ||
        !mapping_from_json(invocation->arena, type, tree, ret_filter, err))
        return false;
    (*ret_filter)->n_without = read_keys(invocation, "without", &(*ret_filter)->without);
    return true;
}

static bool read_parameters(Invocation *invocation, Paddock__CostParameters *parameters, Error *err)
{
    parameters->from = invocation_text(invocation, "from");
    parameters->to = invocation_text(invocation, "to");
    parameters->month = invocation_text(invocation, "month");
    parameters->n_by = read_keys(invocation, "by", &parameters->by);
    parameters->detail = invocation_has(invocation, "detail");
    return check_values(invocation, err) && check_period(parameters, err) &&
           read_filter(invocation, &parameters->filter, err);
}

static const ReportFormat *format_for_file(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    const char *ending = *path ? strrchr(name, '.') : NULL;
    if (!ending)
        return &report_table;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(ending, formats[i].format->ending) == 0 ||
            g_ascii_strcasecmp(ending + 1, formats[i].name) == 0)
            return formats[i].format;
    return NULL;
}

static bool read_format(const Invocation *invocation, const ReportFormat **ret_format, Error *err)
{
    const char *name = flags_get(invocation->flags, "format", invocation->json ? "json" : NULL);
    const char *path = invocation_text(invocation, "output");
    bool folder = destination_is_folder(path);
    if (!name)
        *ret_format = folder ? &report_statement : format_for_file(path);
    for (size_t i = 0; name && i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(name, formats[i].name) == 0)
            *ret_format = formats[i].format;
    if (!*ret_format)
        return error_set(err, ERROR_INVALID,
                         "\"%.80s\" names no format; give --format table, csv, xlsx, focus or html",
                         name ?: path);
    if (invocation->json && *ret_format != &report_json_lines)
        return error_set(err, ERROR_INVALID, "give either --json or --format");
    return !folder || *ret_format == &report_statement ||
           error_set(err, ERROR_INVALID,
                     "--output: %.200s is a folder, which only --format html fills; name a file",
                     path);
}

static bool run_export(Invocation *invocation, Export *export, bool shows_progress, Error *err)
{
    for (const Paddock__CostRequest *request; (request = export_request(export));) {
        Paddock__CostReply *page = NULL;
        if (!invocation_call(invocation, "cost", &request->base, &page, err) ||
            !export_take(export, page, err))
            return false;
        if (shows_progress)
            progress_show("%zu rows", export->rows);
    }
    if (!export_finish(export, err))
        return false;
    while (export_has_more(export))
        if (!export_drain(export, err))
            return false;
    return true;
}

static bool run_cost(Invocation *invocation, Error *err)
{
    Paddock__CostParameters parameters = PADDOCK__COST_PARAMETERS__INIT;
    const ReportFormat *format = NULL;
    if (!read_parameters(invocation, &parameters, err) || !read_format(invocation, &format, err))
        return invocation_misused(invocation);

    const char *path = invocation_text(invocation, "output");
    g_autoptr(Destination) destination = NULL;
    if (!destination_open(path, &destination, err))
        return false;
    bool terminal = destination_is_terminal(destination);
    if (terminal && format == &report_workbook)
        return error_set(err, ERROR_INVALID, "a workbook is not text; add --output costs.xlsx") ||
               invocation_misused(invocation);

    g_autoptr(Export) export = NULL;
    if (!export_new(format, &parameters, invocation->tenant, destination_sink(destination), &export,
                    err))
        return invocation_misused(invocation);
    bool own_file = !terminal && *path && !g_str_equal(path, "-");
    return run_export(invocation, export, own_file, err) && destination_commit(destination, err);
}

const Command command_cost = {
    .name = "cost",
    .summary = "Report costs and billed amounts, in dollars",
    .details = "By default: this month, by tenant. Days are UTC, and both ends are included.\n"
               "KEYS: tenant, cost_center, month, day, user, batch, job, route, provider, model,\n"
               "meter, unit_price, basis, paid_by, corrects and label:NAME.",
    .example = "paddock cost --month 2027-01 --by tenant,model",
    .flags = flags,
    .run = run_cost,
};
