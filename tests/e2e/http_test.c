/* The HTTP door's forms: jobs, parameters, errors, logs and files. */
#include "tests/support/puppet.h"
#include "tests/support/web.h"

TestSuite(http, .timeout = 120);

static Stack *start(const char *flags, const char *variable)
{
    Stack *stack = stack_start(flags, variable, NULL);
    web_install(stack);
    return stack;
}

static const char *submit(Stack *stack, const char *job)
{
    stack_write(stack, "job.json", job);
    json_object *answer = web_ask(stack, NULL, "/v1/jobs --data-binary @job.json");
    assert_json(answer, "/status", "200");
    return json_at(answer, "/body/id");
}

Test(http, a_job_gives_a_job_and_an_array_gives_an_array)
{
    g_autoptr(Stack) stack = start("", NULL);
    json_object *one = web_ask(stack, NULL, "/v1/jobs?wait=60s -d '{\"command\": \"echo 1\"}'");
    assert_json(one, "/body/state", "succeeded");
    assert_json(one, "/body/stdout", "1\n");
    assert_json(web_ask(stack, NULL, "/v1/jobs/%s", json_at(one, "/body/id")), "/body/stdout",
                "1\n");

    stack_write(stack, "jobs.json",
                "\xef\xbb\xbf[\r\n{\"command\": \"seq 9000\", \"labels\": {\"a b\": \"é\"}},\r\n"
                "{\"command\": \"exit 3\"}]");
    const char *batch = "'/v1/jobs?batch_key=nightly&cost=2.50&wait=60s' --data-binary @jobs.json";
    json_object *many = web_ask(stack, NULL, "%s", batch);
    assert_contains(json_at(many, "/body/0/stdout"), "\n9000\n");
    assert_json(many, "/body/1/exit_code", "3");
    assert_json(web_ask(stack, NULL, "%s", batch), "/body/1/id", json_at(many, "/body/1/id"));
    assert_json(web_ask(stack, NULL, "/v1/batches/nightly"), "/body/cost_limit", "2.50");

    cr_assert_str_eq(
        stack_ok(stack, "api '/v1/jobs?labels.a+b=%%C3%%A9' | jq -c '[.jobs[].exit_code]';"
                        "api '/v1/jobs?labels[a+b]=no'; api /v1/jobs?wait=1s -d '[]';"
                        "api /v1/jobs?dry_run=true -d '{\"command\": \"x\"}';"
                        "api '/v1/jobs?tenant=default' | jq '.jobs | length';"
                        "api /v1/retries?state=failed -X POST | jq .count;"
                        "api /v1/costs?by=tenant,meter | jq -c '.rows[0] | [.tenant, .meter]'"),
        "[0]\n{\"jobs\":[]}\n[]\n{}\n3\n1\n[\"default\",\"cpu_second\"]\n");
}

Test(http, a_resend_with_its_idempotency_key_is_the_same_job_also_after_a_restart)
{
    g_autoptr(Stack) stack = start("--no-worker", NULL);
    const char *send = "/v1/jobs -H 'Idempotency-Key: order-17' -d";
    json_object *first =
        web_ask(stack, NULL, "%s '[{\"command\": \"x\"}, {\"command\": \"x\"}]'", send);
    cr_assert_str_neq(json_at(first, "/body/0/id"), json_at(first, "/body/1/id"));

    const char *url = stack_variable(stack, "PADDOCK_HTTP");
    stack_kill(stack, "broker");
    stack_eventually(stack, "api /readyz --fail");
    assert_json(web_ask(stack, NULL, "%s '[{\"command\": \"x\"}, {\"command\": \"x\"}]'", send),
                "/body/1/id", json_at(first, "/body/1/id"));
    web_assert_error(web_ask(stack, NULL, "%s '{\"command\": \"y\"}'", send), 409, "differs");
    assert_json(web_ask(stack, NULL, "/v1/jobs/%s?wait=50ms", json_at(first, "/body/0/id")),
                "/body/state", "queued");
    stack_down(stack);
    stack_up(stack, "--no-worker");
    cr_assert_str_eq(stack_variable(stack, "PADDOCK_HTTP"), url);
}

