/* Decides one case of `paddock policy test` as the gateway and the broker would decide the deed. */
#pragma once

#include "proto/messages/cases.pb-c.h"
#include "proto/rules/policy.h"

typedef struct {
    const Policy *policy;
    /* Both NULL if there are only rules: any route is then a plain one, and any host is allowed. */
    const Paddock__Settings *settings; /* over its plan's */
    const Paddock__Config *config;
} CaseTenant;

typedef struct {
    Ruling ruling;
    const char *cause; /* if it was refused before the rules were asked; otherwise NULL */
} CaseResult;

/* Fails if the case is at fault, as when it names a route that the tenant lacks. */
MUST_CHECK bool policy_case_decide(Arena *arena, const CaseTenant *tenant,
                                   const Paddock__PolicyCase *one, CaseResult *ret_result,
                                   Error *err);
