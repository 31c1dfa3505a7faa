/* Blobs: numbered chunks, each encrypted under the tenant's key, kept in PostgreSQL. */
#pragma once

#include "broker/engine/handler.h"

/* All that a reader's thread needs to reach one. */
typedef struct {
    Vault vault;
    Uuid id;
    Uuid job; /* that writes it; all zeros for an upload */
} Blob;

enum {
    BLOB_MOST_CHUNKS = 1024
};

/* Appends chunks to an array of Bytes, from `first` up to a gap, `most_chunks` or `most_bytes`. */
MUST_CHECK bool blob_read(Db *db, const Blob *blob, uint32_t first, uint32_t most_chunks,
                          int64_t most_bytes, Arena *arena, GArray *chunks, Error *err);

/* These hand the call over to the thread for blobs, which answers it. */
MUST_CHECK bool blob_answer_put(Call *call, Blob blob, uint32_t chunk, Bytes data, Error *err);
bool blob_answer_get(Call *call, Blob blob, uint32_t chunk);
