/* A tenant's rules, and what they decide. No I/O and no clock. */
#pragma once

#include "proto/messages/message.h"

typedef Paddock__Rule__Effect Effect;
typedef Paddock__Rule__Risk Risk;
#define EFFECT(name) PADDOCK__RULE__EFFECT__##name
#define RISK(name) PADDOCK__RULE__RISK__##name

typedef struct Policy Policy;

/* The error starts with the rule's place: "rules[2]". */
MUST_CHECK bool policy_check(Paddock__Rule *const *rules, size_t count, Error *err);

/* Of checked rules, which it does not keep. */
Policy *policy_new(Paddock__Rule *const *rules, size_t count);
void policy_free(Policy *policy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Policy, policy_free)

/* A short digest, the same for the same rules in any order. */
const char *policy_version(const Policy *policy);
/* False if no rule can keep a job from starting, so that nobody need ask. */
bool policy_covers_jobs(const Policy *policy);

/* Something that a job is about to do. What does not apply to its kind is NULL. */
typedef struct {
    Paddock__Approval__Kind kind;
    const char *user;
    Paddock__JobSpec__LabelsEntry *const *labels;
    size_t label_count;

    const char *route, *method;
    const char
        *path;   /* below the route's url, as the gateway will send it, and without the query */
    bool writes; /* as CallOpen has it */
    const char *model; /* may be NULL for a call too */
    const char *host;  /* of a connection, or of the route's url; without a port */
    const char *tool;
} Deed;

typedef struct {
    Effect effect;
    Risk risk;
    const char *rule; /* the policy's own; empty if none decided */
} Ruling;

Ruling policy_decide(const Policy *policy, const Deed *deed);
