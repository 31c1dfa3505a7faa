/* The other jobs that a new one names: its parents, and the one whose workspace it starts from. */
#pragma once

#include "broker/api/intake.h"

/* The new items of an intake, by JobName and by the hash of their key. */
typedef struct {
    GHashTable *ids, *keys;
} Siblings;

/* In the fetch step: the jobs that have the item's key, or any name that it gives. */
void lineage_want(Work *work, const Intake *intake, const Tenant *tenant, const IntakeItem *item);

/* With no parents yet. */
Paddock__Lineage *lineage_start(Arena *arena, const Intake *intake);

/* Finds them, for the stored spec's lineage and for `parent_items`. */
MUST_CHECK bool lineage_trace(Work *work, const Intake *intake, const Siblings *siblings,
                              IntakeItem *item, Error *err);

/* Once every item has been traced. */
MUST_CHECK bool lineage_check_cycles(IntakeItem *item, Error *err);

/* Gives a parent that has already ended without success, if there is one. */
const Job *lineage_join_parents(Work *work, const IntakeItem *item);
