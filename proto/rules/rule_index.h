/*
 * Finds the few rules that could match, whichever of their fields tells them apart and wherever
 * their wildcards stand. Each rule is filed under the rarest run of four bytes that a text must
 * have in order to match it; a search looks up every such run of its texts.
 */
#pragma once

#include <stdbool.h>

#include "common/base/arena.h"

/* A folded text, or a pattern for one. */
typedef struct {
    unsigned field;
    const char *text;
} Term;

/* Patterns that must all match for that rule to. A rule may have several, of which one must. */
typedef struct {
    unsigned rule;
    const Term *terms;
    size_t count;
} Filing;

typedef struct RuleIndex RuleIndex;

/* It lives in the arena, and does not keep the filings. */
RuleIndex *rule_index_new(Arena *arena, const Filing *filings, size_t count);

/* Visits every rule that the texts match, and some others; none more often than it was filed. */
void rule_index_search(const RuleIndex *index, Arena *scratch, const Term *texts, size_t count,
                       void (*visit)(unsigned rule, void *context), void *context);
