/* The paths under /_/, and what a prompt job is given to remember. */
#include "tests/e2e/origin.h"
#include "tests/support/standin.h"

TestSuite(gateway_service, .timeout = 120);

#define POST "post() { curl -sw '%{http_code}\\n' $G/_/$1 -d \"$2\"; }\n"
#define TOOL_RULES                                                                                 \
    "rules: [{name: look, effect: permit, tool: search}, {name: never, effect: forbid, tool: rm}," \
    "{name: ask, effect: approve, tool: deploy}]"

Test(gateway_service, a_tool_gets_the_policys_decision_and_joins_the_trace_with_its_result)
{
    g_autoptr(Stack) stack = origin_start(TOOL_RULES);

    const char *out = origin_run(
        stack, "",
        POST "{ post tools '{\"name\": \"search\", \"arguments\": {\"q\": 1}}'\n"
             "post tools/1 '3 hits'; post tools '{\"name\": \"rm\"}'; post tools/3 gone\n"
             "} | jq -c 'if type == \"object\" then [.id, .decision, .rule, "
             "(.policy | length > 0), .error.code] else . end'");

    expect_text(out,
                "[\"1\",\"permit\",\"look\",true,null]\n200\n[null,null,null,false,null]\n200\n"
                "[\"3\",\"forbid\",\"never\",true,null]\n403\n"
                "[null,null,null,false,\"not_found\"]\n404\n");
    expect_text(origin_trace(stack, "select(.type == \"tool\") | \"\\(.tool) \\(.request.body)\""),
                "search {\"name\": \"search\", \"arguments\": {\"q\": 1}}\nsearch 3 hits\n"
                "rm {\"name\": \"rm\"}\n");
}

Test(gateway_service, a_tool_waits_for_an_approver_who_sees_its_arguments)
{
    g_autoptr(Stack) stack = origin_start(TOOL_RULES);
    origin_launch(stack, "",
                  "for to in test live; do curl -s $G/_/tools -d '{\"name\": \"deploy\", "
                  "\"arguments\": {\"to\": \"'$to'\"}}' | jq -r '.decision, .message'; done");

    origin_decide(stack, "allow", origin_await_approval(stack));
    const char *second = origin_await_approval(stack);
    assert_contains(origin_decide(stack, "get", second), "live");
    origin_decide(stack, "deny --comment Friday", second);

    g_autofree char *expected =
        g_strdup_printf("permit\n\nforbid\napproval %s was denied: Friday\n", second);
    expect_text(origin_await_output(stack), expected);
}

Test(gateway_service, a_job_writes_notes_without_its_secrets_and_finds_only_its_own_users)
{
    g_autoptr(Stack) stack = origin_start("reveal: [WORD]");
    stack_ok(stack, "printf open-sesame-77 | paddock secret set WORD --tenant default");
    const char *search = "curl -s \"$G/_/notes?query=deploy+window&labels.team=a&limit=5\" | "
                         "jq -c '.notes | map(.text)'";

    const char *added = origin_run(
        stack, "--user ann --secret WORD",
        "for day in Monday \"$WORD\"; do curl -s $G/_/notes -d '{\"name\": \"when\", \"labels\": "
        "{\"team\": \"a\"}, \"text\": \"The deploy window is '$day'\"}' | jq .version; done");

    expect_text(added, "1\n2\n");
    expect_text(origin_run(stack, "--user ann", search), "[\"The deploy window is ***\"]\n");
    expect_text(origin_run(stack, "--user bob", search), "[]\n");
}

Test(gateway_service, a_bad_request_is_told_its_fault)
{
    static const char *const cases[][2] = {
        {"$G/_/tools -d '[1'", "400 the body"},
        {"$G/_/tools -d '{}'", "400 name: the tool's name is required"},
        {"$G/_/tools -d '{\"name\": \"a\", \"args\": 1}'", "400 \"args\" is not one of the fields"},
        {"$G/_/tools/x -d ''", "404 that is not the id"},
        {"$G/_/notes -d '{\"text\": \"a\", \"user\": \"bob\"}'", "400 \"user\" is not one of"},
        {"$G/_/notes -d '{}'", "400 text"},
        {"$G/_/notes -d @big", "413 this body may have at most 512KiB"},
        {"$G/_/notes?user=bob", "400 \"user\" is not one of query"},
        {"$G/_/notes?query=%ff", "400 the query"},
        {"$G/_/notes?limit=many", "400 limit"},
        {"$G/_/checkpoint", "404 the gateway serves"},
        {"$G/", "404 the gateway serves"},
    };
    g_autoptr(Stack) stack = origin_start("");
    g_autoptr(GString) script = g_string_new("head -c 600000 /dev/zero | tr '\\0' x >big\n");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_string_append_printf(
            script, "curl -so reply -w '%%{http_code} ' %s; jq -r .error.message reply\n",
            cases[i][0]);

    g_auto(GStrv) lines = g_strsplit(origin_run(stack, "", script->str), "\n", 0);

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        cr_expect(g_str_has_prefix(lines[i], cases[i][1]), "%s: %s", cases[i][0], lines[i]);
}

Test(gateway_service, all_who_ask_for_a_checkpoint_at_once_get_one)
{
    g_autoptr(Stack) stack = origin_start("");

    const char *out = origin_run(stack, "",
                                 "curl -fsX POST $G/_/checkpoint | jq -c '[.number, .cause]'\n"
                                 "for i in 1 2 3 4; do curl -fsX POST $G/_/checkpoint | "
                                 "jq '.number > 1' & done; wait");

    expect_text(out, "[1,\"asked\"]\ntrue\ntrue\ntrue\ntrue\n");
}

Test(gateway_service, each_api_gets_a_prompts_corrections_and_its_conversations_earlier_turns)
{
    static const char *const cases[][3] = {
        {"openai", "[.messages[0].content, (.messages[1:][] | .role, .content)]", "assistant"},
        {"anthropic", "[.system, (.messages[] | .role, .content)]", "assistant"},
        {"gemini", "[.systemInstruction.parts[0].text, (.contents[] | .role, .parts[0].text)]",
         "model"},
    };
    g_autoptr(Stack) stack = stack_start("", NULL);
    standin_start(stack);
    standin_tenant(stack, "default", "", "");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *api = cases[i][0];
        for (int turn = 1; turn <= 2; turn++) {
            stack_ok(stack,
                     "echo '{routes: [%s], model: standin, system: Be kind., prompt: Ask %d, "
                     "conversation: %s, labels: {api: %s}}' | paddock submit - --wait",
                     api, turn, api, api);
            stack_ok(stack, "paddock note add --job %s 'Use metres %d.'", origin_latest_job(stack),
                     turn);
        }

        stack_write(stack, "call.json", tree_text(standin_get(stack, "calls/-1")));
        json_object *sent = stack_json(stack, "jq -c '.body | {all: %s}' call.json", cases[i][1]);
        cr_expect(g_str_has_prefix(json_at(sent, "/all/0"), "Be kind.\n\n"));
        assert_contains(json_at(sent, "/all/0"), "Use metres 1.");
        const char *turns[] = {"user", "Ask 1", cases[i][2], "Hello from the stand-in.",
                               "user", "Ask 2", ""};
        for (size_t at = 0; at < G_N_ELEMENTS(turns); at++) {
            g_autofree char *pointer = g_strdup_printf("/all/%zu", at + 1);
            expect_text(json_at(sent, pointer), turns[at]);
        }
    }
}
