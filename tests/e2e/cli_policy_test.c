/* paddock policy test. Only the comparison with the gateway needs a broker. */
#include "tests/support/standin.h"

TestSuite(cli_policy, .timeout = 120);

static const char config[] =
    "routes:\n"
    "  models: {url: 'https://api.openai.com/v1', api: openai, secret: KEY}\n"
    "plans:\n"
    "  base:\n"
    "    shared_routes: [models]\n"
    "    hosts: [example.org, '*.example.org']\n"
    "    routes:\n"
    "      github: {url: 'https://api.github.com'}\n"
    "      legacy: {url: 'https://OLD.example.org:8443/v1'}\n"
    "      code: {url: 'https://github.com/acme', api: git}\n"
    "    rules:\n"
    "      - {name: no-orgs, effect: forbid, route: github, path: '/orgs/**'}\n"
    "      - {name: issues, effect: permit, route: github, methods: [POST], path: "
    "'/repos/*/issues'}\n"
    "      - {name: retired, effect: forbid, host: old.example.org}\n"
    "      - {name: dear, effect: forbid, model: 'o1*', user: intern}\n"
    "      - {name: mail, effect: permit, tool: 'send_*'}\n"
    "      - {name: prod, effect: approve, labels: {env: prod}}\n"
    "tenants:\n"
    "  acme: {plan: base}\n"
    "  globex: {plan: base, rules: [{name: all, effect: permit, route: github}]}\n";

static Stack *with_config(void)
{
    Stack *stack = stack_new();
    stack_write(stack, "team/paddock.yaml", config);
    return stack;
}

Test(cli_policy, every_kind_of_case_is_decided_with_the_plan_and_the_routes_and_no_stack)
{
    g_autoptr(Stack) stack = with_config();
    stack_write(
        stack, "team/cases.yaml",
        "config: paddock.yaml\n"
        "tenant: acme\n"
        "cases:\n"
        "- {route: github, path: '/repos/a?next=/orgs/x', expect: permit}\n"
        "- {route: github, path: /repos/%2e%2e//%6frgs/x, expect: forbid, rule: no-orgs}\n"
        "- {route: github, method: post, path: '/repos/a/issues?x=1', expect: permit, rule: "
        "issues}\n"
        "- {route: github, method: PUT, path: /repos/a, expect: forbid}\n"
        "- {route: github, method: PUT, path: /repos/a, tenant: globex, expect: permit, rule: "
        "all}\n"
        "- {route: github, method: DELETE, path: /repos/a, expect: approve}\n"
        "- {route: legacy, expect: forbid, rule: retired}\n"
        "- {route: code, method: POST, path: /a.git/git-upload-pack, expect: permit}\n"
        "- {route: code, path: '/a.git/info/refs?service=git-receive-pack', expect: forbid}\n"
        "- {route: models, model: o1-pro, expect: permit}\n"
        "- {route: models, model: o1-pro, user: intern, expect: forbid, rule: dear}\n"
        "- {host: example.org, expect: permit}\n"
        "- {host: 'example.org:22', expect: forbid}\n"
        "- {host: Old.Example.org., expect: forbid, rule: retired}\n"
        "- {tool: send_mail, expect: permit, rule: mail}\n"
        "- {tool: shell, expect: forbid}\n"
        "- {job: true, expect: permit}\n"
        "- {job: true, labels: {z: a, env: prod, a: z}, expect: approve, rule: prod}\n");

    Outcome outcome = stack_run(stack, "paddock policy test team/cases.yaml");

    cr_assert_str_eq(outcome.out, "18 cases: 18 passed, 0 failed\n", "%s%s", outcome.out,
                     outcome.err);
    cr_assert_eq(outcome.status, 0);
    cr_assert_str_empty(stack_ok(stack, "ls \"$PADDOCK_DIR\""));
}

