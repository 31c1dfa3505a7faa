#include "worker/attempt/attempt.h"

#include "common/base/log.h"
#include "proto/rules/job_spec.h"
#include "worker/attempt/ending.h"
#include "worker/attempt/environment.h"
#include "worker/attempt/errand.h"
#include "worker/attempt/input.h"
#include "worker/attempt/outputs.h"
#include "worker/attempt/secrets.h"
#include "worker/attempt/transcript.h"
#include "worker/gateway/call.h"
#include "worker/gateway/front.h"

#define NO_REASON PADDOCK__ENDING__REASON__NO_REASON
#define CANCELLED PADDOCK__ENDING__REASON__CANCELLED
#define WORKER_LOST PADDOCK__ENDING__REASON__WORKER_LOST

typedef enum {
    ATTEMPT_RUNNING,
    ATTEMPT_STORING,
    ATTEMPT_REPORTED
} AttemptState;

/* Which report an answer is for. */
enum {
    FULL_REPORT,
    BARE_REPORT
};

struct Attempt {
    const AttemptHost *host;
    AttemptState state;
    Scope scope;
    Arena *arena;
    const char *job;
    Paddock__JobSpec *spec;
    Manifest manifest;
    Secrets secrets;
    Permit permit;
    Paddock__Ending__Reason stop; /* that the broker asked for */
    uint32_t reported_log_chunks;

    Gate gate;

    /* All NULL if the job could not be started. It has a sandbox or an errand, never both. */
    Transcript *transcript;
    Errand *errand;
    Sandbox *sandbox;
    Input *input;
    Outputs *outputs;
    Workspace *workspace;
    Front *front; /* from the job's first connection */
};

/* Everything that holds the job's content or its secrets. */
static void release_content(Attempt *attempt)
{
    g_clear_pointer(&attempt->front, front_free);
    g_clear_pointer(&attempt->input, input_free);
    g_clear_pointer(&attempt->workspace, workspace_free);
    gate_clear(&attempt->gate);
    g_clear_pointer(&attempt->transcript, transcript_free);
    g_clear_pointer(&attempt->outputs, outputs_free);
    secrets_wipe(&attempt->secrets);
}

static Paddock__Measure *measure(const Attempt *attempt, Arena *arena)
{
    Paddock__Measure *measure = message_new(arena, measure);
    if (attempt->sandbox) {
        const SandboxUsage *usage = &sandbox_status(attempt->sandbox)->usage;
        measure->cpu_us = (int64_t)usage->cpu_us;
        measure->wall_us = (int64_t)usage->wall_us;
        measure->peak_memory_bytes = (int64_t)usage->peak_memory_bytes;
    } else if (attempt->errand) {
        measure->wall_us = errand_wall_us(attempt->errand);
    }
    return measure;
}

static Paddock__Ending *new_ending(const Attempt *attempt, Arena *arena)
{
    if (attempt->scope.failure == NO_REASON && attempt->errand)
        return message_copy(arena, &errand_ending(attempt->errand)->base);
    if (attempt->scope.failure == NO_REASON)
        return ending_describe(arena, sandbox_status(attempt->sandbox), &attempt->manifest,
                               attempt->stop);
    Paddock__Ending *ending = message_new(arena, ending);
    ending->reason = attempt->scope.failure;
    ending_remark(arena, ending, attempt->scope.error.message);
    return ending;
}

static Paddock__Report *new_report(const Attempt *attempt, Arena *arena)
{
    Paddock__Report *report = message_new(arena, report);
    report->worker = link_identity(attempt->host->link);
    report->lease = attempt->scope.lease;
    report->measure = measure(attempt, arena);
    report->ending = new_ending(attempt, arena);
    /* Such a message is about the host, and never quotes the job. */
    if (report->ending->reason == WORKER_LOST)
        log_warning("job %s: %s", attempt->job, report->ending->message);
    return report;
}

