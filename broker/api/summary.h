/* What a person needs to take over from a job that a ceiling has stopped. */
#pragma once

#include "broker/engine/handler.h"

/* All that the job's own row tells. */
Paddock__Summary *summary_start(const Job *job, const Paddock__Result *result, Arena *arena);

/* On a reader: adds what was spent on what, and the last checkpoint. */
MUST_CHECK bool summary_read(Db *db, JobName job, Arena *arena, Paddock__Summary *summary,
                             Error *err);
