#include "broker/queue/dispatch.h"

#include "broker/queue/attempt.h"
#include "broker/queue/scheduler.h"

/* Keeps a commit short when a long queue is ended for lack of money. */
enum {
    OFFERS_IN_A_COMMIT = 4000
};

typedef struct {
    Queue *queue;
    Commit *commit;
    int offers;
} Dispatch;

void dispatch_advance(Queue *queue, int64_t passed_us)
{
    queue->clock_us += passed_us;
    GHashTableIter iterator;
    Pool *pool = NULL;
    g_hash_table_iter_init(&iterator, queue->pools);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&pool)) {
        scheduler_count_time(pool, queue->clock_us);
        if (pool->berths->len == 0 && g_hash_table_size(pool->shares) == 0)
            g_hash_table_iter_remove(&iterator);
    }
}

Funds dispatch_funds(Job *job, int32_t today)
{
    /* A call's own cost is decided when it is made; until then, anything left will do. */
    if (job->is_call) {
        Payers payers = job_payers(job, today);
        payers.job = &(Account){ACCOUNT_UNLIMITED};
        return payers_decide(payers, 1);
    }
    Compute compute = job_new_compute(job, today);
    return compute_decide(&compute, job_payers(job, today));
}

static bool offer(Job *job, Berth *berth, void *context)
{
    Dispatch *dispatch = context;
    Commit *commit = dispatch->commit;
    Funds funds = dispatch_funds(job, commit->today);
    if (funds == FUNDS_BUDGET_SPENT)
        budget_tightest(&job->tenant->budget)->turned_away = true;
    if (!berth)
        return funds == FUNDS_ENOUGH;
    bool may_wait =
        commit->now_us - MAX(job->position.created_at_us, job->run_at_us) < WAIT_FOR_MONEY_US;
    if (funds == FUNDS_HELD || (funds == FUNDS_BUDGET_SPENT && may_wait))
        return false;
    if (++dispatch->offers > OFFERS_IN_A_COMMIT) {
        dispatch->queue->due_at_us = dispatch->queue->clock_us;
        return false;
    }

    if (funds == FUNDS_ENOUGH)
        attempt_start(dispatch->queue, commit, job, berth->worker);
    else if (funds == FUNDS_JOB_SPENT)
        queue_finish_for(dispatch->queue, commit, job, REASON(COST_LIMIT),
                         "limits.cost does not pay for a tenth of a second", BROKER_ACTOR);
    else if (funds == FUNDS_BATCH_SPENT)
        queue_finish_for(dispatch->queue, commit, job, REASON(BUDGET),
                         "its batch has reached its cost limit", BROKER_ACTOR);
    else
        queue_finish_for(dispatch->queue, commit, job, REASON(BUDGET),
                         "the tenant's budget is spent, and the job has waited for 24 hours",
                         BROKER_ACTOR);
    return true;
}

void dispatch_run(Queue *queue, Commit *commit)
{
    Dispatch dispatch = {queue, commit};
    GHashTableIter iterator;
    Pool *pool = NULL;
    g_hash_table_iter_init(&iterator, queue->pools);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&pool))
        scheduler_fill(pool, commit->now_us, offer, &dispatch);
}

Paddock__Job__Waiting dispatch_waiting_for(const Queue *queue, Job *job, int32_t today,
                                           Arena *arena, char **ret_message)
{
    *ret_message = "";
    if (job->tenant->state > TENANT(ACTIVE)) {
        *ret_message = "the tenant's queue is paused, until `paddock tenant resume`";
        return PADDOCK__JOB__WAITING__PAUSED;
    }
    if (job->blocked == BLOCK_DEPENDENCY) {
        *ret_message =
            arena_printf(arena, "%" G_GINT64_FORMAT " of the jobs in `after` must still succeed",
                         job->parents_left);
        return PADDOCK__JOB__WAITING__DEPENDENCY;
    }
    if (job->blocked == BLOCK_APPROVAL) {
        *ret_message = arena_printf(arena, "an approver must run `paddock approval allow %s`",
                                    uuid_format(&job->id).text);
        return PADDOCK__JOB__WAITING__APPROVAL;
    }
    if (job->blocked == BLOCK_TIME)
        return PADDOCK__JOB__WAITING__TIME;
    if (job->blocked == BLOCK_CONCURRENCY)
        return PADDOCK__JOB__WAITING__CONCURRENCY;

    Funds funds = dispatch_funds(job, today);
    if (funds == FUNDS_BATCH_SPENT) {
        *ret_message = "its batch has reached its cost limit";
        return PADDOCK__JOB__WAITING__BUDGET;
    }
    if (funds == FUNDS_HELD || funds == FUNDS_BUDGET_SPENT) {
        *ret_message = funds == FUNDS_HELD ? "running jobs hold the rest of the money"
                                           : "the tenant's budget is spent";
        return PADDOCK__JOB__WAITING__BUDGET;
    }
    if (scheduler_at_cap(job->tenant)) {
        *ret_message = "the tenant runs as many jobs as its max_running allows";
        return PADDOCK__JOB__WAITING__CONCURRENCY;
    }

    const Pool *pool = g_hash_table_lookup(queue->pools, job->pool);
    int64_t largest = pool ? pool_largest_worker(pool) : 0;
    if (largest == 0)
        *ret_message = arena_printf(arena, "pool %s has no worker", job->pool);
    else if (largest < job->memory_class)
        *ret_message = arena_printf(
            arena, "no worker in pool %s has %s of memory; the largest has %s", job->pool,
            size_format(job->memory_class).text, size_format(largest / MIB * MIB).text);
    return PADDOCK__JOB__WAITING__WORKER;
}
