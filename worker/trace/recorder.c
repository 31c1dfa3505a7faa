#include "worker/trace/recorder.h"

#include "proto/rules/bounds.h"

/* Requests that the gateway answers itself cost a job nothing, so their events need a bound too. */
#define ALL_EVENTS_BYTES (4 * TRACE_BYTES)

enum {
    EXIT_BYTES = 512,
    MOST_FULL_CHUNKS = 4,
};

/* Packed messages that follow each other read as one, so each event is packed as a TraceChunk. */
struct Recorder {
    RecorderOptions options;
    GByteArray *open;
    GQueue full; /* of GByteArray, to be sent before `open` */
    struct event *timer;
    uint32_t chunks;
    int64_t body_bytes, event_bytes;
    bool sending, overdue, failed;
};

static void close_chunk(Recorder *recorder)
{
    g_queue_push_tail(&recorder->full, recorder->open);
    recorder->open = g_byte_array_new();
    recorder->overdue = false;
    event_del(recorder->timer);
}

static void drop_all(Recorder *recorder)
{
    g_queue_clear_full(&recorder->full, (GDestroyNotify)g_byte_array_unref);
    g_byte_array_set_size(recorder->open, 0);
}

static void advance(Recorder *recorder);

static void on_sent(void *caller, uint32_t tag, const void *reply, const Error *err)
{
    (void)tag, (void)reply;
    Recorder *recorder = caller;
    recorder->sending = false;
    recorder->chunks += !err;
    recorder->failed = err;
    if (err)
        drop_all(recorder);
    advance(recorder);
    recorder->options.sent(recorder->options.context, err);
}

static void advance(Recorder *recorder)
{
    if (recorder->sending)
        return;
    if (recorder->overdue && !recorder->full.head && recorder->open->len > 0)
        close_chunk(recorder);
    g_autoptr(GByteArray) chunk = g_queue_pop_head(&recorder->full);
    if (!chunk)
        return;
    Paddock__OutputPutRequest request = PADDOCK__OUTPUT_PUT_REQUEST__INIT;
    request.worker = link_identity(recorder->options.link);
    request.lease = recorder->options.lease;
    request.blob_index = TRACE_BLOB;
    request.chunk = recorder->chunks;
    request.data = (Bytes){chunk->len, chunk->data};
    link_call(recorder->options.link, OP_OUTPUT_PUT, &request.base, on_sent, recorder, 0);
    recorder->sending = true;
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    Recorder *recorder = context;
    recorder->overdue = true;
    advance(recorder);
}

Recorder *recorder_new(RecorderOptions options)
{
    Recorder *recorder = g_new(Recorder, 1);
    *recorder = (Recorder){options, g_byte_array_new(),
                           .timer = evtimer_new(options.base, on_timer, recorder)};
    return recorder;
}

void recorder_free(Recorder *recorder)
{
    if (!recorder)
        return;
    if (recorder->sending)
        link_forget(recorder->options.link, recorder);
    drop_all(recorder);
    g_byte_array_unref(recorder->open);
    event_free(recorder->timer);
    g_free(recorder);
}

void recorder_add(Recorder *recorder, const Paddock__TraceEvent *event)
{
    if (recorder->failed || (recorder->event_bytes > ALL_EVENTS_BYTES && !event->exit))
        return;
    Paddock__Time now = PADDOCK__TIME__INIT;
    now.micros = g_get_real_time();
    Paddock__TraceEvent stamped = *event;
    stamped.at = &now;
    Paddock__TraceChunk one = PADDOCK__TRACE_CHUNK__INIT;
    one.events = (Paddock__TraceEvent *[]){&stamped};
    one.n_events = 1;
    size_t size = paddock__trace_chunk__get_packed_size(&one);
    recorder->event_bytes += (int64_t)size;
    bool is_last = recorder->event_bytes > ALL_EVENTS_BYTES && !event->exit;
    if (size > TRACE_EVENT_BYTES || is_last) {
        stamped = (Paddock__TraceEvent)PADDOCK__TRACE_EVENT__INIT;
        stamped.at = &now;
        stamped.remark = is_last ? "the trace is full: only its end is still recorded"
                                 : "an event was too large to record";
        size = paddock__trace_chunk__get_packed_size(&one);
    }

    if (recorder->open->len + size > BLOB_CHUNK_BYTES)
        close_chunk(recorder);
    size_t used = recorder->open->len;
    if (used == 0)
        event_add(recorder->timer, &(struct timeval){.tv_sec = 1});
    g_byte_array_set_size(recorder->open, used + size);
    paddock__trace_chunk__pack(&one, recorder->open->data + used);
    advance(recorder);
}

void recorder_remark(Recorder *recorder, uint32_t exchange, const char *sentence)
{
    Paddock__TraceEvent event = PADDOCK__TRACE_EVENT__INIT;
    event.exchange = exchange;
    event.remark = (char *)sentence;
    recorder_add(recorder, &event);
}

bool recorder_has_room(const Recorder *recorder)
{
    return recorder->full.length < MOST_FULL_CHUNKS;
}

size_t recorder_allow(Recorder *recorder, size_t size)
{
    int64_t left = TRACE_BYTES - recorder->body_bytes;
    if (left >= 0 && (int64_t)size > left)
        recorder_remark(recorder, 0, "the trace is full: no more bodies are recorded");
    recorder->body_bytes += (int64_t)size;
    return CLAMP(left, 0, (int64_t)size);
}

bool recorder_settle(Recorder *recorder)
{
    if (recorder->open->len > REPORT_INLINE_BYTES - EXIT_BYTES)
        close_chunk(recorder);
    advance(recorder);
    return !recorder->sending;
}

void recorder_report(Recorder *recorder, Arena *arena, Paddock__Report *report)
{
    Error err;
    report->trace_chunks = recorder->chunks;
    if (!message_unpack(arena, &paddock__trace_chunk__descriptor,
                        (Bytes){recorder->open->len, recorder->open->data}, &report->trace_end,
                        &err))
        report->trace_end = NULL;
    event_del(recorder->timer);
}
