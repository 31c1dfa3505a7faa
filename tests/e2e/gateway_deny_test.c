/* Deny patterns on a job's requests, its replies and its output. */
#include "tests/e2e/origin.h"
#include "tests/support/standin.h"

TestSuite(gateway_deny, .timeout = 120);

#define DENY(place)                                                                                \
    "deny: [{name: card, pattern: '[0-9]{4}-[0-9]{4}-C', action: mask, in: [" place "]},"          \
    "{name: codename, pattern: 'BLUE ?BIRD', in: [" place "]}]"
#define REMARKS ".remark // empty"
/* As a script has them, so that the job's own command matches nothing. */
#define WORDS "CARD=1234-5678-; CARD+=C; NAME=BLUE; NAME+=BIRD\n"

static void expect_no_match_in_trace(Stack *stack)
{
    const char *all = origin_trace(stack, ".");
    cr_expect(!strstr(all, "5678-C") && !strstr(all, "BIRD"), "%s", all);
}

Test(gateway_deny, a_request_is_masked_or_refused_and_audited_also_behind_escapes)
{
    g_autoptr(Stack) stack = origin_start(PERMIT_ALL ", " DENY("requests"));

    const char *out = origin_run(
        stack, "--route web",
        WORDS
        "go() { curl -so reply -w '%{http_code} ' \"$@\"; }\n"
        "go \"$G/web/echo?c=$CARD&d=1234%2D5678%2DC\" --json '{\"a\": \"x\\n1234\\u002d5678-C\"}'\n"
        "go $G/web/echo --json '{\"a\": \"BLUE\\u0042IRD\"}'; go $G/web/echo?q=BLUE+BIRD\n"
        "go $G/web/echo/$CARD; go $G/web/echo/BLUE%20BIRD\n"
        "go $G/web/echo -H 'Content-Encoding: gzip' -d x\n"
        "go $G/_/notes -d \"{\\\"text\\\": \\\"$NAME\\\"}\"; go $G/web/echo -d $NAME; cat reply");

    assert_contains(out, "200 403 403 403 403 403 403 403 ");
    assert_contains(out, "codename");
    expect_text(origin_seen(stack, ".path, .body"),
                "/api/echo?c=***&d=***\n{\"a\": \"x\\n***\"}\n");
    expect_text(stack_ok(stack, "paddock audit list --json | grep -c deny_pattern"), "6\n");
    assert_contains(origin_trace(stack, REMARKS),
                    "a deny pattern has masked part of the request\nthe request is blocked: ");
    expect_no_match_in_trace(stack);
    stack_ok(stack, "paddock replay %s", origin_latest_job(stack));
}

Test(gateway_deny, a_reply_is_masked_or_refused)
{
    g_autoptr(Stack) stack = origin_start(DENY("replies"));

    const char *out =
        origin_run(stack, "--route web",
                   WORDS "for word in $CARD $NAME; do curl -sw ' %{http_code}\\n' "
                         "$G/web/say/$(printf \"a $word z\" | od -An -tx1 | tr -d ' \\n'); done");

    assert_contains(
        out, "a *** z 200\n{\"error\":{\"code\":\"denied\",\"message\":\"the reply is blocked: ");
    assert_contains(out, " 403\n");
    expect_no_match_in_trace(stack);
    stack_ok(stack, "paddock replay %s", origin_latest_job(stack));
}

Test(gateway_deny, a_blocked_stream_is_broken_off_and_is_charged_what_it_used)
{
    g_autoptr(Stack) stack = origin_start("");
    standin_start(stack);
    standin_tenant(stack, "default", "deny: [{name: greeting, pattern: 'from', in: [replies]}]",
                   "");
    stack_write(stack, "body",
                "{\"model\": \"standin\", \"stream\": true, \"messages\": "
                "[{\"role\": \"user\", \"content\": \"Hi [[gap=0.02]]\"}]}");

    const char *out = origin_run(stack, "--route openai --file body",
                                 "curl -sN $G/openai/chat/completions -d @body || echo \" $?\"");
    Outcome asked = stack_run(stack, "paddock ask --route openai --model standin Hi");

    assert_contains(out, "Hello");
    cr_expect(g_str_has_suffix(out, " 18\n") && !strstr(out, "from"), "%s", out);
    expect_text(asked.out, "");
    expect_text(origin_trace(stack, "select(.type == \"ending\") | .job.reason"), "denied\n");
    expect_text(json_at(standin_get(stack, "bill"), "/billed"), "2");
    standin_assert_ledger_matches(stack);
}

Test(gateway_deny, output_and_output_files_are_masked)
{
    g_autoptr(Stack) stack = origin_start(DENY("output"));

    Outcome outcome =
        origin_try(stack, "--output kept",
                   WORDS "printf 'a 1234-'; sleep 0.1; echo 5678-C; echo b $CARD >&2\n"
                         "echo c $CARD >kept");

    expect_text(outcome.out, "a ***\n");
    assert_contains(outcome.err, "b ***\n");
    expect_text(
        stack_ok(stack, "paddock files %s --to got >&2; cat got/kept", origin_latest_job(stack)),
        "c ***\n");
    assert_contains(origin_trace(stack, REMARKS), "masked part of the output file kept\n");
    expect_no_match_in_trace(stack);
}

Test(gateway_deny, blocked_output_is_withheld_and_fails_the_job)
{
    static const char *const cases[][2] = {
        {WORDS "echo a $NAME z; sleep 600", "stdout is withheld"},
        {WORDS "printf 'a '; printf $NAME >&2", "stderr is withheld"},
        {WORDS "printf 'a '; echo $NAME >kept", "the output file kept is withheld"},
    };
    g_autoptr(Stack) stack = origin_start(DENY("output"));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        origin_try(stack, "--output kept", cases[i][0]);

        json_object *job = stack_json(stack, "paddock get --json %s", origin_latest_job(stack));

        expect_text(json_at(job, "/state"), "failed");
        expect_text(json_at(job, "/reason"), "denied");
        expect_text(json_at(job, "/stdout"), "a ");
        expect_text(json_at(job, "/outputs"), "");
        assert_contains(json_at(job, "/message"), cases[i][1]);
        expect_no_match_in_trace(stack);
    }
}

Test(gateway_deny, changed_patterns_reach_a_running_job)
{
    g_autoptr(Stack) stack = origin_start("");
    origin_launch(stack, "--route web",
                  WORDS "echo $CARD; ask() { curl -fso /dev/null $G/web/echo?$NAME; }\n"
                        "while ask; do sleep 0.1; done; echo $CARD\n"
                        "until ask; do sleep 0.1; done; echo $CARD");
    stack_eventually(stack, "grep 5678 out");

    origin_configure(stack, "default", ORIGIN_ROUTES, DENY("requests, output"));
    stack_eventually(stack, "grep -F '***' out");
    origin_configure(stack, "default", ORIGIN_ROUTES, "");

    expect_text(origin_await_output(stack), "1234-5678-C\n***\n1234-5678-C\n");
}
