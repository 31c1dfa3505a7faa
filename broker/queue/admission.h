/* Lets route calls go when there is money for them and it is their turn, or refuses them. */
#pragma once

#include "broker/queue/route_call.h"

enum {
    PAYMENT_REQUIRED = 402,
    FORBIDDEN = 403,
    TOO_MANY_REQUESTS = 429
};

/* After so many refusals in a row for money, tokens or calls, the job is stopped. */
enum {
    REFUSALS_ALLOWED = 20
};

/* The call has its route, terms, ask and summary. It is decided in this commit or a later one. */
void admission_add(Queue *queue, RouteCall *call);

/* Decides against it, with an audit row. `status` and `code` are as in CallGrant. */
void admission_refuse(Queue *queue, Commit *commit, RouteCall *call, uint32_t status,
                      const char *code, const char *message);

void admission_run(Queue *queue, Commit *commit);

/* Frees the calls that were not let go, once every copy of their request has had the answer. */
void admission_sweep(Queue *queue, Commit *commit);
