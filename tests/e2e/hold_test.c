/* The broker's side of calls on routes, driven by a protocol-level worker. */
#include "proto/mapping/mapping.h"
#include "tests/support/puppet.h"

TestSuite(hold, .timeout = 120);

/* Compute is free here. An input token costs $0.001, and an output token $0.002. */
#define CONFIG                                                                                     \
    "{'prices': {'compute': {'cpu_second': 0, 'gib_second': 0}, 'models': {"                       \
    "  'm': {'input': 1000, 'cache_read': 100, 'output': 2000, 'max_output': 4000}}},"             \
    " 'routes': {'ours': {'url': 'http://127.0.0.1:9', 'api': 'openai', 'budget': {'day': 12}},"   \
    "            'slow': {'url': 'http://127.0.0.1:9', 'rate': '10/s', 'price': '0.25'}},"         \
    " 'plans': {'p': {'budget': {'month': 20}, 'shared_routes': ['ours', 'slow'], 'routes': {"     \
    "  'llm': {'url': 'http://127.0.0.1:9', 'api': 'openai', 'allow': ['model:free', "             \
    "'path:/files']}}}},"                                                                          \
    " 'tenants': {'acme': {'plan': 'p', 'hosts': ['*.example.org']}, 'globex': {'plan': 'p'}}}"

#define MODEL_CALL(route, cap)                                                                     \
    "'route': '" route "', 'kind': 'model',"                                                       \
    " 'bounds': {'model': 'm', 'input': 1000, 'choices': 1, 'output_cap': " #cap "}"

typedef struct {
    Theatre theatre;
    Puppet *worker;
} Scene;

static Scene scene_open(const char *variable)
{
    Scene scene = {theatre_open(variable)};
    caller_apply(scene.theatre.admin, CONFIG);
    scene.worker = puppet_start(&scene.theatre, 4);
    return scene;
}

static void scene_close(Scene *scene)
{
    puppet_free(scene->worker);
    theatre_close(&scene->theatre);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_close)

static Held *start_job(Scene *scene, const char *tenant, const char *limits)
{
    caller_submit(scene->theatre.admin, tenant,
                  "{'command': 'x', 'routes': ['llm', 'ours', 'slow'], 'limits': {%s}}", limits);
    return puppet_next(scene->worker);
}

static json_object *ask(Scene *scene, const Held *job, int call, const char *fields)
{
    return caller_try(scene->worker->caller, OP_CALL_OPEN, NULL, "{%s, 'call': %d, %s}",
                      puppet_fields(scene->worker, job), call, fields);
}

static void answer(Scene *scene, const Held *job, int call, const char *fields)
{
    caller_ok(scene->worker->caller, OP_CALL_CLOSE, NULL, "{%s, 'call': %d, %s}",
              puppet_fields(scene->worker, job), call, fields);
}

/* Asks without waiting, on a connection of its own, whose events the test then reads. */
static void ask_later(Scene *scene, Caller *line, const Held *job, int call, const char *fields)
{
    Error err;
    void *request = NULL;
    g_autoptr(json_object) tree = json_tokener_parse(arena_printf(
        line->arena, "{%s, 'call': %d, %s}", puppet_fields(scene->worker, job), call, fields));
    cr_assert(
        mapping_from_json(line->arena, &paddock__call_open__descriptor, tree, &request, &err));
    channel_send(line->channel, OP_CALL_OPEN, NULL, request, (void *)job);
}

static Caller *second_line(Scene *scene)
{
    g_autofree char *token = token_format(&scene->worker->caller->token);
    Caller *line = caller_open(scene->theatre.stack, token);
    caller_ok(line, OP_WHOAMI, NULL, "{}");
    return line;
}

static const char *money(Scene *scene, const char *tenant)
{
    json_object *rows = caller_ok(scene->theatre.admin, OP_BUDGET, tenant, "{}");
    return arena_printf(scene->theatre.admin->arena, "spent %s held %s",
                        json_at(rows, "/rows/0/spent"), json_at(rows, "/rows/0/held"));
}

