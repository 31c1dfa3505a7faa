/* paddock tenant */
#include <string.h>
#include <unistd.h>

#include "client/cli/command.h"
#include "client/cli/progress.h"
#include "client/cli/table.h"
#include "common/base/units.h"
#include "proto/rules/names.h"

#define ERASE_WAIT_US (10 * SECOND_US)

static const Column columns[] = {
    {"NAME", "/name"},
    {"STATE", "/state"},
    {"PLAN", "/settings/plan"},
    {"COST CENTER", "/settings/cost_center"},
    {"MARKUP", "/markup_today"},
    {"BUDGET/MONTH", "/settings/budget/month"},
    {"BUDGET/DAY", "/settings/budget/day"},
    {"WEIGHT", "/settings/weight"},
    {"MAX RUNNING", "/settings/max_running"},
    {"RETENTION", "/settings/retention"},
    {"ROUTES", "/route_names"},
    {"HOSTS", "/settings/hosts"},
    {"NEXT RUNS", "/next_runs"},
    {"CREATED", "/created_at"},
    {NULL},
};

/* The markup that counts today: that of the latest day which has come, or else the plain one. */
static void show_markup(const Paddock__Settings *settings, json_object *tree)
{
    const ShortText today = day_format((int32_t)(g_get_real_time() / DAY_US));
    const char *markup = settings->markup, *since = "";
    for (size_t i = 0; i < settings->n_markup_from; i++) {
        const char *day = settings->markup_from[i]->key;
        if (strcmp(day, since) > 0 && strcmp(day, today.text) <= 0) {
            since = day;
            markup = settings->markup_from[i]->value;
        }
    }
    json_object_object_add(tree, "markup_today", json_object_new_string(markup));
}

/* People get the names of a tenant's routes, its own and the shared ones, in one column. */
static void print_tenants(bool json, Paddock__Tenant *const *tenants, size_t count)
{
    g_autoptr(Table) table = table_new(columns, json);
    for (size_t i = 0; i < count; i++) {
        static const Paddock__Settings none = PADDOCK__SETTINGS__INIT;
        const Paddock__Settings *settings = tenants[i]->settings ?: &none;
        g_autoptr(json_object) tree = mapping_to_json(&tenants[i]->base);
        g_autoptr(json_object) names = json_object_new_array();
        for (size_t j = 0; j < settings->n_routes; j++)
            json_object_array_add(names, json_object_new_string(settings->routes[j]->key));
        for (size_t j = 0; settings->shared_routes && j < settings->shared_routes->n_names; j++)
            json_object_array_add(names, json_object_new_string(settings->shared_routes->names[j]));
        if (!json && json_object_array_length(names) > 0)
            json_object_object_add(tree, "route_names", g_steal_pointer(&names));
        if (!json)
            show_markup(settings, tree);
        if (!json && tenants[i]->state == PADDOCK__TENANT__STATE__ACTIVE)
            json_object_object_del(tree, "state");
        table_add_tree(table, tree);
    }
}

static bool run_create(Invocation *invocation, Error *err)
{
    Paddock__TenantCreateRequest request = PADDOCK__TENANT_CREATE_REQUEST__INIT;
    request.name = invocation->words[0];
    request.plan = invocation_text(invocation, "plan");
    Paddock__Tenant *tenant = NULL;
    if (!invocation_call(invocation, "tenant_create", &request.base, &tenant, err))
        return false;
    print_tenants(invocation->json, &tenant, 1);
    return true;
}

const Command command_tenant_create = {
    .name = "tenant create",
    .arguments = "NAME",
    .summary = "Make a tenant; safe to repeat",
    .example = "paddock tenant create initech --plan trial",
    .flags = (const Flag[]){{"plan", "PLAN", "whose settings it gets"}, {NULL}},
    .least_words = 1,
    .most_words = 1,
    .run = run_create,
};

static bool run_list(Invocation *invocation, Error *err)
{
    Paddock__TenantListReply *reply = NULL;
    if (!invocation_ask(invocation, "tenant_list", &reply, err))
        return false;
    print_tenants(invocation->json, reply->tenants, reply->n_tenants);
    if (reply->n_tenants == 0 && !invocation->json)
        print_note("there are no tenants; `paddock tenant create` makes one");
    return true;
}

