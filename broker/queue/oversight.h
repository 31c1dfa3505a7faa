/* Puts a job's deeds to its tenant's policy. */
#pragma once

#include "broker/queue/queue.h"
#include "proto/rules/policy.h"

#define KIND_OF(name) PADDOCK__APPROVAL__KIND__##name

/* The deed gets its user and labels from `spec`. The decision is in the arena. */
Paddock__Decision *oversight_decide(const Tenant *tenant, const Paddock__JobSpec *spec, Deed deed,
                                    Arena *arena);

/* On a job's start. NULL if it may start, as far as the policy goes. */
Paddock__Decision *oversight_decide_start(const Job *job, Arena *arena);

/* For an audit row's detail. */
const char *oversight_cite(const Paddock__Decision *decision, Arena *arena);
/* For whoever is refused: "... DEED ...", and what would allow it. */
const char *oversight_refusal(const Tenant *tenant, const Paddock__Decision *decision,
                              const char *deed, Arena *arena);

/* The attempt is about to carry out what was so decided. */
void oversight_note_deed(Queue *queue, Attempt *attempt, const Paddock__Decision *decision);
