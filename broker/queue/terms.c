#include "broker/queue/terms.h"

#include <string.h>

#include "broker/money/tariff.h"
#include "proto/rules/route.h"

enum {
    MOST_CHOICES = 128,
    SUMMARY_PART_CHARACTERS = 200
};

#define KIND(name) PADDOCK__CALL_OPEN__KIND__##name

const Paddock__JobSpec *terms_access(Attempt *attempt)
{
    if (attempt->access)
        return attempt->access;
    Error ignored;
    g_autoptr(Arena) scratch = arena_new();
    Paddock__JobSpec access = PADDOCK__JOB_SPEC__INIT;
    Paddock__JobSpec *spec = NULL;
    if (job_brief(attempt->job, scratch, &spec, &ignored)) {
        access.n_routes = attempt->job->is_replay ? 0 : spec->n_routes;
        access.routes = spec->routes;
        access.n_hosts = attempt->job->is_replay ? 0 : spec->n_hosts;
        access.hosts = spec->hosts;
        access.user = spec->user;
        access.n_labels = spec->n_labels;
        access.labels = spec->labels;
    }
    attempt->arena = attempt->arena ? attempt->arena : arena_new();
    return attempt->access = message_copy(attempt->arena, &access.base);
}

/* The job chose this text, so it must not pass for another field of the row. */
static void add_part(GString *summary, const char *name, const char *value)
{
    g_autofree char *start = g_strndup(value, SUMMARY_PART_CHARACTERS);
    g_string_append_printf(summary, "%s%s=", summary->len > 0 ? " " : "", name);
    g_string_append_uri_escaped(summary, start, "/:@%+,", false);
}

static const char *summarise(Arena *arena, const Paddock__CallOpen *open)
{
    g_autoptr(GString) summary = g_string_sized_new(SUMMARY_PART_CHARACTERS);
    add_part(summary, "route", open->route);
    add_part(summary, "access", open->writes ? "write" : "read");
    add_part(summary, "method", open->method);
    add_part(summary, "path", open->path);
    if (open->bounds)
        add_part(summary, "model", open->bounds->model);
    return arena_strdup(arena, summary->str);
}

static bool find_route(RouteCall *call, const char *name, Error *err)
{
    const Paddock__JobSpec *access = terms_access(call->attempt);
    for (size_t i = 0; i < access->n_routes; i++)
        if (g_str_equal(access->routes[i], name))
            return routes_find(call->attempt->job->tenant, name, &call->route, err);
    return error_set(err, ERROR_FORBIDDEN, "the job has no route \"%.80s\"; list it under `routes`",
                     name);
}

static bool need_allowed(const Route *route, const char *kind, const char *name, const char *why,
                         Error *err)
{
    return route_allows(route->settings, kind, name) ||
           error_set(err, ERROR_FORBIDDEN,
                     "%s; to let it pass, add \"%s%s%.200s\" to `allow` of route %s", why,
                     kind ? kind : "", kind ? ":" : "", name, route->name);
}

/* A model that is allowed without a price has its tokens counted, and they cost nothing. */
static bool find_price(RouteCall *call, const Paddock__ModelBounds *bounds, int32_t today,
                       Error *err)
{
    const Route *route = call->route;
    Paddock__Hold *terms = call->terms;
    if (!*bounds->model || strlen(bounds->model) > MODEL_NAME_BYTES)
        return error_set(err, ERROR_INVALID, "the request must name a model");
    terms->model = arena_strdup(call->arena, bounds->model);
    terms->asked_tier = arena_strdup(call->arena, bounds->tier);
    terms->price = price_book_find(route->owner->directory->models, route->provider, bounds->model,
                                   today, call->arena);
    if (!terms->price) {
        terms->price = message_new(call->arena, model_price);
        return need_allowed(route, "model", bounds->model,
                            arena_printf(call->arena,
                                         "the model %s has no price; set one under "
                                         "prices.models, or run `paddock price import`",
                                         bounds->model),
                            err);
    }
    terms->price->n_aliases = 0;
    if (bounds->choices > 0 && !terms->price->output)
        return error_set(err, ERROR_FORBIDDEN, "the price of the model %s has no `output`",
                         bounds->model);
    return tariff_knows_tier(terms->price, bounds->tier) ||
           need_allowed(route, "tier", bounds->tier, "the model has no price in that service tier",
                        err);
}

