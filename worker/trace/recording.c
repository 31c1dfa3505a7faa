#include "worker/trace/recording.h"

enum {
    PAGES = 4,
    MOST_REFUSALS = 256,
    KEY_DIGITS = 16
};

typedef struct {
    Arena *arena;
    uint32_t number;
    Paddock__TraceChunk *chunk;
} Page;

struct Recording {
    RecordingOptions options;
    Arena *arena;
    GArray *exchanges;    /* of Recorded, by number from 1 */
    GHashTable *unused;   /* a digest -> the first such Recorded */
    GHashTable *refusals; /* a host and port -> the sentence */
    size_t unused_count, all_used_before;
    const char *reached;
    Paddock__TraceEvent__Exit *exit;
    Page pages[PAGES];
};

static Recorded *find(const Recording *recording, size_t number)
{
    if (number == 0 || number > recording->exchanges->len)
        return NULL;
    return &g_array_index(recording->exchanges, Recorded, number - 1);
}

static uint64_t key_of(const TracedRequest *request)
{
    char digits[KEY_DIGITS + 1];
    g_strlcpy(digits, request->digest, sizeof digits);
    return g_ascii_strtoull(digits, NULL, 16);
}

const Paddock__TraceChunk *recording_chunk(const Recording *recording, uint32_t number)
{
    const Page *page = &recording->pages[number % PAGES];
    return page->number == number ? page->chunk : NULL;
}

void recording_fetch(Recording *recording, uint32_t number, LinkAnswer *answer, void *caller)
{
    const RecordingOptions *options = &recording->options;
    Paddock__InputGetRequest request = PADDOCK__INPUT_GET_REQUEST__INIT;
    request.worker = link_identity(options->link);
    request.lease = options->lease;
    request.blob = (char *)options->blob;
    request.chunk = number;
    link_call(options->link, OP_INPUT_GET, &request.base, answer, caller, number);
}

bool recording_keep(Recording *recording, uint32_t number, const void *reply, Error *err)
{
    Page *page = &recording->pages[number % PAGES];
    arena_free(page->arena);
    *page = (Page){arena_new(), number};
    return message_unpack(page->arena, &paddock__trace_chunk__descriptor,
                          ((const Paddock__BlobChunk *)reply)->data, &page->chunk, err);
}

static void index_connection(Recording *recording, const Paddock__TraceEvent__Connection *made)
{
    Arena *arena = recording->arena;
    bool waits = made->decision && made->decision->effect == PADDOCK__RULE__EFFECT__APPROVE &&
                 !*made->decision->approval;
    if (!*made->refusal && !waits && !recording->reached)
        recording->reached = arena_strdup(arena, made->host);
    if (*made->refusal && g_hash_table_size(recording->refusals) < MOST_REFUSALS &&
        !g_hash_table_contains(recording->refusals, made->host))
        g_hash_table_insert(recording->refusals, arena_strdup(arena, made->host),
                            arena_strdup(arena, made->refusal));
}

static bool index_event(Recording *recording, uint32_t chunk, const Paddock__TraceEvent *event,
                        Error *err)
{
    if (event->request && event->exchange != recording->exchanges->len + 1)
        return error_set(err, ERROR_INTERNAL, "its exchanges are out of order");
    if (event->request && event->exchange > RECORDING_EXCHANGES)
        return error_set(err, ERROR_LIMIT, "it has more than %d calls", RECORDING_EXCHANGES);
    if (event->request)
        g_array_append_vals(recording->exchanges,
                            &(Recorded){key_of(event->request), event->exchange, chunk}, 1);
    Recorded *recorded = find(recording, event->exchange);
    if (recorded)
        recorded->last_chunk = chunk;
    if (recorded && event->end) {
        recorded->truncated = event->end->truncated;
        recorded->refused = *event->end->failure && event->end->size == 0;
    }
    if (event->connection)
        index_connection(recording, event->connection);
    if (event->exit && event->exit->ending && !recording->exit)
        recording->exit = message_copy(recording->arena, &event->exit->base);
    return true;
}

static bool index_chunk(Recording *recording, uint32_t number, const void *reply, Error *err)
{
    if (!recording_keep(recording, number, reply, err))
        return false;
    const Paddock__TraceChunk *chunk = recording_chunk(recording, number);
    for (size_t i = 0; i < chunk->n_events; i++)
        if (!index_event(recording, number, chunk->events[i], err))
            return false;
    return true;
}

static void link_alike(Recording *recording)
{
    recording->unused_count = recording->exchanges->len;
    for (size_t number = recording->exchanges->len; number > 0; number--) {
        Recorded *recorded = find(recording, number);
        const Recorded *later = g_hash_table_lookup(recording->unused, &recorded->digest);
        recorded->next_alike = later ? later->number : 0;
        g_hash_table_insert(recording->unused, &recorded->digest, recorded);
    }
}

static void on_chunk(void *caller, uint32_t number, const void *reply, const Error *err)
{
    Recording *recording = caller;
    Error fault;
    if (!err && !index_chunk(recording, number, reply, &fault))
        err = &fault;
    if (!err && !recording->exit) {
        recording_fetch(recording, number + 1, on_chunk, recording);
        return;
    }
    /* The trace of an attempt that was lost just stops. */
    if (err && err->code == ERROR_NOT_FOUND && number > 0)
        err = NULL;
    link_alike(recording);
    recording->options.loaded(recording->options.context, err);
}

Recording *recording_load(RecordingOptions options)
{
    Recording *recording = g_new(Recording, 1);
    *recording = (Recording){options, arena_new(), g_array_new(false, false, sizeof(Recorded)),
                             g_hash_table_new(g_int64_hash, g_int64_equal),
                             g_hash_table_new(g_str_hash, g_str_equal)};
    recording_fetch(recording, 0, on_chunk, recording);
    return recording;
}

void recording_free(Recording *recording)
{
    link_forget(recording->options.link, recording);
    for (size_t i = 0; i < PAGES; i++)
        arena_free(recording->pages[i].arena);
    g_hash_table_unref(recording->refusals);
    g_hash_table_unref(recording->unused);
    g_array_unref(recording->exchanges);
    arena_free(recording->arena);
    g_free(recording);
}

const Recorded *recording_take(Recording *recording, const TracedRequest *request)
{
    Recorded *recorded = g_hash_table_lookup(recording->unused, &(uint64_t){key_of(request)});
    if (!recorded)
        return NULL;
    g_hash_table_insert(recording->unused, &recorded->digest,
                        find(recording, recorded->next_alike));
    recorded->used = true;
    recording->unused_count--;
    return recorded;
}

const Recorded *recording_first_unused(Recording *recording)
{
    const Recorded *recorded;
    while ((recorded = find(recording, recording->all_used_before + 1)) && recorded->used)
        recording->all_used_before++;
    return recorded;
}

size_t recording_unused_count(const Recording *recording)
{
    return recording->unused_count;
}

const Paddock__TraceEvent__Exit *recording_exit(const Recording *recording)
{
    return recording->exit;
}

const char *recording_reached(const Recording *recording)
{
    return recording->reached;
}

const char *recording_refusal(const Recording *recording, const char *authority)
{
    return g_hash_table_lookup(recording->refusals, authority);
}
