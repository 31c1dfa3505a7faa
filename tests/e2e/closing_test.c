/* Closed months, adjustments, and the alerts of budgets. */
#include "common/base/units.h"
#include "tests/support/books.h"
#include "tests/support/receiver.h"

TestSuite(closing, .timeout = 120);

static json_object *close_march(Caller *caller, bool dry_run)
{
    return caller_try(caller, OP_PERIOD_CLOSE, NULL, "{'month': '2031-03', 'dry_run': %s}",
                      dry_run ? "true" : "false");
}

static json_object *adjust(Caller *caller, const char *adjustments)
{
    return caller_try(caller, OP_ADJUST, NULL, "{'adjustments': [%s]}", adjustments);
}

static const char *march_in_full(Stack *stack)
{
    return stack_ok(stack, "paddock cost --month 2031-03 --by tenant,cost_center,day,meter --json;"
                           "paddock cost --month 2031-03 --detail --json");
}

Test(closing, a_month_closes_only_when_it_is_over_and_has_no_open_hold)
{
    g_auto(Books) books = books_open("2031-03-31T23:00:00Z");
    Caller *admin = books.theatre.admin;
    Held *job = books_start(&books, "acme", "");
    books_open_call(&books, job, 1, "ours", "m");
    books_open_call(&books, job, 2, "ours", "m");
    books_close_call(&books, job, 1, NULL);
    assert_contains(json_at(close_march(admin, false), "/message"), "2031-03 is not over");

    clock_set(books.theatre.stack, "2031-04-01T00:00:05Z");
    assert_contains(json_at(close_march(admin, false), "/message"), "open holds (2)");
    puppet_beat(books.worker);
    json_object *dry = close_march(admin, true);
    assert_contains(json_at(dry, "/obstacle"), "open holds (1)");
    assert_json(dry, "/holds/0/job", job->lease->job);
    assert_json(dry, "/holds/0/call", "2");
    assert_json(dry, "/holds/0/amount", "3.00");
    assert_json(dry, "/estimated_rows", "2");
    assert_json(dry, "/estimated/0/request_id", "req_1");

    books_close_call(&books, job, 2, "{'input': 500}");
    assert_json(close_march(admin, true), "/closed_at", "");
    assert_json(books_cost(&books, NULL, "'month': '2031-03'"), "/closed", "");
    json_object *closed = close_march(admin, false);
    assert_json(closed, "/total/cost", "3.50");
    clock_restart_broker(books.theatre.stack, NULL);
    assert_json(close_march(admin, false), "/closed_at", json_at(closed, "/closed_at"));
    assert_json(books_cost(&books, NULL, "'month': '2031-03'"), "/closed", "true");
    assert_json(books_cost(&books, NULL, "'from': '2031-03-02'"), "/closed", "");
    cr_assert_str_eq(
        stack_sql(books.theatre.stack, "select month from paddock_report.closed_month"),
        "2031-03-01");
}

Test(closing, a_closed_month_keeps_its_values_and_what_comes_later_points_back)
{
    g_auto(Books) books = books_open("2031-03-20T12:00:00Z");
    Stack *stack = books.theatre.stack;
    Caller *admin = books.theatre.admin;
    const char *job = books_spend(&books, "acme", "ours", 1000);
    clock_set(stack, "2031-04-02T12:00:00Z");
    assert_json(adjust(admin, "{'tenant': 'acme', 'amount': '-0.25', 'reason': 'in time',"
                              " 'month': '2031-03'}"),
                "/adjustments/0/day", "2031-03-31");
    assert_json(close_march(admin, false), "/total/billed", "0.75");
    const char *before = march_in_full(stack);

    caller_apply(admin, "{'tenants': {'acme': {'plan': 'p', 'cost_center': 'moved',"
                        " 'markup_from': {'2031-01-01': '100%'}}}}");
    json_object *late = adjust(
        admin,
        arena_printf(admin->arena,
                     "{'tenant': 'acme', 'amount': '-0.10', 'reason': 'late', 'job': '%s'}", job));
    assert_json(late, "/adjustments/0/month", "2031-03");
    assert_json(late, "/adjustments/0/day", "2031-04-02");
    clock_restart_broker(stack, "2031-03-31T23:00:00Z");
    books_spend(&books, "acme", "ours", 7);

    cr_assert_str_eq(march_in_full(stack), before);
    cr_assert_str_eq(stack_ok(stack, "paddock cost --month 2031-04 --by day,corrects --json |"
                                     " jq -r '[.day, .corrects, .cost, .billed] | join(\" \")'"),
                     "2031-04-01 2031-03 0.007 0.014\n2031-04-02 2031-03 -0.10 -0.10\n");
    stack_ok(stack, "paddock audit verify");
}

Test(closing, adjustments_are_booked_once_and_all_or_none)
{
    g_auto(Books) books = books_open("2031-03-20T12:00:00Z");
    Caller *admin = books.theatre.admin;
#define CREDIT "{'tenant': 'acme', 'amount': '-5', 'reason': 'outage'}"
    json_object *refusal = adjust(admin, CREDIT ", {'tenant': 'acme', 'amount': '1'}");
    assert_contains(json_at(refusal, "/message"), "adjustment 2 of 2: reason");
    assert_json(books_cost(&books, NULL, ""), "/rows/0/cost", "");

    assert_json(adjust(admin, CREDIT), "/adjustments/0/repeated", "");
    json_object *twice = adjust(admin, CREDIT ", " CREDIT);
    assert_json(twice, "/adjustments/0/repeated", "true");
    assert_json(twice, "/adjustments/1/repeated", "");
    adjust(admin, "{'tenant': 'acme', 'amount': '3', 'reason': 'r', 'key': 'k', 'only': 'billed'}");
    assert_json(adjust(admin, "{'tenant': 'acme', 'amount': '4', 'reason': 'r', 'key': 'k'}"),
                "/code", "conflict");
    assert_json(books_cost(&books, NULL, ""), "/rows/0/cost", "-10.00");
    assert_json(books_cost(&books, NULL, ""), "/rows/0/billed", "-7.00");

    clock_restart_broker(books.theatre.stack, NULL);
    assert_json(caller_ok(admin, OP_BUDGET, "acme", "{}"), "/rows/0/spent", "0.00");
    stack_ok(books.theatre.stack,
             "for i in $(seq 12); do"
             "  paddock adjust --tenant globex --credit 1 --reason race & done; wait");
    assert_json(books_cost(&books, "globex", ""), "/rows/0/cost", "-1.00");
    stack_ok(books.theatre.stack, "! grep 'commit failed' clock.log");
}

