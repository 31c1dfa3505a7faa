/* The broker's side of checkpoints, and of the jobs that start from them. */
#include "proto/rules/bounds.h"
#include "proto/rules/job_spec.h"
#include "tests/support/puppet.h"

TestSuite(rerun, .timeout = 120);

static json_object *save(Puppet *worker, const Held *job, uint32_t index)
{
    caller_assert_ok(puppet_try(worker, job, OP_OUTPUT_PUT,
                                "'blob_index': %u, 'data': 'state %02u'", CHECKPOINT_BLOBS + index,
                                index));
    return caller_assert_ok(puppet_try(worker, job, OP_CHECKPOINT_SAVE,
                                       "'blob_index': %u, 'size': 8, 'cause': 'asked'",
                                       CHECKPOINT_BLOBS + index));
}

static const char *start_of(Puppet *worker, const Held *job)
{
    const Paddock__Checkpoint *start = job->lease->start;
    return start ? json_at(
                       puppet_try(worker, job, OP_INPUT_GET, "'blob': '%s'", start->archive->blob),
                       "/data")
                 : "";
}

static Paddock__JobSpec *spec_of(Puppet *worker, const Held *job)
{
    Error err;
    Paddock__JobSpec *spec = NULL;
    cr_assert(job_spec_unpack(worker->caller->arena, job->lease->spec, &spec, &err));
    return spec;
}

Test(rerun, resume_goes_on_from_the_last_checkpoint_and_fork_from_any)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    g_autoptr(Puppet) worker = puppet_start(&theatre, 4);
    const char *id = caller_submit(
        admin, "acme",
        "{'command': 'x', 'key': 'k', 'files': {'a': 'b'}, 'env': {'A': '1', 'B': '2'},"
        " 'limits': {'wall': '1m', 'memory': '64MiB'}}");
    Held *job = puppet_next(worker);
    assert_json(save(worker, job, 1), "/number", "1");
    assert_json(save(worker, job, 2), "/number", "2");
    assert_json(save(worker, job, 2), "/number", "2");
    assert_contains(json_at(caller_try(admin, OP_RESUME, NULL, "{'id': '%s'}", id), "/message"),
                    "has not ended");
    job->measure.cpu_us = 250000;
    puppet_report(worker, job, PADDOCK__ENDING__REASON__WALL_LIMIT, NULL);
    cr_assert_str_eq(caller_job(admin, id, "/summary/ceiling"),
                     "it reached limits.wall, which was 1m");
    cr_assert_str_eq(caller_job(admin, id, "/summary/spent/0/cost"), "0.25");
    cr_assert_str_eq(caller_job(admin, id, "/summary/checkpoint/number"), "2");

    const char *again =
        "{'id': '%s', 'new_id': '01a2d699-6fd7-7c21-9f49-30faf9e1b590', 'limits': {'wall': '1h'}}";
    g_autoptr(GString) request = g_string_new(again);
    g_string_replace(request, "%s", id, 1);
    for (int resend = 0; resend < 2; resend++)
        assert_json(caller_ok(admin, OP_RESUME, NULL, "%s", request->str), "/resume_of", id);
    Held *resumed = puppet_next(worker);
    cr_assert_eq(puppet_beat(worker), 0);
    cr_assert_str_eq(start_of(worker, resumed), "state 02");
    cr_assert_eq(spec_of(worker, resumed)->limits->wall->micros, HOUR_US);
    cr_assert_eq(spec_of(worker, resumed)->limits->memory->bytes, 64 * MIB);
    cr_assert_eq(spec_of(worker, resumed)->n_files, 0);

    caller_ok(admin, OP_FORK, NULL,
              "{'id': '%s', 'checkpoint': 1, 'changes': {'env': {'B': '3', 'C': '4'}, 'files': "
              "{'n': 'x'}}}",
              id);
    Held *fork = puppet_next(worker);
    const Paddock__JobSpec *spec = spec_of(worker, fork);
    cr_assert_str_eq(start_of(worker, fork), "state 01");
    cr_assert(spec->n_env == 3 && g_str_equal(spec->env[1]->value, "3") && spec->n_files == 1);
    assert_json(puppet_try(worker, fork, OP_INPUT_GET, "'blob': '%s'",
                           resumed->lease->start->archive->blob),
                "/code", "not_found");
    assert_json(caller_try(admin, OP_FORK, NULL, "{'id': '%s', 'checkpoint': 3}", id), "/code",
                "not_found");
    assert_json(caller_try(admin, OP_FORK, NULL, "{'id': '%s', 'changes': {'user': 'eve'}}", id),
                "/code", "invalid");

    puppet_report(worker, fork, PADDOCK__ENDING__REASON__SIGNAL, NULL);
    assert_contains(
        json_at(caller_try(admin, OP_RESUME, NULL, "{'id': '%s'}", fork->lease->job), "/message"),
        "no checkpoint");
    caller_ok(admin, OP_RETRY, NULL, "{'id': '%s'}", fork->lease->job);
    cr_assert_str_eq(start_of(worker, puppet_next(worker)), "state 01");
}

