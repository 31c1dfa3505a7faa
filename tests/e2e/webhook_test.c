#include "common/base/units.h"
#include "proto/rules/webhook.h"
#include "tests/support/puppet.h"
#include "tests/support/receiver.h"

TestSuite(webhook, .timeout = 120);

/* Both tenants get a webhook for each of the receiver's answers, signed with the key "key-one!". */
static Theatre open_with_receiver(void)
{
    Theatre theatre = theatre_open(NULL);
    receiver_start(theatre.stack);
    stack_ok(theatre.stack,
             "for tenant in acme globex; do"
             "  printf whsec_a2V5LW9uZSE= | paddock secret set HOOK --tenant $tenant; done");
    stack_ok(
        theatre.stack,
        "(echo 'tenants: {acme: {plan: p}, globex: {plan: p}}'; echo 'plans: {p: {webhooks: {';"
        " for answer in 204 302 410 500 hold; do"
        "  echo \" on$answer: {url: 'http://127.0.0.1:$(cat port)/$answer?a=b', secret: HOOK},\";"
        " done; echo ' }}}') > config.yaml; paddock apply config.yaml");
    return theatre;
}

static void await_delivery(Stack *stack, const char *id, const char *delivery)
{
    stack_eventually(stack, "paddock get %s --json | jq -e '.delivery == \"%s\"'", id, delivery);
}

static const char *end_a_job(Caller *admin, const char *tenant, const char *webhook)
{
    const char *id = caller_submit(
        admin, tenant, "{'command': 'x', 'webhook': '%s', 'run_at': '2100-01-01T00:00:00Z'}",
        webhook);
    assert_json(caller_ok(admin, OP_CANCEL, NULL, "{'id': '%s'}", id), "/delivery", "pending");
    return id;
}

Test(webhook, every_way_of_ending_is_told_once_and_signed)
{
    g_auto(Theatre) theatre = open_with_receiver();
    Stack *stack = theatre.stack;
    g_autoptr(Puppet) puppet = puppet_start(&theatre, 1);
    const char *id =
        caller_submit(theatre.admin, "acme",
                      "{'command': 'x', 'webhook': 'on204', 'stdin': '%05000d', 'key': 'k'}", 0);
    puppet_succeed(puppet, puppet_next(puppet));
    json_object *first = receiver_await(stack, 1);
    assert_json(first, "/0/signed_with/0", "key-one!");
    assert_json(first, "/0/event/type", "job.succeeded");
    assert_json(first, "/0/event/data/id", id);
    assert_json(first, "/0/event/data/key", "k");
    stack_ok(stack, "jq -e '(.seconds - now | fabs) < 100' received.jsonl");
    await_delivery(stack, id, "delivered");

    stack_ok(stack, "paddock run --tenant acme --webhook on204 --key parent -- x &>run.log &");
    Held *parent = puppet_next(puppet);
    caller_submit(theatre.admin, "acme", "{'command': 'x', 'webhook': 'on204', 'after': 'parent'}");
    puppet_report(puppet, parent, PADDOCK__ENDING__REASON__WALL_LIMIT, NULL);
    end_a_job(theatre.admin, "acme", "on204");
    stack_sql(stack, "select paddock.enqueue('acme', '{\"webhook\": \"on204\"}')");
    receiver_await(stack, 5);
    cr_assert_str_eq(stack_ok(stack, "jq -r .event.data.reason received.jsonl | sort | xargs;"
                                     "jq .id received.jsonl | sort -u | wc -l"),
                     "cancelled denied dependency exit wall_limit\n5\n");
}

