/* An attempt's /workspace as the worker keeps track of it: what it starts with, its checkpoints,
 * and what the job has changed by the end. */
#pragma once

#include "worker/workspace/baseline.h"
#include "worker/workspace/saver.h"

typedef struct Workspace Workspace;

/* What a workspace is filled with. */
typedef struct {
    const Paddock__File *archive; /* of a checkpoint, or NULL */
    size_t file_count;            /* of the spec's files: all or none */
} Filling;

/* For the sandbox's plan. */
bool workspace_needs_dates(const Paddock__JobSpec *spec, Filling filling);

/* The gate, the sandbox and the archive outlast it. */
Workspace *workspace_new(Gate *gate, Sandbox *sandbox, Filling filling);
void workspace_free(Workspace *workspace);

/* For whoever restores the checkpoint, until the job is dead. */
Baseline *workspace_baseline(Workspace *workspace);

/* The job asks for a checkpoint. */
void workspace_ask(Workspace *workspace);

/* Someone is waiting for the job to end: drop a checkpoint that is under way when it does, and be
 * quick about the changes. */
void workspace_hurry(Workspace *workspace);

/* The job is dead. */
void workspace_end(Workspace *workspace);

/*
 * After that, records the changes and then takes a last checkpoint for `cause`, unless that is
 * NO_CAUSE. Call it whenever the gate's `wake` has been activated, until it is true.
 */
bool workspace_settle(Workspace *workspace, Paddock__Checkpoint__Cause cause);

/* A sentence about a last checkpoint that could not be saved, or NULL. */
const char *workspace_remark(const Workspace *workspace);
