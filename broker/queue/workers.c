#include "broker/queue/workers.h"

#include "broker/queue/attempt.h"
#include "broker/tenant/access.h"
#include "common/base/log.h"

/* The first heartbeat that lacks a lease may simply have crossed it on the way. */
enum {
    MISSES_BEFORE_RESEND = 2
};

/* What request and prompt jobs may take of a worker's memory. */
#define CALLS_MEMORY_BYTES (512 * MIB)
#define FIRST_REST_US (100 * MILLISECOND_US)
enum {
    REST_DOUBLINGS = 9
};

int64_t workers_heartbeat_us(int64_t lease_us)
{
    return lease_us / 10;
}

Worker *workers_get(Queue *queue, const Key *key)
{
    Worker *worker = g_hash_table_lookup(queue->workers, key);
    if (!worker) {
        worker = g_new0(Worker, 1);
        worker->key = *key;
        worker->sandboxes.worker = worker->calls.worker = worker;
        worker->heard_at_us = queue->clock_us;
        g_snprintf(worker->actor, sizeof worker->actor, "worker:%s", key_id(key).text);
        g_hash_table_insert(queue->workers, &worker->key, worker);
    }
    return worker;
}

static Paddock__Orders *orders_new(const Queue *queue, Arena *arena)
{
    Paddock__Orders *orders = message_new(arena, orders);
    orders->heartbeat_us = workers_heartbeat_us(queue->lease_us);
    return orders;
}

/* The worker freezes a fifth of a lease before the broker would give the job away. */
static Paddock__Grant *grant_of(const Queue *queue, Arena *arena, const Attempt *attempt)
{
    Paddock__Grant *grant = message_new(arena, grant);
    grant->lease = attempt->lease;
    grant->deadline_us = attempt->worker->clock_us + queue->lease_us / 5 * 4;
    grant->allowance_us = attempt->compute.allowed.wall_us;
    grant->stop = attempt->stop;
    return grant;
}

static void add_patterns(Arena *arena, Attempt *attempt, Paddock__Grant *grant)
{
    const Tenant *tenant = attempt->job->tenant;
    attempt->patterns_revision = tenant->revision;
    Paddock__DenyPatterns patterns = PADDOCK__DENY_PATTERNS__INIT;
    patterns.patterns = tenant->settings->deny;
    patterns.n_patterns = tenant->settings->n_deny;
    grant->deny = message_copy(arena, &patterns.base);
}

static bool seal(const Queue *queue, Commit *commit, Attempt *attempt, bool first,
                 Bytes *ret_sealed, Error *err)
{
    const Job *job = attempt->job;
    g_autoptr(Arena) arena = arena_new();
    Paddock__JobSpec *spec = NULL;
    attempt->sealed_at_us = queue->clock_us;
    attempt->sealed_revision = access_revision(job->tenant);
    return job_brief(job, arena, &spec, err) && (!first || access_check(job->tenant, spec, err)) &&
           access_seal(job->tenant, commit, spec, attempt->lease, &attempt->worker->key, ret_sealed,
                       err);
}

/* If it cannot be sealed, the worker's bundle runs out, and the job's calls are refused. */
static void add_grant(const Queue *queue, Commit *commit, Attempt *attempt, Paddock__Orders *orders)
{
    Error err;
    const Job *job = attempt->job;
    Paddock__Grant *grant = grant_of(queue, commit->arena, attempt);
    if (job->has_secrets && attempt->missed_heartbeats == 0 &&
        (attempt->sealed_revision != access_revision(job->tenant) ||
         queue->clock_us - attempt->sealed_at_us > SEALED_LIFE_US / 3) &&
        !seal(queue, commit, attempt, false, &grant->secrets, &err))
        log_error("tenant %s: %s", job->tenant->name, err.message);
    if (attempt->missed_heartbeats == 0 && attempt->patterns_revision != job->tenant->revision)
        add_patterns(commit->arena, attempt, grant);
    message_append(commit->arena, orders, grants, grant);
}

