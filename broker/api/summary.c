#include "broker/api/summary.h"

#include "broker/queue/checkpoint.h"
#include "proto/mapping/mapping.h"

static const char *const limit_names[] = {
    [REASON(WALL_LIMIT)] = "wall",         [REASON(CPU_LIMIT)] = "cpu",
    [REASON(MEMORY_LIMIT)] = "memory",     [REASON(DISK_LIMIT)] = "disk",
    [REASON(PROCESS_LIMIT)] = "processes", [REASON(COST_LIMIT)] = "cost",
    [REASON(TOKEN_LIMIT)] = "tokens",      [REASON(CALL_LIMIT)] = "calls",
};

static char *describe_ceiling(const Job *job, Arena *arena)
{
    Error ignored;
    Paddock__JobSpec *brief = NULL;
    const char *name = job->reason < G_N_ELEMENTS(limit_names) ? limit_names[job->reason] : NULL;
    if (!name || !job_brief(job, arena, &brief, &ignored))
        return "the budget of its tenant, batch or route had too little left; see `paddock budget`";
    g_autoptr(json_object) limits = mapping_to_json(&brief->limits->base);
    return arena_printf(arena, "it reached limits.%s, which was %s%s", name,
                        job->reason == REASON(COST_LIMIT) ? "$" : "",
                        json_object_get_string(json_object_object_get(limits, name)) ?: "not set");
}

Paddock__Summary *summary_start(const Job *job, const Paddock__Result *result, Arena *arena)
{
    Paddock__Summary *summary =
        result && result->ending->summary ? result->ending->summary : message_new(arena, summary);
    summary->ceiling = describe_ceiling(job, arena);
    return summary;
}

bool summary_read(Db *db, JobName job, Arena *arena, Paddock__Summary *summary, Error *err)
{
    g_auto(Statements) read = {0};
    checkpoint_want(&read, (CheckpointQuery){job});
    Parameters *parameters = statements_add(&read, QUERY_JOB_SPENDING);
    put_uuid(parameters, &job.id);
    put_int(parameters, job.tenant);
    if (!db_run(db, &read, err))
        return false;

    summary->checkpoint = checkpoint_found(&read, job, 0, arena);
    summary->n_spent = 0;
    for (Row row = statements_rows(&read, QUERY_JOB_SPENDING); row_next(&row);) {
        Paddock__Summary__Spending *spending = message_new(arena, summary__spending);
        spending->on = arena_strdup(arena, take_text(&row));
        spending->cost = message_money(arena, take_money(&row));
        spending->calls = take_int(&row);
        spending->tokens = take_int(&row);
        message_append(arena, summary, spent, spending);
    }
    return true;
}
