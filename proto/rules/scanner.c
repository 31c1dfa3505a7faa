/*
 * Each pattern has a cursor of its own in the original text, so that no mask can hide a match from
 * another pattern. What they find is acted on in the order of the text, as far as all have got.
 */
#include "proto/rules/patterns_compiled.h"

#include <string.h>

#define MASK "***"
#define SUBSTITUTE '\x1A'

/* The hold is checked at multiples of this, so that the pieces' sizes make no difference. */
#define SLICE_BYTES (16 * KIB)
#define LONGEST_MATCH_BYTES (SCANNER_HOLD_BYTES - SLICE_BYTES)
/* Kept before the text that is held, for lookbehinds, which may nest. */
#define CONTEXT_BYTES (16 * LOOKBEHIND_CHARACTERS)

enum {
    MATCH_LIMIT = 1000000,
    DEPTH_LIMIT = 50000,
    HEAP_LIMIT_KIB = 8192,

    /*
     * PCRE2's match limit starts afresh at each place in the text, and does not count a simple
     * repeat, so it lets \w+@ take quadratic time. Callouts count the work instead, in bytes
     * passed.
     */
    ITEM_WORK = 8,
    MOST_CREDIT = 100000000,
    CREDIT_PER_BYTE = 256,
    CREDIT_PER_SOURCE_BYTE = 4, /* a list of words is tried word by word */
    CREDIT_PER_HELD_BYTE = 32,
};

/* Where two start at one place, the earlier of these counts. */
typedef enum {
    CURSOR_WAITS, /* no match starts before `start`, and more text is needed from there on */
    CURSOR_EXHAUSTED,
    CURSOR_MATCHED,
} CursorState;

typedef struct {
    const Pattern *pattern;
    CursorState state;
    size_t start, end;
    int64_t credit;
    size_t position; /* at the last callout */
} Cursor;

/* Offsets are into `text`, and move when its front is dropped. */
struct Scanner {
    Patterns *patterns;
    ScannerSink *sink;
    void *context;
    pcre2_match_data *match;
    pcre2_match_context *limits;

    GString *text;
    /*
     * The text up to its last whole character, with SUBSTITUTE for each byte that is not UTF-8.
     * PCRE2_MATCH_INVALID_UTF would check the rest of the text again after every match, and would
     * let one such byte end a match of \S+.
     */
    GString *subject;
    size_t released;
    uint64_t written;
    bool ended;

    size_t mask_count;
    const char *blocked_by;
    Error fault;
    size_t count;
    Cursor cursors[];
};

Scanner *scanner_new(Patterns *patterns, Place place, ScannerSink *sink, void *context)
{
    size_t most = patterns ? patterns->count : 0;
    Scanner *scanner = g_malloc0(sizeof *scanner + most * sizeof(Cursor));
    scanner->sink = sink;
    scanner->context = context;
    for (size_t i = 0; i < most; i++)
        if (patterns->items[i].places & 1U << place)
            scanner->cursors[scanner->count++] =
                (Cursor){&patterns->items[i], .credit = MOST_CREDIT};
    if (scanner->count == 0)
        return scanner;

    scanner->patterns = patterns_ref(patterns);
    scanner->text = g_string_new(NULL);
    scanner->subject = g_string_new(NULL);
    scanner->match = pcre2_match_data_create(1, NULL);
    scanner->limits = pcre2_match_context_create(NULL);
    if (!scanner->match || !scanner->limits)
        g_error("out of memory");
    pcre2_set_match_limit(scanner->limits, MATCH_LIMIT);
    pcre2_set_depth_limit(scanner->limits, DEPTH_LIMIT);
    pcre2_set_heap_limit(scanner->limits, HEAP_LIMIT_KIB);
    return scanner;
}

void scanner_free(Scanner *scanner)
{
    if (scanner && scanner->count > 0) {
        pcre2_match_data_free(scanner->match);
        pcre2_match_context_free(scanner->limits);
        g_string_free(scanner->text, true);
        g_string_free(scanner->subject, true);
        patterns_unref(scanner->patterns);
    }
    g_free(scanner);
}

static bool is_continuation(char byte)
{
    return ((uint8_t)byte & 0xC0) == 0x80;
}

static void extend_subject(Scanner *scanner)
{
    GString *subject = scanner->subject;
    size_t known = subject->len;
    g_string_append_len(subject, scanner->text->str + known, (gssize)(scanner->text->len - known));
    char *end = subject->str + subject->len;
    for (char *at = subject->str + known; at < end; at++) {
        if ((uint8_t)*at < 0x80)
            continue;
        size_t needed = (uint8_t)g_utf8_skip[(uint8_t)*at], present = 1;
        while (present < needed && is_continuation(at[present]))
            present++;
        if (present < needed && at + present == end && !scanner->ended) {
            g_string_truncate(subject, at - subject->str);
            return;
        }
        if (g_utf8_validate_len(at, present, NULL))
            at += present - 1;
        else
            *at = SUBSTITUTE;
    }
}

