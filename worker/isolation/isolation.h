/*
 * Where jobs run: all that the rest of the worker knows of sandboxes. Behind it is the launcher, a
 * child process. Limits, permits, endings and the layout of the streams are in protocol.h.
 */
#pragma once

#include <event2/event.h>
#include <glib.h>

#include "common/base/error.h"
#include "worker/sandbox/protocol.h"

typedef struct Isolation Isolation;
typedef struct Sandbox Sandbox;

typedef struct {
    const char *launcher; /* the program's path */
    unsigned slots;
    char *const *mounts; /* host folders to show read-only; ends with NULL */
} IsolationConfig;

/* Each is called from the event loop, and must not close the isolation. */
typedef struct {
    void (*surveyed)(void *context);
    void (*frozen)(void *context); /* some sandbox has reached the end of its permit */
    void (*lost)(void *context);   /* the launcher died, and every sandbox with it */
    void *context;
} IsolationEvents;

/* Blocks until a trial sandbox has worked. If the host cannot do, the error says what to change. */
MUST_CHECK bool isolation_open(struct event_base *base, const IsolationConfig *config,
                               IsolationEvents events, Isolation **ret_isolation, Error *err);

/* Returns once nothing is left on the host. Free every sandbox first. */
void isolation_close(Isolation *isolation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Isolation, isolation_close)

const HostFacts *isolation_host(const Isolation *isolation);

/* Brings every sandbox's usage up to date, and then calls `surveyed`. */
void isolation_survey(Isolation *isolation);

typedef struct {
    const char *tenant;
    SandboxLimits limits;
    Permit permit;
    char *const *outputs; /* patterns */
    size_t output_count;
    /* Called once, when the job is dead and all that it printed is in the streams. */
    void (*ended)(void *context);
    void *context;
    /* Called at the job's first connection to SANDBOX_GATEWAY_PORT, which waits in the listener.
     * The callee owns that. With NULL, connections are refused. */
    void (*dialled)(void *context, int listener);
    bool restores, dates_files; /* as in Order */
} SandboxPlan;

/* The caller's ends, which do not block. `harvest` is -1 if the plan has no outputs. */
typedef struct {
    int feed, out, err, harvest;
} SandboxStreams;

typedef struct {
    SandboxUsage usage;
    bool has_ended;
    SandboxEnd end;
    char *fault;              /* with END_FAULT */
    WorkspaceState workspace; /* at the end */
} SandboxStatus;

/* The command starts once the caller has written the whole feed. */
MUST_CHECK bool sandbox_start(Isolation *isolation, const SandboxPlan *plan, Sandbox **ret_sandbox,
                              SandboxStreams *ret_streams, Error *err);

const SandboxStatus *sandbox_status(const Sandbox *sandbox);

/* These do nothing once the job has ended. */
void sandbox_renew(Sandbox *sandbox, Permit permit);
void sandbox_terminate(Sandbox *sandbox);
void sandbox_kill(Sandbox *sandbox);

/*
 * A reader is a socket on which to ask for the workspace's items: see worker/sandbox/item.h.
 *
 * sandbox_snapshot freezes the job and calls `taken` with one, which the callee owns, or with -1.
 * The job runs on when that is closed. If it ends first, only `ended` is called. One at a time.
 */
void sandbox_snapshot(Sandbox *sandbox, void (*taken)(void *context, int reader), void *context);

/* Of what an ended job left. The caller owns it. -1 if there are no files, or it could not start.
 */
int sandbox_take_reader(Sandbox *sandbox);

/* Kills the job if it still runs; `ended` is then never called. */
void sandbox_free(Sandbox *sandbox);