Test(webhook, a_secret_may_be_base64_with_or_without_its_prefix_or_plain)
{
    g_auto(Theatre) theatre = open_with_receiver();
    static const char *const cases[][2] = {
        {"a2V5LW9uZSE=", "key-one!"}, {"whsec_a2V5LXR3bw", "key-two"}, {"key-two", "key-two"}};
    for (int i = 0; i < (int)G_N_ELEMENTS(cases); i++) {
        stack_ok(theatre.stack, "printf %s | paddock secret set HOOK --tenant acme", cases[i][0]);
        end_a_job(theatre.admin, "acme", "on204");
        assert_json(json_object_array_get_idx(receiver_await(theatre.stack, i + 1), i),
                    "/signed_with/0", cases[i][1]);
    }

    assert_contains(json_at(caller_try(theatre.admin, OP_SUBMIT, "acme",
                                       "{'jobs': [{'command': 'x', 'webhook': 'other'}]}"),
                            "/message"),
                    "webhook: tenant acme has no webhook \"other\"");
    assert_contains(json_at(caller_try(theatre.admin, OP_APPLY, NULL,
                                       "{'config': {'plans': {'p': {'webhooks': {'w':"
                                       " {'url': 'file:///x', 'secret': 'HOOK'}}}}}}"),
                            "/message"),
                    "plans.p: webhooks.w: url: ");
}

Test(webhook, a_failure_is_tried_again_under_one_id_across_a_restart_and_then_given_up)
{
    g_auto(Theatre) theatre = open_with_receiver();
    Stack *stack = theatre.stack;
    const char *id = end_a_job(theatre.admin, "acme", "on302");
    stack_eventually(
        stack, "psql \"$PADDOCK_DATABASE\" -Atc 'select attempts from paddock.outbox' | grep -x 2");
    cr_assert_str_eq(caller_job(theatre.admin, id, "/delivery"), "pending");
    stack_sql(stack, "update paddock.outbox set attempts = 11, due_at = now()");
    stack_kill(stack, "broker");
    await_delivery(stack, id, "abandoned");
    cr_assert_str_eq(
        stack_ok(stack, "jq -c '[.path, .id, .event]' received.jsonl | uniq -c | awk '{print $1}'"),
        "3\n");
    stack_ok(stack, "paddock audit list | grep 'webhook.abandon.*attempts=12 status=302'");

    await_delivery(stack, end_a_job(theatre.admin, "acme", "on410"), "abandoned");
    cr_assert_str_eq(stack_sql(stack, "select count(*) from paddock.outbox"), "0");

    int64_t total_us = 0;
    for (int failures = 1; webhook_backoff_us(failures, 0) >= 0; failures++) {
        cr_assert_gt(webhook_backoff_us(failures, 0.9), webhook_backoff_us(failures, 0));
        total_us += webhook_backoff_us(failures, 0);
    }
    cr_assert_eq(total_us / HOUR_US, 23);
}

Test(webhook, a_stuck_endpoint_delays_no_other_and_a_failed_commit_sends_nothing_again)
{
    g_auto(Theatre) theatre = open_with_receiver();
    Stack *stack = theatre.stack;
    caller_submit_many(theatre.admin, "acme", 100, "{'command': 'x', 'webhook': 'onhold'}");
    caller_ok(theatre.admin, OP_CANCEL_MANY, "acme", "{'all': true}");
    receiver_await(stack, 16);
    await_delivery(stack, end_a_job(theatre.admin, "globex", "on204"), "delivered");
    cr_assert_str_eq(stack_ok(stack, "grep -c /hold received.jsonl"), "16\n");

    stack_sql(stack, "revoke delete on paddock.outbox from paddock_broker");
    stack_eventually(stack, "touch release; grep 'a commit failed' \"$PADDOCK_DIR/broker.log\"");
    stack_sql(stack, "grant delete on paddock.outbox to paddock_broker");
    stack_eventually(
        stack, "psql \"$PADDOCK_DATABASE\" -Atc 'select count(*) from paddock.outbox' | grep -x 0");
    cr_assert_str_eq(stack_ok(stack, "wc -l < received.jsonl; paddock audit verify >&2"), "101\n");
    cr_assert_str_eq(
        stack_sql(stack, "select count(*) from paddock.audit where action = 'webhook.deliver'"),
        "101");
}
