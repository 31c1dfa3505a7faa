/*
 * How the jobs of one file bear on each other. The broker sees that only within one request, and a
 * file may take many.
 */
#pragma once

#include "client/cli/job_file.h"

/*
 * Fills the file's `order` and marks. A name that two different jobs have, and a cycle, are added
 * to its faults. Fails only if the spool does.
 */
MUST_CHECK bool kinship_trace(JobFile *file, Error *err);

/* After that: whether the `workspace` of job `child`, or an entry of its `after`, names a job of
 * the file. */
bool kinship_has_parent(const JobFile *file, uint32_t child, const char *name);
