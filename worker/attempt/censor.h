/*
 * A stream of a job's output on its way out: past its secrets, and then past the tenant's deny
 * patterns as they are at that moment. A match that blocks fails the attempt, and nothing passes
 * from there on.
 */
#pragma once

#include "worker/attempt/scope.h"

typedef struct Censor Censor;

Censor *censor_new(Scope *scope, MaskerSink *sink, void *context);
void censor_free(Censor *censor);

/* `name` is what to call the stream in a sentence, and lasts until censor_finish. */
void censor_start(Censor *censor, const char *name);
void censor_write(Censor *censor, const void *data, size_t size);
/* Releases what was held. The censor can then start another stream. */
void censor_finish(Censor *censor);
