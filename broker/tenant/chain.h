/* Writes the audit chains. A row names things and amounts, never content. */
#pragma once

#include "broker/tenant/directory.h"

/* Adds a row to the tenant's chain, at the commit's time. The detail may be NULL. */
void chain_append(Tenant *tenant, Commit *commit, AuditEntry entry);

/* Signs and stages each head that has moved. */
void chain_stage_heads(Directory *directory, Commit *commit);

/* Stored with each row. Whoever makes a chain's hashes anew from some row on cannot make this. */
uint64_t chain_seal(const Keyring *keyring, const Key *hash);

/* From the head's columns, and the highest number that a row has. */
void chain_load(Tenant *tenant, Row *row);

/* From the columns number, hash and signature. */
AuditHead chain_take_head(Row *row);