Test(http, each_mistake_gets_its_status_and_its_cause)
{
    static const struct {
        const char *words;
        int status;
        const char *part;
    } mistakes[] = {
        {"/v1/job", 404, "/openapi.json"},
        {"/v1/jobs -X DELETE", 405, "POST, GET"},
        {"/v1/jobs/01a2d699-6fd7-7c21-9f49-30faf9e1b590/logs", 404, "no job"},
        {"/v1/jobs?stat=queued", 400, "did you mean \"state\""},
        {"/v1/jobs?state=done", 400, "succeeded"},
        {"'/v1/jobs?user=a&user=b'", 400, "twice"},
        {"'/v1/cancellations?state=queued&user=' -X POST", 400, "no value"},
        {"/v1/jobs?user=%ff", 400, "UTF-8"},
        {"/v1/jobs?user=a%00b", 400, "NUL"},
        {"/v1/jobs?labels=a", 400, "labels.NAME=VALUE"},
        {"/v1/jobs?tenant=nobody", 404, "no tenant"},
        {"/v1/jobs -X GET -d '{}'", 400, "no body"},
        {"/v1/jobs -X POST", 400, "must be a job"},
        {"/v1/jobs -d command=x", 400, "invalid JSON"},
        {"/v1/jobs -d '{\"command\": \"x\"} {\"command\": \"x\"}'", 400, "one array"},
        {"/v1/jobs -d '[{}, {\"a\": 1, \"a\": 2}]'", 400, "item 2"},
        {"/v1/jobs?wait=30 -d '{\"command\": \"x\"}'", 400, "wait"},
        {"/v1/jobs?cost=1 -d '{\"command\": \"x\"}'", 400, "batch_key"},
        {"/v1/jobs -d \"$(jq -nc '[range(1001) | {}]')\"", 422, "1000 jobs"},
        {"/v1/secrets/S?value=hush -X PUT", 400, "unknown parameter"},
        {"/v1/secrets/S -X PUT -d '{\"name\": \"T\"}'", 400, "keep one"},
        {"/v1/blobs?offset=5 -d x", 400, "last reply's blob"},
    };
    g_autoptr(Stack) stack = start("--no-worker", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++)
        web_assert_error(web_ask(stack, NULL, "%s", mistakes[i].words), mistakes[i].status,
                         mistakes[i].part);
    web_assert_error(web_ask(stack, "", "/v1/jobs"), 401, "Authorization: Bearer");
    web_assert_error(web_ask(stack, "paddock_abc", "/v1/jobs"), 401, "cut short");

    /* The mapper finds the first kind of fault, and the writer the second. */
    const char *faulty[] = {"{\"comand\": \"x\"}", "{\"command\": \"x\", \"after\": \"none\"}"};
    for (size_t i = 0; i < G_N_ELEMENTS(faulty); i++) {
        json_object *answer = web_ask(stack, NULL, "/v1/jobs -d '[%s, {\"command\": \"x\"}, %s]'",
                                      faulty[i], faulty[i]);
        assert_json(answer, "/body/error/faults/0/index", "0");
        assert_json(answer, "/body/error/faults/1/index", "2");
    }
    assert_json(web_ask(stack, NULL, "/v1/jobs"), "/body/jobs/0", "");
}

Test(http, a_token_that_the_broker_makes_works_on_both_doors_and_is_shown_once)
{
    g_autoptr(Stack) stack = start("--no-worker", NULL);
    const char *token =
        json_at(web_ask(stack, NULL, "/v1/tokens?tenant=default -d '{\"role\": \"service\"}'"),
                "/body/token");
    assert_json(web_ask(stack, token, "/v1/whoami"), "/body/token/role", "service");
    stack_ok(stack, "PADDOCK_TOKEN=%s paddock list", token);
    cr_assert_null(strstr(stack_ok(stack, "api /v1/tokens; api /v1/audit"), token));
}

