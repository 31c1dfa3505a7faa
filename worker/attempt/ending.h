/* Puts the end of a sandbox in the terms that a job's owner reads. */
#pragma once

#include "worker/attempt/manifest.h"
#include "worker/isolation/isolation.h"

/* `ordered` is the reason for which the worker stopped the job, or NO_REASON. */
Paddock__Ending *ending_describe(Arena *arena, const SandboxStatus *status,
                                 const Manifest *manifest, Paddock__Ending__Reason ordered);

/* Why that ending is owed a checkpoint, or NO_CAUSE. `met_ceiling` is as the gate has it. */
Paddock__Checkpoint__Cause ending_checkpoint_cause(const Paddock__Ending *ending,
                                                   const Paddock__JobSpec *spec, bool met_ceiling);

/* Adds a sentence to the message, which stays valid UTF-8 whatever `text` holds. NULL adds none. */
void ending_remark(Arena *arena, Paddock__Ending *ending, const char *text);