#define USED                                                                                       \
    "'outcome': 'answered', 'status': 200, 'tokens': {'input': 100, 'cache_read': 500, 'output': " \
    "50}"

Test(hold, a_call_holds_its_worst_case_and_settles_once_even_across_restarts)
{
    g_auto(Scene) scene = scene_open(NULL);
    Held *job = start_job(&scene, "acme", "'cost': 10");
    assert_json(ask(&scene, job, 1, MODEL_CALL("llm", 2000)), "/verdict", "go");
    stack_kill(scene.theatre.stack, "broker");
    assert_json(ask(&scene, job, 1, MODEL_CALL("llm", 2000)), "/verdict", "go");
    cr_assert_str_eq(money(&scene, "acme"), "spent 0.00 held 5.00");

    caller_apply(scene.theatre.admin, "{'prices': {'models': {'m': {'input': 1, 'output': 1}}}}");
    for (int i = 0; i < 2; i++) {
        answer(&scene, job, 1, USED);
        cr_assert_str_eq(money(&scene, "acme"), "spent 0.25 held 0.00");
        stack_kill(scene.theatre.stack, "broker");
    }
    puppet_succeed(scene.worker, job);

    json_object *view =
        caller_ok(scene.theatre.admin, OP_GET, NULL, "{'id': '%s'}", job->lease->job);
    assert_json(view, "/cost", "0.25");
    assert_json(view, "/usage/cache_read_tokens", "500");
    assert_json(view, "/usage/calls", "1");
    json_object *costs =
        caller_ok(scene.theatre.admin, OP_COST, NULL, "{'by': ['route', 'provider', 'model']}");
    assert_contains(
        tree_text(costs),
        "{\"route\":\"llm\",\"provider\":\"openai\",\"model\":\"m\",\"cost\":\"0.25\",");
    cr_assert_str_eq(stack_sql(scene.theatre.stack,
                               "select count(*), bool_and(quantity * unit_price = amount)"
                               " from paddock.ledger"),
                     "3|t");
}

Test(hold, what_a_call_costs_follows_from_how_it_ended)
{
    static const char *const cases[][3] = {
        {"'status': 0", "spent 0.00 held 0.00", ""},
        {"'outcome': 'answered', 'status': 500", "spent 0.00 held 0.00", "f|f"},
        {"'outcome': 'answered', 'status': 200", "spent 1.20 held 0.00", "t|f"},
        {"'outcome': 'unanswered'", "spent 2.40 held 0.00", "t|f"},
        {"'outcome': 'answered', 'status': 200, 'tokens': {'output': 1000}", "spent 4.40 held 0.00",
         "f|t"},
    };
    g_auto(Scene) scene = scene_open(NULL);
    Held *job = start_job(&scene, "acme", "'cost': 10");
    for (int i = 0; i < (int)G_N_ELEMENTS(cases); i++) {
        ask(&scene, job, i + 1, MODEL_CALL("llm", 100));
        answer(&scene, job, i + 1, cases[i][0]);
        cr_assert_str_eq(money(&scene, "acme"), cases[i][1]);
        cr_assert_str_eq(
            stack_sql(scene.theatre.stack,
                      "select estimated, over_hold from paddock.route_call where call = %d", i + 1),
            cases[i][2]);
    }
}

Test(hold, a_call_that_is_open_when_its_attempt_ends_is_charged_its_hold)
{
    g_auto(Scene) scene = scene_open(NULL);
    Held *reported = start_job(&scene, "acme", "");
    Held *lost = start_job(&scene, "globex", "");
    ask(&scene, reported, 1, MODEL_CALL("llm", 100));
    ask(&scene, lost, 1, MODEL_CALL("llm", 100));
    puppet_succeed(scene.worker, reported);
    scene.worker->heartbeat.leaving = true;
    puppet_beat(scene.worker);

    cr_assert_str_eq(money(&scene, "acme"), "spent 1.20 held 0.00");
    cr_assert_str_eq(money(&scene, "globex"), "spent 1.20 held 0.00");
    cr_assert_str_eq(stack_sql(scene.theatre.stack, "select count(*) from paddock.hold"), "0");
    stack_kill(scene.theatre.stack, "broker");
    cr_assert_str_eq(caller_job(scene.theatre.admin, lost->lease->job, "/cost"), "1.20");
}

