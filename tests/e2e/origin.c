#include "tests/e2e/origin.h"

#define RUN                                                                                        \
    "paddock run --file script --file client.py %s -- bash -ec 'G=$PADDOCK_GATEWAY; . ./script'"

const char *origin_serve(Stack *stack)
{
    stack_ok(stack, "touch seen.jsonl; cp '" ORIGIN_FIXTURES "client.py' .\n"
                    "python3 -B '" ORIGIN_FIXTURES "origin.py' " ORIGIN_SECRET
                    " >origin.url 2>origin.log &");
    g_autofree char *url = g_strdup(stack_eventually(stack, "grep ^http origin.url"));
    stack_set_variable(stack, "ORIGIN", g_strchomp(url));
    return stack_variable(stack, "ORIGIN");
}

void origin_configure(Stack *stack, const char *tenant, const char *routes, const char *settings)
{
    stack_ok(stack,
             "paddock apply /dev/stdin <<END\ntenants: {%s: {routes: {%s}, %s}}\nEND\n"
             "printf " ORIGIN_SECRET " | paddock secret set KEY --tenant %s",
             tenant, routes, settings, tenant);
}

Stack *origin_start(const char *settings)
{
    Stack *stack = stack_start("", "PADDOCK_LEASE=5s", NULL);
    origin_serve(stack);
    origin_configure(stack, "default", ORIGIN_ROUTES, settings);
    return stack;
}

Outcome origin_try(Stack *stack, const char *flags, const char *script)
{
    stack_write(stack, "script", script);
    return stack_run(stack, RUN, flags);
}

const char *origin_run(Stack *stack, const char *flags, const char *script)
{
    stack_write(stack, "script", script);
    return stack_ok(stack, RUN, flags);
}

void origin_launch(Stack *stack, const char *flags, const char *script)
{
    stack_write(stack, "script", script);
    stack_ok(stack, "rm -f status; : >out; (" RUN " >out 2>err; echo $? >status) &>/dev/null &",
             flags);
}

const char *origin_await_output(Stack *stack)
{
    return stack_eventually(stack, "test -s status && cat out");
}

const char *origin_seen(Stack *stack, const char *filter)
{
    return stack_ok(stack, "jq -r '%s' seen.jsonl", filter);
}

const char *origin_latest_job(Stack *stack)
{
    return json_at(stack_json(stack, "paddock list --json --limit 1"), "/id");
}

const char *origin_trace(Stack *stack, const char *filter)
{
    return stack_ok(stack, "set -o pipefail; paddock trace --json --full %s | jq -rc '%s'",
                    origin_latest_job(stack), filter);
}

const char *origin_await_approval(Stack *stack)
{
    const char *lines = stack_eventually(stack, "paddock approval list --json | grep .");
    return json_at(stack_json_lines(stack, lines), "/0/id");
}

const char *origin_decide(Stack *stack, const char *words, const char *id)
{
    return stack_ok(stack,
                    "PADDOCK_TOKEN=$(paddock token create --role approver --tenant default --json "
                    "| jq -r .token) paddock approval %s %s",
                    words, id);
}

void expect_text(const char *text, const char *expected)
{
    cr_expect_str_eq(text, expected, "it printed:\n%s\nand not:\n%s", text, expected);
}
