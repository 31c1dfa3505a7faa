/* The paths under /_/, where the gateway itself serves the job. */
#pragma once

#include "proto/mapping/tree.h"
#include "worker/gateway/performer.h"

extern const Performer service_performer;

/* The rest is for the files that serve those paths. */

typedef struct {
    const Task *task;
    Gate *gate;
    Arena *arena;
    const char *rest;  /* of the path, after the part that chose its server */
    const char *query; /* may be empty */
    void *data;        /* the server's own */

    /* Not for servers. */
    const struct ServicePath *path;
    Step step;
    Seat seat;
    Petition *petition;
    LinkAnswer *answer; /* while the broker is being asked */
    enum {
        SERVICE_QUEUED, /* for a seat and the permit */
        SERVICE_BUSY,
        SERVICE_OVER, /* the reply is due */
        SERVICE_DONE
    } state;
    bool is_abandoned;
    unsigned status;
    char *body;
    CallFailure failure;
} Service;

typedef struct ServicePath {
    const char *method;
    const char *path; /* one that ends with a slash stands for all below it */
    size_t body_bytes;
    /* Checks the request and keeps what it needs in `data`. No I/O. May be NULL. */
    bool (*read)(Service *service, Error *err);
    /* With a seat and the permit. It leads to an answer, a failure, or service_again. */
    void (*serve)(Service *service);
    /* If it is not NULL, it is called when the service ends, however it does. */
    void (*leave)(Service *service);
} ServicePath;

extern const ServicePath tool_check_path, tool_result_path, note_add_path, note_search_path,
    checkpoint_path;

/* The body as a JSON object, masked, with no members but `keys`, a list that ends with NULL. */
MUST_CHECK bool service_read_object(const Service *service, const char *const *keys,
                                    json_object **ret_tree, Error *err);

/* `answer` gets the service as its caller, and a reply: an error fails the service. */
void service_ask(Service *service, OperationId operation, const ProtobufCMessage *request,
                 LinkAnswer *answer);

/* Gives up the seat until `answer`, which must call service_decided first. */
void service_petition(Service *service, const Paddock__Proposal *proposal,
                      const Paddock__Decision *decision, PetitionAnswer *answer);
void service_decided(Service *service);
/* For a wait that does not burden the broker. */
void service_stand_up(Service *service);
void service_again(Service *service);

/* Takes over the tree. */
void service_answer(Service *service, unsigned status, json_object *tree);
void service_fail(Service *service, CallFailure failure);
