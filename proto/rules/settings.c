#include "proto/rules/settings.h"

#include <string.h>

#include "proto/rules/bounds.h"
#include "proto/rules/cron.h"
#include "proto/rules/hosts.h"
#include "proto/rules/job_spec.h"
#include "proto/rules/limits.h"
#include "proto/rules/map.h"
#include "proto/rules/markup.h"
#include "proto/rules/names.h"
#include "proto/rules/patterns.h"
#include "proto/rules/policy.h"
#include "proto/rules/prices.h"
#include "proto/rules/route.h"
#include "proto/rules/webhook.h"

#define LONGEST_APPROVAL_US (30 * DAY_US)
#define LONGEST_RETENTION_US (18250 * DAY_US)

enum {
    ROLE_NAME_BYTES = 63,
    MOST_WEIGHT = 1000000,
    MOST_RUNNING = 1000000,
    MOST_QUEUED = 1000000000
};

static bool check_money(const char *field, const Paddock__Money *money, Error *err)
{
    Money amount = 0;
    return !money || money_parse(money->dollars, &amount, err) || error_prefix(err, "%s", field);
}

static bool check_range(const char *field, const Paddock__Count *count, int least, int most,
                        Error *err)
{
    return !count || (count->value >= least && count->value <= most) ||
           error_set(err, ERROR_INVALID, "%s must be from %d to %d", field, least, most);
}

static bool check_names(const char *field, const Paddock__Names *names,
                        bool (*check)(const char *name, Error *err), Error *err)
{
    for (size_t i = 0; names && i < names->n_names; i++)
        if (!check(names->names[i], err))
            return error_prefix(err, "%s", field);
    return true;
}

static bool check_role(const char *name, Error *err)
{
    return (*name && strlen(name) <= ROLE_NAME_BYTES && !http_has_controls(name)) ||
           error_set(err, ERROR_INVALID, "a role's name is one line of 1 to %d bytes",
                     ROLE_NAME_BYTES);
}

static bool check_budget(const Paddock__Budget *budget, Error *err)
{
    return !budget || (check_money("budget.month", budget->month, err) &&
                       check_money("budget.day", budget->day, err));
}

static bool check_route(const char *name, const Paddock__Route *route, Error *err)
{
    return (name_check(name, err) && route_check(route, err) && check_budget(route->budget, err)) ||
           error_prefix(err, "routes.%.80s", name);
}

static bool check_shared_route(const char *name, const Paddock__Route *route, Error *err)
{
    return check_route(name, route, err) &&
           (route->paid_by != PADDOCK__ROUTE__PAYER__TENANT ||
            error_set(
                err, ERROR_INVALID,
                "routes.%s.paid_by: a shared route is on the operator's key, so no tenant pays "
                "its provider; put it under the tenant's own `routes`",
                name));
}

static bool check_schedule(const Paddock__Schedule *schedule, Error *err)
{
    g_auto(Cron) cron = {0};
    if (!schedule || !schedule->job)
        return error_set(err, ERROR_INVALID, "a schedule needs a cron and a job");
    if (!cron_parse(schedule->cron, schedule->zone, &cron, err))
        return false;
    const Paddock__JobSpec *job = schedule->job;
    if (*job->id || *job->key || *job->tenant || job->run_at)
        return error_set(err, ERROR_INVALID,
                         "job: leave out id, key, tenant and run_at; each occurrence is a new job "
                         "of the schedule's tenant");
    return job_spec_check(schedule->job, err) || error_prefix(err, "job");
}

static bool check_map(const char *field, void *entries, size_t count, size_t most, Error *err)
{
    if (count > most)
        return error_set(err, ERROR_LIMIT, "%s: there may be %zu of them", field, most);
    return map_sort(entries, count, err) || error_prefix(err, "%s", field);
}

