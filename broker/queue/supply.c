#include "broker/queue/supply.h"

#include <string.h>

#include "broker/queue/attempt.h"
#include "broker/queue/cache.h"
#include "broker/queue/checkpoint.h"
#include "broker/queue/memory.h"
#include "broker/queue/rows.h"
#include "proto/rules/bounds.h"
#include "proto/rules/job_spec.h"
#include "proto/rules/names.h"

enum {
    ATTEMPTS_AT_ONCE = 32,
    PARENTS_AT_ONCE = 1000
};

void supply_add(Queue *queue, Attempt *attempt)
{
    const Job *job = attempt->job;
    attempt->supplied = job->spec.len > 0 && !job->has_parents && !job->has_start &&
                        job->attempts == 1 && !memory_may_apply(job);
    if (!attempt->supplied)
        g_queue_push_tail(&queue->unsupplied, g_memdup2(&attempt->lease, sizeof attempt->lease));
}

/* The bounds keep the answers the same when the lease is supplied again, after a restart. */
static void want_start(const Attempt *attempt, const Paddock__Lineage *lineage, Statements *fetch)
{
    const Job *job = attempt->job;
    int64_t tag = (int64_t)attempt->lease;
    if (job->attempts > 1)
        checkpoint_want(fetch,
                        (CheckpointQuery){job_name(job), .attempt = job->attempts - 1, .tag = tag});
    if (lineage && *lineage->workspace)
        checkpoint_want(fetch, (CheckpointQuery){{uuid_of(lineage->workspace), job->tenant->id},
                                                 .at_us = attempt->started_at_us,
                                                 .tag = tag});
}

guint supply_want(Queue *queue, Statements *fetch)
{
    guint count = 0;
    size_t parents = 0;
    for (const GList *link = queue->unsupplied.head;
         link && count < ATTEMPTS_AT_ONCE && parents < PARENTS_AT_ONCE;
         link = link->next, count++) {
        const Attempt *attempt = g_hash_table_lookup(queue->attempts, link->data);
        if (!attempt)
            continue;
        const Job *job = attempt->job;
        if (job->spec.len == 0) {
            Parameters *row = statements_add(fetch, QUERY_SPECS_LOAD);
            put_uuid(row, &job->id);
            put_int(row, job->tenant->id);
        }
        g_autoptr(Arena) arena = arena_new();
        Error ignored;
        Paddock__JobSpec *brief = NULL;
        if (!job_brief(job, arena, &brief, &ignored))
            continue; /* the attempt then fails for lack of its spec */
        want_start(attempt, brief->lineage, fetch);
        if (memory_may_apply(job))
            memory_want(attempt, brief, fetch);
        for (size_t i = 0; brief->lineage && i < brief->lineage->n_parents; i++) {
            Uuid parent = uuid_of(brief->lineage->parents[i]);
            cache_want_job(queue, fetch, job->tenant, &parent);
            parents++;
        }
    }
    return count;
}

static void add_inputs(Attempt *attempt, const char *folder, const Paddock__Result *result)
{
    for (size_t i = 0; i < result->n_files; i++) {
        Paddock__Lease__InputsEntry *entry = message_new(attempt->arena, lease__inputs_entry);
        entry->key = arena_printf(attempt->arena, "%s/%s", folder, result->files[i]->key);
        entry->value = message_copy(attempt->arena, &result->files[i]->value->base);
        message_append(attempt->arena, attempt->inputs, inputs, entry);
    }
}

static bool gather_inputs(const Queue *queue, Attempt *attempt, const Paddock__JobSpec *brief,
                          Error *err)
{
    const Job *job = attempt->job;
    g_autoptr(GHashTable) folders = g_hash_table_new(text_table_hash, g_str_equal);
    for (size_t i = 0; brief->lineage && i < brief->lineage->n_parents; i++) {
        Uuid id = uuid_of(brief->lineage->parents[i]);
        const Job *parent = queue_find(queue, job->tenant, &id);
        g_autoptr(Arena) scratch = arena_new();
        Paddock__Result *result = NULL;
        if (!parent)
            return error_set(err, ERROR_INTERNAL, "its parent %s is gone",
                             brief->lineage->parents[i]);
        if (!job_result(parent, scratch, &result, err))
            return error_prefix(err, "its parent %s", brief->lineage->parents[i]);

        char *name = brief->after[i];
        char *folder =
            !strchr(name, '/') && job_path_check(name, err) ? name : brief->lineage->parents[i];
        if (g_hash_table_add(folders, folder))
            add_inputs(attempt, folder, result);
        if (attempt->inputs->n_inputs > JOB_FILES)
            return error_set(err, ERROR_LIMIT, "its parents have more than %d files", JOB_FILES);
    }
    return true;
}

