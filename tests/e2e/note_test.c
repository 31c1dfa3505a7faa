/* Notes as clients and jobs write and search them, with a protocol-level worker. */
#include "proto/keys/uuid.h"
#include "proto/rules/bounds.h"
#include "tests/support/puppet.h"

TestSuite(note, .timeout = 120);

#define add(caller, tenant, ...) caller_ok(caller, OP_NOTE_ADD, tenant, __VA_ARGS__)
#define ID "0198c0de-0000-7000-8000-000000000001"

/* One field of each note in a reply, with spaces between. */
static const char *column(Caller *caller, json_object *reply, const char *field)
{
    g_autoptr(GString) all = g_string_new(NULL);
    caller_assert_ok(reply);
    for (int i = 0; *json_at(reply, arena_printf(caller->arena, "/notes/%d/id", i)); i++)
        g_string_append_printf(
            all, "%s%s", i > 0 ? " " : "",
            json_at(reply, arena_printf(caller->arena, "/notes/%d/%s", i, field)));
    return arena_strdup(caller->arena, all->str);
}

static const char *listed(Caller *caller, const char *tenant, const char *query, const char *field)
{
    return column(caller, caller_try(caller, OP_NOTE_LIST, tenant, "{%s}", query), field);
}

static const char *found(Caller *caller, const char *words)
{
    Error err;
    Paddock__NoteQuery query = PADDOCK__NOTE_QUERY__INIT;
    query.query = (char *)words;
    const Paddock__NoteListReply *reply = caller_send(caller, OP_NOTE_LIST, "acme", &query, &err);
    cr_assert(reply, "%s", err.message);
    const char *names = "";
    for (size_t i = 0; reply && i < reply->n_notes; i++)
        names = arena_printf(caller->arena, "%s%s%s", names, i ? " " : "", reply->notes[i]->name);
    return names;
}

static Held *start(Theatre *theatre, Puppet *worker, const char *tenant, const char *user)
{
    caller_submit(theatre->admin, tenant, "{'command': 'x', 'user': '%s', 'limits': {'cost': 999}}",
                  user);
    return puppet_next(worker);
}

static char *repeated(Caller *caller, const char *part, size_t times)
{
    size_t size = strlen(part);
    char *text = arena_alloc(caller->arena, size * times + 1);
    for (size_t i = 0; i < times; i++)
        g_stpcpy(text + i * size, part);
    return text;
}

/* Sends them all before it reads a reply, so that they meet in commits. Gives how many succeed. */
static int send_at_once(Caller *caller, OperationId operation, const void *request, int count)
{
    int succeeded = 0;
    for (int i = 0; i < count; i++)
        channel_send(caller->channel, operation, operation == OP_JOB_NOTE ? NULL : "acme", request,
                     NULL);
    while (count > 0) {
        g_auto(ChannelEvent) event = {0};
        if (channel_wait(caller->channel, 1000, &event) && event.number != 0) {
            count--;
            succeeded += event.message != NULL;
        }
    }
    return succeeded;
}

static void assert_refused(json_object *reply, const char *code, const char *cause)
{
    assert_json(reply, "/code", code);
    assert_contains(json_at(reply, "/message"), cause);
}

Test(note, a_name_gets_versions_and_a_resend_adds_none)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    const char *first = "{'id': '" ID "', 'name': 'n', 'text': 'one', 'labels': {'a': 'b'}}";
    json_object *note = add(admin, "acme", "%s", first);
    assert_json(note, "/version", "1");
    assert_json(note, "/tenant", "acme");
    assert_json(add(admin, NULL, "{'tenant': 'acme', 'name': 'n', 'text': 'two'}"), "/version",
                "2");
    assert_json(add(admin, "acme", "{'name': 'n', 'user': 'ann', 'text': 'hers'}"), "/version",
                "1");
    stack_kill(theatre.stack, "broker");
    cr_assert(json_object_equal(add(admin, "acme", "%s", first), note));
    assert_refused(caller_try(admin, OP_NOTE_ADD, "acme", "{'id': '" ID "', 'text': 'other'}"),
                   "conflict", "id");

    cr_assert_str_eq(listed(admin, "acme", "", "text"), "two");
    cr_assert_str_eq(listed(admin, "acme", "'user': 'ann'", "text"), "hers two");
    cr_assert_str_eq(listed(admin, "acme", "'name': 'n'", "text"), "two one");
    cr_assert_str_eq(listed(admin, "acme", "'name': 'n', 'labels': {'a': 'b'}", "text"), "one");
    cr_assert_str_eq(found(admin, "one"), "");

    caller_ok(admin, OP_NOTE_DELETE, "acme", "{'name': 'n'}");
    cr_assert_str_eq(listed(admin, "acme", "'name': 'n', 'all_users': true", "text"), "hers");
    assert_refused(caller_try(admin, OP_NOTE_DELETE, "acme", "{'name': 'n'}"), "not_found",
                   "name the user");
    note = add(admin, NULL, "{'text': 'nameless'}");
    assert_json(note, "/tenant", "default");
    assert_json(note, "/name", json_at(note, "/id"));
}

