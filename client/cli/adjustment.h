/* One adjustment from what a person wrote, in flags or in the cells of a row. */
#pragma once

#include "proto/messages/message.h"

typedef enum {
    FIELD_TENANT,
    FIELD_AMOUNT,
    FIELD_CREDIT,
    FIELD_CHARGE,
    FIELD_REASON,
    FIELD_MONTH,
    FIELD_JOB,
    FIELD_PROVIDER,
    FIELD_MODEL,
    FIELD_ONLY,
    FIELD_KEY,
    FIELD_CURRENCY,
    FIELD_COUNT,
} AdjustmentField;

/* Of each field's column and flag. */
extern const char *const adjustment_field_names[FIELD_COUNT];

static inline bool adjustment_field_is_money(int field)
{
    return field == FIELD_AMOUNT || field == FIELD_CREDIT || field == FIELD_CHARGE;
}

typedef struct {
    char *texts[FIELD_COUNT];                          /* "" for none; the result points to them */
    char decimal_mark;                                 /* as cell_amount_parse takes it */
    void (*on_fault)(const char *text, void *context); /* the text starts with a field's name */
    void *context;
} AdjustmentSource;

/* NULL once it has told of every fault. */
Paddock__Adjustment *adjustment_read(Arena *arena, const AdjustmentSource *source);
