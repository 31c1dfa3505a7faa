#include "worker/sandbox/cell.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

/* How often a running job's counters are read. Near its cpu limit they are read sooner. */
enum {
    CHECK_INTERVAL_US = 100000,
    MIN_CHECK_INTERVAL_US = 2000,
    FREEZING_PATIENCE_US = 10000000
};

void cell_init(Cell *cell, Site *site, Outbox *outbox, unsigned number)
{
    *cell = (Cell){
        .site = site,
        .outbox = outbox,
        .network = {.namespace = -1, .statistics = -1, .listener = -1},
        .control = -1,
        .helpers = {identity_of_sandbox(site->first_uid, number), .workspace = -1, .harvest = -1}};
    cgroup_init(&cell->cgroup, &site->tree, number);
}

bool cell_build(Cell *cell, Fault *fault)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fault_errno(fault, "make a sandbox's control socket");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    if (!cgroup_create(&cell->cgroup, fault))
        return false;

    pid_t pid = cgroup_fork_init(&cell->cgroup);
    if (pid < 0)
        return fault_errno(fault, "start a sandbox's init");
    if (pid == 0)
        init_run(&(InitPlan){theirs, &cell->cgroup, &cell->site->shared, &cell->site->job_filter,
                             cell->helpers.identity});

    cell->init = pid;
    cell->control = descriptor_take(&ours);
    cell->state = CELL_SPARE;
    return true;
}

static int64_t ran_us(const Cell *cell, int64_t now_us)
{
    const Stay *stay = &cell->stay;
    return stay->ran_before_us + (cell->cgroup.frozen ? 0 : now_us - stay->running_since_us);
}

/* The first cause to stop a job is the one that is reported. */
static void begin_stop(Cell *cell, EndCause cause)
{
    if (!cell->stay.stopping)
        cell->stay.stop_cause = cause;
    cell->stay.stopping = true;
    /* Init may be one of hundreds of busy processes on a fraction of a core. */
    if (cell->init > 0)
        setpriority(PRIO_PROCESS, cell->init, PRIO_MIN);
}

static void kill_job(Cell *cell, EndCause cause, int64_t now_us)
{
    begin_stop(cell, cause);
    cell->stay.ran_before_us = ran_us(cell, now_us);
    cell->stay.running_since_us = now_us;
    cell->stay.killed = true;
    cgroup_kill(&cell->cgroup, cell->init);
}

static void apply_permit(Cell *cell, int64_t now_us);

static void end_snapshot(Cell *cell, int64_t now_us)
{
    cell->stay.snapshot = SNAPSHOT_NONE;
    if (cell->state == CELL_RUNNING && !cell->stay.killed)
        apply_permit(cell, now_us);
}

static void terminate_job(Cell *cell, EndCause cause, int64_t now_us)
{
    if (cell->stay.stopping)
        return;
    /* The job is owed its grace, and what it writes then must not reach a checkpoint. */
    if (cell->stay.snapshot != SNAPSHOT_NONE) {
        helpers_kill(&cell->helpers, HELPER_LIVE_READER);
        end_snapshot(cell, now_us);
    }
    begin_stop(cell, cause);
    cell->stay.kill_at_us = now_us + TERMINATE_GRACE_US;
    /* A frozen job has no lease, so it must not run again even to tidy up. */
    InitOrder again = {0};
    if (cell->cgroup.frozen ||
        !descriptor_send(cell->control, &again, sizeof again, NULL, MSG_DONTWAIT))
        kill_job(cell, cause, now_us);
}

static bool measure(Cell *cell, int64_t now_us)
{
    Stay *stay = &cell->stay;
    uint64_t memory_bytes;
    stay->usage.wall_us = ran_us(cell, now_us);
    if (!cgroup_count(&cell->cgroup, COUNTER_CPU_US, &stay->usage.cpu_us, &stay->fault) ||
        !cgroup_count(&cell->cgroup, COUNTER_PEAK_MEMORY_BYTES, &memory_bytes, &stay->fault))
        return false;
    stay->usage.peak_memory_bytes = MAX(stay->usage.peak_memory_bytes, memory_bytes);
    return true;
}

static bool has_counted(Cell *cell, Counter counter)
{
    uint64_t count;
    return cgroup_count(&cell->cgroup, counter, &count, &cell->stay.fault) && count > 0;
}

