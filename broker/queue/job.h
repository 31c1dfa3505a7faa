/* A job and its running attempt, as the writer holds them in memory. */
#pragma once

#include "broker/queue/state.h"
#include "broker/tenant/directory.h"

typedef struct Job Job;
typedef struct Share Share;
typedef struct Worker Worker;
typedef struct Berth Berth;

/* An id is unique only within its tenant. */
typedef struct {
    Uuid id;
    int32_t tenant;
} JobName;

JobName job_name(const Job *job);
guint job_name_hash(const void *name);
gboolean job_name_equal(const void *a, const void *b);

/* A job's place in line: lower first. No two unfinished jobs were created at the same time. */
typedef struct {
    int64_t rank;
    int64_t created_at_us;
} Position;

/* Of calls on routes. */
typedef struct {
    int64_t input, cache_read, cache_write, output;
    int64_t calls;
} CallUsage;

int64_t call_usage_tokens(const CallUsage *usage);
CallUsage call_usage_take(Row *row);

typedef struct {
    GList link; /* among its worker's */
    Job *job;
    Worker *worker;
    Berth *berth;
    Share *share;
    uint64_t lease;
    int64_t started_at_us;
    Compute compute;
    int64_t peak_memory_bytes;
    Reason stop; /* that the worker has been ordered to end it with */
    bool destructive;
    int64_t checkpoint_at_us; /* of the commit that saved its last */
    uint32_t log_chunks;
    int missed_heartbeats; /* that have not listed it since the lease was sent */
    int64_t sealed_at_us, sealed_revision;
    int64_t patterns_revision; /* of its tenant, when it was last sent the deny patterns */

    /* A large spec and its parents' files are fetched for the attempt, before its lease is sent. */
    bool supplied;
    bool lease_is_due;
    GHashTable *blobs;      /* the ids of all its inputs, once one has been asked for */
    Paddock__Lease *inputs; /* only what supply.c finds; in the arena */

    /* Made at its first call. */
    GHashTable *calls; /* number -> RouteCall */
    Arena *arena;
    Paddock__JobSpec *access; /* its routes, hosts, user and labels alone */
    Reason refused;           /* the ceiling that last refused a call */
    int counts;               /* of tokens, since its last call that went */
    int refusals;             /* in a row */
} Attempt;

void attempt_free(Attempt *attempt);

/* What keeps a queued job out of its lane. Such a job is only in the database. */
typedef enum {
    BLOCK_NONE,
    BLOCK_DEPENDENCY,
    BLOCK_APPROVAL,
    BLOCK_TIME,
    BLOCK_CONCURRENCY,
} Block;

const char *block_name(Block block);

/* In memory while it has a limit and unfinished jobs, and during a commit that names it. */
typedef struct {
    JobName name;
    Account account;
    int64_t unfinished;
    bool changed;
} Batch;

struct Job {
    Uuid id;
    Tenant *tenant;
    Job *same_id; /* another tenant's job with this id */
    Uuid key_hash;
    bool has_key;
    Uuid digest;
    /* Packed, with every limit, or empty if the stored one is damaged. A small job has no brief. A
     * large one has its spec only while it runs. */
    Bytes spec, brief;
    bool has_batch;
    Uuid batch_id;
    int64_t batch_place;
    bool has_own_lane; /* with its batch, whose limit must hold up no other job */
    Batch *batch;      /* while the job is unfinished, if the batch has a limit */

    char *pool;
    int64_t memory_class;
    Position position;
    int64_t cores_millionths;
    int64_t memory_bytes;
    bool has_secrets; /* or routes */
    bool is_call;     /* it runs no code */
    bool has_webhook;
    bool has_conversation;
    Delivery delivery;
    int64_t call_limit;

    int64_t most_failures; /* and it is final */
    int64_t backoff_us;

    Block blocked;
    int64_t run_at_us;
    Uuid gate;
    int64_t gate_max; /* 0 if it has no concurrency key */
    bool has_parents, has_children;
    bool approved;  /* to start */
    bool has_start; /* a checkpoint of another job's */
    bool is_replay;
    int64_t parents_left;

    JobState state;
    Reason reason;
    uint32_t attempts;
    uint32_t losses, failures;
    Account account; /* includes the running attempt */
    Account tokens;
    CallUsage usage; /* open calls count among the calls */
    RunTime used;    /* by ended attempts */
    int64_t peak_memory_bytes;
    int64_t started_at_us;
    int64_t finished_at_us;
    Bytes result; /* packed: of the job once it is final, or else of an attempt that failed */

    GSequenceIter *in_window;
    Attempt *attempt;

    /* What the database has, and what this commit must do about it. */
    bool has_queue_row;
    uint64_t stored_lease;
    bool touched, changed, requeued, became_parent;
};

/* The pool of request and prompt jobs is that of their spec, with this after its name. */
#define CALL_POOL_SUFFIX "/calls"

/* From a checked spec with every limit. It has no state yet. */
Job *job_new(Tenant *tenant, const Uuid *id, const Paddock__JobSpec *spec);

/* From the columns of the view job_record. NULL if the tenant is unknown. */
Job *job_from_row(const Directory *directory, Row *row);
/* Of a large job, from its column `spec`. */
void job_take_spec(Job *job, Row *row);
void job_shed_spec(Job *job); /* if it is large */
void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

/* The one function that changes a job's state. */
void job_set_state(Job *job, JobState next);
void job_keep_result(Job *job, const Paddock__Result *result);

MUST_CHECK bool job_spec(const Job *job, Arena *arena, Paddock__JobSpec **ret_spec, Error *err);
/* At least what job_spec_brief keeps. */
MUST_CHECK bool job_brief(const Job *job, Arena *arena, Paddock__JobSpec **ret_spec, Error *err);
MUST_CHECK bool job_result(const Job *job, Arena *arena, Paddock__Result **ret_result, Error *err);
/* The same, but it fails if retention has removed the job's log and files. */
MUST_CHECK bool job_content(const Job *job, Arena *arena, Paddock__Result **ret_result, Error *err);

/* Adds what a call used, or a sum of calls. */
void job_add_usage(Job *job, CallUsage usage);

Payers job_payers(Job *job, int32_t today);
/* That of an attempt that would start today. */
Compute job_new_compute(const Job *job, int32_t today);

/* The blob of an attempt's log (index 0) or of one of its output files. */
Uuid job_blob(const Job *job, uint32_t attempt, uint32_t index);

/* What is reserved on a worker: the limit, rounded up by less than an eighth. */
int64_t memory_class_of(int64_t bytes);
int position_compare(Position a, Position b);
