/* The holder of a token, and whom it may act for. */
#pragma once

#include "broker/tenant/directory.h"
#include "proto/wire/operation.h"

typedef struct {
    Key public_key;
    Role role;
    Tenant *tenant; /* with neither of these two, it acts for every tenant */
    Plan *plan;
    char *name;
    int64_t created_at_us;
    int64_t revoked_at_us;
    char actor[80];            /* as audit rows name it */
    int64_t refusals_since_us; /* the start of the minute that these two count in */
    int64_t refusals, unlisted_refusals;
} Holder;

/* The directory owns the result. `model` gives its key, role, tenant, plan and name. */
Holder *holder_add(Directory *directory, Commit *commit, const Holder *model, const char *actor);
void holder_revoke(Holder *holder, Directory *directory, Commit *commit, const char *actor);
void holder_load(Directory *directory, Row *row);
void holder_free(void *holder);

/* NULL for an unknown or revoked key. */
Holder *holder_find_valid(const Directory *directory, const Key *public_key);

/* Fails for a token of one tenant or plan, which must not keep the books that it is billed from. */
MUST_CHECK bool holder_check_unbound(const Holder *holder, const char *deed, Error *err);
bool holder_acts_for(const Holder *holder, const Tenant *tenant);