static void schedule_check(Stay *stay, int64_t now_us)
{
    const SandboxLimits *limits = &stay->order.limits;
    uint64_t cpu_left_us = MIN(limits->cpu_us - stay->usage.cpu_us, (uint64_t)INT32_MAX);
    uint64_t soonest_us = cpu_left_us * 1000 / MAX(limits->millicores, 1000);
    /* On a common grid, so that one wake-up serves every job. */
    uint64_t to_grid_us = CHECK_INTERVAL_US - now_us % CHECK_INTERVAL_US;
    stay->check_at_us = now_us + MIN(MAX(soonest_us, MIN_CHECK_INTERVAL_US), to_grid_us);
}

static void check_counters(Cell *cell, int64_t now_us)
{
    Stay *stay = &cell->stay;
    uint64_t cpu_us;
    /* Most jobs mostly wait, and one that has not run cannot have met a limit. */
    if (cgroup_count(&cell->cgroup, COUNTER_CPU_US, &cpu_us, &stay->fault) &&
        cpu_us == stay->checked_cpu_us) {
        schedule_check(stay, now_us);
        return;
    }
    bool measured = measure(cell, now_us);
    stay->checked_cpu_us = stay->usage.cpu_us;
    if (!measured)
        kill_job(cell, END_FAULT, now_us);
    else if (has_counted(cell, COUNTER_OOM_KILLS))
        kill_job(cell, END_MEMORY_LIMIT, now_us);
    else if (stay->usage.cpu_us >= stay->order.limits.cpu_us)
        kill_job(cell, END_CPU_LIMIT, now_us);
    else
        schedule_check(stay, now_us);
}

/* When a job that runs on will have run for `wall_us`. One that is being stopped gets its grace. */
static int64_t reaches_at(const Stay *stay, uint64_t wall_us)
{
    int64_t left_us = (int64_t)MIN(wall_us, (uint64_t)INT64_MAX / 2) - stay->ran_before_us;
    return stay->stopping ? INT64_MAX : stay->running_since_us + left_us;
}

static int64_t permit_ends_at(const Stay *stay)
{
    const Permit *permit = &stay->order.permit;
    return MIN(permit->deadline_us, reaches_at(stay, permit->allowance_us));
}

static void apply_permit(Cell *cell, int64_t now_us)
{
    Stay *stay = &cell->stay;
    stay->ran_before_us = ran_us(cell, now_us);
    stay->running_since_us = now_us;

    bool was_frozen = cell->cgroup.frozen;
    bool lapsed = permit_ends_at(stay) <= now_us;
    if (!cgroup_freeze(&cell->cgroup, lapsed || stay->snapshot != SNAPSHOT_NONE, &stay->fault))
        kill_job(cell, END_FAULT, now_us);
    else if (lapsed && !was_frozen)
        outbox_post(cell->outbox, &(Notice){.kind = NOTICE_FROZEN, .id = stay->order.id});
}

static void begin_snapshot(Cell *cell, int64_t now_us)
{
    Stay *stay = &cell->stay;
    if (!stay->wants_snapshot || stay->snapshot != SNAPSHOT_NONE || !cell->helpers.is_filled ||
        stay->stopping)
        return;
    stay->wants_snapshot = false;
    stay->snapshot = SNAPSHOT_FREEZING;
    stay->snapshot_since_us = stay->still_check_at_us = now_us;
    apply_permit(cell, now_us);
}

static void check_stillness(Cell *cell, int64_t now_us)
{
    Stay *stay = &cell->stay;
    int64_t waited_us = now_us - stay->snapshot_since_us;
    bool is_still = cgroup_is_still(&cell->cgroup);
    stay->still_check_at_us = now_us + MAX(waited_us / 4, 1);
    if (!is_still && waited_us < FREEZING_PATIENCE_US)
        return;

    int reader = is_still ? helpers_start_reader(&cell->helpers, HELPER_LIVE_READER) : -1;
    outbox_hand_over(cell->outbox, &(Notice){.kind = NOTICE_READER, .id = stay->order.id}, reader);
    stay->snapshot = SNAPSHOT_READING;
    if (reader < 0)
        end_snapshot(cell, now_us);
}

int64_t cell_due(const Cell *cell)
{
    const Stay *stay = &cell->stay;
    if (stay->killed)
        return INT64_MAX;
    if (stay->snapshot == SNAPSHOT_FREEZING)
        return stay->still_check_at_us;
    if (cell->cgroup.frozen)
        return stay->kill_at_us;
    int64_t limit_at_us = MIN(stay->check_at_us, reaches_at(stay, stay->order.limits.wall_us));
    int64_t permit_at_us = permit_ends_at(stay);
    return MIN(MIN(stay->kill_at_us, permit_at_us), limit_at_us);
}

