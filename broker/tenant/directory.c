#include "broker/tenant/directory.h"

#include "broker/tenant/chain.h"
#include "broker/tenant/holder.h"
#include "broker/tenant/periods.h"
#include "broker/tenant/routes.h"
#include "proto/rules/settings.h"

static void plan_free(void *pointer)
{
    Plan *plan = pointer;
    arena_free(plan->arena);
    g_free(plan->name);
    g_free(plan);
}

static void tenant_free(void *pointer)
{
    Tenant *tenant = pointer;
    g_hash_table_unref(tenant->secrets);
    g_hash_table_unref(tenant->routes);
    policy_free(tenant->policy);
    arena_free(tenant->arena);
    g_free(tenant->name);
    g_free(tenant);
}

Directory *directory_new(const Keyring *keyring)
{
    Directory *directory = g_new0(Directory, 1);
    directory->keyring = keyring;
    directory->models = price_book_new();
    directory->tenants = g_ptr_array_new_with_free_func(tenant_free);
    directory->by_name = g_hash_table_new(text_table_hash, g_str_equal);
    directory->plans = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, plan_free);
    directory->holders = g_hash_table_new_full(key_table_hash, key_table_equal, NULL, holder_free);
    directory->periods = g_array_new(false, false, sizeof(Period));
    directory->spenders = g_hash_table_new(NULL, NULL);
    directory->note_keys = g_hash_table_new_full(uuid_table_hash, uuid_table_equal, g_free, NULL);
    directory->changed_plans = g_hash_table_new(NULL, NULL);
    directory->changed_tenants = g_hash_table_new(NULL, NULL);
    directory->changed_heads = g_hash_table_new(NULL, NULL);
    return directory;
}

void directory_free(Directory *directory)
{
    GHashTable *tables[] = {directory->by_name,         directory->plans,
                            directory->holders,         directory->changed_plans,
                            directory->changed_tenants, directory->changed_heads,
                            directory->spenders,        directory->note_keys};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_ptr_array_unref(directory->tenants);
    g_array_unref(directory->periods);
    price_book_free(directory->models);
    g_free(directory);
}

Tenant *directory_tenant(const Directory *directory, const char *name)
{
    return g_hash_table_lookup(directory->by_name, name);
}

Tenant *directory_tenant_at(const Directory *directory, int64_t id)
{
    return id >= 0 && id < directory->tenants->len ? directory->tenants->pdata[id] : NULL;
}

Plan *directory_plan(const Directory *directory, const char *name)
{
    return g_hash_table_lookup(directory->plans, name);
}

Tenant *directory_operator(const Directory *directory)
{
    return directory->tenants->pdata[0];
}

static void adopt_settings(Tenant *tenant, const Paddock__Settings *own)
{
    G_GNUC_UNUSED g_autoptr(Arena) old = tenant->arena;
    tenant->arena = arena_new();
    tenant->own = message_copy(tenant->arena, &own->base);
    const Plan *plan = directory_plan(tenant->directory, own->plan);
    tenant->settings = settings_merge(
        tenant->arena, plan && !tenant->key_is_destroyed ? plan->settings : NULL, tenant->own);
    if (tenant->state >= TENANT(ERASING))
        tenant->settings->n_schedules = tenant->settings->n_webhooks = 0;
    tenant->tidy_at_us = 0;
    g_clear_pointer(&tenant->policy, policy_free);
    tenant->policy = policy_new(tenant->settings->rules, tenant->settings->n_rules);

    budget_set_limits(&tenant->budget, tenant->settings->budget);
    routes_refresh(tenant);
    tenant->revision++;
}

static void set_key(Tenant *tenant, const Key *key)
{
    tenant->key_is_destroyed = !key;
    tenant->key = key ? *key : key_random();
    tenant->vault = vault_new(tenant->id, &tenant->key);
}

Tenant *directory_insert_tenant(Directory *directory, const char *name, const Key *key,
                                int64_t created_at_us, TenantState state,
                                const Paddock__Settings *settings)
{
    Tenant *tenant = g_new0(Tenant, 1);
    tenant->directory = directory;
    tenant->id = (int32_t)directory->tenants->len;
    tenant->name = g_strdup(name);
    tenant->created_at_us = created_at_us;
    tenant->state = state;
    set_key(tenant, key);
    tenant->secrets = g_hash_table_new_full(text_table_hash, g_str_equal, NULL, g_free);
    tenant->routes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    adopt_settings(tenant, settings);
    g_ptr_array_add(directory->tenants, tenant);
    if (tenant->id > 0)
        g_hash_table_insert(directory->by_name, tenant->name, tenant);
    return tenant;
}

