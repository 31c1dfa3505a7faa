#include "broker/queue/attempt.h"

#include "broker/queue/oversight.h"
#include "broker/queue/rows.h"
#include "broker/queue/supply.h"
#include "broker/queue/workers.h"
#include "broker/tenant/access.h"
#include "broker/tenant/chain.h"

/* A worker that has frozen a sandbox at its allowance may have measured a little less. */
#define ALLOWANCE_SLACK_US (5 * MILLISECOND_US)

void attempt_audit(const Job *job, Commit *commit, AuditEntry entry, const char *format, ...)
{
    g_autoptr(GString) detail = g_string_sized_new(200);
    g_string_printf(detail, "attempt=%u ", job->attempts);
    va_list args;
    va_start(args, format);
    g_string_append_vprintf(detail, format, args);
    va_end(args);

    ShortText id = uuid_format(&job->id);
    entry.actor = entry.actor ? entry.actor : BROKER_ACTOR;
    entry.subject = id.text;
    entry.detail = detail->str;
    chain_append(job->tenant, commit, entry);
}

static void enter(Queue *queue, Job *job, Attempt *attempt, Worker *worker)
{
    Lane *lane = queue_lane_of(queue, job);
    share_remove_job(lane, job);
    job_set_state(job, STATE(RUNNING));
    job->attempt = attempt;
    job->attempts++;
    job_keep_result(job, NULL);
    job->started_at_us = job->started_at_us ? job->started_at_us : attempt->started_at_us;
    attempt->job = job;
    attempt->worker = worker;
    attempt->berth =
        g_str_has_suffix(job->pool, CALL_POOL_SUFFIX) ? &worker->calls : &worker->sandboxes;
    attempt->share = lane->share;
    share_add_attempt(attempt);
    g_hash_table_insert(queue->attempts, &attempt->lease, attempt);
    supply_add(queue, attempt);
}

/* Random, so that no lease of an earlier term can be mistaken for it. */
static uint64_t new_lease(const Queue *queue)
{
    uint64_t lease = 0;
    while (lease == 0 || g_hash_table_contains(queue->attempts, &lease))
        random_fill(&lease, sizeof lease);
    return lease;
}

/* The policy may have changed since the job was accepted. */
static bool is_held_back(Queue *queue, Commit *commit, Job *job)
{
    const Paddock__Decision *decision = oversight_decide_start(job, commit->arena);
    if (decision && decision->effect == EFFECT(APPROVE)) {
        queue_unplace(queue, job);
        queue_place(queue, commit, job, false);
    } else if (decision) {
        attempt_audit(job, commit, (AuditEntry){.action = "job.refuse"}, "%s",
                      oversight_cite(decision, commit->arena));
        queue_finish_for(queue, commit, job, REASON(DENIED),
                         oversight_refusal(job->tenant, decision, "this job", commit->arena),
                         BROKER_ACTOR);
    }
    return decision;
}

void attempt_start(Queue *queue, Commit *commit, Job *job, Worker *worker)
{
    if (is_held_back(queue, commit, job))
        return;
    Error err;
    Paddock__JobSpec *spec = NULL;
    if ((job->has_secrets || job->spec.len + job->brief.len == 0) &&
        !(job_brief(job, commit->arena, &spec, &err) && access_check(job->tenant, spec, &err))) {
        queue_finish_for(queue, commit, job, spec ? REASON(DENIED) : REASON(START_FAILED),
                         err.message, BROKER_ACTOR);
        return;
    }

    Attempt *attempt = g_new0(Attempt, 1);
    attempt->lease = new_lease(queue);
    attempt->started_at_us = MAX(commit->now_us, job->position.created_at_us);
    attempt->compute = job_new_compute(job, commit->today);
    enter(queue, job, attempt, worker);
    compute_hold(&attempt->compute, job_payers(job, commit->today), queue->lease_us);
    queue_change(queue, job);
    g_array_append_val(queue->new_leases, attempt->lease);

    attempt_audit(job, commit, (AuditEntry){.action = "attempt.start"}, "worker=%s",
                  key_id(&worker->key).text);
    for (size_t i = 0; spec && !job->is_replay && i < spec->n_secrets; i++)
        attempt_audit(job, commit, (AuditEntry){.action = "secret.reveal"}, "secret=%s",
                      spec->secrets[i]);
}

void attempt_restore(Queue *queue, Job *job, Row *row, int32_t today)
{
    Attempt *attempt = g_new0(Attempt, 1);
    attempt->compute = job_new_compute(job, today);
    attempt->missed_heartbeats = 1; /* the lease may never have left the last broker */
    Key worker = rows_take_lease(row, attempt);
    enter(queue, job, attempt, workers_get(queue, &worker));
    job->stored_lease = attempt->lease;
    compute_restore(&attempt->compute, job_payers(job, today));
    job->account.spent += take_money(row);
    job_add_usage(job, call_usage_take(row));
}

static void charge(Commit *commit, Attempt *attempt)
{
    Charge charges[COMPUTE_METERS];
    compute_charge(&attempt->compute, charges);
    rows_add_charges(commit, attempt->job, (LedgerEntry){.incurred = attempt->compute.day}, charges,
                     COMPUTE_METERS);
}

void attempt_measure(Queue *queue, Commit *commit, Attempt *attempt,
                     const Paddock__Measure *measure)
{
    queue_change(queue, attempt->job);
    if (!measure)
        return;
    compute_record(&attempt->compute, job_payers(attempt->job, commit->today),
                   (RunTime){measure->cpu_us, measure->wall_us});
    attempt->peak_memory_bytes = MAX(attempt->peak_memory_bytes, measure->peak_memory_bytes);
}

