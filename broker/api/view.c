#include "broker/api/view.h"

#include "broker/queue/cache.h"
#include "broker/queue/dispatch.h"

/* The two maps have entries of one shape, and different types. */
static void show_spec(Arena *arena, Paddock__Job *view, const Paddock__JobSpec *spec)
{
    view->key = spec->key;
    view->user = spec->user;
    view->webhook = spec->webhook;
    view->custom_id = spec->custom_id;
    if (spec->lineage) {
        view->retry_of = spec->lineage->retry_of;
        view->resume_of = spec->lineage->resume_of;
        view->fork_of = spec->lineage->fork_of;
        view->replay_of = spec->lineage->replay ? spec->lineage->replay->job : "";
    }
    for (size_t i = 0; i < spec->n_labels; i++) {
        Paddock__Job__LabelsEntry *label = message_new(arena, job__labels_entry);
        label->key = spec->labels[i]->key;
        label->value = spec->labels[i]->value;
        message_append(arena, view, labels, label);
    }
}

static void show_result(Arena *arena, Paddock__Job *view, const Paddock__Result *result)
{
    view->message = result->ending->message;
    view->content_removed_at = result->removed_at;
    if (result->removed_at)
        view->message = "its content has been removed, under the tenant's retention";
    view->exit_code = result->ending->exit_code;
    view->response = result->ending->response;
    view->replay = result->ending->replay;
    view->signal = result->ending->signal;
    view->output_truncated = result->ending->output_truncated;
    for (size_t i = 0; i < result->n_files; i++)
        message_append(arena, view, outputs, result->files[i]->key);
}

static Paddock__JobUsage *show_usage(Arena *arena, const Job *job)
{
    const Attempt *attempt = job->attempt ? job->attempt : &(Attempt){0};
    Paddock__JobUsage *usage = message_new(arena, job_usage);
    usage->cpu_seconds = message_number(arena, job->used.cpu_us + attempt->compute.used.cpu_us);
    usage->wall_seconds = message_number(arena, job->used.wall_us + attempt->compute.used.wall_us);
    usage->peak_memory_bytes = MAX(job->peak_memory_bytes, attempt->peak_memory_bytes);
    usage->input_tokens = job->usage.input;
    usage->cache_read_tokens = job->usage.cache_read;
    usage->cache_write_tokens = job->usage.cache_write;
    usage->output_tokens = job->usage.output;
    usage->calls = job->usage.calls;
    return usage;
}

static Paddock__Time *show_time(Arena *arena, int64_t us)
{
    return us != 0 ? message_time(arena, us) : NULL;
}

Paddock__Job *view_job(Work *work, Arena *arena, Job *job, const Paddock__JobSpec *spec,
                       Paddock__Result **ret_result)
{
    Paddock__Job *view = message_new(arena, job);
    view->id = arena_strdup(arena, uuid_format(&job->id).text);
    view->tenant = arena_strdup(arena, job->tenant->name);
    view->state = job->state;
    view->reason = job->reason;
    view->delivery = job->delivery;
    view->attempts = job->attempts;
    view->cost = message_money(arena, job->account.spent);
    view->usage = show_usage(arena, job);
    view->created_at = show_time(arena, job->position.created_at_us);
    view->started_at = show_time(arena, job->started_at_us);
    view->finished_at = show_time(arena, job->finished_at_us);
    if (job->has_batch)
        view->batch = arena_strdup(arena, uuid_format(&job->batch_id).text);
    if (job->state == STATE(QUEUED) && job->blocked == BLOCK_TIME)
        view->run_at = show_time(arena, job->run_at_us);
    if (job->state == STATE(QUEUED))
        view->waiting_for =
            dispatch_waiting_for(work->queue, job, work->commit->today, arena, &view->message);

    Error err;
    Paddock__JobSpec *stored = NULL;
    if (spec || job_brief(job, arena, &stored, &err))
        show_spec(arena, view, spec ? spec : stored);
    Paddock__Result *result = NULL;
    if (state_is_final(job->state)) {
        if (job_result(job, arena, &result, &err))
            show_result(arena, view, result);
        else
            view->message = arena_strdup(arena, err.message);
    } else if (job->result.len > 0 && job_result(job, arena, &result, &err) && !*view->message) {
        const Paddock__Ending *ending = result->ending;
        view->message = ending->exit_code
                            ? arena_printf(arena, "attempt %u exited with %d", job->attempts,
                                           (int)ending->exit_code->value)
                            : arena_printf(arena, "attempt %u failed: %s", job->attempts,
                                           reason_name(ending->reason).text);
    }
    if (ret_result)
        *ret_result = result;
    return view;
}

void view_want(Work *work, const Call *call, const char *id)
{
    Error ignored;
    Uuid uuid;
    if (uuid_from_text(id, &uuid, &ignored))
        cache_want_job(work->queue, work->fetch, call->tenant, &uuid);
}

bool view_miss(const Call *call, const char *id, size_t found, Error *err)
{
    if (found > 1)
        return error_set(err, ERROR_CONFLICT, "several tenants have a job %s; name the tenant", id);
    return error_set(err, ERROR_NOT_FOUND, "no job %s%s%s", id, call->tenant ? " in tenant " : "",
                     call->tenant ? call->tenant->name : "");
}

bool view_find(const Work *work, const Call *call, const char *id, Job **ret_job, Error *err)
{
    Uuid uuid;
    if (!uuid_from_text(id, &uuid, err))
        return false;
    size_t count = 0;
    for (Job *job = queue_find(work->queue, NULL, &uuid); job; job = job->same_id)
        if (handler_reaches(call, job->tenant) && handler_claims_cover(call->claims, job)) {
            *ret_job = job;
            count++;
        }
    return count == 1 || view_miss(call, id, count, err);
}
