/* A replay answers from the recording, and says where it first differs. */
#include "tests/e2e/origin.h"
#include "tests/support/standin.h"

TestSuite(gateway_replay, .timeout = 120);

#define RANDOM_WORD "$(cat /proc/sys/kernel/random/uuid)"
/* Only an original is given its secrets. */
#define IF_REPLAYED "[ \"$WORD\" = '***' ] && "

static Stack *start(void)
{
    Stack *stack = origin_start("");
    origin_configure(stack, "default", ORIGIN_ROUTES,
                     "rules: [{effect: permit, route: '*'}, {effect: permit, tool: search}], "
                     "reveal: [WORD], hosts: ['${ORIGIN#http://}']");
    stack_ok(stack, "printf open/sesame+77 | paddock secret set WORD --tenant default");
    return stack;
}

/* Of the latest job. */
static json_object *replay(Stack *stack)
{
    const char *before = origin_seen(stack, ".path");
    json_object *job =
        stack_json(stack, "paddock replay --json %s || true", origin_latest_job(stack));
    expect_text(origin_seen(stack, ".path"), before);
    expect_text(json_at(job, "/usage/calls"), "0");
    return job;
}

static json_object *expect_match(Stack *stack)
{
    json_object *job = replay(stack);
    cr_expect_str_eq(json_at(job, "/replay/result"), "matches", "%s",
                     json_at(job, "/replay/difference"));
    return job;
}

Test(gateway_replay, it_matches_whatever_changes_between_equal_runs_and_makes_nothing_real)
{
    g_autoptr(Stack) stack = start();
    const char *out = origin_run(
        stack, "--route web --secret WORD",
        "echo $PADDOCK_JOB $PADDOCK_ATTEMPT \"$WORD\" '*****'\n"
        "curl -s -H \"X-Request-Id: " RANDOM_WORD
        "\" -F f=@client.py -F \"w=$WORD\" $G/web/echo | cksum\n"
        "curl -sG --data-urlencode \"w=$WORD\" $G/web/say/61\n"
        "curl -s $G/web/blocks/40 | cksum; curl -sI $G/web/redirect | grep -i length\n"
        "curl -s $G/absent/x; curl -s $G/web/leak/cut || echo $?; curl -s $G/web/drop\n"
        "curl -sm 0.5 $G/web/wait/never || echo $?; curl -s --proxy $G http://denied.test/\n"
        "curl -s $G/_/budget; curl -s $G/_/notes -d '{\"text\": \"once\"}'\n"
        "curl -s $G/_/tools/$(curl -s $G/_/tools -d '{\"name\": \"search\"}' | jq -r .id) -d ok\n"
        "python3 client.py many");

    expect_text(stack_ok(stack, "paddock logs %s 2>/dev/null", json_at(expect_match(stack), "/id")),
                out);
    expect_text(stack_ok(stack, "paddock note list --json | jq -r .text"), "once\n");
}

Test(gateway_replay, it_names_the_first_difference)
{
    static const char *const cases[][3] = {
        {"curl -s $G/web/echo; curl -s $G/web/echo -d \"size=${#WORD}\"",
         "call 2, POST web/echo: at byte 5 its body has `size=3`, where the recording has "
         "`size=14`",
         "2"},
        {"curl -s $G/web/echo/${#WORD}",
         "call 1, GET web/echo/3: the recording has GET web/echo/14", "1"},
        {IF_REPLAYED "curl -s $G/web/echo; true", "the original had made no more calls", "0"},
        {IF_REPLAYED "exit; curl -s $G/web/echo", "had not made 1 of the recorded calls", "1"},
        {"curl -so /dev/null $G/web/blocks/129", "too large to be recorded whole", "1"},
        {"curl -s --noproxy '' $ORIGIN/api/echo", "the job connects to 127.0.0.1:", "0"},
        {IF_REPLAYED "exit 3; true", "it ended with exit code 3, and the original with exit code 0",
         "0"},
        {"echo " RANDOM_WORD, "its stdout is not the original's", "0"},
        {"echo " RANDOM_WORD " >&2", "its stderr is not the original's", "0"},
    };
    g_autoptr(Stack) stack = start();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        origin_run(stack, "--route web --secret WORD --host ${ORIGIN#http://} -e ORIGIN=$ORIGIN",
                   cases[i][0]);

        json_object *job = replay(stack);

        expect_text(json_at(job, "/replay/result"), "differs");
        assert_contains(json_at(job, "/replay/difference"), cases[i][1]);
        expect_text(json_at(job, "/replay/exchange"), cases[i][2]);
        if (i == 0)
            expect_text(origin_trace(stack, ".status // empty"), "200\n409\n");
    }
}

Test(gateway_replay, it_ends_where_the_original_was_stopped)
{
    static const char *const scripts[] = {
        "curl -s $G/web/say/610a; curl -s $G/web/wait/never",
        "curl -s $G/web/say/610a; " IF_REPLAYED "curl -s $G/web/echo; sleep 600",
    };
    g_autoptr(Stack) stack = start();
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        origin_launch(stack, "--route web --secret WORD", scripts[i]);
        stack_eventually(stack, "grep -x a out && grep -q never seen.jsonl");
        stack_ok(stack, "paddock cancel %s", origin_latest_job(stack));
        origin_await_output(stack);

        json_object *job = expect_match(stack);

        expect_text(json_at(job, "/reason"), "cancelled");
        assert_contains(json_at(job, "/message"), "the original was stopped at this point");
    }
}

Test(gateway_replay, a_streaming_agent_and_a_prompt_that_was_retried_or_refused_cost_no_tokens)
{
    g_autoptr(Stack) stack = origin_start("");
    standin_start(stack);
    standin_tenant(stack, "default", "", "");
    stack_write(stack, "body",
                "{\"model\": \"standin\", \"stream\": true, \"messages\": "
                "[{\"role\": \"user\", \"content\": \"Hi [[output=3000]]\"}]}");

    origin_run(stack, "--route openai --file body", "curl -sN $G/openai/chat/completions -d @body");
    expect_text(origin_trace(stack, "select(.type == \"call\") | [.model, .usage.output_tokens]"),
                "[\"standin\",3000]\n");
    expect_text(json_at(expect_match(stack), "/usage/output_tokens"), "0");
    stack_ok(stack, "paddock ask --route anthropic --model standin 'Hi [[fail=429 times=1]]'");
    expect_text(json_at(expect_match(stack), "/state"), "succeeded");
    stack_run(stack, "paddock ask --route gemini --model standin --cost 0.000001 Hi");
    expect_text(json_at(expect_match(stack), "/reason"), "cost_limit");

    expect_text(json_at(standin_get(stack, "bill"), "/billed"), "2");
    standin_assert_ledger_matches(stack);
}
