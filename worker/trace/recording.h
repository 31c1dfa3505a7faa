/*
 * The trace that a job replays. It is read through once, for an index of its exchanges; their
 * replies stay at the broker until they are wanted.
 */
#pragma once

#include "worker/trace/entry.h"

#define RECORDING_EXCHANGES 1000000

typedef struct Recording Recording;

typedef struct {
    uint64_t digest;
    uint32_t number;
    uint32_t first_chunk, last_chunk;
    uint32_t next_alike; /* the number of the next with this digest, or 0 */
    bool used, truncated;
    bool refused; /* it failed before any of a body */
} Recorded;

typedef struct {
    Link *link;
    uint64_t lease;
    const char *blob; /* outlives the recording */
    void (*loaded)(void *context, const Error *err);
    void *context;
} RecordingOptions;

Recording *recording_load(RecordingOptions options);
void recording_free(Recording *recording);

/* All the rest is for after `loaded`. */

/* The first unused exchange with the request's digest, which is now used; or NULL. */
const Recorded *recording_take(Recording *recording, const TracedRequest *request);

/* NULL if all have been used. */
const Recorded *recording_first_unused(Recording *recording);
size_t recording_unused_count(const Recording *recording);

/* NULL if the attempt was lost. */
const Paddock__TraceEvent__Exit *recording_exit(const Recording *recording);

/* A host and port that it reached, or NULL. */
const char *recording_reached(const Recording *recording);
/* What it was told when it was refused that host and port, or NULL. */
const char *recording_refusal(const Recording *recording, const char *authority);

/*
 * A chunk, which lasts until the event loop goes on. For one that is not at hand, fetch it, and
 * give recording_keep the answer, whose tag is the chunk's number. The caller may link_forget.
 */
const Paddock__TraceChunk *recording_chunk(const Recording *recording, uint32_t number);
void recording_fetch(Recording *recording, uint32_t number, LinkAnswer *answer, void *caller);
MUST_CHECK bool recording_keep(Recording *recording, uint32_t number, const void *reply,
                               Error *err);