Test(note, adds_that_meet_in_a_commit_get_a_version_each_and_the_oldest_go)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Paddock__Note note = PADDOCK__NOTE__INIT;
    note.name = note.text = "n";
    cr_assert_eq(send_at_once(theatre.admin, OP_NOTE_ADD, &note, 130), 130);
    note.id = ID;
    cr_assert_eq(send_at_once(theatre.admin, OP_NOTE_ADD, &note, 20), 20);
    cr_assert_str_eq(stack_sql(theatre.stack,
                               "select min(version), max(version), count(*), count(replaced_at)"
                               " from paddock.note"),
                     "32|131|100|99");
    stack_ok(theatre.stack, "! grep 'commit failed' \"$PADDOCK_DIR\"/broker.log && test -e "
                            "\"$PADDOCK_DIR\"/broker.log");
}

Test(note, a_search_ranks_corrections_and_then_those_with_more_of_the_words)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    add(admin, "acme", "{'name': 'c', 'text': 'Never deploy on Fridays', 'job': '%s'}",
        caller_submit(admin, "acme", "{'command': 'x'}"));
    add(admin, "acme",
        "{'name': 'n3', 'text': 'The billing service is deployed to staging first'}");
    add(admin, "acme", "{'name': 'n2', 'text': '%s'}", repeated(admin, "billing services ", 30));
    add(admin, "acme", "{'name': 'n1', 'text': 'Billing closes on the last day'}");
    add(admin, "acme", "{'name': 'n0', 'text': 'How do I get to the canteen?'}");
    cr_assert_str_eq(found(admin, "How do I deploy the billing service?"), "c n3 n2 n1");
    cr_assert_str_eq(found(admin, "N0"), "n0");
    cr_assert_str_eq(found(admin, "how"), "n0");
    cr_assert_str_eq(listed(admin, "acme", "", "name"), "n0 n1 n2 n3 c");

    json_object *page =
        caller_ok(admin, OP_NOTE_LIST, "acme", "{'query': 'deploy billing service', 'limit': 2}");
    cr_assert_str_eq(column(admin, page, "name"), "c n3");
    page = caller_ok(admin, OP_NOTE_LIST, "acme",
                     "{'query': 'deploy billing service', 'limit': 2, 'cursor': '%s'}",
                     json_at(page, "/cursor"));
    cr_assert_str_eq(column(admin, page, "name"), "n2 n1");
    assert_json(page, "/cursor", "");
}

