#include "broker/queue/state.h"

#include "common/base/units.h"

#define FINAL_BUT_SUCCESS (1U << STATE(FAILED) | 1U << STATE(STOPPED) | 1U << STATE(CANCELLED))

static const unsigned successors[STATE(CANCELLED) + 1] = {
    [STATE(NO_STATE)] = 1U << STATE(QUEUED),
    [STATE(QUEUED)] = 1U << STATE(RUNNING) | FINAL_BUT_SUCCESS,
    [STATE(RUNNING)] = 1U << STATE(QUEUED) | 1U << STATE(SUCCEEDED) | FINAL_BUT_SUCCESS,
};

static const JobState final_states[] = {
    [REASON(EXIT)] = STATE(FAILED),           [REASON(SIGNAL)] = STATE(FAILED),
    [REASON(START_FAILED)] = STATE(FAILED),   [REASON(WORKER_LOST)] = STATE(FAILED),
    [REASON(DEPENDENCY)] = STATE(FAILED),     [REASON(DENIED)] = STATE(FAILED),
    [REASON(WALL_LIMIT)] = STATE(STOPPED),    [REASON(CPU_LIMIT)] = STATE(STOPPED),
    [REASON(MEMORY_LIMIT)] = STATE(STOPPED),  [REASON(DISK_LIMIT)] = STATE(STOPPED),
    [REASON(PROCESS_LIMIT)] = STATE(STOPPED), [REASON(COST_LIMIT)] = STATE(STOPPED),
    [REASON(TOKEN_LIMIT)] = STATE(STOPPED),   [REASON(CALL_LIMIT)] = STATE(STOPPED),
    [REASON(BUDGET)] = STATE(STOPPED),        [REASON(CANCELLED)] = STATE(CANCELLED),
    [REASON(HALTED)] = STATE(CANCELLED),
};

bool state_is_final(JobState state)
{
    return successors[state] == 0;
}

bool state_may_follow(JobState state, JobState next)
{
    return (successors[state] & 1U << next) != 0;
}

JobState state_after(const Paddock__Ending *ending)
{
    if (ending->reason == REASON(EXIT) && ending->exit_code && ending->exit_code->value == 0)
        return STATE(SUCCEEDED);
    return ending->reason < G_N_ELEMENTS(final_states) ? final_states[ending->reason]
                                                       : STATE(NO_STATE);
}

ShortText state_name(JobState state)
{
    return message_enum_name(&paddock__job__state__descriptor, state);
}

ShortText reason_name(Reason reason)
{
    return message_enum_name(&paddock__ending__reason__descriptor, reason);
}

bool state_may_retry(const Paddock__Ending *ending)
{
    return state_after(ending) == STATE(FAILED) && ending->reason != REASON(DENIED);
}

int64_t state_backoff_us(int64_t first_us, uint32_t failures, double chance)
{
    int64_t wait_us = first_us;
    for (uint32_t i = 1; i < failures && wait_us < HOUR_US; i++)
        wait_us = MIN(wait_us * 2, HOUR_US);
    return wait_us + (int64_t)((double)wait_us * chance / 4);
}
