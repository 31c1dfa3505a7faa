/*
 * Reads a tar archive through zstd, and trusts nothing in it: memory is bounded, and so is the work
 * for each member. It writes no files, so whoever does must still follow no link. After a failure
 * it can only be freed.
 */
#pragma once

#include "common/archive/member.h"

typedef struct Unpacker Unpacker;

/* `offset` is within a file. With a size of 0 there is no more. */
typedef struct {
    const void *data;
    size_t size;
    int64_t offset;
} Stretch;

/* Gives the next part of the archive, which lasts until the next call. */
typedef bool UnpackerSource(void *context, Stretch *ret_part, Error *err);

/* `max_bytes` bounds the files' data together, without their holes. */
Unpacker *unpacker_new(UnpackerSource *source, void *context, int64_t max_bytes);
void unpacker_free(Unpacker *unpacker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unpacker, unpacker_free)

/* The member lasts until the next call. It is MEMBER_NONE once the whole archive has been read and
 * found sound. Devices and pipes are refused. */
MUST_CHECK bool unpacker_next(Unpacker *unpacker, Member *ret_member, Error *err);

/* The next data of the latest file, in order and within its size. It lasts until the next call. */
MUST_CHECK bool unpacker_read(Unpacker *unpacker, Stretch *ret_data, Error *err);
