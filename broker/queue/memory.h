/* What a tenant's memory gives an attempt, and takes from it: corrections, and a conversation's
 * turns. */
#pragma once

#include "broker/queue/queue.h"

/* False if there can be nothing to fetch for the job, which then starts without a read. */
bool memory_may_apply(const Job *job);

/* Stages the reads for one attempt. `brief` is its job's. A replay reads as of its lineage. */
void memory_want(const Attempt *attempt, const Paddock__JobSpec *brief, Statements *fetch);
/* After that fetch: sets the lease's `corrections` and `turns`, in the arena. */
MUST_CHECK bool memory_supply(const Attempt *attempt, const Statements *fetch, Arena *arena,
                              Paddock__Lease *lease, Error *err);

/* For a prompt with a conversation that has just succeeded. `spec` is whole. */
void memory_add_turn(Commit *commit, const Job *job, const Paddock__JobSpec *spec,
                     const char *answer);
