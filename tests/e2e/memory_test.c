/* Corrections and turns: in the leases of a protocol-level worker, and then in real jobs. */
#include "tests/support/books.h"
#include "tests/support/standin.h"

TestSuite(memory, .timeout = 120);

#define PROMPT "'routes': ['ours'], 'model': 'm', 'max_tokens': 1, "

static Books open_books(void)
{
    Books books = books_open("2031-03-10T12:00:00Z");
    books.worker->heartbeat.call_slots = 8;
    return books;
}

/* Runs a job to its end, and gives its lease. */
static Paddock__Lease *run(Books *books, const char *tenant, const char *fields)
{
    Held *job = books_start(books, tenant, fields);
    puppet_succeed(books->worker, job);
    return job->lease;
}

static void correct(Books *books, const Paddock__Lease *job, const char *name, const char *text)
{
    caller_ok(books->theatre.admin, OP_NOTE_ADD, NULL, "{'job': '%s', 'name': '%s', 'text': '%s'}",
              job->job, name, text);
}

/* The first character of each. */
static const char *initials(Books *books, const Paddock__Lease *lease)
{
    static const char heading[] = "## 2031-03-10\n\n";
    const char *all = "";
    for (const char *at = lease->corrections; (at = strstr(at, heading)); at++)
        all = arena_printf(books->worker->caller->arena, "%s%c", all, at[strlen(heading)]);
    return all;
}

static Paddock__Lease *answer(Books *books, const char *text)
{
    Held *job = puppet_next(books->worker);
    caller_assert_ok(puppet_try(books->worker, job, OP_REPORT,
                                "'ending': {'reason': 'exit', 'exit_code': 0}, 'answer': '%s'",
                                text));
    g_ptr_array_remove(books->worker->held, job);
    return job->lease;
}

static Paddock__Lease *ask(Books *books, const char *tenant, const char *user,
                           const char *conversation, const char *prompt)
{
    caller_submit(books->theatre.admin, tenant,
                  "{" PROMPT "'user': '%s', 'conversation': '%s', 'prompt': '%s'}", user,
                  conversation, prompt);
    return answer(books, arena_printf(books->worker->caller->arena, "re %s", prompt));
}

static Paddock__Lease *replay(Books *books, const Paddock__Lease *job)
{
    caller_ok(books->theatre.admin, OP_REPLAY, NULL, "{'id': '%s'}", job->job);
    return answer(books, "again");
}