static bool check_schedules(const Paddock__Settings *settings, Error *err)
{
    for (size_t i = 0; i < settings->n_schedules; i++) {
        const Paddock__Settings__SchedulesEntry *entry = settings->schedules[i];
        if (!name_check(entry->key, err) || !check_schedule(entry->value, err))
            return error_prefix(err, "schedules.%.80s", entry->key);
    }
    return check_map("schedules", settings->schedules, settings->n_schedules, TENANT_SCHEDULES,
                     err);
}

static bool check_webhook(const char *name, const Paddock__Webhook *webhook, Error *err)
{
    return (name_check(name, err) && webhook_check(webhook, err)) ||
           error_prefix(err, "webhooks.%.80s", name);
}

static bool check_webhooks(const Paddock__Settings *settings, Error *err)
{
    for (size_t i = 0; i < settings->n_webhooks; i++)
        if (!check_webhook(settings->webhooks[i]->key, settings->webhooks[i]->value, err))
            return false;
    return check_map("webhooks", settings->webhooks, settings->n_webhooks, TENANT_WEBHOOKS, err);
}

static bool check_oversight(const Paddock__Settings *settings, Error *err)
{
    const Paddock__Duration *timeout = settings->approval_timeout;
    if (timeout && (timeout->micros < SECOND_US || timeout->micros > LONGEST_APPROVAL_US))
        return error_set(err, ERROR_INVALID, "approval_timeout must be from 1s to 30d");
    return policy_check(settings->rules, settings->n_rules, err) &&
           patterns_check(settings->deny, settings->n_deny, err);
}

static bool check_settings(const Paddock__Settings *settings, Error *err)
{
    if (!check_schedules(settings, err) || !check_webhooks(settings, err) ||
        !check_oversight(settings, err))
        return false;
    for (size_t i = 0; i < settings->n_routes; i++)
        if (!check_route(settings->routes[i]->key, settings->routes[i]->value, err))
            return false;
    if (!map_sort(settings->routes, settings->n_routes, err))
        return error_prefix(err, "routes");
    if (*settings->plan && !name_check(settings->plan, err))
        return error_prefix(err, "plan");
    if (!tag_check(settings->cost_center, err))
        return error_prefix(err, "cost_center");
    if (!limits_check(settings->max_limits, err))
        return error_prefix(err, "max_limits");
    if (!check_names("reveal", settings->reveal, secret_name_check, err) ||
        !check_names("shared_routes", settings->shared_routes, name_check, err) ||
        !check_names("hosts", settings->hosts, host_pattern_check, err) ||
        !check_names("database_roles", settings->database_roles, check_role, err) ||
        !check_names("report_roles", settings->report_roles, check_role, err) ||
        !check_budget(settings->budget, err) || !markup_check(settings, err))
        return false;
    if (settings->retention && (settings->retention->micros < SECOND_US ||
                                settings->retention->micros > LONGEST_RETENTION_US))
        return error_set(err, ERROR_INVALID,
                         "retention must be from 1s to %s; leave it out to keep content for ever",
                         duration_format(LONGEST_RETENTION_US).text);
    return check_range("weight", settings->weight, 1, MOST_WEIGHT, err) &&
           check_range("max_queued", settings->max_queued, 0, MOST_QUEUED, err) &&
           check_range("max_running", settings->max_running, 0, MOST_RUNNING, err);
}

static bool check_entry(Arena *arena, const char *section, const char *name,
                        Paddock__Settings **settings, Error *err)
{
    if (!*settings)
        *settings = message_new(arena, settings);
    return (name_check(name, err) && check_settings(*settings, err)) ||
           error_prefix(err, "%s.%.80s", section, name);
}

