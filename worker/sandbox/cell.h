/* A place for one sandbox at a time, with its own user id and cgroup, and the life of the sandbox
 * in it as the launcher sees it. Times are microseconds on CLOCK_MONOTONIC, and are passed in. */
#pragma once

#include "worker/sandbox/helpers.h"
#include "worker/sandbox/init.h"
#include "worker/sandbox/outbox.h"
#include "worker/sandbox/site.h"

typedef enum {
    CELL_EMPTY,
    CELL_SPARE,   /* built, or being built, and waiting for a job */
    CELL_RUNNING, /* the worker is owed an ENDED notice */
    CELL_ENDED,   /* nothing of the job runs; init is waiting to be dismissed */
    CELL_CLOSING, /* init or a helper has yet to be reaped */
    CELL_VACATED, /* only its cgroup and network namespace are left */
} CellState;

typedef enum {
    SNAPSHOT_NONE,
    SNAPSHOT_FREEZING,
    SNAPSHOT_READING,
} SnapshotState;

/* What is known of one job. */
typedef struct {
    Order order;
    bool is_trial;
    bool stopping; /* for `stop_cause` */
    EndCause stop_cause;
    Fault fault;
    int64_t running_since_us; /* while not frozen */
    int64_t ran_before_us;
    int64_t check_at_us;
    uint64_t checked_cpu_us;
    int64_t kill_at_us;
    bool killed;
    SandboxUsage usage;
    bool wants_snapshot; /* once the workspace is filled, and the last reader has been reaped */
    SnapshotState snapshot;
    int64_t snapshot_since_us, still_check_at_us; /* while freezing */
} Stay;

typedef struct {
    CellState state;
    Site *site;
    Outbox *outbox;
    Cgroup cgroup;
    Network network;
    pid_t init;
    int control;
    Helpers helpers;
    Stay stay;
} Cell;

void cell_init(Cell *cell, Site *site, Outbox *outbox, unsigned number);

/* EMPTY to SPARE. The caller watches `control` and calls cell_hear when it is readable. */
CHECKED bool cell_build(Cell *cell, Fault *fault);

/* SPARE to RUNNING. Takes the harvest out of `passed`; the rest stay the caller's. */
void cell_start(Cell *cell, const Order *order, PacketFds *passed, int64_t now_us);

/* Takes a SPARE through every step of a job but the command, and waits for the outcome. */
CHECKED bool cell_try(Cell *cell, int64_t now_us, Fault *fault);

/* For a RUNNING cell: the orders that name it, a survey, and the passing of time. cell_tick is due
 * at the time that cell_due returns. */
void cell_obey(Cell *cell, const Order *order, int64_t now_us);
void cell_survey(Cell *cell, int64_t now_us);
int64_t cell_due(const Cell *cell);
void cell_tick(Cell *cell, int64_t now_us);

/* For when the network's listener is readable. */
void cell_dialled(Cell *cell);

void cell_hear(Cell *cell, int64_t now_us);
void cell_reaped(Cell *cell, pid_t pid, int64_t now_us);

/* The steps of teardown, for when there is nothing more urgent: ENDED to CLOSING, and VACATED to
 * EMPTY. */
void cell_dismiss(Cell *cell);
void cell_clear(Cell *cell, int64_t now_us);

/* Kills whatever is in the cell, with no notice. For shutting down. */
void cell_abandon(Cell *cell);
