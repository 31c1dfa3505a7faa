/*
 * One HTTP request, as a series of steps on the door's thread. Each step ends with exactly one of
 * the functions that take the next step, or one that ends the visit. After a hang-up no step runs.
 */
#pragma once

#include "broker/engine/mailbox.h"
#include "common/http/server.h"
#include "proto/mapping/mapping.h"

/* More JSON than this is read and written aside, as it would hold up workers' heartbeats. */
#define INLINE_JSON_BYTES (16 * KIB)

typedef struct Endpoint Endpoint;
typedef struct Visit Visit;
typedef void VisitStep(Visit *visit);

/* What the visits of one door share. */
typedef struct {
    Mailbox *inbox, *outbox;
    HttpServer *server;
    int64_t keep_alive_us;
    GThreadPool *aside, *slow;
    size_t aside_bytes;
    GHashTable *all;
    GHashTable *by_subject; /* of signed tokens -> how many visits it has */
} Visits;

struct Visit {
    Visits *visits;
    HttpExchange *exchange;
    Arena *arena;

    /* From the request. */
    Key caller;
    Paddock__Claims *claims;
    const char *subject; /* the claims' tenant, and user or job */
    const char *tenant;
    const Endpoint *endpoint;
    size_t body_bytes;
    json_object *fields; /* from the path and the query */
    void *request;       /* those and any body, as the endpoint's message */
    void *state;         /* the endpoint's own, in the arena */
    VisitStep *release;  /* frees what else the state holds; after a hang-up, on a slow thread */

    /* The answer so far. */
    Call *answered;
    Error error;
    unsigned error_status; /* if it is not the usual one for the code */
    Paddock__Failure *faults;
    GString *text; /* yet to be sent */
    bool started;

    /* What it is waiting for: one of the writer, the thread aside and the client. */
    Call *posted;
    VisitStep *work, *next;
    size_t work_bytes;
    bool awaits_client;
};

/* The caller sets the fields down to keep_alive_us. Clear them once the writer has stopped. */
void visits_init(Visits *visits);
void visits_clear(Visits *visits);

Visit *visit_new(Visits *visits, HttpExchange *exchange);
/* Counts it against its signed token's subject. */
MUST_CHECK bool visit_claim(Visit *visit, Paddock__Claims *claims, Error *err);

/* The first call may copy it all, so for a large one it belongs in visit_work. */
Bytes visit_body(const Visit *visit);

/* A header of the request, or NULL; and one of the reply. */
const char *visit_header(const Visit *visit, const char *name);
void visit_add_header(Visit *visit, const char *name, const char *value);

/* Runs an operation, or with NULL only checks the token. `next` finds any failure in `error`. */
void visit_call(Visit *visit, const Operation *operation, void *request, VisitStep *next);
/* The reply, which lasts until the next call; or NULL, with `error` set. */
void *visit_reply(Visit *visit);

/* `work` runs on another thread if it is large. It may use the visit, but of its exchange only the
 * body. */
void visit_work(Visit *visit, size_t bytes, VisitStep *work, VisitStep *next);

/* The same for work that may take minutes, which must not hold up that thread. */
void visit_work_slowly(Visit *visit, VisitStep *work, VisitStep *next);

/* Sends the status 200, unless it has been sent. */
void visit_start(Visit *visit, const char *content_type);
/* Sends `text`, and goes on when the client has room for more. */
void visit_send(Visit *visit, VisitStep *next);

/* These add to `text`. The first takes the tree. */
void visit_add_tree(Visit *visit, json_object *tree);
void visit_add_error(Visit *visit);

/* The rest end the visit. */

/* With `text`, which is JSON unless the reply has started; or else with `error`. */
void visit_end(Visit *visit);
void visit_end_empty(Visit *visit);
/* With the last call's reply as JSON. */
void visit_end_with_reply(Visit *visit);