void cell_tick(Cell *cell, int64_t now_us)
{
    Stay *stay = &cell->stay;
    if (now_us >= stay->kill_at_us)
        kill_job(cell, stay->stop_cause, now_us);
    else if (stay->snapshot == SNAPSHOT_FREEZING)
        check_stillness(cell, now_us);
    else if (now_us >= reaches_at(stay, stay->order.limits.wall_us))
        terminate_job(cell, END_WALL_LIMIT, now_us);
    else if (now_us >= permit_ends_at(stay))
        apply_permit(cell, now_us);
    else
        check_counters(cell, now_us);
}

static bool hand_job_to_init(Cell *cell, const PacketFds *passed)
{
    Stay *stay = &cell->stay;
    InitOrder order = {stay->order.limits.disk_bytes, cell->helpers.harvest >= 0, stay->is_trial,
                       stay->order.restores, stay->order.dates_files};
    PacketFds fds = {{[INIT_FEED] = passed->fds[START_FEED],
                      [INIT_STDOUT] = passed->fds[START_STDOUT],
                      [INIT_STDERR] = passed->fds[START_STDERR],
                      [INIT_NETWORK] = cell->network.namespace},
                     INIT_FD_COUNT};
    return descriptor_send(cell->control, &order, sizeof order, &fds, MSG_DONTWAIT) ||
           fault_errno(&stay->fault, "hand a job to its sandbox");
}

static void begin_stay(Cell *cell, const PacketFds *passed, int64_t now_us)
{
    Stay *stay = &cell->stay;
    cell->state = CELL_RUNNING;
    stay->running_since_us = now_us;
    stay->kill_at_us = INT64_MAX;
    schedule_check(stay, now_us);
    apply_permit(cell, now_us);

    if (!cgroup_limit(&cell->cgroup, &stay->order.limits, &stay->fault))
        kill_job(cell, errno == EBUSY ? END_MEMORY_LIMIT : END_FAULT, now_us);
    else if (!network_take(&cell->site->networks, stay->order.tenant, &cell->network,
                           &stay->fault) ||
             !hand_job_to_init(cell, passed))
        kill_job(cell, END_FAULT, now_us);
}

void cell_start(Cell *cell, const Order *order, PacketFds *passed, int64_t now_us)
{
    cell->stay = (Stay){.order = *order};
    cell->helpers.disk_bytes = order->limits.disk_bytes;
    if (passed->count > START_HARVEST)
        cell->helpers.harvest = descriptor_take(&passed->fds[START_HARVEST]);
    begin_stay(cell, passed, now_us);
}

void cell_obey(Cell *cell, const Order *order, int64_t now_us)
{
    if (cell->stay.killed)
        return;
    if (order->kind == ORDER_RENEW) {
        cell->stay.order.permit = order->permit;
        apply_permit(cell, now_us);
    } else if (order->kind == ORDER_SNAPSHOT) {
        cell->stay.wants_snapshot = true;
        begin_snapshot(cell, now_us);
    } else if (order->kind == ORDER_TERMINATE) {
        terminate_job(cell, END_ORDERED, now_us);
    } else {
        kill_job(cell, END_ORDERED, now_us);
    }
}

void cell_survey(Cell *cell, int64_t now_us)
{
    measure(cell, now_us);
    outbox_post(
        cell->outbox,
        &(Notice){.kind = NOTICE_USAGE, .id = cell->stay.order.id, .usage = cell->stay.usage});
}

static EndCause judge(Cell *cell, const InitReport *report)
{
    const SandboxEnd *end = &report->end;
    if (cell->stay.stopping)
        return cell->stay.stop_cause;
    if (has_counted(cell, COUNTER_OOM_KILLS))
        return END_MEMORY_LIMIT;
    if (end->cause == END_FAULT || (end->cause == END_EXIT && end->code == 0))
        return end->cause;
    if (report->disk_was_full)
        return END_DISK_LIMIT;
    return has_counted(cell, COUNTER_REFUSED_FORKS) ? END_PROCESS_LIMIT : end->cause;
}

static void end_stay(Cell *cell, const InitReport *report, int64_t now_us)
{
    measure(cell, now_us);
    Notice notice = {.kind = NOTICE_ENDED,
                     .id = cell->stay.order.id,
                     .usage = cell->stay.usage,
                     .end = report->end};
    notice.end.cause = judge(cell, report);
    if (notice.end.cause == END_FAULT)
        memcpy(notice.text, (cell->stay.stopping ? &cell->stay.fault : &report->fault)->text,
               sizeof notice.text - 1);
    int reader;
    notice.workspace = helpers_finish(&cell->helpers, cell->init == 0, &reader);
    outbox_hand_over(cell->outbox, &notice, reader);
    cell->state = CELL_ENDED;
}