static void on_report_answered(void *caller, uint32_t which, const void *reply, const Error *err)
{
    (void)reply;
    Attempt *attempt = caller;
    if (!err || which == BARE_REPORT) {
        attempt->host->finished(attempt->host->context, attempt->scope.lease);
        return;
    }
    /* Just dropping the attempt would have the broker send its lease again, without end. Its words
     * are left out because they may quote a path of the job's. */
    Error refusal;
    error_write(&refusal, err->code, "%s", error_code_name(err->code));
    scope_fail(&attempt->scope, WORKER_LOST, "the broker refused the result", &refusal);
    g_autoptr(Arena) arena = arena_new();
    link_call(attempt->host->link, OP_REPORT, &new_report(attempt, arena)->base, on_report_answered,
              attempt, BARE_REPORT);
}

static void send_report(Attempt *attempt)
{
    g_autoptr(Arena) arena = arena_new();
    Paddock__Report *report = new_report(attempt, arena);
    if (attempt->transcript)
        transcript_report(attempt->transcript, arena, report);
    if (attempt->outputs && attempt->scope.failure == NO_REASON)
        ending_remark(arena, report->ending, outputs_report(attempt->outputs, report));
    if (attempt->workspace)
        ending_remark(arena, report->ending, workspace_remark(attempt->workspace));
    gate_finish(&attempt->gate, arena, report);
    link_call(attempt->host->link, OP_REPORT, &report->base, on_report_answered, attempt,
              FULL_REPORT);

    attempt->state = ATTEMPT_REPORTED;
    attempt->reported_log_chunks = report->log_chunks;
    release_content(attempt);
}

static bool settle_workspace(Attempt *attempt)
{
    g_autoptr(Arena) arena = arena_new();
    return workspace_settle(attempt->workspace,
                            ending_checkpoint_cause(new_ending(attempt, arena), attempt->spec,
                                                    attempt->gate.met_ceiling));
}

/* In this order, as the last checkpoint takes the outputs' place in the window of chunks. */
static bool is_settled(Attempt *attempt)
{
    return (!attempt->transcript || transcript_is_settled(attempt->transcript)) &&
           (!attempt->outputs || outputs_are_settled(attempt->outputs)) &&
           (!attempt->workspace || settle_workspace(attempt)) && gate_settle(&attempt->gate);
}

static bool is_awaited(Paddock__Ending__Reason stop)
{
    return stop == CANCELLED || stop == PADDOCK__ENDING__REASON__HALTED;
}

/* Whoever cancels a job or limits its time is waiting for it to end. */
static void abandon_calls(Attempt *attempt)
{
    bool hurries =
        is_awaited(attempt->stop) ||
        (attempt->sandbox && sandbox_status(attempt->sandbox)->end.cause == END_WALL_LIMIT);
    if (attempt->front)
        front_close(attempt->front, hurries ? CALL_HURRY_US : CALL_PATIENCE_US);
}

static void on_ended(void *context)
{
    Attempt *attempt = context;
    attempt->state = ATTEMPT_STORING;
    g_clear_pointer(&attempt->input, input_free);
    abandon_calls(attempt);
    if (attempt->workspace)
        workspace_end(attempt->workspace);
    transcript_end(attempt->transcript);
}

static void stop_job(Attempt *attempt, Paddock__Ending__Reason reason)
{
    if (attempt->errand)
        errand_stop(attempt->errand, reason);
    else if (reason == CANCELLED)
        sandbox_terminate(attempt->sandbox);
    else
        sandbox_kill(attempt->sandbox);
    g_clear_pointer(&attempt->input, input_free);
}

static void on_wake(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    Attempt *attempt = context;
    bool is_running = attempt->state == ATTEMPT_RUNNING;
    if (is_running && attempt->errand && errand_ending(attempt->errand))
        on_ended(attempt);
    else if (is_running && attempt->scope.failure != NO_REASON)
        stop_job(attempt, attempt->scope.failure);
    else if (is_running && attempt->errand)
        errand_resume(attempt->errand);
    else if (attempt->state == ATTEMPT_STORING && is_settled(attempt))
        send_report(attempt);
}

