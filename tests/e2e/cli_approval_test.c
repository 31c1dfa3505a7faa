/* paddock approval, and what a waiting command says meanwhile. */
#include "tests/support/standin.h"

TestSuite(cli_approval, .timeout = 120);

#define AS_APPROVER "PADDOCK_TOKEN=$(cat approver) paddock "

static Stack *start(void)
{
    Stack *stack = stack_start("", NULL);
    standin_start(stack);
    stack_ok(
        stack,
        "echo \"tenants: {default: {routes: {api: {url: '$STANDIN'}}, "
        "rules: [{name: careful, effect: approve, labels: {env: prod}}]}}\" | paddock apply - &&"
        "paddock token create --role approver --tenant default --json | jq -r .token >approver");
    return stack;
}

static const char *await_pending(Stack *stack)
{
    const char *lines = stack_eventually(stack, "paddock approval list --json | grep .");
    return json_at(stack_json_lines(stack, lines), "/0/id");
}

Test(cli_approval, a_call_is_shown_whole_with_nothing_hidden_and_its_denial_reaches_the_job)
{
    g_autoptr(Stack) stack = start();
    stack_ok(stack,
             "printf 'a\\033[2Jb\\rc\\342\\200\\213d\\363\\240\\201\\201e\\377 \\\\x1b "
             "caf\\303\\251\\nurl  forged\\n' >body;"
             "head -c 100000 /dev/zero | tr '\\0' x >>body; echo END >>body\n"
             "paddock run --route api --file body -- sh -c 'curl -s -X DELETE -H \"X-Why: tidy\" "
             "--data-binary @body \"$PADDOCK_GATEWAY/api/things/7?hard=1\"' >out 2>err &");
    const char *id = await_pending(stack);

    const char *shown = stack_ok(stack, AS_APPROVER "approval get %s", id);
    stack_eventually(stack, "grep 'waiting for approval %s' err", id);
    Outcome waiter =
        stack_run(stack, "paddock wait --timeout 6s $(paddock list --json | jq -r .id)");
    const char *waiting = stack_ok(stack, "paddock trace $(paddock list --json | jq -r .id)");
    json_object *denied =
        stack_json(stack, AS_APPROVER "approval deny %s --comment 'Archive it' --json", id);

    assert_contains(shown, "/things/7?hard=1\n");
    assert_contains(shown, "X-Why: tidy\n");
    assert_contains(
        shown,
        "  | a\\x1b[2Jb\\x0dc\\u{200b}d\\u{e0041}e\\xff \\x5cx1b caf\xc3\xa9\n  | url  forged\n");
    assert_contains(shown, "xxEND\n");
    assert_contains(waiter.err, id);
    assert_contains(waiting, "still waiting for an approval");
    cr_assert_str_eq(json_at(denied, "/state"), "denied");
    stack_eventually(stack, "grep 'Archive it' out");
    cr_assert_str_eq(stack_ok(stack, "grep -c 'waiting for approval' err"), "1\n");
    cr_assert_str_eq(json_at(standin_get(stack, "bill"), "/requests"), "0");
    assert_contains(stack_run(stack, "paddock approval list").err, "no pending approvals");
    assert_contains(stack_ok(stack, "paddock approval list --state denied"), id);
}

Test(cli_approval, a_job_is_shown_with_all_that_it_was_given_and_starts_once_allowed)
{
    g_autoptr(Stack) stack = start();
    stack_write(stack, "go.sh", "echo one\necho \"$MODE\"\n");
    stack_ok(stack, "paddock run --label env=prod --file go.sh -e MODE=fast --route api --wall 7m "
                    "-- sh go.sh 'a, b' >out 2>err &");
    const char *id = await_pending(stack);

    const char *shown = stack_ok(stack, AS_APPROVER "approval get %s | tr -s ' '", id);
    stack_eventually(stack, "grep 'waiting for approval %s' err", id);
    Outcome own = stack_run(stack, "paddock approval allow %s", id);
    Outcome allowed =
        stack_run(stack, AS_APPROVER "approval allow 01a5b3c0-7e2d-7c41-9f0a-3b6d8e1f2a45 %s", id);

    assert_contains(shown, "command[0] sh\ncommand[1] go.sh\ncommand[2] a, b\n");
    assert_contains(shown, "env.MODE fast\n");
    assert_contains(shown, "limits.wall 7m\n");
    assert_contains(shown, "routes[0] api\n");
    assert_contains(shown, "file go.sh (22 bytes)\n | echo one\n | echo \"$MODE\"\n");
    cr_assert_eq(own.status, 1);
    cr_assert_eq(allowed.status, 1);
    assert_contains(allowed.out, id);
    stack_eventually(stack, "grep fast out");
    assert_contains(stack_ok(stack, "paddock trace $(paddock list --json | jq -r .id)"),
                    "rule careful");
}
