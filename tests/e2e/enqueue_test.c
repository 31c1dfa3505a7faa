#include "tests/support/puppet.h"

TestSuite(enqueue, .timeout = 120);

static const char *enqueue(Stack *stack, const char *job)
{
    return stack_sql(stack, "select paddock.enqueue('acme', '%s')", job);
}

static void await_empty_inbox(Stack *stack)
{
    stack_eventually(stack, "psql \"$PADDOCK_DATABASE\" -Atc 'select count(*) from paddock.inbox'"
                            " | grep -x 0");
}

Test(enqueue, a_job_runs_if_its_transaction_commits_and_is_known_at_once)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    const char *gone = stack_sql(
        stack, "begin; select paddock.enqueue('default', '{\"command\": \"true\"}'); rollback");
    static const char *const casts[] = {"", "::json", "::jsonb", "::text"};
    for (size_t i = 0; i < G_N_ELEMENTS(casts); i++) {
        const char *id =
            stack_sql(stack, "select paddock.enqueue('default', '{\"command\": \"echo %zu\"}'%s)",
                      i, casts[i]);
        cr_assert_eq(id[14], '7');
        cr_assert_eq(json_at(stack_json(stack, "paddock wait %s --json", id), "/stdout")[0],
                     '0' + i);
    }
    assert_contains(stack_run(stack, "paddock get %s", gone).err, "no job");
    stack_ok(stack, "paddock audit verify; paddock audit list | grep 'sql:.*job.submit'");
}

Test(enqueue, calls_wait_for_a_row_behind_a_backlog_and_tenants_take_turns)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    const char *rows = stack_sql(
        theatre.stack,
        "select count(paddock.enqueue('acme', '{\"command\": \"x\"}')) from generate_series(1, "
        "8000);"
        "select paddock.enqueue(t, '{\"command\": \"x\"}') from unnest('{acme,globex}'::text[]) t");
    g_auto(GStrv) ids = g_strsplit(rows, "\n", -1);
    g_autoptr(Caller) other =
        caller_open(theatre.stack, caller_new_token(theatre.admin, "globex", "'role': 'service'"));
    assert_json(caller_try(other, OP_GET, NULL, "{'id': '%s'}", ids[1]), "/code", "not_found");
    assert_json(caller_ok(theatre.admin, OP_CANCEL, NULL, "{'id': '%s'}", ids[1]), "/state",
                "cancelled");
    caller_ok(other, OP_LOGS, NULL, "{'id': '%s'}", ids[2]);
    cr_assert_str_eq(stack_sql(theatre.stack,
                               "select count(*) filter (where created_at < (select created_at from"
                               " paddock.job where id = '%s')) <= 1000,"
                               " (array_agg(id order by created_at desc))[1] from paddock.job",
                               ids[2]),
                     arena_printf(other->arena, "t|%s", ids[1]));
}

Test(enqueue, a_row_that_commits_after_later_ones_is_not_missed)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Stack *stack = theatre.stack;
    stack_write(stack, "slow.sql",
                "begin;\nselect paddock.enqueue('acme', '{\"command\": \"x\"}') \\g id\n"
                "\\! until [ -e go ]; do sleep 0.02; done\ncommit;\n\\! touch done\n");
    stack_ok(stack, "psql -XAtq \"$PADDOCK_DATABASE\" -f slow.sql &>slow.log &");
    stack_eventually(stack, "test -s id");
    cr_assert_str_eq(caller_job(theatre.admin, enqueue(stack, "{\"command\": \"x\"}"), "/state"),
                     "queued");
    stack_eventually(stack, "touch go; test -e done");
    await_empty_inbox(stack);
    stack_ok(stack, "paddock get $(cat id)");
}

Test(enqueue, a_role_enqueues_for_its_tenants_and_can_change_nothing_else)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Stack *stack = theatre.stack;
    stack_sql(
        stack,
        "create role \"Shop\"; create role clerk in role \"Shop\"; create role guest;"
        "create role aloof noinherit in role \"Shop\"; create schema own authorization guest");
    caller_apply(theatre.admin, "{'plans': {'p': {'database_roles': ['absent', 'Shop']}},"
                                " 'tenants': {'acme': {'plan': 'p'}}}");
