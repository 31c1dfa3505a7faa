#include "worker/attempt/input.h"

#include <errno.h>
#include <unistd.h>

#include "proto/rules/bounds.h"
#include "worker/isolation/framing.h"
#include "worker/sandbox/descriptor.h"
#include "worker/workspace/cargo.h"

struct Input {
    Scope *scope;
    const Manifest *manifest;
    int feed;
    struct event *writable;
    struct evbuffer *ready; /* to be written */
    size_t next_entry;
    bool complete; /* the last entry is in `ready` */
    Baseline *baseline;
    Porter *restorer; /* has the feed to itself, until the checkpoint is in */

    /* The blob being fetched. Chunks arrive in any order, and wait at their number in the window.
     */
    const Paddock__File *blob;
    uint32_t chunks_asked, chunks_used;
    GBytes *window[BLOB_WINDOW];
};

static void pump(Input *input);

static void stop(Input *input)
{
    g_clear_pointer(&input->restorer, porter_free);
    link_forget(input->scope->link, input);
    g_clear_pointer(&input->writable, event_free);
    descriptor_close(&input->feed);
}

static int64_t bytes_from_chunk(const Input *input, uint32_t chunk)
{
    return input->blob->size - (int64_t)chunk * BLOB_CHUNK_BYTES;
}

static void on_chunk(void *caller, uint32_t chunk, const void *reply, const Error *err)
{
    static const Error wrong_size = {ERROR_INVALID,
                                     "its blob is not of the size that the job states"};
    Input *input = caller;
    const Paddock__BlobChunk *answer = reply;
    if (!err && (int64_t)answer->data.len != MIN(bytes_from_chunk(input, chunk), BLOB_CHUNK_BYTES))
        err = &wrong_size;
    if (err) {
        scope_fail(input->scope, PADDOCK__ENDING__REASON__START_FAILED,
                   "cannot fetch an input file", err);
        stop(input);
        return;
    }
    input->window[chunk % BLOB_WINDOW] = g_bytes_new(answer->data.data, answer->data.len);
    pump(input);
}

static void ask_for_chunks(Input *input)
{
    Paddock__InputGetRequest request = PADDOCK__INPUT_GET_REQUEST__INIT;
    request.worker = link_identity(input->scope->link);
    request.lease = input->scope->lease;
    request.blob = input->blob->blob;
    while (input->chunks_asked - input->chunks_used < BLOB_WINDOW &&
           bytes_from_chunk(input, input->chunks_asked) > 0) {
        request.chunk = input->chunks_asked++;
        link_call(input->scope->link, OP_INPUT_GET, &request.base, on_chunk, input, request.chunk);
    }
}

/* False if the next chunk has yet to arrive. */
static bool add_chunk(Input *input)
{
    ask_for_chunks(input);
    g_autoptr(GBytes) chunk = g_steal_pointer(&input->window[input->chunks_used % BLOB_WINDOW]);
    if (!chunk)
        return false;
    evbuffer_add(input->ready, g_bytes_get_data(chunk, NULL), g_bytes_get_size(chunk));
    if (bytes_from_chunk(input, ++input->chunks_used) <= 0)
        input->blob = NULL;
    return true;
}

static void add_entry(Input *input)
{
    ManifestEntry entry = manifest_entry(input->manifest, input->next_entry++);
    const Paddock__File *file = entry.file;
    if (!file) {
        framing_add_entry(input->ready, (EntryHeader){ENTRY_END}, "");
        input->complete = true;
        return;
    }
    EntryHeader header = {entry.kind, file->executable != 0,
                          .size = *file->blob ? (uint64_t)file->size : file->content.len};
    framing_add_entry(input->ready, header, entry.path);
    if (*file->blob) {
        input->blob = file;
        input->chunks_asked = input->chunks_used = 0;
    } else if (file->content.len > 0) {
        evbuffer_add_reference(input->ready, file->content.data, file->content.len, NULL, NULL);
    }
}

static void refill(Input *input)
{
    while (!input->complete && evbuffer_get_length(input->ready) < BLOB_CHUNK_BYTES) {
        if (!input->blob)
            add_entry(input);
        else if (!add_chunk(input))
            return;
    }
}

static void pump(Input *input)
{
    refill(input);
    /* A sandbox that has stopped reading has ended, and says why by itself. */
    bool broken = evbuffer_get_length(input->ready) > 0 &&
                  evbuffer_write(input->ready, input->feed) < 0 && errno != EAGAIN;
    refill(input);
    if (broken || (input->complete && evbuffer_get_length(input->ready) == 0))
        stop(input);
    else if (evbuffer_get_length(input->ready) > 0)
        event_add(input->writable, NULL);
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    pump(context);
}

static bool restore(Porter *porter, void *context, Error *err)
{
    Input *input = context;
    return cargo_restore(porter, input->manifest->filling.archive, input->feed, input->baseline,
                         err);
}

static void on_restored(void *context, const Error *err)
{
    Input *input = context;
    g_clear_pointer(&input->restorer, porter_free);
    if (err) {
        scope_fail(input->scope, PADDOCK__ENDING__REASON__START_FAILED,
                   "cannot restore the checkpoint", err);
        stop(input);
    } else {
        pump(input);
    }
}

Input *input_start(Scope *scope, int feed, const Manifest *manifest, char *const *variables,
                   Baseline *baseline)
{
    Input *input = g_new(Input, 1);
    *input = (Input){scope,          manifest,
                     feed,           event_new(scope->base, feed, EV_WRITE, on_writable, input),
                     evbuffer_new(), .baseline = baseline};

    const Paddock__JobSpec *spec = manifest->spec;
    g_autofree char **arguments = g_new0(char *, spec->command->n_argv + 1);
    for (size_t i = 0; i < spec->command->n_argv; i++)
        arguments[i] = spec->command->argv[i];
    framing_add_command(input->ready, arguments, variables);
    if (manifest->filling.archive)
        input->restorer = porter_start(scope->gate, restore, on_restored, input);
    else
        pump(input);
    return input;
}

void input_free(Input *input)
{
    if (!input)
        return;
    stop(input);
    for (size_t i = 0; i < BLOB_WINDOW; i++)
        g_bytes_unref(input->window[i]);
    evbuffer_free(input->ready);
    g_free(input);
}
