#include "broker/tenant/ledger.h"

#include "broker/tenant/chain.h"
#include "broker/tenant/periods.h"
#include "proto/rules/markup.h"

static void add_text(GString *text, const char *name, const char *value)
{
    if (!*value)
        return;
    g_string_append(text, name);
    g_string_append_uri_escaped(text, value, "/:@+,'()$", true);
}

static void add_count(GString *text, const char *name, int64_t count)
{
    if (count != 0)
        add_text(text, name, decimal_format(count, 0, 0).text);
}

ShortText ledger_subject(const LedgerEntry *entry)
{
    return uuid_is_nil(&entry->job) ? (ShortText){""} : uuid_format(&entry->job);
}

void ledger_describe_entry(GString *text, const LedgerEntry *entry)
{
    add_text(text, "day=", day_format(entry->day).text);
    if (entry->incurred != entry->day)
        add_text(text, " incurred=", day_format(entry->incurred).text);
    add_count(text, " attempt=", entry->attempt);
    add_count(text, " call=", entry->call);
    if (!uuid_is_nil(&entry->batch))
        add_text(text, " batch=", uuid_format(&entry->batch).text);
    add_text(text, " route=", entry->route);
    add_text(text, " provider=", entry->provider);
    add_text(text, " model=", entry->model);
    add_text(text, " request=", entry->request_id);
    add_text(text, " cost_center=", entry->cost_center);
    if (entry->markup != 0)
        add_text(text, " markup=", decimal_format(entry->markup, MARKUP_SCALE, 0).text);
    add_text(text, " reason=", entry->reason);
    g_string_append(text, entry->shared ? " shared" : "");
    g_string_append(text, entry->tenant_paid ? " paid_by=tenant" : "");
    g_string_append(text, entry->estimated ? " estimated" : "");
    g_string_append(text, entry->over_hold ? " over_hold" : "");
}

void ledger_describe_charge(GString *text, const Charge *charge)
{
    add_text(text, "", charge->meter);
    add_text(text, "=", decimal_format(charge->quantity_millionths, QUANTITY_SCALE, 0).text);
    add_text(text, "*", decimal_format(charge->unit_price, PRICE_SCALE, 0).text);
    add_text(text, "=", money_format(charge->amount).text);
    if (charge->billed != charge->amount)
        add_text(text, ",billed=", money_format(charge->billed).text);
}

/* Today's month is closed only if the clock has been set back. */
int32_t ledger_day_for(const Directory *directory, int32_t incurred, int32_t today)
{
    int32_t day = periods_find(directory, incurred) ? today : incurred;
    while (periods_find(directory, day))
        day = day_month_start(day, 1);
    return day;
}

static void add_row(Commit *commit, const Tenant *tenant, const LedgerEntry *entry,
                    const Charge *charge)
{
    Parameters *row = commit_add(commit, QUERY_LEDGER_INSERT);
    put_int(row, tenant->id);
    put_int(row, entry->number);
    put_time(row, entry->at_us);
    put_uuid(row, &entry->job);
    put_uuid(row, &entry->batch);
    put_int(row, entry->attempt);
    put_int(row, entry->call);
    put_day(row, entry->day);
    put_day(row, entry->incurred);
    put_text(row, entry->route);
    put_bool(row, entry->shared);
    put_text(row, entry->provider);
    put_text(row, entry->model);
    put_text(row, entry->request_id);
    put_text(row, entry->cost_center);
    put_decimal(row, &entry->markup, MARKUP_SCALE);
    put_bool(row, entry->tenant_paid);
    put_bool(row, entry->estimated);
    put_bool(row, entry->over_hold);
    put_text(row, entry->reason);
    put_text(row, charge->meter);
    put_decimal(row, &charge->quantity_millionths, QUANTITY_SCALE);
    put_decimal(row, &charge->unit_price, PRICE_SCALE);
    put_money(row, charge->amount);
    put_money(row, charge->billed);
}

void ledger_take(Row *row, LedgerEntry *ret_entry, Charge *ret_charge)
{
    take_int(row);
    ret_entry->number = take_int(row);
    ret_entry->at_us = take_time(row);
    ret_entry->job = take_uuid(row);
    ret_entry->batch = take_uuid(row);
    ret_entry->attempt = take_int(row);
    ret_entry->call = take_int(row);
    ret_entry->day = take_day(row);
    ret_entry->incurred = take_day(row);
    ret_entry->route = take_text(row);
    ret_entry->shared = take_int(row);
    ret_entry->provider = take_text(row);
    ret_entry->model = take_text(row);
    ret_entry->request_id = take_text(row);
    ret_entry->cost_center = take_text(row);
    ret_entry->markup = take_decimal(row, MARKUP_SCALE);
    ret_entry->tenant_paid = take_int(row);
    ret_entry->estimated = take_int(row);
    ret_entry->over_hold = take_int(row);
    ret_entry->reason = take_text(row);
    ret_charge->meter = take_text(row);
    ret_charge->quantity_millionths = take_decimal(row, QUANTITY_SCALE);
    ret_charge->unit_price = take_decimal(row, PRICE_SCALE);
    ret_charge->amount = take_money(row);
    ret_charge->billed = take_money(row);
}

static void complete(const Tenant *tenant, const Commit *commit, LedgerEntry *entry)
{
    const char **texts[] = {&entry->route, &entry->provider, &entry->model, &entry->request_id,
                            &entry->reason};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = *texts[i] ?: "";
    entry->number = tenant->head.number + 1;
    entry->at_us = commit->now_us;
    entry->day = ledger_day_for(tenant->directory, entry->incurred, commit->today);
    entry->cost_center = entry->cost_center ?: tenant->settings->cost_center;
    entry->markup = entry->attempt > 0 && !entry->tenant_paid
                        ? markup_on(tenant->settings, entry->incurred)
                        : 0;
}

static void charge_batch(Commit *commit, const Tenant *tenant, const Uuid *batch, Money amount)
{
    Parameters *row = commit_add(commit, QUERY_BATCH_CHARGE);
    put_uuid(row, batch);
    put_int(row, tenant->id);
    put_money(row, amount);
}

void ledger_book(Tenant *tenant, Commit *commit, const char *actor, LedgerEntry *entry,
                 Charge *charges, size_t count)
{
    bool is_adjustment = entry->attempt == 0;
    g_autoptr(GString) detail = g_string_sized_new(400);
    complete(tenant, commit, entry);
    ledger_describe_entry(detail, entry);

    Money total = 0;
    size_t rows = 0;
    for (Charge *charge = charges; charge < charges + count; charge++) {
        if (!is_adjustment && charge->quantity_millionths == 0)
            continue;
        if (!is_adjustment)
            charge->billed = entry->tenant_paid ? 0 : markup_apply(entry->markup, charge->amount);
        add_row(commit, tenant, entry, charge);
        g_string_append(detail, rows++ == 0 ? LINES_MARK : " ");
        ledger_describe_charge(detail, charge);
        total += charge->amount;
    }
    if (rows == 0)
        return;
    if (!is_adjustment && !uuid_is_nil(&entry->batch))
        charge_batch(commit, tenant, &entry->batch, total);
    chain_append(tenant, commit,
                 (AuditEntry){.actor = actor,
                              .action = is_adjustment ? ADJUST_ACTION : CHARGE_ACTION,
                              .subject = ledger_subject(entry).text,
                              .detail = detail->str,
                              .amount = &total});
}