Test(rerun, a_workspace_is_waited_for_and_stays_with_its_user_and_tenant)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    g_autoptr(Puppet) worker = puppet_start(&theatre, 4);
    caller_ok(admin, OP_SUBMIT, "acme",
              "{'jobs': [{'command': 'x', 'key': 'setup'}, {'command': 'y', 'workspace': 'setup', "
              "'user': 'ann', 'key': 'anns'}]}");
    Held *setup = puppet_next(worker);
    cr_assert_eq(puppet_beat(worker), 0);
    save(worker, setup, 7);
    puppet_succeed(worker, setup);
    Held *anns = puppet_next(worker);
    cr_assert_str_eq(start_of(worker, anns), "state 07");
    cr_assert_not(anns->lease->start_has_files);
    puppet_succeed(worker, anns);

    static const char *const refused[][3] = {
        {"acme", "'workspace': 'anns', 'user': 'bob'", "another user's job"},
        {"acme", "'workspace': 'anns'", "another user's job"},
        {"globex", "'workspace': 'setup'", "has no job"},
        {"acme", "'workspace': 'me', 'key': 'me'", "closes a cycle"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        assert_contains(json_at(caller_try(admin, OP_SUBMIT, refused[i][0],
                                           "{'jobs': [{'command': 'x', %s}]}", refused[i][1]),
                                "/message"),
                        refused[i][2]);
    const char *id =
        caller_submit(admin, "acme", "{'command': 'x', 'workspace': 'anns', 'user': 'ann'}");
    assert_contains(
        json_at(caller_ok(admin, OP_GET, NULL, "{'id': '%s', 'wait': '30s'}", id), "/message"),
        "has no checkpoint");
}

Test(rerun, a_lost_attempt_starts_from_its_last_checkpoint_and_old_ones_are_dropped)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    g_autoptr(Puppet) worker = puppet_start(&theatre, 4);
    const char *id = caller_submit(theatre.admin, "acme", "{'command': 'x'}");
    Held *job = puppet_next(worker);
    save(worker, job, 1);
    save(worker, job, 2);
    caller_ok(theatre.admin, OP_FORK, NULL, "{'id': '%s'}", id);
    Held *fork = puppet_next(worker);
    for (uint32_t index = 3; index <= JOB_CHECKPOINTS + 5; index++)
        save(worker, job, index);
    json_object *kept = caller_ok(theatre.admin, OP_CHECKPOINTS, NULL, "{'id': '%s'}", id);
    assert_json(kept, "/checkpoints/0/number", "1");
    assert_json(kept, "/checkpoints/1/number", "6");
    stack_eventually(
        theatre.stack,
        "psql \"$PADDOCK_DATABASE\" -Atc 'select count(*) from paddock.blob_chunk' | grep -x %d",
        JOB_CHECKPOINTS + 2);
    cr_assert_str_eq(start_of(worker, fork), "state 02");
    puppet_succeed(worker, fork);

    worker->heartbeat.leaving = true;
    puppet_beat(worker);
    g_autoptr(Puppet) next = puppet_start(&theatre, 1);
    job = puppet_next(next);
    cr_assert_str_eq(start_of(next, job), "state 25");
    cr_assert(job->lease->start_has_files);
    assert_json(save(next, job, 1), "/number", "26");
    for (uint32_t index = 2; index <= JOB_CHECKPOINTS + 2; index++)
        save(next, job, index);
    kept = caller_ok(theatre.admin, OP_CHECKPOINTS, NULL, "{'id': '%s'}", id);
    assert_json(kept, "/checkpoints/1/number", "25");
    assert_json(kept, "/checkpoints/2/number", "28");
}

