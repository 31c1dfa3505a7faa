/* paddock trace. */
#include "tests/support/standin.h"

TestSuite(cli_trace, .timeout = 120);

#define ID "$(paddock list --json --limit 1 | jq -r .id)"
#define CHAT                                                                                       \
    "chat() { curl -s $OPENAI_BASE_URL/chat/completions -H 'Content-Type: application/json' -d "   \
    "'{\"model\": \"standin\", \"messages\": [{\"role\": \"user\", \"content\": "                  \
    "\"'\"$1\"'\"}]}'; }\n"

static Stack *start(const char *script)
{
    Stack *stack = stack_start("", NULL);
    standin_start(stack);
    standin_tenant(stack, "default", "rules: [{name: no-lists, effect: forbid, path: /models}]",
                   "");
    stack_write(stack, "agent.sh", script);
    stack_write(stack, "plan.txt", "one\ntwo\n");
    return stack;
}

#define RUN                                                                                        \
    "paddock run --route openai --file agent.sh --file plan.txt --checkpoint-at-end -- sh "        \
    "agent.sh"

Test(cli_trace, a_job_reads_as_a_timeline_whose_total_is_its_cost)
{
    g_autoptr(Stack) stack =
        start(CHAT "chat 'Hi [[output=3000]]'; curl -s $OPENAI_BASE_URL/models\n"
                   "printf 'one\\n2\\033[2J\\n' >plan.txt\n");
    stack_ok(stack, RUN);

    const char *text = stack_ok(stack, "paddock trace " ID);
    const char *full = stack_ok(stack, "paddock trace --full " ID);
    json_object *entries = stack_json_lines(stack, stack_ok(stack, "paddock trace --json " ID));
    json_object *total = stack_json(stack, "paddock trace --json " ID " | tail -1");
    json_object *whole = stack_json(stack, "paddock trace --json --full " ID " | sed -n 3p");

    cr_assert_str_eq(stack_ok(stack, "paddock trace --json " ID " | jq -r .type | sort | xargs"),
                     "attempt attempt_end call call checkpoint ending file submitted total\n");
    assert_contains(text, "#1 POST openai/chat/completions, model standin\n");
    assert_contains(text, " and 3000 out, $");
    assert_contains(text, "forbid (read) by rule \"no-lists\", policy ");
    assert_contains(text, "| -two\n            | +2\\x1b[2J\n");
    assert_contains(text, "succeeded: exit 0\n");
    cr_assert_null(strstr(text, "completion_tokens"));
    assert_contains(full, "completion_tokens");
    assert_contains(full, "> Content-Type: application/json\n");
    cr_assert_str_eq(json_at(entries, "/2/reply/partial"), "true");
    cr_assert_str_eq(json_at(whole, "/reply/partial"), "");
    cr_assert_str_eq(json_at(entries, "/3/status"), "403");
    cr_assert_str_eq(json_at(total, "/cost"),
                     json_at(stack_json(stack, "paddock get --json " ID), "/cost"));
    cr_assert_str_eq(json_at(total, "/costs/calls"), json_at(entries, "/2/cost"));
    cr_assert_str_eq(json_at(total, "/costs/untraced"), "");
}

Test(cli_trace, calls_that_overlap_are_each_one_entry_in_the_order_in_which_they_began)
{
    g_autoptr(Stack) stack =
        start(CHAT "chat 'Slow [[pause=a output=5]]' &\n"
                   "chat 'Quick [[output=7]]'; chat 'Quick [[output=7]]'; wait\n");
    stack_ok(stack, RUN " >out 2>&1 &");
    const char *list = "paddock trace --json " ID " | jq -r 'select(.type == \"call\") | "
                       "\"\\(.request.body | test(\"Slow\")) \\(.progress // "
                       ".usage.output_tokens)\"' | sort | xargs";

    stack_eventually(stack, "%s | grep -x 'false 7 false 7 true in_flight'", list);
    assert_contains(stack_ok(stack, "paddock trace " ID), "still running");
    standin_get(stack, "release/a");
    stack_ok(stack, "paddock wait " ID);

    cr_assert_str_eq(stack_ok(stack, "%s", list), "false 7 false 7 true 5\n");
    cr_assert_str_eq(
        stack_ok(stack, "paddock trace --json " ID " | jq '.exchange // empty' | xargs"),
        "1 2 3\n");
}

Test(cli_trace, each_attempt_has_its_own_entries)
{
    g_autoptr(Stack) stack = start(CHAT "chat Hi; exit 3\n");
    stack_run(
        stack,
        "paddock run --route openai --file agent.sh --attempts 2 --backoff 1ms -- sh agent.sh");

    const char *types = stack_ok(stack, "paddock trace --json " ID
                                        " | jq -r '\"\\(.type)\\(.attempt // \"\")\"' | xargs");

    cr_assert_str_eq(
        types, "submitted attempt1 call1 attempt_end1 attempt2 call2 attempt_end2 ending total\n");
    assert_contains(stack_ok(stack, "paddock trace " ID), "attempt 1 ended: exit 3, $");
    cr_assert_null(strstr(stack_ok(stack, "paddock trace " ID), "not in the trace"));
}

Test(cli_trace, a_call_that_stays_open_holds_up_only_so_much_of_a_long_trace)
{
    g_autoptr(Stack) stack =
        start(CHAT "chat 'Slow [[pause=a]]' &\n"
                   "until curl -s $PADDOCK_GATEWAY/_/notes | grep -q Go; do sleep 0.1; done\n"
                   "curl -s \"$PADDOCK_GATEWAY/_/budget?[1-2500]\" >/dev/null\n");
    stack_ok(stack, RUN " >out 2>&1 &");
    standin_await(stack, "paused", 1);
    stack_ok(stack, "paddock note add Go");
    stack_eventually(stack, "paddock trace --json " ID " | grep -c '/budget' | grep -x 2500");
    standin_get(stack, "release/a");
    stack_ok(stack, "paddock wait " ID " && paddock trace --json " ID " >trace");

    const char *place = stack_ok(stack, "grep -n Slow trace | cut -d: -f1");

    cr_assert_gt(g_ascii_strtoll(place, NULL, 10), 1000);
    cr_assert_str_eq(
        stack_ok(stack, "jq -s 'map(.exchange // empty) | sort == [range(1; length + 1)]' trace"),
        "true\n");
}
