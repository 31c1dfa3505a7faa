/* How jobs and attempts are written to the database. */
#pragma once

#include "broker/queue/route_call.h"
#include "broker/tenant/ledger.h"

void rows_add_job(Commit *commit, const Job *job, const Paddock__JobSpec *spec);
/* Keeps a blob, or another job's content, for as long as the job may need it. The id may be empty.
 */
void rows_add_need(Commit *commit, const Job *job, const char *needed);
/* The last chunk of the trace of the job's latest attempt. */
void rows_add_trace_end(Commit *commit, const Job *job, uint32_t chunk, Bytes packed);
/* Of a final job. It lets go of its blobs and its parents. */
void rows_replace_content(Commit *commit, const Job *job, const Paddock__JobSpec *spec,
                          const Paddock__Result *result);
void rows_add_outcome(Commit *commit, const Job *job);
void rows_add_attempt(Commit *commit, const Attempt *attempt, Reason reason);
/* Of the job's present attempt, which the entry need not name. */
void rows_add_charges(Commit *commit, const Job *job, LedgerEntry entry, Charge *charges,
                      size_t count);
void rows_add_hold(Commit *commit, const RouteCall *call);
void rows_settle_call(Commit *commit, const RouteCall *call, const Settlement *settlement);

/* Makes the job's rows in `queue` and `lease` match memory. Once for a job in a commit. */
void rows_update_unfinished(Commit *commit, Job *job);

/* Fills an attempt from the columns of `lease`, and gives its worker's key. */
Key rows_take_lease(Row *row, Attempt *attempt);