Test(hold, a_call_waits_for_anothers_hold_on_a_shared_route)
{
    g_auto(Scene) scene = scene_open(NULL);
    Held *first = start_job(&scene, "acme", "'cost': 10");
    Held *second = start_job(&scene, "globex", "'cost': 10");
    ask(&scene, first, 1, MODEL_CALL("ours", 3000));
    g_autoptr(Caller) line = second_line(&scene);
    ask_later(&scene, line, second, 1, MODEL_CALL("ours", 3000));
    caller_ok(line, OP_WHOAMI, NULL, "{}");
    cr_assert_str_eq(money(&scene, "globex"), "spent 0.00 held 0.00");

    answer(&scene, first, 1, USED);
    g_auto(ChannelEvent) event = {0};
    cr_assert(channel_wait(line->channel, 30000, &event) && event.message);
    cr_assert_str_eq(money(&scene, "globex"), "spent 0.00 held 7.00");
    stack_kill(scene.theatre.stack, "broker");
    assert_contains(tree_text(caller_ok(scene.theatre.admin, OP_BUDGET, NULL, "{}")),
                    "{\"route\":\"ours\",\"period\":\"day\",\"limit\":\"12.00\",\"spent\":\"0.25\","
                    "\"held\":\"7.00\",\"left\":\"4.75\",");
}

Test(hold, short_of_money_the_input_is_counted_then_the_cap_shrinks_then_the_job_is_refused)
{
    g_auto(Scene) scene = scene_open(NULL);
    Held *job = start_job(&scene, "acme", "'cost': 5");
    assert_json(ask(&scene, job, 1,
                    "'route': 'llm', 'kind': 'model',"
                    " 'bounds': {'model': 'm', 'input': 9000, 'choices': 1, 'can_count': true}"),
                "/verdict", "count");
    json_object *grant = ask(&scene, job, 2, MODEL_CALL("llm", 0));
    assert_json(grant, "/shrunk", "true");
    assert_json(grant, "/output_cap", "1960");
    answer(&scene, job, 2, "'outcome': 'answered', 'status': 200, 'tokens': {'input': 2000}");

    grant = ask(&scene, job, 3, MODEL_CALL("llm", 0));
    assert_json(grant, "/status", "402");
    assert_json(grant, "/message",
                "this call may cost $3.048, and $3.00 is left of the job's limits.cost of $5.00");
    stack_kill(scene.theatre.stack, "broker");
    puppet_report(scene.worker, job, PADDOCK__ENDING__REASON__SIGNAL, NULL);
    cr_assert_str_eq(caller_job(scene.theatre.admin, job->lease->job, "/reason"), "cost_limit");
}

Test(hold, a_refused_job_may_still_succeed_but_is_stopped_if_it_keeps_calling)
{
    g_auto(Scene) scene = scene_open(NULL);
    Held *polite = start_job(&scene, "acme", "'tokens': 1050");
    assert_json(ask(&scene, polite, 1, MODEL_CALL("llm", 100)), "/code", "token_limit");
    puppet_succeed(scene.worker, polite);
    cr_assert_str_eq(caller_job(scene.theatre.admin, polite->lease->job, "/state"), "succeeded");

    Held *stubborn = start_job(&scene, "acme", "'calls': 1");
    assert_json(ask(&scene, stubborn, 1, "'route': 'llm'"), "/verdict", "go");
    for (int call = 2; call <= 21; call++)
        assert_json(ask(&scene, stubborn, call, "'route': 'llm'"), "/code", "call_limit");
    puppet_beat(scene.worker);
    cr_assert_eq(stubborn->lease->grant->stop, PADDOCK__ENDING__REASON__CALL_LIMIT);
}

