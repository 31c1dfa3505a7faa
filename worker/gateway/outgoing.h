/* A job's request on a route: checked, described for the broker, and made ready to send. No I/O. */
#pragma once

#include "common/http/client.h"
#include "proto/rules/target.h"
#include "worker/gateway/routes.h"
#include "worker/meter/meter.h"
#include "worker/trace/entry.h"

/* Starts as {0}. */
typedef struct {
    Arena *arena;
    const char *method;
    Target target;
    const char **headers;
    Bytes body;
    bool writes;
    MeterCall *meter; /* NULL on a route that is not metered */
    GBytes *rewritten;
} Outgoing;

/* The request's body is not copied. Call outgoing_clear even if it fails. */
MUST_CHECK bool outgoing_init(Outgoing *outgoing, const Route *route, const CallRequest *request,
                              Error *err);
void outgoing_clear(Outgoing *outgoing);

/* Fills in all that is about the request. */
void outgoing_describe(const Outgoing *outgoing, const MaskSet *masks, Arena *arena,
                       Paddock__CallOpen *open);

/* What an approver is shown. */
Paddock__Proposal *outgoing_propose(const Outgoing *outgoing, const Route *route,
                                    const MaskSet *masks, Arena *arena);

/* The headers of an approved proposal, with the job's own in place of those that were masked. */
HttpHeader *outgoing_approved_headers(const Outgoing *outgoing, const Paddock__Proposal *approved,
                                      const MaskSet *masks, Arena *arena);

/* These lack only the party, and last until the next of them, or until `route` goes. */
HttpRequest outgoing_granted(Outgoing *outgoing, const Route *route,
                             const Paddock__CallGrant *grant);
HttpRequest outgoing_count(Outgoing *outgoing, const Route *route);
