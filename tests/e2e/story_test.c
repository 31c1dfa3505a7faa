#include "tests/support/stack.h"

TestSuite(story, .timeout = 120);

Test(story, the_example_of_oversight_runs_to_its_end)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    const char *told = stack_ok(stack, "'%s/ops/examples/oversight/story' 2>&1", SOURCE_DIR);
    static const char *const beats[] = {
        "1. The agent read 3 issues.",  "2. The agent was refused: no rule permits PUT /settings",
        "this token submitted the job", "it reached limits.cost, which was $0.04",
        "7. The agent left a comment.", "Never try to rename the tracker."};
    for (size_t i = 0; i < G_N_ELEMENTS(beats); i++) {
        assert_contains(told, beats[i]);
        told = strstr(told, beats[i]);
    }
    cr_assert_str_eq(
        stack_ok(stack, "paddock list --json | jq -j 'select(.replay_of) | .replay.result'"),
        "matchesmatches");
    cr_assert_str_eq(stack_ok(stack, "paddock cost --json | jq -j .output_tokens"), "3000");
}
