/* One request, from the door to its reply. One thread at a time owns it; queues pass it on. */
#pragma once

#include "broker/queue/pool.h"
#include "broker/tenant/holder.h"

typedef struct Call Call;

typedef enum {
    CALL_REQUEST,
    CALL_HANDSHAKE,  /* asks only whether the caller's key is known */
    CALL_ORDERS,     /* from the broker to a worker; it has only a reply */
    CALL_WITHDRAWAL, /* from the door: the call at `data` has been abandoned; it gets no answer */
} CallKind;

/* Slow work, on a reader's thread and connection. It may be run a second time. */
typedef bool CallRead(Call *call, Db *db, Error *err);

struct Call {
    GList link;
    Arena *arena;
    CallKind kind;

    /* From the door. */
    Peer peer;
    Key caller;
    uint64_t number;
    size_t size;
    const Operation *operation;
    const char *tenant_name;
    void *request;
    void *door_data;

    /* From the HTTP door alone. */
    void (*on_answer)(Call *call); /* takes the call back, on the door's thread */
    const Paddock__Claims *claims; /* of a signed token, whose issuer is then the caller */
    int abandoned;                 /* atomic: the door sets it while another thread has the call */

    /* The writer's. Its pointers hold for one run of the handler. */
    Holder *holder;
    Tenant *tenant; /* NULL for all that the holder acts for */
    void *data;     /* from a handler's fetch step to its main one, and on to `read` */
    bool alone;     /* it was in a commit that PostgreSQL refused */
    int64_t wait_until_us;
    bool parked;
    JobName watched;
    GSequenceIter *timeout;
    bool missed;   /* its job, which may be in the inbox */
    int inbox_row; /* of this round's look-up there, from 1 */

    /* For the readers. */
    CallRead *read;
    bool reads_blobs;
    bool reads_on;    /* `read` sets it, to run again once other callers have had a turn */
    Statements *rows; /* which come back to the handler */
    struct {
        int64_t end, count, refused;
        char *refusal;
    } progress; /* of a handler that reads page after page */

    /* The answer: a body, or else an error. */
    Bytes body;
    Error error;
    Paddock__Failure *faults;
};

Call *call_new(CallKind kind);
void call_free(Call *call);

/* These return true, for a handler to return. The reply is packed at once. */
bool call_reply(Call *call, const void *message);
bool call_read_blobs(Call *call, CallRead *read);
bool call_read_report(Call *call, CallRead *read);
/* A reader runs these statements, and then the handler runs again, with call->rows. */
Statements *call_read_rows(Call *call);

/* Runs the handler again when there is news of that name or the time is up. False if it is up
 * already. */
bool call_park(Call *call, JobName name, const Paddock__Duration *wait);

/* Runs the handler again, from its fetch step, in the next commit. */
bool call_defer(Call *call);

/* Forgets what a run of the handler decided. */
void call_reset(Call *call);
