/* What workers call: heartbeats, reports, and the blobs of their own attempts. */
#include "broker/api/work.h"

#include "broker/api/api.h"
#include "broker/api/blobs.h"
#include "broker/queue/attempt.h"
#include "broker/queue/memory.h"
#include "broker/queue/rows.h"
#include "broker/queue/supply.h"
#include "broker/queue/workers.h"
#include "proto/rules/bounds.h"
#include "proto/rules/job_spec.h"
#include "proto/rules/map.h"
#include "proto/rules/names.h"

enum {
    MOST_SLOTS = 65536
};
#define MOST_MEMORY_BYTES (1024 * 1024 * GIB)

/* Gives NULL for a worker that the broker does not know, unless `join`. */
static bool identify(Work *work, const Paddock__WorkerIdentity *identity, bool join,
                     Worker **ret_worker, Error *err)
{
    Key key;
    Key proof;
    Key expected;
    if (!identity || !key_from_bytes(identity->key, &key) ||
        !key_from_bytes(identity->proof, &proof))
        return error_set(err, ERROR_INVALID, "worker: it needs a key and a proof");

    Worker *worker = g_hash_table_lookup(work->queue->workers, &key);
    if (worker && worker->proven)
        expected = worker->proof;
    else if (!key_pair_proof(&work->directory->keyring->curve, &key, &expected))
        expected = key_random();
    if (!key_equal(&proof, &expected))
        return error_set(err, ERROR_FORBIDDEN, "worker: the proof does not match the key");

    worker = *ret_worker = join ? workers_get(work->queue, &key) : worker;
    if (worker) {
        worker->proof = proof;
        worker->proven = true;
    }
    return true;
}

/* Gives NULL if the lease is over, or is another worker's. */
static bool find_attempt(Work *work, const Paddock__WorkerIdentity *identity, uint64_t lease,
                         Attempt **ret_attempt, Error *err)
{
    Worker *worker = NULL;
    if (!identify(work, identity, false, &worker, err))
        return false;
    Attempt *attempt = g_hash_table_lookup(work->queue->attempts, &lease);
    *ret_attempt = attempt && attempt->worker == worker ? attempt : NULL;
    return true;
}

bool work_attempt(Work *work, const Paddock__WorkerIdentity *identity, uint64_t lease,
                  Attempt **ret_attempt, Error *err)
{
    return find_attempt(work, identity, lease, ret_attempt, err) &&
           (*ret_attempt || error_set(err, ERROR_NOT_FOUND, "the worker has no such lease"));
}

static bool heartbeat(Work *work, Call *call, Error *err)
{
    Paddock__Heartbeat *request = call->request;
    request->pool = *request->pool ? request->pool : DEFAULT_POOL;
    if (!name_check(request->pool, err))
        return error_prefix(err, "pool");
    if (!tag_check(request->name, err))
        return error_prefix(err, "name");
    if (MAX(request->slots, request->call_slots) > MOST_SLOTS || request->memory_bytes < 0 ||
        request->memory_bytes > MOST_MEMORY_BYTES || request->clock_us < 0 ||
        request->clock_us > INT64_MAX / 2)
        return error_set(err, ERROR_INVALID, "the worker's slots, memory or clock is out of range");

    Worker *worker = NULL;
    if (!identify(work, request->worker, true, &worker, err))
        return false;
    worker->peer = call->peer;
    worker->token = call->caller;
    return call_reply(call, workers_heartbeat(work->queue, work->commit, worker, request));
}

static bool add_output(Arena *arena, const Job *job, const Paddock__Report__Output *output,
                       Paddock__Result *result, Error *err)
{
    Paddock__Result__FilesEntry *entry = message_new(arena, result__files_entry);
    entry->key = output->path;
    entry->value = message_new(arena, file);
    entry->value->executable = output->executable;
    if (output->blob_index == 0) {
        entry->value->content = output->content;
    } else {
        Uuid blob = job_blob(job, job->attempts, output->blob_index);
        entry->value->blob = arena_strdup(arena, uuid_format(&blob).text);
        entry->value->size = output->size;
    }
    message_append(arena, result, files, entry);
    return job_path_check(output->path, err);
}

