#include "worker/mask/masker.h"

#include <sodium.h>
#include <stdbool.h>

#include "worker/mask/guarded.h"

enum {
    SPELLINGS = 4,         /* of one value: plain, and three alignments of base64 */
    SHORTEST_ENCODED = 4,  /* fewer characters than this turn up in any text */
    SHORTEST_WRAPPED = 16, /* a break after a shorter run of base64 is just the end of a line */
    SLICE_BYTES = 4096,
    LINE_BREAK = '\n', /* the symbol for a byte that wraps base64 */
    NOT_BASE64 = ' ',
};

/* One spelling to look for, with the table for Knuth-Morris-Pratt matching. */
typedef struct {
    bool encoded;
    uint32_t length;
    uint8_t *text;
    uint32_t *borders; /* [i]: the longest proper prefix of text[0..i] that is also its suffix */
} Needle;

struct MaskSet {
    Needle *needles;
    size_t count;
    size_t longest;
    GPtrArray *blocks; /* of guarded memory, one for each value */
    uint8_t *unused;   /* the rest of the latest */
    GQueue *spares;    /* freed maskers, as guarded memory costs several system calls */
};

typedef struct {
    uint32_t matched;
    uint32_t unmarked; /* how many of the matched characters no earlier match has covered */
} Progress;

struct Masker {
    const MaskSet *set;
    MaskerSink *sink;
    void *context;
    Progress *progress;
    size_t needle_count;

    /* Three views of what is held: as written, as base64 needles see it, and whether to hide it. */
    uint8_t *bytes, *symbols, *hidden;
    size_t held;

    size_t base64_run;
    bool after_wrapping_return;
    bool inside_mask;
};

static void add_needle(MaskSet *set, const void *text, size_t length, bool encoded)
{
    Needle *needle = &set->needles[set->count++];
    *needle = (Needle){encoded, length, .borders = (uint32_t *)set->unused};
    needle->text = memcpy(needle->borders + length, text, length);
    set->unused += (length + length / sizeof(uint32_t) + 1) * sizeof(uint32_t);
    set->longest = MAX(set->longest, length);

    for (uint32_t i = 1, border = 0; i < length; i++) {
        while (border > 0 && needle->text[i] != needle->text[border])
            border = needle->borders[border - 1];
        border += needle->text[i] == needle->text[border];
        needle->borders[i] = border;
    }
}

/* With `shift` bytes before it, the characters at each end also carry a neighbour's bits. */
static void add_encoded(MaskSet *set, const char *value, size_t length, size_t shift)
{
    size_t first = (shift * 8 + 5) / 6;
    size_t end = (shift + length) * 8 / 6;
    if (end < first + SHORTEST_ENCODED)
        return;

    size_t room = sodium_base64_ENCODED_LEN(shift + length, sodium_base64_VARIANT_ORIGINAL);
    char *encoded = guarded_alloc(room + shift + length);
    uint8_t *shifted = (uint8_t *)encoded + room;
    memcpy(shifted + shift, value, length);
    sodium_bin2base64(encoded, room, shifted, shift + length, sodium_base64_VARIANT_ORIGINAL);
    add_needle(set, encoded + first, end - first, true);
    guarded_free(encoded);
}

static bool has_value(const MaskSet *set, const char *value, size_t length)
{
    for (const Needle *needle = set->needles; needle < set->needles + set->count; needle++)
        if (!needle->encoded && needle->length == length &&
            sodium_memcmp(needle->text, value, length) == 0)
            return true;
    return false;
}

void mask_set_add(MaskSet *set, const char *value)
{
    while (g_ascii_isspace(*value))
        value++;
    size_t length = strlen(value);
    while (length > 0 && g_ascii_isspace(value[length - 1]))
        length--;
    if (length == 0 || has_value(set, value, length))
        return;

    set->needles = g_renew(Needle, set->needles, set->count + SPELLINGS);
    set->unused = guarded_alloc(SPELLINGS * (length * 4 / 3 + 2) * (sizeof(uint32_t) + 1));
    g_ptr_array_add(set->blocks, set->unused);
    add_needle(set, value, length, false);
    for (size_t shift = 0; shift < SPELLINGS - 1; shift++)
        add_encoded(set, value, length, shift);
}

