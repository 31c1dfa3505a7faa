/* Judges a replay against its recording: where it first differs, and when it has gone far enough.
 */
#pragma once

#include "worker/trace/recording.h"

typedef struct Replay Replay;

typedef struct {
    Link *link;
    uint64_t lease;
    const char *blob; /* outlives the replay */
    void (*ready)(void *context);
    /* The job is to be killed, and reported with this reason. */
    void (*stop)(void *context, Paddock__Ending__Reason reason, const char *what, const Error *err);
    void *context;
} ReplayOptions;

Replay *replay_start(ReplayOptions options);
void replay_free(Replay *replay);

/* NULL until `ready`. One that could not be read is incomplete, and the job has been stopped. */
Recording *replay_recording(const Replay *replay);

/* Stops the job, as the recording cannot be read. It then gets no verdict. */
void replay_fail(Replay *replay, const Error *err);

/* Only the first counts; it returns whether this is that one. `exchange` may be 0. */
bool replay_differ(Replay *replay, uint32_t exchange, const char *difference);
/* Says more about the first. */
void replay_reword(Replay *replay, const char *difference);

/*
 * For when the job wants more than was recorded. If the original was stopped from outside, and all
 * of its calls have been made again, this stops the job in the same way and returns true.
 */
bool replay_end_if_spent(Replay *replay);

/* What to tell a job that asks the proxy for a host and port. The replay owns it. */
const char *replay_refuse_host(Replay *replay, const char *authority);

/* Counts the replies that are being played, and those that wait where the original stopped. */
void replay_count(Replay *replay, int playing, int stuck);

/* NULL if there can be none. */
Paddock__ReplayVerdict *replay_verdict(Replay *replay, Arena *arena,
                                       const Paddock__TraceEvent__Exit *exit);

/* How a request differs from a recorded one, as a clause. */
const char *replay_contrast(Arena *arena, const TracedRequest *made, const TracedRequest *recorded);
