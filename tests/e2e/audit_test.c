#include "tests/support/puppet.h"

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
}
