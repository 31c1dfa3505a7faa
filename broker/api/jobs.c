/* One job: get, cancel, logs, its files and one of them. */
#include "broker/api/api.h"
#include "broker/api/blobs.h"
#include "broker/api/enqueued.h"
#include "broker/api/summary.h"
#include "broker/api/view.h"
#include "broker/queue/attempt.h"

#define LOG_PAGE_BYTES (4 * MIB)
#define VIEW_OUTPUT_BYTES (8 * MIB)
#define PAST_THE_END UINT32_MAX /* the cursor of an attempt whose whole log has been read */

/* A read of one attempt's log. */
typedef struct {
    JobName job;
    Blob blob;
    Paddock__LogsReply *reply;
    Paddock__Job *view;         /* of a final job */
    Paddock__LogChunk *log_end; /* what follows the blob */
    uint32_t first_chunk;
} LogRead;

static LogRead *log_read_new(Work *work, Call *call, Job *job, bool *ret_has_blob)
{
    LogRead *log = call->data = arena_array(call->arena, LogRead, 1);
    Paddock__Result *result = NULL;
    log->blob = (Blob){job->tenant->vault, job_blob(job, job->attempts, 0)};
    log->job = job_name(job);
    log->reply = message_new(call->arena, logs_reply);
    log->reply->attempt = job->attempts;
    Paddock__Job *view = view_job(work, call->arena, job, NULL, &result);
    log->view = state_is_final(job->state) ? view : NULL;
    if (result)
        log->log_end = result->log_end ? result->log_end : message_new(call->arena, log_chunk);
    if (job->state == STATE(STOPPED))
        view->summary = summary_start(job, result, call->arena);
    *ret_has_blob = view->summary || (result ? result->has_log_blob : job->attempts > 0);
    return log;
}

static void add_pieces(Arena *arena, Paddock__LogsReply *reply, const Paddock__LogChunk *chunk)
{
    for (size_t i = 0; chunk && i < chunk->n_pieces; i++)
        message_append(arena, reply, pieces, chunk->pieces[i]);
}

/* Reads about `most_bytes` into the reply. With no connection, there is no blob to read. */
static bool read_log(Call *call, Db *db, int64_t most_bytes, Error *err)
{
    LogRead *log = call->data;
    Paddock__LogsReply *reply = log->reply;
    reply->n_pieces = 0;
    reply->chunk = log->first_chunk;
    reply->more = db && reply->chunk != PAST_THE_END;
    while (reply->more && most_bytes > 0) {
        g_autoptr(GArray) chunks = g_array_new(false, false, sizeof(Bytes));
        if (!blob_read(db, &log->blob, reply->chunk, BLOB_MOST_CHUNKS, most_bytes, call->arena,
                       chunks, err))
            return false;
        for (guint i = 0; i < chunks->len; i++, reply->chunk++) {
            Paddock__LogChunk *chunk = NULL;
            Bytes packed = g_array_index(chunks, Bytes, i);
            if (!message_unpack(call->arena, &paddock__log_chunk__descriptor, packed, &chunk, err))
                return false;
            add_pieces(call->arena, reply, chunk);
            most_bytes -= (int64_t)packed.len;
        }
        reply->more = chunks->len == BLOB_MOST_CHUNKS || most_bytes <= 0;
    }
    if (!reply->more) {
        if (log->log_end && reply->chunk != PAST_THE_END) {
            add_pieces(call->arena, reply, log->log_end);
            reply->chunk = PAST_THE_END;
        }
        reply->job = log->view;
    }
    return !log->view || !log->view->summary ||
           summary_read(db, log->job, call->arena, log->view->summary, err);
}

static Paddock__Text *join_stream(Arena *arena, const Paddock__LogsReply *log,
                                  Paddock__LogPiece__Stream stream)
{
    g_autoptr(GString) joined = g_string_new(NULL);
    for (size_t i = 0; i < log->n_pieces; i++)
        if (log->pieces[i]->stream == stream && log->pieces[i]->data.len > 0)
            g_string_append_len(joined, (const char *)log->pieces[i]->data.data,
                                (gssize)log->pieces[i]->data.len);
    Paddock__Text *text = message_new(arena, text);
    text->data = (Bytes){joined->len, arena_copy(arena, joined->str, joined->len)};
    return text;
}

static bool reply_with_output(Call *call, Db *db, Error *err)
{
    const LogRead *log = call->data;
    if (!read_log(call, db, VIEW_OUTPUT_BYTES, err))
        return false;
    log->view->stdout = join_stream(call->arena, log->reply, PADDOCK__LOG_PIECE__STREAM__STDOUT);
    log->view->stderr = join_stream(call->arena, log->reply, PADDOCK__LOG_PIECE__STREAM__STDERR);
    log->view->output_partial = log->reply->more;
    return call_reply(call, log->view);
}

static bool reply_with_job(Work *work, Call *call, Job *job, Error *err)
{
    const Paddock__JobRequest *request = call->request;
    if (!state_is_final(job->state))
        return call_park(call, job_name(job), request->wait) ||
               call_reply(call, view_job(work, call->arena, job, NULL, NULL));
    bool has_blob = false;
    log_read_new(work, call, job, &has_blob);
    return has_blob ? call_read_blobs(call, reply_with_output) : reply_with_output(call, NULL, err);
}

static void want_job(Work *work, Call *call)
{
    enqueued_want(work, call, ((const Paddock__JobRequest *)call->request)->id);
}

static bool find_job(Work *work, Call *call, Job **ret_job, Error *err)
{
    return enqueued_find(work, call, &((Paddock__JobRequest *)call->request)->id, ret_job, err);
}

