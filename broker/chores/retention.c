/*
 * Strips each job of its content once its tenant's retention has passed, and deletes the blobs that
 * no job needs any more. It goes through a tenant's jobs by age, once. One that cannot go yet
 * lingers, and is looked at again.
 */
#include "broker/chores/table.h"
#include "broker/queue/rows.h"
#include "broker/tenant/chain.h"

#define BREATH_US (10 * MILLISECOND_US)
#define STEP_BYTES (2 * MIB)

enum {
    STEP_JOBS = 100,
    STEP_BLOBS = 400,
    STEP_CHUNKS = 32,
    LOOKS_IN_A_RETENTION = 24
};

typedef struct {
    int64_t due_us;
    Tenant *tenant; /* of this round's step */
    int64_t cutoff_us;
} Retention;

static void *open_retention(G_GNUC_UNUSED Mailbox *writer)
{
    return g_new0(Retention, 1);
}

static bool load(void *state, G_GNUC_UNUSED const Directory *directory, G_GNUC_UNUSED Db *db,
                 G_GNUC_UNUSED Error *err)
{
    *(Retention *)state = (Retention){0};
    return true;
}

static int64_t due_us(void *state, G_GNUC_UNUSED const Queue *queue)
{
    return ((const Retention *)state)->due_us;
}

static Tenant *find_next(const Directory *directory)
{
    Tenant *next = NULL;
    for (guint i = 0; i < directory->tenants->len; i++) {
        Tenant *tenant = directory->tenants->pdata[i];
        if ((tenant->settings->retention || tenant->has_loose_blobs) &&
            tenant->state < TENANT(ERASING) && (!next || tenant->tidy_at_us < next->tidy_at_us))
            next = tenant;
    }
    return next;
}

static bool fetch(void *state, Work *work, G_GNUC_UNUSED Db *db, G_GNUC_UNUSED Error *err)
{
    Retention *retention = state;
    int64_t now_us = g_get_monotonic_time();
    Tenant *next = find_next(work->directory);
    if (!next || next->tidy_at_us > now_us) {
        retention->due_us = next ? next->tidy_at_us : now_us + HOUR_US;
        return true;
    }
    retention->tenant = next;
    /* With no retention, only the blobs that have been let go of are older than the cutoff. */
    const Paddock__Duration *kept = next->settings->retention;
    retention->cutoff_us = kept ? work->commit->now_us - kept->micros : 1;
    next->has_loose_blobs = false;
    static const Query queries[] = {QUERY_BLOBS_ARE_LOOSE, QUERY_JOBS_TO_EXPIRE};
    Parameters *parameters = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(queries); i++) {
        parameters = statements_add(work->fetch, queries[i]);
        put_int(parameters, next->id);
        put_time(parameters, MAX(retention->cutoff_us, 1));
    }
    put_int(parameters, STEP_JOBS);
    put_int(parameters, STEP_BYTES);
    return true;
}

static int64_t interval_us(int64_t retention_us)
{
    return CLAMP(retention_us / LOOKS_IN_A_RETENTION, SECOND_US / 4, HOUR_US);
}

/* What stays is what finds the job and says how it ended. A damaged row keeps less. */
static void strip(Commit *commit, const Job *job)
{
    Error ignored;
    Arena *arena = commit->arena;
    Paddock__JobSpec *spec = message_new(arena, job_spec);
    Paddock__JobSpec *old = NULL;
    if (job_brief(job, arena, &old, &ignored)) {
        spec->key = old->key;
        spec->user = old->user;
        spec->labels = old->labels;
        spec->n_labels = old->n_labels;
        spec->custom_id = old->custom_id;
        spec->webhook = old->webhook;
        spec->limits = old->limits;
        spec->lineage = old->lineage;
    }
    spec->command = message_new(arena, command);

    Paddock__Result *result = message_new(arena, result);
    Paddock__Result *whole = NULL;
    bool is_read = job_result(job, arena, &whole, &ignored);
    result->ending = is_read ? whole->ending : message_new(arena, ending);
    result->ending->message = "";
    result->ending->summary = NULL;
    if (result->ending->replay)
        result->ending->replay->difference = "";
    result->had_files = is_read && (whole->n_files > 0 || whole->had_files);
    result->removed_at = message_time(arena, commit->now_us);
    rows_replace_content(commit, job, spec, result);
}

