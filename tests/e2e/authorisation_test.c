/* Every row of the operation table, with every role at each door, for its own tenant and another.
 */
#include "proto/rules/bounds.h"
#include "tests/support/puppet.h"
#include "tests/support/web.h"

TestSuite(authorisation, .timeout = 120);

#define BLOB "01a2d699-6fd7-7c21-9f49-30faf9e1b590"

/*
 * Stated apart from the table, so that a wrong row there fails here. JOB stands for a job's id, and
 * JOB_APPROVAL for that of its approval.
 */
static const struct {
    const char *roles; /* Admin, Service, Finance, aPprover, Worker */
    const char *request;
    const char *code; /* what a caller who reaches it gets, if not success */
} expected[OP_COUNT] = {
    [OP_SUBMIT] = {"AS", "{'jobs': [{'command': 'x'}]}"},
    [OP_GET] = {"AS", "{'id': 'JOB'}"},
    [OP_LIST] = {"AS", "{}"},
    [OP_CANCEL] = {"AS", "{'id': 'JOB'}"},
    [OP_RETRY] = {"AS", "{'id': 'JOB'}"},
    [OP_CANCEL_MANY] = {"AS", "{'all': true}"},
    [OP_RETRY_MANY] = {"AS", "{'all': true}"},
    [OP_BATCH_GET] = {"AS", "{'batch': 'nightly'}"},
    [OP_BATCH_JOBS] = {"AS", "{'batch': 'nightly'}"},
    [OP_LOGS] = {"AS", "{'id': 'JOB'}"},
    [OP_FILES] = {"AS", "{'id': 'JOB'}"},
    [OP_FILE_GET] = {"AS", "{'id': 'JOB', 'path': 'report'}"},
    [OP_BLOB_PUT] = {"AS", "{'blob': '" BLOB "', 'data': 'overwritten'}"},
    [OP_BLOB_GET] = {"AS", "{'blob': '" BLOB "'}"},
    [OP_COST] = {"ASF", "{}"},
    [OP_AUDIT_LIST] = {"ASFP", "{}"},
    [OP_AUDIT_VERIFY] = {"ASFP", "{}"},
    [OP_AUDIT_HEADS] = {"ASFP", "{}"},
    [OP_PERIOD_CLOSE] = {"AF", "{'month': '2020-01', 'dry_run': true}"},
    [OP_PERIOD_LIST] = {"ASF", "{}"},
    [OP_ADJUST] = {"AF", "{}"},
    [OP_TENANT_PAUSE] = {"A", "{'name': 'nobody'}"},
    [OP_TENANT_RESUME] = {"A", "{'name': 'nobody'}"},
    [OP_TENANT_HALT] = {"A", "{'name': 'nobody'}"},
    [OP_TENANT_ERASE] = {"A", "{'name': 'nobody'}"},
    [OP_RESUME] = {"AS", "{'id': 'JOB'}"},
    [OP_FORK] = {"AS", "{'id': 'JOB'}"},
    [OP_REPLAY] = {"AS", "{'id': 'JOB'}"},
    [OP_TRACE] = {"ASP", "{'id': 'JOB'}"},
    [OP_CHECKPOINTS] = {"AS", "{'id': 'JOB'}"},
    [OP_APPROVAL_LIST] = {"ASP", "{'all': true}"},
    [OP_APPROVAL_GET] = {"ASP", "{'id': 'JOB_APPROVAL'}"},
    [OP_APPROVAL_ALLOW] = {"AP", "{'id': 'JOB_APPROVAL'}", "conflict"},
    [OP_APPROVAL_DENY] = {"AP", "{'id': 'JOB_APPROVAL'}", "conflict"},
    [OP_NOTE_ADD] = {"ASP", "{'job': 'JOB', 'name': 'n', 'text': 'x'}"},
    [OP_NOTE_LIST] = {"ASP", "{'all_users': true}"},
    [OP_NOTE_DELETE] = {"AS", "{'name': 'n', 'user': 'acme'}"},
    [OP_TOOL_CHECK] = {"W", "{}"},
    [OP_APPROVAL_ASK] = {"W", "{}"},
    [OP_CHECKPOINT_SAVE] = {"W", "{}"},
    [OP_JOB_NOTE] = {"W", "{}"},
    [OP_APPLY] = {"A", "{}"},
    [OP_TENANT_CREATE] = {"AS", "{'name': 'newcomer', 'plan': 'basic'}"},
    [OP_TENANT_LIST] = {"ASF", "{}"},
    [OP_SECRET_SET] = {"A", "{'name': 'S', 'value': 'v'}"},
    [OP_SECRET_DELETE] = {"A", "{'name': 'S'}"},
    [OP_SECRET_LIST] = {"A", "{}"},
    [OP_TOKEN_CREATE] = {"A", "{}"},
    [OP_TOKEN_SIGN] = {"AS", "{'user': 'u'}"},
    [OP_TOKEN_REVOKE] = {"A", "{}"},
    [OP_TOKEN_LIST] = {"A", "{}"},
    [OP_STATUS] = {"A", "{}"},
    [OP_WHOAMI] = {"ASFPW", "{}"},
    [OP_HEARTBEAT] = {"W", "{}"},
    [OP_REPORT] = {"W", "{}"},
    [OP_OUTPUT_PUT] = {"W", "{}"},
    [OP_INPUT_GET] = {"W", "{}"},
    [OP_CALL_OPEN] = {"W", "{}"},
    [OP_CALL_CLOSE] = {"W", "{}"},
    [OP_HOST_OPEN] = {"W", "{}"},
    [OP_JOB_BUDGET] = {"W", "{}"},
    [OP_BUDGET] = {"ASF", "{}"},
    [OP_PRICE_LIST] = {"ASF", "{}"},
};

