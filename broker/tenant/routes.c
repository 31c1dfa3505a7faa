#include "broker/tenant/routes.h"

#include "proto/rules/route.h"

Route *routes_get(Tenant *owner, const char *name)
{
    Route *route = g_hash_table_lookup(owner->routes, name);
    if (!route) {
        route = g_new0(Route, 1);
        g_strlcpy(route->name, name, sizeof route->name);
        route->owner = owner;
        budget_set_limits(&route->budget, NULL);
        g_hash_table_insert(owner->routes, route->name, route);
    }
    return route;
}

static Rate rate_of(const char *text)
{
    Error ignored;
    Rate rate;
    return *text && rate_parse(text, &rate, &ignored) ? rate : (Rate){0};
}

static void forget_settings(G_GNUC_UNUSED void *name, void *route, G_GNUC_UNUSED void *context)
{
    ((Route *)route)->settings = NULL;
}

void routes_refresh(Tenant *owner)
{
    g_hash_table_foreach(owner->routes, forget_settings, NULL);
    for (size_t i = 0; i < owner->settings->n_routes; i++) {
        Route *route = routes_get(owner, owner->settings->routes[i]->key);
        route->settings = owner->settings->routes[i]->value;
        route->provider = route_provider(route->settings);
        g_autofree char *host = NULL;
        g_uri_split_network(route->settings->url, G_URI_FLAGS_ENCODED, NULL, &host, NULL, NULL);
        g_strlcpy(route->host, host ?: "", sizeof route->host);
        budget_set_limits(&route->budget, route->settings->budget);
        pace_set(&route->pace, rate_of(route->settings->rate),
                 rate_of(route->settings->token_rate));
    }
}

bool names_have(const Paddock__Names *names, const char *name)
{
    for (size_t i = 0; names && i < names->n_names; i++)
        if (g_str_equal(names->names[i], name))
            return true;
    return false;
}

static Route *find_in(const Tenant *owner, const char *name)
{
    Route *route = g_hash_table_lookup(owner->routes, name);
    return route && route->settings ? route : NULL;
}

Route *routes_look_up(const Tenant *tenant, const char *name)
{
    Route *route = find_in(tenant, name);
    if (!route && names_have(tenant->settings->shared_routes, name))
        route = find_in(directory_operator(tenant->directory), name);
    return route;
}

bool routes_find(const Tenant *tenant, const char *name, Route **ret_route, Error *err)
{
    Route *route = *ret_route = routes_look_up(tenant, name);
    if (!route)
        return error_set(err, ERROR_NOT_FOUND,
                         "tenant %s has no route \"%.80s\"; add it under `routes` or "
                         "`shared_routes`, with `paddock apply`",
                         tenant->name, name);

    bool shared = route->owner != tenant;
    if (shared && tenant->budget.day.limit == ACCOUNT_UNLIMITED &&
        tenant->budget.month.limit == ACCOUNT_UNLIMITED)
        return error_set(err, ERROR_FORBIDDEN,
                         "tenant %s needs a `budget` to use the shared route %s", tenant->name,
                         name);
    const char *secret = route->settings->secret;
    if (*secret && !g_hash_table_contains(route->owner->secrets, secret))
        return error_set(err, ERROR_NOT_FOUND,
                         "route %s lacks its secret; add it with `paddock secret set %s %s%s`",
                         name, secret, shared ? "--shared" : "--tenant ", route->owner->name);
    return true;
}

static void note_if_metered(const Tenant *tenant, const char *name, GPtrArray *found)
{
    Route *route = routes_look_up(tenant, name);
    if (route && route_is_metered(route->settings) && !g_ptr_array_find(found, route->name, NULL))
        g_ptr_array_add(found, route->name);
}

bool routes_find_metered(const Tenant *tenant, Route **ret_route, Error *err)
{
    const Paddock__Settings *settings = tenant->settings;
    g_autoptr(GPtrArray) found = g_ptr_array_new_null_terminated(1, NULL, true);
    for (size_t i = 0; i < settings->n_routes; i++)
        note_if_metered(tenant, settings->routes[i]->key, found);
    for (size_t i = 0; settings->shared_routes && i < settings->shared_routes->n_names; i++)
        note_if_metered(tenant, settings->shared_routes->names[i], found);
    if (found->len == 1)
        return routes_find(tenant, found->pdata[0], ret_route, err);
    if (found->len == 0)
        return error_set(err, ERROR_NOT_FOUND,
                         "tenant %s has no route to a model; add one with `paddock apply`",
                         tenant->name);
    g_autofree char *names = g_strjoinv(", ", (char **)found->pdata);
    return error_set(err, ERROR_INVALID, "name one of %s", names);
}
