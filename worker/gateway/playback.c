#include "worker/gateway/playback.h"

#include "worker/gateway/headers.h"
#include "worker/gateway/sluice.h"

typedef enum {
    PLAYBACK_READING,
    PLAYBACK_FETCHING,
    PLAYBACK_PAUSED,
    PLAYBACK_STUCK, /* where the original stopped waiting, as the job will again */
    PLAYBACK_OVER,  /* `done` is due */
    PLAYBACK_DONE,
} PlaybackState;

typedef struct {
    const Task *task;
    Replay *replay;
    Arena *arena;
    Step step;
    PlaybackState state;
    const Recorded *recorded;
    bool contrasts; /* `recorded` is not its own, and is read only to say how the two differ */
    bool is_first_difference;
    uint32_t chunk;
    CallFailure refusal, failure; /* each if it has a status */
} Playback;

static void finish(Playback *playback, const CallFailure *failure)
{
    if (playback->state >= PLAYBACK_OVER)
        return;
    if (playback->state == PLAYBACK_FETCHING)
        link_forget(playback->task->gate->gateway->link, playback);
    if (failure)
        playback->failure = failure_copy(playback->arena, NULL, *failure);
    replay_count(playback->replay, -1, playback->state == PLAYBACK_STUCK ? -1 : 0);
    playback->state = PLAYBACK_OVER;
    step_soon(&playback->step);
}

static void get_stuck(Playback *playback)
{
    playback->state = PLAYBACK_STUCK;
    replay_count(playback->replay, 0, 1);
}

static const char *describe_difference(Playback *playback, const char *clause)
{
    return arena_printf(playback->arena, "call %u, %s: %s", playback->task->entry->number,
                        recap_name(playback->task->traced).text, clause);
}

static void refuse(Playback *playback, const char *clause)
{
    const char *difference = describe_difference(playback, clause);
    if (playback->is_first_difference)
        replay_reword(playback->replay, difference);
    finish(playback,
           &(CallFailure){409, "replay_differs",
                          arena_printf(playback->arena, "the replay differs at %s", difference)});
}

static void play_head(Playback *playback, const Paddock__TraceEvent__Head *head)
{
    HttpHeader *headers = headers_parse(playback->arena, head->headers, head->n_headers);
    const CallListener *listener = &playback->task->listener;
    if (playback->recorded->refused && headers->name &&
        g_str_equal(headers->name, ENTRY_REFUSAL_HEADER))
        playback->refusal =
            (CallFailure){head->status, headers->value, .transient = !headers[1].name};
    else
        listener->head(listener->context, head->status, headers);
}

static void play_end(Playback *playback, const Paddock__TraceEvent__End *end)
{
    CallFailure failure = playback->refusal.status ? playback->refusal
                          : g_str_has_prefix(end->failure, SLUICE_BLOCKED)
                              ? (CallFailure){403, "denied"}
                              : (CallFailure){502, "unreachable"};
    failure.message = end->failure;
    playback->task->entry->dry_run = end->dry_run;
    finish(playback, *end->failure ? &failure : NULL);
}

/* Returns whether the listener has room for more. */
static bool play_event(Playback *playback, const Paddock__TraceEvent *event)
{
    const CallListener *listener = &playback->task->listener;
    if (playback->contrasts && event->request)
        refuse(playback, replay_contrast(playback->arena, playback->task->traced, event->request));
    else if (event->head)
        play_head(playback, event->head);
    else if (event->data.len > 0)
        return listener->data(listener->context, event->data.data, event->data.len);
    else if (event->end)
        play_end(playback, event->end);
    else if (g_str_equal(event->remark, ENTRY_HANG_UP))
        get_stuck(playback);
    return true;
}

/* All of its part of a chunk goes at once, so that no chunk has to be kept for it. */
static void play_chunk(Playback *playback, const Paddock__TraceChunk *chunk)
{
    bool has_room = true;
    for (size_t i = 0; i < chunk->n_events && playback->state == PLAYBACK_READING; i++)
        if (chunk->events[i]->exchange == playback->recorded->number)
            has_room &= play_event(playback, chunk->events[i]);
    if (playback->state != PLAYBACK_READING)
        return;
    if (++playback->chunk > playback->recorded->last_chunk)
        get_stuck(playback);
    else if (has_room)
        step_soon(&playback->step);
    else
        playback->state = PLAYBACK_PAUSED;
}

static void on_fetched(void *caller, uint32_t number, const void *reply, const Error *err)
{
    Playback *playback = caller;
    Recording *recording = replay_recording(playback->replay);
    Error fault;
    playback->state = PLAYBACK_READING;
    if (!err && recording_keep(recording, number, reply, &fault)) {
        play_chunk(playback, recording_chunk(recording, number));
        return;
    }
    replay_fail(playback->replay, err ?: &fault);
    finish(playback, &failure_given_up);
}

static void on_step(void *context)
{
    Playback *playback = context;
    if (playback->state == PLAYBACK_OVER) {
        const CallListener *listener = &playback->task->listener;
        playback->state = PLAYBACK_DONE;
        listener->done(listener->context, playback->failure.status ? &playback->failure : NULL);
    } else if (playback->state == PLAYBACK_READING) {
        Recording *recording = replay_recording(playback->replay);
        const Paddock__TraceChunk *chunk = recording_chunk(recording, playback->chunk);
        if (chunk) {
            play_chunk(playback, chunk);
            return;
        }
        playback->state = PLAYBACK_FETCHING;
        recording_fetch(recording, playback->chunk, on_fetched, playback);
    }
}

/* The difference is noted at once, in case the job ends before more can be said. */
static void differ(Playback *playback, const char *clause)
{
    const Recorded *recorded = playback->recorded;
    playback->is_first_difference = replay_differ(playback->replay, recorded ? recorded->number : 0,
                                                  describe_difference(playback, clause));
    if (!playback->contrasts)
        refuse(playback, clause);
}

static void find_recorded(Playback *playback)
{
    Recording *recording = replay_recording(playback->replay);
    if ((playback->recorded = recording_take(recording, playback->task->traced))) {
        if (playback->recorded->truncated)
            differ(playback, "its reply was too large to be recorded whole");
    } else if ((playback->recorded = recording_first_unused(recording))) {
        playback->contrasts = true;
        differ(playback, "it is not in the recording");
    } else if (replay_end_if_spent(playback->replay)) {
        get_stuck(playback);
    } else {
        differ(playback, "the original had made no more calls");
    }
}

static void *start(const Task *task)
{
    Playback *playback = g_new(Playback, 1);
    *playback = (Playback){task, task->gate->replay, arena_new()};
    step_init(&playback->step, task->gate, on_step, playback);
    step_soon(&playback->step);
    replay_count(playback->replay, 1, 0);
    find_recorded(playback);
    playback->chunk = playback->recorded ? playback->recorded->first_chunk : 0;
    return playback;
}

static void resume(void *performance)
{
    Playback *playback = performance;
    if (playback->state == PLAYBACK_PAUSED)
        playback->state = PLAYBACK_READING;
    step_soon(&playback->step);
}

static void abandon(void *performance, G_GNUC_UNUSED int64_t patience_us)
{
    finish(performance, &failure_given_up);
}

static void destroy(void *performance)
{
    Playback *playback = performance;
    finish(playback, NULL);
    step_clear(&playback->step);
    arena_free(playback->arena);
    g_free(playback);
}

const Performer playback_performer = {start, resume, abandon, destroy};
