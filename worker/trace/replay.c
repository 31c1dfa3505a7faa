#include "worker/trace/replay.h"

#include <inttypes.h>

#include "worker/trace/recap.h"

#define REASON(name) PADDOCK__ENDING__REASON__##name
#define NO_NETWORK "a replay has no network"

enum {
    EXCERPT_BEFORE = 20,
    EXCERPT_BYTES = 60
};

struct Replay {
    ReplayOptions options;
    Recording *recording;
    bool is_ready, has_failed, is_spent;
    int playing, stuck;
    char *difference;
    uint32_t exchange;
};

void replay_fail(Replay *replay, const Error *err)
{
    replay->has_failed = true;
    replay->options.stop(replay->options.context, REASON(START_FAILED),
                         "cannot read the trace to replay", err);
}

static void on_loaded(void *context, const Error *err)
{
    Replay *replay = context;
    replay->is_ready = true;
    if (err)
        replay_fail(replay, err);
    replay->options.ready(replay->options.context);
}

Replay *replay_start(ReplayOptions options)
{
    Replay *replay = g_new(Replay, 1);
    *replay = (Replay){options, recording_load((RecordingOptions){
                                    options.link, options.lease, options.blob, on_loaded, replay})};
    return replay;
}

void replay_free(Replay *replay)
{
    recording_free(replay->recording);
    g_free(replay->difference);
    g_free(replay);
}

Recording *replay_recording(const Replay *replay)
{
    return replay->is_ready ? replay->recording : NULL;
}

void replay_reword(Replay *replay, const char *difference)
{
    g_free(replay->difference);
    replay->difference = g_utf8_make_valid(difference, -1);
}

bool replay_differ(Replay *replay, uint32_t exchange, const char *difference)
{
    if (replay->difference || replay->is_spent)
        return false;
    replay->exchange = exchange;
    replay_reword(replay, difference);
    return true;
}

/* Why the original was stopped from outside, or NO_REASON if it came to its own end. */
static Paddock__Ending__Reason interruption(const Replay *replay)
{
    const Paddock__TraceEvent__Exit *exit = recording_exit(replay->recording);
    Paddock__Ending__Reason reason = exit ? exit->ending->reason : REASON(WORKER_LOST);
    if (reason == REASON(EXIT) || reason == REASON(SIGNAL) || reason == REASON(START_FAILED) ||
        reason == REASON(DENIED))
        return REASON(NO_REASON);
    /* With these the broker would run the replay again, or take its tenant for halted. */
    return reason == REASON(WORKER_LOST) || reason == REASON(HALTED) ? REASON(CANCELLED) : reason;
}

bool replay_end_if_spent(Replay *replay)
{
    static const Error spent = {ERROR_LIMIT, "the original was stopped at this point"};
    if (!interruption(replay) || recording_unused_count(replay->recording) > 0)
        return false;
    replay->is_spent = true;
    replay->options.stop(replay->options.context, interruption(replay), "the replay ends", &spent);
    return true;
}

void replay_count(Replay *replay, int playing, int stuck)
{
    replay->playing += playing;
    replay->stuck += stuck;
    if (replay->stuck > 0 && replay->stuck == replay->playing)
        replay_end_if_spent(replay);
}

const char *replay_refuse_host(Replay *replay, const char *authority)
{
    const char *refusal = recording_refusal(replay->recording, authority);
    if (!refusal && (recording_reached(replay->recording) || !replay_end_if_spent(replay))) {
        g_autofree char *difference =
            g_strdup_printf("the job connects to %s, and " NO_NETWORK, authority);
        replay_differ(replay, 0, difference);
    }
    return refusal ?: NO_NETWORK;
}

static const char *describe_ending(Arena *arena, const Paddock__Ending *ending)
{
    if (ending->reason == REASON(EXIT) && ending->exit_code)
        return arena_printf(arena, "exit code %" PRId64, ending->exit_code->value);
    if (ending->reason == REASON(SIGNAL) && ending->signal)
        return arena_printf(arena, "signal %" PRId64, ending->signal->value);
    return arena_strdup(
        arena, message_enum_name(&paddock__ending__reason__descriptor, ending->reason).text);
}

