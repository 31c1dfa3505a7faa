/* The broker's side of policy and approvals, driven by a protocol-level worker. */
#include "tests/support/puppet.h"
#include "tests/support/receiver.h"

TestSuite(approval, .timeout = 120);

#define RULES                                                                                      \
    "{'effect': 'forbid', 'name': 'no-orgs', 'route': 'api', 'path': '/orgs/**'},"                 \
    "{'effect': 'permit', 'route': 'api', 'methods': ['POST'], 'path': '/issues'},"                \
    "{'effect': 'approve', 'name': 'deploys', 'route': 'api', 'path': '/deploy'},"                 \
    "{'effect': 'permit', 'tool': 'read_*'}, {'risk': 'destructive', 'tool': 'drop_table'},"       \
    "{'effect': 'approve', 'host': 'gated.example.org'},"                                          \
    "{'effect': 'forbid', 'host': 'bad.example.org'}"

typedef struct {
    Theatre theatre;
    Caller *approver;
    Puppet *worker;
    int calls;
} Scene;

/* `more` are further settings, each after a comma. */
static void set_rules(const Scene *scene, const char *rules, const char *more)
{
    caller_apply(scene->theatre.admin,
                 arena_printf(scene->theatre.admin->arena,
                              "{'tenants': {'acme': {'hosts': ['*.example.org'], 'routes': {"
                              " 'api': {'url': 'http://127.0.0.1:9'},"
                              " 'dry': {'url': 'http://127.0.0.1:9', 'dry_run': true}},"
                              " 'rules': [%s]%s}}}",
                              rules, more));
}

static Scene scene_open(const char *variable)
{
    Scene scene = {theatre_open(variable)};
    set_rules(&scene, RULES, "");
    scene.approver = caller_open(
        scene.theatre.stack, caller_new_token(scene.theatre.admin, "acme", "'role': 'approver'"));
    scene.worker = puppet_start(&scene.theatre, 4);
    return scene;
}

static void scene_close(Scene *scene)
{
    puppet_free(scene->worker);
    caller_close(scene->approver);
    theatre_close(&scene->theatre);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_close)

static Held *start_job(Scene *scene)
{
    caller_submit(scene->theatre.admin, "acme",
                  "{'command': 'x', 'routes': ['api', 'dry'], 'hosts': ['*.example.org']}");
    return puppet_next(scene->worker);
}

static json_object *open_call(Scene *scene, const Held *job, const char *route, const char *method,
                              const char *path, const char *approval)
{
    return puppet_try(
        scene->worker, job, OP_CALL_OPEN,
        "'call': %d, 'route': '%s', 'method': '%s', 'path': '%s', 'writes': %s, 'approval': '%s'",
        ++scene->calls, route, method, path, g_str_equal(method, "GET") ? "false" : "true",
        approval);
}

static json_object *propose(Scene *scene, const Held *job, const char *body, const char *header)
{
    return puppet_try(
        scene->worker, job, OP_APPROVAL_ASK,
        "'decision': {'effect': 'approve', 'risk': 'destructive'}, 'proposal': {'route': 'api',"
        " 'method': 'DELETE', 'url': 'http://127.0.0.1:9/a', 'body': '%s', 'headers': ['%s']}",
        body, header);
}

static json_object *decide(Caller *caller, OperationId operation, const char *id)
{
    return caller_try(caller, operation, NULL, "{'id': '%s', 'comment': 'says who'}", id);
}

static const char *audit_of(const Scene *scene, const char *action)
{
    return tree_text(
        caller_ok(scene->theatre.admin, OP_AUDIT_LIST, "acme", "{'action': '%s'}", action));
}

