/*
 * The HTTP server that a sandbox sees at $PADDOCK_GATEWAY: /ROUTE/... makes a call, /_/... is for
 * the job's own affairs, and proxy requests go to the hosts proxy.
 */
#pragma once

#include "worker/gateway/gate.h"

typedef struct Front Front;

/* Takes over the listener. */
Front *front_new(Gate *gate, int listener);

/* Cuts off every call. */
void front_free(Front *front);

/* For when the job is dead: starts nothing more, and abandons every call, as exchange_abandon does.
 */
void front_close(Front *front, int64_t patience_us);
