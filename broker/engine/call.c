#include "broker/engine/call.h"

#include "proto/rules/bounds.h"

Call *call_new(CallKind kind)
{
    Call *call = g_new0(Call, 1);
    call->link.data = call;
    call->arena = arena_new();
    call->kind = kind;
    return call;
}

void call_free(Call *call)
{
    if (call->rows)
        statements_clear(call->rows);
    arena_free(call->arena);
    g_free(call);
}

bool call_reply(Call *call, const void *message)
{
    const ProtobufCMessage *base = message;
    g_assert(base->descriptor ==
             (call->operation ? call->operation->reply : &paddock__orders__descriptor));
    call->body = message_pack(call->arena, base);
    return true;
}

bool call_read_report(Call *call, CallRead *read)
{
    call->read = read;
    return true;
}

bool call_read_blobs(Call *call, CallRead *read)
{
    call->reads_blobs = true;
    return call_read_report(call, read);
}

static bool read_rows(Call *call, Db *db, Error *err)
{
    return db_run(db, call->rows, err);
}

Statements *call_read_rows(Call *call)
{
    call_read_report(call, read_rows);
    if (!call->rows)
        call->rows = arena_array(call->arena, Statements, 1);
    statements_clear(call->rows);
    return call->rows;
}

bool call_park(Call *call, JobName name, const Paddock__Duration *wait)
{
    int64_t now_us = g_get_monotonic_time();
    if (call->wait_until_us == 0)
        call->wait_until_us = now_us + (wait ? CLAMP(wait->micros, 0, LONGEST_WAIT_US) : 0);
    call->parked = call->wait_until_us > now_us && !g_atomic_int_get(&call->abandoned);
    call->watched = name;
    return call->parked;
}

bool call_defer(Call *call)
{
    call->wait_until_us = g_get_monotonic_time();
    call->watched = (JobName){0};
    return call->parked = true;
}

void call_reset(Call *call)
{
    if (call->read && call->rows) {
        statements_clear(call->rows);
        call->rows = NULL; /* its last step was not committed, so it starts over */
    }
    call->parked = call->reads_blobs = false;
    call->read = NULL;
    call->body = (Bytes){0};
    call->error.code = ERROR_NONE;
    call->faults = NULL;
}
