#include "broker/api/tenants.h"

#include "broker/api/api.h"
#include "broker/queue/attempt.h"
#include "broker/tenant/chain.h"
#include "proto/rules/cron.h"

void tenants_drop_content(Paddock__Settings *settings)
{
    for (size_t i = 0; i < settings->n_schedules; i++)
        settings->schedules[i]->value->job = NULL;
    for (size_t i = 0; i < settings->n_webhooks; i++)
        settings->webhooks[i]->value->url = "";
}

static void show_next_run(Arena *arena, const Paddock__Settings__SchedulesEntry *schedule,
                          int64_t now_us, Paddock__Tenant *view)
{
    Error ignored;
    g_auto(Cron) cron = {0};
    if (!cron_parse(schedule->value->cron, schedule->value->zone, &cron, &ignored))
        return;
    Paddock__Tenant__NextRunsEntry *next = message_new(arena, tenant__next_runs_entry);
    next->key = schedule->key;
    next->value = message_time(arena, cron_next(&cron, now_us));
    message_append(arena, view, next_runs, next);
}

Paddock__Tenant *tenants_show(const Work *work, const Call *call, const Tenant *tenant)
{
    Arena *arena = call->arena;
    Paddock__Tenant *view = message_new(arena, tenant);
    view->name = tenant->name;
    view->state = tenant->state;
    view->settings = tenant->settings;
    if (call->holder->role != ROLE(ADMIN)) {
        view->settings = message_copy(arena, &tenant->settings->base);
        tenants_drop_content(view->settings);
    }
    for (size_t i = 0; i < tenant->settings->n_schedules; i++)
        show_next_run(arena, tenant->settings->schedules[i], work->commit->now_us, view);
    view->created_at = message_time(arena, tenant->created_at_us);
    return view;
}

static bool tenant_list(Work *work, Call *call, G_GNUC_UNUSED Error *err)
{
    Paddock__TenantListReply reply = PADDOCK__TENANT_LIST_REPLY__INIT;
    const Tenant *tenant = NULL;
    for (int64_t id = 1; (tenant = directory_tenant_at(work->directory, id)); id++)
        if (handler_reaches(call, tenant))
            message_append(call->arena, &reply, tenants, tenants_show(work, call, tenant));
    return call_reply(call, &reply);
}

JobName tenants_erasure_name(const Tenant *tenant)
{
    return (JobName){.tenant = tenant->id};
}

static void halt_attempts(Work *work, const Tenant *tenant, const char *actor)
{
    GHashTableIter iterator;
    Attempt *attempt = NULL;
    g_hash_table_iter_init(&iterator, work->queue->attempts);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&attempt))
        if (attempt->job->tenant == tenant)
            attempt_stop(work->queue, work->commit, attempt, REASON(HALTED), actor);
}

static void revoke_tokens(Work *work, const Tenant *tenant, const char *actor)
{
    GHashTableIter iterator;
    Holder *holder = NULL;
    g_hash_table_iter_init(&iterator, work->directory->holders);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&holder))
        if (holder->tenant == tenant && holder->revoked_at_us == 0)
            holder_revoke(holder, work->directory, work->commit, actor);
}

/* The erasure itself is a chore. */
static bool change_state(Work *work, Call *call, Error *err)
{
    static const struct {
        TenantState state;
        const char *action;
    } switches[OP_COUNT] = {
        [OP_TENANT_RESUME] = {TENANT(ACTIVE), "tenant.resume"},
        [OP_TENANT_PAUSE] = {TENANT(PAUSED), "tenant.pause"},
        [OP_TENANT_HALT] = {TENANT(HALTED), "tenant.halt"},
        [OP_TENANT_ERASE] = {TENANT(ERASING), "tenant.erase"},
    };
    const Paddock__TenantRequest *request = call->request;
    TenantState state = switches[call->operation->id].state;
    const char *actor = call->holder->actor;
    Tenant *tenant = NULL;
    if (!handler_find_tenant(work->directory, call->holder, request->name, &tenant, err) ||
        (state != TENANT(ERASING) && !directory_check_alive(tenant, err)))
        return false;

    if (state > tenant->state || (state == TENANT(ACTIVE) && tenant->state != state)) {
        directory_set_state(tenant, state);
        AuditEntry entry = {.actor = actor,
                            .action = switches[call->operation->id].action,
                            .subject = tenant->name};
        chain_append(tenant, work->commit, entry);
        chain_append(directory_operator(work->directory), work->commit, entry);
        if (state >= TENANT(HALTED))
            halt_attempts(work, tenant, actor);
        if (state == TENANT(ERASING))
            revoke_tokens(work, tenant, actor);
    }
    return (tenant->state == TENANT(ERASING) &&
            call_park(call, tenants_erasure_name(tenant), request->wait)) ||
           call_reply(call, tenants_show(work, call, tenant));
}

const Handler api_tenant_list = {.run = tenant_list};
const Handler api_tenant_pause = {.run = change_state};
const Handler api_tenant_resume = {.run = change_state};
const Handler api_tenant_halt = {.run = change_state};
const Handler api_tenant_erase = {.run = change_state};
