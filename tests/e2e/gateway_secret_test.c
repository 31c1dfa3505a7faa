/* A revealed secret that a job puts into its requests, or leaves in a checkpoint. */
#include "tests/e2e/origin.h"

TestSuite(gateway_secret, .timeout = 120);

#define FLAGS "--route web --secret ONE --secret TWO"
#define GO "go() { curl -so reply -w '%{http_code} ' \"$@\"; }\n"

static Stack *start(const char *one, const char *settings)
{
    g_autofree char *all = g_strconcat("reveal: [ONE, TWO], ", settings, NULL);
    Stack *stack = origin_start(all);
    stack_write(stack, "one", one);
    stack_ok(stack, "paddock secret set ONE --tenant default < one &&"
                    " printf staging-7 | paddock secret set TWO --tenant default");
    return stack;
}

static void expect_nowhere(Stack *stack, const char *word)
{
    const char *trace = origin_trace(stack, ".");
    const char *rest = stack_ok(stack, "paddock audit list --json; paddock note list --json");
    cr_expect(!strstr(trace, word) && !strstr(rest, word), "%s\n%s", trace, rest);
}

Test(gateway_secret, a_rule_sees_the_path_that_would_be_sent)
{
    g_autoptr(Stack) stack =
        start("production-7", "rules: [{effect: forbid, path: '/echo/prod*'}]");
    expect_text(origin_run(stack, FLAGS, GO "go $G/web/echo/$ONE"), "403 ");
    expect_text(origin_seen(stack, ".path"), "");
    expect_nowhere(stack, "production-7");
}

Test(gateway_secret, an_approval_for_one_secret_does_not_cover_another)
{
    g_autoptr(Stack) stack = start("production-7", "rules: [{effect: approve, route: web}]");
    origin_launch(stack, FLAGS, "curl -s $G/web/echo/$ONE & curl -s $G/web/echo/$TWO & wait");
    stack_eventually(stack, "[ $(paddock approval list --json | wc -l) = 2 ]");
    const char *id = origin_await_approval(stack);
    cr_expect_null(strstr(stack_ok(stack, "paddock approval get --json %s", id), "fingerprint"));
    stack_ok(stack, "paddock cancel %s", origin_latest_job(stack));
}

Test(gateway_secret, it_is_masked_behind_the_escapes_that_libraries_write)
{
    g_autoptr(Stack) stack = start("p\xc3\xa4ss!&\xf0\x9f\x94\x91@tailword", PERMIT_ALL);
    expect_text(origin_run(stack, FLAGS,
                           GO "python3 -c 'import json, os; print(json.dumps({\"text\": "
                              "os.environ[\"ONE\"]}))' > python\n"
                              "echo \"{\\\"text\\\": \\\"${ONE/\\&/\\\\u0026}\\\"}\" > go\n"
                              "go $G/_/notes -d @python; go $G/_/notes -d @go\n"
                              "go $G/_/budget?p%C3%A4ss!%26%F0%9F%94%91%40tailword"),
                "200 200 200 ");
    expect_text(stack_ok(stack, "paddock note list --json | jq -r .text"), "***\n***\n");
    expect_nowhere(stack, "tailword");
}

Test(gateway_secret, a_pattern_that_would_mask_only_part_of_it_blocks_the_request)
{
    g_autoptr(Stack) stack =
        start("AK1234:tailword",
              PERMIT_ALL ", deny: [{pattern: 'AK[0-9]{4}', action: mask, in: [requests]}]");
    expect_text(
        origin_run(stack, FLAGS, GO "go $G/web/echo -d $ONE; go $G/web/echo -d \"AK5678 $TWO\""),
        "403 200 ");
    expect_text(origin_seen(stack, ".body"), "*** staging-7\n");
    expect_nowhere(stack, "tailword");
}

Test(gateway_secret, a_replay_masks_one_that_is_in_its_checkpoint)
{
    g_autoptr(Stack) stack = start("production-7", PERMIT_ALL);
    origin_run(stack, FLAGS, "echo $ONE > kept; curl -sX POST $G/_/checkpoint");
    stack_ok(stack, "paddock run --secret ONE --workspace %s -- cat kept",
             origin_latest_job(stack));
    json_object *replay = stack_json(stack, "paddock replay --json %s", origin_latest_job(stack));
    expect_text(stack_ok(stack, "paddock logs %s", json_at(replay, "/id")), "***\n");
}
