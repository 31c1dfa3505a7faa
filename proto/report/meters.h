/* What the ledger's meters are called, for people and in FOCUS. */
#pragma once

#include "proto/report/columns.h"

#define METER_ADJUSTMENT "adjustment"

typedef struct {
    const char *name, *title;
    const char *unit; /* as FOCUS spells it */
    Figure part, quantity;
} MeterTerms;

/* In the order in which a statement lists them. One that is not known here counts as a call. */
const MeterTerms *meter_terms(const char *name);
