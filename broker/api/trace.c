/* A job's trace, a page at a time: what its worker recorded, with what the broker charged. */
#include "broker/api/api.h"
#include "broker/api/blobs.h"
#include "broker/api/enqueued.h"
#include "broker/api/view.h"
#include "proto/rules/bounds.h"

#define PAGE_BYTES (4 * MIB)

typedef struct {
    Blob blob;
    uint32_t first_chunk;
    Paddock__Job *view;
    Paddock__TraceReply__Attempt attempt; /* only its number, unless it runs */
} TraceRead;

static Parameters *ask_about_attempt(Statements *statements, Query query, const TraceRead *trace)
{
    Parameters *parameters = statements_add(statements, query);
    put_uuid(parameters, &trace->blob.job);
    put_int(parameters, trace->blob.vault.tenant);
    put_int(parameters, trace->attempt.number);
    return parameters;
}

static bool read_events(Call *call, Db *db, Paddock__TraceReply *reply, Error *err)
{
    const TraceRead *trace = call->data;
    g_autoptr(GArray) chunks = g_array_new(false, false, sizeof(Bytes));
    if (!blob_read(db, &trace->blob, trace->first_chunk, BLOB_MOST_CHUNKS, PAGE_BYTES, call->arena,
                   chunks, err))
        return false;
    int64_t bytes = 0;
    for (guint i = 0; i < chunks->len; i++) {
        Paddock__TraceChunk *chunk = NULL;
        Bytes packed = g_array_index(chunks, Bytes, i);
        if (!message_unpack(call->arena, &paddock__trace_chunk__descriptor, packed, &chunk, err))
            return error_prefix(err, "chunk %u of the trace", trace->first_chunk + i);
        for (size_t e = 0; e < chunk->n_events; e++)
            message_append(call->arena, reply, events, chunk->events[e]);
        bytes += (int64_t)packed.len;
    }
    reply->next_attempt = trace->attempt.number;
    reply->next_chunk = trace->first_chunk + chunks->len;
    reply->more = chunks->len == BLOB_MOST_CHUNKS || bytes >= PAGE_BYTES;
    if (!reply->more && trace->attempt.number < trace->view->attempts) {
        reply->more = true;
        reply->next_attempt++;
        reply->next_chunk = 0;
    }
    return true;
}

/* What a worker has put in the broker's fields is not shown. */
static void want_calls(Statements *read, const TraceRead *trace, const Paddock__TraceReply *reply)
{
    for (size_t i = 0; i < reply->n_events; i++) {
        Paddock__TraceEvent__End *end = reply->events[i]->end;
        if (!end)
            continue;
        end->cost = NULL;
        end->usage = NULL;
        end->request_id = "";
        end->estimated = false;
        if (end->call == 0)
            continue;
        Parameters *row = ask_about_attempt(read, QUERY_TRACE_CALLS, trace);
        put_int(row, end->call);
        put_int(row, (int64_t)i);
    }
}

static void take_call(Row *row, Arena *arena, Paddock__TraceEvent__End *end)
{
    end->cost = message_money(arena, take_money(row));
    end->request_id = take_text(row);
    end->estimated = take_int(row);
    end->usage = message_new(arena, job_usage);
    end->usage->input_tokens = take_int(row);
    end->usage->cache_read_tokens = take_int(row);
    end->usage->cache_write_tokens = take_int(row);
    end->usage->output_tokens = take_int(row);
    end->usage->calls = 1;
}

static void take_attempt(Row *row, Arena *arena, Paddock__TraceReply__Attempt *attempt)
{
    attempt->worker = take_text(row);
    attempt->started_at = message_time(arena, take_time(row));
    attempt->ended_at = message_time(arena, take_time(row));
    attempt->reason = take_enum(row, &paddock__ending__reason__descriptor);
    attempt->compute_cost = message_money(arena, take_money(row));
}

static bool reply_with_page(Call *call, Db *db, Error *err)
{
    const TraceRead *trace = call->data;
    Paddock__TraceReply__Attempt attempt = trace->attempt;
    Paddock__TraceReply reply = PADDOCK__TRACE_REPLY__INIT;
    reply.job = trace->view;
    reply.attempt = &attempt;
    if (!read_events(call, db, &reply, err))
        return false;

    /* One that has ended since the handler ran is shown as running: its last events may be unread.
     */
    g_auto(Statements) read = {0};
    if (!attempt.started_at)
        ask_about_attempt(&read, QUERY_TRACE_ATTEMPT, trace);
    want_calls(&read, trace, &reply);
    if (read.any && !db_run(db, &read, err))
        return false;
    for (Row row = statements_rows(&read, QUERY_TRACE_ATTEMPT); row_next(&row);)
        take_attempt(&row, call->arena, &attempt);
    for (Row row = statements_rows(&read, QUERY_TRACE_CALLS); row_next(&row);) {
        size_t event = (size_t)take_int(&row);
        g_assert(event < reply.n_events);
        take_call(&row, call->arena, reply.events[event]->end);
    }
    return call_reply(call, &reply);
}

static void show_running(Arena *arena, const Attempt *running, Paddock__TraceReply__Attempt *view)
{
    view->worker = arena_strdup(arena, key_id(&running->worker->key).text);
    view->started_at = message_time(arena, running->started_at_us);
    view->compute_cost =
        message_money(arena, compute_cost(&running->compute, running->compute.used));
}

static void want_job(Work *work, Call *call)
{
    enqueued_want(work, call, ((const Paddock__TraceRequest *)call->request)->id);
}

static bool trace(Work *work, Call *call, Error *err)
{
    Paddock__TraceRequest *request = call->request;
    Job *job = NULL;
    if (!enqueued_find(work, call, &request->id, &job, err))
        return false;
    if (!job)
        return true;
    Paddock__TraceReply reply = PADDOCK__TRACE_REPLY__INIT;
    reply.job = view_job(work, call->arena, job, NULL, NULL);
    if (reply.job->content_removed_at)
        return job_content(job, call->arena, &(Paddock__Result *){0}, err);
    if (request->attempt > job->attempts)
        return error_set(err, ERROR_NOT_FOUND, "job %s has no attempt %u; it has had %u",
                         reply.job->id, request->attempt, job->attempts);
    if (job->attempts == 0)
        return call_reply(call, &reply);

    uint32_t number = MAX(request->attempt, 1);
    TraceRead *read = call->data = arena_array(call->arena, TraceRead, 1);
    *read = (TraceRead){{job->tenant->vault, job_blob(job, number, TRACE_BLOB), job->id},
                        request->chunk,
                        reply.job,
                        PADDOCK__TRACE_REPLY__ATTEMPT__INIT};
    read->attempt.number = number;
    if (job->attempt && number == job->attempts)
        show_running(call->arena, job->attempt, &read->attempt);
    return call_read_blobs(call, reply_with_page);
}

const Handler api_trace = {want_job, trace};
