#include "broker/report/question.h"

#include <string.h>

#include "common/base/suggest.h"
#include "proto/rules/names.h"

#define LABEL "label:"
#define NO_ID "'00000000-0000-0000-0000-000000000000'"

/* From the cheapest to read. */
typedef enum {
    FROM_MONTHS,
    FROM_DAYS,
    FROM_LEDGER,
    FROM_TAGS,
} Source;

/* In the SQL, t is the tenant, c a total or a ledger row, and g the job's tags. */
struct CostKey {
    const char *name; /* of CostRow's field, and of CostFilter's if it has one */
    const char *text;
    Source source;
    const char *column; /* that a filter compares, where `text` would miss an index */
    const char *values; /* all that it can have, where they are few */
};

static const CostKey keys[] = {
    {"tenant", "t.name"},
    {"cost_center", "c.cost_center"},
    {"month", "to_char(c.day::timestamp, 'YYYY-MM')"},
    {"day", "to_char(c.day::timestamp, 'YYYY-MM-DD')", FROM_DAYS},
    {"user", "coalesce(g.\"user\", '')", FROM_TAGS, "g.\"user\""},
    {"batch", "coalesce(nullif(c.batch, " NO_ID ")::text, '')", FROM_LEDGER, "c.batch"},
    {"job", "coalesce(nullif(c.job, " NO_ID ")::text, '')", FROM_LEDGER, "c.job"},
    {"route", "c.route"},
    {"provider", "c.provider"},
    {"model", "c.model"},
    {"meter", "c.meter",
     .values = "cpu_second, gib_second, input_token, cache_read_token, cache_write_token, "
               "cache_write_1h_token, output_token, call, adjustment"},
    {"unit_price", "trim_scale(c.unit_price)::text"},
    {"basis", "case when c.estimated then 'estimated' else 'measured' end",
     .values = "measured, estimated"},
    {"paid_by", "case when c.tenant_paid then 'tenant' else 'operator' end",
     .values = "operator, tenant"},
    {"corrects",
     "case when c.incurred = c.day then '' else to_char(c.incurred::timestamp, 'YYYY-MM') end"},
};

static const CostKey label_key = {.source = FROM_TAGS};

static char **text_field(const void *message, const char *name)
{
    const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field_by_name(
        ((const ProtobufCMessage *)message)->descriptor, name);
    return field ? G_STRUCT_MEMBER_P(message, field->offset) : NULL;
}

static const char *filter_value(const Question *question, const CostKey *key)
{
    char **value =
        question->request->filter ? text_field(question->request->filter, key->name) : NULL;
    return value && **value ? *value : NULL;
}

static bool read_dimension(const char *name, Dimension *ret_dimension, Error *err)
{
    if (g_str_has_prefix(name, LABEL) && name[strlen(LABEL)]) {
        *ret_dimension = (Dimension){&label_key, name + strlen(LABEL)};
        return tag_check(ret_dimension->label, err);
    }
    Suggestion suggestion = {.typed = name};
    g_autoptr(GString) known = g_string_new(NULL);
    for (const CostKey *key = keys; key < keys + G_N_ELEMENTS(keys); key++) {
        *ret_dimension = (Dimension){key};
        if (g_str_equal(key->name, name))
            return true;
        suggestion_offer(&suggestion, key->name);
        g_string_append_printf(known, "%s, ", key->name);
    }
    if (suggestion.best)
        return error_set(err, ERROR_INVALID, "\"%.60s\" is no key; did you mean \"%s\"?", name,
                         suggestion.best);
    return error_set(err, ERROR_INVALID, "\"%.60s\" is not one of %s" LABEL "NAME", name,
                     known->str);
}

static bool read_dimensions(char **names, size_t count, Dimension *dimensions, Error *err)
{
    if (count > REPORT_KEYS)
        return error_set(err, ERROR_LIMIT, "there may be %d keys", REPORT_KEYS);
    for (size_t i = 0; i < count; i++) {
        if (!read_dimension(names[i], &dimensions[i], err))
            return false;
        for (size_t j = 0; j < i; j++)
            if (g_str_equal(names[i], names[j]))
                return error_set(err, ERROR_INVALID, "\"%.60s\" is given twice", names[i]);
    }
    return true;
}

