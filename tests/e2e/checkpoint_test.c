/* Checkpoints through a real worker: when they are taken, and what comes back. */
#include <signal.h>

#include "common/base/units.h"
#include "tests/support/caller.h"
#include "tests/support/standin.h"

TestSuite(checkpoint, .timeout = 180);

#define ASK "curl -sS -X POST $PADDOCK_GATEWAY/_/checkpoint"

/* Gives the finished job, however it ended. */
static json_object *run(Stack *stack, const char *flags, const char *script)
{
    g_autofree char *quoted = g_shell_quote(script);
    Outcome outcome = stack_run(stack, "paddock run --json %s -- bash -c %s", flags, quoted);
    cr_assert_str_not_empty(outcome.out, "%s", outcome.err);
    return json_object_array_get_idx(stack_json_lines(stack, outcome.out), 0);
}

static const char *causes(Stack *stack, json_object *job)
{
    return stack_ok(stack, "paddock checkpoints %s --json | jq -j '.cause + \" \"'",
                    json_at(job, "/id"));
}

/* What a script prints in a job that starts from the other's latest checkpoint. */
static const char *run_from(Stack *stack, json_object *job, const char *script)
{
    g_autofree char *flags = g_strdup_printf("--workspace %s", json_at(job, "/id"));
    json_object *next = run(stack, flags, script);
    assert_json(next, "/state", "succeeded");
    return json_at(next, "/stdout");
}

Test(checkpoint, a_job_that_asks_gets_its_files_of_that_moment)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    json_object *job = run(stack, "",
                           "echo one >f; " ASK " | jq .number; echo two >f; touch /tmp/t ~/h; " ASK
                           " | jq .number; echo three >f");

    assert_json(job, "/stdout", "1\n2\n");
    cr_assert_str_eq(causes(stack, job), "asked asked ");
    cr_assert_str_eq(run_from(stack, job, "cat f; find /tmp ~ -type f"), "two\n");
    assert_json(stack_json(stack, "paddock fork %s --checkpoint 1 --wait --json -- cat f",
                           json_at(job, "/id")),
                "/stdout", "one\n");
}

Test(checkpoint, a_job_that_asks_without_end_has_to_wait_in_its_own_time)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    json_object *job =
        run(stack, "--wall 2s",
            "for i in 1 2 3 4; do while " ASK " >/dev/null; do :; done & done; wait");

    assert_json(job, "/reason", "wall_limit");
    /* At once, after each rest of 250 ms, and at the ceiling. */
    cr_assert_leq(strtol(json_at(job, "/summary/checkpoint/number"), NULL, 10), 10);
    assert_json(job, "/summary/checkpoint/cause", "ceiling");
}

Test(checkpoint, a_job_may_end_while_its_request_waits)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    json_object *job = run(stack, "--checkpoint-at-end", ASK "; " ASK " & sleep 0.1; echo last >f");

    assert_json(job, "/state", "succeeded");
    cr_assert_str_eq(run_from(stack, job, "cat f"), "last\n");
}

Test(checkpoint, those_at_an_interval_are_each_of_one_moment)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    json_object *job = run(stack, "--checkpoint-every 1s",
                           "touch a; head -c 8M /dev/urandom >m; touch z; "
                           "while ((SECONDS < 5)); do echo >>a; echo >>z; done");

    assert_contains(causes(stack, job), "interval interval ");
    cr_assert_str_eq(
        run_from(stack, job,
                 "a=$(wc -c <a) z=$(wc -c <z); echo $((z > 0 && (a == z || a == z + 1)))"),
        "1\n");
}

Test(checkpoint, every_ceiling_of_the_sandbox_leaves_one)
{
    static const char *const cases[][3] = {
        {"wall_limit", "--wall 1s", "sleep 60"},
        {"cpu_limit", "--cpu 300ms", "while :; do :; done"},
        {"memory_limit", "--memory 32MiB", "head -c 64M /dev/zero >fill"},
        {"disk_limit", "--disk 2MiB", "head -c 4M /dev/zero >fill"},
        {"process_limit", "--processes 2", "exec sh -c 'sleep 1 | sleep 1 | sleep 1'"},
    };
    g_autoptr(Stack) stack = stack_start("", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *script = g_strdup_printf("printf %s >why; %s", cases[i][0], cases[i][2]);
        json_object *job = run(stack, cases[i][1], script);

        assert_json(job, "/reason", cases[i][0]);
        cr_assert_str_eq(causes(stack, job), "ceiling ");
        cr_assert_str_eq(run_from(stack, job, "cat why"), cases[i][0]);
    }
}

#define CALL                                                                                       \
    "curl -sSf -o /dev/null $OPENAI_BASE_URL/chat/completions -H content-type:application/json "   \
    "-d '{\"model\": \"standin\", \"messages\": [{\"role\": \"user\", \"content\": \"Hi\"}]}'"

