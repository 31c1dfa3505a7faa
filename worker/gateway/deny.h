/* A tenant's deny patterns, compiled once for as long as they stay the same. */
#pragma once

#include "proto/rules/patterns.h"

/* Counted. */
typedef struct {
    GBytes *source;
    Patterns *patterns; /* NULL if there are none */
} Deny;

/* Makes `*deny` stand for `given`. `*latest` saves compiling them again for a tenant's next job.
 * Both may be NULL. */
MUST_CHECK bool deny_update(Deny **deny, Deny **latest, const Paddock__DenyPatterns *given,
                            Error *err);
void deny_unref(Deny *deny);
