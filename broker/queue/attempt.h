/* An attempt from its lease to its end, with the money and the audit rows of each step. */
#pragma once

#include "broker/queue/queue.h"

/* How often a job runs again after losing its worker. */
enum {
    LOSSES_ALLOWED = 3
};

/* The job is queued, and has the money for a slice. It ends instead if it cannot start. */
void attempt_start(Queue *queue, Commit *commit, Job *job, Worker *worker);

/* From a stored lease, for a job that was loaded as queued. */
void attempt_restore(Queue *queue, Job *job, Row *row, int32_t today);

/* Takes what the worker measured, which may be NULL. */
void attempt_measure(Queue *queue, Commit *commit, Attempt *attempt,
                     const Paddock__Measure *measure);

/* Holds money for the next slice, or orders a stop when there is none. */
void attempt_renew(Queue *queue, Commit *commit, Attempt *attempt);

/* Orders the worker to end it. Only the first order counts, but that a halt ends a cancel's grace.
 */
void attempt_stop(Queue *queue, Commit *commit, Attempt *attempt, Reason reason, const char *actor);

/* Ends a queued job, or orders a running one to stop. False if there was nothing to do. */
bool attempt_cancel(Queue *queue, Commit *commit, Job *job, const char *actor);

/* A row about the job, whose detail starts with the attempt's number. The actor may be NULL. */
void attempt_audit(const Job *job, Commit *commit, AuditEntry entry, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* These two free the attempt. A failure after a ceiling refused a call gets that as its reason.
 * One that is handed back does not count as a loss. */
void attempt_end(Queue *queue, Commit *commit, Attempt *attempt, const Paddock__Result *result);
/* The same, for an ending that the broker decides. */
void attempt_end_for(Queue *queue, Commit *commit, Attempt *attempt, Reason reason,
                     const char *message);
void attempt_lose(Queue *queue, Commit *commit, Attempt *attempt, bool handed_back,
                  const char *cause);