Tenant *directory_add_tenant(Directory *directory, Commit *commit, const char *name,
                             const Paddock__Settings *settings)
{
    Key key = key_random();
    Tenant *tenant =
        directory_insert_tenant(directory, name, &key, commit->now_us, TENANT(ACTIVE), settings);
    tenant->head_checked = true;
    g_hash_table_add(directory->changed_tenants, tenant);
    return tenant;
}

Directory *directory_create(const Keyring *keyring, Commit *commit)
{
    Directory *directory = directory_new(keyring);
    directory_add_tenant(directory, commit, "", message_new(commit->arena, settings));
    return directory;
}

void directory_set_tenant(Tenant *tenant, const Paddock__Settings *settings)
{
    adopt_settings(tenant, settings);
    g_hash_table_add(tenant->directory->changed_tenants, tenant);
}

void directory_set_state(Tenant *tenant, TenantState state)
{
    tenant->state = state;
    directory_set_tenant(tenant, tenant->own);
}

void directory_destroy_key(Tenant *tenant)
{
    Paddock__Settings rest = PADDOCK__SETTINGS__INIT;
    rest.plan = tenant->own->plan;
    rest.cost_center = tenant->settings->cost_center;
    set_key(tenant, NULL);
    directory_set_tenant(tenant, &rest);
}

bool directory_check_alive(const Tenant *tenant, Error *err)
{
    return tenant->state < TENANT(ERASING) ||
           error_set(err, ERROR_CONFLICT,
                     "tenant %s has been erased; its name stays with its costs, so use another",
                     tenant->name);
}

Plan *directory_insert_plan(Directory *directory, const char *name)
{
    Plan *plan = g_new0(Plan, 1);
    plan->name = g_strdup(name);
    plan->arena = arena_new();
    g_hash_table_insert(directory->plans, plan->name, plan);
    return plan;
}

void directory_set_plan(Directory *directory, const char *name, const Paddock__Settings *settings)
{
    Plan *plan = directory_plan(directory, name);
    if (!plan)
        plan = directory_insert_plan(directory, name);
    G_GNUC_UNUSED g_autoptr(Arena) old = plan->arena;
    plan->arena = arena_new();
    plan->settings = message_copy(plan->arena, &settings->base);
    g_hash_table_add(directory->changed_plans, plan);

    for (guint i = 0; i < directory->tenants->len; i++) {
        Tenant *tenant = directory->tenants->pdata[i];
        if (g_str_equal(tenant->own->plan, name))
            directory_set_tenant(tenant, tenant->own);
    }
}

static gboolean stage_plan(void *key, G_GNUC_UNUSED void *value, void *context)
{
    const Plan *plan = key;
    Commit *commit = context;
    Bytes settings = message_pack(commit->arena, &plan->settings->base);
    Parameters *row = commit_add(commit, QUERY_PLAN_SAVE);
    put_text(row, plan->name);
    put_bytes(row, settings.data, settings.len);
    return true;
}

static void put_lines(Parameters *row, const Paddock__Names *names)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (size_t i = 0; names && i < names->n_names; i++)
        g_string_append_printf(lines, "%s%s", i > 0 ? "\n" : "", names->names[i]);
    put_text(row, lines->str);
}

static gboolean stage_tenant(void *key, G_GNUC_UNUSED void *value, void *context)
{
    const Tenant *tenant = key;
    Commit *commit = context;
    Bytes wrapped =
        keyring_wrap(tenant->directory->keyring, commit->arena, tenant->name, &tenant->key);
    Bytes settings = message_pack(commit->arena, &tenant->own->base);
    Parameters *row = commit_add(commit, QUERY_TENANT_SAVE);
    put_int(row, tenant->id);
    put_text(row, tenant->name);
    put_bytes(row, wrapped.data, tenant->key_is_destroyed ? 0 : wrapped.len);
    put_time(row, tenant->created_at_us);
    put_bytes(row, settings.data, settings.len);
    put_text(row, *tenant->own->plan ? tenant->own->plan : NULL);
    put_text(row, message_enum_name(&paddock__tenant__state__descriptor, tenant->state).text);
    put_lines(row, tenant->settings->database_roles);
    put_lines(row, tenant->settings->report_roles);
    return true;
}

void directory_stage(Directory *directory, Commit *commit)
{
    g_hash_table_foreach_remove(directory->changed_plans, stage_plan, commit);
    g_hash_table_foreach_remove(directory->changed_tenants, stage_tenant, commit);
    chain_stage_heads(directory, commit);
    g_hash_table_remove_all(directory->note_keys);
    directory->note_bytes = 0;
}
