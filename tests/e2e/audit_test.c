#include "common/base/units.h"
#include "proto/rules/audit.h"
#include "tests/support/books.h"

TestSuite(audit, .timeout = 120);

static const char *run_job(const Theatre *theatre)
{
    g_autoptr(Puppet) worker = puppet_start(theatre, 1);
    const char *id = caller_submit(theatre->admin, "acme", "{'command': 'x'}");
    Held *held = puppet_next(worker);
    held->measure.cpu_us = 500000;
    puppet_succeed(worker, held);
    return id;
}

static const char *fault(const Theatre *theatre)
{
    return json_at(caller_ok(theatre->admin, OP_AUDIT_VERIFY, "acme", "{}"), "/chains/0/fault");
}

Test(audit, a_job_leaves_a_row_for_each_step_and_its_charge)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    const char *id = run_job(&theatre);
    json_object *first =
        caller_ok(theatre.admin, OP_AUDIT_LIST, NULL, "{'subject': '%s', 'limit': 2}", id);
    assert_json(first, "/rows/0/action", "job.submit");
    assert_json(first, "/rows/1/action", "attempt.start");
    json_object *rest =
        caller_ok(theatre.admin, OP_AUDIT_LIST, NULL, "{'subject': '%s', 'cursor': '%s'}", id,
                  json_at(first, "/cursor"));
    assert_json(rest, "/rows/0/action", "charge");
    assert_json(rest, "/rows/0/amount", "0.50");
    assert_json(rest, "/rows/1/detail", "state=succeeded reason=exit");
    assert_json(rest, "/cursor", "");
}

Test(audit, a_chain_of_many_pages_verifies)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    caller_submit_many(theatre.admin, "acme", 19999, "{'command': 'x'}");
    json_object *reply = caller_ok(theatre.admin, OP_AUDIT_VERIFY, NULL, "{}");
    assert_json(reply, "/chains/2/rows", "20000");
    cr_assert_null(strstr(tree_text(reply), "\"fault\""), "%s", tree_text(reply));
}

Test(audit, any_change_to_a_chain_is_found_and_its_row_named)
{
    static const char *const cases[][2] = {
        {"update audit set amount = 0.4 where tenant = 2 and number = 4", "row 4 has been changed"},
        {"update audit set amount = 1e-20 + amount where tenant = 2", "row 4 has been changed"},
        {"update audit set actor = 'x' where tenant = 2 and number = 2", "row 2 has been changed"},
        {"update audit set at = at + '1 microsecond' where tenant = 2", "row 1 has been changed"},
        {"update audit set number = -number where tenant = 2 and number in (2, 3);"
         "update audit set number = 5 + number where number < 0",
         "row 2 has been changed"},
        {"delete from audit where tenant = 2 and number = 3", "row 3 is missing"},
        {"delete from audit where tenant = 2 and number = 5", "row 5 is missing"},
        {"insert into audit select 2, 6, at, actor, action, subject, detail, amount, hash, seal"
         " from audit where tenant = 2 and number = 5",
         "row 6 is not under the signed head"},
        {"delete from audit where tenant = 2 and number = 5; update audit_head set (number, hash) ="
         " (select number, hash from audit where tenant = 2 and number = 4) where tenant = 2",
         "row 5 is missing: the chain had 5 rows"},
        {"update audit_head set signature = hash where tenant = 2", "did not sign it"},
        {"delete from audit where tenant = 2; delete from audit_head where tenant = 2",
         "row 1 is missing"},
    };
    g_auto(Theatre) theatre = theatre_open(NULL);
    run_job(&theatre);
    stack_sql(theatre.stack, "create table rows_kept as table paddock.audit;"
                             "create table heads_kept as table paddock.audit_head");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        cr_assert_str_eq(fault(&theatre), "");
        stack_sql(theatre.stack, "set search_path = paddock; %s", cases[i][0]);
        assert_contains(fault(&theatre), cases[i][1]);
        stack_sql(theatre.stack, "truncate paddock.audit, paddock.audit_head;"
                                 "insert into paddock.audit table rows_kept;"
                                 "insert into paddock.audit_head table heads_kept");
    }
}