Test(checkpoint, so_does_a_refused_call_whether_the_job_gives_up_or_is_stopped)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    standin_start(stack);
    standin_tenant(stack, "default", "", "");

    json_object *gave_up =
        run(stack, "--route openai --calls 1", "while " CALL "; do echo call >>log; done; exit 1");
    json_object *stopped =
        run(stack, "--route openai --calls 1", "echo kept >log; while :; do " CALL "; done");
    json_object *coped = run(stack, "--route openai --calls 1", "touch f; " CALL "; " CALL "; :");

    assert_json(gave_up, "/reason", "call_limit");
    cr_assert_str_eq(run_from(stack, gave_up, "cat log"), "call\n");
    assert_json(stopped, "/reason", "call_limit");
    cr_assert_str_eq(run_from(stack, stopped, "cat log"), "kept\n");
    assert_json(coped, "/state", "succeeded");
    cr_assert_str_empty(causes(stack, coped));
}

Test(checkpoint, at_end_is_for_success_and_a_cancelled_job_or_a_replay_leaves_none)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    json_object *empty = run(stack, "--checkpoint-at-end", "true");
    json_object *failed = run(stack, "--checkpoint-at-end", "touch f; false");
    json_object *asker = run(stack, "--checkpoint-at-end", "touch f; " ASK);
    json_object *cancelled = stack_json(
        stack, "echo '{command: touch f; echo up; sleep 60, checkpoint: {at_end: true}}' >j.yaml; "
               "paddock submit j.yaml --json");
    stack_eventually(stack, "paddock logs %s | grep up", json_at(cancelled, "/id"));
    stack_run(stack, "paddock cancel %1$s; paddock wait %1$s", json_at(cancelled, "/id"));
    stack_ok(stack, "paddock replay %s", json_at(asker, "/id"));

    cr_assert_str_eq(causes(stack, empty), "end ");
    cr_assert_str_empty(run_from(stack, empty, "ls -A"));
    cr_assert_str_empty(causes(stack, failed));
    cr_assert_str_empty(causes(stack, cancelled));
    cr_assert_str_eq(causes(stack, asker), "asked end ");
    cr_assert_str_eq(stack_sql(stack, "select count(*) from checkpoint"), "3");
}

Test(checkpoint, a_lost_attempt_goes_on_from_its_last_one_with_the_files_as_it_left_them)
{
    g_autoptr(Stack) stack = stack_start("", "PADDOCK_LEASE=2s", NULL);
    stack_write(stack, "job.yaml",
                "files: {plan: given, gone: given}\n"
                "stdin: typed\n"
                "command: if [ $PADDOCK_ATTEMPT = 2 ]; then ls; cat plan -; exit; fi;\n"
                "  echo edited >plan; rm gone; " ASK "; touch late; echo up; sleep 60\n");
    const char *id = json_at(stack_json(stack, "paddock submit job.yaml --json"), "/id");
    stack_eventually(stack, "paddock logs %s | grep -w up", id);

    stack_kill(stack, "worker");

    json_object *job = stack_json(stack, "paddock wait %s --json", id);
    assert_json(job, "/attempts", "2");
    assert_json(job, "/stdout", "plan\nedited\ntyped");
}

#define DESCRIBE                                                                                   \
    "find . -mindepth 1 ! -type p -printf '%p %y %m %n %l %T@ %s %b\\n' 2>&1 | sort | cat -v; "    \
    "find . -type f -size -20M -readable -print0 2>/dev/null | sort -z | xargs -0 cat | md5sum; "  \
    "tail -c 5 holes"

Test(checkpoint, folders_modes_times_links_holes_and_odd_names_come_back)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    json_object *job = run(
        stack, "--checkpoint-at-end",
        "set -e; mkdir -p empty fixed/in shut $'\\xff\\xfe dir'; echo a >fixed/in/a; echo s "
        ">shut/s;"
        "head -c 3000000 /dev/urandom >random; ln random again; ln random fixed/third; mkfifo pipe;"
        "ln -s /etc/passwd out; ln -s ../nowhere fixed/dangling; ln -s $'\\xff' odd; ln -P odd "
        "odd2;"
        "echo n >$'\\xff\\xfe dir/new\\nline'; echo e >é; touch -d '1960-01-01' old; chmod 0 é;"
        "echo x >run; chmod 751 run; touch -d '2300-01-01 0:0:0.123456789' run;"
        "echo start >holes; truncate -s 1T holes; echo last >>holes; truncate -s 5G $'hole\\xff';"
        "echo head >tail; truncate -s 1G tail;"
        "d=$(printf 'a-long-name/%.0s' {1..250}); mkdir -p $d; echo deep >$d/f; ln $d/f deep;"
        "chmod 555 fixed/in fixed; chmod 0 shut; set +e;" DESCRIBE);

    assert_json(job, "/state", "succeeded");
    assert_contains(json_at(job, "/stdout"), "last\n");
    cr_assert_str_eq(run_from(stack, job, DESCRIBE), json_at(job, "/stdout"));
    cr_assert_str_eq(run_from(stack, job, "chmod 700 shut é; cat shut/s é; ls pipe || :"),
                     "s\ne\n");
}

