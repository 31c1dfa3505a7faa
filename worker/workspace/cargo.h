/* A whole workspace on its way into a checkpoint, or out of one. Both are a porter's work. */
#pragma once

#include "worker/workspace/baseline.h"
#include "worker/workspace/porter.h"

/* `reader` is as reading_new takes it. The answer's reply is the Checkpoint that the broker made.
 */
MUST_CHECK bool cargo_save(Porter *porter, int reader, uint32_t blob_index,
                           Paddock__Checkpoint__Cause cause, PorterAnswer **ret_answer, Error *err);

/*
 * Writes the archive's items to a feed, and notes them in the baseline. The END goes only after the
 * archive has proved sound. If the sandbox stops reading, this succeeds: the sandbox says why.
 */
MUST_CHECK bool cargo_restore(Porter *porter, const Paddock__File *archive, int feed,
                              Baseline *baseline, Error *err);
