#include <criterion/criterion.h>

#include "proto/rules/settings.h"
#include "tests/unit/policy_rig.h"

TestSuite(policy, .timeout = 60);

static void expect_ruling(const char *rules, Deed deed, const char *expected)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Policy) policy = policy_from(rules);
    const char *ruling = ruling_text(arena, policy, &deed);
    cr_expect_str_eq(ruling, expected, "%s on %s %.200s: %s", rules, deed.method ?: "",
                     deed.path ?: "", ruling);
}

static Effect effect_on(const char *effect, const char *pattern, const char *path)
{
    g_autofree char *rule = g_strdup_printf("{'effect': '%s', 'path': '%s'}", effect, pattern);
    g_autoptr(Policy) policy = policy_from(rule);
    Deed deed = call_deed(g_str_equal(effect, "permit") ? "POST" : "GET", path);
    return policy_decide(policy, &deed).effect;
}

Test(policy, without_rules_reads_pass_writes_do_not_and_a_delete_needs_an_approver)
{
    expect_ruling("", call_deed("GET", "/a"), "permit read");
    expect_ruling("", (Deed){DEED(CALL), .method = "POST", .model = "gpt-4o"}, "permit read");
    expect_ruling("", call_deed("POST", "/a"), "forbid write");
    expect_ruling("", call_deed("DELETE", "/a"), "approve destructive");
    expect_ruling("", (Deed){DEED(CALL), .method = "delete"}, "approve destructive");
    expect_ruling("", (Deed){DEED(TOOL), .tool = "shell"}, "forbid write");
    expect_ruling("", (Deed){DEED(HOST), .host = "pypi.org"}, "permit read");
    expect_ruling("", (Deed){DEED(JOB)}, "permit read");
}

Test(policy, forbid_beats_approve_which_beats_permit)
{
    const char *rules = "{'name': 'all', 'effect': 'permit', 'route': 'github'},"
                        "{'name': 'also', 'effect': 'permit', 'path': '/**'},"
                        "{'name': 'ask', 'effect': 'approve', 'path': '/orgs/**'},"
                        "{'name': 'merge', 'risk': 'destructive', 'path': '/**/merge'},"
                        "{'name': 'no', 'effect': 'forbid', 'path': '/orgs/acme/**'}";
    expect_ruling(rules, call_deed("GET", "/user"), "permit read");
    expect_ruling(rules, call_deed("PUT", "/user"), "permit write: all");
    expect_ruling(rules, call_deed("DELETE", "/user"), "approve destructive");
    expect_ruling(rules, call_deed("PUT", "/pulls/1/merge"), "approve destructive: merge");
    expect_ruling(rules, call_deed("GET", "/orgs"), "approve read: ask");
    expect_ruling(rules, call_deed("PUT", "/orgs/x/merge"), "approve destructive: ask");
    expect_ruling(rules, call_deed("PUT", "/orgs/acme/merge"), "forbid destructive: no");
}

Test(policy, a_rule_with_no_name_is_cited_by_its_words)
{
    Paddock__JobSpec__LabelsEntry label = {.key = "team", .value = "search"}, *labels = &label;
    Deed deed = call_deed("PUT", "/a");
    deed.labels = &labels;
    deed.label_count = 1;
    expect_ruling("{'effect': 'permit', 'route': 'git*', 'methods': ['put', 'POST'], 'path': '/*',"
                  " 'labels': {'team': 's*'}}",
                  deed, "permit write: permit route=git* methods=POST,PUT path=/* labels.team=s*");
}