#define ROW_6 "where tenant = 2 and entry = 6 and meter = 'output_token'"

static void expect_fault(const Theatre *theatre, const char *change, const char *expected)
{
    stack_sql(theatre->stack, "set search_path = paddock; %s", change);
    cr_assert(strstr(fault(theatre), expected), "%s\ngives: %s", change, fault(theatre));
    stack_sql(theatre->stack, "set search_path = paddock; truncate ledger, cost_total;"
                              "insert into ledger table public.ledger_kept;"
                              "insert into cost_total table public.totals_kept");
    cr_assert_str_eq(fault(theatre), "");
}

/* For each column of the table, the SQL that gives it another value. */
static GStrv edits_of(const Theatre *theatre, const char *table)
{
    return g_strsplit(
        stack_sql(theatre->stack,
                  "select format('%%1$I = ' || case data_type when 'text' then $$%%1$I || ' '$$"
                  " when 'boolean' then 'not %%1$I' when 'uuid' then 'gen_random_uuid()'"
                  " when 'numeric' then '%%1$I + 1e-30' when 'timestamp with time zone'"
                  " then $$%%1$I + '1 microsecond'$$ else '%%1$I + 1' end, column_name)"
                  " from information_schema.columns"
                  " where (table_schema, table_name) = ('paddock', '%s') order by ordinal_position",
                  table),
        "\n", -1);
}