Test(memory, a_correction_reaches_later_jobs_of_its_owner_that_have_all_its_labels)
{
    g_auto(Books) books = open_books();
    Paddock__Lease *plain = run(&books, "acme", "");
    cr_assert_str_eq(plain->corrections, "");
    correct(&books, plain, "a", "All of you");
    cr_assert_str_eq(
        run(&books, "acme", "")->corrections,
        "# Corrections\n\nPeople wrote these about earlier jobs. The newest is first.\n"
        "\n## 2031-03-10\n\nAll of you\n");
    correct(&books, run(&books, "acme", ", 'labels': {'team': 'x', 'repo': 'y'}"), "l", "Labels");
    correct(&books, run(&books, "acme", ", 'user': 'ann'"), "u", "Old");
    caller_ok(books.theatre.admin, OP_NOTE_ADD, "acme",
              "{'user': 'ann', 'name': 'u', 'text': 'User'}");
    caller_ok(books.theatre.admin, OP_NOTE_ADD, "acme", "{'text': 'No correction'}");
    clock_restart_broker(books.theatre.stack, NULL);

    static const char *const cases[][3] = {
        {"acme", "", "A"},
        {"acme", ", 'user': 'ann'", "UA"},
        {"acme", ", 'user': 'bob'", "A"},
        {"acme", ", 'labels': {'team': 'x'}", "A"},
        {"acme", ", 'labels': {'team': 'y', 'repo': 'x'}", "A"},
        {"acme", ", 'user': 'ann', 'labels': {'team': 'x', 'repo': 'y', 'more': 'z'}", "ULA"},
        {"globex", ", 'user': 'ann', 'labels': {'team': 'x', 'repo': 'y'}", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        cr_assert_str_eq(initials(&books, run(&books, cases[i][0], cases[i][1])), cases[i][2],
                         "case %zu", i);
    cr_assert_str_eq(initials(&books, ask(&books, "acme", "ann", "", "hi")), "UA");

    /* Jobs that start in one commit share a fetch. */
    caller_ok(books.theatre.admin, OP_NOTE_DELETE, "acme", "{'name': 'a'}");
    json_object *jobs = caller_ok(books.theatre.admin, OP_SUBMIT, "acme",
                                  "{'jobs': [{'command': 'x', 'user': 'ann'}, {'command': 'x'}]}");
    for (int i = 0; i < 2; i++) {
        const Paddock__Lease *lease = puppet_next(books.worker)->lease;
        cr_assert_str_eq(initials(&books, lease),
                         g_str_equal(lease->job, json_at(jobs, "/jobs/0/id")) ? "U" : "");
    }
}

Test(memory, an_attempt_gets_the_newest_corrections_that_fit)
{
    g_auto(Books) books = open_books();
    Paddock__Lease *job = run(&books, "acme", "");
    for (int i = 0; i < 53; i++)
        correct(&books, job, "", (char[]){(char)('0' + i % 10), '\0'});
    cr_assert_str_eq(initials(&books, run(&books, "acme", "")),
                     "21098765432109876543210987654321098765432109876543");
    for (const char *letter = "abc"; *letter; letter++)
        correct(&books, job, "", arena_printf(books.worker->caller->arena, "%-30000c", *letter));
    cr_assert_str_eq(initials(&books, run(&books, "acme", "")), "cb");
}

Test(memory, a_conversation_is_one_users_in_one_tenant_and_is_encrypted)
{
    g_auto(Books) books = open_books();
    cr_assert_eq(ask(&books, "acme", "ann", "private", "private 1")->n_turns, 0);
    ask(&books, "acme", "ann", "private", "private 2");
    static const char *const others[][3] = {
        {"acme", "bob", "private"}, {"acme", "", "private"},      {"acme", "an", "nprivate"},
        {"acme", "ann", ""},        {"globex", "ann", "private"}, {"acme", "ann", "other"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        cr_assert_eq(ask(&books, others[i][0], others[i][1], others[i][2], "x")->n_turns, 0);
    clock_restart_broker(books.theatre.stack, NULL);

    const Paddock__Lease *third = ask(&books, "acme", "ann", "private", "3");
    cr_assert_eq(third->n_turns, 2);
    cr_assert_str_eq(third->turns[0]->prompt, "private 1");
    cr_assert_str_eq(third->turns[1]->answer, "re private 2");
    cr_assert_str_eq(stack_sql(books.theatre.stack, "select count(*), max(position('private'::bytea"
                                                    " in t.turn)) from paddock.turn t"),
                     "8|0");
}

Test(memory, an_attempt_gets_the_last_turns_that_fit)
{
    g_auto(Books) books = open_books();
    Arena *arena = books.worker->caller->arena;
    const Paddock__Lease *last = NULL;
    for (int i = 0; i < 103; i++)
        last = ask(&books, "acme", "", "c", arena_printf(arena, "%d", i));
    cr_assert_eq(last->n_turns, 100);
    cr_assert_str_eq(last->turns[0]->prompt, "2");

    /* The cut falls within a character. */
    const char *large = arena_printf(arena, "%122879sé%200000s", "", "");
    ask(&books, "acme", "", "c", large);
    ask(&books, "acme", "", "c", large);
    last = ask(&books, "acme", "", "c", "x");
    cr_assert_eq(last->n_turns, 1);
    cr_assert_str_eq(last->turns[0]->prompt + 122879, "\n[cut]");
}

Test(memory, a_replay_gets_what_the_original_got_and_adds_nothing)
{
    g_auto(Books) books = open_books();
    Paddock__Lease *first = ask(&books, "acme", "ann", "c", "1");
    correct(&books, first, "n", "Then");
    Paddock__Lease *original = ask(&books, "acme", "ann", "c", "2");
    correct(&books, first, "n", "Now");
    correct(&books, first, "other", "Later");
    ask(&books, "acme", "ann", "c", "3");

    Paddock__Lease *again = replay(&books, original);
    cr_assert_str_eq(initials(&books, again), "T");
    cr_assert_str_eq(again->corrections, original->corrections);
    cr_assert_eq(again->n_turns, 1);
    cr_assert(message_equal(&again->turns[0]->base, &original->turns[0]->base));
    cr_assert_str_eq(replay(&books, first)->corrections, "");
    cr_assert_eq(ask(&books, "acme", "ann", "c", "4")->n_turns, 3);

    caller_ok(books.theatre.admin, OP_REPLAY, NULL, "{'id': '%s'}", first->job);
    assert_json(
        puppet_try(books.worker, puppet_next(books.worker), OP_JOB_NOTE, "'add': {'text': 'x'}"),
        "/code", "forbidden");
}

Test(memory, retention_takes_turns_and_leaves_notes_and_erasure_takes_both)
{
    g_auto(Books) books = open_books();
    Stack *stack = books.theatre.stack;
    for (const char *const *tenant = (const char *[]){"acme", "globex", "initech", NULL}; *tenant;
         tenant++)
        correct(&books, ask(&books, *tenant, "ann", "c", "1"), "n", *tenant);
    caller_apply(books.theatre.admin, "{'tenants': {'acme': {'plan': 'p', 'retention': '1s'}}}");
    stack_ok(stack, "paddock tenant erase globex --yes");
    stack_eventually(
        stack,
        "[ \"$(psql \"$PADDOCK_DATABASE\" -Atc 'select count(*) from paddock.turn')\" = 1 ]");
    cr_assert_str_eq(stack_sql(stack, "select text from paddock.note order by 1"), "acme\ninitech");

    const Paddock__Lease *later = ask(&books, "acme", "ann", "c", "2");
    cr_assert_eq(later->n_turns, 0);
    cr_assert_str_eq(initials(&books, later), "a");
    cr_assert_eq(ask(&books, "initech", "ann", "c", "2")->n_turns, 1);
}

Test(memory, a_provider_is_sent_the_earlier_turns_and_the_corrections)
{
    g_autoptr(Stack) stack = stack_start("--slots 1", NULL);
    standin_start(stack);
    standin_tenant(stack, "default", "", "");
    const char *ask = "paddock ask --model standin --conversation c --route";
    const char *first = json_at(stack_json(stack, "%s openai --user ann --json One", ask), "/id");
    cr_assert_neq(stack_run(stack, "%s openai --user ann 'Lost [[fail=400]]'", ask).status, 0);
    stack_ok(stack, "paddock note add --job %s 'Be brief.'", first);
    stack_ok(stack, "%s anthropic --user ann Two", ask);

    json_object *sent = stack_json_lines(stack, json_at(standin_get(stack, "calls/-1"), "/body"));
    assert_contains(json_at(sent, "/0/system"), "Be brief.");
    assert_json(sent, "/0/messages/0/content", "One");
    assert_json(sent, "/0/messages/1/role", "assistant");
    assert_json(sent, "/0/messages/1/content", "Hello from the stand-in.");
    assert_json(sent, "/0/messages/2/content", "Two");
    assert_json(sent, "/0/messages/3", "");

    stack_ok(stack, "%s anthropic --user bob Three", ask);
    sent = stack_json_lines(stack, json_at(standin_get(stack, "calls/-1"), "/body"));
    assert_json(sent, "/0/system", "");
    assert_json(sent, "/0/messages/0/content", "Three");
    standin_assert_ledger_matches(stack);
}

Test(memory, a_job_finds_what_its_users_earlier_jobs_wrote_and_is_handed_their_correction)
{
    g_autoptr(Stack) stack = stack_start("--slots 1", NULL);
    const char *writer = json_at(
        stack_json(stack,
                   "paddock run --user ann --json -- sh -c 'curl -fsS $PADDOCK_GATEWAY/_/notes"
                   " -d \"$0\"' '{\"text\": \"Deploys go to staging first\"}'"),
        "/id");
    stack_ok(stack, "paddock note add --job %s 'Never deploy on a Friday'", writer);

    const char *search = "sh -c 'curl -fsS $PADDOCK_GATEWAY/_/notes?query=deploying+to+staging'"
                         " | jq -r '.notes[].text'";
    cr_assert_str_eq(stack_ok(stack, "paddock run --user ann -- %s", search),
                     "Never deploy on a Friday\nDeploys go to staging first\n");
    cr_assert_str_eq(stack_ok(stack, "paddock run --user bob -- %s", search), "");
    assert_contains(stack_ok(stack, "paddock run --user ann -- cat /inputs/corrections.md"),
                    "Never deploy on a Friday\n");
    stack_ok(stack, "paddock run --user bob -- test ! -e /inputs/corrections.md");
}