void attempt_renew(Queue *queue, Commit *commit, Attempt *attempt)
{
    Compute *compute = &attempt->compute;
    if (commit->today > compute->day) {
        charge(commit, attempt);
        compute->day = commit->today;
    }

    Payers payers = job_payers(attempt->job, commit->today);
    compute_hold(compute, payers, queue->lease_us);
    if (compute->allowed.wall_us - compute->used.wall_us > ALLOWANCE_SLACK_US)
        return;
    compute_spare(compute, payers);
    Funds funds = compute_decide(compute, payers);
    if (funds == FUNDS_BUDGET_SPENT)
        budget_tightest(payers.budget)->turned_away = true;
    if (funds >= FUNDS_JOB_SPENT)
        attempt_stop(queue, commit, attempt,
                     funds == FUNDS_JOB_SPENT ? REASON(COST_LIMIT) : REASON(BUDGET), BROKER_ACTOR);
}

void attempt_stop(Queue *queue, Commit *commit, Attempt *attempt, Reason reason, const char *actor)
{
    if (attempt->stop && !(attempt->stop == REASON(CANCELLED) && reason == REASON(HALTED)))
        return;
    attempt->stop = reason;
    queue_change(queue, attempt->job);
    g_array_append_val(queue->new_stops, attempt->lease);
    attempt_audit(attempt->job, commit, (AuditEntry){.actor = actor, .action = "attempt.stop"},
                  "reason=%s", reason_name(reason).text);
}

bool attempt_cancel(Queue *queue, Commit *commit, Job *job, const char *actor)
{
    if (job->attempt && !job->attempt->stop)
        attempt_stop(queue, commit, job->attempt, REASON(CANCELLED), actor);
    else if (job->state == STATE(QUEUED))
        queue_finish_for(queue, commit, job, REASON(CANCELLED), NULL, actor);
    else
        return false;
    return true;
}

static void leave(Queue *queue, Commit *commit, Attempt *attempt, Reason reason)
{
    Job *job = attempt->job;
    route_calls_end(queue, commit, attempt);
    compute_release(&attempt->compute, job_payers(job, commit->today));
    charge(commit, attempt);
    rows_add_attempt(commit, attempt, reason);
    job->used.cpu_us += attempt->compute.used.cpu_us;
    job->used.wall_us += attempt->compute.used.wall_us;
    job->peak_memory_bytes = MAX(job->peak_memory_bytes, attempt->peak_memory_bytes);

    share_remove_attempt(attempt);
    g_hash_table_remove(queue->attempts, &attempt->lease);
    g_clear_pointer(&job->attempt, attempt_free);
    queue_change(queue, job);
}

void attempt_end(Queue *queue, Commit *commit, Attempt *attempt, const Paddock__Result *result)
{
    Job *job = attempt->job;
    const char *actor = attempt->worker->actor;
    Paddock__Ending *ending = result->ending;
    if (attempt->refused && state_after(ending) == STATE(FAILED))
        ending->reason = attempt->refused;
    if (state_after(ending) != STATE(STOPPED))
        ending->summary = NULL;
    Reason stop = attempt->stop;
    leave(queue, commit, attempt, ending->reason);
    if (!state_may_retry(ending) || job->failures + 1 >= job->most_failures || stop) {
        queue_finish(queue, commit, job, result, actor);
        return;
    }

    job->run_at_us =
        commit->now_us + state_backoff_us(job->backoff_us, ++job->failures, g_random_double());
    attempt_audit(job, commit, (AuditEntry){.actor = actor, .action = "attempt.fail"},
                  "reason=%s retry_at=%s", reason_name(ending->reason).text,
                  time_format(job->run_at_us).text);
    job_keep_result(job, result);
    job_set_state(job, STATE(QUEUED));
    queue_place(queue, commit, job, false);
    queue_check_gate(queue, job);
    queue_tell(queue, job_name(job));
}

void attempt_end_for(Queue *queue, Commit *commit, Attempt *attempt, Reason reason,
                     const char *message)
{
    Paddock__Result *result = message_new(commit->arena, result);
    result->ending = message_new(commit->arena, ending);
    result->ending->reason = reason;
    result->ending->message = (char *)message;
    attempt_end(queue, commit, attempt, result);
}

void attempt_lose(Queue *queue, Commit *commit, Attempt *attempt, bool handed_back,
                  const char *cause)
{
    Job *job = attempt->job;
    Reason stop = attempt->stop;
    bool destructive = attempt->destructive;
    attempt_audit(job, commit,
                  (AuditEntry){.action = handed_back ? "attempt.return" : "attempt.lost"},
                  "worker=%s", key_id(&attempt->worker->key).text);
    leave(queue, commit, attempt, REASON(WORKER_LOST));
    job->losses += !handed_back;

    if (stop != REASON(NO_REASON)) {
        queue_finish_for(queue, commit, job, stop, NULL, BROKER_ACTOR);
    } else if (destructive) {
        queue_finish_for(
            queue, commit, job, REASON(WORKER_LOST),
            arena_printf(commit->arena,
                         "it had done something destructive, so it is not run again by "
                         "itself; see its trace, and then resume or retry it. It lost its "
                         "worker: %s",
                         cause),
            BROKER_ACTOR);
    } else if (job->losses > LOSSES_ALLOWED) {
        queue_finish_for(queue, commit, job, REASON(WORKER_LOST),
                         arena_printf(commit->arena, "it lost its worker %u times; last, %s",
                                      job->losses, cause),
                         BROKER_ACTOR);
    } else {
        job_set_state(job, STATE(QUEUED));
        queue_place(queue, commit, job, true);
    }
}
