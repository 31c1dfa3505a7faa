/* The command line itself. None of this needs a broker. */
#include "tests/support/stack.h"

TestSuite(cli_usage, .timeout = 120);

Test(cli_usage, a_mistyped_command_or_flag_gets_a_suggestion_and_exit_code_2)
{
    g_autoptr(Stack) stack = stack_new();

    Outcome command = stack_run(stack, "paddock rnu -- true");
    Outcome flag = stack_run(stack, "paddock run --memroy 1GiB -- true");

    cr_assert_eq(command.status, 2);
    assert_contains(command.err, "did you mean \"run\"?");
    cr_assert_eq(flag.status, 2);
    assert_contains(flag.err, "did you mean --memory?");
}

Test(cli_usage, the_version_is_printed_for_people_and_as_json)
{
    g_autoptr(Stack) stack = stack_new();

    cr_assert_str_eq(stack_ok(stack, "paddock --version"), "paddock " PADDOCK_VERSION "\n");
    cr_assert_str_eq(json_at(stack_json(stack, "paddock --json --version"), "/version"),
                     PADDOCK_VERSION);
}

Test(cli_usage, every_listed_command_has_help_with_an_example)
{
    g_autoptr(Stack) stack = stack_new();
    const char *listed =
        stack_ok(stack, "paddock --help | grep -oP '^  \\K[a-z]+( [a-z]+)?(?= +[A-Z])'");
    g_auto(GStrv) names = g_strsplit(listed, "\n", -1);

    cr_assert_gt(g_strv_length(names), 25);
    for (char **name = names; **name; name++) {
        const char *help = stack_ok(stack, "paddock %s --help", *name);
        assert_contains(help, *name);
        assert_contains(help, "Example:");
    }
}

Test(cli_usage, misuse_exits_with_2_and_starts_no_stack)
{
    static const char *const cases[][2] = {
        {"", "Usage: paddock COMMAND"},
        {"secret", "secret set"},
        {"secret lst", "did you mean \"list\"?"},
        {"get", "get needs ID"},
        {"get a b", "unexpected \"b\""},
        {"run", "run needs"},
        {"run --memory 512 -- true", "not a size"},
        {"run --wall 0s -- true", "wall must be from"},
        {"run --env NAME -- true", "NAME=VALUE"},
        {"run --file absent -- true", "absent: No such file"},
        {"run --stdin absent -- true", "absent: No such file"},
        {"run --tokens many -- true", "limits.tokens"},
        {"run --host https://example.org -- true", "hosts"},
        {"ask hello", "ask needs --model"},
        {"ask --model m -", "the prompt is empty"},
        {"ask --model m - </dev/zero", "larger than 4MiB"},
        {"ask --model m $'\\xff'", "not UTF-8"},
        {"ask --model m --max-tokens 0 hello", "max_tokens must be"},
        {"ask --model m two words", "unexpected \"words\""},
        {"price import absent --from 01/02/2027", "not a date"},
        {"list --state done", "not one of queued, running"},
        {"list --limit 0", "--limit"},
        {"list --tenant 'a b'", "not a name"},
        {"cost --month 2027-13", "not a month"},
        {"cost --from 01/02/2027", "not a date"},
        {"run --checkpoint-every 5 -- true", "checkpoint.every"},
        {"resume ID --cost lots", "limits.cost"},
        {"resume ID --wall 0s", "wall must be from"},
        {"fork ID --checkpoint 0", "--checkpoint"},
        {"fork ID --file absent", "absent: No such file"},
        {"approval list --state open", "not one of pending, allowed"},
        {"approval list --state used --all", "not both"},
        {"approval list --job ''", "--job is empty"},
        {"approval allow", "needs ID..."},
        {"note add", "the note is empty"},
        {"note add - </dev/zero", "larger than 64KiB"},
        {"note add --user '' text", "--user is empty"},
        {"note search ''", "the query is empty"},
        {"token create", "--role"},
        {"secret set NAME", "either --tenant NAME or --shared"},
        {"secret set NAME --shared --tenant acme", "either --tenant NAME or --shared"},
        {"dev --slots none", "--slots"},
    };
    g_autoptr(Stack) stack = stack_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Outcome outcome = stack_run(stack, "paddock %s", cases[i][0]);
        cr_expect_eq(outcome.status, 2, "%s", cases[i][0]);
        cr_expect_str_empty(outcome.out);
        assert_contains(outcome.err, cases[i][1]);
    }
    cr_assert_str_empty(stack_ok(stack, "ls \"$PADDOCK_DIR\""));
}

Test(cli_usage, the_daemons_are_found_through_a_link_to_the_command)
{
    g_autoptr(Stack) stack = stack_new();

    const char *help = stack_ok(stack, "ln -s \"$(command -v paddock)\" pd; ./pd worker --help");

    assert_contains(help, "--slots");
}
