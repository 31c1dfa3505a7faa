/* adjust, period, budget, audit list, and the commands that stop a tenant. */
#include "tests/support/clock.h"
#include "tests/support/puppet.h"
#include "tests/support/standin.h"

TestSuite(cli_finance, .timeout = 120);

#define CREDIT "paddock adjust --tenant acme --credit 12.5 --reason Outage"

static Stack *start_at(const char *time)
{
    Stack *stack = stack_start("--no-worker", NULL);
    clock_set(stack, time);
    clock_start_broker(stack);
    stack_write(stack, "config.yaml", "tenants: {acme: {markup: 15%}}");
    stack_ok(stack, "paddock apply config.yaml");
    return stack;
}

Test(cli_finance, an_adjustment_is_booked_once_unless_it_has_a_new_key)
{
    g_autoptr(Stack) stack = start_at("2031-03-16T00:00:00Z");

    const char *dry = stack_ok(stack, CREDIT " --dry-run");
    const char *first = stack_ok(stack, CREDIT " | tr -s ' '");
    const char *again = stack_ok(stack, CREDIT);
    json_object *keyed = stack_json(stack, CREDIT " --key 2 --only billed --json");

    assert_contains(dry, "To book: 1.");
    assert_contains(first, "acme booked 2031-03-16 2031-03 credit -12.50 Outage\n");
    assert_contains(again, "already booked");
    assert_contains(again, "give a new --key");
    cr_assert_str_eq(json_at(keyed, "/repeated"), "");
    cr_assert_str_eq(stack_sql(stack, "select trim_scale(sum(amount)), trim_scale(sum(billed))"
                                      " from paddock.ledger"),
                     "-12.5|-25");
    clock_stop_broker(stack);
}

Test(cli_finance, a_month_closes_once_it_has_ended_and_later_rows_point_back)
{
    g_autoptr(Stack) stack = start_at("2031-03-16T00:00:00Z");
    stack_ok(stack, CREDIT);

    Outcome early = stack_run(stack, "paddock period close 2031-03 --dry-run");
    cr_assert_eq(early.status, 1);
    assert_contains(early.out, "Adjustments  -12.50\n");
    cr_assert_eq(stack_run(stack, "paddock period close 2031-03").status, 1);

    clock_restart_broker(stack, "2031-04-02T00:00:00Z");
    assert_contains(stack_ok(stack, "paddock period close --month 2031-03 --dry-run"),
                    "2031-03 can be closed");
    cr_assert_str_empty(stack_ok(stack, "paddock period list --json"));
    assert_contains(stack_ok(stack, "paddock period close 2031-03"), "2031-03 is closed");
    assert_contains(stack_ok(stack, "paddock period list"), "2031-03  2031-04-02T");

    json_object *late = stack_json(stack, CREDIT " --month 2031-03 --key late --json");
    cr_assert_str_eq(json_at(late, "/day"), "2031-04-02");
    cr_assert_str_eq(
        json_at(stack_json(stack, "paddock period close 2031-03 --json"), "/total/cost"), "-12.50");
    clock_stop_broker(stack);
}

Test(cli_finance, a_dry_run_lists_the_open_holds_and_the_estimated_charges)
{
    g_autoptr(Stack) stack = stack_start("", "PADDOCK_LEASE=2s", NULL);
    const char *dry_run = "paddock period close $(date -u +%Y-%m) --dry-run | tr -s ' '";
    standin_start(stack);
    standin_tenant(stack, "default", "", "");
    stack_write(stack, "job.yaml",
                "{prompt: '[[output=40 pause=a]]', model: standin, routes: [openai]}");
    const char *id = json_at(stack_json(stack, "paddock submit job.yaml --json"), "/id");
    standin_await(stack, "paused", 1);

    stack_ok(stack, "%s | grep -A3 'Open holds' | grep -E '^default %s 1 1 [0-9-]+ 0[.]2'", dry_run,
             id);
    stack_kill(stack, "worker");
    stack_eventually(stack,
                     "%s | grep -A3 'Estimated charges' | grep '^default %s 1 .* standin .* 0[.]2'",
                     dry_run, id);
}

static void spend(const Theatre *theatre, Puppet *worker, int64_t cpu_us)
{
    caller_submit(theatre->admin, "acme", "{'command': 'x'}");
    Held *held = puppet_next(worker);
    held->measure.cpu_us = cpu_us;
    puppet_succeed(worker, held);
}

Test(cli_finance, a_budget_shows_its_use_and_never_rounds_a_cost_to_nothing)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    const char *budget = "paddock budget --tenant acme | tr -s ' '";
    caller_apply(theatre.admin, "{'tenants': {'acme': {'budget': {'month': '100'}}},"
                                " 'prices': {'compute': {'cpu_second': 1, 'gib_second': 0}}}");

    spend(&theatre, worker, 4);
    stack_ok(theatre.stack,
             "%s | grep -E '^acme month 100.00 0.000004 0.00 99.999996 <1%% 0.0*[1-9][0-9]?$'",
             budget);
    spend(&theatre, worker, 3099996);
    stack_ok(theatre.stack,
             "%s | grep -E '^acme month 100.00 3.10 0.00 96.90 3%% [1-9][0-9]*[.][0-9]{2}$'",
             budget);
}