static const struct {
    char letter;
    const char *tenant, *fields;
} holders[] = {
    {'S', "acme", "'role': 'service'"},  {'S', NULL, "'role': 'service', 'plan': 'basic'"},
    {'F', "acme", "'role': 'finance'"},  {'F', NULL, "'role': 'finance', 'plan': 'basic'"},
    {'P', "acme", "'role': 'approver'"}, {'W', NULL, "'role': 'worker'"},
    {'A', NULL, "'role': 'admin'"},
};

static GData *approvals; /* by job */

/* Gives the tenant a blob, and a finished job with output, a cost, a checkpoint and an approval. */
static const char *furnish(const Theatre *theatre, Puppet *worker, const char *tenant,
                           const char *user)
{
    const char *id =
        json_at(caller_ok(theatre->admin, OP_SUBMIT, tenant,
                          "{'jobs': [{'command': 'x', 'user': '%s'}], 'batch': {'key': 'nightly'},"
                          " 'first_index': %zu}",
                          user, strlen(tenant) + 10 * strlen(user)),
                "/jobs/0/id");
    Held *held = puppet_next(worker);
    json_object *approval =
        puppet_try(worker, held, OP_APPROVAL_ASK,
                   "'decision': {'effect': 'approve'}, 'proposal': {'tool': '%s'}", tenant);
    g_datalist_set_data(&approvals, id, (void *)json_at(caller_assert_ok(approval), "/id"));
    caller_assert_ok(
        puppet_try(worker, held, OP_OUTPUT_PUT, "'blob_index': %u, 'data': 'x'", CHECKPOINT_BLOBS));
    caller_assert_ok(puppet_try(worker, held, OP_CHECKPOINT_SAVE,
                                "'blob_index': %u, 'size': 1, 'cause': 'asked'", CHECKPOINT_BLOBS));
    held->measure.cpu_us = 1000;
    held->kept = "report";
    puppet_report(worker, held, PADDOCK__ENDING__REASON__SIGNAL, tenant);
    caller_ok(theatre->admin, OP_BLOB_PUT, tenant, "{'blob': '" BLOB "', 'data': '%s'}", tenant);
    return id;
}

/* One token at one door. */
typedef struct {
    Caller *caller; /* NULL for HTTP */
    Stack *stack;
    const char *token;
} Client;

/* Fields go into the path where it names them. Of the rest, a GET's or DELETE's go into the query.
 */
