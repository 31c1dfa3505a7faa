/* The files that go into a sandbox, in the order of its feed: a checkpoint, inputs, the job's own,
 * and stdin. */
#pragma once

#include "worker/workspace/workspace.h"

typedef struct {
    EntryKind kind;
    const char *path;
    const Paddock__File *file; /* NULL past the last entry */
} ManifestEntry;

typedef struct {
    const Paddock__JobSpec *spec;
    ManifestEntry *inputs; /* its parents' outputs, and corrections */
    size_t input_count;
    Filling filling;
    bool has_corrections;
} Manifest;

/* Copies what it needs of `lease` into `arena`. `spec` outlives the result. */
Manifest manifest_make(Arena *arena, const Paddock__JobSpec *spec, const Paddock__Lease *lease);

ManifestEntry manifest_entry(const Manifest *manifest, size_t index);

/* The list, which ends with NULL, with any variable that names one of these files. */
char **manifest_add_variables(Arena *arena, const Manifest *manifest, char **variables);

/* What a job's owner calls that entry. */
const char *manifest_entry_name(Arena *arena, const Manifest *manifest, size_t index);
