/* Heads that were kept for later: the output of `audit head`, or those in an earlier export. */
#pragma once

#include "proto/rules/audit.h"

typedef struct {
    const char *chain;
    AuditHead head;
} SavedHead;

/* All in the arena. */
typedef struct {
    const char *name;
    Key public_key;
    size_t n_heads;
    SavedHead **heads;
} SavedHeads;

/*
 * Keeps those of the chain `only`, unless that is NULL. Fails unless the key that the file names
 * has signed each of them.
 */
MUST_CHECK bool saved_heads_read(Arena *arena, const char *path, const char *only,
                                 SavedHeads *ret_saved, Error *err);