static int count_work(pcre2_callout_block *block, void *context)
{
    Cursor *cursor = context;
    size_t position = block->current_position;
    cursor->credit -= ITEM_WORK + (int64_t)(position - MIN(position, cursor->position));
    cursor->position = position;
    return cursor->credit < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

static void search(Scanner *scanner, Cursor *cursor, size_t from)
{
    cursor->position = from;
    pcre2_set_callout(scanner->limits, count_work, cursor);
    int result = pcre2_match(
        cursor->pattern->code, (PCRE2_SPTR)scanner->subject->str, scanner->subject->len, from,
        PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY | (scanner->ended ? 0 : PCRE2_PARTIAL_HARD),
        scanner->match, scanner->limits);
    const size_t *found = pcre2_get_ovector_pointer(scanner->match);
    if (result >= 0) {
        cursor->state = CURSOR_MATCHED;
        cursor->start = found[0];
        cursor->end = found[1];
    } else if (result == PCRE2_ERROR_PARTIAL || result == PCRE2_ERROR_NOMATCH) {
        cursor->state = CURSOR_WAITS;
        cursor->start = result == PCRE2_ERROR_PARTIAL ? found[0] : scanner->subject->len;
    } else {
        cursor->state = CURSOR_EXHAUSTED;
        cursor->start = from;
    }
}

static Cursor *first_cursor(Scanner *scanner)
{
    Cursor *first = scanner->cursors;
    for (Cursor *cursor = first + 1; cursor < scanner->cursors + scanner->count; cursor++)
        if (cursor->start < first->start ||
            (cursor->start == first->start && cursor->state < first->state))
            first = cursor;
    return first;
}

static void release(Scanner *scanner, size_t end)
{
    if (end <= scanner->released)
        return;
    scanner->sink(scanner->context, scanner->text->str + scanner->released,
                  end - scanner->released);
    scanner->released = end;
}

static void block(Scanner *scanner, const Cursor *cursor, const char *reason)
{
    scanner->blocked_by = cursor->pattern->name;
    error_write(&scanner->fault, ERROR_FORBIDDEN, "the deny pattern \"%s\" %s", scanner->blocked_by,
                reason);
}

static void drop_front(Scanner *scanner, size_t needed_from)
{
    if (needed_from < CONTEXT_BYTES + SLICE_BYTES)
        return;
    size_t drop = needed_from - CONTEXT_BYTES;
    while (is_continuation(scanner->subject->str[drop]))
        drop--;
    g_string_erase(scanner->text, 0, (gssize)drop);
    g_string_erase(scanner->subject, 0, (gssize)drop);
    scanner->released -= drop;
    for (Cursor *cursor = scanner->cursors; cursor < scanner->cursors + scanner->count; cursor++) {
        cursor->start -= drop;
        cursor->end -= MIN(drop, cursor->end);
    }
}

static void advance(Scanner *scanner, size_t added)
{
    extend_subject(scanner);
    for (Cursor *cursor = scanner->cursors; cursor < scanner->cursors + scanner->count; cursor++) {
        size_t rate = CREDIT_PER_BYTE + CREDIT_PER_SOURCE_BYTE * cursor->pattern->source_bytes;
        size_t held = scanner->text->len - added - cursor->start;
        cursor->credit = MIN(cursor->credit, MOST_CREDIT) +
                         (int64_t)(rate * added + CREDIT_PER_HELD_BYTE * held);
        if (cursor->state == CURSOR_WAITS)
            search(scanner, cursor, cursor->start);
    }

    Cursor *first;
    while ((first = first_cursor(scanner))->state == CURSOR_MATCHED && first->pattern->masks) {
        if (first->start >= scanner->released) {
            release(scanner, first->start);
            scanner->sink(scanner->context, MASK, strlen(MASK));
            scanner->mask_count++;
        }
        scanner->released = MAX(scanner->released, first->end);
        search(scanner, first, first->end);
    }
    release(scanner, first->start);

    if (first->state == CURSOR_MATCHED)
        block(scanner, first, "matches");
    else if (first->state == CURSOR_EXHAUSTED)
        block(scanner, first, "takes too much work on this text; bound its repeats, as in {1,64}");
    else if (scanner->written % SLICE_BYTES == 0 &&
             scanner->text->len - first->start > LONGEST_MATCH_BYTES)
        block(scanner, first, "runs on for too long in this text; bound its repeats, as in {1,64}");
    else
        drop_front(scanner, first->start);
}

static bool is_open(const Scanner *scanner, Error *err)
{
    if (scanner->blocked_by)
        *err = scanner->fault;
    return !scanner->blocked_by;
}

bool scanner_write(Scanner *scanner, const void *data, size_t size, Error *err)
{
    if (scanner->count == 0 && size > 0)
        scanner->sink(scanner->context, data, size);
    for (size_t done = 0; scanner->count > 0 && done < size && !scanner->blocked_by;) {
        size_t part = MIN(size - done, SLICE_BYTES - scanner->written % SLICE_BYTES);
        g_string_append_len(scanner->text, (const char *)data + done, (gssize)part);
        scanner->written += part;
        done += part;
        advance(scanner, part);
    }
    return is_open(scanner, err);
}

bool scanner_finish(Scanner *scanner, Error *err)
{
    scanner->ended = true;
    if (scanner->count > 0 && !scanner->blocked_by)
        advance(scanner, 0);
    return is_open(scanner, err);
}

const char *scanner_blocked_by(const Scanner *scanner)
{
    return scanner->blocked_by;
}

size_t scanner_mask_count(const Scanner *scanner)
{
    return scanner->mask_count;
}
