#include "broker/api/changes.h"

#include "proto/rules/map.h"

bool changes_no_such_plan(const char *name, Error *err)
{
    return error_set(err, ERROR_NOT_FOUND,
                     "no plan \"%.80s\"; define it under `plans`, with `paddock apply`", name);
}

Paddock__Prices *changes_show_prices(Arena *arena, ComputePrices compute)
{
    Paddock__Prices *prices = message_new(arena, prices);
    prices->compute = message_new(arena, compute_prices);
    prices->compute->cpu_second = message_money(arena, compute.cpu_second);
    prices->compute->gib_second = message_money(arena, compute.gib_second);
    return prices;
}

ComputePrices changes_compute_prices(const Paddock__ComputePrices *compute)
{
    return (ComputePrices){amount_of(compute->cpu_second, 0), amount_of(compute->gib_second, 0)};
}

static void compare_prices(const Directory *directory, Arena *arena, const Paddock__Config *config,
                           Paddock__ApplyReply *changes)
{
    if (!config->prices || !config->prices->compute)
        return;
    ComputePrices asked = changes_compute_prices(config->prices->compute);
    if (directory->has_prices && asked.cpu_second == directory->prices.cpu_second &&
        asked.gib_second == directory->prices.gib_second)
        return;
    changes->before->prices =
        directory->has_prices ? changes_show_prices(arena, directory->prices) : NULL;
    changes->after->prices = changes_show_prices(arena, asked);
}

static void add_model(Arena *arena, Paddock__Config *side, char *model, Paddock__ModelPrice *price)
{
    Paddock__Prices__ModelsEntry *entry = message_new(arena, prices__models_entry);
    entry->key = model;
    entry->value = price;
    side->prices = side->prices ? side->prices : message_new(arena, prices);
    message_append(arena, side->prices, models, entry);
}

/* A price is compared with the one that would be in force on the day when it starts. */
static void compare_models(const Work *work, Arena *arena, const Paddock__Prices *prices,
                           Paddock__ApplyReply *changes)
{
    for (size_t i = 0; prices && i < prices->n_models; i++) {
        const Paddock__Prices__ModelsEntry *asked = prices->models[i];
        Paddock__ModelPrice *old =
            price_book_in_force(work->directory->models, asked->key,
                                price_book_start(asked->value, work->commit->today), arena);
        if (old && message_equal(&old->base, &asked->value->base))
            continue;
        add_model(arena, changes->after, asked->key, asked->value);
        if (old)
            add_model(arena, changes->before, asked->key, old);
    }
}

/* What the entries of all maps of messages look like. */
typedef struct {
    ProtobufCMessage base;
    char *key;
    ProtobufCMessage *value;
} MapEntry;

/* Notes one entry of a Config's map on both sides, unless it is what there is already. */
#define compare_entry(arena, changes, field, asked, old_value)                                     \
    do {                                                                                           \
        const ProtobufCMessage *old = (const ProtobufCMessage *)(old_value);                       \
        if (old && message_equal(old, &(asked)->value->base))                                      \
            break;                                                                                 \
        message_append(arena, (changes)->after, field, asked);                                     \
        if (old)                                                                                   \
            message_append(arena, (changes)->before, field, with_value(arena, asked, old));        \
    } while (0)

static void *with_value(Arena *arena, const void *entry, const ProtobufCMessage *value)
{
    MapEntry *copy = arena_copy(arena, entry, sizeof *copy);
    copy->value = (ProtobufCMessage *)value;
    return copy;
}

static const ProtobufCMessage *value_of(const MapEntry *entry)
{
    return entry ? entry->value : NULL;
}

/* The shared routes and the webhooks are the operator's own settings. */
static void compare_own(const Directory *directory, Arena *arena, const Paddock__Config *config,
                        Paddock__ApplyReply *changes)
{
    const Paddock__Settings *own = directory_operator(directory)->own;
    for (size_t i = 0; i < config->n_routes; i++)
        compare_entry(arena, changes, routes, config->routes[i],
                      value_of(map_find(own->routes, own->n_routes, config->routes[i]->key)));
    for (size_t i = 0; i < config->n_webhooks; i++)
        compare_entry(arena, changes, webhooks, config->webhooks[i],
                      value_of(map_find(own->webhooks, own->n_webhooks, config->webhooks[i]->key)));
}

static bool check_shared_routes(const Directory *directory, const Paddock__Config *config,
                                const Paddock__Settings *settings, Error *err)
{
    const Paddock__Settings *shared = directory_operator(directory)->own;
    for (size_t i = 0; settings->shared_routes && i < settings->shared_routes->n_names; i++) {
        const char *name = settings->shared_routes->names[i];
        if (!map_find(shared->routes, shared->n_routes, name) &&
            !map_find(config->routes, config->n_routes, name))
            return error_set(
                err, ERROR_NOT_FOUND,
                "shared_routes: no route \"%s\"; define it under the top-level `routes`", name);
    }
    return true;
}

static bool compare_plans(const Directory *directory, Arena *arena, const Paddock__Config *config,
                          Paddock__ApplyReply *changes, Error *err)
{
    for (size_t i = 0; i < config->n_plans; i++) {
        Paddock__Config__PlansEntry *asked = config->plans[i];
        if (!check_shared_routes(directory, config, asked->value, err))
            return error_prefix(err, "plans.%s", asked->key);
        const Plan *plan = directory_plan(directory, asked->key);
        compare_entry(arena, changes, plans, asked, plan ? plan->settings : NULL);
    }
    return true;
}

static bool compare_tenants(const Directory *directory, Arena *arena, const Paddock__Config *config,
                            Paddock__ApplyReply *changes, Error *err)
{
    for (size_t i = 0; i < config->n_tenants; i++) {
        Paddock__Config__TenantsEntry *asked = config->tenants[i];
        const char *plan = asked->value->plan;
        if (*plan && !directory_plan(directory, plan) &&
            !map_find(config->plans, config->n_plans, plan))
            return changes_no_such_plan(plan, err) ||
                   error_prefix(err, "tenants.%s.plan", asked->key);
        if (!check_shared_routes(directory, config, asked->value, err))
            return error_prefix(err, "tenants.%s", asked->key);

        const Tenant *tenant = directory_tenant(directory, asked->key);
        if (tenant && !directory_check_alive(tenant, err))
            return error_prefix(err, "tenants.%s", asked->key);
        compare_entry(arena, changes, tenants, asked, tenant ? tenant->own : NULL);
    }
    return true;
}

bool changes_find(const Work *work, Arena *arena, const Paddock__Config *config,
                  Paddock__ApplyReply *changes, Error *err)
{
    changes->before = message_new(arena, config);
    changes->after = message_new(arena, config);
    compare_prices(work->directory, arena, config, changes);
    compare_models(work, arena, config->prices, changes);
    compare_own(work->directory, arena, config, changes);
    return compare_plans(work->directory, arena, config, changes, err) &&
           compare_tenants(work->directory, arena, config, changes, err);
}
