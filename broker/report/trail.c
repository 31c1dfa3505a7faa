#include "broker/report/trail.h"

#include <inttypes.h>

#include "broker/tenant/chain.h"
#include "proto/rules/bounds.h"

enum {
    USUAL_PAGE = 1000,
    LARGEST_PAGE = 10000
};

void trail_take(Row *row, TrailRow *stored)
{
    stored->number = take_int(row);
    stored->entry.at_us = take_time(row);
    stored->entry.actor = take_text(row);
    stored->entry.action = take_text(row);
    stored->entry.subject = take_text(row);
    stored->entry.detail = take_text(row);
    stored->entry.amount = row_peek_null(row) ? NULL : &stored->amount;
    stored->amount = take_money(row);
    take_into(row, &stored->hash, KEY_BYTES);
}

static Paddock__AuditRow *show_row(Arena *arena, const char *chain, const TrailRow *stored)
{
    Paddock__AuditRow *row = message_new(arena, audit_row);
    row->tenant = arena_strdup(arena, chain);
    row->number = stored->number;
    row->at = message_time(arena, stored->entry.at_us);
    row->actor = arena_strdup(arena, stored->entry.actor);
    row->action = arena_strdup(arena, stored->entry.action);
    row->subject = arena_strdup(arena, stored->entry.subject);
    row->detail = arena_strdup(arena, stored->entry.detail);
    row->amount = stored->entry.amount ? message_money(arena, stored->amount) : NULL;
    row->hash = audit_hex(arena, &stored->hash, KEY_BYTES);
    return row;
}

static void put_bound(Parameters *parameters, const Paddock__Time *time)
{
    put_time(parameters, time ? CLAMP(time->micros, 1, FAR_FUTURE_US) : 0);
}

bool trail_list(Db *db, const Scope *scope, const Paddock__AuditListRequest *request, Arena *arena,
                Paddock__AuditListReply *reply, Error *err)
{
    int64_t tenant = 0;
    TrailRow stored = {0};
    g_auto(GStrv) after = g_strsplit(*request->cursor ? request->cursor : "0:0", ":", -1);
    if (g_strv_length(after) != 2 || !count_parse(after[0], 0, INT32_MAX, &tenant, err) ||
        !count_parse(after[1], 0, INT64_MAX, &stored.number, err))
        return error_set(err, ERROR_INVALID, "the cursor is not one that a reply gave");

    size_t most = request->limit == 0 ? USUAL_PAGE : MIN(request->limit, LARGEST_PAGE);
    g_auto(Statements) page = {0};
    Parameters *parameters = scope_add(scope, &page, QUERY_AUDIT_PAGE);
    put_int(parameters, tenant);
    put_int(parameters, stored.number);
    put_int(parameters, (int64_t)most);
    put_text(parameters, request->subject);
    put_text(parameters, request->action);
    put_text(parameters, request->actor);
    put_bound(parameters, request->since);
    put_bound(parameters, request->until);
    if (!db_run(db, &page, err))
        return false;

    for (Row row = statements_rows(&page, QUERY_AUDIT_PAGE); row_next(&row);) {
        tenant = take_int(&row);
        const char *chain = take_text(&row);
        trail_take(&row, &stored);
        message_append(arena, reply, rows, show_row(arena, chain, &stored));
    }
    if (reply->n_rows == most)
        reply->cursor = arena_printf(arena, "%" PRId64 ":%" PRId64, tenant, stored.number);
    return true;
}

bool trail_heads(Db *db, const Scope *scope, Arena *arena, Paddock__AuditHeadsReply *reply,
                 Error *err)
{
    g_auto(Statements) read = {0};
    scope_add(scope, &read, QUERY_AUDIT_HEADS);
    if (!db_run(db, &read, err))
        return false;
    for (Row row = statements_rows(&read, QUERY_AUDIT_HEADS); row_next(&row);) {
        const char *chain = take_text(&row);
        AuditHead head = chain_take_head(&row);
        message_append(arena, reply, heads, audit_head_show(arena, &head, chain));
    }
    return true;
}
