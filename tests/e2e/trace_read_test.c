/* Reading a trace that a protocol-level worker has stored. */
#include "proto/rules/bounds.h"
#include "tests/support/books.h"
#include "tests/support/web.h"

TestSuite(trace_read, .timeout = 120);

static void put_event(Puppet *worker, const Held *job, uint32_t number, Paddock__TraceEvent *event)
{
    Error err;
    Arena *arena = worker->caller->arena;
    Paddock__TraceChunk *chunk = message_new(arena, trace_chunk);
    message_append(arena, chunk, events, event);
    Paddock__OutputPutRequest put = PADDOCK__OUTPUT_PUT_REQUEST__INIT;
    put.worker = &worker->identity;
    put.lease = job->lease->grant->lease;
    put.blob_index = TRACE_BLOB;
    put.chunk = number;
    put.data = message_pack(arena, &chunk->base);
    cr_assert(caller_send(worker->caller, OP_OUTPUT_PUT, NULL, &put, &err), "%s", err.message);
}

static void put_remark(Puppet *worker, const Held *job, uint32_t number, const char *remark)
{
    Paddock__TraceEvent event = PADDOCK__TRACE_EVENT__INIT;
    event.remark = (char *)remark;
    put_event(worker, job, number, &event);
}

/* With a cost of the worker's own invention. */
static void put_end(Puppet *worker, const Held *job, uint32_t number, uint32_t call)
{
    Paddock__TraceEvent event = PADDOCK__TRACE_EVENT__INIT;
    event.end = message_new(worker->caller->arena, trace_event__end);
    event.end->call = call;
    event.end->cost = message_money(worker->caller->arena, 1);
    put_event(worker, job, number, &event);
}

static json_object *page(Caller *caller, const char *id, int attempt, int chunk)
{
    return caller_try(caller, OP_TRACE, NULL, "{'id': '%s', 'attempt': %d, 'chunk': %d}", id,
                      attempt, chunk);
}

Test(trace_read, each_call_and_attempt_has_what_the_ledger_charged)
{
    g_auto(Books) books = books_open("2031-03-10T12:00:00Z");
    Caller *admin = books.theatre.admin;
    Held *job = books_start(&books, "acme", "");
    const char *id = job->lease->job;
    for (int call = 1; call <= 3; call++)
        assert_json(books_open_call(&books, job, call, "ours", "m"), "/verdict", "go");
    books_close_call(&books, job, 2, "{'input': 10, 'cache_read': 20, 'output': 30}");
    books_close_call(&books, job, 1, NULL);
    for (uint32_t i = 0; i < 4; i++)
        put_end(books.worker, job, i, (uint32_t[]){2, 0, 1, 3}[i]);
    job->measure.cpu_us = job->measure.wall_us = SECOND_US / 10;
    puppet_beat(books.worker);

    json_object *running = page(admin, id, 0, 0);
    assert_json(running, "/job/state", "running");
    assert_json(running, "/attempt/ended_at", "");
    assert_json(running, "/attempt/compute_cost", "0.11");
    assert_json(running, "/events/0/end/cost", "0.072");
    assert_json(running, "/events/0/end/request_id", "req_2");
    assert_json(running, "/events/0/end/usage/cache_read_tokens", "20");
    assert_json(running, "/events/0/end/usage/output_tokens", "30");
    assert_json(running, "/events/1/end/cost", "");
    assert_json(running, "/events/2/end/cost", "3.00");
    assert_json(running, "/events/2/end/estimated", "true");
    assert_json(running, "/events/3/end/cost", "");
    assert_json(running, "/next_chunk", "4");

    books_close_call(&books, job, 3, "{'input': 1}");
    puppet_succeed(books.worker, job);
    json_object *ended = page(admin, id, 1, 3);
    assert_json(ended, "/events/0/end/cost", "0.001");
    assert_json(ended, "/attempt/reason", "exit");
    assert_json(ended, "/attempt/compute_cost", "0.11");
    assert_json(ended, "/attempt/worker", json_at(running, "/attempt/worker"));
    assert_json(ended, "/attempt/started_at", json_at(running, "/attempt/started_at"));
    assert_contains(json_at(ended, "/attempt/ended_at"), "2031-03-10T12:0");
    assert_json(ended, "/job/cost", "3.183");
}

