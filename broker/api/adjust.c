/* Credits and charges that finance books by hand. */
#include <string.h>

#include "broker/api/api.h"
#include "broker/tenant/ledger.h"
#include "proto/rules/bounds.h"
#include "proto/rules/names.h"

#define SIDE(name) PADDOCK__ADJUSTMENT__SIDE__##name

typedef struct {
    Paddock__Adjustment *view;
    Tenant *tenant;
    int32_t month; /* if it names one */
    LedgerEntry entry;
    Charge charge;
    Error *fault;
} Item;

typedef struct {
    Row found; /* the items' rows follow this one */
    Item items[];
} Sheet;

static bool read_amount(Item *item, Error *err)
{
    const Paddock__Adjustment *view = item->view;
    Money amount = 0;
    if (!money_parse_signed(view->amount, &amount, err))
        return error_prefix(err, "amount");
    item->charge = (Charge){ADJUSTMENT_METER, .amount = view->only == SIDE(BILLED) ? 0 : amount,
                            .billed = view->only == SIDE(COST) ? 0 : amount};
    return amount != 0 || error_set(err, ERROR_INVALID, "amount: it is zero");
}

static bool read_item(const Work *work, const Call *call, Item *item, Error *err)
{
    const Paddock__Adjustment *view = item->view;
    if (!*view->tenant)
        return error_set(err, ERROR_INVALID, "tenant: say whose it is");
    if (!handler_find_tenant(work->directory, call->holder, view->tenant, &item->tenant, err) ||
        !read_amount(item, err))
        return false;
    if (!view->reason[strspn(view->reason, " \t\r\n")] || strlen(view->reason) > REASON_BYTES)
        return error_set(err, ERROR_INVALID, "reason: give one, of up to %d bytes", REASON_BYTES);
    if (*view->month && !month_parse(view->month, &item->month, err))
        return error_prefix(err, "month");
    if (*view->month && item->month > work->commit->today)
        return error_set(err, ERROR_INVALID, "month: %s has not begun", view->month);
    if (*view->month &&
        item->month < day_month_start((int32_t)(item->tenant->created_at_us / DAY_US), 0))
        return error_set(err, ERROR_INVALID, "month: tenant %s was made only in %s", view->tenant,
                         month_format((int32_t)(item->tenant->created_at_us / DAY_US)).text);
    if (*view->job && !uuid_from_text(view->job, &item->entry.job, err))
        return error_prefix(err, "job");
    if (*view->provider && !name_check(view->provider, err))
        return error_prefix(err, "provider");
    if (strlen(view->model) > MODEL_NAME_BYTES)
        return error_set(err, ERROR_INVALID, "model: it may have %d bytes", MODEL_NAME_BYTES);
    item->entry.provider = view->provider;
    item->entry.model = view->model;
    item->entry.reason = view->reason;
    return tag_check(view->key, err) || error_prefix(err, "key");
}

/* Without a key, the id stands for the values, and for how many equal ones came before. */
static bool name_item(const Work *work, Item *item, GHashTable *seen, Error *err)
{
    Arena *arena = work->commit->arena;
    const Paddock__Adjustment *view = item->view;
    g_autoptr(GString) name = g_string_new(view->tenant);
    g_string_append_printf(name, " %s ", view->key);
    if (!*view->key) {
        int32_t month = *view->month ? item->month
                        : *view->job ? 0
                                     : day_month_start(work->commit->today, 0);
        g_string_append_printf(
            name, "%d %s %s %s %zu %s %s", month, money_format(item->charge.amount).text,
            money_format(item->charge.billed).text, uuid_format(&item->entry.job).text,
            strlen(view->model), view->model, view->provider);
        g_string_append_printf(name, " %s", view->reason);
    }
    size_t earlier = GPOINTER_TO_SIZE(g_hash_table_lookup(seen, name->str));
    g_hash_table_insert(seen, arena_strdup(arena, name->str), GSIZE_TO_POINTER(earlier + 1));
    g_string_append_printf(name, " %zu", earlier);
    Uuid id = vault_hash(&directory_operator(work->directory)->vault, name->str);
    item->entry.request_id = arena_strdup(arena, uuid_format(&id).text);
    return !*view->key || earlier == 0 ||
           error_set(err, ERROR_CONFLICT, "key: \"%s\" is also that of an earlier adjustment here",
                     view->key);
}

