/*
 * The one path of a job's request, whoever makes it and whoever answers: past the deny patterns, to
 * a performer, and into the trace.
 */
#pragma once

#include "worker/gateway/performer.h"

#define CALL_PATIENCE_US (5 * MINUTE_US)
#define CALL_HURRY_US (2 * SECOND_US)

typedef struct Exchange Exchange;

/* Copies all of the request but its body, which must outlast the exchange. */
Exchange *exchange_start(Gate *gate, const CallRequest *request, CallListener listener);

/* If it is not done, it is cut off and closed, and `done` is never called. */
void exchange_free(Exchange *exchange);

/* For when the listener has room again. */
void exchange_resume(Exchange *exchange);

/* Only `done` is still called: within `patience_us`, or any shorter time that was given before. */
void exchange_abandon(Exchange *exchange, int64_t patience_us);
