/* What a job's calls and connections do with the policy's decisions. */
#include "tests/e2e/origin.h"

TestSuite(gateway_decision, .timeout = 120);

#define STATUS "-w '%{http_code}\\n' "

Test(gateway_decision, a_resend_finds_the_same_approval_and_leaves_once_with_the_approved_headers)
{
    g_autoptr(Stack) stack = origin_start("reveal: [WORD]");
    stack_ok(stack, "printf open-sesame-77 | paddock secret set WORD --tenant default");
    origin_launch(stack, "--route web --secret WORD",
                  "go() { curl -so /dev/null " STATUS "-X DELETE -d \"w=$WORD\" -H \"X-Try: $1\" "
                  "-H \"X-Word: $WORD\" \"${@:2}\" $G/web/echo/7?hard=1; }\n"
                  "go 1 -m 1 || echo gave up; go 2");
    const char *id = origin_await_approval(stack);
    stack_eventually(stack, "grep 'gave up' out");

    const char *shown = origin_decide(stack, "get", id);
    const char *before = origin_seen(stack, ".path");
    origin_decide(stack, "allow", id);

    expect_text(origin_await_output(stack), "000\ngave up\n200\n");
    expect_text(before, "");
    assert_contains(shown, "X-Word: ***");
    assert_contains(shown, "w=***");
    cr_expect_null(strstr(shown, ORIGIN_SECRET));
    expect_text(origin_seen(stack, "[.method, .path, .body, .headers[\"x-try\", \"x-word\", "
                                   "\"authorization\"]] | join(\" \")"),
                "DELETE /api/echo/7?hard=1 w=open-sesame-77 1 open-sesame-77 Bearer " ORIGIN_SECRET
                "\n");
    expect_text(stack_ok(stack, "paddock approval list --all --json | jq -r .state"), "used\n");
    expect_text(stack_ok(stack, "grep -c 'waiting for approval %s' err", id), "1\n");
    expect_text(
        origin_trace(stack, "select(.type == \"call\") | [.status, .decision.approver > \"\"]"),
        "[null,false]\n[200,true]\n");
}

Test(gateway_decision, a_denial_and_an_expiry_are_final_and_say_why)
{
    g_autoptr(Stack) stack = origin_start("");
    const char *script = "curl -s -w '%{http_code} %header{x-should-retry}' -X DELETE $G/web/echo";
    origin_launch(stack, "--route web", script);
    origin_decide(stack, "deny --comment 'Archive it'", origin_await_approval(stack));
    assert_contains(origin_await_output(stack), " was denied: Archive it\"}}\n403 false");
    expect_text(origin_trace(stack, "select(.type == \"call\") | [.status, .decision.effect]"),
                "[403,\"forbid\"]\n");

    origin_configure(stack, "default", ORIGIN_ROUTES, "approval_timeout: 1s");
    assert_contains(origin_run(stack, "--route web", script),
                    " expired before anybody allowed it\"}}\n403 false");
    expect_text(origin_seen(stack, ".path"), "");
}

Test(gateway_decision, calls_that_wait_for_approvals_leave_their_seats_to_others)
{
    g_autoptr(Stack) stack = origin_start("");
    origin_launch(stack, "--route web", "python3 client.py deletions");
    stack_eventually(stack, "test $(paddock approval list --json | wc -l) = 70");

    stack_ok(stack, "curl -fs --noproxy '*' $ORIGIN/api/release/asked");
    stack_eventually(stack, "grep read out");
    origin_decide(stack, "allow", "$(paddock approval list --json | jq -r .id)");

    expect_text(origin_await_output(stack), "/api/echo/read\n70\n");
}

Test(gateway_decision, a_body_too_large_to_show_an_approver_is_refused)
{
    g_autoptr(Stack) stack = origin_start("");

    const char *out = origin_run(stack, "--route web",
                                 "head -c 4194305 /dev/zero | curl -s " STATUS
                                 "-X DELETE --data-binary @- $G/web/echo");

    assert_contains(out, "an approver can be shown at most 4MiB; send less at a time\"}}\n403\n");
    expect_text(stack_ok(stack, "paddock approval list --all --json"), "");
}

