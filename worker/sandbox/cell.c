#include "worker/sandbox/cell.h"

#include "worker/sandbox/stay.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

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
    stay_schedule_check(stay, now_us);
    stay_apply_permit(cell, now_us);

    if (!cgroup_limit(&cell->cgroup, &stay->order.limits, &stay->fault))
        stay_kill(cell, errno == EBUSY ? END_MEMORY_LIMIT : END_FAULT, now_us);
    else if (!network_take(&cell->site->networks, stay->order.tenant, &cell->network,
                           &stay->fault) ||
             !hand_job_to_init(cell, passed))
        stay_kill(cell, END_FAULT, now_us);
}

void cell_start(Cell *cell, const Order *order, PacketFds *passed, int64_t now_us)
{
    cell->stay = (Stay){.order = *order};
    cell->helpers.disk_bytes = order->limits.disk_bytes;
    if (passed->count > START_HARVEST)
        cell->helpers.harvest = descriptor_take(&passed->fds[START_HARVEST]);
    begin_stay(cell, passed, now_us);
}

void cell_survey(Cell *cell, int64_t now_us)
{
    stay_measure(cell, now_us);
    outbox_post(
        cell->outbox,
        &(Notice){.kind = NOTICE_USAGE, .id = cell->stay.order.id, .usage = cell->stay.usage});
}

static EndCause judge(Cell *cell, const InitReport *report)
{
    const SandboxEnd *end = &report->end;
    if (cell->stay.stopping)
        return cell->stay.stop_cause;
    if (stay_has_counted(cell, COUNTER_OOM_KILLS))
        return END_MEMORY_LIMIT;
    if (end->cause == END_FAULT || (end->cause == END_EXIT && end->code == 0))
        return end->cause;
    if (report->disk_was_full)
        return END_DISK_LIMIT;
    return stay_has_counted(cell, COUNTER_REFUSED_FORKS) ? END_PROCESS_LIMIT : end->cause;
}

static void end_stay(Cell *cell, const InitReport *report, int64_t now_us)
{
    stay_measure(cell, now_us);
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
    stay_begin_snapshot(cell, now_us);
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
        stay_end_snapshot(cell, now_us);
        stay_begin_snapshot(cell, now_us);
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
        stay_begin_stop(cell, END_ORDERED);
        cgroup_kill(&cell->cgroup, cell->init);
    }
    for (Helper helper = 0; helper < HELPER_COUNT; helper++)
        helpers_kill(&cell->helpers, helper);
}
