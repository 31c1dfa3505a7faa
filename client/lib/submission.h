/* Makes a submit safe to send again, and small enough to send. */
#pragma once

#include "client/lib/blobs.h"

/*
 * The result, in `arena`, shares memory with `request`. Each of its jobs has an id or a place in a
 * batch, and its large contents are stored blobs. `tenant` is the envelope's, and may be NULL.
 */
MUST_CHECK bool submission_prepare(Blobs *blobs, const char *tenant,
                                   const Paddock__SubmitRequest *request, Arena *arena,
                                   Paddock__SubmitRequest **ret_request, Error *err);

/* The same for a resume, a fork or a replay, which gets its `new_id`. */
MUST_CHECK bool submission_prepare_rerun(Blobs *blobs, const char *tenant,
                                         const Paddock__RerunRequest *request, Arena *arena,
                                         Paddock__RerunRequest **ret_request, Error *err);
