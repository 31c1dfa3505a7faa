/*
 * A call on a route: ask the broker, wait for any approval, send it on with the route's secret,
 * pass the reply back, and tell the broker what it used. The provider bills a model call even if it
 * is abandoned, so its reply is then read on for its usage.
 */
#pragma once

#include "worker/gateway/exchange.h"

/* On a reply whose output cap was lowered for lack of money or tokens. */
#define SHRUNK_HEADER "x-paddock-output-cap"
/* On the reply to a write that a route with `dry_run` has not sent. */
#define DRY_RUN_HEADER "x-paddock-dry-run"

extern const Performer call_performer;
