/* Approvals live in the database alone. One is in memory from a fetch until that commit is over. */
#pragma once

#include "broker/queue/oversight.h"
#include "proto/rules/bounds.h"

typedef Paddock__Approval__State ApprovalState;
#define APPROVAL(name) PADDOCK__APPROVAL__STATE__##name

typedef struct {
    Tenant *tenant;
    Uuid id, job, digest;
    const char *used_by;
    Paddock__Approval *view; /* with neither proposal nor spec */
} Approval;

/* From its columns, as 4_approvals.sql has them. A damaged one has no summary. */
Approval approval_take(const Directory *directory, Row *row, Arena *arena);

/* Sets the view's proposal from its column. For any thread. */
MUST_CHECK bool approval_read_proposal(const Vault *vault, const Uuid *id, Bytes stored,
                                       Arena *arena, Paddock__Approval *view, Error *err);

/* What a call that waits for it parks under. */
JobName approval_name(const Approval *approval);

/* Whether this commit has changed the approval with that id or digest, so that its fetch is stale.
 */
bool approval_is_stale(const Queue *queue, const Uuid *id_or_digest);

/* What finds the approval for a proposal of the job's. */
Uuid approval_digest(const Job *job, const Paddock__Proposal *proposal);

/* Asks for one, and tells the tenant's webhooks. With no proposal it is for the job's start. */
Approval approval_open(Queue *queue, Commit *commit, const Job *job, Paddock__Decision *decision,
                       const Paddock__Proposal *proposal);

/*
 * Allows, denies or ends an open one, and lets its job start or fail if that waits for it. The job
 * may be NULL, and so may the comment.
 */
void approval_settle(Queue *queue, Commit *commit, Approval *approval, Job *job,
                     ApprovalState state, const char *actor, const char *comment);

/* The fetch step for a worker's request that names one. */
void approval_want(Statements *fetch, const Tenant *tenant, const char *id);

/*
 * Uses up the fetched approval with that id, if it is allowed for that job and kind, and names it
 * in the decision. With the same `call`, unless that is 0, it may be used again: the reply may have
 * been lost.
 */
bool approval_use(Queue *queue, const Statements *fetch, Commit *commit, const Attempt *attempt,
                  Paddock__Approval__Kind kind, uint32_t call, const char *id, Arena *arena,
                  Paddock__Decision *ret_use);
/* What it was used for has not been sent. */
void approval_give_back(Queue *queue, Commit *commit, const Tenant *tenant, const char *id);

/* Whether this is the kind of id that an approval of a call gets, and so no job may have. */
bool approval_reserves_id(const Uuid *id);
