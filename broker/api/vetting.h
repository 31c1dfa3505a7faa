/* What a new job must pass, beyond its form: its tenant's limits, policy and budget. */
#pragma once

#include "broker/api/intake.h"

/* In the fetch step. The tenant is NULL if it does not exist yet. */
void vetting_want_blobs(Work *work, const Tenant *tenant, IntakeItem *item);

/* Fills item->stored. */
MUST_CHECK bool vetting_check_spec(Work *work, IntakeItem *item, Paddock__Lineage *lineage,
                                   Error *err);

/* Whether the tenant has room and money for the job, with `others` more coming in before it. */
MUST_CHECK bool vetting_check_room(const Work *work, Job *job, int64_t others, Error *err);

int64_t vetting_most_queued(const Tenant *tenant);
