/* What a replay compares: digests of requests and of output, in hexadecimal. */
#pragma once

#include <sodium.h>

#include "proto/messages/message.h"

typedef crypto_generichash_state Digest;

void digest_start(Digest *digest);
void digest_add(Digest *digest, const void *data, size_t size);
ShortText digest_finish(Digest *digest);

/*
 * Of the route, the method, the whole target and body, and the few headers that choose what comes
 * back. A multipart boundary counts as the same whatever it is.
 */
ShortText digest_request(const Paddock__TraceEvent__Request *request, const char *target,
                         Bytes body);
