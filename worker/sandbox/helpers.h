/* The children of the launcher that read one sandbox's workspace for the worker, and the launcher's
 * own hold on that workspace. The launcher never looks into it. */
#pragma once

#include "worker/sandbox/descriptor.h"
#include "worker/sandbox/identity.h"

#include <time.h>

typedef enum {
    HELPER_COLLECTOR,
    HELPER_LIVE_READER,
    HELPER_LAST_READER,
    HELPER_COUNT
} Helper;

typedef struct {
    Identity identity;
    uint64_t disk_bytes;
    int workspace;
    int harvest;
    bool is_filled; /* with all that the job starts with, since `filled_at` */
    struct timespec filled_at;
    pid_t pids[HELPER_COUNT];
} Helpers;

/* Returns the worker's end of the new reader's socket, or -1. */
int helpers_start_reader(Helpers *helpers, Helper which);

/* For when the job is dead: starts the collector if there is a harvest, and a reader if there is
 * anything to read, and lets go of the workspace. `ret_reader` is the worker's end, or -1. */
WorkspaceState helpers_finish(Helpers *helpers, bool init_is_dead, int *ret_reader);

/* Which one has this pid, or HELPER_COUNT. */
Helper helpers_find(const Helpers *helpers, pid_t pid);
bool helpers_remain(const Helpers *helpers);
void helpers_kill(const Helpers *helpers, Helper which);
