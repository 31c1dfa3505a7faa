#include "proto/report/meters.h"

#define TOKENS(quantity) "Tokens", FIGURE_TOKEN_COST, FIGURE_##quantity##_TOKENS

static const MeterTerms meters[] = {
    {"input_token", "Input tokens", TOKENS(INPUT)},
    {"cache_read_token", "Cache reads", TOKENS(CACHE_READ)},
    {"cache_write_token", "Cache writes", TOKENS(CACHE_WRITE)},
    {"cache_write_1h_token", "Cache writes, 1 hour", TOKENS(CACHE_WRITE)},
    {"output_token", "Output tokens", TOKENS(OUTPUT)},
    {"cpu_second", "CPU seconds", "Core-Seconds", FIGURE_COMPUTE_COST, FIGURE_CPU_SECONDS},
    {"gib_second", "Memory, GiB seconds", "GiB-Seconds", FIGURE_COMPUTE_COST, FIGURE_GIB_SECONDS},
    {METER_ADJUSTMENT, "Adjustment", "", FIGURE_ADJUSTMENTS, FIGURE_LEDGER_ROWS},
    {"call", "Calls", "Requests", FIGURE_CALL_COST, FIGURE_PRICED_CALLS},
};

const MeterTerms *meter_terms(const char *name)
{
    const MeterTerms *meter = meters;
    while (meter < meters + G_N_ELEMENTS(meters) - 1 && !g_str_equal(meter->name, name))
        meter++;
    return meter;
}
