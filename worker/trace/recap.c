#include "worker/trace/recap.h"

#include "worker/trace/digest.h"

/* Beyond this only its length counts, so that a flood of output costs no more than it did. */
#define DIGESTED_BYTES (16 * MIB)

enum {
    LAST_CALLS = 5,
    LAST_OUTPUT_BYTES = 1000
};

struct Recap {
    Digest digests[2]; /* of stdout and stderr */
    int64_t sizes[2];
    char output[LAST_OUTPUT_BYTES];
    size_t output_length;
    struct {
        RequestName name;
        unsigned status;
    } calls[LAST_CALLS];
    size_t call_count;
};

Recap *recap_new(void)
{
    return g_aligned_alloc0(1, sizeof(Recap), _Alignof(Recap));
}

void recap_free(Recap *recap)
{
    g_aligned_free(recap);
}

static RequestName join(const char *first, const char *second, const char *third)
{
    RequestName name;
    (void)g_snprintf(name.text, sizeof name.text, "%s %s%s", first, second, third);
    const char *end;
    g_utf8_validate(name.text, -1, &end);
    name.text[end - name.text] = '\0';
    return name;
}

RequestName recap_name(const TracedRequest *request)
{
    return join(request->method, request->route, request->target);
}

void recap_call(Recap *recap, const TracedRequest *request, const Entry *entry, unsigned status)
{
    size_t place = recap->call_count++ % LAST_CALLS;
    bool is_result = g_str_has_prefix(request->target, "/tools/");
    recap->calls[place].name =
        entry->tool ? join(is_result ? "result of" : "tool", entry->tool, "") : recap_name(request);
    recap->calls[place].status = status;
}

void recap_output(Recap *recap, Paddock__LogPiece__Stream stream, const void *data, size_t size)
{
    if (size == 0)
        return;
    bool which = stream == PADDOCK__LOG_PIECE__STREAM__STDERR;
    if (recap->sizes[which] == 0)
        digest_start(&recap->digests[which]);
    digest_add(&recap->digests[which], data,
               CLAMP(DIGESTED_BYTES - recap->sizes[which], 0, (int64_t)size));
    recap->sizes[which] += (int64_t)size;

    size_t added = MIN(size, LAST_OUTPUT_BYTES);
    size_t kept = MIN(recap->output_length, LAST_OUTPUT_BYTES - added);
    memmove(recap->output, recap->output + recap->output_length - kept, kept);
    memcpy(recap->output + kept, (const char *)data + size - added, added);
    recap->output_length = kept + added;
}

Paddock__Summary *recap_summary(const Recap *recap, Arena *arena)
{
    if (recap->call_count == 0 && recap->output_length == 0)
        return NULL;
    Paddock__Summary *summary = message_new(arena, summary);
    for (size_t i = MAX(recap->call_count, LAST_CALLS) - LAST_CALLS; i < recap->call_count; i++) {
        const char *name = recap->calls[i % LAST_CALLS].name.text;
        unsigned status = recap->calls[i % LAST_CALLS].status;
        message_append(arena, summary, last_calls,
                       status ? arena_printf(arena, "%s: %u", name, status)
                              : arena_printf(arena, "%s: no reply", name));
    }
    size_t start = 0;
    while (start < recap->output_length && (recap->output[start] & 0xC0) == 0x80)
        start++;
    g_autofree char *valid =
        g_utf8_make_valid(recap->output + start, (gssize)(recap->output_length - start));
    summary->last_output = arena_strdup(arena, valid);
    return summary;
}

static char *finish_digest(Recap *recap, Arena *arena, bool which)
{
    if (recap->sizes[which] == 0)
        return "";
    int64_t size = GINT64_TO_LE(recap->sizes[which]);
    digest_add(&recap->digests[which], &size, sizeof size);
    return arena_strdup(arena, digest_finish(&recap->digests[which]).text);
}

Paddock__TraceEvent__Exit *recap_exit(Recap *recap, Arena *arena, const Paddock__Ending *ending)
{
    Paddock__TraceEvent__Exit *exit = message_new(arena, trace_event__exit);
    exit->ending = message_new(arena, ending);
    exit->ending->reason = ending->reason;
    exit->ending->exit_code = ending->exit_code;
    exit->ending->signal = ending->signal;
    exit->stdout_digest = finish_digest(recap, arena, false);
    exit->stderr_digest = finish_digest(recap, arena, true);
    return exit;
}
