#include "client/cli/policy_case.h"

#include <string.h>

#include "proto/rules/hosts.h"
#include "proto/rules/map.h"
#include "proto/rules/route.h"
#include "proto/rules/target.h"

#define KIND(name) PADDOCK__APPROVAL__KIND__##name

enum {
    HTTPS_PORT = 443
};

typedef struct {
    Arena *arena;
    const CaseTenant *tenant;
    const Paddock__PolicyCase *one;
    Deed deed;
    const char *refusal;
} Trial;

static bool check_shape(const Paddock__PolicyCase *one, Error *err)
{
    bool is_call = *one->route || *one->model;
    if (!one->expect)
        return error_set(err, ERROR_INVALID, "a case needs `expect`: permit, approve or forbid");
    if (!is_call && (*one->method || *one->path))
        return error_set(err, ERROR_INVALID, "a case with a method or a path needs its `route`");
    return is_call + (*one->host && !is_call) + (*one->tool != '\0') + (one->job != 0) == 1 ||
           error_set(err, ERROR_INVALID,
                     "a case is about just one of: a call (`route` or `model`), a `host`, a "
                     "`tool`, or a job's start (`job: true`)");
}

static bool read_labels(Trial *trial, Error *err)
{
    const Paddock__PolicyCase *one = trial->one;
    Paddock__JobSpec__LabelsEntry **labels =
        arena_array(trial->arena, Paddock__JobSpec__LabelsEntry *, one->n_labels);
    for (size_t i = 0; i < one->n_labels; i++) {
        labels[i] = message_new(trial->arena, job_spec__labels_entry);
        labels[i]->key = one->labels[i]->key;
        labels[i]->value = one->labels[i]->value;
    }
    trial->deed.labels = labels;
    trial->deed.label_count = one->n_labels;
    return map_sort(labels, one->n_labels, err) || error_prefix(err, "labels");
}

/* In lower case, and without brackets or a last dot, as the proxy asks for it. */
static bool split_host(Arena *arena, const char *url, const char **ret_host, int *ret_port)
{
    g_autofree char *host = NULL;
    if (!g_uri_split_network(url, G_URI_FLAGS_ENCODED, NULL, &host, ret_port, NULL))
        return false;
    g_autofree char *lower =
        g_ascii_strdown(host, (gssize)strlen(host) - g_str_has_suffix(host, "."));
    *ret_host = arena_strdup(arena, lower);
    return true;
}

static bool read_host(Trial *trial, int *ret_port, Error *err)
{
    const char *given = trial->one->host;
    if (strpbrk(given, "/@?#") ||
        !split_host(trial->arena, arena_printf(trial->arena, "tcp://%s", given), &trial->deed.host,
                    ret_port))
        return error_set(err, ERROR_INVALID, "host: write NAME or NAME:PORT, not \"%.80s\"", given);
    return host_name_check(trial->deed.host, err) || error_prefix(err, "host");
}

static bool prepare_connection(Trial *trial, Error *err)
{
    int port = 0;
    trial->deed.kind = KIND(HOST);
    if (!read_host(trial, &port, err))
        return false;
    const Paddock__Settings *settings = trial->tenant->settings;
    if (settings &&
        (!settings->hosts ||
         hosts_decide(settings->hosts->names, settings->hosts->n_names, trial->deed.host,
                      port < 0 ? HTTPS_PORT : (unsigned)port) == HOST_DENIED))
        trial->refusal = "the tenant's `hosts` do not have it";
    return true;
}

static const Paddock__Route *find_route(const CaseTenant *tenant, const char *name)
{
    const Paddock__Settings *settings = tenant->settings;
    const Paddock__Settings__RoutesEntry *own =
        map_find(settings->routes, settings->n_routes, name);
    if (own)
        return own->value;
    const Paddock__Config__RoutesEntry *shared =
        map_find(tenant->config->routes, tenant->config->n_routes, name);
    for (size_t i = 0; shared && settings->shared_routes && i < settings->shared_routes->n_names;
         i++)
        if (g_str_equal(settings->shared_routes->names[i], name))
            return shared->value;
    return NULL;
}

