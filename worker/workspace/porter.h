/*
 * A thread for one long piece of an attempt's work, such as compressing its workspace, which would
 * stall the event loop. The work may block only in the calls here, so that it can be stopped at
 * once. The loop makes its requests to the broker for it.
 */
#pragma once

#include <stdio.h>

#include "worker/gateway/gate.h"

typedef struct Porter Porter;

typedef bool PorterWork(Porter *porter, void *context, Error *err);
/* From the event loop, once the thread has ended. `err` is NULL if the work succeeded. The callee
 * may free the porter, and `err` outlasts that. */
typedef void PorterDone(void *context, const Error *err);

Porter *porter_start(const Gate *gate, PorterWork *work, PorterDone *done, void *context);

/* Stops the work and waits for the thread. `done` is not called after this. */
void porter_free(Porter *porter);

/* The rest is for the work. */

typedef struct {
    Arena *arena;
    uint32_t tag;
    void *reply;
} PorterAnswer;

void porter_answer_free(PorterAnswer *answer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PorterAnswer, porter_answer_free)

/* Fails once the porter is being freed. For loops that may go long without the other calls. */
MUST_CHECK bool porter_check(const Porter *porter, Error *err);

/* What names the attempt in a request. */
Paddock__WorkerIdentity *porter_identity(const Porter *porter);
uint64_t porter_lease(const Porter *porter);

/* Copies the request. Answers come in any order, and one that is an error fails. */
void porter_send(Porter *porter, OperationId operation, const ProtobufCMessage *request,
                 uint32_t tag);
MUST_CHECK bool porter_receive(Porter *porter, PorterAnswer **ret_answer, Error *err);

/* Waits for the answers that are still due, and drops them. That is also done after the work. */
void porter_drain(Porter *porter);

/* A stream on a descriptor, which stays the caller's. The porter closes it after the work. */
FILE *porter_open(Porter *porter, int fd, const char *mode);