Test(audit, any_change_to_the_ledger_or_its_totals_is_found_and_its_row_named)
{
    g_auto(Books) books = books_open("2031-03-20T12:00:00Z");
    const Theatre *theatre = &books.theatre;
    Held *job = books_start(&books, "acme", "");
    for (int call = 1; call <= 2; call++) {
        books_open_call(&books, job, call, "ours", "m");
        books_close_call(&books, job, call, "{'input': 5, 'output': 5}");
    }
    puppet_succeed(books.worker, job);
    stack_sql(theatre->stack, "create table public.ledger_kept as table paddock.ledger;"
                              "create table public.totals_kept as table paddock.cost_total;"
                              "alter table paddock.ledger alter reason drop not null,"
                              " drop constraint ledger_pkey; alter table paddock.ledger alter "
                              "entry drop not null; drop index paddock.ledger_by_job");
    cr_assert_str_eq(stack_sql(theatre->stack,
                               "select string_agg(distinct entry::text, ' ') from paddock.ledger"),
                     "6 8");

    g_auto(GStrv) edits = edits_of(theatre, "ledger");
    cr_assert_eq(g_strv_length(edits), 25);
    for (char **edit = edits; *edit; edit++) {
        g_autofree char *change = g_strdup_printf("update ledger set %s " ROW_6, *edit);
        expect_fault(theatre, change, "ledger row 6 (output_token");
    }
    static const char *const cases[][2] = {
        {"delete from ledger " ROW_6, "ledger row 6 (output_token) is missing"},
        {"update ledger set reason = null " ROW_6, "ledger row 6 (output_token) has been changed"},
        {"update ledger set markup = 'NaN' " ROW_6, "ledger row 6 (output_token) has been changed"},
        {"update ledger set shared = false " ROW_6, "ledger row 6 (output_token) has been changed"},
        {"update ledger set entry = 14 - entry", "ledger row 6 ("},
        {"insert into ledger select * from ledger " ROW_6, "ledger row 6 (output_token) has been"},
        {"create temp table more as select * from ledger " ROW_6 "; update more set entry = 99;"
         "insert into ledger table more",
         "ledger row 99 is not under the signed head"},
        {"create temp table more as select * from ledger " ROW_6 "; update more set entry = null;"
         "insert into ledger table more",
         "ledger row null is not under the signed head"},
        {"update ledger set day = 'infinity' " ROW_6,
         "ledger row 6 (output_token) has been changed"},
        {"update ledger set entry = -1 " ROW_6, "ledger row -1 (output_token) is not in the chain"},
        {"delete from cost_total where monthly and meter = 'input_token'",
         "the total for 2031-03 (input_token, m) is not the sum"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_fault(theatre, cases[i][0], cases[i][1]);

    g_auto(GStrv) total_edits = edits_of(theatre, "cost_total");
    for (char **edit = total_edits; *edit; edit++) {
        g_autofree char *change = g_strdup_printf(
            "update cost_total set %s where not monthly and meter = 'output_token'", *edit);
        expect_fault(theatre, change, "(output_token");
    }
}

Test(audit, a_row_that_is_changed_with_all_hashes_after_it_is_still_named)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    run_job(&theatre);
    json_object *rows = json_object_object_get(
        caller_ok(theatre.admin, OP_AUDIT_LIST, "acme", "{'limit': 3}"), "rows");
    AuditHead head = {0};
    for (size_t i = 0; i < 3; i++) {
        Error err;
        json_object *row = json_object_array_get_idx(rows, i);
        AuditEntry entry = {0, i == 1 ? "someone" : json_at(row, "/actor"), json_at(row, "/action"),
                            json_at(row, "/subject"), json_at(row, "/detail")};
        cr_assert(time_parse(json_at(row, "/at"), &entry.at_us, &err));
        audit_head_advance(&head, "acme", &entry);
        stack_sql(theatre.stack,
                  "update paddock.audit set actor = '%s', hash = '\\x%s' where tenant = 2 and "
                  "number = %zu",
                  entry.actor, audit_hex(theatre.admin->arena, &head.hash, KEY_BYTES), i + 1);
    }
    assert_contains(fault(&theatre), "row 2 has been changed, and its hash made anew");
}

Test(audit, a_chain_put_back_to_an_earlier_state_is_found_against_a_saved_head)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    stack_sql(theatre.stack, "create table heads_kept as table paddock.audit_head");
    caller_submit_many(theatre.admin, "acme", 2, "{'command': 'x'}");
    const char *saved = tree_text(
        json_object_object_get(caller_ok(theatre.admin, OP_AUDIT_HEADS, NULL, "{}"), "heads"));
    stack_sql(theatre.stack,
              "delete from paddock.audit where tenant = 2 and number > 1;"
              "truncate paddock.audit_head; insert into paddock.audit_head table heads_kept");
    assert_contains(fault(&theatre), "row 2 is missing: the chain had 3 rows");

    stack_kill(theatre.stack, "broker");
    cr_assert_str_eq(fault(&theatre), "");
    static const char *const faults[] = {"row 2 is missing", "row 3 is missing",
                                         "row 3 is not the one that was signed earlier"};
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        assert_contains(
            json_at(caller_ok(theatre.admin, OP_AUDIT_VERIFY, "acme", "{'against': %s}", saved),
                    "/chains/0/fault"),
            faults[i]);
        caller_submit(theatre.admin, "acme", "{'command': 'y'}");
    }
}

Test(audit, a_refused_request_has_a_row_in_its_own_chain_and_a_flood_is_only_counted)
{
    g_auto(Books) books = books_open("2031-03-20T12:00:00Z");
    Caller *admin = books.theatre.admin;
    g_autoptr(Caller) acme =
        caller_open(books.theatre.stack, caller_new_token(admin, "acme", "'role': 'finance'"));
    caller_try(acme, OP_COST, "globex", "{}");
    caller_try(acme, OP_COST, NULL, "{'by': ['typo']}");
    for (int i = 0; i < 70; i++)
        caller_try(acme, OP_LIST, NULL, "{}");
    clock_set(books.theatre.stack, "2031-03-20T13:00:00Z");
    caller_try(acme, OP_STATUS, NULL, "{}");

    json_object *rows = caller_ok(admin, OP_AUDIT_LIST, NULL, "{'action': 'refuse'}");
    assert_json(rows, "/rows/0/tenant", "acme");
    assert_json(rows, "/rows/0/subject", "cost");
    assert_json(rows, "/rows/0/detail", "reason=not_found");
    assert_json(rows, "/rows/59/subject", "list");
    assert_json(rows, "/rows/60/detail", "reason=forbidden unlisted_before=11");
    assert_json(rows, "/rows/61/action", "");

    json_object *later =
        caller_ok(admin, OP_AUDIT_LIST, NULL,
                  "{'actor': '%s', 'action': 'request', 'since': '2031-03-20T12:30:00Z'}",
                  json_at(rows, "/rows/0/actor"));
    assert_json(later, "/rows/0/subject", "status");
    assert_json(later, "/rows/1/subject", "");
}