/* With one date only, the period reaches to today, or back to the start of that date's month. */
static bool read_period(Question *question, int32_t today, Error *err)
{
    const Paddock__CostRequest *request = question->request;
    int32_t *first = &question->first_day;
    int32_t *last = &question->last_day;
    if (*request->month && (*request->from || *request->to))
        return error_set(err, ERROR_INVALID, "give either a month, or from and to");
    if (*request->month && !month_parse(request->month, &today, err))
        return error_prefix(err, "month");
    *last = day_month_start(today, 1) - 1;
    if (*request->to && !day_parse(request->to, last, err))
        return error_prefix(err, "to");
    *first = day_month_start(*last, 0);
    if (*request->from && !day_parse(request->from, first, err))
        return error_prefix(err, "from");
    if (*request->from && !*request->to)
        *last = MAX(today, *first);
    return *first <= *last ||
           error_set(err, ERROR_INVALID, "from, %s, is after to, %s", request->from, request->to);
}

/* A misspelt meter would look like a month with no costs. */
static bool check_value(const CostKey *key, const char *value, Error *err)
{
    g_auto(GStrv) allowed = g_strsplit(key->values, ", ", -1);
    return g_strv_contains((const char *const *)allowed, value) ||
           error_set(err, ERROR_INVALID, "%s: \"%.60s\" is not one of %s", key->name, value,
                     key->values);
}

static bool read_filter(Question *question, const Paddock__CostFilter *filter, Error *err)
{
    for (const CostKey *key = keys; key < keys + G_N_ELEMENTS(keys); key++) {
        const char *value = filter_value(question, key);
        if (value && key->values && !check_value(key, value, err))
            return false;
    }
    if (*filter->job && !uuid_from_text(filter->job, &question->job, err))
        return error_prefix(err, "job");
    if (filter->n_labels > JOB_LABELS || filter->n_without > REPORT_KEYS / 2)
        return error_set(err, ERROR_LIMIT, "a filter may have %d labels, and %d keys in `without`",
                         JOB_LABELS, REPORT_KEYS / 2);
    question->without_count = filter->n_without;
    return read_dimensions(filter->without, filter->n_without, question->without, err) ||
           error_prefix(err, "without");
}

bool question_read(Question *question, int32_t today, Error *err)
{
    const Paddock__CostRequest *request = question->request;
    question->by[0] = (Dimension){keys};
    question->by_count = MAX(request->n_by, 1);
    if (!read_dimensions(request->by, request->n_by, question->by, err))
        return error_prefix(err, "by");
    return read_period(question, today, err) &&
           (!request->filter || read_filter(question, request->filter, err));
}

static Source source_of(const Question *question)
{
    const Paddock__CostFilter *filter = question->request->filter;
    Source source = filter && filter->n_labels > 0 ? FROM_TAGS : FROM_MONTHS;
    for (size_t i = 0; !question->request->detail && i < question->by_count; i++)
        source = MAX(source, question->by[i].key->source);
    for (size_t i = 0; i < question->without_count; i++)
        source = MAX(source, question->without[i].key->source);
    for (const CostKey *key = keys; key < keys + G_N_ELEMENTS(keys); key++)
        source = MAX(source, filter_value(question, key) ? key->source : FROM_MONTHS);
    return source;
}

Parameters *question_start(const Question *question, Statements *statements, Query query)
{
    int32_t end = question->last_day + 1;
    int32_t first_month = day_month_start(question->first_day - 1, 1);
    int32_t end_month = day_month_start(end, 0);
    bool has_months = first_month < end_month && source_of(question) != FROM_DAYS;
    Parameters *parameters = scope_add(&question->scope, statements, query);
    put_day(parameters, question->first_day);
    put_day(parameters, has_months ? first_month : end);
    put_day(parameters, has_months ? end_month : end);
    put_day(parameters, end);
    return parameters;
}

static void add_dimension(GString *sql, Dimension dimension, Parameters *parameters)
{
    if (!dimension.label) {
        g_string_append(sql, dimension.key->text);
        return;
    }
    put_text(parameters, dimension.label);
    g_string_append_printf(sql, "coalesce(g.labels ->> $%d, '')", parameters->count);
}

