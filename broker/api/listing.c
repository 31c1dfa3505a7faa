#include "broker/api/listing.h"

#include "broker/api/api.h"
#include "broker/api/view.h"
#include "broker/queue/batches.h"
#include "proto/rules/bounds.h"

enum {
    USUAL_PAGE = 100,
    LARGEST_PAGE = 1000,
    SHORT_QUEUE = 20000
};
#define PAGE_BYTES (4 * MIB)

Scope listing_scope(Call *call)
{
    const Plan *plan = call->holder->plan;
    return (Scope){call->tenant ? call->tenant->id : 0,
                   plan ? arena_strdup(call->arena, plan->name) : NULL};
}

static int64_t count_unfinished(const Work *work)
{
    int64_t count = 0;
    const Tenant *tenant = NULL;
    for (int64_t id = 1; (tenant = directory_tenant_at(work->directory, id)); id++)
        count += tenant->unfinished;
    return count;
}

/* The table that is likely to have the fewest rows to look through. The queue must be sorted whole.
 */
static const char *source_of(const Work *work, const Listing *listing, const char *state)
{
    static const char *const unsuccessful[] = {"failed", "stopped", "cancelled", "unsuccessful",
                                               NULL};
    if (listing->id)
        return "id";
    if (g_str_equal(state, "running"))
        return "lease";
    if (*listing->filter->batch)
        return "batch";
    if (*listing->filter->user)
        return "user";
    if (g_strv_contains(unsuccessful, state))
        return "outcome";
    bool unfinished = g_str_equal(state, "queued") || g_str_equal(state, "unfinished");
    return unfinished && count_unfinished(work) < SHORT_QUEUE ? "queue" : "job";
}

bool listing_ask(const Work *work, Call *call, const Listing *listing, Error *err)
{
    const Paddock__ListRequest *filter = listing->filter;
    if (filter->n_labels > JOB_LABELS)
        return error_set(err, ERROR_LIMIT, "labels: a filter may have %d of them", JOB_LABELS);
    ShortText named = state_name(filter->state);
    const char *state = filter->state ? named.text : listing->states;
    Uuid batch = batch_id_of(work->directory, filter->batch);
    int64_t from_us = MAX(listing->from_us, filter->since ? filter->since->micros : 0);
    int64_t before_us = MIN(listing->before_us, filter->until ? filter->until->micros : INT64_MAX);

    Scope scope = listing_scope(call);
    Statements *statements = call_read_rows(call);
    statements_add(statements, QUERY_IN_INDEX_ORDER);
    Parameters *parameters = scope_add(&scope, statements, QUERY_JOBS_LIST);
    put_text(parameters, source_of(work, listing, state));
    put_text(parameters, state);
    put_time(parameters, CLAMP(from_us, 1, FAR_FUTURE_US));
    put_time(parameters, CLAMP(before_us, 1, FAR_FUTURE_US));
    put_int(parameters, listing->most);
    put_int(parameters, PAGE_BYTES);
    put_bool(parameters, listing->oldest_first);
    put_uuid(parameters, listing->id);
    put_uuid(parameters, *filter->batch ? &batch : NULL);
    put_text(parameters, *filter->user ? filter->user : NULL);
    put_labels(parameters, filter->labels, filter->n_labels);
    put_bool(parameters, listing->with_specs);
    return true;
}

ListingPage listing_page(const Call *call, int64_t most)
{
    return (ListingPage){statements_rows(call->rows, QUERY_JOBS_LIST), most};
}

Job *listing_next(const Work *work, const Call *call, ListingPage *page)
{
    while (row_next(&page->row)) {
        g_autoptr(Job) job = job_from_row(work->directory, &page->row);
        if (!job)
            continue;
        int64_t found = take_int(&page->row);
        job_take_spec(job, &page->row);
        page->more = found == page->most || page->row.index + 1 < found;
        page->last_us = job->position.created_at_us;
        if (handler_reaches(call, job->tenant) && handler_claims_cover(call->claims, job))
            return g_steal_pointer(&job);
    }
    return NULL;
}

Job *listing_latest(const Work *work, Job *listed)
{
    Job *known = queue_find(work->queue, listed->tenant, &listed->id);
    if (!known && listed->has_batch && !state_is_final(listed->state))
        listed->batch = batches_find_limited(work->queue, listed->tenant, &listed->batch_id);
    return known ? known : listed;
}

int64_t listing_page_size(uint32_t limit)
{
    return limit == 0 ? USUAL_PAGE : MIN(limit, LARGEST_PAGE);
}

