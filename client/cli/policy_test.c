/* paddock policy test: a file of cases against a configuration's rules, with no broker. */
#include "client/cli/command.h"
#include "client/cli/config_file.h"
#include "client/cli/policy_case.h"
#include "client/cli/print.h"
#include "proto/keys/keys.h"
#include "proto/rules/map.h"
#include "proto/rules/settings.h"

#define NOTHING_TESTED "no case was tested"

typedef struct {
    const Paddock__PolicyCase *one;
    const char *tenant; /* its document's */
    guint document;
    int place; /* in its document's `cases`; -1 if it is the document */
    CaseResult result;
} Case;

typedef struct {
    Invocation *invocation;
    MessageFile file;
    GArray *cases;
    const char *tenant;                 /* of the latest document that has no cases */
    const Paddock__PolicyCases *source; /* the document that has `config` or `rules` */
    const Paddock__Config *config;
    GHashTable *tenants; /* a name -> CaseTenant */
} Suite;

static void tenant_free(void *tenant)
{
    policy_free((Policy *)((CaseTenant *)tenant)->policy);
    g_free(tenant);
}

static void suite_clear(Suite *suite)
{
    message_file_clear(&suite->file);
    g_array_unref(suite->cases);
    g_hash_table_unref(suite->tenants);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Suite, suite_clear)

static bool add_group(Suite *suite, json_object *tree, guint document, Error *err)
{
    Paddock__PolicyCases *group = NULL;
    if (!mapping_from_json(suite->invocation->arena, &paddock__policy_cases__descriptor, tree,
                           &group, err) ||
        !policy_check(group->rules, group->n_rules, err))
        return false;
    bool has_rules = json_object_object_get_ex(tree, "rules", NULL);
    if ((*group->config != '\0') + has_rules + (suite->source != NULL) > 1)
        return error_set(err, ERROR_INVALID, "a file may have one `config`, or else one `rules`");
    if (*group->config || has_rules)
        suite->source = group;
    if (group->n_cases == 0 && *group->tenant)
        suite->tenant = group->tenant;
    for (size_t i = 0; i < group->n_cases; i++) {
        Case item = {group->cases[i], *group->tenant ? group->tenant : suite->tenant, document,
                     (int)i};
        g_array_append_val(suite->cases, item);
    }
    return true;
}

static bool add_document(Suite *suite, json_object *tree, guint document, Error *err)
{
    static const char *const group_keys[] = {"cases", "config", "rules"};
    for (size_t i = 0; i < G_N_ELEMENTS(group_keys); i++)
        if (json_object_object_get_ex(tree, group_keys[i], NULL))
            return add_group(suite, tree, document, err);
    Case item = {NULL, suite->tenant, document, -1};
    if (!mapping_from_json(suite->invocation->arena, &paddock__policy_case__descriptor, tree,
                           &item.one, err))
        return false;
    g_array_append_val(suite->cases, item);
    return true;
}

static void on_document(json_object *tree, DocumentLines *lines, void *context)
{
    Suite *suite = context;
    Error err;
    guint document = suite->file.lines->len;
    g_ptr_array_add(suite->file.lines, lines);
    if (!add_document(suite, tree, document, &err))
        message_file_fault(&suite->file, document, err.message);
}

static void on_fault(int line, const Error *fault, void *context)
{
    message_file_fault_at(&((Suite *)context)->file, line, fault->message);
}

static bool read_config(Suite *suite, Error *err)
{
    Invocation *invocation = suite->invocation;
    const char *path = flags_get(invocation->flags, "config", NULL);
    if (!path && !suite->source)
        return error_set(err, ERROR_INVALID,
                         "there are no rules to test; give --config FILE, or put "
                         "`config` or `rules` in %s",
                         suite->file.name) ||
               invocation_misused(invocation);
    if (suite->source && !*suite->source->config)
        return !path ||
               error_set(err, ERROR_INVALID, "%s has its own `rules`, so leave out --config",
                         suite->file.name) ||
               invocation_misused(invocation);

    g_autofree char *folder = g_path_get_dirname(invocation->words[0]);
    if (!path)
        path = g_path_is_absolute(suite->source->config)
                   ? suite->source->config
                   : arena_printf(invocation->arena, "%s/%s", folder, suite->source->config);
    g_auto(MessageFile) file = {0};
    if (!config_file_read(&file, invocation->arena, path, NOTHING_TESTED, err))
        return false;
    suite->config = file.messages->pdata[0];
    return true;
}

