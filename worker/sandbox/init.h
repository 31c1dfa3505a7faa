/* Process 1 of a sandbox. It builds the sandbox as root, waits for a job, gives up root, starts the
 * command, reaps, and tells the launcher how it ended. The launcher enforces every limit from
 * outside, and does not depend on init to do so.
 *
 * They talk over a packet socket, the control socket, that no process of the job ever holds. */
#pragma once

#include "worker/sandbox/cgroup.h"
#include "worker/sandbox/filter.h"
#include "worker/sandbox/identity.h"
#include "worker/sandbox/root.h"

#include <time.h>

/* The descriptors that come with the job. */
enum {
    INIT_FEED,
    INIT_STDOUT,
    INIT_STDERR,
    INIT_NETWORK,
    INIT_FD_COUNT
};

/* The first packet brings the job. Any later one asks for SIGTERM to be sent to its processes. */
typedef struct {
    uint64_t disk_bytes;
    uint32_t wants_workspace;
    uint32_t is_trial;              /* stop short of reading a command, and report an exit with 0 */
    uint32_t restores, dates_files; /* as in Order */
} InitOrder;

typedef enum {
    INIT_WORKSPACE, /* comes with a descriptor of the workspace, before the feed is read */
    INIT_FILLED,    /* likewise, after that and just before the command starts */
    INIT_ENDED,     /* no other process is left; init exits once the control socket closes */
} InitReportKind;

typedef struct {
    uint32_t kind;
    uint32_t disk_was_full;
    struct timespec at;
    SandboxEnd end;
    Fault fault;
} InitReport;

typedef struct {
    int control;
    const Cgroup *cgroup;
    const SharedFolders *shared;
    const JobFilter *filter;
    Identity identity;
} InitPlan;

/* For the child of cgroup_fork_init. */
_Noreturn void init_run(const InitPlan *plan);
