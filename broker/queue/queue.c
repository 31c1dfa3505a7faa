#include "broker/queue/queue.h"

#include "broker/queue/approval.h"
#include "broker/queue/batches.h"
#include "broker/queue/release.h"
#include "broker/queue/rows.h"
#include "broker/queue/turns.h"
#include "broker/tenant/chain.h"

static void worker_free(void *worker)
{
    g_free(((Worker *)worker)->name);
    g_free(worker);
}

Queue *queue_new(Directory *directory, int64_t lease_us)
{
    Queue *queue = g_new0(Queue, 1);
    queue->directory = directory;
    queue->lease_us = lease_us;
    queue->jobs = g_hash_table_new(uuid_table_hash, uuid_table_equal);
    queue->by_key = g_hash_table_new(uuid_table_hash, uuid_table_equal);
    queue->attempts = g_hash_table_new(g_int64_hash, g_int64_equal);
    queue->workers = g_hash_table_new_full(key_table_hash, key_table_equal, NULL, worker_free);
    queue->pools = g_hash_table_new_full(text_table_hash, g_str_equal, NULL, pool_free);
    queue->lanes = g_hash_table_new(NULL, NULL);
    queue->untidy_lanes = g_hash_table_new(NULL, NULL);
    queue->hungry_lanes = g_ptr_array_new();
    queue->wanted = g_hash_table_new_full(job_name_hash, job_name_equal, g_free, NULL);
    queue->changed_approvals =
        g_hash_table_new_full(uuid_table_hash, uuid_table_equal, g_free, NULL);
    queue->timer_us = INT64_MAX;
    queue->gates = g_hash_table_new_full(job_name_hash, job_name_equal, g_free, NULL);
    queue->batches = g_hash_table_new_full(job_name_hash, job_name_equal, NULL, g_free);
    queue->touched = g_ptr_array_new();
    queue->news = g_array_new(false, false, sizeof(JobName));
    queue->turns = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)turns_free);
    queue->due_at_us = INT64_MAX;
    queue->new_leases = g_array_new(false, false, sizeof(uint64_t));
    queue->new_stops = g_array_new(false, false, sizeof(uint64_t));
    return queue;
}

static void free_jobs(G_GNUC_UNUSED void *id, void *first, G_GNUC_UNUSED void *context)
{
    for (Job *job = first, *next = NULL; job; job = next) {
        next = job->same_id;
        job_free(job);
    }
}

void queue_free(Queue *queue)
{
    g_hash_table_foreach(queue->jobs, free_jobs, NULL);
    GHashTable *tables[] = {queue->jobs,         queue->by_key,  queue->attempts,
                            queue->workers,      queue->pools,   queue->lanes,
                            queue->untidy_lanes, queue->turns,   queue->wanted,
                            queue->gates,        queue->batches, queue->changed_approvals};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_ptr_array_unref(queue->hungry_lanes);
    g_ptr_array_unref(queue->touched);
    g_array_unref(queue->news);
    g_array_unref(queue->new_leases);
    g_array_unref(queue->new_stops);
    g_queue_clear_full(&queue->ended_parents, g_free);
    g_queue_clear_full(&queue->unsupplied, g_free);
    g_queue_clear(&queue->announcements);
    g_queue_clear(&queue->notices);
    g_free(queue);
}

Job *queue_find(const Queue *queue, const Tenant *tenant, const Uuid *id)
{
    Job *job = g_hash_table_lookup(queue->jobs, id);
    while (job && tenant && job->tenant != tenant)
        job = job->same_id;
    return job;
}

Job *queue_find_key(const Queue *queue, const Uuid *key_hash)
{
    return g_hash_table_lookup(queue->by_key, key_hash);
}

Pool *queue_pool(Queue *queue, const char *name)
{
    Pool *pool = g_hash_table_lookup(queue->pools, name);
    if (!pool) {
        pool = pool_new(name);
        pool->counted_at_us = queue->clock_us;
        g_hash_table_insert(queue->pools, pool->name, pool);
    }
    return pool;
}

Lane *queue_lane(Queue *queue, Tenant *tenant, const char *pool, LaneKey key)
{
    Lane *lane = share_lane(pool_share(queue_pool(queue, pool), tenant), key);
    if (g_hash_table_add(queue->untidy_lanes, lane))
        tenant->lanes += g_hash_table_add(queue->lanes, lane);
    return lane;
}

Lane *queue_lane_of(Queue *queue, const Job *job)
{
    return queue_lane(queue, job->tenant, job->pool, lane_key(job));
}

bool queue_has_room(const Queue *queue, const Job *job)
{
    const Pool *pool = g_hash_table_lookup(queue->pools, job->pool);
    const Share *share = pool ? g_hash_table_lookup(pool->shares, job->tenant) : NULL;
    if (!share && job->tenant->pools >= TENANT_LANES)
        return false;
    return job->tenant->lanes < TENANT_LANES || (share && share_find_lane(share, lane_key(job)));
}

static void touch(Queue *queue, Job *job)
{
    if (!job->touched)
        g_ptr_array_add(queue->touched, job);
    job->touched = true;
}

void queue_change(Queue *queue, Job *job)
{
    job->changed = true;
    touch(queue, job);
}

void queue_tell(Queue *queue, JobName name)
{
    g_array_append_val(queue->news, name);
}

void queue_notify(Queue *queue, Commit *commit, Notice notice)
{
    g_queue_push_tail(&queue->notices, arena_copy(commit->arena, &notice, sizeof notice));
}

