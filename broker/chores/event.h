/* An event for a webhook: as a row of the outbox, and as the signed request that carries it. */
#pragma once

#include "broker/chores/courier.h"
#include "broker/engine/handler.h"

/* Stages the row that tells of the job's end. Gives its webhook's name, or NULL if it is damaged.
 */
const char *event_add_job_end(Work *work, Job *job);

/* Stages the row for one of the owner's webhooks. False if that does not take events of the kind.
 */
bool event_add_notice(Commit *commit, const Tenant *owner,
                      const Paddock__Settings__WebhooksEntry *webhook, const Notice *notice);

/*
 * Fills the parcel from a row's id and body, with the webhook's settings and secret as they are
 * now. The parcel borrows only from the arena.
 */
MUST_CHECK bool event_wrap(const Tenant *tenant, const char *webhook, const Uuid *id, Bytes stored,
                           Arena *arena, Parcel *parcel, Error *err);