Test(closing, a_tenants_own_finance_token_neither_credits_nor_closes)
{
    g_auto(Books) books = books_open("2031-04-20T12:00:00Z");
    static const char *const bound[][2] = {{"acme", "'role': 'finance'"},
                                           {NULL, "'role': 'finance', 'plan': 'p'"}};
    for (size_t i = 0; i < G_N_ELEMENTS(bound); i++) {
        g_autoptr(Caller) caller = caller_open(
            books.theatre.stack, caller_new_token(books.theatre.admin, bound[i][0], bound[i][1]));
        assert_json(adjust(caller, CREDIT), "/code", "forbidden");
        assert_json(close_march(caller, true), "/code", "forbidden");
    }
}

static const char *alerts(Stack *stack, int count)
{
    receiver_await(stack, count);
    stack_eventually(
        stack, "psql \"$PADDOCK_DATABASE\" -Atc 'select count(*) from paddock.outbox' | grep -x 0");
    return stack_ok(stack, "jq -r '[.path, .event.data.start, .event.data.threshold] | join(\" \")'"
                           " received.jsonl | sort -V; : > received.jsonl");
}

Test(closing, each_mark_of_a_budget_is_told_once_a_period)
{
    g_auto(Books) books = books_open("2031-03-20T12:00:00Z");
    Stack *stack = books.theatre.stack;
    Caller *admin = books.theatre.admin;
    const char *url = receiver_start(stack);
    stack_ok(stack, "for owner in '--tenant acme' --shared; do"
                    "  printf 'key-one!' | paddock secret set HOOK $owner; done");
    const char *config =
        "{'prices': {'compute': {'cpu_second': 0, 'gib_second': 0}},"
        " 'webhooks': {'all': {'url': 'URL/200', 'secret': 'HOOK'}},"
        " 'tenants': {'acme': {'plan': 'p', 'budget': {'month': LIMIT}, 'webhooks': {"
        "   'own': {'url': 'URL/204', 'secret': 'HOOK'},"
        "   'jobs': {'url': 'URL/201', 'secret': 'HOOK', 'events': []}}}}}";
    g_autoptr(GString) first = g_string_new(config);
    g_string_replace(first, "URL", url, 0);
    g_autoptr(GString) raised = g_string_new(first->str);
    g_string_replace(first, "LIMIT", "20", 0);
    g_string_replace(raised, "LIMIT", "30", 0);
    caller_apply(admin, first->str);

    books_spend(&books, "acme", "ours", 9999);
    books_spend(&books, "acme", "ours", 1);
    json_object *event = receiver_await(stack, 2);
    assert_json(event, "/0/event/type", "budget.threshold");
    assert_json(event, "/0/event/data/tenant", "acme");
    assert_json(event, "/0/event/data/spent", "10.00");
    assert_json(event, "/0/signed_with/0", "key-one!");
    cr_assert_str_eq(alerts(stack, 2), "/200 2031-03-01 50\n/204 2031-03-01 50\n");

    clock_restart_broker(stack, NULL);
    books_spend(&books, "acme", "ours", 8000);
    cr_assert_str_eq(alerts(stack, 2), "/200 2031-03-01 80\n/204 2031-03-01 80\n");
    Held *job = books_start(&books, "acme", "");
    for (int call = 1; call <= 2; call++) {
        assert_json(books_open_call(&books, job, call, "ours", "m"), "/code", "budget");
        clock_restart_broker(stack, NULL);
    }
    puppet_succeed(books.worker, job);
    cr_assert_str_eq(
        stack_sql(stack, "select count(*) from paddock.audit where action = 'budget.alert'"), "3");
    assert_contains(alerts(stack, 2), "/204 2031-03-01 100\n"); /* a restart may resend it */

    caller_apply(admin, raised->str);
    books_spend(&books, "acme", "ours", 6000);
    cr_assert_str_eq(alerts(stack, 2), "/200 2031-03-01 80\n/204 2031-03-01 80\n");
    clock_set(stack, "2031-04-01T12:00:00Z");
    books_spend(&books, "acme", "ours", 30000);
    cr_assert_str_eq(alerts(stack, 6),
                     "/200 2031-04-01 50\n/200 2031-04-01 80\n/200 2031-04-01 100\n"
                     "/204 2031-04-01 50\n/204 2031-04-01 80\n/204 2031-04-01 100\n");
}

Test(closing, a_month_is_projected_at_its_pace_so_far)
{
    g_auto(Books) books = books_open("2031-03-01T12:00:00Z");
    clock_set(books.theatre.stack, "2031-04-11T00:00:00Z");
    books_spend(&books, "acme", "ours", 10000);
    const char *projected =
        json_at(caller_ok(books.theatre.admin, OP_BUDGET, "acme", "{}"), "/rows/0/projected");
    cr_assert_float_eq(g_ascii_strtod(projected, NULL), 30, 0.01, "%s", projected);
}
