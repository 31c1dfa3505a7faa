#include "broker/engine/round.h"

#include "broker/engine/refusals.h"
#include "broker/queue/admission.h"
#include "broker/queue/cache.h"
#include "broker/queue/dispatch.h"
#include "broker/queue/release.h"
#include "broker/queue/supply.h"
#include "broker/queue/workers.h"

static bool fetch_rows(const Round *round, Work *work, Error *err)
{
    for (GList *link = round->calls.head; link; link = link->next) {
        Call *call = link->data;
        call_reset(call);
        call->data = NULL;
        const Handler *handler = call->operation ? round->handlers[call->operation->id] : NULL;
        if (handler && handler->fetch && handler_admit(work->directory, call, &call->error))
            handler->fetch(work, call);
    }
    if (!round->alone && !chores_fetch(round->chores, work, round->term->db, err))
        return false;
    cache_want_refills(work->queue, work->fetch);
    Release *release = release_want(work->queue, work->fetch, work->commit);
    guint supplies = supply_want(work->queue, work->fetch);
    if (work->fetch->any && !db_run(round->term->db, work->fetch, err))
        return false;
    cache_fill(work->queue, work->fetch);
    dispatch_advance(work->queue, round->passed_us);
    release_run(work->queue, work->fetch, work->commit, release);
    supply_run(work->queue, work->fetch, work->commit, supplies);
    chores_run(round->chores, work);
    return true;
}

/* A call is admitted again here, as one before it may have revoked its token or made its tenant. */
static void handle_calls(Round *round, Work *work, GQueue *calls)
{
    for (Call *call; (call = calls_pop(calls));) {
        call_reset(call);
        bool admitted = handler_admit(work->directory, call, &call->error);
        if (admitted && (!call->operation ||
                         round->handlers[call->operation->id]->run(work, call, &call->error))) {
            call->error.code = ERROR_NONE;
            /* Only a commit shows that the term is still ours to renew a lease in. */
            round->renew |= call->operation && call->operation->id == OP_HEARTBEAT;
        } else {
            refusals_record(work, call, admitted);
        }
        if (call->parked)
            watches_add(round->watches, call);
        else
            calls_push(&round->calls, call);
    }
}

static void wake_watches(Round *round, Work *work)
{
    GQueue woken = G_QUEUE_INIT;
    for (guint i = 0; i < work->queue->news->len; i++)
        watches_take_job(round->watches, g_array_index(work->queue->news, JobName, i), &woken);
    handle_calls(round, work, &woken);
}

static void gather_orders(Round *round, Work *work)
{
    g_autoptr(GHashTable) all = workers_take_orders(work->queue, work->commit);
    GHashTableIter iterator;
    const Worker *worker = NULL;
    void *orders = NULL;
    g_hash_table_iter_init(&iterator, all);
    while (g_hash_table_iter_next(&iterator, (void **)&worker, &orders)) {
        Call *call = call_new(CALL_ORDERS);
        call->peer = worker->peer;
        call_reply(call, orders);
        calls_push(&round->orders, call);
    }
}

bool round_run(Round *round, Error *err)
{
    Term *term = round->term;
    g_auto(Statements) fetch = {0};
    g_auto(Commit) commit = commit_begin(g_get_real_time());
    Work work = {term->directory, term->queue, &fetch, &commit, term->epoch, term->fsync};
    if (!fetch_rows(round, &work, err))
        return false;

    GQueue arrived = G_QUEUE_INIT;
    calls_move(&round->calls, &arrived);
    wake_watches(round, &work); /* a cancel that waits for the inbox comes before dispatch */
    handle_calls(round, &work, &arrived);
    workers_expire(work.queue, &commit);
    admission_run(work.queue, &commit);
    dispatch_run(work.queue, &commit);
    gather_orders(round, &work);
    wake_watches(round, &work);
    admission_sweep(work.queue, &commit);

    chores_stage(round->chores, &work);
    cache_stage(work.queue, &commit);
    round->committed = commit.statements.any || round->renew;
    if (round->committed && !term_commit(term->db, term->epoch, term->directory, &commit, err))
        return false;
    cache_trim(work.queue);
    return true;
}
