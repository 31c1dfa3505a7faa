/* Reads a job's log as it grows, and passes the exact bytes on to stdout and stderr. */
#pragma once

#include <signal.h>

#include "client/cli/invocation.h"

typedef enum {
    FOLLOW_BYTES,
    FOLLOW_TEXT, /* the same, and then a last line is ended: on stderr, and on a terminal */
    FOLLOW_JSON, /* each piece as an object on stdout */
    FOLLOW_SILENTLY,
} FollowOutput;

typedef struct {
    const char *id;
    FollowOutput output;
    bool to_the_end; /* otherwise only what is stored now */
    /* If not NULL: once this is set, or the output has no reader, the job is cancelled. */
    volatile sig_atomic_t *cancel;
} Follow;

/*
 * Says on stderr what the job waits for, if it stays queued or needs an approval. *ret_job is the
 * final job, in the invocation's arena, or NULL if it is not final.
 */
MUST_CHECK bool follow_job(Invocation *invocation, const Follow *follow, Paddock__Job **ret_job,
                           Error *err);
