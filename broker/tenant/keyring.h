/* The master key, which lives in a file, and the brokers' own keys, which it wraps. */
#pragma once

#include "broker/store/db.h"
#include "proto/rules/audit.h"

/* Never changes once it is loaded, so any thread may read it. */
typedef struct {
    Key master;
    KeyPair curve;
    AuditSigner signer;
    Key claims_key; /* signs short-lived tokens */
    Key seal_key;   /* for audit rows */
} Keyring;

/* ERROR_NOT_FOUND if the database has no keys yet; the file is then not read. */
MUST_CHECK bool keyring_load(Db *db, const char *key_file, Keyring *ret_keyring, Error *err);

/* Makes the key file, unless there is one, and stages new keys. */
MUST_CHECK bool keyring_create(const char *key_file, Statements *commit, Keyring *ret_keyring,
                               Error *err);

/* A tenant's key as it is stored. */
Bytes keyring_wrap(const Keyring *keyring, Arena *arena, const char *tenant, const Key *key);
MUST_CHECK bool keyring_unwrap(const Keyring *keyring, const char *tenant, Bytes wrapped,
                               Key *ret_key);