static bool get(Work *work, Call *call, Error *err)
{
    Job *job = NULL;
    return find_job(work, call, &job, err) && (!job || reply_with_job(work, call, job, err));
}

/* A job that has ended stays as it is, so that a resend does no harm. */
static bool cancel(Work *work, Call *call, Error *err)
{
    Job *job = NULL;
    if (!find_job(work, call, &job, err))
        return false;
    if (!job)
        return true;
    attempt_cancel(work->queue, work->commit, job, call->holder->actor);
    return reply_with_job(work, call, job, err);
}

static bool await_files(Call *call, const Job *job, const Paddock__Duration *wait, Error *err)
{
    return call_park(call, job_name(job), wait) ||
           error_set(err, ERROR_CONFLICT, "job %s is %s; its files are kept when it ends",
                     uuid_format(&job->id).text, state_name(job->state).text);
}

static bool files(Work *work, Call *call, Error *err)
{
    const Paddock__JobRequest *request = call->request;
    Job *job = NULL;
    Paddock__Result *result = NULL;
    if (!find_job(work, call, &job, err))
        return false;
    if (!job)
        return true;
    if (!state_is_final(job->state))
        return await_files(call, job, request->wait, err);
    if (!job_content(job, call->arena, &result, err))
        return false;

    Paddock__FilesReply reply = PADDOCK__FILES_REPLY__INIT;
    reply.tenant = job->tenant->name;
    for (size_t i = 0; i < result->n_files; i++) {
        Paddock__FilesReply__FilesEntry *entry = message_new(call->arena, files_reply__files_entry);
        entry->key = result->files[i]->key;
        entry->value = result->files[i]->value;
        message_append(call->arena, &reply, files, entry);
    }
    return call_reply(call, &reply);
}

/* A read of one chunk of an output file. */
typedef struct {
    Blob blob;
    const Paddock__File *file;
} FileRead;

/* With no connection, the file is inline. */
static bool reply_with_chunk(Call *call, Db *db, Error *err)
{
    const Paddock__FileGetRequest *request = call->request;
    const FileRead *read = call->data;
    g_autoptr(GArray) chunks = g_array_new(false, false, sizeof(Bytes));
    if (db && !blob_read(db, &read->blob, request->chunk, 1, 1, call->arena, chunks, err))
        return false;
    if (!db && request->chunk == 0)
        g_array_append_val(chunks, read->file->content);
    if (chunks->len == 0)
        return error_set(err, ERROR_NOT_FOUND, "the file has no chunk %u", request->chunk);
    Paddock__FileChunk reply = PADDOCK__FILE_CHUNK__INIT;
    reply.data = g_array_index(chunks, Bytes, 0);
    reply.size = db ? read->file->size : (int64_t)reply.data.len;
    return call_reply(call, &reply);
}

static void want_file(Work *work, Call *call)
{
    view_want(work, call, ((const Paddock__FileGetRequest *)call->request)->id);
}

static bool file_get(Work *work, Call *call, Error *err)
{
    const Paddock__FileGetRequest *request = call->request;
    Job *job = NULL;
    Paddock__Result *result = NULL;
    if (!view_find(work, call, request->id, &job, err))
        return false;
    if (!state_is_final(job->state))
        return await_files(call, job, request->wait, err);
    if (!job_content(job, call->arena, &result, err))
        return false;

    FileRead *read = call->data = arena_array(call->arena, FileRead, 1);
    for (size_t i = 0; i < result->n_files; i++)
        if (g_str_equal(result->files[i]->key, request->path))
            *read = (FileRead){{job->tenant->vault}, result->files[i]->value};
    if (!read->file)
        return error_set(err, ERROR_NOT_FOUND, "job %s kept no file \"%.200s\"; see its `outputs`",
                         request->id, request->path);
    if (!*read->file->blob)
        return reply_with_chunk(call, NULL, err);
    return uuid_from_text(read->file->blob, &read->blob.id, err) &&
           call_read_blobs(call, reply_with_chunk);
}

static void want_logs(Work *work, Call *call)
{
    enqueued_want(work, call, ((const Paddock__LogsRequest *)call->request)->id);
}

static bool reply_with_log(Call *call, Db *db, Error *err)
{
    return read_log(call, db, LOG_PAGE_BYTES, err) &&
           call_reply(call, ((const LogRead *)call->data)->reply);
}

static bool logs(Work *work, Call *call, Error *err)
{
    Paddock__LogsRequest *request = call->request;
    Job *job = NULL;
    if (!enqueued_find(work, call, &request->id, &job, err))
        return false;
    if (!job)
        return true;
    uint32_t chunk = request->attempt == job->attempts ? request->chunk : 0;
    bool has_news = state_is_final(job->state) ||
                    (job->attempt && job->attempt->log_chunks > chunk) ||
                    (job->result.len > 0 && chunk != PAST_THE_END);
    if (!has_news && call_park(call, job_name(job), request->wait))
        return true;

    bool has_blob = false;
    LogRead *log = log_read_new(work, call, job, &has_blob);
    log->first_chunk = chunk;
    if (log->view && log->view->content_removed_at)
        return job_content(job, call->arena, &(Paddock__Result *){0}, err);
    return has_blob ? call_read_blobs(call, reply_with_log) : reply_with_log(call, NULL, err);
}

const Handler api_get = {want_job, get};
const Handler api_cancel = {want_job, cancel};
const Handler api_files = {want_job, files};
const Handler api_file_get = {want_file, file_get};
const Handler api_logs = {want_logs, logs};
