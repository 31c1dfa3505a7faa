/* What a worker records of an attempt. */
#include "tests/e2e/origin.h"

TestSuite(gateway_trace, .timeout = 120);

#define CALLS "select(.type == \"call\") | "

Test(gateway_trace, a_call_is_recorded_with_no_secret_and_none_of_the_jobs_own_credentials)
{
    g_autoptr(Stack) stack = origin_start(PERMIT_ALL ", reveal: [WORD]");
    stack_ok(stack, "printf 'open/\"sesame\"+77' | paddock secret set WORD --tenant default");

    origin_run(
        stack, "--route web --route open --secret WORD",
        "curl -so /dev/null -A '' -H 'Authorization: mine' -b jar=mine -H \"X-Word: $WORD\" "
        "--json \"$(jq -nc '{w: env.WORD}')\" \"$G/web/leak?w=$(jq -nr 'env.WORD | @uri')\"\n"
        "curl -so /dev/null $G/open/redirect; curl -so /dev/null $G/absent/x");

    expect_text(origin_trace(stack, CALLS "[.method, .route, .target, .request.body, .status, "
                                          ".reply.body, .decision.effect]"),
                "[\"POST\",\"web\",\"/leak?w=***\",\"{\\\"w\\\":\\\"***\\\"}\",200,"
                "\"key *** end\",\"permit\"]\n"
                "[\"GET\",\"open\",\"/redirect\",null,302,\"moved\",\"permit\"]\n"
                "[\"GET\",\"absent\",\"/x\",null,403,null,null]\n");
    const char *all = origin_trace(stack, ".");
    assert_contains(all, "X-Word: ***");
    assert_contains(all, "Set-Cookie: session=***");
    cr_expect_null(strstr(all, "mine"));
    cr_expect_null(strstr(all, "sesame"));
    cr_expect_null(strstr(all, "4f9a1c77"));
}

Test(gateway_trace, bodies_are_capped_and_bytes_that_are_no_text_do_no_harm)
{
    g_autoptr(Stack) stack = origin_start(PERMIT_ALL);

    const char *out = origin_run(stack, "--route web",
                                 "head -c 70000 /dev/zero | tr '\\0' x | curl -s --data-binary @- "
                                 "-H $'X-Odd: \\xff' $G/web/blocks/160?$'\\xfe' | wc -c");

    expect_text(out, "10485760\n");
    expect_text(origin_trace(stack, CALLS "[.request.size, (.request.body | length), .reply.size, "
                                          "(.reply.body_base64 | length)]"),
                "[70000,65536,10485760,11184812]\n");
}

Test(gateway_trace, every_one_of_many_overlapping_calls_is_recorded_with_its_own_reply)
{
    g_autoptr(Stack) stack = origin_start("");

    origin_run(stack, "--route web", "python3 client.py many");

    stack_write(stack, "pairs",
                origin_trace(stack, CALLS "(.reply.body | fromjson).path == \"/api\" + .target"));
    expect_text(stack_ok(stack, "uniq -c pairs | xargs"), "300 true\n");
}

Test(gateway_trace, a_call_shows_while_it_waits_and_is_in_the_summary_of_a_job_that_is_stopped)
{
    g_autoptr(Stack) stack = origin_start("");
    origin_launch(stack, "--route web --wall 4s",
                  "for i in 1 2 3 4 5; do curl -so /dev/null $G/web/echo/$i; done\n"
                  "seq 1000; curl -s $G/web/wait/never");
    stack_eventually(stack, "grep -x 1000 out");
    const char *id = origin_latest_job(stack);

    stack_eventually(stack, "paddock trace --json %s | grep /wait/never | grep in_flight", id);

    origin_await_output(stack);
    expect_text(
        stack_ok(stack,
                 "paddock get --json %s | jq -r '.reason, .summary.last_calls[0, 4], "
                 "(.summary.last_output | length, .[-9:])'",
                 id),
        "wall_limit\nGET web/echo/2: 200\nGET web/wait/never: no reply\n1000\n999\n1000\n\n");
}
