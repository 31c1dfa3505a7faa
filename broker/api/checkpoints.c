/* A worker saves checkpoints, and a caller lists them. */
#include "broker/api/api.h"
#include "broker/api/view.h"
#include "broker/api/work.h"
#include "broker/queue/attempt.h"
#include "broker/queue/checkpoint.h"
#include "proto/rules/bounds.h"

static void want_latest(Work *work, Call *call)
{
    const Paddock__CheckpointSave *request = call->request;
    const Attempt *attempt = g_hash_table_lookup(work->queue->attempts, &request->lease);
    if (attempt)
        checkpoint_want(work->fetch, (CheckpointQuery){job_name(attempt->job)});
}

/* A worker saves one at a time, so a repeat can only be of the latest. */
static bool save(Work *work, Call *call, Error *err)
{
    const Paddock__CheckpointSave *request = call->request;
    Attempt *attempt = NULL;
    if (!work_attempt(work, request->worker, request->lease, &attempt, err))
        return false;
    Job *job = attempt->job;
    if (request->blob_index < CHECKPOINT_BLOBS || request->size <= 0 || !request->cause)
        return error_set(err, ERROR_INVALID, "a checkpoint needs its blob, its size and its cause");
    if (!attempt->supplied || attempt->checkpoint_at_us == work->commit->now_us)
        return call_defer(call);

    Arena *arena = call->arena;
    Uuid id = job_blob(job, job->attempts, request->blob_index);
    char *blob = arena_strdup(arena, uuid_format(&id).text);
    Paddock__Checkpoint *latest = checkpoint_found(work->fetch, job_name(job), 0, arena);
    if (latest && g_str_equal(latest->archive->blob, blob))
        return call_reply(call, latest);

    Paddock__Checkpoint *checkpoint = message_new(arena, checkpoint);
    checkpoint->job = arena_strdup(arena, uuid_format(&job->id).text);
    checkpoint->number = latest ? latest->number + 1 : 1;
    checkpoint->attempt = job->attempts;
    checkpoint->cause = request->cause;
    checkpoint->at = message_time(arena, attempt->checkpoint_at_us = work->commit->now_us);
    checkpoint->archive = message_new(arena, file);
    checkpoint->archive->blob = blob;
    checkpoint->archive->size = request->size;
    checkpoint_add(work->commit, job, checkpoint, attempt->inputs ? attempt->inputs->start : NULL);
    attempt_audit(job, work->commit, (AuditEntry){.action = "checkpoint.save"},
                  "number=%u cause=%s bytes=%" G_GINT64_FORMAT, checkpoint->number,
                  message_enum_name(&paddock__checkpoint__cause__descriptor, request->cause).text,
                  request->size);
    return call_reply(call, checkpoint);
}

static void want_job(Work *work, Call *call)
{
    view_want(work, call, ((const Paddock__JobRequest *)call->request)->id);
}

static bool list(Work *work, Call *call, Error *err)
{
    Job *job = NULL;
    if (!view_find(work, call, ((const Paddock__JobRequest *)call->request)->id, &job, err))
        return false;
    if (!call->rows) {
        Parameters *parameters = statements_add(call_read_rows(call), QUERY_CHECKPOINTS_LIST);
        put_uuid(parameters, &job->id);
        put_int(parameters, job->tenant->id);
        return true;
    }
    Paddock__CheckpointListReply reply = PADDOCK__CHECKPOINT_LIST_REPLY__INIT;
    for (Row row = statements_rows(call->rows, QUERY_CHECKPOINTS_LIST); row_next(&row);)
        message_append(call->arena, &reply, checkpoints, checkpoint_take(&row, call->arena));
    return call_reply(call, &reply);
}

const Handler api_checkpoint_save = {want_latest, save};
const Handler api_checkpoints = {want_job, list};
