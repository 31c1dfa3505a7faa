#include "proto/report/columns.h"

#include <string.h>

#include "common/base/suggest.h"
#include "common/base/units.h"
#include "proto/report/quoting.h"

#define LABEL_PREFIX "label:"
#define FIELD(name, title, kind) #name, title, VALUE_##kind, offsetof(CostRow, name)

enum {
    MILLION = 1000000
};

const CostColumn cost_columns[COLUMN_COUNT] = {
    [COLUMN_TENANT] = {FIELD(tenant, "Tenant", TEXT)},
    [COLUMN_COST_CENTER] = {FIELD(cost_center, "Cost centre", TEXT)},
    [COLUMN_MONTH] = {FIELD(month, "Month (UTC)", TEXT)},
    [COLUMN_DAY] = {FIELD(day, "Day (UTC)", DAY)},
    [COLUMN_USER] = {FIELD(user, "User", TEXT)},
    [COLUMN_BATCH] = {FIELD(batch, "Batch", TEXT)},
    [COLUMN_JOB] = {FIELD(job, "Job", TEXT)},
    [COLUMN_ROUTE] = {FIELD(route, "Route", TEXT)},
    [COLUMN_PROVIDER] = {FIELD(provider, "Provider", TEXT)},
    [COLUMN_MODEL] = {FIELD(model, "Model", TEXT)},
    [COLUMN_METER] = {FIELD(meter, "Meter", TEXT)},
    [COLUMN_UNIT_PRICE] = {FIELD(unit_price, "Unit price", DECIMAL)},
    [COLUMN_BASIS] = {FIELD(basis, "Basis", TEXT)},
    [COLUMN_PAID_BY] = {FIELD(paid_by, "Paid by", TEXT)},
    [COLUMN_CORRECTS] = {FIELD(corrects, "Corrects", TEXT)},
    [COLUMN_LABELS] = {FIELD(labels, "Labels", LABELS)},
    [COLUMN_ENTRY] = {FIELD(entry, "Entry", ORDINAL)},
    [COLUMN_AT] = {FIELD(at, "Time (UTC)", TIME)},
    [COLUMN_ATTEMPT] = {FIELD(attempt, "Attempt", ORDINAL)},
    [COLUMN_CALL] = {FIELD(call, "Call", ORDINAL)},
    [COLUMN_REQUEST_ID] = {FIELD(request_id, "Request id", TEXT)},
    [COLUMN_MARKUP] = {FIELD(markup, "Markup", TEXT)},
    [COLUMN_REASON] = {FIELD(reason, "Reason", TEXT)},
    [COLUMN_QUANTITY] = {FIELD(quantity, "Quantity", DECIMAL)},
};

const CostColumn cost_figures[FIGURE_COUNT] = {
    [FIGURE_COST] = {FIELD(cost, "Cost", MONEY)},
    [FIGURE_BILLED] = {FIELD(billed, "Billed", MONEY)},
    [FIGURE_TOKEN_COST] = {FIELD(token_cost, "Token cost", MONEY)},
    [FIGURE_COMPUTE_COST] = {FIELD(compute_cost, "Compute cost", MONEY)},
    [FIGURE_CALL_COST] = {FIELD(call_cost, "Call cost", MONEY)},
    [FIGURE_ADJUSTMENTS] = {FIELD(adjustments, "Adjustments", MONEY)},
    [FIGURE_ESTIMATED_COST] = {FIELD(estimated_cost, "Estimated part", MONEY)},
    [FIGURE_INPUT_TOKENS] = {FIELD(input_tokens, "Input tokens", WHOLE)},
    [FIGURE_CACHE_READ_TOKENS] = {FIELD(cache_read_tokens, "Cache read tokens", WHOLE)},
    [FIGURE_CACHE_WRITE_TOKENS] = {FIELD(cache_write_tokens, "Cache write tokens", WHOLE)},
    [FIGURE_OUTPUT_TOKENS] = {FIELD(output_tokens, "Output tokens", WHOLE)},
    [FIGURE_PRICED_CALLS] = {FIELD(priced_calls, "Priced calls", WHOLE)},
    [FIGURE_CPU_SECONDS] = {FIELD(cpu_seconds, "CPU seconds", SECONDS)},
    [FIGURE_GIB_SECONDS] = {FIELD(gib_seconds, "GiB seconds", SECONDS)},
    [FIGURE_LEDGER_ROWS] = {FIELD(ledger_rows, "Ledger rows", WHOLE)},
};

bool columns_have(Columns columns, const CostColumn *column)
{
    for (size_t i = 0; i < columns.n_items; i++)
        if (g_str_equal(columns.items[i]->name, column->name))
            return true;
    return false;
}

bool columns_cover(Columns columns, Columns some)
{
    for (size_t i = 0; i < some.n_items; i++)
        if (!columns_have(columns, some.items[i]))
            return false;
    return true;
}

void columns_add(Arena *arena, Columns *columns, const CostColumn *column)
{
    if (!columns_have(*columns, column))
        message_append(arena, columns, items, column);
}

