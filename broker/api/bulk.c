/* Cancels and retries by filter, a page in each commit; and the retry of one job. */
#include "broker/api/api.h"
#include "broker/api/intake.h"
#include "broker/api/listing.h"
#include "broker/api/rerun.h"
#include "broker/api/view.h"
#include "broker/queue/attempt.h"
#include "broker/queue/cache.h"

enum {
    PAGE = 1000,
    PARENTS_AT_ONCE = 2000,
    RETRIES_FOLLOWED = 8
};

/* A listed job, from the fetch step to the main one. */
typedef struct {
    Tenant *tenant;
    Uuid id;
    JobState state;
    Intake *retry; /* NULL if its spec is damaged */
} Target;

typedef struct {
    ListingPage page;
    size_t count;
    Target targets[PAGE];
} Step;

/* A job has one retry, so asking twice makes no second. */
static Uuid retry_id(const Uuid *id)
{
    return uuid_derive(NULL, id, sizeof *id);
}

/* A parent may have been retried too; the child then runs after its latest retry. */
static void want_retried_parents(Work *work, const Target *target)
{
    const IntakeItem *item = target->retry->items;
    for (size_t i = 0; i < item->spec->n_after; i++) {
        Uuid id = uuid_of(item->parents[i]);
        for (int hop = 0; hop < RETRIES_FOLLOWED; hop++) {
            id = retry_id(&id);
            cache_want_job(work->queue, work->fetch, target->tenant, &id);
        }
    }
}

static void use_retried_parents(Work *work, const Target *target)
{
    Paddock__Lineage *lineage = target->retry->lineage;
    const IntakeItem *item = target->retry->items;
    for (size_t i = 0; i < item->spec->n_after; i++) {
        Uuid id = uuid_of(item->parents[i]);
        bool gives_workspace = g_str_equal(item->parents[i], lineage->workspace);
        for (id = retry_id(&id); queue_find(work->queue, target->tenant, &id); id = retry_id(&id))
            item->parents[i] = arena_strdup(work->commit->arena, uuid_format(&id).text);
        if (gives_workspace)
            lineage->workspace = item->parents[i];
    }
}

static void prepare_retry(Work *work, const Call *call, Target *target, const Job *old)
{
    Error ignored;
    Uuid id = retry_id(&old->id);
    Paddock__Lineage *lineage = NULL;
    if (!rerun_prepare(work, call, old, &id, &target->retry, &lineage, &ignored))
        return;
    Intake *intake = target->retry;
    lineage->retry_of = arena_strdup(work->commit->arena, uuid_format(&old->id).text);
    intake->retry_of = &target->id;
    intake->has_batch = old->has_batch;
    intake->batch = old->batch_id;
    intake->first_place = (uint32_t)old->batch_place;
    intake_want(work, intake);
    want_retried_parents(work, target);
}

static void fetch_page(Work *work, Call *call)
{
    if (!call->rows)
        return;
    Step *step = call->data = arena_array(work->commit->arena, Step, 1);
    step->page = listing_page(call, PAGE);
    size_t parents = 0;
    for (Job *job; parents < PARENTS_AT_ONCE && (job = listing_next(work, call, &step->page));
         job_free(job)) {
        Target *target = &step->targets[step->count++];
        *target = (Target){job->tenant, job->id, job->state};
        if (call->operation->id == OP_CANCEL_MANY)
            cache_want_job(work->queue, work->fetch, job->tenant, &job->id);
        else if (state_is_final(job->state))
            prepare_retry(work, call, target, job);
        parents += target->retry ? target->retry->items->spec->n_after : 0;
    }
    step->page.more |= parents >= PARENTS_AT_ONCE;
}

