#include "worker/attempt/outputs.h"

#include <errno.h>
#include <event2/buffer.h>
#include <inttypes.h>
#include <sodium.h>
#include <unistd.h>

#include "proto/rules/bounds.h"
#include "proto/rules/names.h"
#include "worker/attempt/censor.h"
#include "worker/sandbox/descriptor.h"
#include "worker/sandbox/protocol.h"

G_STATIC_ASSERT(HARVEST_MAX_FILES <= JOB_FILES);
G_STATIC_ASSERT(HARVEST_PATTERNS_MAX_SIZE > JOB_OUTPUT_GLOBS * (PATH_BYTES + 1));

/* The log has one place in the attempt's window, and one read can complete two chunks. */
enum {
    READ_BYTES = 64 * KIB,
    READ_WHILE_IN_FLIGHT = BLOB_WINDOW - 3
};

typedef enum {
    EXPECT_HEADER,
    EXPECT_PATH,
    EXPECT_CONTENT,
    EXPECT_NOTHING
} Expect;

struct Outputs {
    Scope *scope;
    Arena *arena;
    int harvest;
    struct event *readable;
    Censor *censor;
    struct evbuffer *masked; /* of the current file, not yet sent */

    Expect expect;
    uint64_t got; /* of what is expected */
    EntryHeader entry;
    char path[ENTRY_PATH_MAX + 1];
    Paddock__Report__Output *file; /* NULL while one that cannot be kept goes by */

    Paddock__Report kept; /* for its list of outputs */
    uint32_t blob_count;
    size_t inline_bytes;
    unsigned in_flight;
    uint64_t skipped;
    const char *first_skipped;
    bool complete;
};

static void on_masked(void *context, const void *data, size_t size)
{
    evbuffer_add(((Outputs *)context)->masked, data, size);
}

static void advance(Outputs *outputs)
{
    if (outputs->expect != EXPECT_NOTHING && outputs->in_flight <= READ_WHILE_IN_FLIGHT)
        event_add(outputs->readable, NULL);
    else
        event_del(outputs->readable);
    if (outputs_are_settled(outputs))
        scope_wake(outputs->scope);
}

static void on_sent(void *caller, uint32_t tag, const void *reply, const Error *err)
{
    (void)tag, (void)reply;
    Outputs *outputs = caller;
    outputs->in_flight--;
    if (err) {
        outputs->expect = EXPECT_NOTHING;
        outputs->kept.n_outputs = 0;
        scope_fail(outputs->scope, PADDOCK__ENDING__REASON__WORKER_LOST,
                   "cannot store an output file", err);
    }
    advance(outputs);
}

static void send_chunk(Outputs *outputs)
{
    Paddock__Report__Output *file = outputs->file;
    size_t size = MIN(evbuffer_get_length(outputs->masked), BLOB_CHUNK_BYTES);
    if (file->blob_index == 0)
        file->blob_index = ++outputs->blob_count;
    scope_put(outputs->scope, file->blob_index, file->size / BLOB_CHUNK_BYTES,
              (Bytes){size, evbuffer_pullup(outputs->masked, (ev_ssize_t)size)}, on_sent, outputs);
    evbuffer_drain(outputs->masked, size);
    file->size += (int64_t)size;
    outputs->in_flight++;
}

static void end_file(Outputs *outputs)
{
    Paddock__Report__Output *file = outputs->file;
    censor_finish(outputs->censor);
    size_t size = evbuffer_get_length(outputs->masked);
    if (file->blob_index == 0 && outputs->inline_bytes + size <= REPORT_INLINE_BYTES) {
        file->content = (Bytes){size, arena_alloc(outputs->arena, size)};
        evbuffer_remove(outputs->masked, file->content.data, size);
        outputs->inline_bytes += size;
    }
    while (evbuffer_get_length(outputs->masked) > 0)
        send_chunk(outputs);
    message_append(outputs->arena, &outputs->kept, outputs, file);
}

/* A path that a pattern blocks has no part that may be shown. */
static char *masked_path(Outputs *outputs)
{
    const Scope *scope = outputs->scope;
    g_autoptr(GString) masked = g_string_new(NULL);
    mask_append(scope->masks, outputs->path, outputs->entry.path_size, true, masked);
    Bytes shown;
    Error blocked;
    if (!patterns_apply(scope->gate->patterns, PLACE(OUTPUT), outputs->arena,
                        (Bytes){masked->len, (uint8_t *)masked->str}, &shown, &blocked))
        return MASK_TEXT;
    return arena_copy(outputs->arena, shown.data, shown.len);
}

