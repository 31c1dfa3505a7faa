#include "broker/queue/cache.h"

#include "broker/queue/attempt.h"
#include "broker/queue/batches.h"
#include "broker/queue/release.h"
#include "broker/queue/rows.h"

#define ALL_WINDOWS_BYTES (32 * MIB)
#define LARGEST_WINDOW_BYTES MIB
#define REFILLS_AT_ONCE 64

static int64_t window_limit(const Queue *queue)
{
    return MIN(ALL_WINDOWS_BYTES / MAX(g_hash_table_size(queue->lanes), 1), LARGEST_WINDOW_BYTES);
}

bool cache_load(Queue *queue, Db *db, int32_t today, Error *err)
{
    g_auto(Statements) read = {0};
    statements_add(&read, QUERY_LANES_LOAD);
    statements_add(&read, QUERY_LEASES_LOAD);
    statements_add(&read, QUERY_HOLDS_LOAD);
    statements_add(&read, QUERY_BATCHES_LOAD);
    if (!db_run(db, &read, err) || !release_load(queue, db, err))
        return false;

    batches_take(queue, &read, QUERY_BATCHES_LOAD);
    for (Row row = statements_rows(&read, QUERY_LANES_LOAD); row_next(&row);) {
        Tenant *tenant = directory_tenant_at(queue->directory, take_int(&row));
        if (!tenant)
            return error_set(err, ERROR_INTERNAL, "the queue has jobs of a tenant that is missing");
        const char *pool = take_text(&row);
        LaneKey key = {take_int(&row)};
        key.batch = take_uuid(&row);
        Lane *lane = queue_lane(queue, tenant, pool, key);
        int64_t count = take_int(&row);
        int64_t blocked = take_int(&row);
        int64_t created_at_us = take_time(&row);
        lane_load(lane, count);
        lane->share->queued += count;
        lane->share->blocked += blocked;
        tenant->unfinished += count + blocked;
        queue->last_created_at_us = MAX(queue->last_created_at_us, created_at_us);
    }
    for (Row row = statements_rows(&read, QUERY_LEASES_LOAD); row_next(&row);) {
        Job *job = queue_adopt(queue, &row);
        if (job && job->has_queue_row)
            attempt_restore(queue, job, &row, today);
    }
    for (Row row = statements_rows(&read, QUERY_HOLDS_LOAD); row_next(&row);) {
        Uuid id = take_uuid(&row);
        const Job *job =
            queue_find(queue, directory_tenant_at(queue->directory, take_int(&row)), &id);
        if (job && job->attempt && !route_call_restore(job->attempt, &row, today, err))
            return false;
    }
    cache_trim(queue);
    return true;
}

typedef enum {
    BY_ID,
    BY_KEY,
    BATCH,
    KINDS
} Kind;

/* Many calls may name one job, and its rows can be large. */
static void want(Queue *queue, Statements *fetch, Kind kind, const Tenant *tenant, const Uuid *id)
{
    static const Query queries[KINDS] = {QUERY_JOBS_BY_ID, QUERY_JOBS_BY_KEY, QUERY_BATCHES_BY_ID};
    int32_t owner = tenant ? tenant->id : 0;
    if (!g_hash_table_add(queue->wanted,
                          g_memdup2(&(JobName){*id, owner * KINDS + kind}, sizeof(JobName))))
        return;
    Parameters *row = statements_add(fetch, queries[kind]);
    put_uuid(row, id);
    put_int(row, owner);
}

void cache_want_job(Queue *queue, Statements *fetch, const Tenant *tenant, const Uuid *id)
{
    if (!tenant || !queue_find(queue, tenant, id))
        want(queue, fetch, BY_ID, tenant, id);
}

void cache_want_key(Queue *queue, Statements *fetch, const Tenant *tenant, const Uuid *key_hash)
{
    if (!queue_find_key(queue, key_hash))
        want(queue, fetch, BY_KEY, tenant, key_hash);
}