/* Policy is checked whenever a lease is sent; an attempt that it now refuses ends here. */
static void add_lease(Queue *queue, Commit *commit, Attempt *attempt, Paddock__Orders *orders)
{
    const Job *job = attempt->job;
    attempt->lease_is_due = !attempt->supplied;
    if (attempt->lease_is_due)
        return;
    Paddock__Lease *lease = message_new(commit->arena, lease);
    if (attempt->inputs)
        *lease = *attempt->inputs;
    Error err;
    if (job->has_secrets && !seal(queue, commit, attempt, true, &lease->secrets, &err)) {
        attempt_end_for(queue, commit, attempt, REASON(DENIED), err.message);
        return;
    }
    lease->grant = grant_of(queue, commit->arena, attempt);
    lease->job = arena_strdup(commit->arena, uuid_format(&job->id).text);
    lease->attempt = job->attempts;
    lease->tenant = job->tenant->name;
    lease->spec = job->spec;
    attempt->patterns_revision = job->tenant->revision;
    if (job->tenant->settings->n_deny > 0)
        add_patterns(commit->arena, attempt, lease->grant);
    message_append(commit->arena, orders, leases, lease);
    attempt->missed_heartbeats = 0;
}

static void join_pool(Queue *queue, Worker *worker, const Paddock__Heartbeat *heartbeat)
{
    worker->name = g_strdup(heartbeat->name);
    g_autofree char *call_pool = g_strconcat(heartbeat->pool, CALL_POOL_SUFFIX, NULL);
    worker->sandboxes.pool = queue_pool(queue, heartbeat->pool);
    worker->calls.pool = queue_pool(queue, call_pool);
    g_ptr_array_add(worker->sandboxes.pool->berths, &worker->sandboxes);
    g_ptr_array_add(worker->calls.pool->berths, &worker->calls);
    log_info("worker %s (%s) is in pool %s with %u slots", key_id(&worker->key).text, worker->name,
             heartbeat->pool, heartbeat->slots);
}

static void retire(Queue *queue, Commit *commit, Worker *worker, bool left)
{
    log_write(left ? "info" : "warning", "worker %s %s; %u of its jobs go back to the queue",
              key_id(&worker->key).text, left ? "has left" : "is lost", worker->attempts.length);
    while (worker->attempts.head)
        attempt_lose(queue, commit, worker->attempts.head->data, left, "the worker fell silent");
    if (worker->sandboxes.pool) {
        g_ptr_array_remove(worker->sandboxes.pool->berths, &worker->sandboxes);
        g_ptr_array_remove(worker->calls.pool->berths, &worker->calls);
    }
}

static void take_progress(Queue *queue, Commit *commit, const Worker *worker,
                          const Paddock__Progress *progress, Paddock__Orders *orders)
{
    Attempt *attempt = g_hash_table_lookup(queue->attempts, &progress->lease);
    if (!attempt || attempt->worker != worker) {
        Paddock__Grant *grant = message_new(commit->arena, grant);
        grant->lease = progress->lease;
        grant->revoked = true;
        message_append(commit->arena, orders, grants, grant);
        return;
    }
    attempt->missed_heartbeats = 0;
    attempt_measure(queue, commit, attempt, progress->measure);
    if (progress->log_chunks > attempt->log_chunks) {
        attempt->log_chunks = progress->log_chunks;
        queue_tell(queue, job_name(attempt->job));
    }
}

