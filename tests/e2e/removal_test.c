/* Retention, the kill switch and erasure, with real sandboxes. */
#include "tests/support/caller.h"

TestSuite(removal, .timeout = 120);

/* A job with a large input, log and output, all of which are blobs. */
#define BULKY                                                                                      \
    "head -c 600000 /dev/urandom > input; paddock run --tenant %s --json --user ann --label "      \
    "team=a"                                                                                       \
    " --file input --output copy -- sh -c 'cp input copy; seq 50000; exit 3' | jq -j .id; true"

static Stack *open_stack(void)
{
    Stack *stack = stack_start("--slots 4", NULL);
    stack_ok(stack, "paddock tenant create acme; paddock tenant create globex");
    return stack;
}

static void apply(Stack *stack, const char *config)
{
    stack_ok(stack, "paddock apply '%s'", stack_write(stack, "config.yaml", config));
}

static void await_sql(Stack *stack, const char *sql, const char *expected)
{
    stack_eventually(stack, "[ \"$(psql \"$PADDOCK_DATABASE\" -Atc \"%s\")\" = '%s' ]", sql,
                     expected);
}

static void await_removal(Stack *stack, const char *id)
{
    stack_eventually(stack, "paddock get %s --json | jq -e .content_removed_at", id);
}

#define CHUNKS_BY_TENANT "select string_agg(distinct tenant::text, ' ') from paddock.blob_chunk"

Test(removal, retention_removes_content_and_keeps_the_books)
{
    g_autoptr(Stack) stack = open_stack();
    const char *old = stack_ok(stack, BULKY, "acme");
    const char *kept = stack_ok(stack, BULKY, "globex");
    const char *costs = stack_ok(stack, "paddock cost --detail --json");
    cr_assert_str_eq(stack_sql(stack, CHUNKS_BY_TENANT), "2 3");

    apply(stack, "tenants: {acme: {retention: 1s}, globex: {retention: 30d}}");
    await_removal(stack, old);
    await_sql(stack, CHUNKS_BY_TENANT, "3");
    stack_kill(stack, "broker");
    json_object *job = stack_json(stack, "paddock get %s --json", old);
    assert_json(job, "/stdout", "");
    assert_json(job, "/exit_code", "3");
    assert_json(job, "/labels/team", "a");
    for (const char *const *command = (const char *[]){"logs", "files", "retry", NULL}; *command;
         command++)
        assert_contains(stack_run(stack, "paddock %s %s", *command, old).err, "retention");
    cr_assert_str_eq(
        stack_sql(stack, "select max(length(spec)) < 300 from paddock.job where tenant = 2"), "t");

    cr_assert_str_eq(stack_ok(stack, "paddock cost --detail --json"), costs);
    cr_assert_str_eq(stack_ok(stack, "paddock logs %s | tail -1", kept), "50000\n");
    stack_ok(stack, "paddock audit verify && paddock audit list | grep 'content.remove.*jobs=1'");
}

Test(removal, what_an_unfinished_job_needs_outlasts_the_retention)
{
    g_autoptr(Stack) stack = open_stack();
    stack_set_variable(stack, "PADDOCK_TENANT", "acme");
    stack_write(
        stack, "jobs.yaml",
        "- {key: parent, command: 'seq 99999 > made', outputs: [made]}\n"
        "- {key: child, after: [parent], pool: later, command: 'wc -l < /inputs/parent/made'}\n");
    const char *ids = stack_ok(stack, "paddock submit jobs.yaml --json | jq -j '.id + \" \"'");
    const char *waiting = stack_ok(
        stack, "seq 99999 > input; echo '{command: wc -l < input, pool: later}' > one.yaml;"
               "paddock submit one.yaml --file input --json | jq -j .id");
    stack_ok(stack, "paddock wait %.36s", ids);
    const char *marker = stack_ok(stack, "paddock run --json -- true | jq -j .id");
    apply(stack, "tenants: {acme: {retention: 1s}}");
    await_removal(stack, marker);
    stack_kill(stack, "broker");

    stack_start_worker(stack, "--pool later --slots 1");
    cr_assert_str_eq(
        stack_ok(stack, "paddock wait %s %s --json | jq -j .stdout", ids + 37, waiting),
        "99999\n99999\n");
    await_sql(stack, CHUNKS_BY_TENANT, "");
    await_sql(stack, "select count(*) from paddock.lingering_job", "0");
    assert_contains(stack_run(stack, "echo '{command: x, after: [parent]}' | paddock submit -").err,
                    "its files would be missing");
}

Test(removal, retention_goes_through_many_jobs_in_small_steps)
{
    g_autoptr(Stack) stack = open_stack();
    g_autoptr(Caller) admin = caller_open(stack, NULL);
    caller_submit_many(admin, "acme", 1500, "{'command': 'x', 'pool': 'none'}");
    apply(stack, "tenants: {acme: {retention: 1s}}");
    await_sql(stack, "select count(*) from paddock.lingering_job", "1500");
    caller_ok(admin, OP_CANCEL_MANY, "acme", "{'all': true}");
    await_sql(
        stack,
        "select sum(n), max(n) <= 200 from (select substring(detail from 'jobs=([0-9]+)')::int n"
        " from paddock.audit where action = 'content.remove') steps",
        "1500|t");
}

