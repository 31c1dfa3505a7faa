#include "proto/keys/uuid.h"
#include "tests/support/puppet.h"

TestSuite(submit, .timeout = 120);

static const char *count_jobs(const Theatre *theatre)
{
    return stack_sql(theatre->stack, "select count(*) from paddock.job");
}

Test(submit, a_job_goes_from_queued_to_running_to_its_result)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    const char *id =
        caller_submit(admin, "acme", "{'command': 'x', 'user': 'u', 'labels': {'a': '\"é,'}}");
    cr_assert_str_eq(caller_job(admin, id, "/waiting_for"), "worker");
    cr_assert_str_eq(caller_job(admin, id, "/message"), "pool default has no worker");

    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    Held *held = puppet_next(worker);
    cr_assert_str_eq(held->lease->job, id);
    cr_assert_str_eq(caller_job(admin, id, "/state"), "running");
    puppet_report(worker, held, PADDOCK__ENDING__REASON__EXIT, "done\n");

    json_object *job = caller_ok(admin, OP_GET, "acme", "{'id': '%s'}", id);
    assert_json(job, "/state", "succeeded");
    assert_json(job, "/attempts", "1");
    assert_json(job, "/stdout", "done\n");
    assert_json(job, "/labels/a", "\"é,");
    cr_assert_str_eq(stack_sql(theatre.stack, "select \"user\", labels->>'a' from paddock.job_tag"),
                     "u|\"é,");
}

Test(submit, a_resend_is_the_same_job_even_after_it_has_finished)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    Uuid uuid = uuid_new();
    ShortText id = uuid_format(&uuid);
    for (int i = 0; i < 2; i++)
        caller_submit(theatre.admin, "acme", "{'id': '%s', 'command': 'x'}", id.text);
    puppet_succeed(worker, puppet_next(worker));

    assert_json(caller_ok(theatre.admin, OP_SUBMIT, "acme",
                          "{'jobs': [{'id': '%s', 'command': 'x'}]}", id.text),
                "/jobs/0/state", "succeeded");
    assert_json(caller_try(theatre.admin, OP_SUBMIT, "acme",
                           "{'jobs': [{'id': '%s', 'command': 'y'}]}", id.text),
                "/code", "conflict");
    cr_assert_str_eq(count_jobs(&theatre), "1");

    caller_submit(theatre.admin, "globex", "{'id': '%s', 'command': 'y'}", id.text);
    assert_json(caller_ok(theatre.admin, OP_GET, "globex", "{'id': '%s'}", id.text), "/state",
                "running");
    assert_json(caller_try(theatre.admin, OP_GET, NULL, "{'id': '%s'}", id.text), "/code",
                "conflict");
}

Test(submit, a_key_names_one_job_in_its_tenant)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    json_object *pair = caller_ok(admin, OP_SUBMIT, "acme",
                                  "{'jobs': [{'key': 'k', 'command': 'x', 'env': {'A': 1, 'B': 2}},"
                                  " {'key': 'k', 'command': 'x', 'env': {'B': 2, 'A': 1}}]}");
    const char *id = json_at(pair, "/jobs/0/id");
    assert_json(pair, "/jobs/1/id", id);

    caller_ok(admin, OP_CANCEL, "acme", "{'id': '%s'}", id);
    const char *again = "{'key': 'k', 'command': 'x', 'env': {'A': 1, 'B': 2}}";
    cr_assert_str_eq(caller_submit(admin, "acme", "%s", again), id);
    cr_assert_str_neq(caller_submit(admin, "globex", "%s", again), id);

    json_object *refusal =
        caller_try(admin, OP_SUBMIT, "acme", "{'jobs': [{'key': 'k', 'command': 'y'}]}");
    assert_json(refusal, "/code", "conflict");
    assert_contains(json_at(refusal, "/message"), id);
    cr_assert_str_eq(count_jobs(&theatre), "2");
}

