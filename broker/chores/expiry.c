/* Ends the approvals that nobody has decided, or used, in time. */
#include "broker/chores/table.h"
#include "broker/queue/approval.h"

enum {
    STEP_APPROVALS = 250
};

static int64_t due_us(G_GNUC_UNUSED void *state, const Queue *queue)
{
    if (queue->approvals_due_us == INT64_MAX)
        return INT64_MAX;
    int64_t wait_us = queue->approvals_due_us - g_get_real_time();
    return wait_us <= 0 ? 0 : g_get_monotonic_time() + MIN(wait_us, HOUR_US);
}

static bool fetch(G_GNUC_UNUSED void *state, Work *work, G_GNUC_UNUSED Db *db,
                  G_GNUC_UNUSED Error *err)
{
    Parameters *parameters = statements_add(work->fetch, QUERY_APPROVALS_DUE);
    put_time(parameters, work->commit->now_us);
    put_int(parameters, STEP_APPROVALS);
    work->queue->approvals_due_us = INT64_MAX;
    return true;
}

static void run(G_GNUC_UNUSED void *state, Work *work)
{
    Queue *queue = work->queue;
    for (Row row = statements_rows(work->fetch, QUERY_APPROVALS_DUE); row_next(&row);) {
        Approval approval = approval_take(work->directory, &row, work->commit->arena);
        int64_t at_us = approval.view->expires_at->micros;
        if (at_us > work->commit->now_us || row.index + 1 == STEP_APPROVALS)
            queue->approvals_due_us = MIN(queue->approvals_due_us, at_us);
        if (at_us > work->commit->now_us)
            return;
        bool is_withdrawn = approval.view->state == APPROVAL(WITHDRAWN);
        approval_settle(queue, work->commit, &approval,
                        is_withdrawn ? NULL : queue_adopt(queue, &row),
                        is_withdrawn ? APPROVAL(WITHDRAWN) : APPROVAL(EXPIRED), BROKER_ACTOR, NULL);
    }
}

const Chore chore_expiry = {.due_us = due_us, .fetch = fetch, .run = run};
