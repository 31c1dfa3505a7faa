/*
 * The compute cost of one attempt. No I/O and no clock.
 *
 * An attempt may run only as long as money is held for it to keep all of its cores busy. What it
 * reports moves from held to spent, and the rest of the hold then pays for a further slice.
 */
#pragma once

#include "broker/money/account.h"
#include "common/base/units.h"

#define SHORTEST_SLICE_US (100 * MILLISECOND_US)

typedef struct {
    Money cpu_second;
    Money gib_second;
} ComputePrices;

typedef struct {
    int64_t cpu_us;
    int64_t wall_us;
} RunTime;

/* charged <= used <= allowed, each counted from the attempt's start. */
typedef struct {
    ComputePrices prices;
    int64_t cores_millionths;
    int64_t memory_bytes;
    int32_t day; /* that the uncharged part belongs to */
    RunTime charged;
    RunTime used;
    RunTime allowed;
} Compute;

/* One ledger row. */
typedef struct {
    const char *meter;
    Decimal quantity_millionths;
    Decimal unit_price; /* to PRICE_SCALE */
    Money amount;
    Money billed; /* the ledger sets it */
} Charge;

enum {
    COMPUTE_METERS = 2,
    MILLION = 1000000,
    QUANTITY_SCALE = 6,
    PRICE_SCALE = MONEY_SCALE + 6 /* a token's price is given for a million */
};

Money compute_cost(const Compute *compute, RunTime time);

/* Whether the shortest slice can be paid for. */
Funds compute_decide(const Compute *compute, Payers payers);

/* Holds for `slice_us` past what is used, or for as much of that as can be paid for. */
void compute_hold(Compute *compute, Payers payers, int64_t slice_us);

/* Takes a report. Figures never go back, and never pass what was allowed. */
void compute_record(Compute *compute, Payers payers, RunTime reported);

/* For an attempt that is frozen at its allowance: gives back the processor time that it left. */
void compute_spare(Compute *compute, Payers payers);

/* Gives back what is held. */
void compute_release(Compute *compute, Payers payers);

/* Gives the ledger rows for what is used and not yet charged, which then counts as charged. */
void compute_charge(Compute *compute, Charge ret_charges[COMPUTE_METERS]);

/* Enters a stored attempt in accounts that know only of the ledger and of ended attempts. */
void compute_restore(const Compute *compute, Payers payers);
