#include "worker/sandbox/init.h"

#include "worker/sandbox/descriptor.h"
#include "worker/sandbox/feed.h"
#include "worker/sandbox/file.h"
#include "worker/sandbox/scratch.h"
#include "worker/sandbox/unpacking.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CONTROL_FD = 3,
    JOB_MAX_FILES = 65536,
    DISK_CHECK_MS = 1000,
    TICK_POLL_US = 250,
    MAX_TICK_POLLS = 200,
    SPAWN_STACK_SIZE = 1 << 16
};

typedef struct {
    int child_signals;
    Command command;
    pid_t command_pid;
    int exec_errno;
    bool terminating;
    InitReport report;
} Init;

/* Nothing of the launcher's stays open, not even its standard error. */
static bool keep_only_control(int control)
{
    return dup2(control, CONTROL_FD) >= 0 && close_range(CONTROL_FD + 1, ~0U, 0) == 0 &&
           fcntl(CONTROL_FD, F_SETFD, FD_CLOEXEC) == 0 && dup2(STDIN_FILENO, STDERR_FILENO) >= 0;
}

static bool cap_resource(int resource, rlim_t most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0)
        return false;
    limit.rlim_cur = limit.rlim_max = limit.rlim_max < most ? limit.rlim_max : most;
    return setrlimit(resource, &limit) == 0;
}

static bool prepare_process(Init *init)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    init->child_signals = signalfd(-1, &children, SFD_CLOEXEC);
    /* With no other signal blocked or handled, the kernel drops whatever a job sends to init.
     * A core limit of 1, unlike 0, also keeps a dump from the host's crash reporter. If the host
     * runs out of memory, jobs should go before the worker does. */
    return init->child_signals >= 0 && sigprocmask(SIG_SETMASK, &children, NULL) == 0 &&
           setsid() >= 0 && chdir(SANDBOX_WORKSPACE) == 0 &&
           cap_resource(RLIMIT_NOFILE, JOB_MAX_FILES) && cap_resource(RLIMIT_CORE, 1) &&
           file_write(AT_FDCWD, "/proc/self/oom_score_adj", "500");
}

static bool move_descriptor(int fd, int to, int flags)
{
    return dup3(fd, to, flags) >= 0 && close(fd) == 0;
}

/* Everything that can be done before the job is known. */
static bool build(Init *init, const InitPlan *plan, Fault *fault)
{
    bool entered = cgroup_enter(plan->cgroup, fault);
    if (!keep_only_control(plan->control) || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        _exit(EXIT_FAILURE);
    if (!entered)
        return false;
    if (unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP) < 0)
        return fault_errno(fault, "make the sandbox's namespaces");

    int settings;
    if (!scratch_mount(plan->shared, plan->identity, &settings, fault))
        return false;
    if (!move_descriptor(settings, FILTER_SCRATCH_FD, O_CLOEXEC) || !prepare_process(init))
        return fault_errno(fault, "prepare the sandbox's init");
    return filter_confine_job(plan->filter, fault);
}

static bool hand_over_workspace(InitReport report)
{
    AUTO_CLOSE int workspace = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return workspace >= 0 &&
           descriptor_send(CONTROL_FD, &report, sizeof report, &(PacketFds){{workspace}, 1}, 0);
}

/* The rest, which ends with root being given up. No byte of the job's has been read yet. */
static bool fit(const InitOrder *order, const PacketFds *passed, Identity identity, Fault *fault)
{
    if (!move_descriptor(passed->fds[INIT_NETWORK], FILTER_NETWORK_FD, O_CLOEXEC) ||
        setns(FILTER_NETWORK_FD, CLONE_NEWNET) < 0)
        return fault_errno(fault, "enter the sandbox's network namespace");
    if (!scratch_limit(FILTER_SCRATCH_FD, order->disk_bytes, fault))
        return false;
    if (close_range(FILTER_NETWORK_FD, FILTER_SCRATCH_FD, 0) < 0 ||
        !move_descriptor(passed->fds[INIT_STDOUT], STDOUT_FILENO, 0) ||
        !move_descriptor(passed->fds[INIT_STDERR], STDERR_FILENO, 0) ||
        (order->wants_workspace && !hand_over_workspace((InitReport){INIT_WORKSPACE})))
        return fault_errno(fault, "set up the job's descriptors");
    return identity_assume(identity, fault);
}

/* Shares init's memory, and init waits, until the exec. */
static int execute(void *context)
{
    Init *init = context;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(init->command.arguments[0], init->command.arguments);
    init->exec_errno = errno;
    _exit(EXIT_FAILURE);
}

static bool fail_start(Init *init, EndCause cause, int code)
{
    init->report.end.cause = cause;
    init->report.end.code = code;
    return false;
}

