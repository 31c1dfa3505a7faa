/* The check of an audit export, with no broker. Memory grows with its chains, not with its rows. */
#pragma once

#include "client/cli/saved_heads.h"

typedef struct {
    const Key *public_key;
    const SavedHeads *saved; /* may have none */
    const char *only;        /* the one chain to check, or NULL */
} ExportTrust;

typedef struct {
    Paddock__AuditVerifyReply *reply; /* a fault starts with its line, if it has one */
    Error fault;                      /* the first that is of no chain; ERROR_NONE if none is */
    bool has_operator_chain;
} ExportVerdict;

/* Fails if the file is no export that this key could have signed. The verdict is in the arena. */
MUST_CHECK bool export_check(Arena *arena, const char *path, const ExportTrust *trust,
                             ExportVerdict *ret_verdict, Error *err);