Test(submit, one_bad_job_refuses_the_whole_request_and_is_named)
{
    static const char *const cases[][3] = {
        {"{}", "invalid", "job 2 of 2: command: it is missing"},
        {"{'command': 'x', 'tenant': 'nobody'}", "not_found", "no tenant \"nobody\""},
        {"{'command': 'x', 'limits': {'memory': '4GiB'}}", "limit", "maximum of 512MiB"},
        {"{'command': 'x', 'limits': {'cost': '3'}}", "limit", "maximum of 2.00"},
        {"{'command': 'x', 'secrets': ['NOPE']}", "not_found", "no secret NOPE"},
        {"{'command': 'x', 'files': {'../a': ''}}", "invalid", "files: \"../a\""},
        {"{'command': 'y', 'key': 'k'}", "conflict", "earlier job"},
        {"{'command': 'x', 'stdin': {'blob': '01a2d699-6fd7-7c21-9f49-30faf9e1b590', 'size': 9}}",
         "not_found", "no whole blob"},
    };
    g_auto(Theatre) theatre = theatre_open(NULL);
    caller_apply(theatre.admin,
                 "{'tenants': {'acme': {'max_limits': {'memory': '512MiB', 'cost': '2'}}}}");
    const char *rows =
        stack_sql(theatre.stack, "select max(number) from paddock.audit where tenant = 2");

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_object *refusal =
            caller_try(theatre.admin, OP_SUBMIT, "acme",
                       "{'jobs': [{'command': 'x', 'key': 'k'}, %s]}", cases[i][0]);
        assert_json(refusal, "/code", cases[i][1]);
        assert_contains(json_at(refusal, "/message"), cases[i][2]);
    }
    caller_ok(theatre.admin, OP_SUBMIT, "acme", "{'jobs': [{'command': 'x'}], 'dry_run': true}");
    cr_assert_str_eq(count_jobs(&theatre), "0");
    cr_assert_str_eq(
        stack_sql(
            theatre.stack,
            "select action, subject, detail from paddock.audit where tenant = 2 and number > %s",
            rows),
        "request.refuse|submit|reason=limit\nrequest.refuse|submit|reason=limit");
}

static int count_listed(Caller *caller, const char *tenant, const char *fields)
{
    int count = 0;
    const char *cursor = "";
    do {
        json_object *page =
            caller_ok(caller, OP_LIST, tenant, "{%s, 'cursor': '%s'}", fields, cursor);
        json_object *jobs = json_object_object_get(page, "jobs");
        count += jobs ? (int)json_object_array_length(jobs) : 0;
        cursor = json_at(page, "/cursor");
    } while (*cursor);
    return count;
}

Test(submit, list_pages_through_each_state_and_through_large_jobs)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    const char **ids = caller_submit_many(admin, "acme", 25, "{'command': 'x'}");
    g_autoptr(Puppet) worker = puppet_start(&theatre, 2);
    for (int i = 0; i < 3; i++)
        puppet_succeed(worker, puppet_next(worker));
    caller_ok(admin, OP_CANCEL, NULL, "{'id': '%s'}", ids[24]);
    g_autofree char *padding = g_strnfill(1000000, 'x');
    for (int i = 0; i < 7; i++)
        caller_submit(admin, "globex", "{'command': 'x', 'stdin': '%s'}", padding);

    assert_json(caller_ok(admin, OP_LIST, "acme", "{}"), "/jobs/0/id", ids[24]);
    cr_assert_eq(count_listed(admin, NULL, "'limit': 0"), 32);
    cr_assert_eq(count_listed(admin, "acme", "'limit': 5"), 25);
    cr_assert_eq(count_listed(admin, "acme", "'limit': 4, 'state': 'queued'"), 19);
    cr_assert_eq(count_listed(admin, NULL, "'limit': 1, 'state': 'running'"), 2);
    cr_assert_eq(count_listed(admin, NULL, "'limit': 2, 'state': 'succeeded'"), 3);
    cr_assert_eq(count_listed(admin, NULL, "'state': 'cancelled'"), 1);
    cr_assert_eq(count_listed(admin, "globex", "'state': 'cancelled'"), 0);
}
