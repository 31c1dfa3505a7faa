/*
 * A reply on its way past the deny patterns. Unless it is a stream of events, its head is held back
 * with its start, so that most replies that are blocked can be refused instead of broken off.
 */
#pragma once

#include "worker/gateway/performer.h"

/* How the message of a blocked reply starts. */
#define SLUICE_BLOCKED "the reply is blocked: "

typedef struct Sluice Sluice;

/* Copies the headers. It calls `head` and `data`, and pays no heed to their room. */
Sluice *sluice_new(Patterns *patterns, unsigned status, const HttpHeader *headers,
                   CallListener listener);
void sluice_free(Sluice *sluice);

/* These fail if the reply is blocked. Of one that is not `whole`, what may start a match is cut. */
MUST_CHECK bool sluice_write(Sluice *sluice, const void *data, size_t size, Error *err);
MUST_CHECK bool sluice_finish(Sluice *sluice, bool whole, Error *err);

bool sluice_has_masked(const Sluice *sluice);
