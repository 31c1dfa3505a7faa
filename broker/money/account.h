/* Ceilings on spending. No I/O and no clock. */
#pragma once

#include <stdint.h>

#include "proto/messages/message.h"

#define ACCOUNT_UNLIMITED ((Money)-1)

/* Spent plus held never passes the limit, unless the limit is lowered. */
typedef struct {
    Money limit;
    Money spent;
    Money held;
    Money held_for_calls; /* the part that comes back soon; running attempts always hold more */
    bool turned_away;     /* since its alarm was last looked at */
} Account;

/* Of a checked amount, or `fallback` if it is absent. */
Money amount_of(const Paddock__Money *money, Money fallback);

/* What an account has free now, and what it will have when the open calls have cost nothing. */
typedef struct {
    Money now, later;
} Room;

Room account_room(const Account *account);

/* From best to worst. */
typedef enum {
    ACCOUNT_GRANT,
    ACCOUNT_WAIT, /* only holds are in the way */
    ACCOUNT_REFUSE,
} AccountDecision;

AccountDecision account_decide(const Account *account, Money amount);

/* How far the alerts about an account have got, in one period and under one limit. */
typedef struct {
    int32_t start;
    Money limit;
    int percent;
} Alarm;

/*
 * The next of 50, 80 and 100 per cent that the account has newly reached, or 0. Holds keep spending
 * short of the limit, so past 80 an account that has turned work away counts as spent.
 */
int alarm_next(Alarm *alarm, const Account *account, int32_t start);

/* A tenant's or a route's accounts for the current UTC day and month. */
typedef struct {
    Account day;
    Account month;
    int32_t today;
    int32_t month_start;
    Alarm day_alarm, month_alarm;
} Budget;

/* Starts the periods that have begun since the last call. Open holds carry over. */
void budget_roll(Budget *budget, int32_t today);

/* The account with less left. */
Account *budget_tightest(Budget *budget);

/* What the month comes to, at its pace since `since_us` or its start. A day at least has gone by.
 */
Money budget_projection(const Budget *budget, int64_t since_us, int64_t now_us);

/* `limits` may be NULL. */
void budget_set_limits(Budget *budget, const Paddock__Budget *limits);

/* Everything that one job's spending counts against. */
typedef struct {
    Account *job;
    Budget *budget;
    Account *batch; /* NULL unless its batch has a limit */
    Budget *route;  /* NULL but for a call */
} Payers;

/* The least room in any but the job's own. */
Room payers_budget_room(Payers payers);

typedef enum {
    FUNDS_ENOUGH,
    FUNDS_HELD, /* there may be enough when other holds settle */
    FUNDS_JOB_SPENT,
    FUNDS_BATCH_SPENT,
    FUNDS_BUDGET_SPENT,
} Funds;

Funds payers_decide(Payers payers, Money amount);
/* For a call if there is a route. A negative amount releases. */
void payers_hold(Payers payers, Money amount);
/* Counts in the periods of `day`, if those are still the current ones. */
void payers_spend(Payers payers, Money amount, int32_t day);
