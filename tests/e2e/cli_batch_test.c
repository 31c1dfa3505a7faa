/* Submitted files as batches, and the commands that act on many jobs. */
#include "tests/support/standin.h"

TestSuite(cli_batch, .timeout = 120);

/* `job` is a JSON object in which & stands for the line's number. */
static void write_jobs(Stack *stack, int count, const char *job)
{
    stack_ok(stack, "seq %d | sed 's/.*/%s/' > jobs.jsonl", count, job);
}

static const char *count_jobs(Stack *stack)
{
    return stack_sql(stack, "select count(*) from job");
}

static void assert_fails(Stack *stack, const char *command, int status, const char *cause)
{
    Outcome outcome = stack_run(stack, "%s", command);
    cr_assert_eq(outcome.status, status, "%s: %s", command, outcome.err);
    assert_contains(outcome.err, cause);
}

Test(cli_batch, a_file_is_a_batch_whose_failed_jobs_are_retried_in_their_places)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    stack_write(stack, "jobs.yaml",
                "- {command: sleep 0.2; echo a}\n- {command: echo b; exit 3}\n"
                "- {command: echo c, run_at: '2100-01-01T00:00:00Z'}\n");

    Outcome submitted = stack_run(stack, "paddock submit jobs.yaml --json --batch-key k --cost 2");
    stack_eventually(stack, "paddock batch get k --json | jq -e '.succeeded + .failed == 2'");
    Outcome early = stack_run(stack, "paddock batch results k --json");
    json_object *batch = stack_json(stack, "paddock batch get k --json");

    const char *id = json_at(batch, "/id");
    assert_contains(submitted.err, id);
    cr_assert_str_eq(json_at(stack_json_lines(stack, submitted.out), "/2/batch"), id);
    cr_assert_str_eq(json_at(batch, "/queued"), "1");
    cr_assert_str_eq(json_at(batch, "/cost_limit"), "2.00");
    cr_assert_str_eq(json_at(stack_json_lines(stack, early.out), "/1/stdout"), "b\n");
    assert_contains(early.err, "1 of 3 jobs have not ended");
    assert_contains(stack_ok(stack, "paddock list --batch k --state queued"), "2100-01-01");

    cr_assert_str_eq(stack_ok(stack, "paddock batch retry %s", id), "retried 1 job\n");
    stack_eventually(stack, "paddock batch get k --json | jq -e '.failed == 1'");
    cr_assert_str_eq(stack_ok(stack, "paddock batch cancel k"), "cancelled 1 job\n");
    Outcome last = stack_run(stack, "paddock batch results k --wait --json");
    json_object *jobs = stack_json_lines(stack, last.out);
    cr_assert_eq(last.status, 1);
    cr_assert_str_eq(json_at(jobs, "/1/retry_of"),
                     json_at(stack_json_lines(stack, early.out), "/1/id"));
    cr_assert_str_eq(json_at(jobs, "/2/state"), "cancelled");
    assert_fails(stack, "paddock batch cancel other", 1, "no batch");
}

Test(cli_batch, an_interrupted_upload_says_how_to_carry_on_and_that_makes_no_duplicate)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    write_jobs(stack, 12000, "{\"command\": \"true\", \"user\": &}");

    /* Its first note, the batch's id, comes with the first part that is accepted. */
    Outcome cut = stack_run(stack, "mkfifo notes; paddock submit jobs.jsonl > /dev/null 2> notes & "
                                   "{ read -r; kill $!; cat >&2; } < notes; wait $!");
    cr_assert_eq(cut.status, 143, "%s", cut.err);
    assert_contains(cut.err, "of 12000 jobs are known to be accepted");
    cr_assert_str_neq(count_jobs(stack), "12000");

    const char *advice = strstr(cut.err, "--batch-key");
    stack_ok(stack, "cat jobs.jsonl | paddock submit - --json > out %s", advice);
    stack_ok(stack, "jq -r .user out | cmp - <(seq 12000)");
    cr_assert_str_eq(count_jobs(stack), "12000");

    Outcome changed = stack_run(
        stack, "sed -e 2900s/true/false/ -e 3000q jobs.jsonl | paddock submit - %s", advice);
    assert_contains(changed.err, "line 2900: conflict");
}