MaskSet *mask_set_new(char *const *values)
{
    MaskSet *set = g_new0(MaskSet, 1);
    set->blocks = g_ptr_array_new_with_free_func(guarded_free);
    set->spares = g_queue_new();
    for (; *values; values++)
        mask_set_add(set, *values);
    return set;
}

static void destroy_masker(void *pointer)
{
    Masker *masker = pointer;
    guarded_free(masker->bytes);
    g_free(masker->progress);
    g_free(masker);
}

void mask_set_free(MaskSet *set)
{
    if (!set)
        return;
    g_queue_free_full(set->spares, destroy_masker);
    g_ptr_array_unref(set->blocks);
    g_free(set->needles);
    g_free(set);
}

static void restart(Masker *masker)
{
    for (size_t i = 0; i < masker->needle_count; i++)
        masker->progress[i] = (Progress){0};
    masker->held = masker->base64_run = 0;
    masker->after_wrapping_return = masker->inside_mask = false;
}

Masker *masker_new(const MaskSet *set, MaskerSink *sink, void *context)
{
    Masker *masker = set && set->spares->head ? g_queue_pop_head(set->spares) : g_new0(Masker, 1);
    masker->set = set;
    masker->sink = sink;
    masker->context = context;
    return masker;
}

void masker_free(Masker *masker)
{
    if (!masker)
        return;
    if (!masker->set) {
        destroy_masker(masker);
        return;
    }
    restart(masker);
    g_queue_push_head(masker->set->spares, masker);
}

/* Makes room for the needles that the set has now. */
static void catch_up(Masker *masker)
{
    const MaskSet *set = masker->set;
    masker->progress = g_renew(Progress, masker->progress, set->count);
    while (masker->needle_count < set->count)
        masker->progress[masker->needle_count++] = (Progress){0};

    /* A partial match is held with its line breaks, which take far less room than it does. */
    size_t capacity = 2 * set->longest + 2 + SLICE_BYTES;
    uint8_t *bytes = guarded_alloc(3 * capacity);
    if (masker->held > 0) {
        memcpy(bytes, masker->bytes, masker->held);
        memcpy(bytes + capacity, masker->symbols, masker->held);
        memcpy(bytes + 2 * capacity, masker->hidden, masker->held);
    }
    guarded_free(masker->bytes);
    masker->bytes = bytes;
    masker->symbols = bytes + capacity;
    masker->hidden = bytes + 2 * capacity;
}

static uint8_t next_symbol(Masker *masker, uint8_t byte)
{
    uint8_t standard = byte == '-' ? '+' : byte == '_' ? '/' : byte;
    bool is_base64 = g_ascii_isalnum(standard) || standard == '+' || standard == '/';
    bool wraps = ((byte == '\n' || byte == '\r') && masker->base64_run >= SHORTEST_WRAPPED) ||
                 (byte == '\n' && masker->after_wrapping_return);
    masker->base64_run = is_base64 ? masker->base64_run + 1 : 0;
    masker->after_wrapping_return = wraps && byte == '\r';
    return is_base64 ? standard : wraps ? LINE_BREAK : NOT_BASE64;
}

/* Where the `count` characters that end before `end` begin. */
static size_t step_back(const Masker *masker, bool encoded, size_t end, size_t count)
{
    if (!encoded)
        return end - count;
    while (count > 0)
        count -= masker->symbols[--end] != LINE_BREAK;
    return end;
}

static void hide(Masker *masker, const Needle *needle, size_t end, size_t unmarked)
{
    /* One more joins this match to the one that it overlaps, across any line break between. */
    size_t start = step_back(masker, needle->encoded, end, MIN(unmarked + 1, needle->length));
    memset(masker->hidden + start, true, end - start);
}