static char *curl_words(const Operation *operation, const char *tenant, json_object *request)
{
    bool has_body = operation->http_method[0] == 'P';
    g_autoptr(GString) url = g_string_new(operation->http_path);
    g_autoptr(json_object) rest = json_object_new_object();
    g_string_append_printf(url, "?%s%s%s", operation->id == OP_LOGS ? "format=json&" : "",
                           tenant ? "tenant=" : "", tenant ? tenant : "");
    json_object_object_foreach(request, name, value)
    {
        g_autofree char *segment = g_strdup_printf("{%s}", name);
        if (g_string_replace(url, segment, json_object_get_string(value), 1) > 0)
            continue;
        json_object_object_add(rest, name, json_object_get(value));
        if (!has_body)
            g_string_append_printf(url, "&%s=%s", name, json_object_get_string(value));
    }
    g_string_replace(url, "{chunk}", "0", 1);
    g_string_replace(url, "{id}", "0", 1);
    json_object *body = operation->id == OP_SUBMIT ? json_object_object_get(rest, "jobs") : rest;
    return g_strdup_printf("'%s' -X %s -d '%s'", url->str, operation->http_method,
                           has_body ? tree_text(body) : "");
}

/* The reply, or {"code", "message"}. */
static json_object *attempt(const Client *client, OperationId operation, const char *tenant,
                            const char *job)
{
    g_autoptr(GString) request = g_string_new(expected[operation].request);
    g_string_replace(request, "JOB_APPROVAL", g_datalist_get_data(&approvals, job) ?: "", 0);
    g_string_replace(request, "JOB", job, 0);
    if (client->caller)
        return caller_try(client->caller, operation, tenant, "%s", request->str);

    g_autoptr(json_object) fields = json_tokener_parse(request->str);
    g_autofree char *words = curl_words(&operations[operation], tenant, fields);
    json_object *answer = web_ask(client->stack, client->token, "%s", words);
    return json_at(answer, "/status")[0] == '2'
               ? answer
               : json_object_object_get(json_object_object_get(answer, "body"), "error");
}

static void check_bound_holder(const Client *client, OperationId operation, const char *own_job,
                               const char *other_job)
{
    const char *name = operations[operation].name;
    if (operations[operation].scope != SCOPE_NO_TENANT) {
        json_object *own = attempt(client, operation, "acme", own_job);
        cr_assert_str_eq(json_at(own, "/code"), expected[operation].code ?: "", "%s: %s", name,
                         tree_text(own));
        /* The same words as for a tenant that does not exist. */
        json_object *other = attempt(client, operation, "globex", other_job);
        g_autoptr(GString) words =
            g_string_new(tree_text(attempt(client, operation, "nobody", other_job)));
        g_string_replace(words, "nobody", "globex", 0);
        assert_json(other, "/code", "not_found");
        cr_assert_str_eq(tree_text(other), words->str, "%s", name);
    }
    json_object *unnamed = attempt(client, operation, NULL, other_job);
    cr_assert_null(strstr(tree_text(unnamed), "globex"), "%s: %s", name, tree_text(unnamed));
    if (strstr(expected[operation].request, "JOB")) {
        assert_json(unnamed, "/code", "not_found");
        assert_json(attempt(client, operation, "acme", other_job), "/code", "not_found");
    }
}

static void check_holder(const Client *client, char letter, const char *own_job,
                         const char *other_job)
{
    for (OperationId operation = 0; operation < OP_COUNT; operation++) {
        const char *name = operations[operation].name;
        cr_assert_not_null(expected[operation].roles, "%s is not in this test", name);
        cr_assert_eq(!operations[operation].http_method,
                     g_str_equal(expected[operation].roles, "W"), "%s", name);
        if (!client->caller && !operations[operation].http_method)
            continue;
        if (!strchr(expected[operation].roles, letter) || (!client->caller && letter == 'W')) {
            assert_json(attempt(client, operation, "acme", own_job), "/code", "forbidden");
            if (client->caller)
                assert_json(attempt(client, operation, "globex", other_job), "/code", "forbidden");
        } else if (!strchr("AW", letter)) {
            check_bound_holder(client, operation, own_job, other_job);
        } else {
            cr_assert_str_neq(json_at(attempt(client, operation, "acme", own_job), "/code"),
                              "forbidden", "%s", name);
        }
    }
}