Test(cli_policy, a_failure_has_its_line_its_decision_and_its_rule)
{
    g_autoptr(Stack) stack = with_config();
    stack_write(stack, "cases.jsonl",
                "{\"name\": \"orgs\", \"route\": \"github\", \"path\": \"/orgs/a\", \"expect\": "
                "\"permit\"}\n"
                "{\"tool\": \"send_mail\", \"expect\": \"permit\"}\n"
                "{\"tool\": \"send_mail\", \"expect\": \"permit\", \"rule\": \"prod\"}\n");
    stack_write(stack, "own.yaml",
                "rules: [{effect: permit, tool: a}]\ncases:\n- {tool: a, expect: permit}\n- tool: "
                "b\n  expect: permit\n");
    const char *command =
        "paddock policy test cases.jsonl --config team/paddock.yaml --tenant acme";

    Outcome text = stack_run(stack, "%s", command);
    json_object *lines = stack_json_lines(stack, stack_run(stack, "%s --json", command).out);

    cr_assert_eq(text.status, 1);
    cr_assert_str_eq(text.out,
                     "cases.jsonl: line 1: orgs: expected permit, got forbid by rule \"no-orgs\"\n"
                     "cases.jsonl: line 3: tool send_mail: expected permit by rule \"prod\", got "
                     "permit by rule \"mail\"\n"
                     "3 cases: 1 passed, 2 failed\n");
    cr_assert_str_eq(json_at(lines, "/1/line"), "3");
    cr_assert_str_eq(json_at(lines, "/1/rule"), "mail");
    cr_assert_str_eq(json_at(lines, "/2/failed"), "2");
    assert_contains(
        stack_run(stack, "paddock policy test own.yaml").out,
        "line 4: tool b: expected permit, got forbid, as no rule decides and its risk is write");
}

Test(cli_policy, a_faulty_case_never_passes_and_its_cause_is_named)
{
    static const char *const cases[][2] = {
        {"", "holds no case"},
        {"cases: []", "holds no case"},
        {"{tool: a, expect: permit}", "has 2 tenants; name one"},
        {"{tenant: acne, tool: a, expect: forbid}", "no tenant \"acne\""},
        {"{tenant: acme, route: gihub, expect: forbid}", "no route \"gihub\""},
        {"{tenant: acme, rout: github, expect: forbid}", "did you mean \"route\""},
        {"{tenant: acme, tool: a}", "needs `expect`"},
        {"{tenant: acme, tool: a, expect: deny}", "permit, approve"},
        {"{tenant: acme, expect: permit}", "just one of"},
        {"{tenant: acme, tool: a, route: github, expect: permit}", "just one of"},
        {"{tenant: acme, route: github, path: orgs, expect: forbid}", "starts with a slash"},
        {"{tenant: acme, route: github, model: m, expect: permit}", "no `api`"},
        {"{tenant: acme, route: models, method: POST, expect: forbid}", "needs its `model`"},
        {"{tenant: acme, host: 'https://example.org', expect: forbid}", "NAME:PORT"},
        {"cases:\n- {tenant: acme, job: true, expect: permit}\n- {tenant: acme}",
         "line 3: cases[1]"},
    };
    g_autoptr(Stack) stack = with_config();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        stack_write(stack, "cases.yaml", cases[i][0]);
        Outcome outcome =
            stack_run(stack, "paddock policy test cases.yaml --config team/paddock.yaml");
        cr_expect_eq(outcome.status, 1, "%s", cases[i][0]);
        cr_expect_str_empty(outcome.out);
        assert_contains(outcome.err, cases[i][1]);
    }
    cr_assert_eq(stack_run(stack, "paddock policy test cases.yaml").status, 2);
}

Test(cli_policy, a_case_is_decided_as_the_gateway_decides_the_call)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    standin_start(stack);
    stack_write(stack, "paddock.yaml",
                "tenants: {default: {routes: {api: {url: 'STANDIN'}}, rules: [\n"
                "  {effect: permit, route: api, methods: [POST], path: '/a/*/b'},\n"
                "  {effect: forbid, route: api, path: '/a/x/**'}]}}\n");
    stack_write(
        stack, "probe.sh",
        "for path in /a/1/b /a/1/b/ //a//1/./b /a/%31/%62 /a/1/2/../b /a/x/b /a/%78/b /a/X/b \\\n"
        "    '/a/1/b?c=/d' /a/1%2Fb /a/1%2F2/b /a/100%/b '/a/1;v=1/b' /A/1/b /c /a/1/b/. "
        "/a/../../a/1/b; do\n"
        "  status=$(curl -so /dev/null -w '%{http_code}' --path-as-is -X POST "
        "\"$PADDOCK_GATEWAY/api$path\")\n"
        "  case $status in 400|403) expect=forbid;; *) expect=permit;; esac\n"
        "  echo \"- {route: api, method: POST, path: '$path', expect: $expect}\"\n"
        "done\n");

    stack_ok(stack, "sed -i \"s|STANDIN|$STANDIN|\" paddock.yaml && paddock apply paddock.yaml && "
                    "paddock run --route api --file probe.sh -- sh "
                    "probe.sh >cases.yaml");
    Outcome outcome = stack_run(stack, "paddock policy test cases.yaml --config paddock.yaml");

    cr_assert_str_eq(outcome.out, "17 cases: 17 passed, 0 failed\n", "%s%s", outcome.out,
                     outcome.err);
    assert_contains(stack_ok(stack, "cat cases.yaml"), "'//a//1/./b', expect: permit");
}
