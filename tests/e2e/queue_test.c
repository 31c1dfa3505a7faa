#include "proto/rules/bounds.h"
#include "tests/support/puppet.h"

TestSuite(queue, .timeout = 120);

/* Two of these fill a lane's window. */
static char *large_job(int priority)
{
    g_autofree char *padding = g_strnfill(600000, 'x');
    return g_strdup_printf("{'command': 'x', 'stdin': '%s', 'priority': %d}", padding, priority);
}

Test(queue, jobs_run_by_priority_and_age_whether_in_memory_or_only_in_the_database)
{
    static const int priorities[] = {0, 5, 0, -1, 5, 0, 9, -1, 0, 5, 9, 0};
    static const int order[] = {6, 10, 1, 4, 9, 0, 2, 8, 11, 3, 7};
    g_auto(Theatre) theatre = theatre_open(NULL);
    const char *ids[G_N_ELEMENTS(priorities)];
    for (size_t i = 0; i < G_N_ELEMENTS(priorities); i++) {
        g_autofree char *spec = large_job(priorities[i]);
        ids[i] = caller_submit(theatre.admin, "acme", "%s", spec);
        if (i == 7)
            stack_kill(theatre.stack, "broker");
    }
    assert_json(caller_ok(theatre.admin, OP_CANCEL, NULL, "{'id': '%s'}", ids[5]), "/state",
                "cancelled");

    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        Held *held = puppet_next(worker);
        cr_assert_str_eq(held->lease->job, ids[order[i]], "lease %zu", i);
        cr_assert_gt(held->lease->spec.len, 600000);
        puppet_succeed(worker, held);
    }
    cr_assert_eq(puppet_beat(worker), 0);
    cr_assert_str_eq(stack_sql(theatre.stack, "select count(*) from paddock.queue"), "0");
}

Test(queue, a_second_tenant_takes_the_next_slot_from_a_long_queue)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    caller_submit_many(theatre.admin, "acme", 100000, "{'command': 'x'}");
    Held *first = puppet_next(worker);
    caller_submit(theatre.admin, "globex", "{'command': 'x'}");
    puppet_succeed(worker, first);

    cr_assert_str_eq(puppet_next(worker)->lease->tenant, "globex");
    assert_json(caller_ok(theatre.admin, OP_STATUS, NULL, "{}"), "/queues/0/queued", "99999");
}

Test(queue, a_queued_job_says_what_it_waits_for)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    caller_apply(admin, "{'plans': {'small': {'max_running': 1}},"
                        " 'tenants': {'acme': {'plan': 'small'}}}");
    g_autoptr(Puppet) worker = puppet_start(&theatre, 4);
    const char **capped = caller_submit_many(admin, "acme", 2, "{'command': 'x'}");
    const char *huge =
        caller_submit(admin, "globex", "{'command': 'x', 'limits': {'memory': '64GiB'}}");
    const char *elsewhere = caller_submit(admin, "globex", "{'command': 'x', 'pool': 'gpu'}");
    caller_submit(admin, "globex", "{'command': 'x'}");

    cr_assert_eq(puppet_beat(worker), 2);
    cr_assert_str_eq(caller_job(admin, capped[1], "/waiting_for"), "concurrency");
    assert_contains(caller_job(admin, huge, "/message"),
                    "has 64GiB of memory; the largest has 16GiB");
    assert_contains(caller_job(admin, elsewhere, "/message"), "pool gpu has no worker");

    caller_apply(admin, "{'plans': {'small': {'max_running': 2}}}");
    cr_assert_str_eq(caller_job(admin, capped[1], "/state"), "running");
}

Test(queue, cancel_orders_a_running_job_to_stop_and_outlasts_a_restart)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    const char *id = caller_submit(theatre.admin, "acme", "{'command': 'x'}");
    Held *held = puppet_next(worker);
    assert_json(caller_ok(theatre.admin, OP_CANCEL, NULL, "{'id': '%s', 'wait': '50ms'}", id),
                "/state", "running");
    stack_kill(theatre.stack, "broker");

    puppet_beat(worker);
    cr_assert_eq(held->lease->grant->stop, PADDOCK__ENDING__REASON__CANCELLED);
    puppet_report(worker, held, held->lease->grant->stop, NULL);
    assert_json(caller_ok(theatre.admin, OP_CANCEL, NULL, "{'id': '%s'}", id), "/state",
                "cancelled");
}

