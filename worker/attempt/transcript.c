#include "worker/attempt/transcript.h"

#include <errno.h>
#include <event2/buffer.h>
#include <sodium.h>
#include <unistd.h>

#include "proto/rules/bounds.h"
#include "worker/attempt/censor.h"
#include "worker/attempt/clip.h"
#include "worker/sandbox/descriptor.h"

enum {
    LOG_BLOB_INDEX = 0,
    PIECE_OVERHEAD_BYTES = 16, /* at least what packing adds to one piece */
    READ_BYTES = 32 * KIB,     /* in one turn of the loop, so that a flood delays nothing else */
    /* Each chunk is a row in the database, so a job that keeps printing is sent less often. */
    FIRST_DELAY_US = 50 * MILLISECOND_US,
    LONGEST_DELAY_US = 500 * MILLISECOND_US,
};

typedef struct {
    Transcript *transcript;
    Paddock__LogPiece__Stream name;
    int pipe;
    struct event *readable;
    Censor *censor;
    Clip clip;
} Stream;

/* Consecutive bytes from one stream. */
typedef struct {
    Paddock__LogPiece__Stream stream;
    size_t size;
} Run;

struct Transcript {
    Scope *scope;
    Stream streams[2];
    struct evbuffer *unsent;
    GArray *runs; /* of Run, describing `unsent` */
    struct event *timer;
    uint32_t chunks;
    bool sending, overdue, ended, failed, truncated;
};

static size_t backlog(const Transcript *transcript)
{
    return evbuffer_get_length(transcript->unsent) + transcript->runs->len * PIECE_OVERHEAD_BYTES;
}

static void on_clipped(void *context, const void *data, size_t size)
{
    Stream *stream = context;
    GArray *runs = stream->transcript->runs;
    if (stream->transcript->failed)
        return;
    if (runs->len == 0 || g_array_index(runs, Run, runs->len - 1).stream != stream->name)
        g_array_append_vals(runs, &(Run){stream->name}, 1);
    g_array_index(runs, Run, runs->len - 1).size += size;
    evbuffer_add(stream->transcript->unsent, data, size);
}

static void on_censored(void *context, const void *data, size_t size)
{
    Stream *stream = context;
    recap_output(stream->transcript->scope->gate->recap, stream->name, data, size);
    clip_write(&stream->clip, data, size);
}

/* Takes what is oldest, up to `room` bytes once packed. */
static Paddock__LogChunk *take_chunk(Transcript *transcript, Arena *arena, size_t room)
{
    Paddock__LogChunk *chunk = message_new(arena, log_chunk);
    guint used = 0;
    while (used < transcript->runs->len && room > PIECE_OVERHEAD_BYTES) {
        Run *run = &g_array_index(transcript->runs, Run, used);
        size_t size = MIN(run->size, room - PIECE_OVERHEAD_BYTES);
        Paddock__LogPiece *piece = message_new(arena, log_piece);
        piece->stream = run->stream;
        piece->data = (Bytes){size, arena_alloc(arena, size)};
        evbuffer_remove(transcript->unsent, piece->data.data, size);
        message_append(arena, chunk, pieces, piece);
        room -= size + PIECE_OVERHEAD_BYTES;
        run->size -= size;
        used += run->size == 0;
    }
    g_array_remove_range(transcript->runs, 0, used);
    return chunk;
}

static void advance(Transcript *transcript);

static void on_sent(void *caller, uint32_t tag, const void *reply, const Error *err)
{
    (void)tag, (void)reply;
    Transcript *transcript = caller;
    transcript->sending = false;
    transcript->chunks += !err;
    if (err) {
        transcript->failed = true;
        evbuffer_drain(transcript->unsent, evbuffer_get_length(transcript->unsent));
        g_array_set_size(transcript->runs, 0);
        scope_fail(transcript->scope, PADDOCK__ENDING__REASON__WORKER_LOST, "cannot store the log",
                   err);
    }
    advance(transcript);
    scope_wake(transcript->scope);
}

static bool should_send(const Transcript *transcript)
{
    if (transcript->ended)
        return backlog(transcript) > REPORT_INLINE_BYTES;
    return backlog(transcript) >= (transcript->overdue ? 1 : BLOB_CHUNK_BYTES / 2);
}

static void advance(Transcript *transcript)
{
    if (!transcript->sending && should_send(transcript)) {
        g_autoptr(Arena) arena = arena_new();
        Paddock__LogChunk *chunk = take_chunk(transcript, arena, BLOB_CHUNK_BYTES);
        scope_put(transcript->scope, LOG_BLOB_INDEX, transcript->chunks,
                  message_pack(arena, &chunk->base), on_sent, transcript);
        transcript->sending = true;
        transcript->overdue = false;
        event_del(transcript->timer);
    }
    if (transcript->ended) {
        scope_wake(transcript->scope);
        return;
    }
    if (backlog(transcript) > 0 && !transcript->overdue &&
        !evtimer_pending(transcript->timer, NULL)) {
        int64_t delay_us =
            MIN((transcript->chunks + INT64_C(1)) * FIRST_DELAY_US, LONGEST_DELAY_US);
        event_add(transcript->timer, &(struct timeval){.tv_usec = delay_us});
    }
    for (Stream *stream = transcript->streams; stream < transcript->streams + 2; stream++) {
        if (stream->pipe >= 0 && transcript_has_room(transcript))
            event_add(stream->readable, NULL);
        else
            event_del(stream->readable);
    }
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    Transcript *transcript = context;
    transcript->overdue = true;
    advance(transcript);
}