static void insert(Queue *queue, Job *job)
{
    job->same_id = queue_find(queue, NULL, &job->id);
    g_hash_table_replace(queue->jobs, &job->id, job);
    if (job->has_key)
        g_hash_table_replace(queue->by_key, &job->key_hash, job);
    if (job->has_batch && !state_is_final(job->state))
        job->batch = batches_find_limited(queue, job->tenant, &job->batch_id);
    job->has_own_lane = job->batch;
    touch(queue, job);
}

void queue_drop(Queue *queue, Job *job)
{
    Job *first = queue_find(queue, NULL, &job->id);
    Job **link = &first;
    while (*link && *link != job)
        link = &(*link)->same_id;
    *link = job->same_id;
    if (first)
        g_hash_table_replace(queue->jobs, &first->id, first);
    else
        g_hash_table_remove(queue->jobs, &job->id);
    if (job->has_key)
        g_hash_table_remove(queue->by_key, &job->key_hash);
    job_free(job);
}

Job *queue_adopt(Queue *queue, Row *row)
{
    g_autoptr(Job) job = job_from_row(queue->directory, row);
    Job *known = job ? queue_find(queue, job->tenant, &job->id) : NULL;
    if (!job || known)
        return known;
    insert(queue, job);
    return g_steal_pointer(&job);
}

static Share *share_of(Queue *queue, const Job *job)
{
    return pool_share(queue_pool(queue, job->pool), job->tenant);
}

void queue_check_gate(Queue *queue, const Job *job)
{
    if (job->gate_max > 0)
        g_hash_table_add(queue->gates,
                         g_memdup2(&(JobName){job->gate, job->tenant->id}, sizeof(JobName)));
}

/* A job that the policy forbids is left to fail when its turn comes. */
static bool await_approval(Queue *queue, Commit *commit, const Job *job)
{
    Paddock__Decision *decision = oversight_decide_start(job, commit->arena);
    if (!decision || decision->effect != EFFECT(APPROVE))
        return false;
    approval_open(queue, commit, job, decision, NULL);
    return true;
}

void queue_place(Queue *queue, Commit *commit, Job *job, bool has_place)
{
    job->blocked = BLOCK_NONE;
    if (job->parents_left > 0) {
        job->blocked = BLOCK_DEPENDENCY;
    } else if (await_approval(queue, commit, job)) {
        job->blocked = BLOCK_APPROVAL;
        queue_check_gate(queue, job);
    } else if (job->run_at_us > commit->now_us && !has_place) {
        job->blocked = BLOCK_TIME;
        queue->timer_us = MIN(queue->timer_us, job->run_at_us);
    } else if (job->gate_max > 0 && !has_place) {
        job->blocked = BLOCK_CONCURRENCY;
        queue_check_gate(queue, job);
    }
    if (job->blocked)
        share_of(queue, job)->blocked++;
    else
        share_add_job(queue_lane_of(queue, job), job);
    job->requeued = true;
    queue_change(queue, job);
}

void queue_unplace(Queue *queue, Job *job)
{
    if (job->blocked)
        share_of(queue, job)->blocked--;
    else
        share_remove_job(queue_lane_of(queue, job), job);
}

void queue_accept(Queue *queue, Commit *commit, Job *job, const Paddock__JobSpec *spec,
                  const char *actor)
{
    queue->last_created_at_us = MAX(commit->now_us, queue->last_created_at_us + 1);
    job->position.created_at_us = queue->last_created_at_us;
    job_set_state(job, STATE(QUEUED));
    insert(queue, job);
    job->tenant->unfinished++;
    if (job->batch)
        job->batch->unfinished++;
    rows_add_job(commit, job, spec);
    chain_append(job->tenant, commit,
                 (AuditEntry){.actor = actor,
                              .action = "job.submit",
                              .subject = uuid_format(&job->id).text});
    queue_place(queue, commit, job, false);
}

void queue_finish(Queue *queue, Commit *commit, Job *job, const Paddock__Result *result,
                  const char *actor)
{
    if (job->state == STATE(QUEUED))
        queue_unplace(queue, job);
    job_set_state(job, state_after(result->ending));
    job_keep_result(job, result);
    job->reason = result->ending->reason;
    job->tenant->unfinished--;
    if (job->batch)
        g_steal_pointer(&job->batch)->unfinished--;
    queue_check_gate(queue, job);
    if (job->has_children)
        release_add_parent(queue, commit, job);
    job->finished_at_us = MAX(commit->now_us, MAX(job->position.created_at_us, job->started_at_us));
    queue_change(queue, job);
    queue_tell(queue, job_name(job));
    rows_add_outcome(commit, job);
    if (job->has_webhook) {
        job->delivery = DELIVERY(PENDING);
        g_queue_push_tail(&queue->announcements, job);
    }

    char detail[128];
    g_snprintf(detail, sizeof detail, "state=%s reason=%s", state_name(job->state).text,
               reason_name(job->reason).text);
    chain_append(job->tenant, commit,
                 (AuditEntry){.actor = actor,
                              .action = "job.finish",
                              .subject = uuid_format(&job->id).text,
                              .detail = detail});
}

void queue_finish_for(Queue *queue, Commit *commit, Job *job, Reason reason, const char *message,
                      const char *actor)
{
    Paddock__Ending ending = PADDOCK__ENDING__INIT;
    ending.reason = reason;
    ending.message = (char *)(message ? message : "");
    Paddock__Result result = PADDOCK__RESULT__INIT;
    result.ending = &ending;
    result.has_log_blob = job->attempts > 0; /* a lost attempt may have left one */
    Error ignored;
    Paddock__Result *last = NULL;
    if (job->result.len > 0 && job_result(job, commit->arena, &last, &ignored))
        result.log_end = last->log_end;
    queue_finish(queue, commit, job, &result, actor);
}