Test(cli_finance, the_audit_list_is_filtered_and_includes_its_last_day)
{
    static const char *const cases[][2] = {
        {"--since 2031-03-16 --until 2031-03-16", "1\n2\n"},
        {"--since 2031-03-17", "3\n"},
        {"--until 2031-03-16T23:00:00Z", ""},
        {"--action tenant.create", "1\n"},
        {"--action create --subject acme", "1\n"},
        {"--actor nobody", ""},
    };
    g_autoptr(Stack) stack = start_at("2031-03-16T23:30:00Z");
    stack_ok(stack, CREDIT);
    clock_restart_broker(stack, "2031-03-17T00:00:00Z");
    stack_ok(stack, CREDIT " --key 2");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        cr_expect_str_eq(stack_ok(stack,
                                  "set -o pipefail; paddock audit list --tenant acme --json %s | "
                                  "jq .number",
                                  cases[i][0]),
                         cases[i][1], "%s", cases[i][0]);
    clock_stop_broker(stack);
}

Test(cli_finance, misuse_exits_with_2_and_starts_no_stack)
{
    static const char *const cases[][2] = {
        {"adjust", "needs a FILE, or one of"},
        {"adjust --tenant a --credit 1 --charge 1 --reason r", "one of --credit"},
        {"adjust --credit 1 --reason r", "--tenant: it is missing"},
        {"adjust --tenant a --credit 1", "--reason: it is missing"},
        {"adjust --tenant a --credit -1 --reason r", "either way"},
        {"adjust --tenant a --amount 1,234 --reason r", "write 1234 or 1,2340"},
        {"adjust --tenant a --amount 1 --reason r --month Jan-27", "--month"},
        {"adjust in.csv --reason r", "does not go with a file"},
        {"period close", "needs one MONTH"},
        {"period close 2027-13", "not a month"},
        {"period close 2027-01 --tenant a", "for all tenants"},
        {"audit list --until 01/02/2027", "--until"},
        {"audit list --action ''", "--action is empty"},
        {"audit verify file --key abc", "neither 64 hex digits nor a file"},
        {"tenant erase acme", "add --yes"},
    };
    g_autoptr(Stack) stack = stack_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Outcome outcome = stack_run(stack, "paddock %s", cases[i][0]);
        cr_expect(outcome.status == 2 && strstr(outcome.err, cases[i][1]), "%s gave %d, %s",
                  cases[i][0], outcome.status, outcome.err);
    }
    cr_assert_str_empty(stack_ok(stack, "ls \"$PADDOCK_DIR\""));
}

Test(cli_finance, a_tenant_is_paused_resumed_and_halted)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    stack_write(stack, "config.yaml",
                "tenants: {acme: {markup: 10%, retention: 12h,"
                " markup_from: {2020-01-01: 15%, 2100-01-01: 20%}}}");
    stack_ok(stack, "paddock apply config.yaml");

    cr_assert_str_eq(stack_ok(stack, "paddock tenant pause acme"), "acme is paused.\n");
    assert_contains(stack_ok(stack, "paddock tenant list --tenant acme | tr -s ' '"),
                    "acme paused 15% 12h");
    cr_assert_str_eq(stack_ok(stack, "paddock tenant resume acme"), "acme is active.\n");
    cr_assert_null(strstr(stack_ok(stack, "paddock tenant list"), "STATE"));

    Outcome run = stack_run(stack, "set -o pipefail; paddock run --tenant acme -- sh -c "
                                   "'echo up; sleep 100' | (read -r; paddock tenant halt acme)");
    cr_assert_str_eq(run.out, "acme is halted.\n");
    cr_assert_eq(run.status, 143);
    assert_contains(run.err, "the job's tenant was halted");
}

Test(cli_finance, a_terminal_is_asked_for_the_name_before_a_tenant_is_erased)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    const char *erase = "script -qec 'paddock tenant erase acme' /dev/null";
    stack_ok(stack, "paddock tenant create acme; " CREDIT);

    Outcome wrong = stack_run(stack, "echo y | %s", erase);
    cr_assert_eq(wrong.status, 1);
    assert_contains(wrong.out, "nothing was erased");
    cr_assert_str_eq(
        json_at(stack_json(stack, "paddock tenant list --tenant acme --json"), "/state"), "active");

    assert_contains(stack_ok(stack, "echo acme | %s", erase), "acme is erased.");
    cr_assert_str_eq(json_at(stack_json(stack, "paddock tenant erase acme --yes --json"), "/state"),
                     "erased");
    stack_ok(stack, "paddock audit export | paddock audit verify -");
}