bool config_check(Arena *arena, Paddock__Config *config, Error *err)
{
    if (config->prices && !prices_check(config->prices, err))
        return false;
    for (size_t i = 0; i < config->n_routes; i++)
        if (!check_shared_route(config->routes[i]->key, config->routes[i]->value, err))
            return false;
    if (!map_sort(config->routes, config->n_routes, err))
        return error_prefix(err, "routes");
    for (size_t i = 0; i < config->n_webhooks; i++)
        if (!check_webhook(config->webhooks[i]->key, config->webhooks[i]->value, err))
            return false;
    if (!check_map("webhooks", config->webhooks, config->n_webhooks, TENANT_WEBHOOKS, err))
        return false;

    for (size_t i = 0; i < config->n_plans; i++) {
        Paddock__Config__PlansEntry *plan = config->plans[i];
        if (!check_entry(arena, "plans", plan->key, &plan->value, err))
            return false;
        if (*plan->value->plan)
            return error_set(err, ERROR_INVALID, "plans.%s.plan: only a tenant has a plan",
                             plan->key);
    }
    for (size_t i = 0; i < config->n_tenants; i++)
        if (!check_entry(arena, "tenants", config->tenants[i]->key, &config->tenants[i]->value,
                         err))
            return false;

    if (!map_sort(config->plans, config->n_plans, err))
        return error_prefix(err, "plans");
    return map_sort(config->tenants, config->n_tenants, err) || error_prefix(err, "tenants");
}

static bool merges_by_key(const ProtobufCMessageDescriptor *type)
{
    return type == &paddock__budget__descriptor || type == &paddock__limits__descriptor;
}

static void merge_map(Arena *arena, const ProtobufCFieldDescriptor *field, const void *under,
                      void *merged)
{
    void **lower = G_STRUCT_MEMBER(void **, under, field->offset);
    size_t lower_count = G_STRUCT_MEMBER(size_t, under, field->quantifier_offset);
    void ***entries = G_STRUCT_MEMBER_P(merged, field->offset);
    size_t *count = G_STRUCT_MEMBER_P(merged, field->quantifier_offset);
    void **all = arena_array(arena, void *, *count + lower_count);
    size_t total = 0;
    for (; total < *count; total++)
        all[total] = (*entries)[total];
    for (size_t i = 0; i < lower_count; i++)
        if (!map_find(*entries, *count, map_key(lower[i])))
            all[total++] = lower[i];

    Error err;
    bool unique = map_sort(all, total, &err);
    g_assert(unique);
    *entries = all;
    *count = total;
}

/* A list replaces the whole of the one under it. */
static void merge_repeated(Arena *arena, const ProtobufCFieldDescriptor *field, const void *under,
                           void *merged)
{
    size_t *count = G_STRUCT_MEMBER_P(merged, field->quantifier_offset);
    if (g_str_has_suffix(((const ProtobufCMessageDescriptor *)field->descriptor)->name, "Entry")) {
        merge_map(arena, field, under, merged);
    } else if (*count == 0) {
        *count = G_STRUCT_MEMBER(size_t, under, field->quantifier_offset);
        G_STRUCT_MEMBER(void *, merged, field->offset) =
            G_STRUCT_MEMBER(void *, under, field->offset);
    }
}

/* Every field of these messages is a list, a sorted map, or a pointer to a string or a message. */
static void *merge(Arena *arena, const ProtobufCMessage *under, const ProtobufCMessage *over)
{
    const ProtobufCMessageDescriptor *type = over->descriptor;
    void *merged = arena_copy(arena, over, type->sizeof_message);
    for (unsigned i = 0; under && i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            merge_repeated(arena, field, under, merged);
            continue;
        }
        void *lower = G_STRUCT_MEMBER(void *, under, field->offset);
        void **slot = G_STRUCT_MEMBER_P(merged, field->offset);
        if (!*slot || (field->type == PROTOBUF_C_TYPE_STRING && !*(char *)*slot))
            *slot = lower;
        else if (merges_by_key(field->descriptor))
            *slot = merge(arena, lower, *slot);
    }
    return merged;
}

Paddock__Settings *settings_merge(Arena *arena, const Paddock__Settings *plan,
                                  const Paddock__Settings *own)
{
    Paddock__Settings *merged = merge(arena, plan ? &plan->base : NULL, &own->base);
    /* A plan's next rise must not end a rate that was agreed with the tenant. */
    if (*own->markup || own->n_markup_from > 0) {
        merged->markup = own->markup;
        merged->markup_from = own->markup_from;
        merged->n_markup_from = own->n_markup_from;
    }
    return merged;
}
