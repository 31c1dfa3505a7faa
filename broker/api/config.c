/* Changes to the configuration: prices, plans and tenants. */
#include "broker/api/api.h"
#include "broker/api/changes.h"
#include "broker/api/tenants.h"
#include "broker/tenant/chain.h"
#include "proto/rules/names.h"
#include "proto/rules/settings.h"

static void audit(Work *work, const Call *call, Tenant *chain, const char *action,
                  const char *subject)
{
    const char *detail = arena_printf(work->commit->arena, "version=%" G_GINT64_FORMAT,
                                      work->directory->config_version);
    chain_append(
        chain, work->commit,
        (AuditEntry){
            .actor = call->holder->actor, .action = action, .subject = subject, .detail = detail});
}

static void set_prices(Work *work, const Paddock__Prices *prices)
{
    Directory *directory = work->directory;
    directory->has_prices = true;
    directory->prices = changes_compute_prices(prices->compute);
    Parameters *row = commit_add(work->commit, QUERY_COMPUTE_PRICE_INSERT);
    put_int(row, directory->config_version);
    put_time(row, work->commit->now_us);
    put_money(row, directory->prices.cpu_second);
    put_money(row, directory->prices.gib_second);
}

static void set_model(Work *work, const Paddock__Prices__ModelsEntry *model)
{
    Bytes packed = message_pack(work->commit->arena, &model->value->base);
    price_book_set(work->directory->models, model->key, model->value, work->commit->today);
    Parameters *row = commit_add(work->commit, QUERY_MODEL_PRICE_INSERT);
    put_int(row, work->directory->config_version);
    put_text(row, model->key);
    put_day(row, work->commit->today);
    put_bytes(row, packed.data, packed.len);
}

/* The shared routes and the webhooks are the operator's own settings; those named here lie over the
 * rest. */
static void set_own(Work *work, const Paddock__Config *changes)
{
    Arena *arena = work->commit->arena;
    Tenant *owner = directory_operator(work->directory);
    Paddock__Settings *named = message_new(arena, settings);
    for (size_t i = 0; i < changes->n_routes; i++) {
        Paddock__Settings__RoutesEntry *entry = message_new(arena, settings__routes_entry);
        entry->key = changes->routes[i]->key;
        entry->value = changes->routes[i]->value;
        message_append(arena, named, routes, entry);
    }
    for (size_t i = 0; i < changes->n_webhooks; i++) {
        Paddock__Settings__WebhooksEntry *entry = message_new(arena, settings__webhooks_entry);
        entry->key = changes->webhooks[i]->key;
        entry->value = changes->webhooks[i]->value;
        message_append(arena, named, webhooks, entry);
    }
    directory_set_tenant(owner, settings_merge(arena, owner->own, named));
}

/* Erasure does not reach the history, so that holds nothing of a tenant's jobs. */
static Bytes pack_for_history(Arena *arena, const Paddock__Config *changes)
{
    Paddock__Config *copy = message_copy(arena, &changes->base);
    for (size_t i = 0; i < copy->n_tenants; i++)
        tenants_drop_content(copy->tenants[i]->value);
    return message_pack(arena, &copy->base);
}

/* Records a new version, which holds just what changes. */
static void carry_out(Work *work, const Call *call, const Paddock__Config *changes)
{
    Directory *directory = work->directory;
    Tenant *own_chain = directory_operator(directory);
    Bytes packed = pack_for_history(work->commit->arena, changes);
    Parameters *row = commit_add(work->commit, QUERY_CONFIG_INSERT);
    put_int(row, ++directory->config_version);
    put_time(row, work->commit->now_us);
    put_text(row, call->holder->actor);
    put_bytes(row, packed.data, packed.len);

    if (changes->prices && changes->prices->compute) {
        set_prices(work, changes->prices);
        audit(work, call, own_chain, "price.set", "compute");
    }
    for (size_t i = 0; changes->prices && i < changes->prices->n_models; i++) {
        set_model(work, changes->prices->models[i]);
        audit(work, call, own_chain, "price.set", changes->prices->models[i]->key);
    }
    if (changes->n_routes + changes->n_webhooks > 0)
        set_own(work, changes);
    for (size_t i = 0; i < changes->n_routes; i++)
        audit(work, call, own_chain, "route.set", changes->routes[i]->key);
    for (size_t i = 0; i < changes->n_webhooks; i++)
        audit(work, call, own_chain, "webhook.set", changes->webhooks[i]->key);
    for (size_t i = 0; i < changes->n_plans; i++) {
        directory_set_plan(directory, changes->plans[i]->key, changes->plans[i]->value);
        audit(work, call, own_chain, "plan.set", changes->plans[i]->key);
    }
    for (size_t i = 0; i < changes->n_tenants; i++) {
        const Paddock__Config__TenantsEntry *entry = changes->tenants[i];
        Tenant *tenant = directory_tenant(directory, entry->key);
        const char *action = tenant ? "tenant.set" : "tenant.create";
        if (tenant)
            directory_set_tenant(tenant, entry->value);
        else
            tenant = directory_add_tenant(directory, work->commit, entry->key, entry->value);
        audit(work, call, tenant, action, entry->key);
        audit(work, call, own_chain, action, entry->key);
    }
}

static bool apply(Work *work, Call *call, Error *err)
{
    const Paddock__ApplyRequest *request = call->request;
    Arena *arena = call->arena;
    Paddock__Config *config = request->config ? request->config : message_new(arena, config);
    Paddock__ApplyReply changes = PADDOCK__APPLY_REPLY__INIT;
    if (!config_check(arena, config, err) || !changes_find(work, arena, config, &changes, err))
        return false;

    bool changing = !request->dry_run && paddock__config__get_packed_size(changes.after) > 0;
    changes.version = changing ? work->directory->config_version + 1 : 0;
    call_reply(call, &changes); /* now, while the old settings that it points to still exist */
    if (changing)
        carry_out(work, call, changes.after);
    return true;
}

static bool tenant_create(Work *work, Call *call, Error *err)
{
    const Paddock__TenantCreateRequest *request = call->request;
    const Plan *own = call->holder->plan;
    char *plan = own && !*request->plan ? own->name : request->plan;
    if (call->holder->role != ROLE(ADMIN) && !(own && g_str_equal(plan, own->name)))
        return error_set(err, ERROR_FORBIDDEN,
                         "a service token creates tenants only on the plan that it was made for");
    if (!name_check(request->name, err))
        return false;
    if (*plan && !directory_plan(work->directory, plan))
        return changes_no_such_plan(plan, err);

    const Tenant *tenant = directory_tenant(work->directory, request->name);
    if (tenant && *plan && !g_str_equal(tenant->own->plan, plan))
        return error_set(err, ERROR_CONFLICT, "the name %s is taken, and not on plan %s",
                         request->name, plan);
    if (tenant && !directory_check_alive(tenant, err))
        return false;
    if (!tenant) {
        Paddock__Config *changes = message_new(call->arena, config);
        Paddock__Config__TenantsEntry *entry = message_new(call->arena, config__tenants_entry);
        entry->key = request->name;
        entry->value = message_new(call->arena, settings);
        entry->value->plan = plan;
        message_append(call->arena, changes, tenants, entry);
        carry_out(work, call, changes);
        tenant = directory_tenant(work->directory, request->name);
    }
    return call_reply(call, tenants_show(work, call, tenant));
}

const Handler api_apply = {.run = apply};
const Handler api_tenant_create = {.run = tenant_create};