Test(policy, what_a_rule_names_says_what_it_is_about)
{
    Deed deeds[] = {
        {DEED(JOB)},
        call_deed("POST", "/a"),
        {DEED(TOOL), .tool = "shell"},
        {DEED(HOST), .host = "api.github.com"},
    };
    const char *const cases[][2] = {
        {"'effect': 'forbid', 'user': 'ann'", "JCTH"},
        {"'effect': 'approve', 'user': 'ann'", "J---"},
        {"'effect': 'permit', 'user': 'ann'", "-CT-"},
        {"'risk': 'destructive', 'user': 'ann'", "-CT-"},
        {"'effect': 'forbid', 'user': 'bob'", "----"},
        {"'effect': 'forbid', 'host': '*.github.com'", "-C-H"},
        {"'effect': 'forbid', 'host': '*.github.com', 'methods': 'POST'", "-C--"},
        {"'effect': 'approve', 'route': '*', 'user': 'ann'", "-C--"},
        {"'effect': 'approve', 'tool': '*'", "--T-"},
        {"'effect': 'forbid', 'model': '*'", "----"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *rule = g_strdup_printf("{%s}", cases[i][0]);
        g_autoptr(Policy) policy = policy_from(rule);
        char covered[] = "JCTH";
        for (size_t k = 0; k < G_N_ELEMENTS(deeds); k++) {
            deeds[k].user = "ann";
            if (!*policy_decide(policy, &deeds[k]).rule)
                covered[k] = '-';
        }
        cr_expect_str_eq(covered, cases[i][1], "%s: %s", rule, covered);
        cr_expect(policy_covers_jobs(policy) || covered[0] == '-');
        cr_expect(!policy_covers_jobs(policy) || strstr(rule, "user"));
    }
}

Test(policy, a_forbid_covers_every_reading_of_a_path_and_nothing_else)
{
    const struct {
        const char *pattern, *covered[20], *spared[8];
    } cases[] = {
        {"/orgs/**",
         {"/orgs", "/orgs/", "/ORGS/a/b", "/%256Frgs", "/%u006frgs", "/x%2F..%2Forgs",
          "/orgs;v=1/a", "/orgs.%20", "/orgs%3Fx", "/orgs%23", "/x\\..\\orgs", "/org\u017F",
          "/\uFF4Frgs", "/or\u200Cgs", "/orgs/../x", "/x%2Fy/%2e%2e/orgs", "/x/..;/orgs",
          "/orgs?a=1", "/orgs+"},
         {"", "/", "/orgsx", "/org", "/x/orgs", "/x?/orgs", "/x/y/../orgs"}},
        {"/orgs/**", {"/../v1/orgs", "/x%00", "/x%c0%afy", "orgs", "http://h/orgs", "/x\ty"}},
        {"/a/*/b", {"/a/x/b", "/a/x%2Fy/b", "/a/x\uFF0Fy/b", "/a//x/b/"}, {"/a/b", "/a/x/y/b"}},
        {"/admin/", {"/admin", "/admin//"}, {"/admin/x"}},
        {"/p/a%2Fb", {"/p/a/b", "/p/a%2fb", "/p/a%252Fb"}, {"/p/a"}},
        {"/a%2A", {"/a*", "/a%2a"}, {"/ab"}},
        {"/stra\u00DFe/caf\u00E9", {"/STRASSE/CAF%C3%89", "/strasse/cafe%CC%81"}, {"/strase/cafe"}},
        {"/**/*.pem", {"/a.pem", "/a/b/.PEM", "/a.pem."}, {"/a.pem/b", "/apem"}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (const char *const *path = cases[i].covered; *path; path++)
            cr_expect_eq(effect_on("forbid", cases[i].pattern, *path), EFFECT(FORBID), "%s", *path);
        for (const char *const *path = cases[i].spared; *path; path++)
            cr_expect_eq(effect_on("forbid", cases[i].pattern, *path), EFFECT(PERMIT), "%s", *path);
    }
}

Test(policy, a_permit_needs_every_reading_of_a_path)
{
    const struct {
        const char *pattern, *covered[8], *spared[12];
    } cases[] = {
        {"/repos/*/issues",
         {"/repos/web/issues", "/repos/a%20b.c/%69ssues", "/repos/caf%C3%A9/issues",
          "/repos/c++/issues?x=1"},
         {"/Repos/web/issues", "/repos/a%2Fb/issues", "/repos/a%252Fb/issues", "/repos/../issues",
          "/repos/.../issues", "/repos//issues", "/repos/web%3F/issues", "/repos/web;/issues",
          "/repos/web/issues/", "/repos/web/issues.", "/repos/%00/issues"}},
        {"/files/**", {"/files", "/files/", "/files/a%2Fb;c"}, {"/files/..%2Fx", "/filesx"}},
        {"/items/", {"/items/"}, {"/items"}},
        {"/p/a%2Fb/*", {"/p/a%2fb/x"}, {"/p/a/b/x", "/p/a%252Fb/x"}},
        {"/my caf\u00E9", {"/my%20caf%C3%A9"}, {"/my%20cafe"}},
        {"/", {"", "/"}, {"/a"}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (const char *const *path = cases[i].covered; *path; path++)
            cr_expect_eq(effect_on("permit", cases[i].pattern, *path), EFFECT(PERMIT), "%s", *path);
        for (const char *const *path = cases[i].spared; *path; path++)
            cr_expect_eq(effect_on("permit", cases[i].pattern, *path), EFFECT(FORBID), "%s", *path);
    }
}

Test(policy, names_are_forbidden_in_any_spelling_and_permitted_in_one)
{
    const char *rules = "{'name': 'get', 'effect': 'forbid', 'methods': 'GET', 'path': '/key'},"
                        "{'name': 'model', 'effect': 'forbid', 'model': 'kimi-*'},"
                        "{'name': 'host', 'effect': 'forbid', 'host': 'Paste.example'},"
                        "{'name': 'address', 'effect': 'forbid', 'host': '192.0.2.7'},"
                        "{'name': 'post', 'effect': 'permit', 'methods': 'POST',"
                        " 'host': 'API.github.com'},"
                        "{'name': 'tool', 'effect': 'permit', 'tool': 'read_*'}";
    expect_ruling(rules, call_deed("head", "/key"), "forbid read: get");
    expect_ruling(rules, call_deed("G%45T", "/key"), "forbid write: get");
    expect_ruling(rules, (Deed){DEED(CALL), .model = " \u212AIM\u0130-2"}, "forbid read: model");
    expect_ruling(rules, (Deed){DEED(HOST), .host = "PASTE.example."}, "forbid read: host");
    expect_ruling(rules, (Deed){DEED(HOST), .host = "::ffff:c000:207"}, "forbid read: address");
    expect_ruling(rules, call_deed("POST", "/key"), "permit write: post");
    expect_ruling(rules, call_deed("post", "/key"), "forbid write");
    expect_ruling(rules, (Deed){DEED(TOOL), .tool = "read_file"}, "permit write: tool");
    expect_ruling(rules, (Deed){DEED(TOOL), .tool = "Read_file"}, "forbid write");
}

/* A matcher that backtracks would not finish these. */
Test(policy, long_paths_are_decided_whatever_the_wildcards)
{
    const char *const pieces[] = {"a", "/a", "%25", "a/.", "\u0301\u0316", "%2Fa;"};
    const char *const patterns[] = {"/*a*a*a*a*a*a*a*a*a*a*a*b*", "/**/a/**/a/**/a/**/a/**/a/a/b"};
    for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++) {
        g_autoptr(GString) path = g_string_new("/a");
        while (path->len < 16000)
            g_string_append(path, pieces[i]);
        for (size_t k = 0; k < G_N_ELEMENTS(patterns); k++) {
            cr_expect_eq(effect_on("permit", patterns[k], path->str), EFFECT(FORBID));
            if (i < 3)
                cr_expect_eq(effect_on("forbid", patterns[k], path->str), EFFECT(PERMIT));
        }
    }
}

Test(policy, a_path_with_too_many_readings_meets_every_forbid_and_no_permit)
{
    g_autoptr(GString) path = g_string_new("/%");
    for (int i = 0; i < 200; i++)
        g_string_append(path, "25");
    cr_expect_eq(effect_on("forbid", "/orgs", path->str), EFFECT(FORBID));
    cr_expect_eq(effect_on("permit", "/**", path->str), EFFECT(FORBID));
}

Test(policy, the_version_follows_every_word_of_the_rules)
{
    const char *const rules[] = {
        "",
        "{'effect': 'forbid', 'user': 'a'}",
        "{'effect': 'permit', 'user': 'a'}",
        "{'effect': 'forbid', 'user': 'a', 'name': 'n'}",
        "{'effect': 'forbid', 'user': 'b', 'name': 'n'}",
        "{'effect': 'forbid', 'user': 'a labels.b=c'}",
        "{'effect': 'forbid', 'user': 'a', 'labels': {'b': 'c'}}",
    };
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        g_autoptr(Policy) policy = policy_from(rules[i]);
        cr_expect(g_hash_table_add(seen, g_strdup(policy_version(policy))), "%s", rules[i]);
    }
}

Test(policy, a_bad_setting_is_refused_with_what_to_write)
{
#define RULE(text) "'rules': [{'effect': 'permit', 'tool': 'a'}, {" text "}]"
#define FORBID(text) RULE("'effect': 'forbid', " text)
#define JOB(text) "'schedules': {'s': {'cron': '0 0 * * *', 'job': {" text "}}}"
    const char *const cases[][2] = {
        {RULE("'effect': 'forbid'"), "tenants.t: rules[1]: it names nothing; give it a route"},
        {RULE("'route': 'a'"), "rules[1]: it does nothing; give it an `effect`"},
        {RULE("'route': 'a', 'risk': 'read'"), "risk: a rule can only raise it"},
        {FORBID("'tool': 'a', 'path': '/a'"), "it can never match"},
        {FORBID("'tool': 'a', 'host': 'a'"), "it can never match"},
        {FORBID("'methods': 'GET, PUT'"), "methods: \"GET, PUT\" is not a method; write a list"},
        {FORBID("'methods': '*'"), "leave it out to mean all"},
        {FORBID("'path': 'https://a/b'"), "path: write what follows the route's url"},
        {FORBID("'path': '/a?b=1'"), "rules do not see a query"},
        {FORBID("'path': '/repos/{owner}'"), "write * for a segment that varies"},
        {FORBID("'path': '/a/../b'"), "write it without"},
        {FORBID("'path': '/a//b'"), "write it without"},
        {FORBID("'path': '/a/**.pdf'"), "** stands alone"},
        {FORBID("'path': '/a%00'"), "write it plainly"},
        {FORBID("'host': 'example.org:443'"), "with no scheme, port or path"},
        {FORBID("'route': 'a b'"), "is not a route's name"},
        {FORBID("'user': 'ann '"), "user: write it on one line"},
        {"'deny': [{'name': 'a'}]", "deny[0]: pattern: it is missing"},
        {"'deny': [{'pattern': 'a'}, {'pattern': '(a'}]", "deny[1]: pattern: missing closing"},
        {"'deny': [{'pattern': 'a*'}]", "it can match empty text"},
        {"'deny': [{'pattern': '(?=a)'}]", "it can match empty text"},
        {"'deny': [{'pattern': '(?<=a{300})b'}]", "look behind by 255"},
        {"'approval_timeout': '999ms'", "approval_timeout must be from 1s to 30d"},
        {"'approval_timeout': '31d'", "approval_timeout must be from 1s to 30d"},
        {"'approval_timeout': '30d'", NULL},
        {"'webhooks': {'w': {'url': 'https://a', 'secret': 'S', 'events': ['approval']}}", NULL},
        {JOB("'command': 'x', 'checkpoint': {'every': '1s'}, 'workspace': 'setup'"), NULL},
        {JOB("'command': 'x', 'checkpoint': {'every': '999ms'}"), "checkpoint: every must be from"},
        {JOB("'prompt': 'x', 'model': 'm', 'checkpoint': {}"), "checkpoint: it belongs with a com"},
        {JOB("'request': {'route': 'r'}, 'workspace': 'w'"), "workspace: it belongs with a com"},
        {JOB("'command': 'x', 'conversation': 'c'"), "conversation: it belongs with a prompt"},
        {JOB("'prompt': 'x', 'model': 'm', 'conversation': 'c'"), NULL},
        {JOB("'command': 'x', 'lineage': {'submitters': ['a']}"), "lineage: only the broker"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Error err = {0};
        g_autoptr(Arena) arena = arena_new();
        Paddock__Config__TenantsEntry tenant = {.key = "t",
                                                .value = settings_from(arena, cases[i][0])};
        Paddock__Config *config = message_new(arena, config);
        message_append(arena, config, tenants, &tenant);
        bool valid = config_check(arena, config, &err);
        cr_expect(cases[i][1] ? !valid && strstr(err.message, cases[i][1]) : valid, "%s: %s",
                  cases[i][0], err.message);
    }
}
