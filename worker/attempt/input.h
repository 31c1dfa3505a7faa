/* Writes a job's feed: its checkpoint, command, environment and manifest. Blobs are fetched as fast
 * as the sandbox takes them, so a file of any size needs only a window of chunks in memory. */
#pragma once

#include "worker/attempt/manifest.h"
#include "worker/attempt/scope.h"

typedef struct Input Input;

/* Takes over `feed`. The others outlive the result. A checkpoint's files join the baseline. */
Input *input_start(Scope *scope, int feed, const Manifest *manifest, char *const *variables,
                   Baseline *baseline);

/* If the feed is not complete, the command never starts. */
void input_free(Input *input);
