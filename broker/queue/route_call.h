/* A job's call on a route: from the moment that it asks, through its hold, to its charge. */
#pragma once

#include "broker/money/quote.h"
#include "broker/queue/oversight.h"
#include "broker/tenant/routes.h"

typedef struct {
    GList link;
    GQueue *line; /* that it waits in; NULL once it is decided */
    Attempt *attempt;
    uint32_t number;
    Route *route;
    Arena *arena;
    Paddock__Hold *terms; /* whose grant is NULL until it is decided */

    /* While it waits. */
    const char *shown_path; /* the deed's may hold a secret */
    Deed deed;
    Paddock__Decision *decision;
    int64_t decided_revision; /* access_revision, when the policy gave that */
    const char *approver;     /* of its terms' approval */
    Ask ask;
    bool must_state_cap; /* even if it is not shrunk */
    const char *summary; /* for its audit row */
    int64_t deadline_us;

    /* While it is open. */
    Money held;
    int64_t held_tokens;
    int64_t paced_tokens;
} RouteCall;

/* What a call came to. One that was never sent counts no call in its usage. */
typedef struct {
    CallUsage usage;
    Money amount;
    bool estimated;
    uint32_t status;
    const char *request_id;
} Settlement;

RouteCall *route_call_new(Attempt *attempt, uint32_t number);
RouteCall *route_call_find(const Attempt *attempt, uint32_t number);
/* Frees one that holds nothing. */
void route_call_drop(RouteCall *call);

/* What its CallOpen waits on. */
JobName route_call_name(const RouteCall *call);
RouteCall *route_call_named(const Queue *queue, JobName name); /* or NULL */

/* The tokens that its tenant has open under the route's rate. */
int64_t *route_call_tenant_tokens(const RouteCall *call);
bool route_call_is_open(const RouteCall *call);
Payers route_call_payers(const RouteCall *call, int32_t today);

/* Takes it out of its line, and tells whoever waits for it. */
void route_call_decide(Queue *queue, RouteCall *call, Paddock__CallGrant *grant);

/* Holds what its terms say. */
void route_call_hold(RouteCall *call, int32_t today, int64_t clock_us);
MUST_CHECK bool route_call_restore(Attempt *attempt, Row *row, int32_t today, Error *err);

/* Charges an open call, and frees it. */
void route_call_settle(Queue *queue, Commit *commit, RouteCall *call,
                       const Paddock__CallClose *close);

/* When an attempt ends. Nobody knows what its open calls came to, so each is charged its hold. */
void route_calls_end(Queue *queue, Commit *commit, Attempt *attempt);