Test(cli_batch, a_long_file_takes_far_less_memory_than_its_size)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    stack_set_variable(stack, "ASAN_OPTIONS", "quarantine_size_mb=1:abort_on_error=1");
    stack_write(stack, "peak.py",
                "import json, os, subprocess, sys\n"
                "def peak(count):\n"
                "    child = subprocess.Popen('paddock submit - --dry-run'.split(), "
                "stdin=subprocess.PIPE, text=True)\n"
                "    for i in range(count):\n"
                "        job = json.dumps({'key': i, 'command': 'cat', 'stdin': 'x' * 5000})\n"
                "        child.stdin.write((',' if i else '[') + job + '\\n')\n"
                "    child.stdin.write(']')\n"
                "    child.stdin.close()\n"
                "    _, status, usage = os.wait4(child.pid, 0)\n"
                "    assert status == 0\n"
                "    return usage.ru_maxrss // 1024\n"
                "print(peak(20000) - peak(2000))\n");

    cr_assert_lt(g_ascii_strtoll(stack_ok(stack, "python3 peak.py"), NULL, 10), 30,
                 "MiB, for 90 MB more");
}

Test(cli_batch, after_names_jobs_anywhere_in_a_long_file_and_results_keep_its_order)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    stack_ok(stack, "echo '{key: outside, command: date}' | paddock submit -");
    stack_ok(stack, "seq 2500 | jq -c '{key: ., command: \"true\", after: "
                    "(if . < 2500 then [. + 1] else [] end + [\"outside\"])}' > jobs.jsonl");

    assert_fails(stack, "sed '2500s/\"outside\"/1/' jobs.jsonl | paddock submit -", 1,
                 "line 2500: after: \"1\", on line 1, closes a cycle");
    assert_fails(stack, "sed 7s/outside/nowhere/ jobs.jsonl | paddock submit -", 1,
                 "line 7: after: tenant default has no job with the key or id \"nowhere\"");
    cr_assert_str_eq(count_jobs(stack), "1");

    for (int run = 0; run < 2; run++)
        stack_ok(stack,
                 "paddock submit jobs.jsonl --batch-key k --json | jq -r .key | cmp - <(seq 2500)");
    stack_ok(stack, "paddock batch results k --json > out; jq -r .key out | cmp - <(seq 2500)");
    cr_assert_str_eq(stack_ok(stack, "jq -r .waiting_for out | uniq"), "dependency\n");
    cr_assert_str_eq(count_jobs(stack), "2501");
}

Test(cli_batch, a_file_that_cannot_be_taken_whole_is_not_begun)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    stack_ok(stack, "echo 'tenants: {default: {max_queued: 2200, max_limits: {wall: 1h}}, acme: "
                    "{}}' | paddock apply -");
    write_jobs(stack, 2201, "{\"command\": \"echo &\"}");

    assert_fails(stack, "paddock submit jobs.jsonl", 1,
                 "has 2201 new jobs for tenant default, whose max_queued leaves room for 2200");
    assert_fails(
        stack,
        "sed '1500,1502s/}/, \"limits\": {\"wall\": \"2h\"}}/' jobs.jsonl | paddock submit -", 1,
        "has 3 faults");
    assert_fails(stack,
                 "sed '9s/}/, \"tenant\": \"acme\"}/' jobs.jsonl | paddock submit - --cost 1", 1,
                 "lines 1 and 9");
    cr_assert_str_eq(count_jobs(stack), "0");

    for (int run = 0; run < 2; run++)
        stack_ok(stack, "sed -e 1d -e '9s/}/, \"tenant\": \"default\"}/' jobs.jsonl | paddock "
                        "submit - --cost 1 --batch-key k");
    cr_assert_str_eq(count_jobs(stack), "2200");
}

#define LINE(id, text)                                                                             \
    "{\"custom_id\": \"" id "\", \"method\": \"POST\", \"url\": \"/v1/chat/completions\", "        \
    "\"body\": {\"model\": \"standin\", \"messages\": [{\"role\": \"user\", \"content\": \"" text  \
    "\"}]}}\n"

