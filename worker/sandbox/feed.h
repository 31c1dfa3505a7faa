/* Reads a job from its feed (see protocol.h). This runs in init, as the job's user and within the
 * job's limits. A function that fails leaves errno set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Both lists end with NULL, and last as long as the process. */
typedef struct {
    char **arguments;
    char **variables;
    size_t argument_count;
} Command;

bool feed_read_command(int feed, Command *ret_command);

/* Writes the files into the current folder and /inputs, and sets up standard input. `done` counts
 * entries. With `over_others`, a file replaces whatever file or link is in its way. */
bool feed_read_entries(int feed, bool over_others, uint32_t *done);