/* The job's own last checkpoint comes before the one that it first started from. */
static bool choose_start(Attempt *attempt, const Paddock__JobSpec *spec, const Statements *fetch,
                         Commit *commit, Error *err)
{
    const Job *job = attempt->job;
    const Paddock__Lineage *lineage = spec->lineage;
    Paddock__Lease *lease = attempt->inputs;
    int64_t tag = (int64_t)attempt->lease;
    lease->start = checkpoint_found(fetch, job_name(job), tag, attempt->arena);
    lease->start_has_files = lease->start || (job->is_replay && lineage->replay->start_has_files);
    if (!lease->start && lineage && lineage->start)
        lease->start = message_copy(attempt->arena, &lineage->start->base);
    if (!lease->start && lineage && *lineage->workspace) {
        JobName source = {uuid_of(lineage->workspace), job->tenant->id};
        lease->start = checkpoint_found(fetch, source, tag, attempt->arena);
        if (!lease->start)
            return error_set(
                err, ERROR_NOT_FOUND,
                "workspace: job %s has no checkpoint; give it `checkpoint: {at_end: true}`",
                lineage->workspace);
        rows_add_need(commit, job, lease->start->archive->blob);
    }
    return true;
}

static bool gather(const Queue *queue, Attempt *attempt, const Statements *fetch, Commit *commit,
                   Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Paddock__JobSpec *spec = NULL;
    attempt->arena = attempt->arena ? attempt->arena : arena_new();
    attempt->inputs = message_new(attempt->arena, lease);
    return job_spec(attempt->job, arena, &spec, err) && gather_inputs(queue, attempt, spec, err) &&
           choose_start(attempt, spec, fetch, commit, err) &&
           (!memory_may_apply(attempt->job) ||
            memory_supply(attempt, fetch, attempt->arena, attempt->inputs, err));
}

void supply_run(Queue *queue, const Statements *fetch, Commit *commit, guint count)
{
    for (Row row = statements_rows(fetch, QUERY_SPECS_LOAD); row_next(&row);) {
        const Tenant *tenant = directory_tenant_at(queue->directory, take_int(&row));
        Uuid id = take_uuid(&row);
        job_take_spec(queue_find(queue, tenant, &id), &row);
    }
    for (; count > 0; count--) {
        g_autofree uint64_t *lease = g_queue_pop_head(&queue->unsupplied);
        Attempt *attempt = g_hash_table_lookup(queue->attempts, lease);
        if (!attempt)
            continue;
        Error err;
        attempt->supplied = true;
        if (!gather(queue, attempt, fetch, commit, &err))
            attempt_end_for(queue, commit, attempt, REASON(START_FAILED), err.message);
        else if (attempt->lease_is_due)
            g_array_append_val(queue->new_leases, *lease);
    }
}

bool supply_has_blob(Attempt *attempt, const char *blob)
{
    if (!attempt->blobs) {
        Error ignored;
        g_autoptr(Arena) arena = arena_new();
        Paddock__JobSpec *spec = NULL;
        const Paddock__File *file = NULL;
        attempt->blobs = g_hash_table_new_full(text_table_hash, g_str_equal, g_free, NULL);
        if (job_spec(attempt->job, arena, &spec, &ignored))
            for (size_t i = 0; (file = job_spec_input(spec, i)); i++)
                g_hash_table_add(attempt->blobs, g_strdup(file->blob));
        if (spec && attempt->job->is_replay)
            g_hash_table_add(attempt->blobs, g_strdup(spec->lineage->replay->trace));
        if (attempt->inputs && attempt->inputs->start)
            g_hash_table_add(attempt->blobs, g_strdup(attempt->inputs->start->archive->blob));
        for (size_t i = 0; attempt->inputs && i < attempt->inputs->n_inputs; i++)
            g_hash_table_add(attempt->blobs, g_strdup(attempt->inputs->inputs[i]->value->blob));
    }
    return *blob && g_hash_table_contains(attempt->blobs, blob);
}
