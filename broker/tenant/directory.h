/* Tenants, plans, tokens and prices: all of them in memory, loaded when a term starts. */
#pragma once

#include "broker/money/compute.h"
#include "broker/store/commit.h"
#include "broker/tenant/keyring.h"
#include "broker/tenant/price_book.h"
#include "broker/tenant/vault.h"
#include "proto/rules/policy.h"

typedef struct Directory Directory;

/* In the order in which a tenant may do less and less. */
typedef Paddock__Tenant__State TenantState;
#define TENANT(name) PADDOCK__TENANT__STATE__##name

typedef struct {
    char *name;
    Arena *arena;
    Paddock__Settings *settings;
} Plan;

typedef struct {
    Directory *directory;
    int32_t id;
    char *name;
    int64_t created_at_us;
    TenantState state;
    Key key; /* once it is destroyed: one that opens nothing */
    bool key_is_destroyed;
    Vault vault;
    bool has_loose_blobs; /* that go whatever its retention is */
    int64_t tidy_at_us;   /* by the monotonic clock: when retention looks at it next */

    Arena *arena;
    Paddock__Settings *own;
    Paddock__Settings *settings; /* its own over its plan's */
    Policy *policy;              /* of those settings, and replaced with them */
    Budget budget;
    int64_t running;    /* attempts, in all pools */
    int64_t unfinished; /* jobs */
    int64_t pools, lanes;
    int64_t corrections; /* notes whose latest version is one */
    GHashTable *secrets; /* name -> Secret */
    GHashTable *routes;  /* name -> Route; the operator's are the shared ones */
    int64_t revision;    /* goes up with each change to its settings or secrets */

    AuditHead head;
    bool head_checked;
    bool head_is_forced; /* past rows that the broker did not write */
} Tenant;

struct Directory {
    const Keyring *keyring;
    GPtrArray *tenants;  /* by id; the operator is 0 */
    GHashTable *by_name; /* without the operator */
    GHashTable *plans;
    GHashTable *holders; /* public key -> Holder */
    int64_t config_version;
    bool has_prices;
    ComputePrices prices;
    PriceBook *models;
    int64_t erased_at_us; /* when, in this term, a tenant's last row was deleted */
    GArray *periods;      /* of Period, oldest first */
    GHashTable *spenders; /* tenants whose budgets this commit may have moved */

    /* Of the notes that this commit writes: what they are found by, and the size of their text. */
    GHashTable *note_keys;
    int64_t note_bytes;

    /* What directory_stage will write. */
    GHashTable *changed_plans, *changed_tenants, *changed_heads;
};

MUST_CHECK bool directory_load(Db *db, const Keyring *keyring, int32_t today,
                               Directory **ret_directory, Error *err);
/* One with only the operator, for a database that has none yet. */
Directory *directory_create(const Keyring *keyring, Commit *commit);
void directory_free(Directory *directory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Directory, directory_free)

/* Call it once, last in a commit. */
void directory_stage(Directory *directory, Commit *commit);

/* Each is NULL if there is none. */
Tenant *directory_tenant(const Directory *directory, const char *name);
Tenant *directory_tenant_at(const Directory *directory, int64_t id);
Plan *directory_plan(const Directory *directory, const char *name);
Tenant *directory_operator(const Directory *directory);

/* These copy the settings, which are checked already, and whose plan exists. */
Tenant *directory_add_tenant(Directory *directory, Commit *commit, const char *name,
                             const Paddock__Settings *settings);
void directory_set_tenant(Tenant *tenant, const Paddock__Settings *settings);
void directory_set_plan(Directory *directory, const char *name, const Paddock__Settings *settings);
void directory_set_state(Tenant *tenant, TenantState state);
/* With the key go its settings, but for the two that place its costs. */
void directory_destroy_key(Tenant *tenant);
/* Fails for a tenant that is erased, or is being erased. */
MUST_CHECK bool directory_check_alive(const Tenant *tenant, Error *err);

/* For the loader: these stage nothing. A plan starts with no settings. A destroyed key is NULL. */
Directory *directory_new(const Keyring *keyring);
Plan *directory_insert_plan(Directory *directory, const char *name);
Tenant *directory_insert_tenant(Directory *directory, const char *name, const Key *key,
                                int64_t created_at_us, TenantState state,
                                const Paddock__Settings *settings);
