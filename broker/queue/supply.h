/* Fetches what a lease needs beyond what is in memory: a large spec, the parents' files, a
 * checkpoint, corrections and turns. */
#pragma once

#include "broker/queue/queue.h"

/* For an attempt that starts or is loaded. Most lack nothing, and are supplied at once. */
void supply_add(Queue *queue, Attempt *attempt);

/* Asks for the rows of the next few, and gives their number, for supply_run. */
guint supply_want(Queue *queue, Statements *fetch);
void supply_run(Queue *queue, const Statements *fetch, Commit *commit, guint count);

/* Whether a supplied attempt has this blob among its inputs. */
bool supply_has_blob(Attempt *attempt, const char *blob);
