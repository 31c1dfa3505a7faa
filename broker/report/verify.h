/*
 * Checks one chain in the database, a page at a time: its rows against their signed head, the
 * ledger against those rows, and the totals against the ledger. Rows that are added meanwhile are
 * left out.
 */
#pragma once

#include "broker/tenant/keyring.h"
#include "proto/rules/audit_walk.h"

typedef struct {
    int32_t tenant;
    const Keyring *keyring;
    AuditWalk walk; /* which has the fault, if there is one */

    AuditHead head;
    int64_t ledger_rows;
    bool has_head, is_done;
} Verification;

/* One bounded step. After a failure it may be taken again. */
MUST_CHECK bool verify_step(Db *db, Verification *check, Error *err);