Test(rerun, a_replay_is_given_no_route_and_no_host)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    caller_apply(theatre.admin, "{'tenants': {'acme': {'hosts': ['example.org'], 'routes': {'api': "
                                "{'url': 'http://127.0.0.1:9'}}}}}");
    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    const char *id = caller_submit(theatre.admin, "acme",
                                   "{'command': 'x', 'routes': ['api'], 'hosts': ['example.org']}");
    puppet_succeed(worker, puppet_next(worker));
    assert_json(caller_ok(theatre.admin, OP_REPLAY, NULL, "{'id': '%s'}", id), "/replay_of", id);
    Held *replay = puppet_next(worker);
    assert_json(
        puppet_try(worker, replay, OP_CALL_OPEN, "'call': 1, 'route': 'api', 'method': 'GET'"),
        "/code", "denied");
    assert_json(puppet_try(worker, replay, OP_HOST_OPEN, "'host': 'example.org', 'port': 443"),
                "/code", "forbidden");
}

Test(rerun, a_retry_takes_its_workspace_from_the_retry_of_the_job_that_failed)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    g_autoptr(Puppet) worker = puppet_start(&theatre, 4);
    const char *setup = caller_submit(admin, "acme", "{'command': 'x', 'key': 'setup'}");
    const char *child = caller_submit(admin, "acme", "{'command': 'y', 'workspace': 'setup'}");
    Held *job = puppet_next(worker);
    save(worker, job, 1);
    puppet_report(worker, job, PADDOCK__ENDING__REASON__SIGNAL, NULL);
    assert_json(caller_ok(admin, OP_GET, NULL, "{'id': '%s', 'wait': '30s'}", child), "/reason",
                "dependency");

    caller_ok(admin, OP_RETRY, NULL, "{'id': '%s'}", setup);
    caller_ok(admin, OP_RETRY, NULL, "{'id': '%s'}", child);
    job = puppet_next(worker);
    save(worker, job, 2);
    puppet_succeed(worker, job);
    cr_assert_str_eq(start_of(worker, puppet_next(worker)), "state 02");
}

Test(rerun, a_workspace_counts_among_the_parents_so_that_the_job_can_be_retried)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    caller_submit(admin, "acme", "{'command': 'x', 'key': 'parent'}");
    caller_submit(admin, "acme", "{'command': 'x', 'key': 'setup'}");
    g_autoptr(GString) job =
        g_string_new("{'command': 'x', 'workspace': 'setup', 'after': ['parent'");
    for (int i = 2; i < JOB_PARENTS; i++)
        g_string_append(job, ", 'parent'");
    assert_json(caller_try(admin, OP_SUBMIT, "acme", "{'jobs': [%s, 'parent']}]}", job->str),
                "/code", "limit");

    const char *id = caller_submit(admin, "acme", "%s]}", job->str);
    caller_ok(admin, OP_CANCEL, NULL, "{'id': '%s'}", id);
    assert_json(caller_ok(admin, OP_RETRY, NULL, "{'id': '%s'}", id), "/retry_of", id);
}
