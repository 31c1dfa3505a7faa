/*
 * Finds what a dead job has changed in its workspace. This is a porter's work.
 *
 * Sizes and times say which files may differ, and only those are read. No content is kept from the
 * start: what a file held then is fetched again, from the spec or the checkpoint.
 */
#pragma once

#include <stdatomic.h>

#include "worker/workspace/baseline.h"
#include "worker/workspace/porter.h"

#define CHANGES_LISTED 1000
#define CHANGE_TEXT_BYTES (256 * KIB) /* of a file that is compared by its content */
#define CHANGE_DIFF_BYTES (64 * KIB)
#define CHANGES_TEXT_BYTES (8 * MIB) /* that is kept for diffs, in all */
#define COMPARING_US (5 * SECOND_US) /* for contents; the listing always finishes */

#define CHANGE(kind) PADDOCK__TRACE_EVENT__FILE_CHANGE__KIND__##kind

typedef struct {
    char *path;
    int depth;
    Paddock__TraceEvent__FileChange__Kind kind;
    int64_t size;
    bool is_binary;
    GBytes *before, *after; /* both, or neither if there can be no diff */
} Change;

/* The owner sets the first group. */
typedef struct {
    int reader; /* as reading_new takes it; it can be asked again afterwards */
    Baseline *baseline;
    const Paddock__File *archive; /* that the job started from, or NULL */
    int64_t disk_bytes;
    atomic_bool hurries; /* may be set at any time: read no more contents */

    GTree *changes; /* its keys are Changes, those nearest the top folder first */
    int64_t unlisted;
    Error gap; /* why the changes may be incomplete, if there is a reason */
} Comparison;

MUST_CHECK bool comparison_run(Porter *porter, Comparison *comparison, Error *err);
void comparison_clear(Comparison *comparison);

/* Whether a change to this file of the spec is found by its time: see Order.dates_files. */
bool comparison_needs_dates(const Paddock__File *file);