Test(audit, a_call_that_the_worker_refuses_has_a_row)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    stack_ok(stack, "echo 'tenants: {default: {routes: {api: {url: \"http://127.0.0.1:9\"}}}}' |"
                    " paddock apply -");
    cr_assert_str_eq(
        stack_ok(
            stack,
            "paddock run --route api -- sh -c 'for how in \"-X TRACE --path-as-is\" --path-as-is; "
            "do"
            " curl -so /dev/null -w %%{http_code}, $how $PADDOCK_GATEWAY/api/a/../../b; done'"),
        "403,400,");
    const char *rows = stack_ok(stack, "paddock audit list --action call.refuse");
    assert_contains(rows, "reason=denied route=api access=write method=TRACE");
    assert_contains(rows, "reason=invalid_request route=api access=read method=GET");
}

Test(audit, a_row_put_past_the_head_is_named_and_stops_nobody)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    caller_submit(theatre.admin, "acme", "{'command': 'x'}");
    stack_sql(theatre.stack,
              "insert into paddock.audit select 2, 3, at, actor, action, subject, detail,"
              " amount, hash, seal from paddock.audit where tenant = 2 and number = 2");
    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    puppet_succeed(worker, puppet_next(worker));
    assert_contains(fault(&theatre), "row 3 has been changed");
}

Test(audit, a_tenant_that_is_added_or_renamed_in_the_database_is_found)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    stack_sql(theatre.stack,
              "insert into paddock.tenant select 9, 'ghost', wrapped_key, created_at,"
              " settings, plan, state, '{}', '{}' from paddock.tenant where id = 2");
    assert_json(caller_ok(theatre.admin, OP_AUDIT_VERIFY, NULL, "{}"), "/chains/0/fault",
                "the tenant ghost is not under the signed head");
    stack_sql(theatre.stack, "update paddock.tenant set name = 'other' where id = 2");
    assert_contains(fault(&theatre), "has another name");
}

Test(audit, the_broker_does_not_vouch_for_a_forged_head_by_signing_the_next)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    run_job(&theatre);
    stack_sql(theatre.stack,
              "set search_path = paddock; delete from audit where tenant = 2 and number > 3;"
              "update audit_head set (number, hash) ="
              " (select number, hash from audit where tenant = 2 and number = 3) where tenant = 2");
    stack_kill(theatre.stack, "broker");
    caller_submit(theatre.admin, "acme", "{'command': 'x'}");
    assert_contains(fault(&theatre), "row 4 is missing");
    stack_sql(theatre.stack,
              "delete from paddock.ledger; delete from paddock.cost_total;"
              "delete from paddock.audit where tenant = 2 and number > 3;"
              "update paddock.audit_head set (number, hash) = (select number, hash from"
              " paddock.audit where tenant = 2 and number = 3) where tenant = 2");
    stack_kill(theatre.stack, "broker");
    caller_submit(theatre.admin, "acme", "{'command': 'x'}");
    assert_contains(fault(&theatre), "row 4 has been changed, or does not follow");
}

Test(audit, the_brokers_role_cannot_rewrite_history)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    cr_assert_str_eq(stack_sql(theatre.stack,
                               "select count(*) filter (where has_table_privilege('paddock_broker',"
                               " 'paddock.' || name, 'update, delete, truncate')), count(*)"
                               " from unnest('{audit,ledger,attempt,outcome,job}'::text[]) name"),
                     "0|5");
    static const char *const changes[] = {
        "update paddock.ledger set amount = 0", "delete from paddock.ledger",
        "update paddock.audit set detail = 'x'", "delete from paddock.audit"};
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
        assert_contains(stack_sql_as(theatre.stack, "paddock_broker", changes[i]),
                        "permission denied");
}