void cache_want_batch(Queue *queue, Statements *fetch, const Tenant *tenant, const Uuid *id)
{
    if (!batches_find(queue, tenant, id))
        want(queue, fetch, BATCH, tenant, id);
}

void cache_want_refills(const Queue *queue, Statements *fetch)
{
    for (guint i = 0; i < MIN(queue->hungry_lanes->len, REFILLS_AT_ONCE); i++) {
        const Lane *lane = queue->hungry_lanes->pdata[i];
        int64_t room = MAX(window_limit(queue) - lane->window_bytes, 1);
        Parameters *row = statements_add(fetch, QUERY_LANES_REFILL);
        put_int(row, lane->share->tenant->id);
        put_text(row, lane->share->pool->name);
        put_int(row, lane->key.memory_class);
        put_int(row, lane->edge.rank);
        put_time(row, lane->edge.created_at_us);
        put_int(row, room / lane_job_bytes(&(Job){0}) + 1);
        put_int(row, room);
        put_uuid(row, &lane->key.batch);
    }
}

void cache_fill(Queue *queue, const Statements *fetch)
{
    batches_take(queue, fetch, QUERY_BATCHES_BY_ID);
    for (Row row = statements_rows(fetch, QUERY_JOBS_BY_ID); row_next(&row);)
        queue_adopt(queue, &row);
    for (Row row = statements_rows(fetch, QUERY_JOBS_BY_KEY); row_next(&row);)
        queue_adopt(queue, &row);
    /* A lane that gets no row stays tidy, and so does not ask again and again. */
    for (Row row = statements_rows(fetch, QUERY_LANES_REFILL); row_next(&row);) {
        Job *job = queue_adopt(queue, &row);
        if (job && job->state == STATE(QUEUED) && !job->in_window)
            lane_refill(queue_lane_of(queue, job), job);
    }
    for (guint i = REFILLS_AT_ONCE; i < queue->hungry_lanes->len; i++)
        g_hash_table_add(queue->untidy_lanes, queue->hungry_lanes->pdata[i]);
    g_ptr_array_set_size(queue->hungry_lanes, 0);
}

void cache_stage(Queue *queue, Commit *commit)
{
    for (guint i = 0; i < queue->touched->len; i++) {
        Job *job = queue->touched->pdata[i];
        if (job->changed)
            rows_update_unfinished(commit, job);
    }
    batches_stage(queue, commit);
}

static gboolean tidy_lane(void *key, G_GNUC_UNUSED void *value, void *context)
{
    Lane *lane = key;
    Queue *queue = context;
    int64_t limit = window_limit(queue);
    for (Job *job; (job = lane_evict(lane, limit));)
        queue_drop(queue, job);

    if (lane->spilled <= 0 && !lane_head(lane)) {
        g_hash_table_remove(queue->lanes, lane);
        lane->share->tenant->lanes--;
        g_ptr_array_remove_fast(lane->share->lanes, lane);
    } else if (lane->spilled > 0 && lane->window_bytes <= limit / 2) {
        g_ptr_array_add(queue->hungry_lanes, lane);
    }
    return true;
}

void cache_trim(Queue *queue)
{
    for (guint i = 0; i < queue->touched->len; i++) {
        Job *job = queue->touched->pdata[i];
        job->touched = false;
        if (!job->attempt && !job->in_window)
            queue_drop(queue, job);
        else if (!job->attempt)
            job_shed_spec(job);
    }
    batches_trim(queue);
    g_hash_table_remove_all(queue->wanted);
    g_hash_table_remove_all(queue->changed_approvals);
    g_ptr_array_set_size(queue->touched, 0);
    g_array_set_size(queue->news, 0);
    g_hash_table_foreach_remove(queue->untidy_lanes, tidy_lane, queue);
}

bool cache_has_work(const Queue *queue)
{
    return queue->hungry_lanes->len > 0 || g_hash_table_size(queue->gates) > 0 ||
           queue->ended_parents.length > 0 || queue->unsupplied.length > 0;
}