static bool read_feed(Init *init, const InitOrder *order, int feed)
{
    MadeFolder *folders = NULL;
    uint32_t *entry = &init->report.end.entry;
    if (order->restores && !unpacking_read(feed, &folders, entry))
        return fail_start(init, END_RESTORE_FAILED, errno);
    *entry = 0;
    if (!feed_read_command(feed, &init->command))
        return fail_start(init, END_EXEC_FAILED, errno);
    if (!feed_read_entries(feed, order->restores, entry))
        return fail_start(init, END_INPUT_FAILED, errno);
    unpacking_seal(folders);
    return true;
}

/* Until files' times have passed `moment`; not for long, in case the clock is set back. */
static void await_tick(const struct timespec *moment)
{
    struct timespec now;
    for (int i = 0; i < MAX_TICK_POLLS && clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0; i++) {
        if (now.tv_sec > moment->tv_sec ||
            (now.tv_sec == moment->tv_sec && now.tv_nsec > moment->tv_nsec))
            return;
        usleep(TICK_POLL_US);
    }
}

static bool fill_workspace(Init *init, const InitOrder *order, int feed)
{
    if (!read_feed(init, order, feed)) {
        init->report.disk_was_full = init->report.end.code == ENOSPC;
        return false;
    }
    InitReport report = {INIT_FILLED};
    clock_gettime(CLOCK_REALTIME, &report.at);
    if (order->dates_files)
        await_tick(&report.at);
    return hand_over_workspace(report) ||
           fault_errno(&init->report.fault, "hand over the workspace");
}

static bool start_command(Init *init)
{
    /* execvp searches the caller's PATH, and to run a script copies the arguments to its stack. */
    environ = init->command.variables;
    size_t stack_size = SPAWN_STACK_SIZE + init->command.argument_count * 2 * sizeof(char *);
    char *stack = malloc(stack_size);
    init->command_pid =
        stack ? clone(execute, stack + stack_size, CLONE_VM | CLONE_VFORK | SIGCHLD, init) : -1;
    if (init->command_pid < 0 || init->exec_errno != 0)
        return fail_start(init, END_EXEC_FAILED, init->command_pid < 0 ? errno : init->exec_errno);
    return true;
}

static void record_status(SandboxEnd *end, int status)
{
    end->cause = WIFEXITED(status) ? END_EXIT : END_SIGNAL;
    if (WIFEXITED(status))
        end->code = end->exit_code = WEXITSTATUS(status);
    else
        end->code = end->signal = WTERMSIG(status);
}

/* Returns whether any process is left. */
static bool reap(Init *init, int flags)
{
    pid_t pid;
    for (int status; (pid = waitpid(-1, &status, flags | __WALL)) > 0;) {
        if (pid == init->command_pid) {
            record_status(&init->report.end, status);
            init->command_pid = 0;
        }
    }
    return pid == 0;
}

static void obey(Init *init)
{
    InitOrder order;
    if (!descriptor_receive(CONTROL_FD, &order, sizeof order, NULL, 0))
        _exit(EXIT_FAILURE);
    init->terminating = true;
    kill(-1, SIGTERM);
    kill(-1, SIGCONT);
}

/* A job is over when its command is. But after SIGTERM a shell dies at once, while the program that
 * it started is still owed its grace. */
static void supervise(Init *init)
{
    struct pollfd watched[] = {{init->child_signals, POLLIN}, {CONTROL_FD, POLLIN}};
    bool populated = true;
    while (populated && (init->command_pid > 0 || init->terminating)) {
        if (poll(watched, COUNT_OF(watched), DISK_CHECK_MS) < 0)
            continue;
        init->report.disk_was_full |= scratch_is_full();
        if (watched[1].revents)
            obey(init);

        struct signalfd_siginfo signal;
        if (watched[0].revents && read(init->child_signals, &signal, sizeof signal) > 0)
            populated = reap(init, WNOHANG);
    }
    if (populated) {
        kill(-1, SIGKILL);
        reap(init, 0);
    }
}

static void run_job(Init *init, Identity identity)
{
    InitOrder order;
    PacketFds passed;
    if (!descriptor_receive(CONTROL_FD, &order, sizeof order, &passed, 0) ||
        passed.count != INIT_FD_COUNT)
        _exit(EXIT_FAILURE);
    if (!fit(&order, &passed, identity, &init->report.fault))
        return;

    if (order.is_trial)
        record_status(&init->report.end, 0);
    else if (fill_workspace(init, &order, passed.fds[INIT_FEED]) && start_command(init))
        supervise(init);
}

void init_run(const InitPlan *plan)
{
    Init init = {.report = {.kind = INIT_ENDED, .end = {.cause = END_FAULT, .exit_code = -1}}};
    if (build(&init, plan, &init.report.fault))
        run_job(&init, plan->identity);

    /* Exiting tears the sandbox down, which is work that should not compete with the report. */
    InitOrder late;
    if (descriptor_send(CONTROL_FD, &init.report, sizeof init.report, NULL, 0))
        while (descriptor_receive(CONTROL_FD, &late, sizeof late, NULL, 0))
            continue;
    _exit(EXIT_SUCCESS);
}
