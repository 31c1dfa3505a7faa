/* A CSV file of adjustments. What could be read in two ways is a fault. */
#pragma once

#include "client/cli/message_file.h"

typedef struct {
    char *tenant, *month; /* for rows that have none; may be "" */
    char **ignored;       /* names of columns, and then NULL */
} AdjustDefaults;

/*
 * Adds the sound rows to `request`, with their lines in *ret_lines, and the faults of the others to
 * `file`. Fails only if there are no rows to look at. The results are in the arena.
 */
MUST_CHECK bool adjust_file_read(MessageFile *file, Arena *arena, const char *path,
                                 const AdjustDefaults *defaults, Paddock__AdjustRequest *request,
                                 int **ret_lines, Error *err);
