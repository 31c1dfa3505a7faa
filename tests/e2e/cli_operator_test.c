#include "proto/keys/token.h"
#include "tests/support/stack.h"

TestSuite(cli_operator, .timeout = 120);

Test(cli_operator, apply_shows_what_changes_and_a_dry_run_changes_nothing)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    stack_write(stack, "one.yaml", "plans: {trial: }\ntenants: {acme: {weight: 2, plan: trial}}");
    stack_write(stack, "two.json",
                "{\"tenants\": {\"acme\": {\"weight\": 3, \"reveal\": [\"A\"]}}}");

    assert_contains(stack_ok(stack, "paddock apply one.yaml --dry-run"), "dry run");
    cr_assert_str_eq(json_at(stack_json(stack, "paddock tenant list --json"), "/name"), "default");
    cr_assert_str_eq(stack_ok(stack, "paddock apply one.yaml"), "+ plans.trial: {}\n"
                                                                "+ tenants.acme.plan: trial\n"
                                                                "+ tenants.acme.weight: 2\n"
                                                                "Applied, as version 2.\n");
    cr_assert_str_eq(stack_ok(stack, "paddock apply two.json"), "~ tenants.acme.weight: 2 -> 3\n"
                                                                "+ tenants.acme.reveal: A\n"
                                                                "- tenants.acme.plan: trial\n"
                                                                "Applied, as version 3.\n");
    cr_assert_str_eq(stack_ok(stack, "paddock apply two.json"), "Nothing changes.\n");
    cr_assert_str_eq(json_at(stack_json(stack, "paddock apply two.json --json"), "/version"), "0");
    stack_ok(stack, "paddock tenant create initech --plan trial | grep 'initech  *trial'");
}

Test(cli_operator, a_faulty_configuration_is_named_by_its_line_and_changes_nothing)
{
    static const char *const cases[][2] = {
        {"tenants:\n  a: {}\n  b:\n    wieght: 2\n", "line 4: tenants.b.wieght: unknown field"},
        {"tenants:\n  a: {}\n  b:\n    weight: 0\n", "line 4: tenants.b: weight must be"},
        {"tenants:\n  a: {}\n  b:\n    plan: absent\n", "line 4: tenants.b"},
        {"tenants:\n  a: {}\n  a: {}\n", "line 3: tenants: the key \"a\" is given twice"},
        {"tenants: {a: {}}\n---\ntenants: {b: {}}\n", "line 3: a second document"},
    };
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        stack_write(stack, "config.yaml", cases[i][0]);
        Outcome outcome = stack_run(stack, "paddock apply config.yaml");
        cr_assert_eq(outcome.status, 1);
        assert_contains(outcome.err, cases[i][1]);
    }
    cr_assert_str_eq(json_at(stack_json(stack, "paddock tenant list --json"), "/name"), "default");
}

Test(cli_operator, a_secret_loses_one_line_break_and_is_never_shown)
{
    g_autoptr(Stack) stack = stack_start("", "PADDOCK_TENANT=default", NULL);
    stack_ok(stack, "echo 'tenants: {default: {reveal: [A, B, C]}}' | paddock apply -");

    stack_ok(stack, "printf 'hunter22\\r\\n' | paddock secret set A &&"
                    "printf 'hunter22\\n\\n' | paddock secret set B &&"
                    "printf hunter22 | paddock secret set D --shared");
    const char *typed =
        stack_ok(stack, "{ until grep -qs hidden typed; do sleep 0.02; done; echo hunter222; } |"
                        "script -qfec 'paddock secret set C' typed");
    Outcome misplaced = stack_run(stack, "paddock secret set A hunter22");

    cr_assert_str_eq(stack_ok(stack, "paddock run --secret A --secret B --secret C -- "
                                     "sh -c 'echo ${#A} ${#B} ${#C}'"),
                     "8 9 9\n");
    cr_assert_null(strstr(typed, "hunter"), "%s", typed);
    cr_assert_eq(misplaced.status, 2);
    cr_assert_null(strstr(misplaced.err, "hunter"));
    assert_contains(stack_run(stack, "paddock secret set A").err, "empty");
    assert_contains(stack_run(stack, "yes | paddock secret set A").err, "may have 64KiB");
    stack_ok(stack, "paddock secret delete B");
    cr_assert_str_eq(stack_ok(stack, "paddock secret list --json | jq -j .name"), "AC");
    cr_assert_str_eq(stack_ok(stack, "paddock secret list --shared --json | jq -j .name"), "D");
}