static void begin_entry(Outputs *outputs)
{
    outputs->path[outputs->entry.path_size] = '\0';
    char *path = masked_path(outputs);
    Error ignored;
    outputs->file = NULL;
    if (outputs->entry.kind == ENTRY_FILE && g_str_equal(path, outputs->path) &&
        g_utf8_validate(path, -1, NULL) && job_path_check(path, &ignored)) {
        outputs->file = message_new(outputs->arena, report__output);
        outputs->file->path = path;
        censor_start(outputs->censor, arena_printf(outputs->arena, "the output file %s", path));
        outputs->file->executable = outputs->entry.executable;
        return;
    }
    /* The collector counts what it skipped by itself. */
    outputs->skipped += outputs->entry.kind == ENTRY_FILE;
    if (!outputs->first_skipped)
        outputs->first_skipped = path;
}

static uint64_t expected_size(const Outputs *outputs)
{
    return outputs->expect == EXPECT_HEADER ? sizeof outputs->entry
           : outputs->expect == EXPECT_PATH ? outputs->entry.path_size
                                            : outputs->entry.size;
}

/* Acts on the part that has arrived whole, and says what follows it. */
static Expect complete_part(Outputs *outputs)
{
    if (outputs->expect == EXPECT_PATH) {
        begin_entry(outputs);
        return EXPECT_CONTENT;
    }
    if (outputs->expect == EXPECT_CONTENT) {
        if (outputs->file)
            end_file(outputs);
        return EXPECT_HEADER;
    }
    if (outputs->entry.kind == ENTRY_END) {
        outputs->complete = true;
        outputs->skipped += outputs->entry.size;
    }
    return outputs->complete || outputs->entry.path_size > ENTRY_PATH_MAX ? EXPECT_NOTHING
                                                                          : EXPECT_PATH;
}

static ssize_t read_content(Outputs *outputs, uint64_t wanted)
{
    char buffer[READ_BYTES];
    ssize_t got = read(outputs->harvest, buffer, MIN(wanted, sizeof buffer));
    if (got <= 0)
        return got;
    if (outputs->file)
        censor_write(outputs->censor, buffer, got);
    if (outputs->scope->masks)
        sodium_memzero(buffer, got);
    while (outputs->file && evbuffer_get_length(outputs->masked) >= BLOB_CHUNK_BYTES)
        send_chunk(outputs);
    return got;
}

static void on_readable(evutil_socket_t harvest, short what, void *context)
{
    (void)what;
    Outputs *outputs = context;
    uint64_t wanted = expected_size(outputs) - outputs->got;
    char *part = outputs->expect == EXPECT_HEADER ? (char *)&outputs->entry : outputs->path;
    ssize_t got = outputs->expect == EXPECT_CONTENT ? read_content(outputs, wanted)
                                                    : read(harvest, part + outputs->got, wanted);
    if (got > 0)
        outputs->got += got;
    else if (got == 0 || errno != EAGAIN)
        outputs->expect = EXPECT_NOTHING;

    while (outputs->expect != EXPECT_NOTHING && outputs->got == expected_size(outputs)) {
        outputs->expect = complete_part(outputs);
        outputs->got = 0;
    }
    advance(outputs);
}

Outputs *outputs_start(Scope *scope, int harvest)
{
    Outputs *outputs = g_new(Outputs, 1);
    *outputs = (Outputs){
        .scope = scope,
        .arena = arena_new(),
        .harvest = harvest,
        .readable = event_new(scope->base, harvest, EV_READ | EV_PERSIST, on_readable, outputs),
        .censor = censor_new(scope, on_masked, outputs),
        .masked = evbuffer_new(),
    };
    advance(outputs);
    return outputs;
}

void outputs_free(Outputs *outputs)
{
    if (!outputs)
        return;
    link_forget(outputs->scope->link, outputs);
    event_free(outputs->readable);
    descriptor_close(&outputs->harvest);
    censor_free(outputs->censor);
    evbuffer_free(outputs->masked);
    arena_free(outputs->arena);
    sodium_memzero(outputs->path, sizeof outputs->path);
    g_free(outputs);
}

bool outputs_are_settled(const Outputs *outputs)
{
    return outputs->expect == EXPECT_NOTHING && outputs->in_flight == 0;
}

const char *outputs_report(Outputs *outputs, Paddock__Report *report)
{
    report->outputs = outputs->kept.outputs;
    report->n_outputs = outputs->kept.n_outputs;
    if (!outputs->complete)
        return "the output files could not all be collected";
    if (!outputs->first_skipped)
        return NULL;
    return arena_printf(outputs->arena,
                        "%" PRIu64 " of the outputs could not be kept, among them \"%.120s\": "
                        "a job keeps up to %d files, within limits.disk in all, under UTF-8 paths "
                        "of up to %d bytes and 64 folders that hold no secret",
                        outputs->skipped, outputs->first_skipped, JOB_FILES, PATH_BYTES);
}
