/* A page of the cost report: groups, from the totals where those can tell, or the ledger's rows. */
#pragma once

#include "broker/report/question.h"

/* Adds the rows and the cursor to the reply. Only that caller can go on from a cursor of groups. */
MUST_CHECK bool costs_read(Db *db, const Question *question, const Key *caller, Arena *arena,
                           Paddock__CostReply *reply, Error *err);
