/* Reads the audit chains' rows, page by page, and their heads. */
#pragma once

#include "broker/report/scope.h"
#include "proto/rules/audit.h"

MUST_CHECK bool trail_list(Db *db, const Scope *scope, const Paddock__AuditListRequest *request,
                           Arena *arena, Paddock__AuditListReply *reply, Error *err);
MUST_CHECK bool trail_heads(Db *db, const Scope *scope, Arena *arena,
                            Paddock__AuditHeadsReply *reply, Error *err);

/* An audit row. Its texts are the result's, and it must not be moved. */
typedef struct {
    int64_t number;
    AuditEntry entry;
    Money amount;
    Key hash;
} TrailRow;

/* From the columns of `audit`, from number to hash. */
void trail_take(Row *row, TrailRow *stored);
