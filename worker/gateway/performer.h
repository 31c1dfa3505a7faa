/* What answers a job's request: a route, the gateway itself, or a recording. */
#pragma once

#include "worker/gateway/gate.h"
#include "worker/gateway/reply.h"

#define JSON_TYPE "application/json"
#define OWN_ROUTE "_"

/* Why a request brought no whole reply, as the gateway would put it to the job. */
typedef struct {
    unsigned status;
    const char *code; /* CallGrant's, or: invalid_request, not_found, unreachable, unavailable */
    const char *message;
    bool transient; /* trying again may help */
} CallFailure;

/* All are called from the event loop, and only `done` may free the caller. */
typedef struct {
    void (*head)(void *context, unsigned status, const HttpHeader *headers);
    ReplySink *data; /* if it has no room, the reply waits to be resumed */
    /* Last, and always. `failure` is NULL if the reply came whole; it goes with the caller. */
    void (*done)(void *context, const CallFailure *failure);
    void *context;
} CallListener;

/* It outlasts the performance, as does all that it points to. */
typedef struct {
    Gate *gate;
    CallRequest request;
    const TracedRequest *traced;
    const CallFailure *refusal; /* if a deny pattern has blocked the request */
    Entry *entry;
    CallListener listener;
} Task;

typedef struct {
    /* Adds nothing to the trace yet. */
    void *(*start)(const Task *task);
    /* May be NULL, if every reply is given in one piece. */
    void (*resume)(void *performance);
    /* Nobody wants the reply any more. It is to end within this time, or a shorter one given
     * before.
     */
    void (*abandon)(void *performance, int64_t patience_us);
    /* If it is not done, it is cut off, and `done` is never called. */
    void (*free)(void *performance);
} Performer;

/* Gives the listener a whole reply, but not `done`. */
void task_reply(const Task *task, unsigned status, const HttpHeader *headers, const char *body);

extern const CallFailure failure_given_up;

/* For an error of the broker's, or a fault in the request. The message is not copied. */
CallFailure failure_of(const Error *err);

/* NULL if a call that was made for `was` can leave on the route of that name in `routes`. */
const CallFailure *failure_of_route(const Routes *routes, const Route *was);

/* Masked, and with its texts in the arena. */
CallFailure failure_copy(Arena *arena, const MaskSet *masks, CallFailure failure);
