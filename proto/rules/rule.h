/* One rule by itself: whether it is valid, what it is about, and how it is cited. */
#pragma once

#include "proto/rules/policy.h"

#define DEED_BIT(name) (1U << PADDOCK__APPROVAL__KIND__##name)

/* It also sorts the labels. */
MUST_CHECK bool rule_check(Paddock__Rule *rule, Error *err);

/* The kinds of deed that it covers, as DEED_BITs. */
unsigned rule_kinds(const Paddock__Rule *rule);

/* A copy of a checked rule, with its methods in capitals and in order. */
Paddock__Rule *rule_spelled(Arena *arena, const Paddock__Rule *rule);

/* Its name, or else words such as "forbid route=github methods=GET,PUT path=/orgs". */
const char *rule_citation(Arena *arena, const Paddock__Rule *rule);
