/* One sandbox's cgroup, on either version.
 *
 * The memory cgroup is new for every job. On version 1 the other controllers' folders are kept for
 * the next sandbox in the same place: they hold only counters, which no job can read. */
#pragma once

#include "worker/sandbox/tree.h"

#include <sys/types.h>

typedef enum {
    COUNTER_CPU_US,
    COUNTER_PEAK_MEMORY_BYTES,
    COUNTER_OOM_KILLS,
    COUNTER_REFUSED_FORKS,
    COUNTER_COUNT
} Counter;

typedef struct {
    const Tree *tree;
    char name[12];
    bool kept; /* the folders that outlive a job exist */
    bool frozen;
    uint64_t cpu_us_before;
    uint64_t refused_forks_before;
} Cgroup;

void cgroup_init(Cgroup *cgroup, const Tree *tree, unsigned number);
CHECKED bool cgroup_create(Cgroup *cgroup, Fault *fault);

/* For when its last process has been reaped. */
void cgroup_release(Cgroup *cgroup);

/* Like fork(), but the child is the init of a new pid namespace. It must call cgroup_enter. */
pid_t cgroup_fork_init(const Cgroup *cgroup);
CHECKED bool cgroup_enter(const Cgroup *cgroup, Fault *fault);

/* Sets the limits and starts the counters from zero. Fails with errno EBUSY if the empty sandbox
 * already needs more memory than the limit. */
CHECKED bool cgroup_limit(Cgroup *cgroup, const SandboxLimits *limits, Fault *fault);

/* Before Linux 5.19, version 2 keeps no peak, and that counter gives the present use instead. */
CHECKED bool cgroup_count(const Cgroup *cgroup, Counter counter, uint64_t *ret_value, Fault *fault);

CHECKED bool cgroup_freeze(Cgroup *cgroup, bool frozen, Fault *fault);

/* Freezing takes a moment: whether every process has stopped. */
bool cgroup_is_still(const Cgroup *cgroup);

/* Kills `init` and with it every other process, frozen or not, and lets them die at full speed. */
void cgroup_kill(Cgroup *cgroup, pid_t init);