static void fetch(Work *work, Call *call)
{
    Error fault;
    const Paddock__AdjustRequest *request = call->request;
    if (request->n_adjustments > ADJUSTMENTS || !holder_check_unbound(call->holder, "", &fault))
        return;
    Arena *arena = work->commit->arena;
    Sheet *sheet = call->data =
        arena_alloc(arena, sizeof *sheet + request->n_adjustments * sizeof(Item));
    const Parameters *asked = work->fetch->parameters[QUERY_ADJUSTMENTS_FIND];
    sheet->found.index = (asked ? asked->rows : 0) - 1;

    g_autoptr(GHashTable) seen = g_hash_table_new(text_table_hash, g_str_equal);
    for (size_t i = 0; i < request->n_adjustments; i++) {
        Item *item = &sheet->items[i];
        item->view = request->adjustments[i];
        if (!read_item(work, call, item, &fault) || !name_item(work, item, seen, &fault)) {
            item->fault = arena_copy(arena, &fault, sizeof fault);
            continue;
        }
        Parameters *row = statements_add(work->fetch, QUERY_ADJUSTMENTS_FIND);
        put_text(row, item->entry.request_id);
        put_int(row, item->tenant->id);
        put_uuid(row, &item->entry.job);
    }
}

static bool repeat(Item *item, Row *row, Error *err)
{
    LedgerEntry old;
    Charge charge;
    ledger_take(row, &old, &charge);
    const LedgerEntry *new = &item->entry;
    if (charge.amount != item->charge.amount || charge.billed != item->charge.billed ||
        !uuid_equal(&old.job, &new->job) || !g_str_equal(old.reason, new->reason) ||
        !g_str_equal(old.provider, new->provider) || !g_str_equal(old.model, new->model) ||
        (*item->view->month && day_month_start(old.incurred, 0) != item->month))
        return error_set(err, ERROR_CONFLICT,
                         "key: \"%s\" was booked on %s with other values; use another",
                         item->view->key, day_format(old.day).text);
    item->entry = old;
    return true;
}

/* From its row of adjustments_find. One that is booked already gets its number. */
static bool place_item(const Work *work, Item *item, Row *row, Error *err)
{
    int32_t today = work->commit->today;
    bool has_charges = !row_peek_null(row);
    item->entry.batch = take_uuid(row);
    int32_t last_charged = take_day(row);
    const char *cost_center = take_text(row);
    item->entry.cost_center = has_charges ? cost_center : NULL;
    if (*item->view->job && !has_charges)
        return error_set(err, ERROR_NOT_FOUND, "job: tenant %s has no charge for job %s",
                         item->tenant->name, item->view->job);
    item->entry.incurred = *item->view->month ? MIN(day_month_start(item->month, 1) - 1, today)
                           : has_charges      ? last_charged
                                              : today;
    item->entry.day = ledger_day_for(work->directory, item->entry.incurred, today);
    return row_peek_null(row) || repeat(item, row, err);
}

static Paddock__Adjustment *show_item(Arena *arena, const Item *item, bool repeated)
{
    Paddock__Adjustment *view = arena_copy(arena, item->view, sizeof *view);
    view->amount =
        arena_strdup(arena, money_format(item->charge.amount ?: item->charge.billed).text);
    view->month = arena_strdup(arena, month_format(item->entry.incurred).text);
    view->id = (char *)item->entry.request_id;
    view->day = arena_strdup(arena, day_format(item->entry.day).text);
    view->entry = item->entry.number > 0 ? message_count(arena, item->entry.number) : NULL;
    view->repeated = repeated;
    return view;
}

static bool adjust(Work *work, Call *call, Error *err)
{
    const Paddock__AdjustRequest *request = call->request;
    size_t count = request->n_adjustments;
    Sheet *sheet = call->data;
    if (!holder_check_unbound(call->holder, "book adjustments", err))
        return false;
    if (count > ADJUSTMENTS)
        return error_set(err, ERROR_LIMIT, "a request may have %d adjustments", ADJUSTMENTS);
    /* The fetch could not see what an earlier call of this commit books. */
    if (!sheet || work->commit->has_adjustments)
        return call_defer(call);

    sheet->found.result = work->fetch->results[QUERY_ADJUSTMENTS_FIND];
    for (size_t i = 0; i < count; i++) {
        Error fault;
        Item *item = &sheet->items[i];
        if (item->fault ||
            (row_next(&sheet->found) && !place_item(work, item, &sheet->found, &fault)))
            api_add_fault(call, "adjustment", i, count, item->fault ?: &fault, err);
    }
    if (call->faults)
        return false;

    Paddock__AdjustReply reply = PADDOCK__ADJUST_REPLY__INIT;
    for (Item *item = sheet->items; item < sheet->items + count; item++) {
        bool repeated = item->entry.number > 0;
        if (!repeated && !request->dry_run) {
            ledger_book(item->tenant, work->commit, call->holder->actor, &item->entry,
                        &item->charge, 1);
            work->commit->has_adjustments = true;
        }
        message_append(call->arena, &reply, adjustments, show_item(call->arena, item, repeated));
    }
    return call_reply(call, &reply);
}

const Handler api_adjust = {fetch, adjust};