Test(note, any_script_is_found_and_any_query_is_safe)
{
    static const char *const notes[][2] = {
        {"zh", "数据库迁移必须在周末进行"},
        {"ja", "東京のサーバーは再起動しない"},
        {"ko", "서울에서 배포하지 마세요"},
        {"th", "ห้ามลบฐานข้อมูล"},
        {"hi", "सर्वर को बंद मत करो"},
        {"ru", "Не удаляйте ЖУРНАЛЫ"},
        {"el", "ΟΔΟΣ Αθηνάς"},
        {"fr", "Le café est fermé"},
        {"code", "<config retries=9> is in /etc/app/settings.yaml"},
    };
    static const char *const searches[][2] = {
        {"什么时候迁移?", "zh"},
        {"库", "zh"},
        {"サーバー", "ja"},
        {"京都", ""},
        {"서울", "ko"},
        {"ข้อมูล", "th"},
        {"सर्वर", "hi"},
        {"журналы", "ru"},
        {"οδός", "el"},
        {"CAFE", "fr"},
        {"ｃａｆé", "fr"},
        {"retry", "code"},
        {"settings", "code"},
        {"!café", "fr"},
        {"' | & ( <-> :*", ""},
        {"\\", ""},
        {" ", ""},
        {"\u0301\u0489", ""},
        {"'); drop table note; --", ""},
    };
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    for (size_t i = 0; i < G_N_ELEMENTS(notes); i++)
        add(admin, "acme", "{'name': '%s', 'text': '%s'}", notes[i][0], notes[i][1]);
    for (size_t i = 0; i < G_N_ELEMENTS(searches); i++)
        cr_assert_str_eq(found(admin, searches[i][0]), searches[i][1], "%s", searches[i][0]);

    /* Every character, in texts of the largest size; one that grows most when it is decomposed. */
    Error err;
    Paddock__Note note = PADDOCK__NOTE__INIT;
    g_autoptr(GString) text = g_string_new(NULL);
    for (gunichar character = 1; character < 0x32000; character++) {
        if (g_unichar_validate(character))
            g_string_append_unichar(text, character);
        if (text->len + 4 <= NOTE_BYTES && character + 1 < 0x32000)
            continue;
        note.text = text->str;
        const Paddock__Note *added = caller_send(admin, OP_NOTE_ADD, "acme", &note, &err);
        cr_assert(added, "%s", err.message);
        const char *names = found(admin, text->str);
        cr_assert(character > 0xe000 || strstr(names, added ? added->name : "none"));
        g_string_truncate(text, 0);
    }
    add(admin, "globex", "{'text': '%s'}", repeated(admin, "\ufdfa", NOTE_BYTES / 3));
    add(admin, "globex", "{'text': '%s'}", repeated(admin, "w", NOTE_BYTES));
    found(admin, repeated(admin, "word ", MIB));
}

Test(note, a_list_of_large_notes_comes_in_pages)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Error err;
    Paddock__Note note = PADDOCK__NOTE__INIT;
    note.text = repeated(theatre.admin, "-", NOTE_BYTES);
    cr_assert_eq(send_at_once(theatre.admin, OP_NOTE_ADD, &note, 150), 150);

    Paddock__NoteQuery query = PADDOCK__NOTE_QUERY__INIT;
    query.limit = 5000;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    int pages = 0;
    do {
        const Paddock__NoteListReply *page =
            caller_send(theatre.admin, OP_NOTE_LIST, "acme", &query, &err);
        cr_assert(page, "%s", err.message);
        for (size_t i = 0; page && i < page->n_notes; i++)
            cr_assert(g_hash_table_add(seen, page->notes[i]->id));
        query.cursor = page ? page->cursor : "";
        pages++;
    } while (*query.cursor);
    cr_assert_eq(g_hash_table_size(seen), 150);
    cr_assert_eq(pages, 3);
}

