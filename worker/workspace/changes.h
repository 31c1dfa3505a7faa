/* Puts what a dead job has changed in its workspace into its trace, masked, with diffs of text. */
#pragma once

#include "worker/workspace/comparison.h"

typedef struct Changes Changes;

/* `comparison` has its first group set, and what that names lasts until the result is done, which
 * activates the gate's `wake`. */
Changes *changes_start(Gate *gate, const Comparison *comparison);
void changes_free(Changes *changes);

/* Someone is waiting for the job to end: fetch nothing more for diffs. */
void changes_hurry(Changes *changes);

/* Call it whenever the gate's `wake` has been activated, until it is true. */
bool changes_settle(Changes *changes);