Test(hold, input_is_held_up_to_the_context_or_a_wider_window_that_the_request_opens)
{
    g_auto(Scene) scene = scene_open(NULL);
    caller_apply(scene.theatre.admin,
                 "{'prices': {'models': {'w': {'input': 1000, 'output': 0, 'context': 1000}}}}");
    Held *job = start_job(&scene, "acme", "'cost': 10");
    ask(&scene, job, 1,
        "'route': 'llm', 'kind': 'model', 'bounds': {'model': 'w', 'input': 5000, 'choices': 1}");
    cr_assert_str_eq(money(&scene, "acme"), "spent 0.00 held 1.00");
    ask(&scene, job, 2,
        "'route': 'llm', 'kind': 'model', 'bounds': {'model': 'w', 'input': 5000, 'choices': 1, "
        "'window': 3000}");
    cr_assert_str_eq(money(&scene, "acme"), "spent 0.00 held 4.00");
}

Test(hold, what_cannot_be_priced_is_refused_unless_the_route_names_it)
{
    static const char *const cases[][2] = {
        {"'route': 'other'", "the job has no route"},
        {"'route': 'llm', 'kind': 'unknown_path', 'path': '/filesystem'", "\"path:/filesystem\""},
        {"'route': 'llm', 'kind': 'unknown_path', 'path': '/files/f1'", NULL},
        {"'route': 'llm', 'needs': [{'name': 'web_search', 'why': 'it searches'}]",
         "\"web_search\""},
        {"'route': 'llm', 'kind': 'model', 'bounds': {'model': 'x', 'choices': 1}", "has no price"},
        {"'route': 'llm', 'kind': 'model', 'bounds': {'model': 'free', 'choices': 1}", NULL},
        {"'route': 'llm', 'kind': 'model', 'bounds': {'model': 'm', 'tier': 'priority'}",
         "tier:priority"},
        {"'route': 'llm', 'kind': 'model', 'bounds': {'model': 'm', 'fills_context': true}",
         "`context`"},
    };
    g_auto(Scene) scene = scene_open(NULL);
    Held *job = start_job(&scene, "acme", "");
    for (int i = 0; i < (int)G_N_ELEMENTS(cases); i++) {
        json_object *grant = ask(&scene, job, i + 1, cases[i][0]);
        assert_json(grant, "/status", cases[i][1] ? "403" : "0");
        assert_contains(json_at(grant, "/message"), cases[i][1] ? cases[i][1] : "");
    }
    cr_assert_str_eq(stack_sql(scene.theatre.stack,
                               "select count(*) from paddock.audit where action = 'call.refuse'"),
                     "6");
}

Test(hold, tenants_take_turns_under_a_shared_routes_rate)
{
    g_auto(Scene) scene = scene_open(NULL);
    Held *busy = start_job(&scene, "acme", "");
    Held *quiet = start_job(&scene, "globex", "");
    g_autoptr(Caller) line = second_line(&scene);
    for (int call = 1; call <= 10; call++)
        ask_later(&scene, line, call <= 8 ? busy : quiet, call, "'route': 'slow'");

    g_auto(ChannelEvent) event = {0};
    int last_quiet = 0;
    for (int i = 1; i <= 10; i++) {
        cr_assert(channel_wait(line->channel, 30000, &event) && event.message);
        last_quiet = event.context == quiet ? i : last_quiet;
    }
    cr_assert_leq(last_quiet, 6);
    cr_assert_str_eq(stack_sql(scene.theatre.stack,
                               "select max(at) - min(at) > '0.85 s' from paddock.audit"
                               " where action = 'call.open'"),
                     "t");
    answer(&scene, quiet, 9, "'outcome': 'answered', 'status': 200");
    cr_assert_str_eq(money(&scene, "globex"), "spent 0.25 held 0.25");
}