Test(note, bad_input_is_refused_with_its_cause)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    const char *tag = repeated(admin, "x", TAG_BYTES + 1);
    const struct {
        OperationId operation;
        const char *format, *value, *code, *cause;
    } cases[] = {
        {OP_NOTE_ADD, "'text': '", " ", "invalid", "empty"},
        {OP_NOTE_ADD, "'text': '", repeated(admin, "x", NOTE_BYTES + 1), "limit", "64KiB"},
        {OP_NOTE_ADD, "'text': 'x', 'name': '", tag, "limit", "name"},
        {OP_NOTE_ADD, "'text': 'x', 'user': '", tag, "limit", "user"},
        {OP_NOTE_ADD, "'labels': {'': 'v'}, 'text': '", "x", "invalid", "labels"},
        {OP_NOTE_ADD, "'correction': true, 'text': '", "x", "invalid", "job"},
        {OP_NOTE_ADD, "'text': 'x', 'id': '", "7", "invalid", "id"},
        {OP_NOTE_ADD, "'text': 'x', 'job': '", "7", "invalid", "job"},
        {OP_NOTE_ADD, "'text': 'x', 'job': '", ID, "not_found", "no job"},
        {OP_NOTE_ADD, "'text': 'x', 'tenant': '", "nobody", "not_found", "no tenant"},
        {OP_NOTE_LIST, "'cursor': '", "soon", "invalid", "cursor"},
        {OP_NOTE_LIST, "'all_users': true, 'user': '", "ann", "invalid", "all_users"},
        {OP_NOTE_DELETE, "'name': '", "", "invalid", "name"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(caller_try(admin, cases[i].operation, "acme", "{%s%s'}", cases[i].format,
                                  cases[i].value),
                       cases[i].code, cases[i].cause);
    cr_assert_str_eq(stack_sql(theatre.stack, "select count(*) from paddock.note"), "0");
}

Test(note, a_correction_takes_after_its_job_and_no_job_can_touch_it)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    g_autoptr(Puppet) worker = puppet_start(&theatre, 4);
    const char *id =
        caller_submit(admin, "acme", "{'command': 'x', 'user': 'ann', 'labels': {'team': 'a'}}");
    puppet_succeed(worker, puppet_next(worker));
    json_object *note =
        add(admin, NULL, "{'id': '" ID "', 'name': 'c', 'text': 'x', 'job': '%s'}", id);
    assert_json(note, "/tenant", "acme");
    assert_json(note, "/user", "ann");
    assert_json(note, "/labels/team", "a");
    assert_json(note, "/correction", "true");
    note = add(admin, "acme", "{'name': 'c', 'user': 'ann', 'text': 'reworded'}");
    assert_json(note, "/version", "2");
    assert_json(note, "/job", id);
    assert_json(note, "/labels/team", "a");
    assert_json(note, "/correction", "true");
    note =
        add(admin, "acme", "{'user': 'bob', 'labels': {'k': 'v'}, 'text': 'x', 'job': '%s'}", id);
    assert_json(note, "/user", "bob");
    assert_json(note, "/labels/team", "");
    add(admin, NULL, "{'name': 'all', 'text': 'x', 'job': '%s'}",
        start(&theatre, worker, "acme", "")->lease->job);

    Held *job = start(&theatre, worker, "acme", "ann");
    for (const char *const *fields =
             (const char *[]){"'name': 'c'", "'name': 'all'", "'correction': true", NULL};
         *fields; fields++)
        assert_refused(puppet_try(worker, job, OP_JOB_NOTE, "'add': {'text': 'x', %s}", *fields),
                       "forbidden", "correction");
    assert_refused(puppet_try(worker, job, OP_JOB_NOTE, "'add': {'text': 'x', 'job': '%s'}", id),
                   "forbidden", "job");
    assert_refused(puppet_try(worker, job, OP_JOB_NOTE, "'add': {'text': 'x', 'id': '" ID "'}"),
                   "conflict", "id");
    note = puppet_try(worker, job, OP_JOB_NOTE, "'add': {'text': 'x', 'author': 'the boss'}");
    assert_json(note, "/notes/0/job", job->lease->job);
    assert_json(note, "/notes/0/author", "job");
    cr_assert_str_eq(
        stack_sql(theatre.stack, "select correction from paddock.note where attempt > 0"), "f");
}

Test(note, none_crosses_tenants_or_users)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    g_autoptr(Puppet) worker = puppet_start(&theatre, 8);
    static const char *const owners[][3] = {
        {"acme", "", "acme/"},
        {"acme", "ann", "acme/ann acme/"},
        {"acme", "bob", "acme/bob acme/"},
        {"globex", "ann", "globex/ann"},
    };
    Held *jobs[G_N_ELEMENTS(owners)];
    for (size_t i = 0; i < G_N_ELEMENTS(owners); i++) {
        jobs[i] = start(&theatre, worker, owners[i][0], owners[i][1]);
        json_object *reply = puppet_try(worker, jobs[i], OP_JOB_NOTE,
                                        "'add': {'id': '" ID "', 'name': 'same', 'text': '%s/%s'}",
                                        owners[i][0], owners[i][1]);
        assert_json(reply, "/notes/0/version", "1");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(owners); i++) {
        cr_assert_str_eq(
            column(admin, puppet_try(worker, jobs[i], OP_JOB_NOTE, "'search': {}"), "text"),
            owners[i][2]);
        cr_assert_str_eq(
            column(admin, puppet_try(worker, jobs[i], OP_JOB_NOTE, "'search': {'name': 'same'}"),
                   "text"),
            owners[i][2]);
        assert_json(puppet_try(worker, jobs[i], OP_JOB_NOTE, "'search': {'query': 'bob'}"),
                    "/notes/0/text", i == 2 ? "acme/bob" : "");
    }
    static const char *const trespasses[] = {
        "'search': {'user': 'bob'}", "'search': {'all_users': true}",
        "'add': {'text': 'x', 'user': 'bob'}", "'add': {'text': 'x', 'tenant': 'globex'}"};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(trespasses); i++)
        assert_json(puppet_try(worker, jobs[i % 2], OP_JOB_NOTE, "%s", trespasses[i / 2]), "/code",
                    "forbidden");
    g_autoptr(Puppet) stranger = puppet_start(&theatre, 1);
    assert_json(puppet_try(stranger, jobs[1], OP_JOB_NOTE, "'search': {}"), "/code", "not_found");

    g_autoptr(Caller) globex =
        caller_open(theatre.stack, caller_new_token(admin, "globex", "'role': 'service'"));
    cr_assert_str_eq(listed(globex, NULL, "'all_users': true", "text"), "globex/ann");
    assert_json(caller_try(globex, OP_NOTE_LIST, "acme", "{}"), "/code", "not_found");
    assert_json(caller_try(globex, OP_NOTE_DELETE, NULL, "{'name': 'same'}"), "/code", "not_found");
    assert_json(caller_try(globex, OP_NOTE_ADD, NULL, "{'tenant': 'acme', 'text': 'x'}"), "/code",
                "not_found");
    assert_json(
        caller_try(globex, OP_NOTE_ADD, NULL, "{'job': '%s', 'text': 'x'}", jobs[0]->lease->job),
        "/code", "not_found");
    stack_sql(theatre.stack, "create role bi in role paddock_finance");
    assert_contains(stack_sql_as(theatre.stack, "bi", "select * from paddock.note"),
                    "permission denied");
}