Test(cli_batch, an_openai_batch_file_runs_as_it_is_and_gives_that_apis_output)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    standin_start(stack);
    standin_tenant(stack, "default", "", "");
    stack_write(stack, "in.jsonl",
                LINE("a", "Hi [[delay=0.2]]") LINE("b", "[[fail=400]]") LINE("c", "Hi"));
    assert_fails(stack, "paddock submit in.jsonl", 1, "--route");
    assert_fails(stack, "sed '3s/\"c\"/\"a\"/' in.jsonl | paddock submit - --route openai", 1,
                 "line 3: custom_id");

    Outcome outcome = stack_run(
        stack,
        "sed 3s/standin/unpriced/ in.jsonl | paddock submit - --route openai --wait --batch-key k");

    json_object *lines = stack_json_lines(stack, outcome.out);
    cr_assert_eq(outcome.status, 1);
    cr_assert_str_eq(json_at(standin_get(stack, "calls/0"), "/path"), "/v1/chat/completions");
    cr_assert_str_eq(json_at(lines, "/0/custom_id"), "a");
    cr_assert_str_eq(json_at(lines, "/0/response/status_code"), "200");
    cr_assert_str_not_empty(json_at(lines, "/0/response/request_id"));
    cr_assert_str_eq(json_at(lines, "/0/response/body/choices/0/message/content"),
                     "Hello from the stand-in.");
    cr_assert_str_eq(json_at(lines, "/1/response/status_code"), "400");
    cr_assert_str_not_empty(json_at(lines, "/1/response/body/error/message"));
    assert_contains(json_at(lines, "/2/error/message"), "unpriced");
    cr_assert_str_eq(stack_ok(stack, "paddock batch results k"), outcome.out);
    cr_assert_str_eq(stack_ok(stack, "paddock batch results k --format jobs --json | jq -r .state"),
                     "succeeded\nfailed\nfailed\n");
}

Test(cli_batch, filters_choose_the_same_jobs_for_list_cancel_and_retry)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    stack_ok(stack, "seq 6 | jq -c '{key: ., command: \"true\", user: (. %% 2), labels: {third: (. "
                    "%% 3)}}' | paddock submit -");

    cr_assert_str_eq(
        stack_ok(stack, "paddock list --user 0 --label third=1 --since 1h --json | jq -r .key"),
        "4\n");
    cr_assert_str_empty(stack_ok(stack, "paddock list --until 1h --since 2020-01-01 --json"));
    const char *advice = strstr(stack_run(stack, "paddock list --limit 4").err, "--cursor");
    cr_assert_str_eq(stack_ok(stack, "paddock list --json > out %s jq -r .key out", advice),
                     "2\n1\n");
    assert_fails(stack, "paddock cancel", 2, "--all");
    assert_fails(stack, "paddock cancel --state queued --batch ''", 2, "--batch is empty");
    assert_fails(stack, "paddock list --since 2027-01-05T09:00:00", 2, "zone");

    cr_assert_str_eq(stack_ok(stack, "paddock cancel --user 1"), "cancelled 3 jobs\n");
    stack_ok(stack, "echo 'tenants: {default: {max_queued: 4}}' | paddock apply -");
    assert_fails(stack, "paddock retry --all", 1, "retries refused: 2");
    cr_assert_str_eq(json_at(stack_json(stack, "paddock cancel --all --json"), "/count"), "4");

    stack_start_worker(stack, "");
    cr_assert_str_eq(stack_ok(stack, "paddock retry --user 0 --wait --json | jq -r .state"),
                     "succeeded\nsucceeded\nsucceeded\n");
    const char *id =
        json_at(stack_json(stack, "paddock list --json | jq -c 'select(.key == \"5\")'"), "/id");
    json_object *retry = stack_json(stack, "paddock retry %s --wait --json", id);
    cr_assert_str_eq(json_at(retry, "/retry_of"), id);
    cr_assert_str_eq(json_at(retry, "/state"), "succeeded");
}

Test(cli_batch, a_long_file_with_one_job_that_a_rule_forbids_submits_nothing)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    stack_ok(stack,
             "echo 'tenants: {default: {rules: [{effect: forbid, user: u2500}]}}' | paddock apply -"
             " && seq 3000 | jq -c '{command: \"true\", user: \"u\\(.)\"}' > jobs.jsonl");
    Outcome outcome = stack_run(stack, "paddock submit jobs.jsonl");
    assert_contains(outcome.err, "line 2500: the policy of tenant default forbids this job");
    cr_assert_str_eq(stack_sql(stack, "select count(*) from paddock.job"), "0");
}
