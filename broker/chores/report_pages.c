/* Drops the kept pages of large reports after an hour, or after an erasure: they can name users. */
#include "broker/chores/table.h"

#define BREATH_US (10 * MILLISECOND_US)

enum {
    STEP_PAGES = 8
};

typedef struct {
    int64_t due_us, before_us;
} Sweep;

static void *open_sweep(G_GNUC_UNUSED Mailbox *writer)
{
    return g_new0(Sweep, 1);
}

static int64_t due_us(void *state, const Queue *queue)
{
    const Sweep *sweep = state;
    return queue->directory->erased_at_us > sweep->before_us ? 0 : sweep->due_us;
}

static bool fetch(void *state, Work *work, G_GNUC_UNUSED Db *db, G_GNUC_UNUSED Error *err)
{
    Sweep *sweep = state;
    sweep->before_us = MAX(work->commit->now_us - HOUR_US, work->directory->erased_at_us);
    put_time(statements_add(work->fetch, QUERY_REPORT_PAGES_ARE_LEFT), sweep->before_us);
    return true;
}

static void run(void *state, Work *work)
{
    Sweep *sweep = state;
    Row row = statements_rows(work->fetch, QUERY_REPORT_PAGES_ARE_LEFT);
    bool any = row_next(&row) && take_int(&row);
    sweep->due_us = g_get_monotonic_time() + (any ? BREATH_US : 10 * MINUTE_US);
    if (!any)
        return;
    Parameters *parameters = commit_add(work->commit, QUERY_REPORT_PAGES_DROP);
    put_time(parameters, sweep->before_us);
    put_int(parameters, STEP_PAGES);
}

const Chore chore_report_pages = {
    .open = open_sweep,
    .due_us = due_us,
    .fetch = fetch,
    .run = run,
    .close = g_free,
};
