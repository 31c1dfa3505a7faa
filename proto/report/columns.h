/* The columns of a cost report: their names, and how each is read from a CostRow. */
#pragma once

#include "proto/messages/message.h"

typedef Paddock__CostRow CostRow;

typedef enum {
    VALUE_TEXT,
    VALUE_DAY,
    VALUE_LABEL,
    VALUE_LABELS, /* all of them, as a JSON object */
    VALUE_TIME,
    /* The rest are numbers. */
    VALUE_DECIMAL,
    VALUE_MONEY,
    VALUE_ORDINAL, /* a whole number that may be absent */
    VALUE_WHOLE,
    VALUE_SECONDS,
} ValueKind;

typedef struct {
    const char *name;  /* in --by, JSON and CSV */
    const char *title; /* for people */
    ValueKind kind;
    size_t offset;
} CostColumn;

typedef enum {
    COLUMN_TENANT,
    COLUMN_COST_CENTER,
    COLUMN_MONTH,
    COLUMN_DAY,
    COLUMN_USER,
    COLUMN_BATCH,
    COLUMN_JOB,
    COLUMN_ROUTE,
    COLUMN_PROVIDER,
    COLUMN_MODEL,
    COLUMN_METER,
    COLUMN_UNIT_PRICE,
    COLUMN_BASIS,
    COLUMN_PAID_BY,
    COLUMN_CORRECTS,
    /* The rest are not keys. */
    COLUMN_LABELS,
    COLUMN_ENTRY,
    COLUMN_AT,
    COLUMN_ATTEMPT,
    COLUMN_CALL,
    COLUMN_REQUEST_ID,
    COLUMN_MARKUP,
    COLUMN_REASON,
    COLUMN_QUANTITY,
    COLUMN_COUNT,
} ColumnId;

/* The columns that add up. */
typedef enum {
    FIGURE_COST,
    FIGURE_BILLED,
    FIGURE_TOKEN_COST, /* this and the next three are the parts of the cost */
    FIGURE_COMPUTE_COST,
    FIGURE_CALL_COST,
    FIGURE_ADJUSTMENTS,
    FIGURE_ESTIMATED_COST,
    FIGURE_INPUT_TOKENS, /* the first that is not money */
    FIGURE_CACHE_READ_TOKENS,
    FIGURE_CACHE_WRITE_TOKENS,
    FIGURE_OUTPUT_TOKENS,
    FIGURE_PRICED_CALLS,
    FIGURE_CPU_SECONDS,
    FIGURE_GIB_SECONDS,
    FIGURE_LEDGER_ROWS,
    FIGURE_COUNT,
} Figure;

extern const CostColumn cost_columns[COLUMN_COUNT], cost_figures[FIGURE_COUNT];
#define COLUMN(name) (&cost_columns[COLUMN_##name])

/* A list in an arena. It holds no column twice. */
typedef struct {
    const CostColumn **items;
    size_t n_items;
} Columns;

void columns_add(Arena *arena, Columns *columns, const CostColumn *column);
void columns_add_all(Arena *arena, Columns *columns, Columns more);
#define columns_of(...)                                                                            \
    ((Columns){(const CostColumn *[]){__VA_ARGS__},                                                \
               G_N_ELEMENTS(((const CostColumn *[]){__VA_ARGS__}))})
bool columns_have(Columns columns, const CostColumn *column);
/* Whether `columns` has each of `some`. */
bool columns_cover(Columns columns, Columns some);

/* A key as --by names it. */
MUST_CHECK bool columns_add_key(Arena *arena, Columns *columns, const char *name, Error *err);

/* What an exact format has: the keys, or everything for ledger rows, and then the figures. */
Columns columns_exact(Arena *arena, Columns keys, bool detail);

/* The exact value, or "". It lasts as long as the row, and until `scratch` is next used. */
const char *column_text(const CostColumn *column, const CostRow *row, GString *scratch);

static inline bool column_is_number(const CostColumn *column)
{
    return column->kind >= VALUE_DECIMAL;
}

/* Quantities too are held at MONEY_SCALE, so that one rule rounds them all. */
typedef struct {
    Decimal of[FIGURE_COUNT];
} Figures;

MUST_CHECK bool figures_read(const CostRow *row, Figures *ret_figures, Error *err);
void figures_add(Figures *sum, const Figures *more);