Test(queue, a_lost_workers_job_runs_again_and_its_late_word_changes_nothing)
{
    g_auto(Theatre) theatre = theatre_open("PADDOCK_LEASE=1s");
    const char *id = caller_submit(theatre.admin, "acme", "{'command': 'x'}");
    g_autoptr(Puppet) silent = puppet_start(&theatre, 1);
    Held *lost = puppet_next(silent);
    g_autoptr(Puppet) other = puppet_start(&theatre, 1);
    Held *again = puppet_next(other);
    cr_assert_eq(again->lease->attempt, 2);
    cr_assert_lt(lost->lease->grant->deadline_us, g_get_monotonic_time(),
                 "the first attempt must be frozen before the second starts");

    puppet_beat(silent);
    cr_assert(lost->lease->grant->revoked);
    puppet_report(silent, lost, PADDOCK__ENDING__REASON__EXIT, "late");
    /* Nor can it end the other's attempt. */
    puppet_report(silent, again, PADDOCK__ENDING__REASON__EXIT, "stolen");
    cr_assert_str_eq(caller_job(theatre.admin, id, "/state"), "running");
    puppet_report(other, again, PADDOCK__ENDING__REASON__EXIT, "second");
    puppet_report(other, again, PADDOCK__ENDING__REASON__SIGNAL, "repeated");
    cr_assert_str_eq(caller_job(theatre.admin, id, "/stdout"), "second");
}

Test(queue, a_cancelled_job_whose_worker_is_lost_does_not_run_again)
{
    g_auto(Theatre) theatre = theatre_open("PADDOCK_LEASE=1s");
    const char *id = caller_submit(theatre.admin, "acme", "{'command': 'x'}");
    g_autoptr(Puppet) silent = puppet_start(&theatre, 1);
    puppet_next(silent);
    json_object *job = caller_ok(theatre.admin, OP_CANCEL, NULL, "{'id': '%s', 'wait': '30s'}", id);
    assert_json(job, "/state", "cancelled");
    assert_json(job, "/attempts", "1");
}

Test(queue, a_job_fails_at_its_fourth_loss_and_a_worker_that_leaves_is_no_loss)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    const char *id = caller_submit(theatre.admin, "acme", "{'command': 'x'}");
    g_autoptr(Puppet) leaver = puppet_start(&theatre, 1);
    leaver->heartbeat.leaving = true;
    puppet_beat(leaver);

    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    for (int i = 0; i < 4; i++) {
        puppet_report(worker, puppet_next(worker), PADDOCK__ENDING__REASON__WORKER_LOST, NULL);
        if (i == 1)
            stack_kill(theatre.stack, "broker");
    }
    json_object *job = caller_ok(theatre.admin, OP_GET, NULL, "{'id': '%s'}", id);
    assert_json(job, "/state", "failed");
    assert_json(job, "/reason", "worker_lost");
    assert_json(job, "/attempts", "5");
}

Test(queue, a_lease_that_never_arrived_is_sent_again_as_the_same_attempt)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    caller_submit(theatre.admin, "acme", "{'command': 'x'}");
    Held *dropped = puppet_next(worker);
    g_ptr_array_remove(worker->held, dropped);

    Held *resent = puppet_next(worker);
    cr_assert_eq(resent->lease->grant->lease, dropped->lease->grant->lease);
    cr_assert_eq(resent->lease->attempt, 1);
}

Test(queue, a_damaged_spec_fails_its_job_and_no_other)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    const char **ids = caller_submit_many(theatre.admin, "acme", 2, "{'command': 'x'}");
    stack_sql(theatre.stack,
              "update paddock.job set spec = (select spec from paddock.job where id = '%s')"
              " where id = '%s'",
              ids[1], ids[0]);
    stack_kill(theatre.stack, "broker");

    g_autoptr(Puppet) worker = puppet_start(&theatre, 2);
    cr_assert_str_eq(puppet_next(worker)->lease->job, ids[1]);
    cr_assert_str_eq(caller_job(theatre.admin, ids[0], "/reason"), "start_failed");
    assert_contains(caller_job(theatre.admin, ids[0], "/message"), "damaged");
}

