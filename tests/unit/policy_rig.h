/* Rules and deeds from a few words. */
#pragma once

#include "proto/rules/policy.h"

#define DEED(name) PADDOCK__APPROVAL__KIND__##name
#define PICK(random, items) (items)[g_rand_int_range(random, 0, G_N_ELEMENTS(items))]

/* A tenant's settings, from the inside of a JSON object in single quotes. They are not checked. */
Paddock__Settings *settings_from(Arena *arena, const char *fields);

/* From the inside of a JSON list. */
Policy *policy_from(const char *rules);

/* To github at api.github.com. It writes unless it is a GET or a HEAD. */
Deed call_deed(const char *method, const char *path);

/* Such as "forbid write: no-orgs". */
const char *ruling_text(Arena *arena, const Policy *policy, const Deed *deed);
