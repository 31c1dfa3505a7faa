/*
 * What the parts of one attempt share. A part never calls back into the attempt: it records its
 * news and wakes it, so that nothing is freed from within its own callback.
 */
#pragma once

#include "worker/gateway/gate.h"

typedef struct {
    struct event_base *base;
    Link *link;
    uint64_t lease;
    const MaskSet *masks; /* NULL if the job has no secrets */
    struct event *wake;
    Gate *gate;                      /* opened before any part starts */
    Paddock__Ending__Reason failure; /* of the first part that failed, with its `error` */
    Error error;
} Scope;

void scope_wake(Scope *scope);

/* The attempt will be killed and reported with this reason. Only the first call counts. */
void scope_fail(Scope *scope, Paddock__Ending__Reason reason, const char *what, const Error *err);

/* Sends one chunk of one of the attempt's blobs. */
void scope_put(Scope *scope, uint32_t blob_index, uint32_t chunk, Bytes data, LinkAnswer *answer,
               void *caller);