static void take_workspace(Cell *cell, const InitReport *report, int workspace, int64_t now_us)
{
    Helpers *helpers = &cell->helpers;
    descriptor_close(&helpers->workspace);
    helpers->workspace = workspace;
    helpers->is_filled = report->kind == INIT_FILLED;
    helpers->filled_at = report->at;
    begin_snapshot(cell, now_us);
}

void cell_hear(Cell *cell, int64_t now_us)
{
    InitReport report;
    PacketFds passed;
    while (descriptor_receive(cell->control, &report, sizeof report, &passed, MSG_DONTWAIT)) {
        if (report.kind != INIT_ENDED && passed.count == 1) {
            take_workspace(cell, &report, passed.fds[0], now_us);
            continue;
        }
        descriptor_close_passed(&passed);
        if (cell->state == CELL_RUNNING)
            end_stay(cell, &report, now_us);
        cell->state = CELL_ENDED;
        return;
    }
}

void cell_dialled(Cell *cell)
{
    if (cell->state == CELL_RUNNING && cell->network.listener >= 0)
        outbox_hand_over(cell->outbox, &(Notice){.kind = NOTICE_DIALLED, .id = cell->stay.order.id},
                         descriptor_take(&cell->network.listener));
}

bool cell_try(Cell *cell, int64_t now_us, Fault *fault)
{
    const SandboxLimits limits = {INT32_MAX, INT32_MAX, 1 << 26, 1 << 20, 1000, 1};
    cell->stay =
        (Stay){.order = {.permit = {INT64_MAX, INT64_MAX}, .limits = limits}, .is_trial = true};
    begin_stay(cell, &(PacketFds){{STDIN_FILENO, STDIN_FILENO, STDIN_FILENO}}, now_us);

    InitReport report = {.end.cause = END_FAULT, .fault = {"a trial sandbox died"}};
    descriptor_receive(cell->control, &report, sizeof report, NULL, 0);
    cell->state = CELL_ENDED;
    if (report.end.cause == END_FAULT) {
        *fault = cell->stay.stopping ? cell->stay.fault : report.fault;
        return false;
    }
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
        if (!cgroup_count(&cell->cgroup, counter, &(uint64_t){0}, fault))
            return false;
    return cgroup_freeze(&cell->cgroup, true, fault) && cgroup_freeze(&cell->cgroup, false, fault);
}

static void advance_closing(Cell *cell)
{
    cell->state = cell->init > 0 || helpers_remain(&cell->helpers) ? CELL_CLOSING : CELL_VACATED;
}

void cell_reaped(Cell *cell, pid_t pid, int64_t now_us)
{
    Helper helper = helpers_find(&cell->helpers, pid);
    if (helper < HELPER_COUNT)
        cell->helpers.pids[helper] = 0;
    if (helper == HELPER_LIVE_READER) {
        end_snapshot(cell, now_us);
        begin_snapshot(cell, now_us);
    }
    if (pid == cell->init) {
        cell->init = 0;
        if (cell->state == CELL_RUNNING)
            cell_hear(cell, now_us);
        /* The kernel lets init be reaped only after every other process in its namespace. */
        if (cell->state == CELL_RUNNING)
            end_stay(cell,
                     &(InitReport){.end = {.cause = END_FAULT, .exit_code = -1, .signal = SIGKILL},
                                   .fault = {"the sandbox was killed from outside Paddock"}},
                     now_us);
        if (cell->state == CELL_SPARE)
            cell->state = CELL_ENDED;
    }
    if (cell->state == CELL_CLOSING)
        advance_closing(cell);
}

void cell_dismiss(Cell *cell)
{
    /* It may have been frozen just as it reported. */
    if (cell->init > 0 && cell->cgroup.frozen)
        cgroup_kill(&cell->cgroup, cell->init);
    /* A newly forked init may still hold a copy of the socket, so closing it is not enough. */
    shutdown(cell->control, SHUT_RDWR);
    descriptor_close(&cell->control);
    advance_closing(cell);
}

void cell_clear(Cell *cell, int64_t now_us)
{
    cgroup_release(&cell->cgroup);
    if (cell->network.namespace >= 0)
        network_return(&cell->site->networks, &cell->network, now_us);
    cell->state = CELL_EMPTY;
}

void cell_abandon(Cell *cell)
{
    if (cell->init > 0) {
        begin_stop(cell, END_ORDERED);
        cgroup_kill(&cell->cgroup, cell->init);
    }
    for (Helper helper = 0; helper < HELPER_COUNT; helper++)
        helpers_kill(&cell->helpers, helper);
}
