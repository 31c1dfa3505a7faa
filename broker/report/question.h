/* A CostRequest, checked, and the queries that answer it. */
#pragma once

#include "broker/report/scope.h"
#include "proto/rules/bounds.h"

typedef struct CostKey CostKey;

/* A key, or a label. */
typedef struct {
    const CostKey *key;
    const char *label;
} Dimension;

typedef struct {
    Scope scope;
    const Paddock__CostRequest *request;
    int32_t first_day, last_day;
    Dimension by[REPORT_KEYS], without[REPORT_KEYS];
    size_t by_count, without_count;
    Uuid job, batch; /* of the filter, where it has them. The caller sets the batch's id */
} Question;

/* Set the scope and the request first. */
MUST_CHECK bool question_read(Question *question, int32_t today, Error *err);

/* Each adds its query. The caller puts parameters $7 and on, up to where it calls question_fill. */
Parameters *question_start(const Question *question, Statements *statements, Query query);
void question_fill(const Question *question, Arena *arena, Query query, Parameters *parameters);

bool question_is_by_meter(const Question *question);
/* Sets the row's key that is at that place in `by`. */
void question_set_key(const Question *question, size_t index, char *value, Arena *arena,
                      Paddock__CostRow *row);
