/* Which headers cross the gateway, in each direction. */
#pragma once

#include "common/http/client.h"
#include "worker/gateway/routes.h"

/* Of the job's headers, those to send on: "Name: value", ending with NULL. */
MUST_CHECK bool headers_for_request(Arena *arena, const Route *route, const HttpHeader *given,
                                    const char ***ret_lines, Error *err);

HttpHeader *headers_copy(Arena *arena, const HttpHeader *headers);
/* Adds the present time if there is no Date, as the server would, but in time to be recorded. */
const HttpHeader *headers_with_date(Arena *arena, const HttpHeader *headers);
/* From lines of "Name: value". */
HttpHeader *headers_parse(Arena *arena, char *const *lines, size_t count);

/* Whether the job gets this one of a reply's `headers`. */
bool headers_pass_back(const Route *route, const HttpHeader *headers, const char *name);