/* Gives the job's retry, and says whether that is new. */
static bool retry_target(Work *work, const Target *target, Job **ret_job, bool *ret_new, Error *err)
{
    Uuid id = retry_id(&target->id);
    if (!state_is_final(target->state))
        return error_set(err, ERROR_CONFLICT, "job %s has not ended",
                         uuid_format(&target->id).text);
    if (!target->retry)
        return error_set(
            err, ERROR_CONFLICT,
            "job %s has no spec to run again: it was refused, or retention has removed its content",
            uuid_format(&target->id).text);
    *ret_job = queue_find(work->queue, target->tenant, &id);
    *ret_new = !*ret_job;
    if (*ret_job)
        return true;

    use_retried_parents(work, target);
    if (!intake_check(work, target->retry)) {
        *err = *target->retry->items->fault;
        return error_prefix(err, "the retry of job %s", uuid_format(&target->id).text);
    }
    intake_accept(work, target->retry);
    *ret_job = target->retry->items->job;
    return true;
}

static bool retry(Work *work, Call *call, Error *err)
{
    const Paddock__JobRequest *request = call->request;
    const Step *step = call->data;
    Uuid id;
    if (!uuid_from_text(request->id, &id, err))
        return false;
    if (!step)
        return listing_ask(work, call,
                           &(Listing){message_new(call->arena, list_request), "", &id,
                                      .before_us = INT64_MAX, .most = PAGE, .with_specs = true},
                           err);
    if (step->count != 1)
        return view_miss(call, request->id, step->count, err);

    Job *job = NULL;
    bool is_new = false;
    return retry_target(work, step->targets, &job, &is_new, err) &&
           call_reply(call, view_job(work, call->arena, job, NULL, NULL));
}

static bool check_filter(const Paddock__BulkRequest *request, bool retrying, Error *err)
{
    const Paddock__ListRequest *filter = request->filter;
    if (!request->all && (!filter || paddock__list_request__get_packed_size(filter) == 0))
        return error_set(err, ERROR_INVALID, "give a filter, or say that you mean all jobs");
    if (filter && (filter->limit > 0 || *filter->cursor))
        return error_set(err, ERROR_INVALID, "filter: it takes no limit and no cursor");
    if (filter && filter->state && state_is_final(filter->state) != retrying)
        return error_set(err, ERROR_INVALID, "a job that is %s cannot be %s",
                         state_name(filter->state).text, retrying ? "retried" : "cancelled");
    return true;
}

static void act(Work *work, Call *call, const Target *target, bool retrying)
{
    Error refusal;
    Job *job = retrying ? NULL : queue_find(work->queue, target->tenant, &target->id);
    bool acted = job && attempt_cancel(work->queue, work->commit, job, call->holder->actor);
    if (retrying && !retry_target(work, target, &job, &acted, &refusal)) {
        if (call->progress.refused++ == 0)
            call->progress.refusal = arena_strdup(call->arena, refusal.message);
    } else {
        call->progress.count += acted;
    }
}

/*
 * It covers the jobs that were there when it started. Cancelling goes from the newest, so that a
 * child is cancelled before its parent's end can fail it; retrying, from the oldest.
 */
static bool run_many(Work *work, Call *call, Error *err)
{
    const Paddock__BulkRequest *request = call->request;
    const Step *step = call->data;
    bool retrying = call->operation->id == OP_RETRY_MANY;
    if (!check_filter(request, retrying, err))
        return false;
    if (call->progress.end == 0)
        call->progress.end = MAX(work->commit->now_us, work->queue->last_created_at_us) + 1;

    for (size_t i = 0; step && i < step->count; i++)
        act(work, call, &step->targets[i], retrying);
    if (step && !step->page.more) {
        Paddock__BulkReply reply = PADDOCK__BULK_REPLY__INIT;
        reply.count = call->progress.count;
        reply.refused = call->progress.refused;
        reply.refusal = reply.refused > 0 ? call->progress.refusal : "";
        return call_reply(call, &reply);
    }

    int64_t last_us = step ? step->page.last_us : 0;
    return listing_ask(
        work, call,
        &(Listing){request->filter ? request->filter : message_new(call->arena, list_request),
                   retrying ? "unsuccessful" : "unfinished", .from_us = retrying ? last_us + 1 : 0,
                   .before_us = step && !retrying ? last_us : call->progress.end, .most = PAGE,
                   .oldest_first = retrying, .with_specs = retrying},
        err);
}

const Handler api_retry = {fetch_page, retry};
const Handler api_cancel_many = {fetch_page, run_many};
const Handler api_retry_many = {fetch_page, run_many};