static void check_roles(bool over_http)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    web_install(theatre.stack);
    caller_apply(theatre.admin, "{'plans': {'basic': {}}, 'tenants': {'acme': {'plan': 'basic'}}}");
    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    const char *own_job = furnish(&theatre, worker, "acme", "acme");
    const char *other_job = furnish(&theatre, worker, "globex", "globex");
    worker->heartbeat.leaving = true;
    puppet_beat(worker);
    const char *chain = tree_text(caller_ok(theatre.admin, OP_AUDIT_VERIFY, "globex", "{}"));

    for (size_t i = 0; i < G_N_ELEMENTS(holders); i++) {
        const char *token = caller_new_token(theatre.admin, holders[i].tenant, holders[i].fields);
        g_autoptr(Caller) caller = over_http ? NULL : caller_open(theatre.stack, token);
        check_holder(&(Client){caller, theatre.stack, token}, holders[i].letter, own_job,
                     other_job);
    }
    cr_assert_str_eq(tree_text(caller_ok(theatre.admin, OP_AUDIT_VERIFY, "globex", "{}")), chain);
    assert_json(attempt(&(Client){theatre.admin}, OP_BLOB_GET, "globex", ""), "/data", "globex");
}

Test(authorisation, each_role_reaches_only_its_operations_and_its_tenants)
{
    check_roles(false);
}

Test(authorisation, over_http_each_role_reaches_the_same_and_a_worker_nothing)
{
    check_roles(true);
}

/* `others` are a job of another user, and one of the same user's name in another tenant. */
static void check_signed(const Client *client, const char *allowed, const char *own_job,
                         const char *const others[2])
{
    g_auto(GStrv) names = g_strsplit(allowed, " ", -1);
    for (OperationId operation = 0; operation < OP_COUNT; operation++) {
        if (!operations[operation].http_method)
            continue;
        json_object *own = attempt(client, operation, NULL, own_job);
        if (!g_strv_contains((const char *const *)names, operations[operation].name)) {
            assert_json(own, "/code", "forbidden");
            continue;
        }
        caller_assert_ok(own);
        assert_json(attempt(client, operation, "globex", others[1]), "/code", "not_found");
        for (size_t i = 0; i < 2; i++) {
            cr_assert_null(strstr(tree_text(own), others[i]));
            if (strstr(expected[operation].request, "JOB"))
                assert_json(attempt(client, operation, NULL, others[i]), "/code", "not_found");
        }
    }
}

Test(authorisation, an_admins_signed_token_reaches_only_what_it_was_signed_for)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Stack *stack = theatre.stack;
    web_install(stack);
    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    const char *own = furnish(&theatre, worker, "acme", "ann");
    const char *others[] = {furnish(&theatre, worker, "acme", "robert"),
                            furnish(&theatre, worker, "globex", "ann")};

    check_signed(&(Client){NULL, stack, web_sign(stack, "--tenant acme --job %s", own)},
                 "get logs files file_get", own, others);
    check_signed(&(Client){NULL, stack, web_sign(stack, "--tenant acme --user ann")},
                 "get logs files file_get list", own, others);
    check_signed(
        &(Client){NULL, stack, web_sign(stack, "--tenant acme --user ann --cancel --submit")},
        "get logs files file_get list cancel submit", own, others);
}

Test(authorisation, a_job_cannot_name_a_tenant_or_a_blob_beyond_its_token)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    caller_ok(theatre.admin, OP_BLOB_PUT, "globex", "{'blob': '" BLOB "', 'data': 'abc'}");
    g_autoptr(Caller) acme =
        caller_open(theatre.stack, caller_new_token(theatre.admin, "acme", "'role': 'service'"));
    const char *reader = "{'command': 'x', 'stdin': {'blob': '" BLOB "', 'size': 3}}";

    assert_json(
        caller_try(acme, OP_SUBMIT, NULL, "{'jobs': [{'command': 'x', 'tenant': 'globex'}]}"),
        "/code", "not_found");
    assert_json(caller_try(acme, OP_SUBMIT, NULL, "{'jobs': [%s]}", reader), "/code", "not_found");
    caller_submit(theatre.admin, "globex", "%s", reader);
}

