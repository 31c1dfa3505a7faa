/* The check of one chain, row by row: the same for the database and for an export. */
#pragma once

#include "proto/rules/audit.h"

/* Set the first four fields. After a fault, further calls change nothing and return false. */
typedef struct {
    const char *chain;
    const Key *public_key;
    const AuditHead *earlier; /* heads that the chain had before, in any order */
    size_t earlier_count;

    AuditHead walked;
    char fault[400]; /* the first, with its row's number; empty while there is none */
} AuditWalk;

bool audit_walk_row(AuditWalk *walk, int64_t number, const AuditEntry *entry, const Key *hash);
bool audit_walk_end(AuditWalk *walk, const AuditHead *head);

/* For what the caller finds. Yields false. */
bool audit_walk_fail(AuditWalk *walk, const char *format, ...) G_GNUC_PRINTF(2, 3);
