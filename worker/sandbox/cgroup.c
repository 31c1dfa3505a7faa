#include "worker/sandbox/cgroup.h"

#include "worker/sandbox/descriptor.h"
#include "worker/sandbox/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/sched.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The period is the kernel's default, and the quota's floor is the least that it accepts. */
enum {
    PERIOD_US = 100000,
    MIN_QUOTA_US = 1000,
    MAX_PIDS = 1 << 22,
    FILE_PATH_SIZE = 64
};

typedef struct {
    Controller controller;
    const char *file[2]; /* on version 1, and on version 2 */
    const char *key[2];
} Control;

static const Control counters[COUNTER_COUNT] = {
    [COUNTER_CPU_US] = {CONTROLLER_CPUACCT, {"cpuacct.usage", "cpu.stat"}, {NULL, "usage_usec"}},
    [COUNTER_PEAK_MEMORY_BYTES] = {CONTROLLER_MEMORY, {"memory.max_usage_in_bytes", "memory.peak"}},
    [COUNTER_OOM_KILLS] = {CONTROLLER_MEMORY,
                           {"memory.oom_control", "memory.events"},
                           {"oom_kill", "oom_kill"}},
    [COUNTER_REFUSED_FORKS] = {CONTROLLER_PIDS, {"pids.events", "pids.events"}, {"max", "max"}},
};
static const Control memory_now = {CONTROLLER_MEMORY, {"memory.usage_in_bytes", "memory.current"}};
static const Control memory_limit = {CONTROLLER_MEMORY, {"memory.limit_in_bytes", "memory.max"}};
static const Control swap_limit = {CONTROLLER_MEMORY,
                                   {"memory.memsw.limit_in_bytes", "memory.swap.max"}};
static const Control pids_limit = {CONTROLLER_PIDS, {"pids.max", "pids.max"}};
static const Control cpu_quota = {CONTROLLER_CPU, {"cpu.cfs_quota_us", "cpu.max"}};
static const Control freezer = {CONTROLLER_FREEZER, {"freezer.state", "cgroup.freeze"}};
static const Control stillness = {
    CONTROLLER_FREEZER, {"freezer.state", "cgroup.events"}, {"FROZEN", "frozen 1"}};
static const Control killer = {CONTROLLER_FREEZER, {NULL, "cgroup.kill"}};

static bool is_v1(const Cgroup *cgroup)
{
    return cgroup->tree->version == 1;
}

static const char *file_of(const Cgroup *cgroup, const Control *control)
{
    return control->file[!is_v1(cgroup)];
}

static bool set_text(const Cgroup *cgroup, const Control *control, const char *text, Fault *fault)
{
    char path[FILE_PATH_SIZE];
    snprintf(path, sizeof path, "%s/%s", cgroup->name, file_of(cgroup, control));
    return file_write(tree_folder(cgroup->tree, control->controller), path, text) ||
           fault_errno(fault, "set the cgroup's %s to %s", file_of(cgroup, control), text);
}

static bool set_number(const Cgroup *cgroup, const Control *control, uint64_t value, Fault *fault)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    return set_text(cgroup, control, text, fault);
}

static bool get_number(const Cgroup *cgroup, const Control *control, uint64_t *value, Fault *fault)
{
    char path[FILE_PATH_SIZE];
    snprintf(path, sizeof path, "%s/%s", cgroup->name, file_of(cgroup, control));
    return file_read_number(tree_folder(cgroup->tree, control->controller), path,
                            control->key[!is_v1(cgroup)], value) ||
           fault_errno(fault, "read the cgroup's %s", file_of(cgroup, control));
}

void cgroup_init(Cgroup *cgroup, const Tree *tree, unsigned number)
{
    *cgroup = (Cgroup){.tree = tree};
    snprintf(cgroup->name, sizeof cgroup->name, "%u", number);
}

bool cgroup_create(Cgroup *cgroup, Fault *fault)
{
    const Tree *tree = cgroup->tree;
    for (size_t i = 0; i < tree->branch_count; i++) {
        bool fresh = i == tree->branch_of[CONTROLLER_MEMORY];
        if (cgroup->kept && !fresh)
            continue;
        int folder = tree->branches[i].folder;
        if (mkdirat(folder, cgroup->name, 0755) == 0)
            continue;
        if (errno != EEXIST || unlinkat(folder, cgroup->name, AT_REMOVEDIR) < 0 ||
            mkdirat(folder, cgroup->name, 0755) < 0)
            return fault_errno(fault, "make a cgroup");
    }
    cgroup->kept = true;
    return true;
}

void cgroup_release(Cgroup *cgroup)
{
    Fault ignored;
    if (!cgroup_freeze(cgroup, false, &ignored))
        cgroup->kept = cgroup->frozen = false;
    /* If this fails, cgroup_create or tree_close tries again. */
    unlinkat(tree_folder(cgroup->tree, CONTROLLER_MEMORY), cgroup->name, AT_REMOVEDIR);
}

