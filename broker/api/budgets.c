#include "broker/api/budgets.h"

#include <string.h>

#include "broker/api/api.h"
#include "broker/api/changes.h"
#include "broker/api/work.h"
#include "broker/tenant/routes.h"

typedef struct {
    Arena *arena;
    const Commit *commit;
    Paddock__BudgetReply reply;
} Sheet;

static Paddock__BudgetRow *show_account(Arena *arena, const Tenant *owner, char *period,
                                        const Account *account)
{
    Paddock__BudgetRow *row = message_new(arena, budget_row);
    row->tenant = owner->name;
    row->period = period;
    row->spent = message_money(arena, account->spent);
    row->held = message_money(arena, account->held);
    if (account->limit != ACCOUNT_UNLIMITED) {
        row->limit = message_money(arena, account->limit);
        row->left = message_money(arena, MAX(account_room(account).now, 0));
    }
    if (account->limit > 0)
        row->used_percent =
            message_count(arena, (int64_t)MIN(account->spent * 100 / account->limit, INT64_MAX));
    return row;
}

Paddock__BudgetRow *budgets_show(const Commit *commit, Arena *arena, const Tenant *owner,
                                 char *route, const Budget *budget, bool monthly)
{
    Paddock__BudgetRow *row = show_account(arena, owner, monthly ? "month" : "day",
                                           monthly ? &budget->month : &budget->day);
    row->route = route;
    row->start =
        arena_strdup(arena, day_format(monthly ? budget->month_start : budget->today).text);
    if (monthly)
        row->projected =
            message_money(arena, budget_projection(budget, owner->created_at_us, commit->now_us));
    return row;
}

/* A tenant has its month shown even with no limit on it. */
static void add_budget(Sheet *sheet, const Tenant *owner, char *route, Budget *budget)
{
    Arena *arena = sheet->arena;
    budget_roll(budget, sheet->commit->today);
    bool daily = budget->day.limit != ACCOUNT_UNLIMITED;
    if (budget->month.limit != ACCOUNT_UNLIMITED || !*route)
        message_append(arena, &sheet->reply, rows,
                       budgets_show(sheet->commit, arena, owner, route, budget, true));
    if (daily)
        message_append(arena, &sheet->reply, rows,
                       budgets_show(sheet->commit, arena, owner, route, budget, false));
}

static bool budget(Work *work, Call *call, G_GNUC_UNUSED Error *err)
{
    Sheet sheet = {call->arena, work->commit, PADDOCK__BUDGET_REPLY__INIT};
    Tenant *owner = NULL;
    for (int64_t id = 0; (owner = directory_tenant_at(work->directory, id)); id++) {
        if (!handler_reaches(call, owner))
            continue;
        if (id > 0)
            add_budget(&sheet, owner, "", &owner->budget);
        for (size_t i = 0; i < owner->settings->n_routes; i++) {
            Route *route = routes_get(owner, owner->settings->routes[i]->key);
            add_budget(&sheet, owner, route->name, &route->budget);
        }
    }
    return call_reply(call, &sheet.reply);
}

static bool job_budget(Work *work, Call *call, Error *err)
{
    const Paddock__LeaseRequest *request = call->request;
    Attempt *attempt = NULL;
    if (!work_attempt(work, request->worker, request->lease, &attempt, err))
        return false;
    Sheet sheet = {call->arena, work->commit, PADDOCK__BUDGET_REPLY__INIT};
    message_append(call->arena, &sheet.reply, rows,
                   show_account(call->arena, attempt->job->tenant, "job", &attempt->job->account));
    add_budget(&sheet, attempt->job->tenant, "", &attempt->job->tenant->budget);
    return call_reply(call, &sheet.reply);
}

static bool is_named(const char *model, const Paddock__ModelPrice *price, const char *text)
{
    for (size_t i = 0; i < price->n_aliases; i++)
        if (strcasestr(price->aliases[i], text))
            return true;
    return strcasestr(model, text);
}

static bool price_list(Work *work, Call *call, G_GNUC_UNUSED Error *err)
{
    const Paddock__PriceListRequest *request = call->request;
    const Directory *directory = work->directory;
    Paddock__Prices *prices = directory->has_prices
                                  ? changes_show_prices(call->arena, directory->prices)
                                  : message_new(call->arena, prices);
    g_autoptr(GList) models = price_book_models(directory->models);
    for (const GList *model = models; model; model = model->next) {
        Paddock__Prices__ModelsEntry *entry = message_new(call->arena, prices__models_entry);
        entry->key = model->data;
        entry->value =
            price_book_in_force(directory->models, entry->key, work->commit->today, call->arena);
        if (entry->value && is_named(entry->key, entry->value, request->model))
            message_append(call->arena, prices, models, entry);
    }
    return call_reply(call, prices);
}

const Handler api_budget = {.run = budget};
const Handler api_job_budget = {.run = job_budget};
const Handler api_price_list = {.run = price_list};
