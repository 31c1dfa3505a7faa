/* resume, fork, replay and checkpoints, and the flags and fields that lead to them. */
#include "tests/support/standin.h"

TestSuite(cli_rerun, .timeout = 120);

#define STOPS_ONCE                                                                                 \
    "sh -c 'test -f saved && exec cat saved; echo kept >saved; echo working; sleep 60'"
#define LATEST "$(paddock list --json --limit 1 | jq -r .id)"

Test(cli_rerun, a_stopped_job_says_how_to_resume_it_and_goes_on_with_new_limits)
{
    g_autoptr(Stack) stack = stack_start("", NULL);

    Outcome stopped = stack_run(stack, "paddock run --wall 1s -- " STOPS_ONCE);
    const char *id = json_at(stack_json(stack, "paddock list --json"), "/id");
    const char *shown = stack_ok(stack, "paddock get %s", id);
    json_object *checkpoint = stack_json(stack, "paddock checkpoints %s --json", id);
    json_object *resumed = stack_json(stack, "paddock resume %s --wall 1m --wait --json", id);

    g_autofree char *advice = g_strdup_printf("paddock resume %s --wait --wall LIMIT", id);
    cr_assert_eq(stopped.status, 124);
    assert_contains(stopped.err, advice);
    assert_contains(shown, " on compute\n");
    assert_contains(shown, "last output:\n  | working\n");
    assert_contains(shown, "to go on from checkpoint 1: paddock resume");
    cr_assert_str_eq(json_at(checkpoint, "/cause"), "ceiling");
    cr_assert_str_eq(json_at(resumed, "/resume_of"), id);
    cr_assert_str_eq(json_at(resumed, "/stdout"), "kept\n");
}

Test(cli_rerun, a_fork_takes_a_command_variables_labels_and_large_files_in_the_jobs_own_tenant)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    stack_ok(stack, "paddock tenant create acme; head -c 3000000 /dev/zero >big");
    const char *id =
        json_at(stack_json(stack, "paddock run --tenant acme --json --checkpoint-at-end "
                                  "-e A=old -e B=old -- sh -c 'echo kept >saved'"),
                "/id");

    json_object *fork = stack_json(
        stack,
        "paddock fork %s --checkpoint 1 -e B=new --label try=2 --file big --wait --json -- "
        "sh -c 'echo $A $B $(cat saved) $(wc -c <big)'",
        id);
    Outcome failing = stack_run(stack, "paddock fork %s --wait -- false", id);
    Outcome absent = stack_run(stack, "paddock fork %s --checkpoint 7", id);

    cr_assert_str_eq(json_at(fork, "/stdout"), "old new kept 3000000\n");
    cr_assert_str_eq(json_at(fork, "/labels/try"), "2");
    cr_assert_str_eq(json_at(fork, "/fork_of"), id);
    cr_assert_eq(failing.status, 1);
    assert_contains(failing.out, "FORK OF");
    cr_assert_eq(absent.status, 1);
    assert_contains(absent.err, "checkpoint");
}

Test(cli_rerun, a_workspace_may_name_a_job_of_the_same_file_wherever_that_stands)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    stack_write(stack, "jobs.yaml",
                "- {workspace: setup, command: cat made}\n"
                "- {key: setup, command: echo once >made, checkpoint: {at_end: true}}\n");
    stack_write(
        stack, "cycle.yaml",
        "- {key: a, workspace: b, command: 'true'}\n- {key: b, after: a, command: 'true'}\n");

    stack_ok(stack, "paddock submit jobs.yaml --dry-run");
    json_object *jobs =
        stack_json_lines(stack, stack_ok(stack, "paddock submit jobs.yaml --wait --json"));
    Outcome unknown =
        stack_run(stack, "echo '{workspace: nothing, command: ls}' | paddock submit - --dry-run");

    cr_assert_str_eq(json_at(jobs, "/0/stdout"), "once\n");
    cr_assert_str_eq(stack_ok(stack, "paddock run --workspace setup -- cat made"), "once\n");
    assert_contains(stack_run(stack, "paddock submit cycle.yaml").err, "closes a cycle");
    cr_assert_eq(unknown.status, 1);
    assert_contains(unknown.err, "line 1: workspace: ");
}

Test(cli_rerun, a_replay_exits_with_0_only_if_it_matches_and_uses_no_tokens)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    standin_start(stack);
    standin_tenant(stack, "default", "", "");

    stack_ok(stack, "paddock ask --route openai --model standin Hi");
    const char *same = stack_ok(stack, "paddock replay " LATEST);
    const char *id =
        json_at(stack_json(stack, "paddock run --json -- od -N16 /dev/urandom"), "/id");
    Outcome different = stack_run(stack, "paddock replay %s", id);
    Outcome json = stack_run(stack, "paddock replay %s --json", id);

    assert_contains(same, "the replay matches\n");
    assert_contains(same, " 0 tokens");
    cr_assert_str_eq(json_at(standin_get(stack, "bill"), "/requests"), "1");
    cr_assert_eq(different.status, 1);
    assert_contains(different.out, "the replay differs: ");
    cr_assert_eq(json.status, 1);
    cr_assert_str_eq(json_at(stack_json_lines(stack, json.out), "/0/replay/result"), "differs");
}