static bool find_settings(const Suite *suite, const char *name,
                          const Paddock__Settings **ret_settings, Error *err)
{
    const Paddock__Config *config = suite->config;
    if (!*name && config->n_tenants != 1)
        return error_set(err, ERROR_INVALID,
                         "the configuration has %s; name one with `tenant` or --tenant",
                         print_counted((int64_t)config->n_tenants, "tenant").text);
    const Paddock__Config__TenantsEntry *own =
        *name ? map_find(config->tenants, config->n_tenants, name) : config->tenants[0];
    if (!own)
        return error_set(err, ERROR_INVALID, "tenant: the configuration has no tenant \"%.80s\"",
                         name);
    const Paddock__Config__PlansEntry *plan =
        map_find(config->plans, config->n_plans, own->value->plan);
    if (*own->value->plan && !plan)
        return error_set(err, ERROR_INVALID,
                         "tenant: %s is on the plan %s, which the configuration lacks", own->key,
                         own->value->plan);
    *ret_settings = settings_merge(suite->invocation->arena, plan ? plan->value : NULL, own->value);
    return true;
}

static bool find_tenant(Suite *suite, const Case *item, const CaseTenant **ret_tenant, Error *err)
{
    const char *name = !suite->config ? "" : *item->one->tenant ? item->one->tenant : item->tenant ?: suite->invocation->tenant ?: "";
    *ret_tenant = g_hash_table_lookup(suite->tenants, name);
    if (*ret_tenant)
        return true;
    const Paddock__Settings *settings = NULL;
    if (suite->config && !find_settings(suite, name, &settings, err))
        return false;
    CaseTenant *tenant = g_new(CaseTenant, 1);
    *tenant = (CaseTenant){settings ? policy_new(settings->rules, settings->n_rules)
                                    : policy_new(suite->source->rules, suite->source->n_rules),
                           settings, suite->config};
    g_hash_table_insert(suite->tenants, (char *)name, tenant);
    *ret_tenant = tenant;
    return true;
}

static bool decide_all(Suite *suite, Error *err)
{
    for (guint i = 0; i < suite->cases->len; i++) {
        Case *item = &g_array_index(suite->cases, Case, i);
        g_autoptr(Arena) arena = arena_new();
        const CaseTenant *tenant = NULL;
        if (find_tenant(suite, item, &tenant, err) &&
            policy_case_decide(arena, tenant, item->one, &item->result, err))
            continue;
        if (item->place >= 0)
            error_write_prefix(err, "cases[%d]", item->place);
        message_file_fault(&suite->file, item->document, err->message);
    }
    return message_file_report(&suite->file, NOTHING_TESTED, err);
}

static const char *title(Arena *arena, const Paddock__PolicyCase *one)
{
    return *one->name    ? one->name
           : *one->model ? arena_printf(arena, "model %s", one->model)
           : *one->route ? arena_printf(arena, "%s %s%s", *one->method ? one->method : "GET",
                                        one->route, one->path)
           : *one->tool  ? arena_printf(arena, "tool %s", one->tool)
           : *one->host  ? arena_printf(arena, "host %s", one->host)
                         : "a job's start";
}

static const char *by_rule(Arena *arena, const char *rule)
{
    return *rule ? arena_printf(arena, " by rule \"%s\"", rule) : "";
}