/* 0 if the job can go now. One that this commit has in hand may be getting a child. */
static int64_t lingers_since(const Retention *retention, const Work *work, const Job *job,
                             bool is_needed)
{
    if (!state_is_final(job->state))
        return work->commit->now_us;
    if (job->finished_at_us >= retention->cutoff_us)
        return job->finished_at_us;
    if (is_needed || queue_find(work->queue, job->tenant, &job->id))
        return retention->cutoff_us + interval_us(work->commit->now_us - retention->cutoff_us);
    return 0;
}

/* Gives how many jobs it has looked at. */
static int expire_jobs(const Retention *retention, Work *work)
{
    Commit *commit = work->commit;
    int count = 0;
    int stripped = 0;
    int64_t passed_us = 0;
    for (Row row = statements_rows(work->fetch, QUERY_JOBS_TO_EXPIRE); row_next(&row); count++) {
        g_autoptr(Job) job = job_from_row(work->directory, &row);
        if (!take_int(&row))
            passed_us = MAX(passed_us, job->position.created_at_us);
        int64_t since_us = lingers_since(retention, work, job, take_int(&row));
        if (since_us == 0) {
            strip(commit, job);
            stripped++;
            continue;
        }
        Parameters *lingering = commit_add(commit, QUERY_JOB_LINGER);
        put_uuid(lingering, &job->id);
        put_int(lingering, job->tenant->id);
        put_time(lingering, since_us);
    }
    if (passed_us > 0) {
        Parameters *parameters = commit_add(commit, QUERY_RETENTION_SAVE);
        put_int(parameters, retention->tenant->id);
        put_time(parameters, passed_us);
    }
    if (stripped > 0)
        chain_append(
            retention->tenant, commit,
            (AuditEntry){.actor = BROKER_ACTOR,
                         .action = "content.remove",
                         .subject = retention->tenant->name,
                         .detail = arena_printf(commit->arena, "jobs=%d ended_before=%s", stripped,
                                                time_format(retention->cutoff_us).text)});
    return count;
}

static bool collect_blobs(const Retention *retention, Work *work)
{
    Row row = statements_rows(work->fetch, QUERY_BLOBS_ARE_LOOSE);
    if (!row_next(&row) || !take_int(&row))
        return false;
    Parameters *parameters = commit_add(work->commit, QUERY_BLOBS_COLLECT);
    put_int(parameters, retention->tenant->id);
    put_time(parameters, MAX(retention->cutoff_us, 1));
    put_int(parameters, STEP_BLOBS);
    put_int(parameters, STEP_CHUNKS);
    return true;
}

/* After the calls, which may have named one of the jobs, or changed the settings. */
static void stage(void *state, Work *work)
{
    Retention *retention = state;
    Tenant *tenant = retention->tenant;
    int64_t now_us = g_get_monotonic_time();
    if (tenant && !g_hash_table_contains(work->directory->changed_tenants, tenant)) {
        bool is_busy = expire_jobs(retention, work) > 0;
        is_busy |= collect_blobs(retention, work);
        const Paddock__Duration *kept = tenant->settings->retention;
        tenant->has_loose_blobs |= is_busy;
        tenant->tidy_at_us = now_us + (is_busy || !kept ? 0 : interval_us(kept->micros));
        retention->due_us = now_us + BREATH_US;
    }
    if (g_hash_table_size(work->directory->changed_tenants) > 0 ||
        work->commit->statements.parameters[QUERY_CHECKPOINT_DROP])
        retention->due_us = MIN(retention->due_us, now_us + BREATH_US);
    retention->tenant = NULL;
}

const Chore chore_retention = {
    .open = open_retention,
    .load = load,
    .due_us = due_us,
    .fetch = fetch,
    .stage = stage,
    .close = g_free,
};
