/* A rule and a deed, each prepared for matching, and whether the one covers the other. */
#pragma once

#include "proto/rules/policy.h"
#include "proto/rules/rule_index.h"

/* Each text twice: a permit compares `exact`, and every other rule `folded`. */
typedef struct {
    Term *exact, *folded;
    size_t name_count; /* the route, model, host, tool, user and labels that it has come first */
    size_t count;      /* and then the readings of its path */
} Terms;

typedef struct {
    unsigned kinds;
    bool is_strict;
    const char **methods; /* in capitals, ending with NULL; NULL for all */
    Terms terms;
} Clause;

typedef struct {
    unsigned kind;            /* as a DEED_BIT */
    const char *method;       /* as it was given */
    const char *method_upper; /* NULL if it is so malformed that it could be any */
    bool path_is_unreadable;
    Terms terms;
} Subject;

/* The rule is from rule_spelled(), and is not kept. */
Clause clause_new(Arena *arena, const Paddock__Rule *rule);
/* Appends Filings, whose terms are in `arena`. */
void clause_file(const Clause *clause, unsigned number, Arena *arena, GArray *filings);

Subject subject_new(Arena *arena, const Deed *deed);

bool clause_covers(const Clause *clause, const Subject *subject);