Test(removal, a_paused_tenant_starts_nothing_and_a_halted_one_loses_what_runs)
{
    g_autoptr(Stack) stack = open_stack();
    g_autoptr(Caller) admin = caller_open(stack, NULL);
    const char *stubborn = "{'command': 'trap : TERM; echo up; while :; do sleep 1; done'}";
    const char *running = caller_submit(admin, "acme", "%s", stubborn);
    const char *other = caller_submit(admin, "globex", "%s", stubborn);
    stack_eventually(stack, "paddock logs %s | grep up", running);
    stack_ok(stack, "paddock tenant pause acme");
    const char *queued = caller_submit(admin, "acme", "{'command': 'true'}");
    stack_kill(stack, "broker");
    cr_assert_str_eq(caller_job(admin, queued, "/waiting_for"), "paused");
    cr_assert_str_eq(caller_job(admin, running, "/state"), "running");

    stack_ok(stack, "paddock tenant halt acme");
    json_object *ended = caller_ok(admin, OP_GET, NULL, "{'id': '%s', 'wait': '30s'}", running);
    assert_json(ended, "/state", "cancelled");
    assert_json(ended, "/reason", "halted");
    cr_assert_str_eq(caller_job(admin, other, "/state"), "running");
    assert_json(caller_ok(admin, OP_TENANT_PAUSE, NULL, "{'name': 'acme'}"), "/state", "halted");
    cr_assert_str_eq(caller_job(admin, queued, "/state"), "queued");
    stack_ok(stack, "paddock tenant resume acme && paddock wait %s", queued);
}

Test(removal, erasure_leaves_only_money_and_audit_rows_and_those_verify)
{
    g_autoptr(Stack) stack = open_stack();
    g_autoptr(Caller) admin = caller_open(stack, NULL);
    apply(stack, "plans: {p: {schedules: {s: {cron: '@daily', job: {command: x}}}}}\n"
                 "tenants: {acme: {plan: p, cost_center: CC-1, schedules: {own: {cron: '@daily',\n"
                 "  job: {command: x, user: zelda}}}}}");
    stack_ok(stack, "printf hunter2 | paddock secret set KEY --tenant acme");
    const char *token = caller_new_token(admin, "acme", "'role': 'service'");
    const char *old = stack_ok(stack, BULKY, "acme");
    const char *kept = stack_ok(stack, BULKY, "globex");
    caller_submit_many(admin, "acme", 700, "{'command': 'x', 'pool': 'none', 'user': 'zelda'}");
    stack_ok(stack, "echo '{command: x, run_at: 2100-01-01T00:00:00Z, labels: {who: zelda}}' |"
                    " paddock submit - --tenant acme");
    const char *running =
        caller_submit(admin, "acme", "{'command': 'echo up; sleep 99', 'user': 'zelda'}");
    stack_eventually(stack, "paddock logs %s | grep up", running);

    assert_json(caller_ok(admin, OP_TENANT_ERASE, NULL, "{'name': 'acme'}"), "/state", "erasing");
    stack_kill(stack, "broker");
    assert_json(caller_ok(admin, OP_TENANT_ERASE, NULL, "{'name': 'acme', 'wait': '60s'}"),
                "/state", "erased");
    stack_kill(stack, "broker");

    cr_assert_str_eq(
        stack_sql(
            stack,
            "select string_agg(table_name, ' ' order by table_name) from information_schema.columns"
            " join information_schema.tables using (table_schema, table_name)"
            " where table_schema = 'paddock' and column_name = 'tenant' and table_type <> 'VIEW' "
            "and"
            " query_to_xml(format('select 1 as one from %%I.%%I where tenant::text = $$2$$', "
            "table_schema, table_name),"
            "              true, true, '')::text <> ''"),
        "attempt audit audit_head cost_total ledger token");
    cr_assert_str_eq(
        stack_sql(stack, "select length(wrapped_key) from paddock.tenant where id = 2"), "0");
    stack_ok(stack, "pg_dump \"$PADDOCK_DATABASE\" > dump; ! grep -i -e zelda -e 7a656c6461 dump");
    stack_ok(stack, "paddock audit verify && paddock logs %s", kept);
    assert_contains(stack_ok(stack, "paddock cost --tenant acme --by job,cost_center"), running);
    assert_contains(stack_run(stack, "paddock get %s", old).err, "no job");

    static const char *const refused[] = {
        "paddock run --tenant acme -- true", "paddock tenant create acme",
        "paddock tenant resume acme", "printf x | paddock secret set KEY --tenant acme",
        "paddock apply config.yaml"};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        assert_contains(stack_run(stack, "%s", refused[i]).err, "has been erased");
    assert_contains(stack_run(stack, "PADDOCK_TOKEN=%s paddock list", token).err, "token");
    assert_contains(stack_sql_as(stack, "paddock_owner", "select paddock.enqueue('acme', '{}')"),
                    "has no tenant");
    assert_contains(stack_sql_as(stack, "paddock_broker", "select paddock.erase_rows(3, 9)"),
                    "still has its key");
}
