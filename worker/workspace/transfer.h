/* Blobs to and from the broker, for a porter's work: one at a time, and a window of chunks. */
#pragma once

#include "common/archive/unpacker.h"
#include "proto/rules/bounds.h"
#include "worker/workspace/porter.h"

/* The owner sets the first two. */
typedef struct {
    Porter *porter;
    const Paddock__File *blob;
    uint32_t chunks_asked, chunks_used;
    PorterAnswer *window[BLOB_WINDOW];
    PorterAnswer *current;
} Download;

/* An UnpackerSource, whose context is a Download. */
MUST_CHECK bool download_read(void *context, Stretch *ret_part, Error *err);
void download_clear(Download *download);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Download, download_clear)

/* The owner sets the first two. */
typedef struct {
    Porter *porter;
    uint32_t blob_index;
    int64_t size;
    unsigned in_flight;
    size_t held;
    uint8_t chunk[BLOB_CHUNK_BYTES];
} Upload;

/* A PackerSink, whose context is an Upload. */
MUST_CHECK bool upload_write(void *context, const void *data, size_t size, Error *err);

/* Returns once the broker has acknowledged every chunk. */
MUST_CHECK bool upload_finish(Upload *upload, Error *err);
