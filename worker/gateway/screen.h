/* Applies deny patterns to a request's path, query and body, as they are and behind their escapes.
 */
#pragma once

#include "proto/rules/patterns.h"
#include "worker/gateway/routes.h"
#include "worker/trace/entry.h"

/*
 * Replaces those parts with masked ones, in the arena. If the request is blocked, it is left with
 * no query and no body, and with no path if that matches. `route` may be NULL.
 */
MUST_CHECK bool screen_request(Patterns *patterns, const Route *route, Arena *arena,
                               CallRequest *request, bool *ret_has_masked, Error *err);