static void print_failure(const Suite *suite, const Case *item)
{
    g_autoptr(Arena) arena = arena_new();
    const Ruling *ruling = &item->result.ruling;
    int line = document_line(suite->file.lines->pdata[item->document],
                             arena_printf(arena, "cases[%d]:", item->place));
    ShortText effect = message_enum_name(&paddock__rule__effect__descriptor, (int)ruling->effect);
    ShortText risk = message_enum_name(&paddock__rule__risk__descriptor, (int)ruling->risk);
    if (suite->invocation->json) {
        g_autoptr(json_object) tree = json_object_new_object();
        json_object_object_add(tree, "line", json_object_new_int(line));
        json_object_object_add(tree, "case", mapping_to_json(&item->one->base));
        json_object_object_add(tree, "effect", json_object_new_string(effect.text));
        json_object_object_add(tree, "risk", json_object_new_string(risk.text));
        json_object_object_add(tree, "rule", json_object_new_string(ruling->rule));
        if (item->result.cause)
            json_object_object_add(tree, "cause", json_object_new_string(item->result.cause));
        print_tree(tree);
        return;
    }
    const char *why =
        item->result.cause ? arena_printf(arena, ", as %s", item->result.cause)
        : *ruling->rule    ? by_rule(arena, ruling->rule)
        : *risk.text ? arena_printf(arena, ", as no rule decides and its risk is %s", risk.text)
                     : ", as no rule decides";
    print_line("%s: line %d: %s: expected %s%s, got %s%s", suite->file.name, line,
               title(arena, item->one),
               message_enum_name(&paddock__rule__effect__descriptor, (int)item->one->expect).text,
               by_rule(arena, item->one->rule), effect.text, why);
}

static guint print_results(const Suite *suite)
{
    guint failed = 0;
    for (guint i = 0; i < suite->cases->len; i++) {
        const Case *item = &g_array_index(suite->cases, Case, i);
        const Ruling *ruling = &item->result.ruling;
        if (ruling->effect == item->one->expect &&
            (!*item->one->rule || g_str_equal(item->one->rule, ruling->rule)))
            continue;
        failed++;
        print_failure(suite, item);
    }
    guint count = suite->cases->len;
    if (suite->invocation->json)
        print_line("{\"cases\":%u,\"passed\":%u,\"failed\":%u}", count, count - failed, failed);
    else
        print_line("%s: %u passed, %u failed", print_counted(count, "case").text, count - failed,
                   failed);
    return failed;
}

static bool run_test(Invocation *invocation, Error *err)
{
    g_auto(Suite) suite = {
        invocation, .cases = g_array_new(false, false, sizeof(Case)),
        .tenants = g_hash_table_new_full(text_table_hash, g_str_equal, NULL, tenant_free)};
    const DocumentSink sink = {on_document, on_fault, &suite};
    if (!message_file_scan(&suite.file, invocation->words[0], &sink, err) ||
        !message_file_report(&suite.file, NOTHING_TESTED, err))
        return false;
    if (suite.cases->len == 0)
        return error_set(err, ERROR_INVALID, "%s holds no case", suite.file.name);
    if (!read_config(&suite, err) || !decide_all(&suite, err))
        return false;
    invocation->status = print_results(&suite) > 0;
    return true;
}

const Command command_policy_test = {
    .name = "policy test",
    .arguments = "CASES|-",
    .summary = "Check what a configuration's rules decide for a file of cases, offline",
    .details = "CASES is YAML, JSON or JSON Lines, with cases such as:\n"
               "  - {route: github, method: DELETE, path: /repos/acme/site, expect: approve}\n"
               "A case may instead have a model, a host, a tool or `job: true`; and also a name,\n"
               "tenant, user, labels, and the rule that must decide. Exits with 1 if any fails.",
    .example = "paddock policy test cases.yaml --config paddock.yaml --tenant acme",
    .flags = (const Flag[]){{"config", "FILE", "the configuration, as `apply` takes it"}, {NULL}},
    .least_words = 1,
    .most_words = 1,
    .run = run_test,
};