pid_t cgroup_fork_init(const Cgroup *cgroup)
{
    if (is_v1(cgroup))
        return (pid_t)syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, NULL, NULL, NULL, 0);

    /* Moving a process afterwards would wait for an RCU grace period: many milliseconds. */
    AUTO_CLOSE int folder = openat(tree_folder(cgroup->tree, CONTROLLER_MEMORY), cgroup->name,
                                   O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct clone_args arguments = {
        .flags = CLONE_NEWPID | CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = folder};
    return folder < 0 ? -1 : (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
}

bool cgroup_enter(const Cgroup *cgroup, Fault *fault)
{
    if (!is_v1(cgroup))
        return true;

    /* A thread that moves itself alone is spared the global lock behind cgroup.procs. */
    char path[FILE_PATH_SIZE];
    snprintf(path, sizeof path, "%s/tasks", cgroup->name);
    for (size_t i = 0; i < cgroup->tree->branch_count; i++)
        if (!file_write(cgroup->tree->branches[i].folder, path, "0"))
            return fault_errno(fault, "join a cgroup");
    return true;
}

static bool lift_quota(const Cgroup *cgroup, Fault *fault)
{
    return set_text(cgroup, &cpu_quota, is_v1(cgroup) ? "-1" : "max", fault);
}

static bool limit_cores(const Cgroup *cgroup, uint32_t millicores, Fault *fault)
{
    uint64_t quota_us = (uint64_t)millicores * PERIOD_US / 1000;
    if (set_number(cgroup, &cpu_quota, quota_us < MIN_QUOTA_US ? MIN_QUOTA_US : quota_us, fault))
        return true;
    /* Version 1 refuses a quota above an ancestor's, which then is the tighter limit anyway. */
    return is_v1(cgroup) && errno == EINVAL && lift_quota(cgroup, fault);
}

static bool limit_memory(const Cgroup *cgroup, uint64_t bytes, Fault *fault)
{
    /* Version 1 limits memory and swap together; version 2 limits swap alone. */
    return set_number(cgroup, &memory_limit, bytes, fault) &&
           (!cgroup->tree->limits_swap ||
            set_number(cgroup, &swap_limit, is_v1(cgroup) ? bytes : 0, fault));
}

bool cgroup_limit(Cgroup *cgroup, const SandboxLimits *limits, Fault *fault)
{
    uint64_t with_init = limits->processes < MAX_PIDS ? limits->processes + 1 : MAX_PIDS;
    cgroup->cpu_us_before = cgroup->refused_forks_before = 0;
    return cgroup_count(cgroup, COUNTER_CPU_US, &cgroup->cpu_us_before, fault) &&
           cgroup_count(cgroup, COUNTER_REFUSED_FORKS, &cgroup->refused_forks_before, fault) &&
           set_number(cgroup, &pids_limit, with_init, fault) &&
           limit_cores(cgroup, limits->millicores, fault) &&
           limit_memory(cgroup, limits->memory_bytes, fault);
}

bool cgroup_count(const Cgroup *cgroup, Counter counter, uint64_t *ret_value, Fault *fault)
{
    uint64_t value;
    if (!get_number(cgroup, &counters[counter], &value, fault))
        return counter == COUNTER_PEAK_MEMORY_BYTES && errno == ENOENT &&
               get_number(cgroup, &memory_now, ret_value, fault);

    if (counter == COUNTER_CPU_US)
        value = (is_v1(cgroup) ? value / 1000 : value) - cgroup->cpu_us_before;
    if (counter == COUNTER_REFUSED_FORKS)
        value -= cgroup->refused_forks_before;
    *ret_value = value;
    return true;
}

bool cgroup_freeze(Cgroup *cgroup, bool frozen, Fault *fault)
{
    static const char *const states[2][2] = {{"THAWED", "FROZEN"}, {"0", "1"}};
    if (cgroup->frozen != frozen &&
        !set_text(cgroup, &freezer, states[!is_v1(cgroup)][frozen], fault))
        return false;
    cgroup->frozen = frozen;
    return true;
}

bool cgroup_is_still(const Cgroup *cgroup)
{
    char path[FILE_PATH_SIZE], text[64];
    snprintf(path, sizeof path, "%s/%s", cgroup->name, file_of(cgroup, &stillness));
    return file_read(tree_folder(cgroup->tree, stillness.controller), path, text, sizeof text) &&
           strstr(text, stillness.key[!is_v1(cgroup)]);
}

void cgroup_kill(Cgroup *cgroup, pid_t init)
{
    /* The death of init is what ends the job. The other steps only make that prompt. */
    Fault ignored;
    kill(init, SIGKILL);
    if (!is_v1(cgroup))
        set_text(cgroup, &killer, "1", &ignored);
    else if (cgroup->frozen)
        tree_kill_frozen(tree_folder(cgroup->tree, CONTROLLER_FREEZER), cgroup->name);
    if (cgroup_freeze(cgroup, false, &ignored))
        lift_quota(cgroup, &ignored);
}
