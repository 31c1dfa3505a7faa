/* The rows of checkpoints. Their archives are blobs, which the broker never opens. */
#pragma once

#include "broker/queue/queue.h"

/* The job's latest checkpoint within the bounds. Each is ignored if it is 0. */
typedef struct {
    JobName job;
    int64_t number, attempt, at_us;
    int64_t tag; /* tells apart those that one fetch asks about one job */
} CheckpointQuery;

void checkpoint_want(Statements *fetch, CheckpointQuery query);
/* NULL if there is none. */
Paddock__Checkpoint *checkpoint_found(const Statements *fetch, JobName job, int64_t tag,
                                      Arena *arena);

/* From its columns, as checkpoints_list has them. */
Paddock__Checkpoint *checkpoint_take(Row *row, Arena *arena);

/* Stages it, and drops the one that it displaces, unless that is `start`, which may be NULL. */
void checkpoint_add(Commit *commit, const Job *job, const Paddock__Checkpoint *checkpoint,
                    const Paddock__Checkpoint *start);
