/* A protocol-level worker that runs nothing: the test says when it beats and what it reports. */
#pragma once

#include "tests/support/caller.h"

/* A stack with no worker, an admin, and the tenants acme and globex. A second of one core and one
 * GiB costs $1.10. */
typedef struct {
    Stack *stack;
    Caller *admin;
} Theatre;

/* `variable` is NAME=value, or NULL. */
Theatre theatre_open(const char *variable);
void theatre_close(Theatre *theatre);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Theatre, theatre_close)

typedef struct {
    Paddock__Lease *lease;    /* whose grant is kept up to date */
    Paddock__Measure measure; /* what heartbeats and the report say */
    const char *kept;         /* the path of an empty output file, or NULL */
} Held;

typedef struct {
    Caller *caller;
    KeyPair keys;
    Key proof;
    Paddock__WorkerIdentity identity;
    Paddock__Heartbeat heartbeat;
    GPtrArray *held;
    GQueue fresh; /* not yet taken by puppet_next */
} Puppet;

/* It has a token of its own, and has sent its first heartbeat. */
Puppet *puppet_start(const Theatre *theatre, uint32_t slots);
void puppet_free(Puppet *puppet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Puppet, puppet_free)

/* One heartbeat. Gives the number of leases that puppet_next has not handed out. */
guint puppet_beat(Puppet *puppet);

/* The next lease; it beats while it waits. */
Held *puppet_next(Puppet *puppet);

/* For EXIT, the code is 0. The job prints `output`, which may be NULL. */
void puppet_report(Puppet *puppet, Held *held, Paddock__Ending__Reason reason, const char *output);
#define puppet_succeed(puppet, held)                                                               \
    puppet_report(puppet, held, PADDOCK__ENDING__REASON__EXIT, NULL)

/* Sends a request about the attempt, such as a CallOpen, with those fields beside worker and lease.
 */
json_object *puppet_try(Puppet *puppet, const Held *held, OperationId operation, const char *format,
                        ...) G_GNUC_PRINTF(4, 5);
/* Those two fields. */
const char *puppet_fields(const Puppet *puppet, const Held *held);
