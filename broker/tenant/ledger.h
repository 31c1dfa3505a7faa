/* Writes the ledger. Each entry is one audit row, which states all that its ledger rows hold. */
#pragma once

#include "broker/tenant/directory.h"

#define CHARGE_ACTION "charge"
#define ADJUST_ACTION "adjust"
#define ADJUSTMENT_METER "adjustment"
#define LINES_MARK "; " /* in an audit row's detail: between the entry and its lines */

/* What the rows of an entry share. No text is NULL but for ledger_book, where that is empty. */
typedef struct {
    Uuid job, batch;
    int64_t attempt, call;
    int32_t incurred;
    const char *route, *provider, *model, *request_id, *reason;
    bool shared, tenant_paid, estimated, over_hold;

    /* ledger_book sets these. */
    int64_t number, at_us;
    int32_t day;
    const char *cost_center; /* unless it is set */
    Decimal markup;
} LedgerEntry;

/*
 * Stages a row for each charge that has a quantity, and the audit row; or nothing, if none has.
 * With attempt 0 it is an adjustment, whose one charge says what is billed.
 */
void ledger_book(Tenant *tenant, Commit *commit, const char *actor, LedgerEntry *entry,
                 Charge *charges, size_t count);

/* The day on which a charge of that day is booked: another, if its month is closed. */
int32_t ledger_day_for(const Directory *directory, int32_t incurred, int32_t today);

/* From the columns of `ledger`. The texts are the row's. */
void ledger_take(Row *row, LedgerEntry *ret_entry, Charge *ret_charge);

/* The parts of the audit row. Different values never give the same text. */
ShortText ledger_subject(const LedgerEntry *entry);
void ledger_describe_entry(GString *text, const LedgerEntry *entry);
void ledger_describe_charge(GString *text, const Charge *charge);
