/*
 * Waiting for an approval. The broker holds each question for a while, so they have bounds of their
 * own, and never take the room that heartbeats and other calls need.
 */
#pragma once

#include "worker/link/link.h"

typedef struct Petition Petition;

/* Of one worker. Starts as {link}. */
typedef struct {
    Link *link;
    unsigned asking;
    size_t asking_bytes;
    GQueue waiting; /* for room among those */
} PetitionPool;

/* Of one attempt. The owner sets the first group and leaves the rest zero. */
typedef struct {
    PetitionPool *pool;
    uint64_t lease;
    /* Once for each approval that is pending. */
    void (*pending)(void *context, const Paddock__Approval *approval);
    void *context;

    GQueue petitions;
    GQueue told; /* the latest ids */
} Petitioner;

/* After each of its petitions has been answered or withdrawn. */
void petitioner_clear(Petitioner *petitioner);

/*
 * Without `err`, repeat the first request with the approval's id. With ERROR_FORBIDDEN it was
 * denied or has expired; the message says so, for the job, and `refusal` is the decision to record.
 * The petition is gone by then.
 */
typedef void PetitionAnswer(void *context, const Paddock__Approval *approval,
                            const Paddock__Decision *refusal, const Error *err);

/* Copies the messages. ERROR_INVALID if the proposal is too large; ERROR_LIMIT if too many wait. */
MUST_CHECK bool petition_start(Petitioner *petitioner, const Paddock__Proposal *proposal,
                               const Paddock__Decision *decision, PetitionAnswer *answer,
                               void *context, Petition **ret_petition, Error *err);

/* It is not answered after this. The approval stays open, for the same proposal to find. */
void petition_withdraw(Petition *petition);

/* Whether a decision, which may be NULL, asks for an approval that has yet to be given. */
bool petition_is_needed(const Paddock__Decision *decision);