static bool read_route(Trial *trial, const Paddock__Route **ret_route, Error *err)
{
    const Paddock__PolicyCase *one = trial->one;
    int port = 0;
    if (!trial->tenant->settings)
        return !*one->host || read_host(trial, &port, err);
    if (!*one->route)
        return error_set(err, ERROR_INVALID, "model: a call to a model needs its `route`");
    if (*one->host)
        return error_set(err, ERROR_INVALID, "host: leave it out; the route's url gives it");
    const Paddock__Route *route = *ret_route = find_route(trial->tenant, one->route);
    if (!route)
        return error_set(err, ERROR_INVALID,
                         "route: the configuration gives the tenant no route \"%.80s\"",
                         one->route);
    if (*one->model && !route_is_metered(route))
        return error_set(err, ERROR_INVALID, "model: the route %s has no `api` of a model provider",
                         one->route);
    return split_host(trial->arena, route->url, &trial->deed.host, &port) ||
           error_set(err, ERROR_INVALID, "route: the url of %s has no host", one->route);
}

/* What the gateway would refuse is forbidden whatever the rules say. */
static void read_target(Trial *trial, const Paddock__Route *route)
{
    Error fault;
    Target target = {"", ""};
    Deed *deed = &trial->deed;
    if (!target_parse(trial->arena, trial->one->path, &target, &fault) ||
        (route && route->api == API(GIT) &&
         !target_check_git(&target, deed->method, &deed->writes, &fault)))
        trial->refusal = arena_strdup(trial->arena, fault.message);
    deed->path = target.path;
}

static bool prepare_call(Trial *trial, Error *err)
{
    const Paddock__PolicyCase *one = trial->one;
    const Paddock__Route *route = NULL;
    g_autofree char *method = g_ascii_strup(*one->method  ? one->method
                                            : *one->model ? "POST"
                                                          : "GET",
                                            -1);
    if (!http_is_token(method))
        return error_set(err, ERROR_INVALID, "method: \"%.40s\" is not one method", one->method);
    if (*one->path && !strchr("/?", *one->path))
        return error_set(err, ERROR_INVALID, "path: it starts with a slash, below the route's url");
    if (!read_route(trial, &route, err))
        return false;

    Deed *deed = &trial->deed;
    deed->kind = KIND(CALL);
    deed->route = one->route;
    deed->method = arena_strdup(trial->arena, method);
    deed->model = *one->model ? one->model : NULL;
    deed->writes =
        !deed->model && !g_strv_contains((const char *[]){"GET", "HEAD", "OPTIONS", NULL}, method);
    read_target(trial, route);
    /* Any other POST on such a route is a model call, or is refused whatever the rules say. */
    if (route && route_is_metered(route) && !deed->model && g_str_equal(method, "POST") &&
        !route_allows(route, "path", deed->path))
        return error_set(err, ERROR_INVALID,
                         "a POST on %s needs its `model`, unless the route's `allow` has the path",
                         one->route);
    if (g_strv_contains((const char *[]){"TRACE", "TRACK", "CONNECT", NULL}, method))
        trial->refusal = "no route carries that method";
    return true;
}

bool policy_case_decide(Arena *arena, const CaseTenant *tenant, const Paddock__PolicyCase *one,
                        CaseResult *ret_result, Error *err)
{
    Trial trial = {
        arena,
        tenant,
        one,
        {one->job ? KIND(JOB) : KIND(TOOL), one->user, .tool = *one->tool ? one->tool : NULL}};
    if (!check_shape(one, err) || !read_labels(&trial, err))
        return false;
    if (*one->route || *one->model ? !prepare_call(&trial, err)
                                   : *one->host && !prepare_connection(&trial, err))
        return false;
    *ret_result = (CaseResult){policy_decide(tenant->policy, &trial.deed), trial.refusal};
    if (trial.refusal) {
        ret_result->ruling.effect = EFFECT(FORBID);
        ret_result->ruling.rule = "";
    }
    return true;
}
