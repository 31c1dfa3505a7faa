/* The transaction being prepared. Whatever changes state in memory stages its rows here. */
#pragma once

#include "broker/store/statements.h"

typedef struct {
    Statements statements;
    Arena *arena; /* scratch that lasts until the commit is over */
    int64_t now_us;
    int32_t today;
    bool has_adjustments;
} Commit;

Commit commit_begin(int64_t now_us);
void commit_clear(Commit *commit);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Commit, commit_clear)

Parameters *commit_add(Commit *commit, Query query);
