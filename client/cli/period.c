/* paddock period */
#include <inttypes.h>

#include "client/cli/cell_month.h"
#include "client/cli/command.h"
#include "client/cli/table.h"
#include "common/base/units.h"

static const char *dollars(const Paddock__Money *amount)
{
    return amount ? amount->dollars : "0.00";
}

static void print_list(const char *title, const Column *columns, const void *rows, size_t shown,
                       int64_t count)
{
    if (count == 0)
        return;
    if ((int64_t)shown < count)
        print_line("\n%s: %" PRId64 "; the first %zu are:", title, count, shown);
    else
        print_line("\n%s: %" PRId64, title, count);
    table_print(columns, false, rows, shown, "");
}

static void print_totals(const Paddock__Period *period)
{
    static const Paddock__CostRow nothing = PADDOCK__COST_ROW__INIT;
    const Paddock__CostRow *total = period->total ?: &nothing;
    print_line("%s (UTC), all tenants, in US dollars", period->month);
    print_line("  Tokens       %s", dollars(total->token_cost));
    print_line("  Compute      %s", dollars(total->compute_cost));
    print_line("  Calls        %s", dollars(total->call_cost));
    print_line("  Adjustments  %s", dollars(total->adjustments));
    print_line("  Cost         %s, of which %s is estimated", dollars(total->cost),
               dollars(total->estimated_cost));
    print_line("  Billed       %s", dollars(total->billed));
    print_line("  Ledger rows  %" PRId64, total->ledger_rows);
}

static void print_period(const Paddock__Period *period, bool dry_run)
{
    static const Column holds[] = {
        {"TENANT", "/tenant"},
        {"JOB", "/job"},
        {"ATTEMPT", "/attempt"},
        {"CALL", "/call"},
        {"DAY", "/day"},
        {"HELD", "/amount"},
        {NULL},
    };
    static const Column estimated[] = {
        {"TENANT", "/tenant"},     {"JOB", "/job"},
        {"ATTEMPT", "/attempt"},   {"DAY", "/day"},
        {"PROVIDER", "/provider"}, {"MODEL", "/model"},
        {"METER", "/meter"},       {"REQUEST ID", "/request_id"},
        {"AMOUNT", "/cost"},       {NULL},
    };
    print_totals(period);
    if (dry_run) {
        print_list("Open holds (call 0 is compute)", holds, period->holds, period->n_holds,
                   period->open_holds);
        print_list("Estimated charges", estimated, period->estimated, period->n_estimated,
                   period->estimated_rows);
    }
    if (period->closed_at)
        print_line("\n%s is closed: at %s, by %s.", period->month,
                   time_format(period->closed_at->micros).text, period->closed_by);
    else if (!*period->obstacle)
        print_line("\n%s can be closed. This was a dry run, and it is still open.", period->month);
}

static bool read_month(Invocation *invocation, char **ret_month, Error *err)
{
    if (invocation_has(invocation, "month") == (invocation->words[0] != NULL))
        return error_set(err, ERROR_INVALID, "period close needs one MONTH, as in: %s",
                         command_period_close.example);
    int32_t day = 0;
    if (!cell_month_parse(invocation->words[0] ?: invocation_text(invocation, "month"), &day, err))
        return false;
    *ret_month = arena_strdup(invocation->arena, month_format(day).text);
    return true;
}

static bool run_close(Invocation *invocation, Error *err)
{
    Paddock__PeriodCloseRequest request = PADDOCK__PERIOD_CLOSE_REQUEST__INIT;
    request.dry_run = invocation_has(invocation, "dry-run");
    if (!read_month(invocation, &request.month, err))
        return invocation_misused(invocation);
    /* Someone who names a tenant does not expect to close the month for all, and for ever. */
    if (invocation->tenant)
        return error_set(err, ERROR_INVALID,
                         "a month is closed for all tenants at once; drop --tenant or "
                         "PADDOCK_TENANT") ||
               invocation_misused(invocation);

    Paddock__Period *period = NULL;
    if (!invocation_call(invocation, "period_close", &request.base, &period, err))
        return false;
    if (invocation->json)
        print_message(&period->base);
    else
        print_period(period, request.dry_run);
    return !*period->obstacle || error_set(err, ERROR_CONFLICT, "%s", period->obstacle);
}

const Command command_period_close = {
    .name = "period close",
    .arguments = "MONTH",
    .summary = "Freeze a month's costs, for all tenants",
    .details = "This cannot be undone: whatever comes later is booked in the open month, and\n"
               "points back. The month must have ended in UTC, and have no open holds. A dry run\n"
               "lists those and the estimated charges, and exits with 1 if it cannot be closed.",
    .example = "paddock period close 2027-01 --dry-run",
    .flags =
        (const Flag[]){
            {"month", "YYYY-MM", "the same as MONTH"},
            {"dry-run", NULL, "only show the totals, and what stands in the way"},
            {NULL},
        },
    .most_words = 1,
    .run = run_close,
};

static bool run_list(Invocation *invocation, Error *err)
{
    static const Column columns[] = {
        {"MONTH", "/month"}, {"CLOSED", "/closed_at"}, {"BY", "/closed_by"}, {NULL}};
    Paddock__PeriodListReply *reply = NULL;
    if (!invocation_ask(invocation, "period_list", &reply, err))
        return false;
    table_print(columns, invocation->json, reply->periods, reply->n_periods,
                "no month is closed; `paddock period close` closes one");
    return true;
}

const Command command_period_list = {
    .name = "period list",
    .summary = "List the closed months, oldest first",
    .example = "paddock period list",
    .run = run_list,
};