static bool read_result(Arena *arena, const Job *job, const Paddock__Report *request,
                        Paddock__Result *result, Error *err)
{
    if (!request->ending || state_after(request->ending) == STATE(NO_STATE))
        return error_set(err, ERROR_INVALID, "the worker's report had no reason");
    if (request->ending->reason == REASON(WORKER_LOST))
        return error_set(err, ERROR_INTERNAL, "the worker failed: %s", request->ending->message);

    result->ending = request->ending;
    result->has_log_blob = request->log_chunks > 0;
    result->log_end = request->log_end;
    for (size_t i = 0; i < request->n_outputs; i++)
        if (!add_output(arena, job, request->outputs[i], result, err))
            return error_prefix(err, "the worker's report");
    return map_sort(result->files, result->n_files, err) ||
           error_prefix(err, "the worker's report");
}

/* Most jobs make no call, and their trace then costs no row. */
static void keep_trace(Commit *commit, const Job *job, const Paddock__Report *request,
                       Paddock__Result *result)
{
    const Paddock__TraceChunk *end = request->trace_end;
    if (!end || end->n_events == 0)
        return;
    Bytes packed = message_pack(commit->arena, &end->base);
    if (request->trace_chunks == 0 && end->n_events == 1 && end->events[0]->exit)
        result->lone_exit = packed;
    else
        rows_add_trace_end(commit, job, request->trace_chunks, packed);
}

/* What a replay of the attempt, or a later turn of its conversation, needs. */
static void remember(Commit *commit, const Attempt *attempt, const Paddock__Report *request,
                     Paddock__Result *result)
{
    Error ignored;
    const Job *job = attempt->job;
    Paddock__JobSpec *spec = NULL;
    result->attempt_started_at = message_time(commit->arena, attempt->started_at_us);
    if (attempt->inputs && attempt->inputs->start)
        result->start = message_copy(commit->arena, &attempt->inputs->start->base);
    if (job->is_call && !job->is_replay && state_after(result->ending) == STATE(SUCCEEDED) &&
        job_spec(job, commit->arena, &spec, &ignored) && *spec->conversation)
        memory_add_turn(commit, job, spec, request->answer);
}

/* A report that makes no sense counts as a loss: refusing it would leave the job claimed. */
static bool report(Work *work, Call *call, Error *err)
{
    const Paddock__Report *request = call->request;
    Attempt *attempt = NULL;
    if (!find_attempt(work, request->worker, request->lease, &attempt, err))
        return false;
    if (!attempt)
        return api_acknowledge(call);

    Error fault;
    Paddock__Result result = PADDOCK__RESULT__INIT;
    /* After a restart, a report can come before its job's large spec has been read again. */
    if (!attempt->supplied)
        return call_defer(call);
    attempt_measure(work->queue, work->commit, attempt, request->measure);
    keep_trace(work->commit, attempt->job, request, &result);
    if (read_result(work->commit->arena, attempt->job, request, &result, &fault)) {
        attempt->worker->faults = 0;
        remember(work->commit, attempt, request, &result);
        attempt_end(work->queue, work->commit, attempt, &result);
    } else {
        workers_rest(work->queue, attempt->worker);
        attempt_lose(work->queue, work->commit, attempt, false, fault.message);
    }
    return api_acknowledge(call);
}

static bool output_put(Work *work, Call *call, Error *err)
{
    const Paddock__OutputPutRequest *request = call->request;
    Attempt *attempt = NULL;
    if (!work_attempt(work, request->worker, request->lease, &attempt, err))
        return false;
    Job *job = attempt->job;
    Blob blob = {job->tenant->vault, job_blob(job, job->attempts, request->blob_index), job->id};
    if (!blob_answer_put(call, blob, request->chunk, request->data, err))
        return false;

    if (request->blob_index == 0) {
        attempt->log_chunks = MAX(attempt->log_chunks, request->chunk + 1);
        queue_tell(work->queue, job_name(job));
    }
    return true;
}

static bool input_get(Work *work, Call *call, Error *err)
{
    const Paddock__InputGetRequest *request = call->request;
    Attempt *attempt = NULL;
    if (!work_attempt(work, request->worker, request->lease, &attempt, err))
        return false;
    if (!attempt->supplied)
        return error_set(err, ERROR_UNAVAILABLE, "the broker is still loading the job");
    Blob blob = {attempt->job->tenant->vault};
    if (!supply_has_blob(attempt, request->blob))
        return error_set(err, ERROR_NOT_FOUND, "the job has no such input");
    return uuid_from_text(request->blob, &blob.id, err) &&
           blob_answer_get(call, blob, request->chunk);
}

const Handler api_heartbeat = {.run = heartbeat};
const Handler api_report = {.run = report};
const Handler api_output_put = {.run = output_put};
const Handler api_input_get = {.run = input_get};
