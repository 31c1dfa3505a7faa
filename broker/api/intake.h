/*
 * The one way in for jobs, whoever brings them: all of an intake's jobs are accepted, or none. Its
 * memory is the commit's, and it takes two steps, as a handler does.
 */
#pragma once

#include "broker/engine/handler.h"

typedef struct IntakeItem IntakeItem;
struct IntakeItem {
    Paddock__JobSpec *spec; /* with its id, unless it is to get one from its place in the batch */
    char **parents;         /* if set, these names stand for the entries of `after` */

    Error *fault; /* after intake_check, if it is refused */
    Job *job;     /* after intake_accept: the new job, or the one that it repeats */
    bool is_new;

    /* The intake's own. */
    Tenant *tenant;
    JobName name;
    Uuid key_hash, digest;
    Row blob_sizes;            /* its blobs' rows follow this one */
    Paddock__JobSpec stored;   /* with every limit, and its lineage */
    IntakeItem *same;          /* an earlier item that is the same job */
    IntakeItem **parent_items; /* for each of `after`, if it is new in this intake */
    int visit;
    bool is_accepted;
};

typedef struct {
    const Holder *holder; /* whom it may act for, and the audit rows' actor */
    const Tenant *tenant; /* of a job that names none; NULL for "default" */
    IntakeItem *items;
    size_t count;

    const Paddock__Claims *claims; /* if set, it sees only the jobs that these cover */

    bool has_batch;
    Uuid batch;
    const Paddock__Money *batch_limit;
    uint32_t first_place;
    const uint32_t *places; /* if set, one for each item */
    bool parents_unsent;    /* an unknown parent is no fault; such an intake must be discarded */
    const Uuid *retry_of;   /* whose place in the batch the one job takes */
    /* Of a job that repeats another: all of its lineage but the parents, which are then named by
     * id. */
    Paddock__Lineage *lineage;
} Intake;

/* Then set each item's spec, and any of the other fields. */
Intake *intake_new(Work *work, const Holder *holder, const Tenant *tenant, size_t count);

/* In the fetch step. */
void intake_want(Work *work, Intake *intake);

/* False if any item has a fault. If it is true, intake_accept or intake_discard must follow. */
MUST_CHECK bool intake_check(Work *work, Intake *intake);
void intake_accept(Work *work, Intake *intake);
void intake_discard(Intake *intake);

/*
 * For a caller that cannot be told: keeps a job of that id, which is free, as failed and denied. Of
 * `asked`, which may be NULL, it keeps the user, labels and webhook, where they are valid.
 */
Job *intake_record_refusal(Work *work, Tenant *tenant, const Uuid *id,
                           const Paddock__JobSpec *asked, const char *message, const char *actor);