Test(approval, a_call_is_decided_by_its_risk_and_the_rules_of_that_moment)
{
    g_auto(Scene) scene = scene_open(NULL);
    Held *job = start_job(&scene);
    static const char *const cases[][5] = {
        {"api", "GET", "/anything", "go", ""},
        {"api", "GET", "/orgs/acme", "", "by its rule \"no-orgs\""},
        {"api", "POST", "/issues", "go", ""},
        {"api", "PUT", "/issues", "", "no rule permits PUT /issues on route api"},
        {"api", "POST", "/deploy", "approve", ""},
        {"api", "DELETE", "/issues", "approve", ""},
        {"dry", "DELETE", "/issues", "dry_run", ""},
        {"dry", "GET", "/issues", "go", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_object *grant = open_call(&scene, job, cases[i][0], cases[i][1], cases[i][2], "");
        assert_json(grant, "/verdict", cases[i][3]);
        assert_contains(json_at(grant, "/message"), cases[i][4]);
    }
    const char *version =
        json_at(open_call(&scene, job, "api", "GET", "/a", ""), "/decision/policy");
    assert_contains(audit_of(&scene, "call.refuse"),
                    arena_printf(scene.approver->arena, "policy=%s rule=no-orgs", version));
    assert_contains(audit_of(&scene, "call.dry_run"), "method=DELETE");

    set_rules(&scene, "{'effect': 'forbid', 'route': '*'}", "");
    json_object *later = open_call(&scene, job, "api", "GET", "/anything", "");
    assert_json(later, "/code", "denied");
    cr_assert_str_neq(json_at(later, "/decision/policy"), version);
    assert_json(open_call(&scene, job, "dry", "POST", "/a", ""), "/code", "denied");
}

Test(approval, it_covers_that_one_request_once_and_survives_resends_and_restarts)
{
    g_auto(Scene) scene = scene_open(NULL);
    Stack *stack = scene.theatre.stack;
    Held *job = start_job(&scene);
    Held *other = start_job(&scene);
    const char *id = json_at(propose(&scene, job, "one", "X-Try: 0"), "/id");
    assert_json(caller_try(scene.theatre.admin, OP_SUBMIT, "acme",
                           "{'jobs': [{'command': 'x', 'id': '%s'}]}", id),
                "/code", "invalid");
    stack_kill(stack, "broker");
    assert_json(propose(&scene, job, "one", "X-Try: 1"), "/id", id);
    cr_assert_str_neq(json_at(propose(&scene, job, "two", "X-Try: 0"), "/id"), id);
    assert_json(open_call(&scene, job, "api", "DELETE", "/a", id), "/verdict", "approve");

    json_object *shown = caller_ok(scene.approver, OP_APPROVAL_GET, NULL, "{'id': '%s'}", id);
    assert_json(shown, "/summary", "DELETE http://127.0.0.1:9/a");
    assert_json(shown, "/proposal/body", "one");
    assert_contains(json_at(decide(scene.theatre.admin, OP_APPROVAL_ALLOW, id), "/message"),
                    "submitted the job");
    assert_json(decide(scene.approver, OP_APPROVAL_ALLOW, id), "/state", "allowed");
    stack_kill(stack, "broker");
    json_object *allowed = propose(&scene, job, "one", "X-Try: 2");
    assert_json(allowed, "/state", "allowed");
    assert_json(allowed, "/proposal/headers/0", "X-Try: 0");

    assert_json(open_call(&scene, other, "api", "DELETE", "/a", id), "/verdict", "approve");
    assert_json(open_call(&scene, job, "api", "DELETE", "/a", id), "/decision/approval", id);
    puppet_try(scene.worker, job, OP_CALL_CLOSE, "'call': %d", scene.calls);
    assert_json(open_call(&scene, job, "api", "DELETE", "/a", id), "/verdict", "go");
    assert_json(open_call(&scene, job, "api", "DELETE", "/a", id), "/verdict", "approve");
    json_object *anew = propose(&scene, job, "one", "X-Try: 0");
    assert_json(anew, "/state", "pending");
    cr_assert_str_neq(json_at(anew, "/id"), id);
    assert_json(decide(scene.approver, OP_APPROVAL_DENY, id), "/code", "conflict");
    assert_contains(audit_of(&scene, "call.open"), " approver=token:");
}

Test(approval, a_denial_stands_and_the_rest_expire_or_go_with_their_job)
{
    g_auto(Scene) scene = scene_open(NULL);
    Held *job = start_job(&scene);
    const char *denied = json_at(propose(&scene, job, "one", "A: b"), "/id");
    decide(scene.approver, OP_APPROVAL_DENY, denied);
    assert_json(propose(&scene, job, "one", "A: b"), "/comment", "says who");
    assert_json(decide(scene.approver, OP_APPROVAL_ALLOW, denied), "/code", "conflict");

    const char *left = json_at(propose(&scene, job, "two", "A: b"), "/id");
    set_rules(&scene, RULES, ", 'approval_timeout': '1s'");
    const char *late = json_at(propose(&scene, job, "three", "A: b"), "/id");
    stack_kill(scene.theatre.stack, "broker");
    assert_json(puppet_try(scene.worker, job, OP_APPROVAL_ASK, "'id': '%s'", late), "/state",
                "expired");
    assert_json(caller_ok(scene.approver, OP_APPROVAL_LIST, NULL, "{}"), "/approvals/0/id", left);

    puppet_succeed(scene.worker, job);
    assert_json(caller_ok(scene.approver, OP_APPROVAL_LIST, NULL, "{}"), "/approvals/0/id", "");
    assert_contains(json_at(decide(scene.approver, OP_APPROVAL_ALLOW, left), "/message"),
                    "its job has ended");
    json_object *first =
        caller_ok(scene.approver, OP_APPROVAL_LIST, NULL, "{'all': true, 'limit': 1}");
    assert_json(caller_ok(scene.approver, OP_APPROVAL_LIST, NULL, "{'all': true, 'cursor': '%s'}",
                          json_at(first, "/cursor")),
                "/approvals/0/state", "withdrawn");
}

Test(approval, a_job_waits_for_its_approver_who_is_told_and_sees_its_spec)
{
    g_auto(Scene) scene = scene_open(NULL);
    Stack *stack = scene.theatre.stack;
    Caller *admin = scene.theatre.admin;
    stack_ok(stack, "printf 'key-one!' | paddock secret set HOOK --tenant acme");
    const char *rules =
        "{'effect': 'approve', 'labels': {'env': 'prod'}}, {'effect': 'forbid', 'user': 'eve'}";
    set_rules(&scene, rules,
              arena_printf(admin->arena, ", 'webhooks': {'w': {'url': '%s/204', 'secret': 'HOOK'}}",
                           receiver_start(stack)));
    const char *gated =
        "{'command': ['deploy', 'now'], 'env': {'A': 'b'}, 'labels': {'env': 'prod'}}";
    const char *id = caller_submit(admin, "acme", "%s", gated);
    json_object *event = receiver_await(stack, 1);
    assert_json(event, "/0/event/type", "approval.requested");
    assert_json(event, "/0/event/data/summary", "deploy now");
    stack_kill(stack, "broker");
    cr_assert_eq(puppet_beat(scene.worker), 0);
    cr_assert_str_eq(caller_job(admin, id, "/waiting_for"), "approval");
    assert_json(caller_ok(scene.approver, OP_APPROVAL_GET, NULL, "{'id': '%s'}", id), "/spec/env/A",
                "b");
    decide(scene.approver, OP_APPROVAL_ALLOW, id);
    puppet_report(scene.worker, puppet_next(scene.worker), PADDOCK__ENDING__REASON__SIGNAL, NULL);

    /* Having someone else retry it does not let its author approve it. */
    g_autoptr(Caller) service =
        caller_open(stack, caller_new_token(admin, "acme", "'role': 'service'"));
    const char *retry = json_at(caller_ok(service, OP_RETRY, NULL, "{'id': '%s'}", id), "/id");
    assert_json(decide(admin, OP_APPROVAL_ALLOW, retry), "/code", "forbidden");
    decide(scene.approver, OP_APPROVAL_DENY, retry);
    cr_assert_str_eq(caller_job(admin, retry, "/reason"), "denied");
    assert_contains(caller_job(admin, retry, "/message"), "says who");

    assert_json(caller_try(admin, OP_SUBMIT, "acme", "{'jobs': [{'command': 'x', 'user': 'eve'}]}"),
                "/code", "forbidden");
    set_rules(&scene, rules, ", 'approval_timeout': '1s'");
    assert_contains(json_at(caller_ok(admin, OP_GET, NULL, "{'id': '%s', 'wait': '30s'}",
                                      caller_submit(admin, "acme", "%s", gated)),
                            "/message"),
                    "nobody approved it");
}

Test(approval, a_new_rule_reaches_the_jobs_that_are_queued)
{
    g_auto(Scene) scene = scene_open(NULL);
    Caller *admin = scene.theatre.admin;
    caller_ok(admin, OP_TENANT_PAUSE, NULL, "{'name': 'acme'}");
    const char *gated = caller_submit(
        admin, "acme", "{'command': 'x', 'user': 'ann', 'concurrency': {'key': 'k'}}");
    const char *forbidden = caller_submit(admin, "acme", "{'command': 'x', 'user': 'eve'}");
    const char *plain =
        caller_submit(admin, "acme", "{'command': 'x', 'concurrency': {'key': 'k'}}");
    set_rules(&scene, "{'effect': 'approve', 'user': 'ann'}, {'effect': 'forbid', 'user': 'eve'}",
              "");
    caller_ok(admin, OP_TENANT_RESUME, NULL, "{'name': 'acme'}");

    Held *first = puppet_next(scene.worker);
    cr_assert_str_eq(first->lease->job, plain);
    cr_assert_str_eq(caller_job(admin, forbidden, "/reason"), "denied");
    decide(scene.approver, OP_APPROVAL_ALLOW, gated);
    cr_assert_str_eq(caller_job(admin, gated, "/waiting_for"), "concurrency");
    puppet_succeed(scene.worker, first);
    cr_assert_str_eq(puppet_next(scene.worker)->lease->job, gated);
}

static const char *allow(Scene *scene, const Held *job, const char *proposal)
{
    const char *id =
        json_at(puppet_try(scene->worker, job, OP_APPROVAL_ASK,
                           "'decision': {'effect': 'approve'}, 'proposal': {%s}", proposal),
                "/id");
    caller_assert_ok(decide(scene->approver, OP_APPROVAL_ALLOW, id));
    return id;
}

Test(approval, tools_and_connections_are_put_to_the_same_rules)
{
    g_auto(Scene) scene = scene_open(NULL);
    Held *job = start_job(&scene);
#define TOOL(call, name, id)                                                                       \
    puppet_try(scene.worker, job, OP_TOOL_CHECK, "'call': %d, 'tool': '%s', 'approval': '%s'",     \
               call, name, id)
#define HOST(name, id)                                                                             \
    puppet_try(scene.worker, job, OP_HOST_OPEN,                                                    \
               "'host': '%s.example.org', 'port': 443, 'approval': '%s'", name, id)
    assert_json(TOOL(1, "read_file", ""), "/effect", "permit");
    assert_json(TOOL(2, "send_mail", ""), "/effect", "forbid");
    assert_json(TOOL(3, "drop_table", ""), "/effect", "approve");
    const char *id = allow(&scene, job, "'tool': 'drop_table', 'arguments': {'name': 'users'}");
    assert_json(HOST("gated", id), "/decision/approval", "");
    for (int resend = 0; resend < 2; resend++)
        assert_json(TOOL(4, "drop_table", id), "/effect", "permit");
    assert_json(TOOL(5, "drop_table", id), "/effect", "approve");

    assert_json(HOST("fine", ""), "/decision/effect", "permit");
    assert_json(HOST("bad", ""), "/code", "forbidden");
    id = allow(&scene, job, "'host': 'gated.example.org:443'");
    assert_json(HOST("gated", id), "/decision/approval", id);
    assert_json(HOST("gated", id), "/decision/approval", "");
    assert_contains(audit_of(&scene, "tool.refuse"), "tool=send_mail");
}

Test(approval, a_lost_attempt_that_did_something_destructive_is_not_run_again)
{
    g_auto(Scene) scene = scene_open("PADDOCK_LEASE=2s");
    Held *harmless = start_job(&scene);
    Held *job = start_job(&scene);
    open_call(&scene, harmless, "api", "POST", "/issues", "");
    assert_json(open_call(&scene, job, "api", "DELETE", "/a",
                          allow(&scene, job, "'url': 'u', 'method': 'DELETE'")),
                "/verdict", "go");
    stack_kill(scene.theatre.stack, "broker");

    json_object *ended = caller_ok(scene.theatre.admin, OP_GET, NULL, "{'id': '%s', 'wait': '30s'}",
                                   job->lease->job);
    assert_json(ended, "/reason", "worker_lost");
    assert_json(ended, "/attempts", "1");
    assert_contains(json_at(ended, "/message"), "destructive");
    g_autoptr(Puppet) next = puppet_start(&scene.theatre, 4);
    cr_assert_str_eq(puppet_next(next)->lease->job, harmless->lease->job);
}

Test(approval, it_is_kept_if_the_attempt_is_lost_while_its_call_waits_for_a_turn)
{
    g_auto(Scene) scene = scene_open(NULL);
    Stack *stack = scene.theatre.stack;
    caller_apply(
        scene.theatre.admin,
        "{'tenants': {'acme': {'routes': {'api': {'url': 'http://127.0.0.1:9', 'rate': '1/m'}}}}}");
    caller_submit(scene.theatre.admin, "acme", "{'command': 'x', 'routes': ['api']}");
    Held *job = puppet_next(scene.worker);
    assert_json(open_call(&scene, job, "api", "GET", "/a", ""), "/verdict", "go");
    const char *id = json_at(propose(&scene, job, "one", "X-Try: 0"), "/id");
    assert_json(decide(scene.approver, OP_APPROVAL_ALLOW, id), "/state", "allowed");

    Paddock__CallOpen open = PADDOCK__CALL_OPEN__INIT;
    open.worker = &scene.worker->identity;
    open.lease = job->lease->grant->lease;
    open.call = ++scene.calls;
    open.route = "api";
    open.method = "DELETE";
    open.path = "/a";
    open.writes = true;
    open.approval = (char *)id;
    Channel *channel = scene.worker->caller->channel;
    channel_forget(channel, channel_send(channel, OP_CALL_OPEN, NULL, &open.base, NULL));
    puppet_beat(scene.worker);
    cr_assert_str_eq(stack_sql(stack, "select state from paddock.approval"), "used");
    scene.worker->heartbeat.leaving = true;
    puppet_beat(scene.worker);
    cr_assert_str_eq(stack_sql(stack, "select state from paddock.approval"), "allowed");
}