Test(http, events_keep_characters_whole_and_resume_after_any_of_them)
{
    g_autoptr(Stack) stack = start("", "PADDOCK_HTTP_TIMEOUT=1s");
    const char *id =
        submit(stack, "{\"command\": \"printf 'a\\\\342\\\\202'; sleep 0.2; echo oh >&2;"
                      " sleep 1.5; printf '\\\\254\\\\n'; sleep 0.3; printf '\\\\377\\\\303'\"}");
    const char *live = stack_ok(stack, "api /v1/jobs/%s/logs | tee live", id);
    assert_contains(live, "\n: waiting\n");
    assert_contains(live, "event: stderr\ndata: {\"data\":\"oh\\n\"}\n");
    assert_contains(live, "event: stdout\ndata: {\"data\":\"€\\n\"}\n");
    assert_contains(live, "id: end\nevent: end\ndata: {\"id\":");
    assert_contains(live, "\"state\":\"succeeded\"");

    stack_ok(stack,
             "set -e; printf 'a€\\n\\377\\303' > expected\n"
             "bytes() { sed -n '/^event: stdout/{n;s/^data: //p}' |"
             " jq -r '.data_base64 // (.data | @base64)' | base64 -d; }\n"
             "for last in $(sed -n 's/^id: //p' live); do\n"
             "  { sed \"/^id: $last\\$/{N;N;q}\" live; api /v1/jobs/%s/logs -H \"Last-Event-ID: "
             "$last\"; } |"
             "  bytes | cmp - expected\n"
             "done\n"
             "api '/v1/jobs/%s/logs?format=raw&stream=stdout' | cmp - expected",
             id, id);
    assert_json(web_ask(stack, NULL, "/v1/jobs/%s/logs -H 'Last-Event-ID: end'", id), "/status",
                "204");
    web_assert_error(web_ask(stack, NULL, "/v1/jobs/%s/logs -H 'Last-Event-ID: 7'", id), 400,
                     "Last-Event-ID");

    id = submit(stack, "{\"command\": \"x\", \"pool\": \"idle\"}");
    cr_assert_str_eq(stack_ok(stack, "api '/v1/jobs/%s/logs?format=raw&snapshot=true'", id), "");
    id = submit(stack, "{\"command\": \"echo $PADDOCK_ATTEMPT; exit 1\", \"retry\": {\"attempts\": "
                       "2, \"backoff\": \"100ms\"}}");
    assert_contains(stack_ok(stack, "api /v1/jobs/%s/logs", id),
                    "{\"attempt\":2}\n\nid: 2-0-2-0\nevent: stdout\ndata: {\"data\":\"2\\n\"}");
}

Test(http, a_large_file_goes_in_by_parts_and_comes_out_exact)
{
    g_autoptr(Stack) stack = start("", NULL);
    stack_ok(stack,
             "set -e; head -c 6000000 /dev/urandom > in; split -b 4M in part.\n"
             "blob=$(api /v1/blobs --data-binary @part.aa | jq -r .blob)\n"
             "api \"/v1/blobs?blob=$blob&offset=4194304\" --data-binary @part.ab |"
             " jq '{files: {in: .}, outputs: [\"out/**\"], limits: {output: \"8MiB\"},"
             "  command: \"mkdir out; tee \\\"out/a é.html\\\" < in; : > out/empty\"}' > job.json\n"
             "job=/v1/jobs/$(api /v1/jobs -d @job.json | jq -r .id)\n"
             "api \"$job/files/out/a%%20%%C3%%A9.html?wait=60s\" -D headers | cmp - in\n"
             "grep -q 'Content-Disposition: attachment' headers\n"
             "api $job/files/out/empty --fail | cmp - /dev/null\n"
             "api $job/files/none | grep -q not_found\n"
             "api $job/logs?format=raw | { sleep 0.3; cmp - in; }\n"
             "api $job | jq -r .stdout_base64 | base64 -d | cmp - in");

    const char *again =
        "api /v1/blobs --data-binary @part.ab | jq '{stdin: ., command: \"true\", key: \"k\"}' |"
        " api /v1/jobs -d @- | jq -e .id";
    cr_assert_str_eq(stack_ok(stack, "%s", again), stack_ok(stack, "%s", again));
}

Test(http, openapi_has_every_operation_and_no_loose_reference)
{
    g_autoptr(Stack) stack = start("--no-worker", NULL);
    json_object *document = json_object_object_get(web_ask(stack, "", "/openapi.json"), "body");
    for (const Operation *operation = operations; operation < operations + OP_COUNT; operation++) {
        if (!operation->http_method)
            continue;
        g_autofree char *method = g_ascii_strdown(operation->http_method, -1);
        json_object *path =
            json_object_object_get(json_object_object_get(document, "paths"), operation->http_path);
        assert_json(json_object_object_get(path, method), "/operationId", operation->name);
    }
    assert_json(document, "/components/schemas/Duration/type", "string");
    assert_json(document, "/components/schemas/Job/properties/stdout_base64/type", "string");
    stack_ok(stack, "api /openapi.json | jq -e '. as $all | [.. | objects | .[\"$ref\"] | strings"
                    " | split(\"/\")[1:] as $path | $all | getpath($path)] | length > 50 and all'");
}
