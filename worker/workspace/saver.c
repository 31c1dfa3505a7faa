#include "worker/workspace/saver.h"

#include "proto/rules/bounds.h"
#include "worker/sandbox/descriptor.h"
#include "worker/workspace/cargo.h"

/* A job pays nothing while it is frozen, so it runs, and pays, four times as long in between. The
 * cap is for a checkpoint that has waited out the broker's absence. */
#define REST_FACTOR 4
#define LEAST_REST_US (250 * MILLISECOND_US)
#define MOST_REST_US (5 * MINUTE_US)

struct Saver {
    Gate *gate;
    Sandbox *sandbox;
    struct event *timer;
    bool is_asked; /* since the latest was begun */
    bool is_stopped;
    int64_t ended_at_us, rest_us;
    uint32_t next_blob_index;
    char *told; /* the latest failure, which is not repeated */
    char *remark;

    /* The one under way. */
    Paddock__Checkpoint__Cause cause;
    int64_t begun_at_us;
    int reader;
    Porter *porter;
    PorterAnswer *saved;
};

static void schedule(Saver *saver)
{
    const Paddock__Checkpointing *plan = saver->gate->spec->checkpoint;
    int64_t every_us = plan && plan->every ? plan->every->micros : 0;
    if (saver->is_stopped || !saver_is_idle(saver) || (!saver->is_asked && every_us == 0))
        return;
    int64_t wait_us = saver->is_asked ? saver->rest_us : MAX(saver->rest_us, every_us);
    wait_us = MAX(saver->ended_at_us + wait_us - g_get_monotonic_time(), 0);
    event_add(saver->timer, &(struct timeval){wait_us / SECOND_US, wait_us % SECOND_US});
}

static void put_down(Saver *saver)
{
    g_clear_pointer(&saver->porter, porter_free);
    g_clear_pointer(&saver->saved, porter_answer_free);
    descriptor_close(&saver->reader);
    saver->cause = CAUSE(NO_CAUSE);
}

static void tell_failure(Saver *saver, const Error *err)
{
    g_autofree char *sentence = g_strdup_printf("no checkpoint was saved: %s", err->message);
    if (saver->cause == CAUSE(CEILING) || saver->cause == CAUSE(END))
        saver->remark = g_strdup(sentence);
    else if (saver->is_stopped || g_strcmp0(sentence, saver->told) == 0)
        return;
    else
        saver->gate->tell(saver->gate->context, sentence);
    recorder_remark(saver->gate->recorder, 0, sentence);
    g_free(saver->told);
    saver->told = g_steal_pointer(&sentence);
}

static void on_saved(void *context, const Error *err)
{
    Saver *saver = context;
    Paddock__TraceEvent event = PADDOCK__TRACE_EVENT__INIT;
    if (err) {
        tell_failure(saver, err);
    } else {
        event.checkpoint = saver->saved->reply;
        recorder_add(saver->gate->recorder, &event);
        g_clear_pointer(&saver->told, g_free);
    }
    saver->ended_at_us = g_get_monotonic_time();
    saver->rest_us =
        CLAMP((saver->ended_at_us - saver->begun_at_us) * REST_FACTOR, LEAST_REST_US, MOST_REST_US);
    if (saver->cause == CAUSE(ASKED))
        gate_checkpointed(saver->gate, event.checkpoint, err);
    put_down(saver);
    schedule(saver);
    event_active(saver->gate->wake, 0, 0);
}

static bool save(Porter *porter, void *context, Error *err)
{
    Saver *saver = context;
    return cargo_save(porter, saver->reader, saver->next_blob_index++, saver->cause, &saver->saved,
                      err);
}

static void start_saving(Saver *saver, int reader)
{
    saver->reader = reader;
    saver->porter = porter_start(saver->gate, save, on_saved, saver);
}

static void on_snapshot(void *context, int reader)
{
    static const Error failure = {ERROR_INTERNAL, "the worker could not freeze and read the job"};
    if (reader >= 0)
        start_saving(context, reader);
    else
        on_saved(context, &failure);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    Saver *saver = context;
    saver->cause = saver->is_asked ? CAUSE(ASKED) : CAUSE(INTERVAL);
    saver->is_asked = false;
    saver->begun_at_us = g_get_monotonic_time();
    sandbox_snapshot(saver->sandbox, on_snapshot, saver);
}

Saver *saver_new(Gate *gate, Sandbox *sandbox)
{
    Saver *saver = g_new(Saver, 1);
    *saver = (Saver){gate,
                     sandbox,
                     evtimer_new(gate->gateway->base, on_timer, saver),
                     .ended_at_us = g_get_monotonic_time(),
                     .next_blob_index = CHECKPOINT_BLOBS,
                     .reader = -1};
    schedule(saver);
    return saver;
}

void saver_free(Saver *saver)
{
    if (!saver)
        return;
    put_down(saver);
    event_free(saver->timer);
    g_free(saver->told);
    g_free(saver->remark);
    g_free(saver);
}

void saver_ask(Saver *saver)
{
    saver->is_asked = true;
    schedule(saver);
}

void saver_stop(Saver *saver, bool drops)
{
    saver->is_stopped = true;
    event_del(saver->timer);
    if (drops || !saver->porter)
        put_down(saver);
}

void saver_save_last(Saver *saver, int reader, Paddock__Checkpoint__Cause cause)
{
    saver->cause = cause;
    start_saving(saver, reader);
}

bool saver_is_idle(const Saver *saver)
{
    return saver->cause == CAUSE(NO_CAUSE);
}

const char *saver_remark(const Saver *saver)
{
    return saver->remark;
}