Test(note, an_attempt_has_so_many_writes_and_an_owner_so_many_corrections)
{
    g_auto(Theatre) theatre = theatre_open("PADDOCK_LEASE=2m");
    Caller *admin = theatre.admin;
    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    Held *job = start(&theatre, worker, "acme", "ann");
    Paddock__Note note = PADDOCK__NOTE__INIT;
    note.name = note.text = "n";
    Paddock__JobNoteRequest request = PADDOCK__JOB_NOTE_REQUEST__INIT;
    request.worker = &worker->identity;
    request.lease = job->lease->grant->lease;
    request.add = &note;
    int written = 0;
    for (int i = 0; i < 34; i++)
        written += send_at_once(worker->caller, OP_JOB_NOTE, &request, 30);
    cr_assert_eq(written, 1000);
    stack_kill(theatre.stack, "broker");
    assert_refused(puppet_try(worker, job, OP_JOB_NOTE, "'add': {'text': 'x'}"), "limit", "1000");

    note.name = "";
    note.job = job->lease->job;
    for (int i = 0; i < 34; i++)
        written += send_at_once(admin, OP_NOTE_ADD, &note, 30);
    cr_assert_eq(written, 2000);
    assert_refused(caller_try(admin, OP_NOTE_ADD, NULL, "{'job': '%s', 'text': 'x'}", note.job),
                   "limit", "note delete");
    add(admin, NULL, "{'job': '%s', 'user': 'bob', 'text': 'x'}", note.job);
}

Test(note, writes_are_audited_without_their_words_and_erasure_deletes_them)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Caller *admin = theatre.admin;
    Stack *stack = theatre.stack;
    g_autoptr(Puppet) worker = puppet_start(&theatre, 1);
    Held *job = start(&theatre, worker, "acme", "private");
    const char *fields = "'name': 'private', 'text': 'private', 'labels': {'private': 'private'}";
    caller_assert_ok(puppet_try(worker, job, OP_JOB_NOTE, "'add': {%s}", fields));
    add(admin, "acme", "{%s, 'job': '%s'}", fields, job->lease->job);
    caller_ok(admin, OP_NOTE_DELETE, "acme", "{'name': 'private', 'user': 'private'}");
    cr_assert_str_eq(stack_sql(stack, "select string_agg(action, ' ' order by number),"
                                      " count(distinct subject) from paddock.audit"
                                      " where action like 'note.%%'"),
                     "note.add note.correct note.delete|1");
    cr_assert_str_eq(
        stack_sql(stack, "select count(*) from paddock.audit a where a::text ~ 'private'"), "0");

    Paddock__Note note = PADDOCK__NOTE__INIT;
    note.text = "x";
    cr_assert_eq(send_at_once(admin, OP_NOTE_ADD, &note, 600), 600);
    add(admin, "globex", "{'text': 'kept'}");
    stack_ok(stack, "paddock tenant halt acme");
    assert_refused(puppet_try(worker, job, OP_JOB_NOTE, "'add': {'text': 'x'}"), "forbidden",
                   "halted");
    puppet_report(worker, job, PADDOCK__ENDING__REASON__HALTED, NULL);
    stack_ok(stack, "paddock tenant erase acme --yes && paddock audit verify");
    cr_assert_str_eq(stack_sql(stack, "select text from paddock.note"), "kept");
    assert_refused(caller_try(admin, OP_NOTE_ADD, NULL, "{'tenant': 'acme', 'text': 'x'}"),
                   "conflict", "erased");
}