static void on_dialled(void *context, int listener)
{
    Attempt *attempt = context;
    attempt->front = front_new(&attempt->gate, listener);
}

static void tell(void *context, const char *sentence)
{
    transcript_tell(((Attempt *)context)->transcript, sentence);
}

static void fail(void *context, Paddock__Ending__Reason reason, const char *what, const Error *err)
{
    scope_fail(&((Attempt *)context)->scope, reason, what, err);
}

static void on_checkpoint_asked(void *context)
{
    workspace_ask(((Attempt *)context)->workspace);
}

static SandboxLimits sandbox_limits(const Paddock__Limits *limits)
{
    return (SandboxLimits){
        .wall_us = limits->wall->micros,
        .cpu_us = limits->cpu->micros,
        .memory_bytes = limits->memory->bytes,
        .disk_bytes = limits->disk->bytes,
        .millicores = limits->cores->millionths / 1000,
        .processes = limits->processes->value,
    };
}

static bool start_sandbox(Attempt *attempt, const Paddock__Lease *lease, Error *err)
{
    Paddock__JobSpec *spec = attempt->spec;
    Manifest *manifest = &attempt->manifest;
    *manifest = manifest_make(attempt->arena, spec, lease);
    SandboxPlan plan = {lease->tenant,
                        sandbox_limits(spec->limits),
                        attempt->permit,
                        spec->outputs,
                        spec->n_outputs,
                        on_ended,
                        attempt,
                        on_dialled,
                        .restores = manifest->filling.archive != NULL,
                        .dates_files = workspace_needs_dates(spec, manifest->filling)};
    SandboxStreams streams;
    if (!sandbox_start(attempt->host->isolation, &plan, &attempt->sandbox, &streams, err))
        return false;

    Scope *scope = &attempt->scope;
    char **variables = environment_build(attempt->arena, lease, spec, attempt->secrets.variables,
                                         attempt->gate.routes);
    attempt->workspace = workspace_new(&attempt->gate, attempt->sandbox, manifest->filling);
    attempt->input = input_start(scope, streams.feed, manifest,
                                 manifest_add_variables(attempt->arena, manifest, variables),
                                 workspace_baseline(attempt->workspace));
    attempt->transcript =
        transcript_start(scope, streams.out, streams.err, spec->limits->output->bytes);
    if (streams.harvest >= 0)
        attempt->outputs = outputs_start(scope, streams.harvest);
    return true;
}

static bool open_secrets(const Attempt *attempt, Bytes sealed, Secrets *secrets, Error *err)
{
    return secrets_open(secrets, sealed, attempt->scope.lease, link_keys(attempt->host->link),
                        g_get_real_time(), err);
}

static bool launch(Attempt *attempt, const Paddock__Lease *lease, Error *err)
{
    if (!job_spec_unpack(attempt->arena, lease->spec, &attempt->spec, err) ||
        !open_secrets(attempt, lease->secrets, &attempt->secrets, err))
        return false;

    Scope *scope = &attempt->scope;
    scope->masks = attempt->secrets.masks;
    attempt->gate = (Gate){attempt->host->gateway,
                           scope->lease,
                           arena_strdup(attempt->arena, lease->tenant),
                           attempt->secrets.masks,
                           tell,
                           attempt,
                           scope->wake,
                           fail,
                           on_checkpoint_asked,
                           .deadline_us = attempt->permit.deadline_us};
    scope->gate = &attempt->gate;
    gate_open(&attempt->gate, attempt->spec, lease);
    if (attempt->secrets.bundle && attempt->spec->n_routes > 0)
        gate_set_routes(&attempt->gate, attempt->secrets.bundle);
    if (!job_spec_is_call(attempt->spec))
        return start_sandbox(attempt, lease, err);

    attempt->transcript = transcript_start(scope, -1, -1, attempt->spec->limits->output->bytes);
    attempt->errand =
        errand_start(&attempt->gate, attempt->transcript, attempt->spec, attempt->permit);
    return true;
}