static void close_pipe(Stream *stream)
{
    event_del(stream->readable);
    descriptor_close(&stream->pipe);
}

/* False if there was nothing to read. */
static bool read_some(Stream *stream)
{
    char buffer[READ_BYTES];
    ssize_t got = read(stream->pipe, buffer, sizeof buffer);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        close_pipe(stream);
    if (got <= 0)
        return false;
    censor_write(stream->censor, buffer, got);
    if (stream->transcript->scope->masks)
        sodium_memzero(buffer, got);
    return true;
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    Stream *stream = context;
    read_some(stream);
    advance(stream->transcript);
}

static void open_stream(Stream *stream, uint64_t limit)
{
    Scope *scope = stream->transcript->scope;
    stream->readable =
        event_new(scope->base, stream->pipe, EV_READ | EV_PERSIST, on_readable, stream);
    stream->censor = censor_new(scope, on_censored, stream);
    censor_start(stream->censor,
                 stream->name == PADDOCK__LOG_PIECE__STREAM__STDOUT ? "stdout" : "stderr");
    clip_init(&stream->clip, limit, on_clipped, stream);
}

Transcript *transcript_start(Scope *scope, int out, int err, uint64_t limit)
{
    Transcript *transcript = g_new(Transcript, 1);
    *transcript = (Transcript){
        .scope = scope,
        .streams = {{transcript, PADDOCK__LOG_PIECE__STREAM__STDOUT, out},
                    {transcript, PADDOCK__LOG_PIECE__STREAM__STDERR, err}},
        .unsent = evbuffer_new(),
        .runs = g_array_new(false, false, sizeof(Run)),
        .timer = evtimer_new(scope->base, on_timer, transcript),
    };
    open_stream(&transcript->streams[0], limit);
    open_stream(&transcript->streams[1], limit);
    advance(transcript);
    return transcript;
}

void transcript_free(Transcript *transcript)
{
    if (!transcript)
        return;
    link_forget(transcript->scope->link, transcript);
    for (Stream *stream = transcript->streams; stream < transcript->streams + 2; stream++) {
        close_pipe(stream);
        event_free(stream->readable);
        censor_free(stream->censor);
        clip_clear(&stream->clip);
    }
    event_free(transcript->timer);
    evbuffer_free(transcript->unsent);
    g_array_unref(transcript->runs);
    g_free(transcript);
}

bool transcript_has_room(const Transcript *transcript)
{
    return backlog(transcript) < BLOB_CHUNK_BYTES;
}

static Stream *find_stream(Transcript *transcript, Paddock__LogPiece__Stream name)
{
    return &transcript->streams[transcript->streams[1].name == name];
}

bool transcript_write(Transcript *transcript, Paddock__LogPiece__Stream name, const void *data,
                      size_t size)
{
    censor_write(find_stream(transcript, name)->censor, data, size);
    advance(transcript);
    return transcript_has_room(transcript);
}

void transcript_tell(Transcript *transcript, const char *sentence)
{
    if (transcript->ended)
        return;
    /* Not through the stream's censor, where it could land in the middle of a secret. */
    g_autoptr(Arena) arena = arena_new();
    char *line =
        arena_printf(arena, "paddock: %s\n", mask_text(transcript->scope->masks, arena, sentence));
    clip_write(&find_stream(transcript, PADDOCK__LOG_PIECE__STREAM__STDERR)->clip, line,
               strlen(line));
    advance(transcript);
}

uint32_t transcript_chunks(const Transcript *transcript)
{
    return transcript->chunks;
}

void transcript_end(Transcript *transcript)
{
    for (Stream *stream = transcript->streams; stream < transcript->streams + 2; stream++) {
        while (stream->pipe >= 0 && read_some(stream))
            continue;
        close_pipe(stream);
        censor_finish(stream->censor);
        transcript->truncated |= clip_finish(&stream->clip);
    }
    event_del(transcript->timer);
    transcript->ended = true;
    advance(transcript);
}

bool transcript_is_settled(const Transcript *transcript)
{
    return transcript->ended && !transcript->sending;
}

void transcript_report(Transcript *transcript, Arena *arena, Paddock__Report *report)
{
    report->log_chunks = transcript->chunks;
    report->log_end = take_chunk(transcript, arena, REPORT_INLINE_BYTES);
    report->ending->output_truncated = transcript->truncated;
}