const Command command_tenant_list = {
    .name = "tenant list",
    .summary = "List tenants, with their plans' settings filled in",
    .example = "paddock tenant list --json",
    .run = run_list,
};

static bool change_state(Invocation *invocation, const char *operation, int64_t wait_us,
                         Paddock__Tenant **ret_tenant, Error *err)
{
    Paddock__TenantRequest request = PADDOCK__TENANT_REQUEST__INIT;
    request.name = invocation->words[0];
    request.wait = wait_us ? message_duration(invocation->arena, wait_us) : NULL;
    if (!name_check(request.name, err)) {
        invocation_misused(invocation);
        return false;
    }
    return invocation_call(invocation, operation, &request.base, ret_tenant, err);
}

static void print_state(const Invocation *invocation, const Paddock__Tenant *tenant)
{
    if (invocation->json)
        print_message(&tenant->base);
    else
        print_line("%s is %s.", tenant->name,
                   message_enum_name(&paddock__tenant__state__descriptor, tenant->state).text);
}

static bool run_change(Invocation *invocation, const char *operation, Error *err)
{
    Paddock__Tenant *tenant = NULL;
    if (!change_state(invocation, operation, 0, &tenant, err))
        return false;
    print_state(invocation, tenant);
    return true;
}

static bool run_pause(Invocation *invocation, Error *err)
{
    return run_change(invocation, "tenant_pause", err);
}

const Command command_tenant_pause = {
    .name = "tenant pause",
    .arguments = "NAME",
    .summary = "Start none of a tenant's jobs",
    .details = "Those that are running go on, and new ones wait until `tenant resume`.",
    .example = "paddock tenant pause acme",
    .least_words = 1,
    .most_words = 1,
    .run = run_pause,
};

static bool run_resume(Invocation *invocation, Error *err)
{
    return run_change(invocation, "tenant_resume", err);
}

const Command command_tenant_resume = {
    .name = "tenant resume",
    .arguments = "NAME",
    .summary = "Let a paused or halted tenant's jobs start again",
    .example = "paddock tenant resume acme",
    .least_words = 1,
    .most_words = 1,
    .run = run_resume,
};

static bool run_halt(Invocation *invocation, Error *err)
{
    return run_change(invocation, "tenant_halt", err);
}

const Command command_tenant_halt = {
    .name = "tenant halt",
    .arguments = "NAME",
    .summary = "Kill a tenant's running jobs, and start no others",
    .details = "They end as cancelled, with the reason halted. `tenant resume` ends the halt.",
    .example = "paddock tenant halt acme",
    .least_words = 1,
    .most_words = 1,
    .run = run_halt,
};

static bool confirm_erasure(Invocation *invocation, Error *err)
{
    const char *name = invocation->words[0];
    if (invocation_has(invocation, "yes"))
        return true;
    if (!isatty(STDIN_FILENO))
        return error_set(err, ERROR_INVALID,
                         "erasing a tenant cannot be undone; add --yes if you mean it") ||
               invocation_misused(invocation);
    print_note("this destroys the jobs' content, secrets, users and labels of %s, and cannot be "
               "undone",
               name);
    fputs("Type the tenant's name to go on: ", stderr);
    char typed[256];
    return (fgets(typed, sizeof typed, stdin) && g_str_equal(g_strstrip(typed), name)) ||
           error_set(err, ERROR_INVALID, "that is not its name; nothing was erased");
}

static bool run_erase(Invocation *invocation, Error *err)
{
    if (!confirm_erasure(invocation, err))
        return false;
    Paddock__Tenant *tenant = NULL;
    do {
        progress_show("erasing %s; this goes on if you leave", invocation->words[0]);
        if (!change_state(invocation, "tenant_erase", ERASE_WAIT_US, &tenant, err))
            return false;
    } while (tenant->state == PADDOCK__TENANT__STATE__ERASING);
    print_state(invocation, tenant);
    return true;
}

const Command command_tenant_erase = {
    .name = "tenant erase",
    .arguments = "NAME",
    .summary = "Halt a tenant, and destroy its key and its data",
    .details = "This cannot be undone. Its ledger and audit rows stay, and still verify. It waits\n"
               "until the tenant is erased, and is safe to repeat.",
    .example = "paddock tenant erase initech",
    .flags = (const Flag[]){{"yes", NULL, "do not ask; needed without a terminal"}, {NULL}},
    .least_words = 1,
    .most_words = 1,
    .run = run_erase,
};
