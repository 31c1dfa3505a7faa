/* Adds up charges, each under its kind, for the amounts and quantities of a CostRow. */
#pragma once

#include "broker/money/compute.h"

enum {
    TALLY_AMOUNTS = 4,
    TALLY_QUANTITIES = 7
};

typedef struct {
    Money amounts[TALLY_AMOUNTS];
    Decimal quantities[TALLY_QUANTITIES];
    Money billed, estimated;
    int64_t rows;
} Tally;

/* The charge may be the sum of several rows. */
void tally_add(Tally *tally, const Charge *charge, bool estimated, int64_t rows);
/* With `of_one_meter`, the row also gets its `quantity`. */
void tally_show(const Tally *tally, Arena *arena, bool of_one_meter, Paddock__CostRow *row);
