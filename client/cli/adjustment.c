#include "client/cli/adjustment.h"

#include <string.h>

#include "client/cli/cell_amount.h"
#include "client/cli/cell_month.h"
#include "proto/rules/bounds.h"
#include "proto/rules/names.h"

const char *const adjustment_field_names[FIELD_COUNT] = {
    [FIELD_TENANT] = "tenant", [FIELD_AMOUNT] = "amount",     [FIELD_CREDIT] = "credit",
    [FIELD_CHARGE] = "charge", [FIELD_REASON] = "reason",     [FIELD_MONTH] = "month",
    [FIELD_JOB] = "job",       [FIELD_PROVIDER] = "provider", [FIELD_MODEL] = "model",
    [FIELD_ONLY] = "only",     [FIELD_KEY] = "key",           [FIELD_CURRENCY] = "currency",
};

typedef struct {
    Arena *arena;
    char decimal_mark;
    Paddock__Adjustment *adjustment;
    Money amount;
} Draft;

static bool read_tenant(G_GNUC_UNUSED Draft *draft, const char *text, Error *err)
{
    return *text ? name_check(text, err) : error_set(err, ERROR_INVALID, "it is missing; name one");
}

/* `sign` is 0 where the text has its own. */
static bool read_money(Draft *draft, const char *text, int sign, Error *err)
{
    Money amount = 0;
    if (!cell_amount_is_blank(text) && !cell_amount_parse(text, draft->decimal_mark, &amount, err))
        return false;
    if (sign != 0 && amount < 0)
        return error_set(err, ERROR_INVALID,
                         "\"%.40s\" is negative, so it could be meant either way; write a credit "
                         "or a charge without a sign",
                         text);
    if (amount != 0 && draft->amount != 0)
        return error_set(err, ERROR_INVALID,
                         "\"%.40s\" is a second amount; give one of amount, credit and charge",
                         text);
    draft->amount += sign < 0 ? -amount : amount;
    return true;
}

static bool read_amount(Draft *draft, const char *text, Error *err)
{
    return read_money(draft, text, 0, err);
}

static bool read_credit(Draft *draft, const char *text, Error *err)
{
    return read_money(draft, text, -1, err);
}

static bool read_charge(Draft *draft, const char *text, Error *err)
{
    return read_money(draft, text, 1, err);
}

static bool read_reason(G_GNUC_UNUSED Draft *draft, const char *text, Error *err)
{
    if (!*text)
        return error_set(err, ERROR_INVALID, "it is missing; say why this is booked");
    return strlen(text) <= REASON_BYTES ||
           error_set(err, ERROR_LIMIT, "it is longer than %d bytes; shorten it", REASON_BYTES);
}

static bool read_month(Draft *draft, const char *text, Error *err)
{
    int32_t day = 0;
    if (!*text)
        return true;
    if (!cell_month_parse(text, &day, err))
        return false;
    draft->adjustment->month = arena_strdup(draft->arena, month_format(day).text);
    return true;
}

static bool read_only(Draft *draft, const char *text, Error *err)
{
    int side = 0;
    if (*text && g_ascii_strcasecmp(text, "both") != 0 &&
        !message_enum_parse(&paddock__adjustment__side__descriptor, text, &side, err))
        return false;
    draft->adjustment->only = side;
    return true;
}

static bool read_currency(G_GNUC_UNUSED Draft *draft, const char *text, Error *err)
{
    return !*text || g_ascii_strcasecmp(text, "USD") == 0 || g_str_equal(text, "$") ||
           error_set(err, ERROR_INVALID, "\"%.40s\" is not USD; convert the amount to US dollars",
                     text);
}

/* The broker checks the rest. */
static bool (*const readers[FIELD_COUNT])(Draft *, const char *, Error *) = {
    [FIELD_TENANT] = read_tenant, [FIELD_AMOUNT] = read_amount,     [FIELD_CREDIT] = read_credit,
    [FIELD_CHARGE] = read_charge, [FIELD_REASON] = read_reason,     [FIELD_MONTH] = read_month,
    [FIELD_ONLY] = read_only,     [FIELD_CURRENCY] = read_currency,
};

static bool read_field(Draft *draft, int field, const char *text, Error *err)
{
    if (!g_utf8_validate(text, -1, NULL))
        return error_set(err, ERROR_INVALID, "it is not UTF-8");
    return !readers[field] || readers[field](draft, text, err);
}

/* Systems differ in how they compose an accent, which must not get a row booked twice. */
static char *composed(Arena *arena, const char *text)
{
    g_autofree char *normal = g_utf8_normalize(text, -1, G_NORMALIZE_NFC);
    return arena_strdup(arena, normal);
}

Paddock__Adjustment *adjustment_read(Arena *arena, const AdjustmentSource *source)
{
    Draft draft = {arena, source->decimal_mark, message_new(arena, adjustment)};
    bool is_sound = true, is_money_sound = true;
    for (int field = 0; field < FIELD_COUNT; field++) {
        Error fault;
        if (read_field(&draft, field, source->texts[field], &fault))
            continue;
        error_write_prefix(&fault, "%s", adjustment_field_names[field]);
        source->on_fault(fault.message, source->context);
        is_sound = false;
        is_money_sound &= !adjustment_field_is_money(field);
    }
    if (is_money_sound && draft.amount == 0)
        source->on_fault("amount: it is missing or zero, so there is nothing to book",
                         source->context);
    if (!is_sound || draft.amount == 0)
        return NULL;

    Paddock__Adjustment *adjustment = draft.adjustment;
    adjustment->tenant = source->texts[FIELD_TENANT];
    adjustment->amount = arena_strdup(arena, money_format(draft.amount).text);
    adjustment->reason = composed(arena, source->texts[FIELD_REASON]);
    adjustment->job = source->texts[FIELD_JOB];
    adjustment->provider = source->texts[FIELD_PROVIDER];
    adjustment->model = source->texts[FIELD_MODEL];
    adjustment->key = composed(arena, source->texts[FIELD_KEY]);
    return adjustment;
}