Attempt *attempt_start(const AttemptHost *host, const Paddock__Lease *lease)
{
    Attempt *attempt = g_new(Attempt, 1);
    *attempt = (Attempt){
        .host = host,
        .scope = {host->base, host->link, lease->grant->lease,
                  .wake = event_new(host->base, -1, 0, on_wake, attempt)},
        .arena = arena_new(),
        .permit = {lease->grant->deadline_us, lease->grant->allowance_us},
    };
    attempt->job = arena_strdup(attempt->arena, lease->job);

    Error err;
    if (launch(attempt, lease, &err)) {
        attempt_grant(attempt, lease->grant);
    } else {
        attempt->state = ATTEMPT_STORING;
        scope_fail(&attempt->scope, WORKER_LOST, "cannot start the job", &err);
    }
    return attempt;
}

void attempt_free(Attempt *attempt)
{
    sandbox_free(attempt->sandbox);
    errand_free(attempt->errand);
    release_content(attempt);
    link_forget(attempt->host->link, attempt);
    event_free(attempt->scope.wake);
    arena_free(attempt->arena);
    g_free(attempt);
}

/* If they are no good, the old ones serve until they expire. */
static void renew_secrets(Attempt *attempt, Bytes sealed)
{
    Secrets renewed;
    Error err;
    if (open_secrets(attempt, sealed, &renewed, &err))
        gate_set_routes(&attempt->gate, renewed.bundle);
    else
        log_warning("job %s: %s", attempt->job, err.message);
    secrets_wipe(&renewed);
}

static void renew_permit(Attempt *attempt, const Paddock__Grant *grant)
{
    /* Grants can overtake each other. */
    Permit *permit = &attempt->permit;
    if (grant->deadline_us <= permit->deadline_us && grant->allowance_us <= permit->allowance_us)
        return;
    permit->deadline_us = MAX(permit->deadline_us, grant->deadline_us);
    permit->allowance_us = MAX(permit->allowance_us, grant->allowance_us);
    gate_permit(&attempt->gate, permit->deadline_us);
    if (attempt->errand)
        errand_renew(attempt->errand, *permit);
    else
        sandbox_renew(attempt->sandbox, *permit);
}

void attempt_grant(Attempt *attempt, const Paddock__Grant *grant)
{
    if (attempt->gate.recorder)
        gate_set_deny(&attempt->gate, grant->deny);
    if (is_awaited(grant->stop) && attempt->workspace)
        workspace_hurry(attempt->workspace);
    if (attempt->state == ATTEMPT_STORING && is_awaited(grant->stop) && attempt->front)
        front_close(attempt->front, CALL_HURRY_US);
    if (attempt->state != ATTEMPT_RUNNING)
        return;
    /* Before any renewal, which would let a frozen job run. A harder stop may follow a cancel. */
    if (grant->stop != NO_REASON) {
        stop_job(attempt, grant->stop);
        if (attempt->stop == NO_REASON)
            attempt->stop = grant->stop;
    }
    if (grant->secrets.len > 0 && attempt->gate.routes)
        renew_secrets(attempt, grant->secrets);
    renew_permit(attempt, grant);
}

Paddock__Progress *attempt_progress(const Attempt *attempt, Arena *arena)
{
    Paddock__Progress *progress = message_new(arena, progress);
    progress->lease = attempt->scope.lease;
    progress->measure = measure(attempt, arena);
    progress->log_chunks =
        attempt->transcript ? transcript_chunks(attempt->transcript) : attempt->reported_log_chunks;
    return progress;
}
