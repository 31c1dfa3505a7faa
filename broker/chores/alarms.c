/* Tells of each budget that reaches 50, 80 or 100 per cent, in the commit that takes it there. */
#include "broker/api/budgets.h"
#include "broker/chores/table.h"
#include "broker/tenant/chain.h"
#include "broker/tenant/routes.h"

static void announce(Work *work, Tenant *owner, Paddock__BudgetRow *row, int percent)
{
    Arena *arena = work->commit->arena;
    row->threshold = message_count(arena, percent);
    chain_append(owner, work->commit,
                 (AuditEntry){.actor = BROKER_ACTOR,
                              .action = "budget.alert",
                              .subject = *row->route ? row->route : owner->name,
                              .detail = arena_printf(
                                  arena, "threshold=%d period=%s limit=%s spent=%s", percent,
                                  row->period, row->limit->dollars, row->spent->dollars)});
    queue_notify(work->queue, work->commit, (Notice){owner, "budget.threshold", &row->base});
}

static void check_account(Work *work, Tenant *owner, char *route, Budget *budget, bool monthly)
{
    Account *account = monthly ? &budget->month : &budget->day;
    Alarm *alarm = monthly ? &budget->month_alarm : &budget->day_alarm;
    Alarm before = *alarm;
    for (int percent;
         (percent = alarm_next(alarm, account, monthly ? budget->month_start : budget->today));)
        announce(work, owner,
                 budgets_show(work->commit, work->commit->arena, owner, route, budget, monthly),
                 percent);
    account->turned_away = false;
    if (alarm->percent == before.percent &&
        (alarm->percent == 0 || (alarm->start == before.start && alarm->limit == before.limit)))
        return;

    Parameters *row = commit_add(work->commit, QUERY_ALARM_SAVE);
    put_int(row, owner->id);
    put_text(row, route);
    put_bool(row, monthly);
    put_day(row, alarm->start);
    put_money(row, alarm->limit);
    put_int(row, alarm->percent);
}

static void check_budget(Work *work, Tenant *owner, char *route, Budget *budget)
{
    budget_roll(budget, work->commit->today);
    check_account(work, owner, route, budget, false);
    check_account(work, owner, route, budget, true);
}

static gboolean check_owner(void *key, G_GNUC_UNUSED void *value, void *work)
{
    Tenant *owner = key;
    check_budget(work, owner, "", &owner->budget);
    for (size_t i = 0; i < owner->settings->n_routes; i++) {
        const Paddock__Settings__RoutesEntry *entry = owner->settings->routes[i];
        if (entry->value->budget)
            check_budget(work, owner, entry->key, &routes_get(owner, entry->key)->budget);
    }
    return true;
}

static void add_spender(void *tenant, G_GNUC_UNUSED void *value, void *spenders)
{
    g_hash_table_add(spenders, tenant);
}

/* A new limit can take a budget past a mark too, and any tenant can spend on a shared route. */
static void stage(G_GNUC_UNUSED void *state, Work *work)
{
    Directory *directory = work->directory;
    g_hash_table_foreach(directory->changed_tenants, add_spender, directory->spenders);
    if (g_hash_table_size(directory->spenders) > 0)
        g_hash_table_add(directory->spenders, directory_operator(directory));
    g_hash_table_foreach_remove(directory->spenders, check_owner, work);
}

const Chore chore_alarms = {.stage = stage};
