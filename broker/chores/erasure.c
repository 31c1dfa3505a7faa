/*
 * Erases halted tenants, one after the other: ends their queued jobs, waits for the rest to be
 * settled, destroys the key, and deletes the rows. Where it has got to follows from what is left.
 */
#include "broker/api/tenants.h"
#include "broker/chores/table.h"
#include "broker/tenant/chain.h"
#include "broker/tenant/secret.h"

#define BREATH_US (5 * MILLISECOND_US)
#define SETTLING_US (50 * MILLISECOND_US)

enum {
    STEP_JOBS = 250,
    STEP_SCAN = 20000
};

typedef struct {
    GQueue tenants; /* they take steps in turn, as one may wait long for a lost worker */
    Tenant *stepping;
    Uuid after; /* the last of its jobs that was looked at */
    int64_t due_us;
} Erasure;

static void *open_erasure(G_GNUC_UNUSED Mailbox *writer)
{
    return g_new0(Erasure, 1);
}

static void close_erasure(void *state)
{
    g_queue_clear(&((Erasure *)state)->tenants);
    g_free(state);
}

static void note_tenant(void *tenant, G_GNUC_UNUSED void *value, void *state)
{
    Erasure *erasure = state;
    if (((Tenant *)tenant)->state == TENANT(ERASING) && !g_queue_find(&erasure->tenants, tenant))
        g_queue_push_tail(&erasure->tenants, tenant);
}

static bool load(void *state, const Directory *directory, G_GNUC_UNUSED Db *db,
                 G_GNUC_UNUSED Error *err)
{
    Erasure *erasure = state;
    g_queue_clear(&erasure->tenants);
    erasure->after = (Uuid){0};
    for (guint i = 0; i < directory->tenants->len; i++)
        note_tenant(directory->tenants->pdata[i], NULL, erasure);
    return true;
}

static int64_t due_us(void *state, G_GNUC_UNUSED const Queue *queue)
{
    const Erasure *erasure = state;
    return erasure->tenants.length > 0 ? erasure->due_us : INT64_MAX;
}

static Parameters *ask_ahead(const Erasure *erasure, Work *work, Query query)
{
    Parameters *parameters = statements_add(work->fetch, query);
    put_uuid(parameters, &erasure->after);
    put_int(parameters, STEP_SCAN);
    return parameters;
}

static bool fetch(void *state, Work *work, G_GNUC_UNUSED Db *db, G_GNUC_UNUSED Error *err)
{
    Erasure *erasure = state;
    Tenant *tenant = erasure->stepping = g_queue_peek_head(&erasure->tenants);
    if (tenant->key_is_destroyed) {
        put_int(statements_add(work->fetch, QUERY_ERASURE_HAS_ROWS), tenant->id);
    } else if (tenant->unfinished > tenant->running) {
        ask_ahead(erasure, work, QUERY_QUEUE_AHEAD);
        Parameters *parameters = ask_ahead(erasure, work, QUERY_JOBS_TO_CANCEL);
        put_int(parameters, tenant->id);
        put_int(parameters, STEP_JOBS);
    }
    return true;
}

/* Gives whether there may be more. */
static bool cancel_jobs(Erasure *erasure, Work *work)
{
    int count = 0;
    for (Row row = statements_rows(work->fetch, QUERY_JOBS_TO_CANCEL); row_next(&row); count++) {
        Job *job = queue_adopt(work->queue, &row);
        erasure->after = job->id;
        if (job->state == STATE(QUEUED))
            queue_finish_for(work->queue, work->commit, job, REASON(HALTED), NULL, BROKER_ACTOR);
    }
    Row ahead = statements_rows(work->fetch, QUERY_QUEUE_AHEAD);
    if (count == STEP_JOBS || !row_next(&ahead))
        return count == STEP_JOBS;
    erasure->after = take_uuid(&ahead);
    return true;
}

static void audit(Work *work, Tenant *tenant, const char *action)
{
    chain_append(tenant, work->commit,
                 (AuditEntry){.actor = BROKER_ACTOR, .action = action, .subject = tenant->name});
}

static void destroy_key(Work *work, Tenant *tenant)
{
    g_autoptr(GList) names = g_hash_table_get_keys(tenant->secrets);
    for (const GList *name = names; name; name = name->next)
        secret_delete(tenant, work->commit, name->data, BROKER_ACTOR);
    directory_destroy_key(tenant);
    audit(work, tenant, "key.destroy");
}

/* Gives whether there were none left. */
static bool delete_rows(Work *work, Tenant *tenant)
{
    Row row = statements_rows(work->fetch, QUERY_ERASURE_HAS_ROWS);
    if (row_next(&row) && take_int(&row)) {
        Parameters *parameters = commit_add(work->commit, QUERY_ERASE_ROWS);
        put_int(parameters, tenant->id);
        put_int(parameters, STEP_JOBS);
        return false;
    }
    work->directory->erased_at_us = work->commit->now_us;
    directory_set_state(tenant, TENANT(ERASED));
    audit(work, tenant, "tenant.erased");
    queue_tell(work->queue, tenants_erasure_name(tenant));
    return true;
}

static void run(void *state, Work *work)
{
    Erasure *erasure = state;
    Tenant *tenant = erasure->stepping;
    erasure->due_us = g_get_monotonic_time() + BREATH_US;
    if (tenant->key_is_destroyed) {
        if (delete_rows(work, tenant))
            g_queue_pop_head(&erasure->tenants);
    } else if (tenant->unfinished == 0) {
        erasure->after = (Uuid){0};
        destroy_key(work, tenant);
    } else if (!cancel_jobs(erasure, work)) {
        erasure->after = (Uuid){0};
        erasure->due_us += SETTLING_US;
        g_queue_push_tail(&erasure->tenants, g_queue_pop_head(&erasure->tenants));
    }
}

static void stage(void *state, Work *work)
{
    g_hash_table_foreach(work->directory->changed_tenants, note_tenant, state);
}

const Chore chore_erasure = {
    .open = open_erasure,
    .load = load,
    .due_us = due_us,
    .fetch = fetch,
    .run = run,
    .stage = stage,
    .close = close_erasure,
};