Test(cli_operator, a_new_token_works_until_it_is_revoked)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    stack_ok(stack, "paddock tenant create acme; paddock token create --role finance > plain");
    json_object *made =
        stack_json(stack, "paddock token create --role service --tenant acme --json");
    const char *token = json_at(made, "/token");

    json_object *job =
        stack_json(stack, "echo 'command: date' | PADDOCK_TOKEN=%s paddock submit - --json", token);
    stack_ok(stack, "PADDOCK_TOKEN=$(cat plain) paddock cost");
    stack_ok(stack, "paddock token revoke %s && paddock token revoke $(cat plain)",
             json_at(made, "/id"));
    Outcome revoked = stack_run(stack, "PADDOCK_TOKEN=%s paddock list", token);

    cr_assert_str_eq(json_at(job, "/tenant"), "acme");
    cr_assert_eq(revoked.status, 1);
    assert_contains(revoked.err, "revoked");
    cr_assert_str_eq(stack_ok(stack, "paddock token list --json | grep -c revoked_at"), "2\n");
    cr_assert_null(strstr(stack_ok(stack, "paddock token list; paddock audit list"), token));
}

Test(cli_operator, a_wrong_token_or_no_broker_is_an_error_that_names_the_cause)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    Key other_broker = key_pair_from_secret(key_random()).public_key;
    Token foreign = token_generate(&other_broker);
    g_autofree char *foreign_text = token_format(&foreign);
    stack_set_variable(stack, "FOREIGN", foreign_text);
    static const char *const cases[][2] = {
        {"PADDOCK_TOKEN=", "set PADDOCK_TOKEN"},
        {"PADDOCK_TOKEN=nonsense", "not a Paddock token"},
        {"PADDOCK_TOKEN=${PADDOCK_TOKEN%?????}", "cut short"},
        {"PADDOCK_TOKEN=$FOREIGN", "token"},
        {"PADDOCK_URL=localhost", "not a broker's address"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Outcome outcome = stack_run(stack, "%s paddock list", cases[i][0]);
        cr_assert_eq(outcome.status, 1);
        assert_contains(outcome.err, cases[i][1]);
    }
    stack_down(stack);
    Outcome absent = stack_run(stack, "paddock run -- true");
    cr_assert_eq(absent.status, 125);
    assert_contains(absent.err, "no broker");
    assert_contains(absent.err, stack_variable(stack, "PADDOCK_URL"));
}

Test(cli_operator, cost_rows_have_their_keys_and_only_people_get_a_total)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    json_object *job = stack_json(stack, "paddock run --json -- true");
    const char *day = json_at(job, "/finished_at");

    json_object *row =
        stack_json(stack, "paddock cost --month %.7s --by tenant,cost_center --json", day);

    cr_assert_str_eq(json_at(row, "/cost"), json_at(job, "/cost"));
    cr_assert_str_eq(json_at(row, "/tenant"), "default");
    cr_assert(json_object_object_get(row, "cost_center"));
    assert_contains(stack_ok(stack, "paddock cost --from %.10s --to %.10s | tail -1", day, day),
                    json_at(job, "/cost"));
    cr_assert_str_eq(stack_ok(stack, "paddock cost --month 2024-02"),
                     "Exact cost from 2024-02-01 to 2024-02-29 (UTC, still open): $0.00\n");
}

Test(cli_operator, audit_verify_exits_with_1_once_a_row_is_changed)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    const char *id =
        json_at(stack_json(stack, "echo 'command: x' | paddock submit - --json"), "/id");
    cr_assert_str_eq(
        json_at(stack_json(stack, "paddock audit list --subject %s --json", id), "/action"),
        "job.submit");
    stack_ok(stack, "paddock audit verify");

    stack_sql(stack, "SET session_replication_role = replica;"
                     "UPDATE paddock.audit SET actor = 'other' WHERE action = 'job.submit'");
    Outcome outcome = stack_run(stack, "paddock audit verify --json");

    cr_assert_eq(outcome.status, 1);
    assert_contains(outcome.out, "\"fault\"");
    assert_contains(outcome.err, "1 of 2 audit chains");
}

Test(cli_operator, status_and_doctor_describe_a_healthy_stack_and_doctor_a_faulty_token)
{
    g_autoptr(Stack) stack = stack_start("--slots 3", NULL);

    Outcome faulty = stack_run(stack, "PADDOCK_TOKEN=nonsense paddock doctor");

    cr_assert_str_eq(json_at(stack_json(stack, "paddock status --json"), "/workers/0/slots"), "3");
    assert_contains(stack_ok(stack, "paddock status"), "SLOTS");
    assert_contains(
        stack_ok(stack, "set -o pipefail; paddock doctor --json | jq -j '.check + \" \"'"),
        "url broker token clock status postgresql sandbox ");
    cr_assert_eq(faulty.status, 1);
    assert_contains(faulty.out, "fail    token");
    assert_contains(faulty.out, "paddock token create");
}
