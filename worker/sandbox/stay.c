#include "worker/sandbox/stay.h"

#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>

/* How often a running job's counters are read. Near its cpu limit they are read sooner. */
enum {
    CHECK_INTERVAL_US = 100000,
    MIN_CHECK_INTERVAL_US = 2000,
    FREEZING_PATIENCE_US = 10000000
};

static int64_t ran_us(const Cell *cell, int64_t now_us)
{
    const Stay *stay = &cell->stay;
    return stay->ran_before_us + (cell->cgroup.frozen ? 0 : now_us - stay->running_since_us);
}

/* The first cause to stop a job is the one that is reported. */
void stay_begin_stop(Cell *cell, EndCause cause)
{
    if (!cell->stay.stopping)
        cell->stay.stop_cause = cause;
    cell->stay.stopping = true;
    /* Init may be one of hundreds of busy processes on a fraction of a core. */
    if (cell->init > 0)
        setpriority(PRIO_PROCESS, cell->init, PRIO_MIN);
}

void stay_kill(Cell *cell, EndCause cause, int64_t now_us)
{
    stay_begin_stop(cell, cause);
    cell->stay.ran_before_us = ran_us(cell, now_us);
    cell->stay.running_since_us = now_us;
    cell->stay.killed = true;
    cgroup_kill(&cell->cgroup, cell->init);
}

void stay_end_snapshot(Cell *cell, int64_t now_us)
{
    cell->stay.snapshot = SNAPSHOT_NONE;
    if (cell->state == CELL_RUNNING && !cell->stay.killed)
        stay_apply_permit(cell, now_us);
}

static void terminate_job(Cell *cell, EndCause cause, int64_t now_us)
{
    if (cell->stay.stopping)
        return;
    /* The job is owed its grace, and what it writes then must not reach a checkpoint. */
    if (cell->stay.snapshot != SNAPSHOT_NONE) {
        helpers_kill(&cell->helpers, HELPER_LIVE_READER);
        stay_end_snapshot(cell, now_us);
    }
    stay_begin_stop(cell, cause);
    cell->stay.kill_at_us = now_us + TERMINATE_GRACE_US;
    /* A frozen job has no lease, so it must not run again even to tidy up. */
    InitOrder again = {0};
    if (cell->cgroup.frozen ||
        !descriptor_send(cell->control, &again, sizeof again, NULL, MSG_DONTWAIT))
        stay_kill(cell, cause, now_us);
}

bool stay_measure(Cell *cell, int64_t now_us)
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

bool stay_has_counted(Cell *cell, Counter counter)
{
    uint64_t count;
    return cgroup_count(&cell->cgroup, counter, &count, &cell->stay.fault) && count > 0;
}

void stay_schedule_check(Stay *stay, int64_t now_us)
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
        stay_schedule_check(stay, now_us);
        return;
    }
    bool measured = stay_measure(cell, now_us);
    stay->checked_cpu_us = stay->usage.cpu_us;
    if (!measured)
        stay_kill(cell, END_FAULT, now_us);
    else if (stay_has_counted(cell, COUNTER_OOM_KILLS))
        stay_kill(cell, END_MEMORY_LIMIT, now_us);
    else if (stay->usage.cpu_us >= stay->order.limits.cpu_us)
        stay_kill(cell, END_CPU_LIMIT, now_us);
    else
        stay_schedule_check(stay, now_us);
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

void stay_apply_permit(Cell *cell, int64_t now_us)
{
    Stay *stay = &cell->stay;
    stay->ran_before_us = ran_us(cell, now_us);
    stay->running_since_us = now_us;

    bool was_frozen = cell->cgroup.frozen;
    bool lapsed = permit_ends_at(stay) <= now_us;
    if (!cgroup_freeze(&cell->cgroup, lapsed || stay->snapshot != SNAPSHOT_NONE, &stay->fault))
        stay_kill(cell, END_FAULT, now_us);
    else if (lapsed && !was_frozen)
        outbox_post(cell->outbox, &(Notice){.kind = NOTICE_FROZEN, .id = stay->order.id});
}

void stay_begin_snapshot(Cell *cell, int64_t now_us)
{
    Stay *stay = &cell->stay;
    if (!stay->wants_snapshot || stay->snapshot != SNAPSHOT_NONE || !cell->helpers.is_filled ||
        stay->stopping)
        return;
    stay->wants_snapshot = false;
    stay->snapshot = SNAPSHOT_FREEZING;
    stay->snapshot_since_us = stay->still_check_at_us = now_us;
    stay_apply_permit(cell, now_us);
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
        stay_end_snapshot(cell, now_us);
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
        stay_kill(cell, stay->stop_cause, now_us);
    else if (stay->snapshot == SNAPSHOT_FREEZING)
        check_stillness(cell, now_us);
    else if (now_us >= reaches_at(stay, stay->order.limits.wall_us))
        terminate_job(cell, END_WALL_LIMIT, now_us);
    else if (now_us >= permit_ends_at(stay))
        stay_apply_permit(cell, now_us);
    else
        check_counters(cell, now_us);
}

void cell_obey(Cell *cell, const Order *order, int64_t now_us)
{
    if (cell->stay.killed)
        return;
    if (order->kind == ORDER_RENEW) {
        cell->stay.order.permit = order->permit;
        stay_apply_permit(cell, now_us);
    } else if (order->kind == ORDER_SNAPSHOT) {
        cell->stay.wants_snapshot = true;
        stay_begin_snapshot(cell, now_us);
    } else if (order->kind == ORDER_TERMINATE) {
        terminate_job(cell, END_ORDERED, now_us);
    } else {
        stay_kill(cell, END_ORDERED, now_us);
    }
}