Test(trace_read, pages_go_through_every_attempt_in_order)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    const char *id = caller_submit(admin, "acme",
                                   "{'command': 'x', 'retry': {'attempts': 3, 'backoff': '1ms'}}");
    json_object *queued = caller_assert_ok(page(admin, id, 0, 0));
    assert_json(queued, "/job/state", "queued");
    assert_json(queued, "/attempt", "");

    /* The first has large chunks, the second none, and the third more than one read takes. */
    static const uint32_t chunks[] = {50, 0, 1030};
    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    g_autoptr(GString) written = g_string_new(NULL);
    for (uint32_t attempt = 1; attempt <= 3; attempt++) {
        Held *job = puppet_next(worker);
        for (uint32_t i = 0; i < chunks[attempt - 1]; i++) {
            put_remark(worker, job, i,
                       arena_printf(admin->arena, "%-*u", attempt == 1 ? 250000 : 1, i));
            g_string_append_printf(written, "%u:%u ", attempt, i);
        }
        puppet_report(worker, job, PADDOCK__ENDING__REASON__SIGNAL, NULL);
    }

    Error err;
    g_autoptr(GString) read = g_string_new(NULL);
    g_autoptr(GString) attempts = g_string_new(NULL);
    Paddock__TraceRequest request = PADDOCK__TRACE_REQUEST__INIT;
    request.id = (char *)id;
    const Paddock__TraceReply *reply = NULL;
    while ((reply = caller_send(admin, OP_TRACE, NULL, &request, &err))) {
        cr_assert_lt(paddock__trace_reply__get_packed_size(reply), 5 * MIB);
        g_string_append_printf(attempts, "%u", reply->attempt->number);
        for (size_t i = 0; i < reply->n_events; i++)
            g_string_append_printf(read, "%u:%s ", reply->attempt->number,
                                   g_strchomp(reply->events[i]->remark));
        request.attempt = reply->next_attempt;
        request.chunk = reply->next_chunk;
        if (!reply->more)
            break;
    }
    cr_assert(reply, "%s", err.message);
    cr_assert_str_eq(read->str, written->str);
    cr_assert_str_eq(attempts->str, "111233");
    assert_contains(json_at(page(admin, id, 4, 0), "/message"), "no attempt 4");
}

Test(trace_read, none_crosses_tenants_or_users_and_retention_removes_it)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    Stack *stack = theatre.stack;
    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    g_autoptr(Caller) globex =
        caller_open(stack, caller_new_token(admin, "globex", "'role': 'service'"));
    const char *id = caller_submit(admin, "acme", "{'command': 'x', 'user': 'ann'}");
    Held *job = puppet_next(worker);
    put_remark(worker, job, 0, "private");
    puppet_succeed(worker, job);
    assert_json(page(globex, id, 0, 0), "/code", "not_found");
    cr_assert_str_eq(
        stack_sql(stack, "select position('private'::bytea in data) from paddock.blob_chunk"), "0");

    /* A job of the same id has blobs of the same ids. */
    caller_submit(globex, NULL, "{'id': '%s', 'command': 'x'}", id);
    puppet_succeed(worker, puppet_next(worker));
    assert_json(caller_assert_ok(page(globex, id, 0, 0)), "/events/0/remark", "");
    assert_json(caller_ok(admin, OP_TRACE, "acme", "{'id': '%s'}", id), "/events/0/remark",
                "private");

    web_install(stack);
    web_assert_error(
        web_ask(stack, web_sign(stack, "--tenant acme --user bob"), "/v1/jobs/%s/trace", id), 403,
        "may not use trace");
    web_assert_error(
        web_ask(stack, web_sign(stack, "--tenant acme --user bob"), "/v1/notes?user=ann"), 403,
        "may not use note_list");

    caller_apply(admin, "{'tenants': {'acme': {'retention': '1s'}}}");
    stack_eventually(stack,
                     "[ -z \"$(psql \"$PADDOCK_DATABASE\" -Atc 'table paddock.blob_chunk')\" ]");
    json_object *removed = caller_try(admin, OP_TRACE, "acme", "{'id': '%s'}", id);
    assert_json(removed, "/code", "not_found");
    assert_contains(json_at(removed, "/message"), "retention");
}

Test(trace_read, retention_removes_checkpoints_and_approvals_with_the_trace)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    caller_apply(admin, "{'plans': {'p': {'rules': [{'effect': 'approve', 'tool': '*'}]}},"
                        " 'tenants': {'acme': {'plan': 'p'}, 'globex': {'plan': 'p'}}}");
    const char *id = "";
    for (const char *const *tenant = (const char *[]){"acme", "globex", NULL}; *tenant; tenant++) {
        id = caller_submit(admin, *tenant, "{'id': '%s', 'command': 'x'}", id);
        Held *job = puppet_next(worker);
        put_remark(worker, job, 0, "x");
        caller_assert_ok(
            puppet_try(worker, job, OP_APPROVAL_ASK,
                       "'decision': {'effect': 'approve'}, 'proposal': {'tool': 't'}"));
        caller_assert_ok(puppet_try(worker, job, OP_OUTPUT_PUT, "'blob_index': %u, 'data': 'x'",
                                    CHECKPOINT_BLOBS));
        caller_assert_ok(puppet_try(worker, job, OP_CHECKPOINT_SAVE,
                                    "'blob_index': %u, 'size': 1, 'cause': 'asked'",
                                    CHECKPOINT_BLOBS));
        puppet_succeed(worker, job);
    }
    const char *left =
        "select string_agg(tenant::text, '' order by tenant) from (select tenant from"
        " paddock.checkpoint union all select tenant from paddock.approval"
        " union all select tenant from paddock.blob_chunk) rows";
    cr_assert_str_eq(stack_sql(theatre.stack, "%s", left), "22223333");
    caller_apply(admin, "{'tenants': {'acme': {'retention': '1s'}}}");
    stack_eventually(theatre.stack, "[ \"$(psql \"$PADDOCK_DATABASE\" -Atc \"%s\")\" = 3333 ]",
                     left);
}
