#include "broker/queue/checkpoint.h"

#include "proto/rules/bounds.h"

static Parameters *add_row(Statements *statements, Query query, JobName job)
{
    Parameters *row = statements_add(statements, query);
    put_uuid(row, &job.id);
    put_int(row, job.tenant);
    return row;
}

void checkpoint_want(Statements *fetch, CheckpointQuery query)
{
    Parameters *row = add_row(fetch, QUERY_CHECKPOINTS_FIND, query.job);
    put_int(row, query.tag);
    put_int(row, query.number ?: INT32_MAX);
    put_int(row, query.attempt ?: INT32_MAX);
    put_time(row, query.at_us ?: FAR_FUTURE_US);
}

Paddock__Checkpoint *checkpoint_found(const Statements *fetch, JobName job, int64_t tag,
                                      Arena *arena)
{
    for (Row row = statements_rows(fetch, QUERY_CHECKPOINTS_FIND); row_next(&row);) {
        JobName name = {take_uuid(&row)};
        name.tenant = (int32_t)take_int(&row);
        if (job_name_equal(&name, &job) && take_int(&row) == tag)
            return checkpoint_take(&row, arena);
    }
    return NULL;
}

Paddock__Checkpoint *checkpoint_take(Row *row, Arena *arena)
{
    Paddock__Checkpoint *checkpoint = message_new(arena, checkpoint);
    Uuid job = take_uuid(row);
    checkpoint->job = arena_strdup(arena, uuid_format(&job).text);
    checkpoint->number = (uint32_t)take_int(row);
    checkpoint->attempt = (uint32_t)take_int(row);
    Uuid blob = take_uuid(row);
    checkpoint->archive = message_new(arena, file);
    checkpoint->archive->blob = arena_strdup(arena, uuid_format(&blob).text);
    checkpoint->archive->size = take_int(row);
    checkpoint->cause = take_enum(row, &paddock__checkpoint__cause__descriptor);
    checkpoint->at = message_time(arena, take_time(row));
    return checkpoint;
}

void checkpoint_add(Commit *commit, const Job *job, const Paddock__Checkpoint *checkpoint,
                    const Paddock__Checkpoint *start)
{
    Uuid blob = uuid_of(checkpoint->archive->blob);
    Parameters *row = add_row(&commit->statements, QUERY_CHECKPOINT_INSERT, job_name(job));
    put_int(row, checkpoint->number);
    put_int(row, checkpoint->attempt);
    put_uuid(row, &blob);
    put_int(row, checkpoint->archive->size);
    put_text(row,
             message_enum_name(&paddock__checkpoint__cause__descriptor, checkpoint->cause).text);
    put_time(row, checkpoint->at->micros);
    if (checkpoint->number <= JOB_CHECKPOINTS + 1 ||
        (start && g_str_equal(start->job, checkpoint->job) &&
         start->number == checkpoint->number - JOB_CHECKPOINTS))
        return;
    put_int(add_row(&commit->statements, QUERY_CHECKPOINT_DROP, job_name(job)),
            checkpoint->number - JOB_CHECKPOINTS);
    job->tenant->has_loose_blobs = true;
}
