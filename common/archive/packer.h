/* Writes a pax archive through zstd, in bounded memory. After a failure it can only be freed. */
#pragma once

#include "common/archive/member.h"

typedef struct Packer Packer;

typedef bool PackerSink(void *context, const void *data, size_t size, Error *err);

Packer *packer_new(PackerSink *sink, void *context);
void packer_free(Packer *packer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Packer, packer_free)

/* Before a file that has holes: each stretch of its data, in order. One of no bytes will do. */
MUST_CHECK bool packer_add_extent(Packer *packer, int64_t offset, int64_t size, Error *err);

MUST_CHECK bool packer_add(Packer *packer, const Member *member, Error *err);

/* All of the latest file's data, in order. */
MUST_CHECK bool packer_write(Packer *packer, int64_t offset, const void *data, size_t size,
                             Error *err);

MUST_CHECK bool packer_finish(Packer *packer, Error *err);
