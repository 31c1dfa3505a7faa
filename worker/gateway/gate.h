/*
 * One attempt's part of the gateway: its routes, its permit, its deny patterns, its trace, and the
 * calls that it has under way.
 */
#pragma once

#include "worker/gateway/gateway.h"
#include "worker/gateway/routes.h"
#include "worker/trace/recap.h"
#include "worker/trace/replay.h"

/* The owner sets the first group, leaves the rest zero, and calls gate_open. */
typedef struct {
    Gateway *gateway;
    uint64_t lease;
    const char *tenant;
    MaskSet *masks; /* NULL if the job has neither secrets nor routes */
    /* A sentence for the job's stderr, with no prefix or newline. */
    void (*tell)(void *context, const char *sentence);
    void *context;
    /* Activated whenever gate_settle may have become true, or the trace may have room again. */
    struct event *wake;
    /* The attempt is to be killed and reported with this reason, as scope_fail has it. */
    void (*fail)(void *context, Paddock__Ending__Reason reason, const char *what, const Error *err);
    /* The job asks for a checkpoint. It is not called again before gate_checkpointed. */
    void (*checkpoint)(void *context);

    const Paddock__JobSpec *spec;
    Recorder *recorder; /* the owner adds its checkpoints and file changes */
    Recap *recap;
    Replay *replay; /* NULL unless the job is one */
    Deny *deny;
    Patterns *patterns; /* those of `deny`; NULL without any */
    Routes *routes;
    int64_t deadline_us;
    GQueue steps;
    Bench bench;
    Petitioner petitioner;
    uint32_t last_call, last_exchange;
    bool told_of_shrinking;
    bool met_ceiling; /* a call was refused with 402, so a failure will count as a stop */

    GQueue tools;               /* the latest that were permitted */
    GQueue savers, next_savers; /* who wait for this checkpoint, and for the one after */
    bool is_saving;

    /* Only of a prompt job. */
    Arena *arena;
    const char *corrections;
    Paddock__Turn **turns;
    size_t turn_count;
    const char *answer; /* for its conversation */
} Gate;

/* Before the job starts. The spec outlives the gate. It takes the `deny` of the lease's grant. */
void gate_open(Gate *gate, const Paddock__JobSpec *spec, const Paddock__Lease *lease);

/* After every call has been freed. The gate need not have been opened. */
void gate_clear(Gate *gate);

/* Replaces the routes, unless the bundle is older than theirs. */
void gate_set_routes(Gate *gate, const Paddock__SecretBundle *bundle);

/* With the `deny` of each grant until the report. NULL changes nothing. */
void gate_set_deny(Gate *gate, const Paddock__DenyPatterns *deny);

/* No call is opened or sent after this time, on CLOCK_MONOTONIC, until it is moved. */
void gate_permit(Gate *gate, int64_t deadline_us);

/*
 * Answers `checkpoint`, from within it or later, with one of the two. It need not be called once
 * the job is dead, and does nothing if nobody waits. It adds no Checkpoint event to the trace.
 */
void gate_checkpointed(Gate *gate, const Paddock__Checkpoint *checkpoint, const Error *err);

/*
 * For when the job is dead: whether every call has ended and the trace is stored. If so, a report
 * may follow, with no event added in between. So ask this last, when all else has settled.
 */
bool gate_settle(Gate *gate);

/*
 * Last before the report is sent, when its ending is complete. Adds the trace with its Exit event,
 * a replay's verdict, the worker's part of the summary, and a conversation's answer. It does
 * nothing if the gate was not opened.
 */
void gate_finish(Gate *gate, Arena *arena, Paddock__Report *report);

/* Whether the holder of the seat may turn to the broker now. */
bool gate_admits(const Gate *gate, const Seat *seat);

/*
 * Work under way, which keeps the gate from settling. It is run from the event loop to look again
 * at what it waits for: when it asks to be, and when the permit, the trace or a replay has moved
 * on.
 */
typedef struct {
    GList node;
    Gate *gate;
    struct event *event;
    void (*run)(void *context);
    void *context;
} Step;

void step_init(Step *step, Gate *gate, void (*run)(void *context), void *context);
void step_clear(Step *step);
void step_soon(Step *step);
