/* The closed months. Their rows in the operator's chain are their only record. */
#pragma once

#include "broker/tenant/directory.h"

typedef struct {
    int32_t start, end; /* its first day, and that of the next month */
    int64_t closed_at_us;
    char closed_by[80];
} Period;

/* The closed month that holds the day, or NULL. It lasts until another is closed. */
const Period *periods_find(const Directory *directory, int32_t day);
/* Whether all the months of those days are closed. */
bool periods_cover(const Directory *directory, int32_t first, int32_t last);

void periods_close(Directory *directory, Commit *commit, int32_t month, const char *actor);
void periods_load(Directory *directory, Row *row);