static void compare_exits(Replay *replay, Arena *arena, const Paddock__TraceEvent__Exit *exit)
{
    const Paddock__TraceEvent__Exit *recorded = recording_exit(replay->recording);
    const char *now = describe_ending(arena, exit->ending);
    const char *then = describe_ending(arena, recorded->ending);
    if (!g_str_equal(now, then))
        replay_differ(replay, 0,
                      arena_printf(arena, "it ended with %s, and the original with %s", now, then));
    if (!g_str_equal(exit->stdout_digest, recorded->stdout_digest))
        replay_differ(replay, 0, "its stdout is not the original's");
    if (!g_str_equal(exit->stderr_digest, recorded->stderr_digest))
        replay_differ(replay, 0, "its stderr is not the original's");
}

Paddock__ReplayVerdict *replay_verdict(Replay *replay, Arena *arena,
                                       const Paddock__TraceEvent__Exit *exit)
{
    if (!replay->is_ready || replay->has_failed)
        return NULL;
    const Recorded *unused = recording_first_unused(replay->recording);
    const char *reached = recording_reached(replay->recording);
    if (unused)
        replay_differ(replay, unused->number,
                      arena_printf(arena,
                                   "it ended with %s, and had not made %zu of the recorded calls, "
                                   "of which the first is call %u",
                                   describe_ending(arena, exit->ending),
                                   recording_unused_count(replay->recording), unused->number));
    if (reached)
        replay_differ(
            replay, 0,
            arena_printf(arena, "the original connected to %s, and " NO_NETWORK, reached));
    if (!interruption(replay))
        compare_exits(replay, arena, exit);

    Paddock__ReplayVerdict *verdict = message_new(arena, replay_verdict);
    verdict->result = replay->difference ? PADDOCK__REPLAY_VERDICT__RESULT__DIFFERS
                                         : PADDOCK__REPLAY_VERDICT__RESULT__MATCHES;
    verdict->difference = arena_strdup(arena, replay->difference ?: "");
    verdict->exchange = replay->exchange;
    return verdict;
}

static const char *excerpt(Arena *arena, Bytes text, size_t at)
{
    size_t start = MAX(at, EXCERPT_BEFORE) - EXCERPT_BEFORE;
    size_t length = MIN(text.len - start, EXCERPT_BYTES);
    char *part = length > 0 ? arena_copy(arena, text.data + start, length) : "";
    for (size_t i = 0; i < length; i++)
        if (g_ascii_iscntrl(part[i]))
            part[i] = ' ';
    return part;
}

/* NULL if they agree as far as both go, and one of them is not `whole`. */
static const char *contrast_texts(Arena *arena, const char *what, Bytes made, Bytes recorded,
                                  bool whole)
{
    size_t shorter = MIN(made.len, recorded.len);
    size_t at = 0;
    while (at < shorter && made.data[at] == recorded.data[at])
        at++;
    if (at == shorter && (!whole || made.len == recorded.len))
        return NULL;
    return arena_printf(arena, "at byte %zu its %s has `%s`, where the recording has `%s`", at,
                        what, excerpt(arena, made, at), excerpt(arena, recorded, at));
}

static Bytes bytes_of(char *text)
{
    return (Bytes){strlen(text), (uint8_t *)text};
}

const char *replay_contrast(Arena *arena, const TracedRequest *made, const TracedRequest *recorded)
{
    RequestName name = recap_name(recorded);
    if (!g_str_equal(recap_name(made).text, name.text))
        return arena_printf(arena, "the recording has %s", name.text);
    bool whole =
        made->size == (int64_t)made->body.len && recorded->size == (int64_t)recorded->body.len;
    const char *contrast =
        contrast_texts(arena, "path", bytes_of(made->target), bytes_of(recorded->target), true)
            ?: contrast_texts(arena, "body", made->body, recorded->body, whole);
    if (contrast)
        return contrast;
    if (made->size != recorded->size)
        return arena_printf(arena,
                            "its body has %" PRId64 " bytes, where the recording has %" PRId64,
                            made->size, recorded->size);
    return whole ? "its headers differ" : "its headers differ, or its body past the recorded part";
}