/* `of_totals` gets those that the totals can answer too. */
static void add_conditions(const Question *question, GString *all, GString *of_totals,
                           Parameters *parameters)
{
    for (const CostKey *key = keys; key < keys + G_N_ELEMENTS(keys); key++) {
        const char *value = filter_value(question, key);
        if (!value)
            continue;
        if (key->source == FROM_LEDGER)
            put_uuid(parameters, g_str_equal(key->name, "job") ? &question->job : &question->batch);
        else
            put_text(parameters, value);
        size_t start = all->len;
        g_string_append_printf(all, " and %s = $%d", key->column ?: key->text, parameters->count);
        if (key->source < FROM_LEDGER)
            g_string_append(of_totals, all->str + start);
    }
    for (size_t i = 0; i < question->without_count; i++) {
        g_string_append(all, " and '' = ");
        add_dimension(all, question->without[i], parameters);
    }
    const Paddock__CostFilter *filter = question->request->filter;
    if (filter && filter->n_labels > 0) {
        put_labels(parameters, filter->labels, filter->n_labels);
        g_string_append_printf(all, " and g.labels @> $%d::jsonb", parameters->count);
    }
}

static bool is_by(const Question *question, const char *name)
{
    for (size_t i = 0; i < question->by_count; i++)
        if (g_strcmp0(question->by[i].key->name, name) == 0)
            return true;
    return false;
}

/* A tenant has few totals for a month. The reader sums a group's parts anyway, and much faster. */
static bool has_few_parts(const Question *question)
{
    return source_of(question) == FROM_MONTHS && is_by(question, "tenant") &&
           question->first_day == day_month_start(question->last_day, 0) &&
           question->last_day + 1 == day_month_start(question->first_day, 1);
}

static void fill_source(const Question *question, GString *sql, GString *conditions)
{
    static const char *const sources[] = {
        [FROM_DAYS] =
            "tenant t cross join lateral (select * from total where tenant = t.id offset 0) c",
        [FROM_LEDGER] = "tenant t join ledger c on c.tenant = t.id",
        [FROM_TAGS] = "tenant t join ledger c on c.tenant = t.id"
                      " left join job_tag g on (g.job, g.tenant) = (c.job, c.tenant)",
    };
    Source source = MAX(source_of(question), FROM_DAYS);
    g_string_replace(sql, "{source}", sources[source], 0);
    if (has_few_parts(question)) {
        g_string_replace(sql, "{figures}", "c.quantity, c.amount, c.billed, c.rows", 0);
        g_string_replace(sql, "{grouping}", "", 0);
    }
    g_string_replace(sql, "{figures}", "sum(c.quantity), sum(c.amount), sum(c.billed), {rows}", 0);
    g_string_replace(sql, "{rows}", source == FROM_DAYS ? "sum(c.rows)::int8" : "count(*)", 0);
    g_string_replace(sql, "{grouping}", "group by {names}, c.meter, c.estimated", 0);
    if (source > FROM_DAYS)
        g_string_append(conditions, " and c.day >= $3 and c.day < $6 and ($1 = 0 or c.entry between"
                                    " (select min(first_entry) from total where tenant = $1) and"
                                    " (select max(last_entry) from total where tenant = $1))");
}

static void fill_keys(const Question *question, GString *sql, Parameters *parameters)
{
    g_autoptr(GString) columns = g_string_new(NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < question->by_count; i++) {
        g_string_append(columns, i > 0 ? ", (" : "(");
        add_dimension(columns, question->by[i], parameters);
        g_string_append_printf(columns, ") collate \"C\" as key%zu", i);
        g_string_append_printf(names, "%skey%zu", i > 0 ? ", " : "", i);
    }
    g_string_replace(sql, "{keys}", columns->str, 0);
    g_string_replace(sql, "{names}", names->str, 0);
}

void question_fill(const Question *question, Arena *arena, Query query, Parameters *parameters)
{
    g_autoptr(GString) sql = g_string_new(schema_queries[query].sql);
    g_autoptr(GString) conditions = g_string_new(NULL);
    g_autoptr(GString) of_totals = g_string_new(NULL);
    add_conditions(question, conditions, of_totals, parameters);
    if (query == QUERY_COST_GROUPS) {
        fill_source(question, sql, conditions);
        fill_keys(question, sql, parameters);
    }
    g_string_replace(sql, "{conditions}", conditions->str, 0);
    g_string_replace(sql, "{total_conditions}", of_totals->str, 0);
    parameters->sql = arena_strdup(arena, sql->str);
}

bool question_is_by_meter(const Question *question)
{
    return is_by(question, "meter");
}

void question_set_key(const Question *question, size_t index, char *value, Arena *arena,
                      Paddock__CostRow *row)
{
    const Dimension *dimension = &question->by[index];
    if (!dimension->label) {
        *text_field(row, dimension->key->name) = value;
        return;
    }
    Paddock__CostRow__LabelsEntry *label = message_new(arena, cost_row__labels_entry);
    label->key = (char *)dimension->label;
    label->value = value;
    message_append(arena, row, labels, label);
}
