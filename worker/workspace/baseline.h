/* The files and links that a workspace started with, without their content. */
#pragma once

#include "common/archive/member.h"
#include "proto/messages/message.h"

#define BASELINE_BYTES (32 * MIB)

typedef struct {
    bool is_symlink;
    bool is_binary; /* certainly; otherwise it may still be */
    unsigned mode;
    int64_t size;
    struct timespec modified;  /* if it is from the checkpoint */
    const Paddock__File *file; /* if it is from the spec */

    /* For whoever compares. */
    bool is_present, is_suspect;
    int64_t size_now;
} Original;

/* Starts as zero. */
typedef struct {
    GTree *originals; /* by path; NULL while there are none */
    int64_t bytes;
    bool overflowed; /* past BASELINE_BYTES, so some are missing */
} Baseline;

void baseline_clear(Baseline *baseline);

/* Gives the new entry, or NULL for a folder or if there is no room. */
Original *baseline_add_member(Baseline *baseline, const Member *member);

/* After the checkpoint's members, which it may replace. `file` outlives the baseline. */
void baseline_add_file(Baseline *baseline, const char *path, const Paddock__File *file);

Original *baseline_find(const Baseline *baseline, const char *path);