Test(gateway_decision, a_request_job_waits_for_its_approval_and_fails_as_denied_without_it)
{
    g_autoptr(Stack) stack = origin_start("");
    stack_write(stack, "job.yaml", "request: {route: web, method: DELETE, path: /say/6f6b}");
    const char *submit = "paddock submit job.yaml --json";

    const char *allowed = json_at(stack_json(stack, "%s", submit), "/id");
    origin_decide(stack, "allow", origin_await_approval(stack));
    const char *denied = json_at(stack_json(stack, "%s", submit), "/id");
    origin_decide(stack, "deny --comment No", origin_await_approval(stack));

    expect_text(stack_ok(stack,
                         "paddock wait %s %s >/dev/null; paddock get %s --json | jq -r .stdout",
                         allowed, denied, allowed),
                "ok\n");
    json_object *job = stack_json(stack, "paddock get %s --json", denied);
    expect_text(json_at(job, "/reason"), "denied");
    assert_contains(json_at(job, "/message"), "was denied: No");
    expect_text(origin_seen(stack, ".method"), "DELETE\n");
}

Test(gateway_decision, a_connection_waits_for_its_approval_and_outlasts_a_hang_up)
{
    g_autoptr(Stack) stack = origin_start("");
    origin_configure(stack, "default", "",
                     "hosts: ['${ORIGIN#http://}'], rules: [{effect: approve, host: 127.0.0.1}]");
    origin_launch(stack, "--host ${ORIGIN#http://} -e ORIGIN=$ORIGIN",
                  "go() { curl -s --noproxy '' \"$@\" $ORIGIN/api/say/6f6b0a; }\n"
                  "go -m 1 || echo gave up; go; go");
    const char *first = origin_await_approval(stack);
    stack_eventually(stack, "grep 'gave up' out");

    origin_decide(stack, "allow", first);
    origin_decide(stack, "deny --comment Once", origin_await_approval(stack));

    assert_contains(origin_await_output(stack), "gave up\nok\npaddock: approval ");
    assert_contains(origin_await_output(stack), " was denied: Once\n");
    expect_text(origin_seen(stack, ".path"), "/api/say/6f6b0a\n");
    expect_text(origin_trace(stack, "select(.type == \"connection\" and .decision.approval) | "
                                    "[.decision.effect == \"forbid\", has(\"failure\")]"),
                "[false,false]\n[true,true]\n");
}

Test(gateway_decision, a_dry_run_records_writes_and_sends_only_reads)
{
    g_autoptr(Stack) stack = origin_start("");
    origin_configure(stack, "default", "web: {url: '$ORIGIN/api', dry_run: true}", PERMIT_ALL);

    const char *out = origin_run(stack, "--route web",
                                 "go() { curl -sw ' %{http_code} %header{x-paddock-dry-run}\\n' "
                                 "\"$@\" $G/web/say/6f6b; }; go -d title=x; go");

    expect_text(out, "{} 200 true\nok 200 \n");
    expect_text(origin_seen(stack, ".method"), "GET\n");
    expect_text(origin_trace(stack, "select(.dry_run) | .request.body"), "title=x\n");
}

Test(gateway_decision, a_method_field_is_refused_in_a_query_or_a_form_and_is_audited)
{
    g_autoptr(Stack) stack = origin_start(PERMIT_ALL);

    const char *out =
        origin_run(stack, "--route web",
                   "go() { curl -so /dev/null " STATUS "\"$@\"; }\n"
                   "go \"$G/web/echo?a=1&_method=DELETE\"; go $G/web/echo -d %5Fmethod=PUT\n"
                   "go $G/web/echo -F _method=DELETE; go $G/web/echo -d pay_method=_method");

    expect_text(out, "403\n403\n403\n200\n");
    expect_text(origin_seen(stack, ".body"), "pay_method=_method\n");
    expect_text(stack_ok(stack, "paddock audit list --json | grep -c call.refuse"), "3\n");
}