Test(authorisation, only_a_plans_token_creates_tenants_and_only_on_that_plan)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    caller_apply(admin, "{'plans': {'basic': {'weight': 3}, 'gold': {}}}");
    g_autoptr(Caller) backend = caller_open(
        theatre.stack, caller_new_token(admin, NULL, "'role': 'service', 'plan': 'basic'"));
    g_autoptr(Caller) acme =
        caller_open(theatre.stack, caller_new_token(admin, "acme", "'role': 'service'"));

    for (int i = 0; i < 2; i++)
        assert_json(caller_ok(backend, OP_TENANT_CREATE, NULL, "{'name': 'c1', 'plan': 'basic'}"),
                    "/settings/weight", "3");
    caller_submit(backend, "c1", "{'command': 'x'}");
    assert_json(caller_try(backend, OP_TENANT_CREATE, NULL, "{'name': 'c2', 'plan': 'gold'}"),
                "/code", "forbidden");
    assert_json(caller_try(backend, OP_TENANT_CREATE, NULL, "{'name': 'acme'}"), "/code",
                "conflict");
    assert_json(caller_try(acme, OP_TENANT_CREATE, NULL, "{'name': 'c3'}"), "/code", "forbidden");
}

Test(authorisation, a_revoked_token_fails_on_its_open_connection_and_at_the_handshake)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    const char *token = caller_new_token(theatre.admin, "acme", "'role': 'service'");
    g_autoptr(Caller) connected = caller_open(theatre.stack, token);
    const char *id = json_at(caller_ok(connected, OP_WHOAMI, NULL, "{}"), "/token/id");
    caller_ok(theatre.admin, OP_TOKEN_REVOKE, NULL, "{'id': '%s'}", id);
    assert_json(caller_try(connected, OP_LIST, NULL, "{}"), "/code", "unauthenticated");

    stack_kill(theatre.stack, "broker");
    g_autoptr(Caller) later = caller_open(theatre.stack, token);
    assert_contains(json_at(caller_try(later, OP_LIST, NULL, "{}"), "/message"),
                    "refused the token");

    id = json_at(caller_ok(theatre.admin, OP_WHOAMI, NULL, "{}"), "/token/id");
    assert_contains(
        json_at(caller_try(theatre.admin, OP_TOKEN_REVOKE, NULL, "{'id': '%s'}", id), "/message"),
        "last admin token");
}

Test(authorisation, a_worker_reaches_only_its_own_attempts_and_their_inputs)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    caller_ok(theatre.admin, OP_BLOB_PUT, "acme", "{'blob': '" BLOB "', 'data': 'abc'}");
    caller_submit(theatre.admin, "acme",
                  "{'command': 'x', 'stdin': {'blob': '" BLOB "', 'size': 3}}");
    g_autoptr(Puppet) owner = puppet_start(&theatre, 1);
    g_autoptr(Puppet) other = puppet_start(&theatre, 1);
    Error err;
    Paddock__InputGetRequest request = PADDOCK__INPUT_GET_REQUEST__INIT;
    request.lease = puppet_next(owner)->lease->grant->lease;
    request.blob = BLOB;

    request.worker = &owner->identity;
    cr_assert(caller_send(owner->caller, OP_INPUT_GET, NULL, &request, &err), "%s", err.message);
    request.worker = &other->identity;
    cr_assert_null(caller_send(other->caller, OP_INPUT_GET, NULL, &request, &err));
    cr_assert_eq(err.code, ERROR_NOT_FOUND);
    other->identity.key = owner->identity.key;
    cr_assert_null(caller_send(other->caller, OP_INPUT_GET, NULL, &request, &err));
    cr_assert_eq(err.code, ERROR_FORBIDDEN);

    caller_submit(theatre.admin, "acme", "{'command': 'x'}");
    other->identity.key.data = other->keys.public_key.bytes;
    request.lease = puppet_next(other)->lease->grant->lease;
    cr_assert_null(caller_send(other->caller, OP_INPUT_GET, NULL, &request, &err));
    assert_contains(err.message, "no such input");
}
