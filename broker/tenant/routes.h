/* Routes as the broker keeps them: settings, and what has been spent and sent on each. */
#pragma once

#include "broker/money/pace.h"
#include "broker/tenant/directory.h"
#include "proto/rules/bounds.h"

enum {
    HOST_BYTES = 255
};

/* It lasts as long as its owner, as open calls point to it. */
typedef struct {
    char name[NAME_BYTES + 1];
    Tenant *owner;
    const Paddock__Route *settings; /* NULL once it has been removed */
    const char *provider;
    char host[HOST_BYTES + 1]; /* of its url */
    Budget budget;
    Pace pace;
    int64_t open_tokens; /* the owner's, on the route of this name, be it its own or a shared one */
} Route;

/* After the owner's settings have changed. */
void routes_refresh(Tenant *owner);

/* Makes it, with no settings, if it is missing. */
Route *routes_get(Tenant *owner, const char *name);

/* Its own route of that name, or else a shared one that it lists; or NULL. */
Route *routes_look_up(const Tenant *tenant, const char *name);

/* A route that the tenant may use now: its own, or else a shared one. Its secret exists. */
MUST_CHECK bool routes_find(const Tenant *tenant, const char *name, Route **ret_route, Error *err);

/* The tenant's one route for models; fails if it has none, or several. */
MUST_CHECK bool routes_find_metered(const Tenant *tenant, Route **ret_route, Error *err);

/* For lists of settings, which may be NULL. */
bool names_have(const Paddock__Names *names, const char *name);
