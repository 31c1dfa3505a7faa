/* Reads the directory from the database. */
#include "broker/tenant/chain.h"
#include "broker/tenant/holder.h"
#include "broker/tenant/periods.h"
#include "broker/tenant/routes.h"
#include "broker/tenant/secret.h"

static bool load_plans(Directory *directory, const Statements *read, Error *err)
{
    for (Row row = statements_rows(read, QUERY_PLANS_LOAD); row_next(&row);) {
        Plan *plan = directory_insert_plan(directory, take_text(&row));
        if (!message_unpack(plan->arena, &paddock__settings__descriptor, take_bytes(&row),
                            &plan->settings, err))
            return error_prefix(err, "plan %s", plan->name);
    }
    return true;
}

static bool load_tenant(Directory *directory, Row *row, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Paddock__Settings *settings = NULL;
    Key key;
    if (take_int(row) != directory->tenants->len)
        return error_set(err, ERROR_INTERNAL, "tenant %u is missing from the database",
                         directory->tenants->len);
    const char *name = take_text(row);
    Bytes wrapped = take_bytes(row);
    int64_t created_at_us = take_time(row);
    if (!message_unpack(arena, &paddock__settings__descriptor, take_bytes(row), &settings, err))
        return error_prefix(err, "tenant %s", name);
    TenantState state = take_enum(row, &paddock__tenant__state__descriptor);
    bool is_destroyed = wrapped.len == 0 && state >= TENANT(ERASING);
    if (!is_destroyed && !keyring_unwrap(directory->keyring, name, wrapped, &key))
        return error_set(err, ERROR_INTERNAL, "the key of tenant \"%s\" is damaged", name);

    Tenant *tenant = directory_insert_tenant(directory, name, is_destroyed ? NULL : &key,
                                             created_at_us, state, settings);
    chain_load(tenant, row);
    return true;
}

static void add_spending(Budget *budget, int32_t today, Money day, Money month)
{
    budget_roll(budget, today);
    budget->day.spent += day;
    budget->month.spent += month;
}

static void load_alarm(Tenant *owner, Row *row)
{
    const char *route = take_text(row);
    Budget *budget = *route ? &routes_get(owner, route)->budget : &owner->budget;
    Alarm *alarm = take_int(row) ? &budget->month_alarm : &budget->day_alarm;
    alarm->start = take_day(row);
    alarm->limit = take_money(row);
    alarm->percent = (int)take_int(row);
}

static void load_money(Directory *directory, const Statements *read, int32_t today)
{
    for (Row row = statements_rows(read, QUERY_CONFIG_LOAD); row_next(&row);) {
        directory->config_version = take_int(&row);
        directory->has_prices = !row_peek_null(&row);
        directory->prices.cpu_second = take_money(&row);
        directory->prices.gib_second = take_money(&row);
    }
    for (Row row = statements_rows(read, QUERY_PERIODS_LOAD); row_next(&row);)
        periods_load(directory, &row);
    for (Row row = statements_rows(read, QUERY_ALARMS_LOAD); row_next(&row);) {
        Tenant *owner = directory_tenant_at(directory, take_int(&row));
        if (owner)
            load_alarm(owner, &row);
    }
    for (Row row = statements_rows(read, QUERY_SPENDING_LOAD); row_next(&row);) {
        Tenant *tenant = directory_tenant_at(directory, take_int(&row));
        if (!tenant)
            continue;
        const char *route = take_text(&row);
        Tenant *owner = take_int(&row) ? directory_operator(directory) : tenant;
        Money day = take_money(&row);
        Money month = take_money(&row);
        add_spending(&tenant->budget, today, day, month);
        if (*route)
            add_spending(&routes_get(owner, route)->budget, today, day, month);
    }
}

static bool load_models(Directory *directory, const Statements *read, Error *err)
{
    for (Row row = statements_rows(read, QUERY_MODEL_PRICES_LOAD); row_next(&row);) {
        g_autoptr(Arena) arena = arena_new();
        Paddock__ModelPrice *price = NULL;
        const char *model = take_text(&row);
        int32_t set_on = take_day(&row);
        if (!message_unpack(arena, &paddock__model_price__descriptor, take_bytes(&row), &price,
                            err))
            return error_prefix(err, "the price of %s", model);
        price_book_set(directory->models, model, price, set_on);
    }
    return true;
}

bool directory_load(Db *db, const Keyring *keyring, int32_t today, Directory **ret_directory,
                    Error *err)
{
    static const Query queries[] = {
        QUERY_PLANS_LOAD,   QUERY_TENANTS_LOAD, QUERY_CONFIG_LOAD,
        QUERY_TOKENS_LOAD,  QUERY_SECRETS_LOAD, QUERY_MODEL_PRICES_LOAD,
        QUERY_PERIODS_LOAD, QUERY_ALARMS_LOAD,  QUERY_CORRECTIONS_COUNT};
    g_auto(Statements) read = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(queries); i++)
        statements_add(&read, queries[i]);
    Parameters *period = statements_add(&read, QUERY_SPENDING_LOAD);
    put_day(period, today);
    put_day(period, day_month_start(today, 0));

    g_autoptr(Directory) directory = directory_new(keyring);
    if (!db_run(db, &read, err) || !load_plans(directory, &read, err) ||
        !load_models(directory, &read, err))
        return false;
    for (Row row = statements_rows(&read, QUERY_TENANTS_LOAD); row_next(&row);)
        if (!load_tenant(directory, &row, err))
            return false;
    for (Row row = statements_rows(&read, QUERY_TOKENS_LOAD); row_next(&row);)
        holder_load(directory, &row);
    for (Row row = statements_rows(&read, QUERY_SECRETS_LOAD); row_next(&row);)
        secret_load(directory_tenant_at(directory, take_int(&row)), &row);
    for (Row row = statements_rows(&read, QUERY_CORRECTIONS_COUNT); row_next(&row);) {
        Tenant *tenant = directory_tenant_at(directory, take_int(&row));
        tenant->corrections = take_int(&row);
    }
    load_money(directory, &read, today);

    *ret_directory = g_steal_pointer(&directory);
    return true;
}
