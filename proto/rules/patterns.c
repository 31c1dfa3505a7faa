#include "proto/rules/patterns_compiled.h"

#include <string.h>
#include <time.h>

#include "proto/rules/bounds.h"
#include "proto/rules/names.h"
#include "proto/rules/route.h"

enum {
    PATTERN_BYTES = 4096,
    /* Without ALT_CIRCUMFLEX, ^ fails after a newline that happens to end a piece. */
    OPTIONS = PCRE2_UTF | PCRE2_MULTILINE | PCRE2_ALT_CIRCUMFLEX | PCRE2_NEVER_BACKSLASH_C |
              PCRE2_AUTO_CALLOUT
};

static uint32_t property(const pcre2_code *code, uint32_t which)
{
    uint32_t value = 0;
    pcre2_pattern_info(code, which, &value);
    return value;
}

static bool compile(const char *source, Pattern *pattern, Error *err)
{
    pattern->source_bytes = strlen(source);
    if (!*source)
        return error_set(err, ERROR_INVALID, "it is missing; write one such as 'AKIA[0-9A-Z]{16}'");
    if (pattern->source_bytes > PATTERN_BYTES)
        return error_set(err, ERROR_LIMIT, "it may have %d bytes", PATTERN_BYTES);

    int fault = 0;
    size_t offset = 0;
    pattern->code =
        pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED, OPTIONS, &fault, &offset, NULL);
    if (!pattern->code) {
        PCRE2_UCHAR text[256];
        pcre2_get_error_message(fault, text, sizeof text);
        return error_set(err, ERROR_INVALID, "%s, after %zu bytes", (const char *)text, offset);
    }
    if (property(pattern->code, PCRE2_INFO_MATCHEMPTY))
        return error_set(err, ERROR_INVALID,
                         "it can match empty text; make it need a character, as with + for *");
    return property(pattern->code, PCRE2_INFO_MAXLOOKBEHIND) <= LOOKBEHIND_CHARACTERS ||
           error_set(err, ERROR_LIMIT, "it may look behind by %d characters",
                     LOOKBEHIND_CHARACTERS);
}

static bool prepare(const Paddock__DenyPattern *given, size_t index, Pattern *pattern, Error *err)
{
    if (!tag_check(given->name, err))
        return error_prefix(err, "name");
    if (http_has_controls(given->name))
        return error_set(err, ERROR_INVALID, "name: write it on one line");
    /* Its text would tell a job just what it may not see. */
    pattern->name = *given->name ? g_strdup(given->name) : g_strdup_printf("deny[%zu]", index);
    pattern->masks = given->action == PADDOCK__DENY_PATTERN__ACTION__MASK;

    pattern->places = given->n_in == 0 ? ~0U : 0;
    for (size_t i = 0; i < given->n_in; i++) {
        if (given->in[i] < PLACE(REQUESTS) || given->in[i] > PLACE(OUTPUT))
            return error_set(err, ERROR_INVALID, "in: choose from requests, replies and output");
        pattern->places |= 1U << given->in[i];
    }
    return compile(given->pattern, pattern, err) || error_prefix(err, "pattern");
}

bool patterns_new(Paddock__DenyPattern *const *list, size_t count, Patterns **ret_patterns,
                  Error *err)
{
    if (count > TENANT_PATTERNS)
        return error_set(err, ERROR_LIMIT, "deny: there may be %d patterns", TENANT_PATTERNS);
    g_autoptr(Patterns) patterns =
        count > 0 ? g_rc_box_alloc0(sizeof(Patterns) + count * sizeof(Pattern)) : NULL;
    for (size_t i = 0; i < count; i++)
        if (!prepare(list[i], i, &patterns->items[patterns->count++], err))
            return error_prefix(err, "deny[%zu]", i);
    *ret_patterns = g_steal_pointer(&patterns);
    return true;
}

bool patterns_check(Paddock__DenyPattern *const *list, size_t count, Error *err)
{
    g_autoptr(Patterns) patterns = NULL;
    return patterns_new(list, count, &patterns, err);
}

Patterns *patterns_ref(Patterns *patterns)
{
    return patterns ? g_rc_box_acquire(patterns) : NULL;
}

static void clear(void *memory)
{
    Patterns *patterns = memory;
    for (size_t i = 0; i < patterns->count; i++) {
        g_free(patterns->items[i].name);
        pcre2_code_free(patterns->items[i].code);
    }
}

void patterns_unref(Patterns *patterns)
{
    if (patterns)
        g_rc_box_release_full(patterns, clear);
}

bool patterns_cover(const Patterns *patterns, Place place)
{
    for (size_t i = 0; patterns && i < patterns->count; i++)
        if (patterns->items[i].places & 1U << place)
            return true;
    return false;
}

static void collect(void *context, const void *data, size_t size)
{
    g_string_append_len(context, data, (gssize)size);
}

static int64_t thread_time_us(void)
{
    struct timespec used = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * SECOND_US + used.tv_nsec / 1000;
}

/* The caller's other work, such as other tenants' heartbeats, waits meanwhile. */
static bool scan_in_time(Scanner *scanner, Bytes text, Error *err)
{
    const size_t slice = 64 * KIB;
    int64_t until_us = text.len > slice ? thread_time_us() + SECOND_US : 0;
    for (size_t done = 0; done < text.len; done += slice) {
        if (done > 0 && thread_time_us() > until_us)
            return error_set(err, ERROR_FORBIDDEN,
                             "the deny patterns take over a second on this text; send less, or "
                             "have them made simpler");
        if (!scanner_write(scanner, text.data + done, MIN(slice, text.len - done), err))
            return false;
    }
    return scanner_finish(scanner, err);
}

bool patterns_apply(Patterns *patterns, Place place, Arena *arena, Bytes text, Bytes *ret_text,
                    Error *err)
{
    if (patterns_cover(patterns, place)) {
        g_autoptr(GString) out = g_string_sized_new(text.len);
        g_autoptr(Scanner) scanner = scanner_new(patterns, place, collect, out);
        if (!scan_in_time(scanner, text, err))
            return false;
        if (scanner_mask_count(scanner) > 0)
            text = (Bytes){out->len, arena_copy(arena, out->str, out->len)};
    }
    *ret_text = text;
    return true;
}