static bool list(Work *work, Call *call, Error *err)
{
    Paddock__ListRequest *request = call->request;
    Listing listing = {request, "", .before_us = FAR_FUTURE_US,
                       .most = listing_page_size(request->limit)};
    if (!*request->user && call->claims)
        request->user = call->claims->scope->user;
    if (call->claims && !g_str_equal(request->user, call->claims->scope->user))
        return call_reply(call, message_new(call->arena, list_reply));
    if (*request->cursor &&
        !count_parse(request->cursor, 1, FAR_FUTURE_US, &listing.before_us, err))
        return error_set(err, ERROR_INVALID, "the cursor is not one that a reply gave");
    if (!call->rows)
        return listing_ask(work, call, &listing, err);

    Paddock__ListReply reply = PADDOCK__LIST_REPLY__INIT;
    ListingPage page = listing_page(call, listing.most);
    for (Job *listed; (listed = listing_next(work, call, &page)); job_free(listed)) {
        Job *job = listing_latest(work, listed);
        if (!request->state || request->state == job->state)
            message_append(call->arena, &reply, jobs, view_job(work, call->arena, job, NULL, NULL));
    }
    if (page.more)
        reply.cursor = arena_strdup(call->arena, decimal_format(page.last_us, 0, 0).text);
    return call_reply(call, &reply);
}

static Parameters *ask_about_batch(const Work *work, Call *call, Query query)
{
    Scope scope = listing_scope(call);
    Uuid batch =
        batch_id_of(work->directory, ((const Paddock__BatchRequest *)call->request)->batch);
    Parameters *parameters = scope_add(&scope, call_read_rows(call), query);
    put_uuid(parameters, &batch);
    return parameters;
}

static bool no_such_batch(const Call *call, Error *err)
{
    return error_set(err, ERROR_NOT_FOUND, "no batch with the id or key \"%.80s\"",
                     ((const Paddock__BatchRequest *)call->request)->batch);
}

static bool batch_get(Work *work, Call *call, Error *err)
{
    if (!call->rows)
        return ask_about_batch(work, call, QUERY_BATCH_SUMMARY);
    Row row = statements_rows(call->rows, QUERY_BATCH_SUMMARY);
    if (!row_next(&row) || row_peek_null(&row))
        return no_such_batch(call, err);

    Uuid id = batch_id_of(work->directory, ((const Paddock__BatchRequest *)call->request)->batch);
    Paddock__Batch batch = PADDOCK__BATCH__INIT;
    batch.id = arena_strdup(call->arena, uuid_format(&id).text);
    batch.created_at = message_time(call->arena, take_time(&row));
    batch.cost = message_money(call->arena, take_money(&row));
    bool limited = !row_peek_null(&row);
    Money limit = take_money(&row);
    batch.cost_limit = limited ? message_money(call->arena, limit) : NULL;
    int64_t *counts[] = {&batch.jobs,   &batch.queued,  &batch.running,  &batch.succeeded,
                         &batch.failed, &batch.stopped, &batch.cancelled};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        *counts[i] = take_int(&row);
    return call_reply(call, &batch);
}

/* It reads one job more than it gives, to know where the next page starts. */
static bool batch_jobs(Work *work, Call *call, Error *err)
{
    const Paddock__BatchRequest *request = call->request;
    if (!call->rows) {
        Parameters *parameters = ask_about_batch(work, call, QUERY_BATCH_PAGE);
        put_int(parameters, request->first_index);
        put_int(parameters, listing_page_size(request->limit) + 1);
        return true;
    }

    Paddock__BatchJobsReply reply = PADDOCK__BATCH_JOBS_REPLY__INIT;
    for (Row row = statements_rows(call->rows, QUERY_BATCH_PAGE); row_next(&row);) {
        g_autoptr(Job) listed = job_from_row(work->directory, &row);
        if (listed && row.index == listing_page_size(request->limit))
            reply.next_index = (uint32_t)take_int(&row);
        else if (listed)
            message_append(call->arena, &reply, jobs,
                           view_job(work, call->arena, listing_latest(work, listed), NULL, NULL));
    }
    return reply.n_jobs > 0 || request->first_index > 0 ? call_reply(call, &reply)
                                                        : no_such_batch(call, err);
}

const Handler api_list = {.run = list};
const Handler api_batch_get = {.run = batch_get};
const Handler api_batch_jobs = {.run = batch_jobs};