static bool bound_input(RouteCall *call, const Paddock__ModelBounds *bounds, Error *err)
{
    const Paddock__ModelPrice *price = call->terms->price;
    Ask *ask = &call->ask;
    if (bounds->fills_context && !price->context && price->input)
        return error_set(err, ERROR_FORBIDDEN,
                         "only the context window bounds this request's input; give the price of "
                         "the model %s a `context`",
                         bounds->model);
    ask->input = CLAMP(bounds->input, 0, MOST_TOKENS);
    /* A call with no output may be a batch of embeddings, each with a window of its own. */
    int64_t window =
        price->context ? MAX(price->context->value, MIN(bounds->window, MOST_TOKENS)) : ask->input;
    if (bounds->fills_context || (bounds->choices > 0 && ask->input > window))
        ask->input = window;
    ask->can_count = bounds->can_count;

    TokenRates rates = tariff_dearest(price, bounds->tier, ask->input);
    TokenKind dearest_kind = TOKEN_CACHE_READ + bounds->cache_write;
    for (TokenKind kind = 0; kind <= dearest_kind; kind++)
        ask->input_rate = MAX(ask->input_rate, rates.per_million[kind]);
    ask->output_rate = rates.per_million[TOKEN_OUTPUT];
    return true;
}

static bool bound_output(RouteCall *call, const Paddock__ModelBounds *bounds, Error *err)
{
    const Paddock__Count *largest = call->terms->price->max_output;
    Ask *ask = &call->ask;
    if (bounds->choices > MOST_CHOICES || bounds->output_cap < 0 || bounds->thinking_budget < 0)
        return error_set(err, ERROR_INVALID,
                         "the request's number of answers or its cap is out of range");
    if (bounds->choices == 0)
        return true;

    bool stated = bounds->output_cap > 0;
    int64_t thinking = MIN(bounds->thinking_budget, MOST_TOKENS);
    ask->choices = bounds->choices;
    ask->cap = stated    ? MIN(bounds->output_cap, MOST_TOKENS)
               : largest ? largest->value
                         : USUAL_CAP_TOKENS + thinking;
    ask->floor = stated && call->attempt->job->is_call ? ask->cap
                                                       : MIN(CAP_FLOOR_TOKENS + thinking, ask->cap);
    call->must_state_cap = !stated && !largest;
    return true;
}

bool terms_set(RouteCall *call, const Paddock__CallOpen *open, int32_t today, Error *err)
{
    call->summary = summarise(call->arena, open);
    if (*open->refusal)
        return error_set(err, ERROR_FORBIDDEN, "the worker has refused the call");
    if (!find_route(call, open->route, err))
        return false;

    const Route *route = call->route;
    Paddock__Hold *terms = call->terms;
    terms->route = arena_strdup(call->arena, route->name);
    call->deed = (Deed){
        KIND_OF(CALL),
        .route = route->name,
        .method = arena_strdup(call->arena, open->method),
        .path = arena_strdup(call->arena, *open->unmasked_path ? open->unmasked_path : open->path),
        .writes = open->writes,
        .model = open->bounds ? arena_strdup(call->arena, open->bounds->model) : NULL};
    call->shown_path = arena_strdup(call->arena, open->path);
    terms->shared = route->owner != call->attempt->job->tenant;
    terms->tenant_paid = route->settings->paid_by == PADDOCK__ROUTE__PAYER__TENANT;
    terms->provider = arena_strdup(call->arena, route->provider);
    call->ask.flat = amount_of(route->settings->price, 0);
    terms->flat_price = call->ask.flat > 0 ? message_money(call->arena, call->ask.flat) : NULL;

    if (open->kind == KIND(UNKNOWN_PATH) &&
        !need_allowed(route, "path", open->path, "Paddock cannot meter that path", err))
        return false;
    for (size_t i = 0; i < open->n_needs; i++)
        if (!need_allowed(route, NULL, open->needs[i]->name, open->needs[i]->why, err))
            return false;
    if (open->kind != KIND(MODEL))
        return true;
    if (!open->bounds)
        return error_set(err, ERROR_INVALID, "a model call needs its bounds");
    return find_price(call, open->bounds, today, err) && bound_input(call, open->bounds, err) &&
           bound_output(call, open->bounds, err);
}
