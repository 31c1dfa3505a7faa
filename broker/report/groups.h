/* Costs by group. All groups are computed at once, and the pages after the first are kept. */
#pragma once

#include "broker/report/question.h"

/* Adds the rows and the cursor to the reply. Only that caller can go on from the cursor. */
MUST_CHECK bool groups_read(Db *db, const Question *question, const Key *caller, Arena *arena,
                            Paddock__CostReply *reply, Error *err);
