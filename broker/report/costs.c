#include "broker/report/costs.h"

#include "common/base/units.h"

/* A row's fields before `cost` are the keys, in the order of the query's columns. */
static const ProtobufCFieldDescriptor *key_field(size_t index)
{
    static const char *const names[] = {"tenant", "cost_center", "meter",    "day",
                                        "month",  "route",       "provider", "model"};
    return index < G_N_ELEMENTS(names) ? protobuf_c_message_descriptor_get_field_by_name(
                                             &paddock__cost_row__descriptor, names[index])
                                       : NULL;
}

static bool read_keys(const Paddock__CostRequest *request, unsigned *ret_keys, Error *err)
{
    *ret_keys = request->n_by == 0;
    for (size_t i = 0; i < request->n_by; i++) {
        size_t index = 0;
        while (key_field(index) && !g_str_equal(key_field(index)->name, request->by[i]))
            index++;
        if (key_field(index)) {
            *ret_keys |= 1U << index;
            continue;
        }
        g_autoptr(GString) known = g_string_new(NULL);
        for (index = 0; key_field(index); index++)
            g_string_append_printf(known, "%s%s", index > 0 ? ", " : "", key_field(index)->name);
        return error_set(err, ERROR_INVALID, "by: \"%.60s\" is not one of %s", request->by[i],
                         known->str);
    }
    return true;
}

/* With one date only, the period reaches to today, or back to the start of that date's month. */
static bool read_period(const Paddock__CostRequest *request, int32_t *ret_from, int32_t *ret_to,
                        Error *err)
{
    int32_t today = (int32_t)(g_get_real_time() / DAY_US);
    *ret_to = day_month_start(today, 1) - 1;
    if (*request->to && !day_parse(request->to, ret_to, err))
        return error_prefix(err, "to");
    *ret_from = day_month_start(*ret_to, 0);
    if (*request->from && !day_parse(request->from, ret_from, err))
        return error_prefix(err, "from");
    if (*request->from && !*request->to)
        *ret_to = MAX(today, *ret_from);
    return *ret_from <= *ret_to ||
           error_set(err, ERROR_INVALID, "from, %s, is after to, %s", request->from, request->to);
}

bool costs_report(Db *db, const Scope *scope, const Paddock__CostRequest *request, Arena *arena,
                  Paddock__CostReply **ret_reply, Error *err)
{
    unsigned keys = 0;
    int32_t from = 0;
    int32_t to = 0;
    if (!read_keys(request, &keys, err) || !read_period(request, &from, &to, err))
        return false;

    g_auto(Statements) read = {0};
    Parameters *parameters = scope_add(scope, &read, QUERY_COSTS);
    put_day(parameters, from);
    put_day(parameters, to);
    for (size_t i = 0; key_field(i); i++)
        put_bool(parameters, keys & 1U << i);
    if (!db_run(db, &read, err))
        return false;

    Paddock__CostReply *reply = *ret_reply = message_new(arena, cost_reply);
    reply->from = arena_strdup(arena, day_format(from).text);
    reply->to = arena_strdup(arena, day_format(to).text);
    for (Row row = statements_rows(&read, QUERY_COSTS); row_next(&row);) {
        Paddock__CostRow *line = message_new(arena, cost_row);
        for (size_t i = 0; key_field(i); i++)
            G_STRUCT_MEMBER(char *, line, key_field(i)->offset) =
                arena_strdup(arena, take_text(&row));
        line->cost = message_money(arena, take_money(&row));
        message_append(arena, reply, rows, line);
    }
    return true;
}