Test(hold, a_job_is_refused_routes_and_hosts_that_its_tenant_lacks)
{
    static const char *const cases[][3] = {
        {"acme", "'command': 'x', 'routes': ['nope']", "has no route \"nope\""},
        {"acme", "'command': 'x', 'hosts': ['example.org']", "is not among the `hosts`"},
        {"acme", "'prompt': 'hi', 'model': 'm'", "name one of llm, ours"},
        {"acme", "'prompt': 'hi', 'model': 'm', 'routes': ['slow']", "needs a route whose api"},
        {"free", "'command': 'x', 'routes': ['ours']", "needs a `budget`"},
        {"free", "'request': {'route': 'keyed'}", "paddock secret set KEY --tenant free"},
    };
    g_auto(Scene) scene = scene_open(NULL);
    Caller *admin = scene.theatre.admin;
    caller_apply(admin, "{'tenants': {'free': {'shared_routes': ['ours'],"
                        " 'routes': {'keyed': {'url': 'http://127.0.0.1:9', 'secret': 'KEY'}}}}}");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(
            json_at(caller_try(admin, OP_SUBMIT, cases[i][0], "{'jobs': [{%s}]}", cases[i][1]),
                    "/message"),
            cases[i][2]);
    assert_json(caller_ok(admin, OP_APPLY, NULL, "{'config': %s}", CONFIG), "/version", "0");
}

Test(hold, request_jobs_take_no_sandbox_slot_and_keep_their_stated_cap)
{
    g_auto(Scene) scene = scene_open(NULL);
    caller_submit_many(scene.theatre.admin, "acme", 300, "{'request': {'route': 'llm'}}");
    cr_assert_eq(puppet_beat(scene.worker), 0);
    scene.worker->heartbeat.call_slots = 256;
    cr_assert_eq(puppet_beat(scene.worker), 256);
    assert_json(ask(&scene, puppet_next(scene.worker), 1, MODEL_CALL("llm", 4000)), "/code",
                "cost_limit");
}

Test(hold, a_tenant_with_large_bounds_does_not_block_a_shared_token_rate)
{
    g_auto(Scene) scene = scene_open(NULL);
    caller_apply(scene.theatre.admin, "{'routes': {'ours': {'url': 'http://127.0.0.1:9', 'api': "
                                      "'openai', 'token_rate': '2400/m'}}}");
    Held *greedy = start_job(&scene, "acme", "'cost': 20");
    Held *modest = start_job(&scene, "globex", "");
    ask(&scene, greedy, 1, MODEL_CALL("ours", 3000));
    g_autoptr(Caller) line = second_line(&scene);
    ask_later(&scene, line, greedy, 2, MODEL_CALL("ours", 3000));
    caller_ok(line, OP_WHOAMI, NULL, "{}");

    assert_json(ask(&scene, modest, 1, MODEL_CALL("ours", 100)), "/verdict", "go");
    cr_assert_str_eq(money(&scene, "acme"), "spent 0.00 held 7.00");
}

Test(hold, two_copies_of_a_waiting_request_that_is_given_up_leave_no_hold)
{
    g_auto(Scene) scene = scene_open(NULL);
    Held *job = start_job(&scene, "acme", "'cost': 10");
    ask(&scene, job, 1, MODEL_CALL("llm", 3000));
    g_autoptr(Caller) line = second_line(&scene);
    for (int copy = 0; copy < 2; copy++)
        ask_later(&scene, line, job, 2, MODEL_CALL("llm", 3000));
    caller_ok(line, OP_WHOAMI, NULL, "{}");
    answer(&scene, job, 2, "'status': 0");
    answer(&scene, job, 1, "'status': 0");
    cr_assert_str_eq(money(&scene, "acme"), "spent 0.00 held 0.00");
}