static void search(Masker *masker, const Needle *needle, Progress *progress, size_t from)
{
    const uint8_t *view = needle->encoded ? masker->symbols : masker->bytes;
    Progress now = *progress;
    for (size_t at = from; at < masker->held; at++) {
        if (now.matched == 0) {
            const uint8_t *first = memchr(view + at, needle->text[0], masker->held - at);
            if (!first)
                break;
            at = first - view;
        } else if (needle->encoded && view[at] == LINE_BREAK) {
            continue;
        }
        while (now.matched > 0 && view[at] != needle->text[now.matched])
            now.matched = needle->borders[now.matched - 1];
        now.matched += view[at] == needle->text[now.matched];
        now.unmarked = MIN(now.unmarked + 1, now.matched);
        if (now.matched == needle->length) {
            hide(masker, needle, at + 1, now.unmarked);
            now = (Progress){needle->borders[now.matched - 1], 0};
        }
    }
    *progress = now;
}

static void release(Masker *masker, size_t count)
{
    for (size_t at = 0; at < count;) {
        bool hidden = masker->hidden[at];
        const uint8_t *change = memchr(masker->hidden + at, !hidden, count - at);
        size_t end = change ? (size_t)(change - masker->hidden) : count;
        if (!hidden)
            masker->sink(masker->context, masker->bytes + at, end - at);
        else if (!masker->inside_mask)
            masker->sink(masker->context, MASK_TEXT, strlen(MASK_TEXT));
        masker->inside_mask = hidden;
        at = end;
    }
    masker->held -= count;
    memmove(masker->bytes, masker->bytes + count, masker->held);
    memmove(masker->symbols, masker->symbols + count, masker->held);
    memmove(masker->hidden, masker->hidden + count, masker->held);
}

static void write_slice(Masker *masker, const uint8_t *data, size_t size)
{
    size_t from = masker->held;
    memcpy(masker->bytes + from, data, size);
    memset(masker->hidden + from, false, size);
    for (size_t i = 0; i < size; i++)
        masker->symbols[from + i] = next_symbol(masker, data[i]);
    masker->held += size;

    size_t pending[2] = {0}; /* the longest partial match, plain and encoded */
    for (size_t i = 0; i < masker->set->count; i++) {
        const Needle *needle = &masker->set->needles[i];
        search(masker, needle, &masker->progress[i], from);
        pending[needle->encoded] = MAX(pending[needle->encoded], masker->progress[i].matched);
    }
    size_t plain_start = step_back(masker, false, masker->held, pending[false]);
    size_t encoded_start = step_back(masker, true, masker->held, pending[true]);
    release(masker, MIN(plain_start, encoded_start));
}

void masker_write(Masker *masker, const void *data, size_t size)
{
    if (!masker->set || masker->set->count == 0) {
        masker->sink(masker->context, data, size);
        return;
    }
    if (masker->needle_count < masker->set->count)
        catch_up(masker);
    for (size_t done = 0; done < size; done += SLICE_BYTES)
        write_slice(masker, (const uint8_t *)data + done, MIN(size - done, SLICE_BYTES));
}

void masker_finish(Masker *masker)
{
    if (masker->held > 0)
        release(masker, masker->held);
    restart(masker);
}

static void append_text(void *text, const void *data, size_t size)
{
    g_string_append_len(text, data, (gssize)size);
}

void mask_append(const MaskSet *set, const void *data, size_t size, bool whole, GString *masked)
{
    if (size == 0)
        return;
    g_autoptr(Masker) masker = masker_new(set, append_text, masked);
    masker_write(masker, data, size);
    if (whole)
        masker_finish(masker);
}

char *mask_text(const MaskSet *set, Arena *arena, const char *text)
{
    g_autoptr(GString) masked = g_string_new(NULL);
    mask_append(set, text, strlen(text), true, masked);
    return arena_strdup(arena, masked->str);
}
