/* How audit rows are chained and heads are signed. docs/audit.md gives the same byte for byte. */
#pragma once

#include "proto/keys/keys.h"

typedef struct {
    int64_t at_us;
    const char *actor;
    const char *action;
    const char *subject;
    const char *detail;
    const Money *amount; /* NULL unless the row is a charge */
} AuditEntry;

/* All zeros before the first row. */
typedef struct {
    int64_t number;
    Key hash;
    uint8_t signature[64];
} AuditHead;

/* Ed25519. */
typedef struct {
    Key public_key;
    uint8_t secret_key[64];
} AuditSigner;

AuditSigner audit_signer_from_seed(const Key *seed);

/* `chain` is the tenant's name, or "" for the operator. Leaves the signature as it was. */
void audit_head_advance(AuditHead *head, const char *chain, const AuditEntry *entry);
void audit_head_sign(AuditHead *head, const char *chain, const AuditSigner *signer);
bool audit_head_is_signed(const AuditHead *head, const char *chain, const Key *public_key);

/* Hashes, keys and signatures are shown as hex. Reading one fails unless it has just that size. */
char *audit_hex(Arena *arena, const void *bytes, size_t size);
MUST_CHECK bool audit_read_hex(const char *text, void *bytes, size_t size, Error *err);

Paddock__SignedHead *audit_head_show(Arena *arena, const AuditHead *head, const char *chain);
/* Fails unless that key has signed it. */
MUST_CHECK bool audit_head_read(const Paddock__SignedHead *shown, const Key *public_key,
                                AuditHead *ret_head, Error *err);
