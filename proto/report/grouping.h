/* Rows summed by some keys, and held until all are there: rounding needs every line. */
#pragma once

#include "proto/report/rounding.h"

/* More lines than anyone reads, and about 130 MB. */
enum {
    GROUPING_LINES = 200000
};

typedef struct {
    Line line; /* first, so that the groups are also a list of lines */
    const char *keys[];
} Group;

typedef struct {
    Columns keys;
    Group **groups;
    size_t n_groups;
    Line total; /* set by grouping_round */
    int places;

    Arena *arena;
    GHashTable *by_keys;
    GString *joined, *scratch;
} Grouping;

Grouping *grouping_new(Columns keys);
void grouping_free(Grouping *grouping);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grouping, grouping_free)

/* Fails past GROUPING_LINES. */
MUST_CHECK bool grouping_add(Grouping *grouping, const CostRow *row, const Figures *figures,
                             Error *err);

/* Until then, groups stand in the order in which they came. */
void grouping_sort(Grouping *grouping);

/* Rounds the tables of one document to the same places, so that their totals agree. */
void grouping_round(Grouping *const *groupings, size_t count);

/* The group's value of one of the grouping's keys. */
const char *grouping_key(const Grouping *grouping, const Group *group, const CostColumn *key);

/* Whether any group has some of it. */
bool grouping_has(const Grouping *grouping, Figure figure);

/* "user and label:team". Free it. */
char *grouping_title(const Grouping *grouping);