Paddock__Orders *workers_heartbeat(Queue *queue, Commit *commit, Worker *worker,
                                   const Paddock__Heartbeat *heartbeat)
{
    Paddock__Orders *orders = orders_new(queue, commit->arena);
    for (GList *link = worker->attempts.head; link; link = link->next)
        ((Attempt *)link->data)->missed_heartbeats++;
    for (size_t i = 0; i < heartbeat->n_attempts; i++)
        take_progress(queue, commit, worker, heartbeat->attempts[i], orders);
    if (heartbeat->leaving) {
        retire(queue, commit, worker, true);
        g_hash_table_remove(queue->workers, &worker->key);
        return orders;
    }

    if (!worker->sandboxes.pool)
        join_pool(queue, worker, heartbeat);
    worker->sandboxes.slots = heartbeat->slots;
    worker->sandboxes.memory_bytes = heartbeat->memory_bytes;
    worker->calls.slots = heartbeat->call_slots;
    worker->calls.memory_bytes = heartbeat->call_slots > 0 ? CALLS_MEMORY_BYTES : 0;
    worker->clock_us = heartbeat->clock_us;
    worker->heard_at_us = queue->clock_us;
    worker->ready = queue->clock_us >= worker->resting_until_us;

    for (GList *link = worker->attempts.head, *next = NULL; link; link = next) {
        Attempt *attempt = link->data;
        next = link->next;
        if (attempt->missed_heartbeats == 0)
            attempt_renew(queue, commit, attempt);
        if (attempt->missed_heartbeats >= MISSES_BEFORE_RESEND)
            add_lease(queue, commit, attempt, orders);
        else
            add_grant(queue, commit, attempt, orders);
    }
    return orders;
}

void workers_rest(const Queue *queue, Worker *worker)
{
    if (worker->ready)
        worker->faults = MIN(worker->faults + 1, REST_DOUBLINGS + 1);
    worker->ready = false;
    worker->resting_until_us = queue->clock_us + (FIRST_REST_US << MAX(worker->faults - 1, 0));
}

void workers_distrust(Queue *queue, const Key *token)
{
    GHashTableIter iterator;
    Worker *worker = NULL;
    g_hash_table_iter_init(&iterator, queue->workers);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&worker))
        worker->ready &= !key_equal(&worker->token, token);
}

void workers_expire(Queue *queue, Commit *commit)
{
    GHashTableIter iterator;
    Worker *worker = NULL;
    g_hash_table_iter_init(&iterator, queue->workers);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&worker)) {
        int64_t silence_us = queue->clock_us - worker->heard_at_us;
        worker->ready &= silence_us < queue->lease_us / 2;
        if (silence_us > queue->lease_us) {
            retire(queue, commit, worker, false);
            g_hash_table_iter_remove(&iterator);
        }
    }
}

/* NULL if the attempt has ended since, or its worker cannot be reached yet. */
static Paddock__Orders *orders_for(Queue *queue, Arena *arena, GHashTable *all, uint64_t lease,
                                   Attempt **ret_attempt)
{
    Attempt *attempt = *ret_attempt = g_hash_table_lookup(queue->attempts, &lease);
    if (!attempt || !attempt->berth->pool)
        return NULL;
    if (!g_hash_table_contains(all, attempt->worker))
        g_hash_table_insert(all, attempt->worker, orders_new(queue, arena));
    return g_hash_table_lookup(all, attempt->worker);
}

GHashTable *workers_take_orders(Queue *queue, Commit *commit)
{
    GHashTable *all = g_hash_table_new(NULL, NULL);
    Arena *arena = commit->arena;
    Attempt *attempt = NULL;
    for (guint i = 0; i < queue->new_leases->len; i++) {
        Paddock__Orders *orders =
            orders_for(queue, arena, all, g_array_index(queue->new_leases, uint64_t, i), &attempt);
        if (orders)
            add_lease(queue, commit, attempt, orders);
    }
    for (guint i = 0; i < queue->new_stops->len; i++) {
        Paddock__Orders *orders =
            orders_for(queue, arena, all, g_array_index(queue->new_stops, uint64_t, i), &attempt);
        if (orders)
            message_append(arena, orders, grants, grant_of(queue, arena, attempt));
    }
    g_array_set_size(queue->new_leases, 0);
    g_array_set_size(queue->new_stops, 0);
    return all;
}
