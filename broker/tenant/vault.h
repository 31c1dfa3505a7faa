/* Encryption of one tenant's rows. A value that other threads may be given a copy of. */
#pragma once

#include "proto/keys/uuid.h"

typedef struct {
    int32_t tenant;
    Key cipher_key;
    Key hash_key; /* for what is looked up or compared without being read */
} Vault;

/* Stored data is bound to these numbers. */
typedef enum {
    PLACE_SPEC = 1,
    PLACE_RESULT = 2,
    PLACE_BLOB = 3,
    PLACE_SECRET = 4,
    PLACE_BRIEF = 5,
    PLACE_EVENT = 6,
    PLACE_APPROVAL = 7,
    PLACE_PROPOSAL = 8,
    PLACE_TURN = 20,
} PlaceKind;

/* The row that a value is stored in: it opens nowhere else. */
typedef struct {
    PlaceKind kind;
    Uuid id;
    uint32_t number;
} Place;

Vault vault_new(int32_t tenant, const Key *tenant_key);
Bytes vault_encrypt(const Vault *vault, Arena *arena, Place place, Bytes plain);
MUST_CHECK bool vault_decrypt(const Vault *vault, Arena *arena, Place place, Bytes encrypted,
                              Bytes *ret_plain, Error *err);
Uuid vault_hash(const Vault *vault, const char *text);
/* Of a name that each user has for themselves. `kind` keeps the names of different things apart. */
Uuid vault_hash_name(const Vault *vault, const char *kind, const char *user, const char *name);
