/* paddock note, and ask --conversation. */
#include "tests/support/standin.h"

TestSuite(cli_note, .timeout = 120);

#define TEXTS " --json | jq -r .text"

Test(cli_note, notes_are_added_versioned_searched_and_deleted)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    stack_ok(stack,
             "paddock note add --name refunds 'Refunds take a week.' &&"
             "printf 'Refunds take\\na day.' | paddock note add --name refunds --label team=pay &&"
             "echo -n 'Ann wants refunds in cash.' | paddock note add --user ann --name cash -");

    cr_assert_str_eq(stack_ok(stack, "paddock note list" TEXTS), "Refunds take\na day.\n");
    cr_assert_str_eq(
        stack_ok(stack, "paddock note list --name refunds --json | jq .version | sort"), "1\n2\n");
    cr_assert_str_eq(
        stack_ok(stack, "paddock note list --all-users --label team=pay --json | jq -r .name"),
        "refunds\n");
    cr_assert_str_eq(stack_ok(stack, "paddock note search refund cash --user ann --limit 1" TEXTS),
                     "Ann wants refunds in cash.\n");
    assert_contains(stack_run(stack, "paddock note search cash").err, "--all-users");
    assert_contains(stack_ok(stack, "paddock note list"), "Refunds take\\na day.");

    cr_assert_eq(stack_run(stack, "paddock note delete cash").status, 1);
    stack_ok(stack, "paddock note delete cash --user ann && paddock note delete refunds");
    cr_assert_str_empty(stack_ok(stack, "paddock note list --all-users"));
}

Test(cli_note, a_correction_takes_its_jobs_tenant_user_and_labels)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    stack_ok(stack, "paddock tenant create acme");
    json_object *job = stack_json(stack, "echo '{command: ls, user: ann, labels: {task: mail}}' | "
                                         "paddock submit - --tenant acme --json");

    json_object *note =
        stack_json(stack, "paddock note add --job %s 'Ask first.' --json", json_at(job, "/id"));

    cr_assert_str_eq(json_at(note, "/correction"), "true");
    cr_assert_str_eq(json_at(note, "/tenant"), "acme");
    cr_assert_str_eq(json_at(note, "/user"), "ann");
    cr_assert_str_eq(json_at(note, "/labels/task"), "mail");
}

Test(cli_note, ask_goes_on_with_a_conversation)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    standin_start(stack);
    standin_tenant(stack, "default", "", "");

    stack_ok(stack, "for prompt in One Two; do "
                    "paddock ask --route openai --model standin --conversation chat $prompt; done");

    json_object *call = standin_get(stack, "calls/-1");
    cr_assert_str_eq(json_at(call, "/body/messages/0/content"), "One");
    cr_assert_str_eq(json_at(call, "/body/messages/2/content"), "Two");
}