void columns_add_all(Arena *arena, Columns *columns, Columns more)
{
    for (size_t i = 0; i < more.n_items; i++)
        columns_add(arena, columns, more.items[i]);
}

bool columns_add_key(Arena *arena, Columns *columns, const char *name, Error *err)
{
    if (g_str_has_prefix(name, LABEL_PREFIX) && name[strlen(LABEL_PREFIX)]) {
        CostColumn *label = arena_array(arena, CostColumn, 1);
        label->name = label->title = arena_strdup(arena, name);
        label->kind = VALUE_LABEL;
        columns_add(arena, columns, label);
        return true;
    }
    Suggestion suggestion = {.typed = name};
    g_autoptr(GString) names = g_string_new(NULL);
    for (const CostColumn *key = cost_columns; key < COLUMN(LABELS); key++) {
        if (g_str_equal(key->name, name)) {
            columns_add(arena, columns, key);
            return true;
        }
        suggestion_offer(&suggestion, key->name);
        g_string_append_printf(names, "%s, ", key->name);
    }
    if (suggestion.best)
        return error_set(err, ERROR_INVALID, "cannot group by \"%.60s\"; did you mean \"%s\"?",
                         name, suggestion.best);
    return error_set(err, ERROR_INVALID, "cannot group by \"%.60s\"; the keys are %slabel:NAME",
                     name, names->str);
}

Columns columns_exact(Arena *arena, Columns keys, bool detail)
{
    Columns columns = {0};
    for (ColumnId id = 0; detail && id < COLUMN_QUANTITY; id++)
        columns_add(arena, &columns, &cost_columns[id]);
    columns_add_all(arena, &columns, keys);
    if (columns_have(columns, COLUMN(METER)))
        columns_add(arena, &columns, COLUMN(QUANTITY));
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        columns_add(arena, &columns, &cost_figures[figure]);
    return columns;
}

static const char *label_text(const CostRow *row, const char *name)
{
    for (size_t i = 0; i < row->n_labels; i++)
        if (g_str_equal(row->labels[i]->key, name))
            return row->labels[i]->value;
    return "";
}

static const char *labels_text(const CostRow *row, GString *scratch)
{
    g_string_truncate(scratch, 0);
    for (size_t i = 0; i < row->n_labels; i++)
        quote_json_member(scratch, row->labels[i]->key, row->labels[i]->value);
    return row->n_labels > 0 ? g_string_append_c(scratch, '}')->str : "";
}

/* Most of a ledger row's figures are zero. */
static const char *number_text(int64_t value, int scale, GString *scratch)
{
    return value == 0 ? "0" : g_string_assign(scratch, decimal_format(value, scale, 0).text)->str;
}

static int64_t millionths(const Paddock__Number *number)
{
    return number ? number->millionths : 0;
}

const char *column_text(const CostColumn *column, const CostRow *row, GString *scratch)
{
    if (column->kind == VALUE_WHOLE)
        return number_text(G_STRUCT_MEMBER(int64_t, row, column->offset), 0, scratch);
    const void *value = G_STRUCT_MEMBER(void *, row, column->offset);
    switch (column->kind) {
    case VALUE_LABEL:
        return label_text(row, column->name + strlen(LABEL_PREFIX));
    case VALUE_LABELS:
        return labels_text(row, scratch);
    case VALUE_TIME:
        return value ? g_string_assign(scratch, time_format(row->at->micros).text)->str : "";
    case VALUE_MONEY:
        return value ? ((const Paddock__Money *)value)->dollars : "0.00";
    case VALUE_ORDINAL:
        return value ? number_text(((const Paddock__Count *)value)->value, 0, scratch) : "";
    case VALUE_SECONDS:
        return number_text(millionths(value), 6, scratch);
    default:
        return value;
    }
}

bool figures_read(const CostRow *row, Figures *ret_figures, Error *err)
{
    *ret_figures = (Figures){0};
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        const void *slot = G_STRUCT_MEMBER_P(row, cost_figures[figure].offset);
        Decimal *value = &ret_figures->of[figure];
        if (cost_figures[figure].kind == VALUE_WHOLE)
            *value = *(const int64_t *)slot * MONEY_DOLLAR;
        else if (cost_figures[figure].kind == VALUE_SECONDS)
            *value = millionths(*(Paddock__Number *const *)slot) * (MONEY_DOLLAR / MILLION);
        else if (*(void *const *)slot &&
                 !money_parse_signed((*(Paddock__Money *const *)slot)->dollars, value, err))
            return error_prefix(err, "the report's %s", cost_figures[figure].name);
    }
    const Money *of = ret_figures->of;
    return of[FIGURE_COST] == of[FIGURE_TOKEN_COST] + of[FIGURE_COMPUTE_COST] +
                                  of[FIGURE_CALL_COST] + of[FIGURE_ADJUSTMENTS] ||
           error_set(err, ERROR_INTERNAL, "a cost of %s is not the sum of its parts",
                     money_format(of[FIGURE_COST]).text);
}

void figures_add(Figures *sum, const Figures *more)
{
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        sum->of[figure] += more->of[figure];
}
