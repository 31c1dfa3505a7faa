/* The helper that reads out a workspace for checkpoints and for the trace, while the job is frozen
 * or once it is dead. It answers the worker's requests (see item.h) until the socket closes.
 *
 * Like the collector it runs outside the job's cgroup and follows no link. It changes nothing. */
#pragma once

#include "worker/sandbox/identity.h"

#include <time.h>

typedef struct {
    int workspace;
    int socket;
    Identity identity;
    uint64_t disk_bytes;
    struct timespec filled_at; /* what has changed after this is `touched` */
} ReaderPlan;

/* For a forked child of the launcher. */
_Noreturn void reader_run(const ReaderPlan *plan);
