/* Sends a file's jobs in its `order`, as requests that the broker takes, several at a time. */
#pragma once

#include <signal.h>

#include "client/cli/job_file.h"

typedef struct Pass Pass;
struct Pass {
    Invocation *invocation;
    JobFile *file;
    Paddock__SubmitRequest request; /* what every part starts as */
    const char *verb;               /* for progress: "checked" */
    uint32_t with, without;         /* the marks that a job must have, and must not */

    /* May be NULL. Changes a job before it is sent. */
    void (*adapt)(const Pass *pass, uint32_t index, Paddock__JobSpec *spec);
    /* May be NULL. `indexes` has one for each of the request's jobs. */
    bool (*on_accepted)(const Pass *pass, const uint32_t *indexes,
                        const Paddock__SubmitReply *reply, Error *err);
    /* If not NULL, a fault that starts with none of these is overlooked. They end with NULL. */
    const char *const *only_faults;
    /* If not NULL: once this is set, the pass ends as if it had failed. */
    const volatile sig_atomic_t *interruption;
    void *context;
};

/*
 * What the broker refuses is added to the file's faults. A dry run goes on after that, to find them
 * all; a real one sends no more. Fails for whatever is no one job's fault.
 */
MUST_CHECK bool parts_send(const Pass *pass, Error *err);

/* Whether one request holds the whole file, which the broker then accepts whole or not at all. */
MUST_CHECK bool parts_fit_in_one(const Pass *pass, bool *ret_fit, Error *err);
