#include "broker/report/tally.h"

enum {
    TOKEN_COST,
    COMPUTE_COST,
    CALL_COST,
    ADJUSTED
};

enum {
    INPUT,
    CACHE_READ,
    CACHE_WRITE,
    OUTPUT,
    CALLS,
    CPU,
    MEMORY
};

static const struct {
    const char *name;
    int amount, quantity;
} meters[] = {
    {"cpu_second", COMPUTE_COST, CPU},
    {"gib_second", COMPUTE_COST, MEMORY},
    {"input_token", TOKEN_COST, INPUT},
    {"output_token", TOKEN_COST, OUTPUT},
    {"cache_read_token", TOKEN_COST, CACHE_READ},
    {"cache_write_token", TOKEN_COST, CACHE_WRITE},
    {"cache_write_1h_token", TOKEN_COST, CACHE_WRITE},
    {"call", CALL_COST, CALLS},
};

void tally_add(Tally *tally, const Charge *charge, bool estimated, int64_t rows)
{
    size_t kind = 0;
    while (kind < G_N_ELEMENTS(meters) && !g_str_equal(meters[kind].name, charge->meter))
        kind++;
    if (kind < G_N_ELEMENTS(meters))
        tally->quantities[meters[kind].quantity] += charge->quantity_millionths;
    tally->amounts[kind < G_N_ELEMENTS(meters) ? meters[kind].amount : ADJUSTED] += charge->amount;
    tally->billed += charge->billed;
    tally->estimated += estimated ? charge->amount : 0;
    tally->rows += rows;
}

static Paddock__Money *unless_zero(Arena *arena, Money amount)
{
    return amount != 0 ? message_money(arena, amount) : NULL;
}

void tally_show(const Tally *tally, Arena *arena, bool of_one_meter, Paddock__CostRow *row)
{
    Paddock__Money **amounts[TALLY_AMOUNTS] = {&row->token_cost, &row->compute_cost,
                                               &row->call_cost, &row->adjustments};
    Money cost = 0;
    for (size_t i = 0; i < TALLY_AMOUNTS; i++) {
        *amounts[i] = unless_zero(arena, tally->amounts[i]);
        cost += tally->amounts[i];
    }
    row->cost = message_money(arena, cost);
    row->billed = tally->billed == cost ? row->cost : message_money(arena, tally->billed);
    row->estimated_cost = unless_zero(arena, tally->estimated);
    row->ledger_rows = tally->rows;

    int64_t *counts[] = {&row->input_tokens, &row->cache_read_tokens, &row->cache_write_tokens,
                         &row->output_tokens, &row->priced_calls};
    Paddock__Number **times[] = {&row->cpu_seconds, &row->gib_seconds};
    Decimal all = 0;
    for (size_t i = 0; i < TALLY_QUANTITIES; i++) {
        Decimal quantity = tally->quantities[i];
        all += quantity;
        if (quantity != 0 && i < CPU)
            *counts[i] = (int64_t)(quantity / MILLION);
        else if (quantity != 0)
            *times[i - CPU] = message_number(arena, (int64_t)quantity);
    }
    if (of_one_meter)
        row->quantity = arena_strdup(arena, decimal_format(all, QUANTITY_SCALE, 0).text);
}
