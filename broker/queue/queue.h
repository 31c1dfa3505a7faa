/*
 * The jobs in memory: every running one, a window of each lane, and, until the commit is over,
 * those that its calls name. The database is the truth, and this is thrown away when a commit
 * fails.
 */
#pragma once

#include "broker/queue/pool.h"

/* An event for the webhooks of a tenant, and for the operator's. */
typedef struct {
    Tenant *tenant;
    const char *type; /* its kind, a dot, and more */
    const ProtobufCMessage *data;
} Notice;

typedef struct {
    Directory *directory;
    int64_t lease_us;
    int64_t clock_us; /* stands still while the broker does, so that a stall expires no lease */
    int64_t last_created_at_us;

    GHashTable *jobs;     /* id -> Job */
    GHashTable *by_key;   /* key hash -> Job */
    GHashTable *attempts; /* lease -> Attempt */
    GHashTable *workers;  /* key -> Worker */
    GHashTable *pools;    /* name -> Pool */

    GHashTable *lanes;        /* all of them */
    GHashTable *untidy_lanes; /* changed in this commit */
    GPtrArray *hungry_lanes;  /* to be refilled by the next */

    int64_t timer_us;  /* no job waits for an earlier time; INT64_MAX if none waits */
    GHashTable *gates; /* the JobName of each concurrency key where a place may be free */
    GQueue ended_parents;
    GHashTable *batches;   /* JobName -> Batch */
    GQueue unsupplied;     /* leases of attempts that lack their spec or their inputs */
    bool inbox_is_awaited; /* a call names a job that may be there */

    GQueue undecided;  /* route calls that are new, or wait for money */
    GHashTable *turns; /* Route -> Turns: those that wait for its rate */
    int64_t due_at_us; /* by the queue's clock: when one of them is to be looked at again */

    int64_t approvals_due_us;      /* none expires sooner; 0 until that has been looked up */
    GHashTable *changed_approvals; /* the ids and digests of those that this commit writes */

    GHashTable *wanted; /* what the fetch has been asked for */
    GPtrArray *touched; /* jobs that this commit fetched or changed */
    GArray *news; /* the names of jobs that have ended or printed, and of calls that are decided */
    GQueue announcements; /* jobs with a webhook that have ended in this commit */
    GQueue notices;       /* of this commit, and in its arena */
    GArray *new_leases;   /* to send after it */
    GArray *new_stops;
} Queue;

Queue *queue_new(Directory *directory, int64_t lease_us);
void queue_free(Queue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Queue, queue_free)

/* With the tenant NULL, the first of the jobs that have this id; `same_id` leads to the rest. */
Job *queue_find(const Queue *queue, const Tenant *tenant, const Uuid *id);
Job *queue_find_key(const Queue *queue, const Uuid *key_hash);

/* These make what is missing. */
Pool *queue_pool(Queue *queue, const char *name);
Lane *queue_lane(Queue *queue, Tenant *tenant, const char *pool, LaneKey key);
Lane *queue_lane_of(Queue *queue, const Job *job);

/* Whether a new job keeps its tenant within TENANT_LANES. */
bool queue_has_room(const Queue *queue, const Job *job);

/* Takes a job from a row of job_record, unless it is here already. Returns the one that is. */
Job *queue_adopt(Queue *queue, Row *row);
/* Takes a job from job_new, and queues it. Set its batch and parents_left first. */
void queue_accept(Queue *queue, Commit *commit, Job *job, const Paddock__JobSpec *spec,
                  const char *actor);
/*
 * Puts a queued job, which is nowhere, behind the first thing that it must wait for, or else in its
 * lane. With `has_place`, its concurrency key has let it in.
 */
void queue_place(Queue *queue, Commit *commit, Job *job, bool has_place);
/* Takes it out again. */
void queue_unplace(Queue *queue, Job *job);
/* A place at the job's concurrency key, if it has one, may be free. */
void queue_check_gate(Queue *queue, const Job *job);

/* Ends a job that is queued, or whose attempt has just ended. */
void queue_finish(Queue *queue, Commit *commit, Job *job, const Paddock__Result *result,
                  const char *actor);
/* The same, for an ending that the broker decides. `message` may be NULL. */
void queue_finish_for(Queue *queue, Commit *commit, Job *job, Reason reason, const char *message,
                      const char *actor);

/* Its queue and lease rows are to be brought up to date. */
void queue_change(Queue *queue, Job *job);
/* Whoever waits on that name is woken. */
void queue_tell(Queue *queue, JobName name);
/* Its data lasts as long as the commit. */
void queue_notify(Queue *queue, Commit *commit, Notice notice);
/* Frees a job that neither runs nor is in a window. */
void queue_drop(Queue *queue, Job *job);

/* The actor of what the broker decides by itself. */
#define BROKER_ACTOR "broker"
