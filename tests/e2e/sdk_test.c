/* Official SDKs, as npm has them, in sandboxes. The programs in tests/sdk check their own results.
 */
#include "tests/support/standin.h"

TestSuite(sdk, .timeout = 120);

#define FOLDER SOURCE_DIR "/tests/sdk"

/*
 * The job looks for the key itself, since its output would be masked. The brackets keep the pattern
 * from being the key.
 */
static const char script[] =
    "node \"$1\" >said 2>&1; status=$?; cat said\n"
    "env >environment\n"
    "grep -rlas -D skip '[s]k-standin-[0-9a-f]' /workspace /tmp /etc /dev/shm \"$HOME\" \\\n"
    "    /proc/[0-9]*/environ /proc/[0-9]*/cmdline /proc/self/mountinfo /proc/net/ |\n"
    "    sed 's/^/key in /'\n"
    "exit $status\n";

static Stack *start(void)
{
    cr_assert(g_file_test(FOLDER "/node_modules", G_FILE_TEST_IS_DIR),
              "the SDKs are missing; run ops/check, or `npm ci` in tests/sdk");
    Stack *stack = stack_start("--mount '" FOLDER "'", NULL);
    standin_start(stack);
    standin_tenant(stack, "default", "reveal: [STANDIN_KEY]", "");
    stack_write(stack, "run.sh", script);
    return stack;
}

static const char *run(Stack *stack, const char *flags, const char *program)
{
    return stack_ok(stack, "paddock run %s --file run.sh -- sh run.sh '" FOLDER "/%s'", flags,
                    program);
}

/* Gives the program's output. Its replay must match, and add nothing to the bill. */
static const char *check(Stack *stack, const char *flags, const char *program, const char *billed)
{
    const char *output = run(stack, flags, program);
    cr_assert(g_str_has_suffix(output, "passed\n"), "%s", output);
    cr_assert_null(strstr(output, STANDIN_KEY));
    stack_ok(stack, "paddock replay $(paddock list --json | jq -r .id)");
    cr_assert_str_eq(json_at(standin_get(stack, "bill"), "/billed"), billed);
    standin_assert_ledger_matches(stack);
    return output;
}

Test(sdk, openai_chats_responds_embeds_and_calls_tools_without_the_key)
{
    g_autoptr(Stack) stack = start();
    assert_contains(check(stack, "--route openai", "openai.js", "12"), "Your key is ***");
}

Test(sdk, anthropic_streams_caches_and_calls_tools_without_the_key)
{
    g_autoptr(Stack) stack = start();
    assert_contains(check(stack, "--route anthropic", "anthropic.js", "11"), "Your key is ***");
    cr_assert_str_eq(json_at(standin_get(stack, "calls/0"), "/headers/authorization"), "");
}

Test(sdk, gemini_streams_and_calls_tools_without_the_key)
{
    g_autoptr(Stack) stack = start();
    assert_contains(check(stack, "--route gemini", "gemini.js", "5"), "Your key is ***");
}

/* Its traces go to OpenAI's own address whatever the base URL, so they are switched off. */
Test(sdk, an_agent_framework_runs_its_tool_loop_on_both_openai_apis)
{
    g_autoptr(Stack) stack = start();
    check(stack, "--route openai --env OPENAI_AGENTS_DISABLE_TRACING=1", "agents.js", "8");
}

Test(sdk, the_search_for_the_key_finds_one_that_is_revealed)
{
    g_autoptr(Stack) stack = start();
    const char *output = run(stack, "--route gemini --secret STANDIN_KEY", "gemini.js");
    assert_contains(output, "key in /workspace/environment");
    assert_contains(output, "/environ\n");
}
