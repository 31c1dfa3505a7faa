/* The ids of jobs and blobs. */
#pragma once

#include "proto/keys/keys.h"

typedef struct {
    uint8_t bytes[16];
} Uuid;

/* Version 7: the time in milliseconds, then random bits. */
Uuid uuid_new(void);

/* Version 8: a hash of `data`, keyed if `key` is not NULL. */
Uuid uuid_derive(const Key *key, const void *data, size_t size);

int uuid_version(const Uuid *uuid);
bool uuid_is_nil(const Uuid *uuid);
bool uuid_equal(const Uuid *a, const Uuid *b);
MUST_CHECK bool uuid_from_text(const char *text, Uuid *ret_uuid, Error *err);
/* Of text that is checked already. */
Uuid uuid_of(const char *text);
ShortText uuid_format(const Uuid *uuid);

/* For a GHashTable keyed by Uuid. */
guint uuid_table_hash(const void *uuid);
gboolean uuid_table_equal(const void *a, const void *b);