#define FOR(tenant) "select paddock.enqueue('" tenant "', '{\"command\": \"x\"}') is not null"
    cr_assert_str_eq(stack_sql_as(stack, "clerk", FOR("acme")), "t\n");
    cr_assert_str_eq(stack_sql_as(stack, "aloof", "set role \"Shop\";" FOR("acme")), "t\n");
    cr_assert_str_eq(stack_sql_as(stack, "paddock_owner", FOR("globex")), "t\n");
    assert_contains(stack_sql_as(stack, "aloof", FOR("acme")), "has no tenant");
    assert_contains(stack_sql_as(stack, "default", "set role guest;" FOR("acme")),
                    "role guest has no");
    assert_contains(
        stack_sql_as(stack, "guest",
                     "create function own.pg_has_role(name, name, text) returns bool return"
                     " true; set search_path = own, pg_catalog;" FOR("acme")),
        "has no tenant");
    g_autoptr(GString) hidden = g_string_new(stack_sql_as(stack, "clerk", FOR("globex")));
    g_string_replace(hidden, "globex", "nobody", 0);
    cr_assert_str_eq(hidden->str, stack_sql_as(stack, "clerk", FOR("nobody")));
    cr_assert_str_eq(
        stack_sql(stack,
                  "select count(*) from pg_class where relnamespace = 'paddock'::regnamespace and"
                  " (has_table_privilege('clerk', oid, 'insert, update, delete, truncate') or"
                  "  has_any_column_privilege('clerk', oid, 'select') and not relrowsecurity);"
                  "select distinct proname from pg_proc where pronamespace = "
                  "'paddock'::regnamespace and has_function_privilege('clerk', oid, 'execute')"),
        "0\nenqueue\nvisible_tenants");

    assert_contains(stack_sql_as(stack, "clerk", "select paddock.enqueue('acme', '[]')"),
                    "JSON object");
    assert_contains(stack_sql_as(stack, "clerk",
                                 "select paddock.enqueue('acme', json_build_object('command', 'x',"
                                 " 'stdin', repeat('x', 1048576)))"),
                    "larger than 1MiB");
    caller_apply(theatre.admin, "{'plans': {'p': {}}}");
    assert_contains(stack_sql_as(stack, "clerk", FOR("acme")), "has no tenant");
}

Test(enqueue, a_refused_job_shows_as_failed_under_its_id)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    stack_sql(theatre.stack, "alter table paddock.job_tag add check (\"user\" <> 'poison')");
    static const char *const cases[][2] = {
        {"{\"comand\": \"x\"}", "command"},
        {"{\"command\": \"x\", \"tenant\": \"globex\"}", "tenant: it differs"},
        {"{\"command\": \"x\", \"id\": \"7\"}", "is not an id"},
        {"{\"command\": \"x\", \"command\": \"y\"}", "given twice"},
        {"{\"command\": \"x\", \"after\": [\"none\"]}", "has no job"},
        {"{\"command\": \"x\", \"key\": \"me\", \"after\": [\"me\"]}", "cycle"},
        {"{\"command\": \"x\", \"user\": \"poison\"}", "PostgreSQL refused"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_object *job = caller_ok(theatre.admin, OP_GET, "acme", "{'id': '%s'}",
                                     enqueue(theatre.stack, cases[i][0]));
        assert_json(job, "/state", "failed");
        assert_json(job, "/reason", "denied");
        assert_contains(json_at(job, "/message"), cases[i][1]);
    }
}

Test(enqueue, a_key_or_id_that_is_taken_gives_the_same_job_or_a_conflict)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Stack *stack = theatre.stack;
    Caller *admin = theatre.admin;
    const char *first = caller_submit(admin, "acme", "{'command': 'x', 'key': 'k'}");
    const char *again = enqueue(stack, "{\"command\": \"x\", \"key\": \"k\"}");
    cr_assert_str_eq(caller_job(admin, again, "/id"), first);
    const char *child =
        arena_printf(admin->arena, "{\"command\": \"x\", \"after\": [\"%s\"]}", again);
    cr_assert_str_eq(caller_job(admin, enqueue(stack, child), "/waiting_for"), "dependency");
    assert_contains(
        caller_job(admin, enqueue(stack, "{\"command\": \"y\", \"key\": \"k\"}"), "/message"),
        "conflict");

    const char *clash = arena_printf(admin->arena, "{\"command\": \"y\", \"id\": \"%s\"}", first);
    cr_assert_str_eq(enqueue(stack, clash), first);
    stack_eventually(stack, "paddock audit list | grep job.conflict");
    cr_assert_str_eq(caller_job(admin, first, "/state"), "queued");
}

Test(enqueue, rows_depend_on_each_other_in_either_order_and_across_steps)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    stack_sql(theatre.stack,
              "select count(paddock.enqueue('acme', json_build_object('command', 'x', 'key', n,"
              " 'after', case when n %% 7 = 0 then '{}' else array[(n + 6) / 7 * 7] end)))"
              " from generate_series(1, 2100) n");
    const char *orphan = stack_sql(
        theatre.stack,
        "select paddock.enqueue('acme', '{\"command\": \"x\", \"after\": [\"bad\", \"1\"]}')"
        " where paddock.enqueue('acme', '{\"key\": \"bad\"}') is not null");
    cr_assert_str_eq(caller_job(theatre.admin, orphan, "/reason"), "dependency");
    cr_assert_str_eq(stack_sql(theatre.stack, "select count(*), count(*) filter (where blocked = "
                                              "'dependency') from paddock.queue"),
                     "2100|1800");
}

Test(enqueue, killing_the_broker_while_it_drains_loses_and_repeats_nothing)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    stack_sql(theatre.stack, "select count(paddock.enqueue('acme', '{\"command\": \"x\"}'))"
                             " from generate_series(1, 10000)");
    stack_sql(theatre.stack, "do $$ begin while not exists (select from paddock.job) loop"
                             " perform pg_sleep(0.005); end loop; end $$");
    stack_kill(theatre.stack, "broker");
    await_empty_inbox(theatre.stack);
    cr_assert_str_eq(stack_sql(theatre.stack, "select count(*), (select count(*) from paddock.audit"
                                              " where action like 'job.%%') from paddock.queue"),
                     "10000|10000");
}
