#include "broker/money/account.h"

#include <glib.h>

#include "common/base/units.h"

/* More than any limit, and small enough to multiply. */
#define BOUNDLESS (1000 * MONEY_DOLLAR * MONEY_DOLLAR)

Money amount_of(const Paddock__Money *money, Money fallback)
{
    Error ignored;
    Money amount = 0;
    if (!money)
        return fallback;
    return money_parse(money->dollars, &amount, &ignored) ? amount : 0;
}

Room account_room(const Account *account)
{
    if (account->limit == ACCOUNT_UNLIMITED)
        return (Room){BOUNDLESS, BOUNDLESS};
    Money now = account->limit - account->spent - account->held;
    return (Room){now, now + account->held_for_calls};
}

AccountDecision account_decide(const Account *account, Money amount)
{
    if (account->limit == ACCOUNT_UNLIMITED ||
        account->spent + account->held + amount <= account->limit)
        return ACCOUNT_GRANT;
    return account->spent + amount <= account->limit ? ACCOUNT_WAIT : ACCOUNT_REFUSE;
}

int alarm_next(Alarm *alarm, const Account *account, int32_t start)
{
    static const int marks[] = {0, 50, 80, 100};
    size_t reached = 0;
    while (account->limit > 0 && reached + 1 < G_N_ELEMENTS(marks) &&
           account->spent * 100 >= account->limit * marks[reached + 1])
        reached++;
    if (marks[reached] == 80 && account->turned_away)
        reached++;

    if (start > alarm->start)
        *alarm = (Alarm){start, account->limit};
    if (account->limit > alarm->limit)
        alarm->percent = MIN(alarm->percent, marks[reached]);
    alarm->limit = account->limit > 0 ? account->limit : alarm->limit;
    for (size_t i = 1; i <= reached; i++)
        if (marks[i] > alarm->percent)
            return alarm->percent = marks[i];
    return 0;
}

Account *budget_tightest(Budget *budget)
{
    const Account *day = &budget->day;
    const Account *month = &budget->month;
    return day->limit == ACCOUNT_UNLIMITED ||
                   (month->limit != ACCOUNT_UNLIMITED &&
                    month->limit - month->spent <= day->limit - day->spent)
               ? &budget->month
               : &budget->day;
}

Money budget_projection(const Budget *budget, int64_t since_us, int64_t now_us)
{
    int64_t start_us = MAX(budget->month_start * DAY_US, since_us);
    int64_t end_us = day_month_start(budget->month_start, 1) * DAY_US;
    int64_t gone_s = MAX(now_us - start_us, DAY_US) / SECOND_US;
    int64_t whole_s = (end_us - start_us) / SECOND_US;
    return MAX(budget->month.spent * whole_s / gone_s, budget->month.spent);
}

void budget_roll(Budget *budget, int32_t today)
{
    if (today <= budget->today)
        return;
    int32_t month_start = day_month_start(today, 0);
    if (month_start > budget->month_start)
        budget->month.spent = 0;
    budget->day.spent = 0;
    budget->today = today;
    budget->month_start = month_start;
}

void budget_set_limits(Budget *budget, const Paddock__Budget *limits)
{
    budget->day.limit = amount_of(limits ? limits->day : NULL, ACCOUNT_UNLIMITED);
    budget->month.limit = amount_of(limits ? limits->month : NULL, ACCOUNT_UNLIMITED);
}

static Room least(Room a, Room b)
{
    return (Room){MIN(a.now, b.now), MIN(a.later, b.later)};
}

static Room budget_room(const Budget *budget)
{
    return least(account_room(&budget->day), account_room(&budget->month));
}

Room payers_budget_room(Payers payers)
{
    Room room = budget_room(payers.budget);
    if (payers.batch)
        room = least(room, account_room(payers.batch));
    return payers.route ? least(room, budget_room(payers.route)) : room;
}

Funds payers_decide(Payers payers, Money amount)
{
    AccountDecision job = account_decide(payers.job, amount);
    AccountDecision day = account_decide(&payers.budget->day, amount);
    AccountDecision month = account_decide(&payers.budget->month, amount);
    if (job == ACCOUNT_REFUSE)
        return FUNDS_JOB_SPENT;
    AccountDecision batch = payers.batch ? account_decide(payers.batch, amount) : ACCOUNT_GRANT;
    if (batch == ACCOUNT_REFUSE)
        return FUNDS_BATCH_SPENT;
    if (MAX(day, month) == ACCOUNT_REFUSE)
        return FUNDS_BUDGET_SPENT;
    return MAX(MAX(job, batch), MAX(day, month)) == ACCOUNT_WAIT ? FUNDS_HELD : FUNDS_ENOUGH;
}

void payers_hold(Payers payers, Money amount)
{
    Account *accounts[] = {payers.job,
                           payers.batch,
                           &payers.budget->day,
                           &payers.budget->month,
                           payers.route ? &payers.route->day : NULL,
                           payers.route ? &payers.route->month : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(accounts); i++) {
        if (!accounts[i])
            continue;
        accounts[i]->held += amount;
        accounts[i]->held_for_calls += payers.route ? amount : 0;
    }
}

static void budget_spend(Budget *budget, Money amount, int32_t day)
{
    if (day >= budget->today)
        budget->day.spent += amount;
    if (day >= budget->month_start)
        budget->month.spent += amount;
}

void payers_spend(Payers payers, Money amount, int32_t day)
{
    payers.job->spent += amount;
    if (payers.batch)
        payers.batch->spent += amount;
    budget_spend(payers.budget, amount, day);
    if (payers.route)
        budget_spend(payers.route, amount, day);
}