Test(queue, a_worker_that_cannot_run_a_job_is_rested_and_another_gets_it)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    g_autoptr(Puppet) broken = puppet_start(&theatre, 8);
    g_autoptr(Puppet) sound = puppet_start(&theatre, 1);
    caller_submit(theatre.admin, "acme", "{'command': 'x'}");
    puppet_report(broken, puppet_next(broken), PADDOCK__ENDING__REASON__WORKER_LOST, NULL);
    cr_assert_eq(puppet_beat(sound), 1);
}

Test(queue, hundreds_of_lanes_come_back_after_a_restart_and_no_more_are_taken)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    const char *job = "{'jobs': [{'command': 'x'}]}";
    caller_ok(theatre.admin, OP_SUBMIT, "acme", "%s", job);
    for (int i = 1; i < TENANT_LANES; i++)
        caller_submit(theatre.admin, "acme", "{'command': 'x', 'pool': 'p%d'}", i);
    stack_kill(theatre.stack, "broker");
    assert_json(
        caller_try(theatre.admin, OP_SUBMIT, "acme", "{'jobs': [{'command': 'x', 'pool': 'new'}]}"),
        "/code", "limit");
    caller_ok(theatre.admin, OP_SUBMIT, "acme", "%s", job);

    g_autoptr(Puppet) worker = puppet_start(&theatre, 2);
    puppet_next(worker);
    puppet_next(worker);
}

Test(queue, losing_a_worker_does_not_revive_a_job_that_it_finished)
{
    g_auto(Theatre) theatre = theatre_open("PADDOCK_LEASE=1s");
    const char **ids = caller_submit_many(theatre.admin, "acme", 2, "{'command': 'x'}");
    g_autoptr(Puppet) silent = puppet_start(&theatre, 2);
    Held *finished = puppet_next(silent);
    puppet_succeed(silent, finished);
    g_ptr_array_add(silent->held, finished); /* as in a heartbeat that was made before the report */
    puppet_beat(silent);
    cr_assert(finished->lease->grant->revoked);

    g_autoptr(Puppet) other = puppet_start(&theatre, 2);
    cr_assert_str_eq(puppet_next(other)->lease->job, ids[1]);
    cr_assert_eq(puppet_beat(other), 0);
    cr_assert_str_eq(caller_job(theatre.admin, ids[0], "/state"), "succeeded");
}

Test(queue, a_result_whose_first_write_fails_is_written_again)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    stack_sql(theatre.stack,
              "create sequence tries; grant all on tries to public;"
              "create function fail_once() returns trigger language plpgsql as $$ begin"
              " if nextval('tries') = 1 then raise disk_full; end if; return new; end $$;"
              "create trigger fail_once before insert on paddock.outcome for each row execute "
              "function fail_once()");
    const char *id = caller_submit(theatre.admin, "acme", "{'command': 'x'}");
    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    puppet_report(worker, puppet_next(worker), PADDOCK__ENDING__REASON__EXIT, "kept");

    cr_assert_str_eq(caller_job(theatre.admin, id, "/stdout"), "kept");
    cr_assert_str_eq(
        stack_sql(theatre.stack,
                  "select last_value, (select count(*) from paddock.attempt) from tries"),
        "2|1");
}

Test(queue, tables_that_were_analysed_while_empty_are_not_read_whole_for_each_job)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Stack *stack = theatre.stack;
    stack_sql(stack, "vacuum analyze");
    for (int i = 0; i < 30; i++)
        caller_submit_many(theatre.admin, "acme", 100, "{'command': 'x'}");
    stack_kill(stack, "broker"); /* its connection reports its counts as it ends */
    stack_eventually(stack,
                     "psql \"$PADDOCK_DATABASE\" -Atc \"select n_tup_ins from pg_stat_user_tables "
                     "where relid = 'paddock.job'::regclass\" | grep -x 3000");
    const char *read = stack_sql(
        stack, "select idx_tup_read from pg_stat_user_indexes where indexrelname = 'job_pkey'");
    cr_assert_lt(g_ascii_strtoll(read, NULL, 10), 30000, "%s", read);
}
