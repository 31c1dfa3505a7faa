#include <signal.h>

#include "tests/support/puppet.h"

TestSuite(recovery, .timeout = 120);

/* Kills a daemon while a thousand jobs run, and checks the books against what the client saw. */
static void kill_in_the_middle(Stack *stack, const char *daemon)
{
    stack_ok(stack,
             "seq 1000 | sed 's/.*/{\"command\": \"sleep 0.02; echo &\"}/' > jobs.jsonl;"
             "(paddock submit jobs.jsonl --wait --json > results; echo $? > status) &>errors &");
    stack_eventually(
        stack,
        "psql \"$PADDOCK_DATABASE\" -Atc 'select count(*) >= 200 from paddock.outcome' | grep t");
    stack_kill(stack, daemon);
    stack_ok(stack, "until [ -s status ]; do sleep 0.1; done");

    cr_assert_str_eq(stack_ok(stack, "cat status errors | head -1"), "0\n");
    stack_ok(stack, "jq -j .stdout results | cmp - <(seq 1000)");
    const char *client_total = stack_ok(stack, "jq -r .cost results | paste -sd+");
    cr_assert_str_eq(
        stack_sql(
            stack,
            "set search_path = paddock; select"
            " (select count(*) from outcome where state = 'succeeded'),"
            " (select count(*) from queue) + (select count(*) from lease),"
            " (select count(*) from (select from audit where action = 'charge'"
            "   group by subject, split_part(detail, ' ', 1) having count(*) > 1) twice),"
            " (select sum(amount) from ledger) = all (array[%s, (select sum(amount) from audit),"
            "   (select sum(amount) from cost_total where monthly)])",
            client_total),
        "1000|0|0|t");
    stack_ok(stack, "paddock audit verify");
}

static const char *repeated_attempts(Stack *stack)
{
    return stack_sql(stack, "select count(*) - 1000 from paddock.attempt");
}

Test(recovery, killing_the_broker_loses_no_job_and_restarts_none)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    kill_in_the_middle(stack, "broker");
    cr_assert_str_eq(repeated_attempts(stack), "0");
    cr_assert_str_neq(stack_ok(stack, "grep 'active in term 3' \"$PADDOCK_DIR/broker.log\""
                                      " | grep -o '[0-9]* jobs'"),
                      "0 jobs\n");
}

Test(recovery, killing_the_worker_loses_no_job_and_charges_no_attempt_twice)
{
    g_autoptr(Stack) stack = stack_start("", "PADDOCK_LEASE=3s", NULL);
    kill_in_the_middle(stack, "worker");
    cr_assert_str_neq(repeated_attempts(stack), "0");
}

Test(recovery, killing_postgresql_loses_no_job_and_restarts_none)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    kill_in_the_middle(stack, "postgres");
    cr_assert_str_eq(repeated_attempts(stack), "0");
}

Test(recovery, a_call_that_postgresql_refuses_takes_no_other_with_it)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    stack_sql(theatre.stack, "alter table paddock.job_tag add check (\"user\" <> 'poison')");
    enum {
        CALLS = 20,
        POISONED = 11
    };
    Paddock__Command command = {PROTOBUF_C_MESSAGE_INIT(&paddock__command__descriptor), 1,
                                (char *[]){"x"}};
    Paddock__JobSpec spec = PADDOCK__JOB_SPEC__INIT;
    spec.command = &command;
    Paddock__SubmitRequest request = {PROTOBUF_C_MESSAGE_INIT(&paddock__submit_request__descriptor),
                                      1, (Paddock__JobSpec *[]){&spec}};
    for (int i = 0; i < CALLS; i++) {
        spec.user = i == POISONED ? "poison" : "fine";
        channel_send(theatre.admin->channel, OP_SUBMIT, "acme", &request.base, GINT_TO_POINTER(i));
    }

    g_auto(ChannelEvent) event = {0};
    for (int i = 0; i < CALLS; i++) {
        cr_assert(channel_wait(theatre.admin->channel, 60000, &event));
        cr_assert_eq(event.kind, CHANNEL_REPLY);
        cr_assert_eq(!event.message, GPOINTER_TO_INT(event.context) == POISONED, "%s",
                     event.error.message);
    }
    cr_assert_str_eq(stack_sql(theatre.stack, "select count(*) from paddock.job"), "19");
    stack_ok(theatre.stack, "paddock audit verify");
}

Test(recovery, a_standby_takes_over_from_a_frozen_broker_which_then_stands_by)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Stack *stack = theatre.stack;
    const char *before = caller_submit(theatre.admin, "acme", "{'command': 'x'}");
    const char *standby = stack_ok(
        stack,
        "timeout 100 paddock broker --listen 'tcp://127.0.0.1:*' --ready-fd 3 3>ready "
        "&>standby.log &"
        " echo $! > standby.pid; until [ -s ready ]; do sleep 0.05; done; tr -d '\\n' < ready");
    assert_contains(stack_ok(stack, "cat standby.log"), "another broker is active");
    g_autofree char *both = g_strjoin(",", stack_variable(stack, "PADDOCK_URL"), standby, NULL);
    stack_set_variable(stack, "PADDOCK_URL", both);

    pid_t frozen = stack_pid(stack, "broker");
    kill(frozen, SIGSTOP);
    g_autoptr(Caller) caller = caller_open(stack, NULL);
    const char *after = caller_submit(caller, "acme", "{'command': 'x'}");
    cr_assert_str_eq(caller_job(caller, before, "/state"), "queued");
    kill(frozen, SIGCONT);
    stack_eventually(stack, "grep 'standing by: another broker' \"$PADDOCK_DIR/broker.log\"");

    stack_ok(stack, "kill $(cat standby.pid)");
    cr_assert_str_eq(caller_job(theatre.admin, after, "/state"), "queued");
    stack_ok(stack, "paddock audit verify");
}