Test(checkpoint, a_virtual_environment_and_node_modules_work_in_other_jobs)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    json_object *job =
        run(stack, "--checkpoint-at-end",
            "set -e; python3 -m venv v; echo 'x = 7' >$(echo v/lib/*/site-packages)/mine.py;"
            "mkdir -p node_modules/{.bin,.store/m}; ln -s .store/m node_modules/m;"
            "printf '#!/usr/bin/env node\\nconsole.log(8)' >node_modules/m/index.js;"
            "chmod +x node_modules/m/index.js; ln -s ../m/index.js node_modules/.bin/m");

    cr_assert_str_eq(
        run_from(stack, job,
                 "v/bin/python -c 'import mine; print(mine.x)'; v/bin/pip -V | cut -c-3;"
                 "node_modules/.bin/m; node -e 'require(\"m\")'"),
        "7\npip\n8\n8\n");
}

Test(checkpoint, the_files_of_a_spec_replace_links_and_enter_folders_that_are_read_only)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    stack_write(stack, "jobs.yaml",
                "- key: base\n"
                "  checkpoint: {at_end: true}\n"
                "  command: echo old >a; ln a hard; ln -s a soft; ln -s /tmp away; mkdir fixed;\n"
                "    echo old >fixed/f; chmod a-w fixed/f fixed\n"
                "- workspace: base\n"
                "  files: {hard: '1', soft: '2', away/f: '3', fixed/f: '4'}\n"
                "  command: cat a hard soft away/f fixed/f; ls /tmp; stat -c %a fixed\n");

    assert_json(stack_json_lines(stack, stack_ok(stack, "paddock submit jobs.yaml --wait --json")),
                "/1/stdout", "old\n1234555\n");
}

Test(checkpoint, one_that_cannot_be_whole_is_not_saved_and_the_job_is_told)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    json_object *deep = run(stack, "--checkpoint-at-end",
                            "mkdir -p $(printf 'd/%.0s' {1..257}); " ASK "; echo ran on");
    json_object *vast = run(stack, "--checkpoint-at-end", "truncate -s 100T vast");

    assert_contains(json_at(deep, "/stdout"), "256 folders deep");
    assert_contains(json_at(deep, "/stdout"), "ran on");
    assert_contains(json_at(deep, "/stderr"), "no checkpoint was saved: a path is");
    assert_contains(json_at(deep, "/message"), "no checkpoint was saved: a path is");
    cr_assert_str_empty(causes(stack, deep));
    assert_contains(json_at(vast, "/message"), "holes included");
    cr_assert_str_empty(causes(stack, vast));
}

Test(checkpoint, a_job_that_is_stopped_while_it_is_restored_leaves_none)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    json_object *base = run(stack, "--checkpoint-at-end", "head -c 64M /dev/zero >large");
    static const char *const cases[][2] = {{"disk_limit", "--disk 8MiB"},
                                           {"memory_limit", "--memory 16MiB"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *flags =
            g_strdup_printf("--workspace %s %s", json_at(base, "/id"), cases[i][1]);
        json_object *job = run(stack, flags, "echo ran");

        assert_json(job, "/reason", cases[i][0]);
        cr_assert_str_empty(json_at(job, "/stdout"));
        cr_assert_str_empty(causes(stack, job));
    }
}

Test(checkpoint, a_job_can_be_cancelled_while_its_checkpoint_waits_for_the_broker)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    json_object *job =
        stack_json(stack, "echo '{command: head -c 40M /dev/urandom >f; echo up; sleep 60, "
                          "checkpoint: {every: 1s}}' >j.yaml; paddock submit j.yaml --json");
    const char *id = json_at(job, "/id");
    stack_eventually(stack, "paddock logs %s | grep up", id);

    kill(stack_pid(stack, "broker"), SIGSTOP);
    g_usleep(1500 * MILLISECOND_US);
    kill(stack_pid(stack, "broker"), SIGCONT);
    stack_run(stack, "paddock cancel %1$s; paddock wait %1$s", id);

    assert_json(stack_json(stack, "paddock get %s --json", id), "/state", "cancelled");
    assert_json(run(stack, "", "echo next"), "/stdout", "next\n");
}

Test(checkpoint, corrections_are_an_input_that_no_parent_displaces)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    stack_write(stack, "parent.yaml",
                "{key: corrections.md, labels: {team: a}, outputs: f, "
                "command: 'echo out >f; echo ${PADDOCK_CORRECTIONS-none}'}");
    stack_write(stack, "child.yaml",
                "{after: corrections.md, labels: {team: a}, "
                "command: 'echo $PADDOCK_CORRECTIONS /inputs/*/f; cat $PADDOCK_CORRECTIONS'}");
    json_object *parent = stack_json(stack, "paddock submit parent.yaml --wait --json");
    stack_ok(stack, "paddock note add --job %s 'Use metres'", json_at(parent, "/id"));

    json_object *child = stack_json(stack, "paddock submit child.yaml --wait --json");

    g_autofree char *paths =
        g_strdup_printf("/inputs/corrections.md /inputs/%s/f\n", json_at(parent, "/id"));
    assert_json(parent, "/stdout", "none\n");
    assert_contains(json_at(child, "/stdout"), paths);
    assert_contains(json_at(child, "/stdout"), "Use metres");
}
