#include "broker/tenant/access.h"

#include <sodium.h>

#include "broker/tenant/secret.h"
#include "proto/rules/hosts.h"
#include "proto/rules/map.h"
#include "proto/rules/route.h"

static bool check_exists(const Tenant *tenant, const char *name, Error *err)
{
    if (!g_hash_table_contains(tenant->secrets, name))
        return error_set(
            err, ERROR_NOT_FOUND,
            "tenant %s has no secret %s; add it with `paddock secret set %s --tenant %s`",
            tenant->name, name, name, tenant->name);
    return true;
}

bool access_find_webhook(const Tenant *tenant, const char *name,
                         const Paddock__Webhook **ret_webhook, Error *err)
{
    const Paddock__Settings__WebhooksEntry *entry =
        map_find(tenant->settings->webhooks, tenant->settings->n_webhooks, name);
    if (!entry)
        return error_set(err, ERROR_NOT_FOUND,
                         "tenant %s has no webhook \"%.80s\"; add it under `webhooks`, with "
                         "`paddock apply`",
                         tenant->name, name);
    *ret_webhook = entry->value;
    return check_exists(tenant, entry->value->secret, err);
}

static bool check_secret(const Tenant *tenant, const char *name, Error *err)
{
    if (!check_exists(tenant, name, err))
        return false;
    if (!names_have(tenant->settings->reveal, name))
        return error_set(
            err, ERROR_FORBIDDEN,
            "%s may not be revealed to jobs; list it under `reveal` for tenant %s, with "
            "`paddock apply`",
            name, tenant->name);
    return true;
}

static bool is_replay(const Paddock__JobSpec *spec)
{
    return spec->lineage && spec->lineage->replay;
}

bool access_check(const Tenant *tenant, const Paddock__JobSpec *spec, Error *err)
{
    if (is_replay(spec))
        return true;
    Route *route = NULL;
    const Paddock__Names *hosts = tenant->settings->hosts;
    for (size_t i = 0; i < spec->n_secrets; i++)
        if (!check_secret(tenant, spec->secrets[i], err))
            return error_prefix(err, "secrets");
    for (size_t i = 0; i < spec->n_routes; i++)
        if (!routes_find(tenant, spec->routes[i], &route, err))
            return error_prefix(err, "routes");
    for (size_t i = 0; i < spec->n_hosts; i++)
        if (!hosts || !hosts_cover(hosts->names, hosts->n_names, spec->hosts[i]))
            return error_set(
                err, ERROR_FORBIDDEN,
                "hosts: %s is not among the `hosts` of tenant %s; add it with `paddock "
                "apply`",
                spec->hosts[i], tenant->name);
    return true;
}

static bool add_value(const Tenant *tenant, char *name, Arena *arena, Paddock__SecretBundle *bundle,
                      Error *err)
{
    if (!check_secret(tenant, name, err))
        return true;
    Paddock__SecretBundle__Value *value = message_new(arena, secret_bundle__value);
    value->name = name;
    message_append(arena, bundle, values, value);
    return secret_open(tenant, name, arena, &value->value, err);
}

static Paddock__SecretBundle__Destination *add_destination(const Route *route, Arena *arena,
                                                           Paddock__SecretBundle *bundle)
{
    const Paddock__Route *settings = route->settings;
    Paddock__SecretBundle__Destination *destination =
        message_new(arena, secret_bundle__destination);
    destination->name = (char *)route->name;
    destination->route = message_new(arena, route);
    destination->route->url = settings->url;
    destination->route->api = settings->api;
    destination->route->ca = settings->ca;
    destination->route->header = (char *)route_header(settings);
    destination->route->provider = (char *)route->provider;
    message_append(arena, bundle, routes, destination);
    return destination;
}

static bool add_route(const Tenant *tenant, const char *name, Arena *arena,
                      Paddock__SecretBundle *bundle, Error *err)
{
    Route *route = NULL;
    if (!routes_find(tenant, name, &route, err))
        return true;
    Bytes *secret = &add_destination(route, arena, bundle)->secret;
    return !*route->settings->secret ||
           secret_open(route->owner, route->settings->secret, arena, secret, err);
}

/* A replay's program must find its variables and routes, and nothing behind them. */
static void add_blanks(const Tenant *tenant, const Paddock__JobSpec *spec, Arena *arena,
                       Paddock__SecretBundle *bundle)
{
    for (size_t i = 0; i < spec->n_secrets; i++) {
        Paddock__SecretBundle__Value *value = message_new(arena, secret_bundle__value);
        value->name = spec->secrets[i];
        value->hidden = true;
        /* The checkpoint that it starts from may hold the value. */
        Error gone;
        if (!check_exists(tenant, value->name, &gone) ||
            !secret_open(tenant, value->name, arena, &value->value, &gone))
            value->value = (Bytes){0};
        message_append(arena, bundle, values, value);
    }
    for (size_t i = 0; i < spec->n_routes; i++) {
        const Route *route = routes_look_up(tenant, spec->routes[i]);
        if (route)
            add_destination(route, arena, bundle);
    }
}

static void wipe(Bytes bytes)
{
    if (bytes.len > 0)
        sodium_memzero(bytes.data, bytes.len);
}

bool access_seal(const Tenant *tenant, const Commit *commit, const Paddock__JobSpec *spec,
                 uint64_t lease, const Key *worker, Bytes *ret_sealed, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Paddock__SecretBundle bundle = PADDOCK__SECRET_BUNDLE__INIT;
    bundle.lease = lease;
    bundle.expires_at_us = commit->now_us + SEALED_LIFE_US;
    bool opened = true;
    if (is_replay(spec))
        add_blanks(tenant, spec, arena, &bundle);
    for (size_t i = 0; opened && !is_replay(spec) && i < spec->n_secrets; i++)
        opened = add_value(tenant, spec->secrets[i], arena, &bundle, err);
    for (size_t i = 0; opened && !is_replay(spec) && i < spec->n_routes; i++)
        opened = add_route(tenant, spec->routes[i], arena, &bundle, err);
    if (opened) {
        Bytes plain = message_pack(arena, &bundle.base);
        *ret_sealed = key_seal(commit->arena, worker, plain);
        wipe(plain);
    }
    for (size_t i = 0; i < bundle.n_values; i++)
        wipe(bundle.values[i]->value);
    for (size_t i = 0; i < bundle.n_routes; i++)
        wipe(bundle.routes[i]->secret);
    return opened;
}

int64_t access_revision(const Tenant *tenant)
{
    return tenant->revision + directory_operator(tenant->directory)->revision;
}
