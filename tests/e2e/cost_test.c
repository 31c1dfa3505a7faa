/* What the cost report adds up to, and what chargeback makes of it. */
#include "common/base/units.h"
#include "tests/support/books.h"

TestSuite(cost, .timeout = 240);

#define PICK(random, ...)                                                                          \
    ((const char *[]){__VA_ARGS__})[g_rand_int_range(                                              \
        random, 0, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))]

static void run_random_job(Books *books, GRand *random, const char *month)
{
    const char *tenant = PICK(random, "acme", "globex", "initech");
    g_autofree char *tags = g_strdup_printf(
        "'user': '%s', 'labels': {%s}", PICK(random, "", "ann", "bob, jr."),
        PICK(random, "", "'team': 'search'", "'team': '=SUM(A1)', 'env': 'prod'", "'env': '東京'"));
    caller_ok(
        books->theatre.admin, OP_SUBMIT, tenant,
        "{'jobs': [{'command': 'x', 'routes': ['ours', 'own', 'flat'], 'limits': {'cost': 999,"
        " 'memory': '%dMiB'}, %s}], 'batch': {'key': '%s'}, 'first_index': %d}",
        g_rand_int_range(random, 5, 999), tags, PICK(random, "a", "b"),
        g_rand_int_range(random, 0, INT32_MAX));
    Held *job = puppet_next(books->worker);
    for (int call = g_rand_int_range(random, 0, 4); call > 0; call--) {
        g_autofree char *tokens =
            g_strdup_printf("{'input': %d, 'cache_read': %d, 'cache_write_1h': %d, 'output': %d}",
                            g_rand_int_range(random, 0, 700), g_rand_int_range(random, 0, 3) * 99,
                            g_rand_int_range(random, 0, 2), g_rand_int_range(random, 0, 1000));
        books_open_call(books, job, call, PICK(random, "ours", "own", "flat"),
                        PICK(random, "m", "tiny"));
        books_close_call(books, job, call, g_rand_int_range(random, 0, 8) ? tokens : NULL);
    }
    job->measure.wall_us = g_rand_int_range(random, 1, 2000000);
    job->measure.cpu_us = g_rand_int_range(random, 0, (int)job->measure.wall_us);
    puppet_succeed(books->worker, job);
    if (g_rand_int_range(random, 0, 12) == 0)
        caller_ok(
            books->theatre.admin, OP_ADJUST, NULL,
            "{'adjustments': [{'tenant': '%s', 'amount': '%s0.%05d', 'reason': 'r', 'month': '%s',"
            " 'only': '%s'}]}",
            tenant, PICK(random, "", "-"), g_rand_int_range(random, 1, 99999), month,
            PICK(random, "cost", "billed"));
}

/* From the end of one month to the start of the next but one, with prices and settings that change.
 */
static Books open_random_month(void)
{
    Books books = books_open("2031-02-26T12:00:00Z");
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    Error err;
    int32_t first = 0;
    cr_assert(day_parse("2031-02-26", &first, &err));
    for (int32_t day = first; day < first + 37; day += g_rand_int_range(random, 1, 3)) {
        g_autofree char *noon = g_strconcat(day_format(day).text, "T12:00:00Z", NULL);
        g_autofree char *config = g_strdup_printf(
            "{'prices': {'compute': {'cpu_second': '%s', 'gib_second': '0.0000045'}},"
            " 'tenants': {'acme': {'plan': 'p', 'cost_center': '%s', 'markup': '%s'}}}",
            PICK(random, "0.000014", "0.31", "0.000013888889"), PICK(random, "CC-1", "CC 2"),
            PICK(random, "0%", "12.5%", "-3.3333%"));
        clock_set(books.theatre.stack, noon);
        caller_apply(books.theatre.admin, config);
        for (int i = 0; i < 8; i++)
            run_random_job(&books, random, month_format(day).text);
    }
    return books;
}

Test(cost, over_a_random_month_every_grouping_and_format_adds_up_to_the_ledger)
{
    g_auto(Books) books = open_random_month();
    Stack *stack = books.theatre.stack;
    stack_set_variable(stack, "PADDOCK_TOKEN",
                       caller_new_token(books.theatre.admin, NULL, "'role': 'finance'"));
    cr_log_info("%s", stack_ok(stack, "/usr/bin/python3 '%s/tests/e2e/reports/add_up.py' 2031-03",
                               SOURCE_DIR));
    stack_ok(stack, "paddock audit verify");
}

Test(cost, a_row_keeps_the_markup_cost_centre_and_price_of_its_day)
{
    g_auto(Books) books = books_open("2031-03-01T12:00:00Z");
    Caller *admin = books.theatre.admin;
    caller_apply(admin, "{'tenants': {'acme': {'plan': 'p', 'cost_center': 'old', 'markup': '10%',"
                        " 'markup_from': {'2031-03-03': '-50%', '2031-03-02': '25.5 %'}}}}");
    for (int day = 1; day <= 3; day++) {
        clock_set(books.theatre.stack, arena_printf(admin->arena, "2031-03-0%dT12:00:00Z", day));
        books_spend(&books, "acme", "ours", 1000);
    }
    caller_apply(admin, "{'tenants': {'acme': {'plan': 'p', 'cost_center': 'new'}},"
                        " 'prices': {'models': {'m': {'input': 7000, 'output': 1}}}}");
    books_spend(&books, "acme", "ours", 1000);

    cr_assert_str_eq(stack_ok(books.theatre.stack,
                              "paddock cost --by day,cost_center --json |"
                              " jq -r '[.day, .cost_center, .cost, .billed] | join(\" \")'"),
                     "2031-03-01 old 1.00 1.10\n2031-03-02 old 1.00 1.255\n"
                     "2031-03-03 new 7.00 7.00\n2031-03-03 old 1.00 0.50\n");
    assert_contains(json_at(caller_try(admin, OP_APPLY, NULL,
                                       "{'config': {'tenants': {'acme': {'markup': 0.15}}}}"),
                            "/message"),
                    "tenants.acme: markup: \"0.15\" is not a percentage");
}

Test(cost, a_tenants_own_markup_outlasts_the_dates_of_its_plan)
{
    g_auto(Books) books = books_open("2031-03-05T12:00:00Z");
    caller_apply(books.theatre.admin,
                 "{'plans': {'q': {'markup_from': {'2031-03-01': '100%'}}},"
                 " 'tenants': {'acme': {'plan': 'q', 'markup': '5%'}, 'globex': {'plan': 'q'}}}");
    for (const char *const *tenant = (const char *[]){"acme", "globex", NULL}; *tenant; tenant++) {
        caller_submit(books.theatre.admin, *tenant, "{'command': 'x'}");
        Held *job = puppet_next(books.worker);
        job->measure.cpu_us = SECOND_US;
        puppet_succeed(books.worker, job);
    }
    assert_json(books_cost(&books, NULL, ""), "/rows/0/billed", "1.05");
    assert_json(books_cost(&books, NULL, ""), "/rows/1/billed", "2.00");
}

Test(cost, what_a_tenant_pays_itself_counts_against_its_budget_and_is_not_billed)
{
    g_auto(Books) books = books_open("2031-03-01T12:00:00Z");
    caller_apply(books.theatre.admin, "{'tenants': {'acme': {'plan': 'p', 'markup': '10%'}}}");
    Held *job = books_start(&books, "acme", "");
    books_open_call(&books, job, 1, "own", "m");
    clock_restart_broker(books.theatre.stack, NULL);
    books_close_call(&books, job, 1, "{'input': 1000}");
    job->measure.cpu_us = SECOND_US / 2;
    puppet_succeed(books.worker, job);

    json_object *costs = books_cost(&books, "acme", "");
    assert_json(costs, "/rows/0/cost", "1.50");
    assert_json(costs, "/rows/0/token_cost", "1.00");
    assert_json(costs, "/rows/0/billed", "0.55");
    assert_json(caller_ok(books.theatre.admin, OP_BUDGET, "acme", "{}"), "/rows/0/spent", "1.50");
}

Test(cost, a_total_leads_to_its_jobs_attempts_and_request_ids)
{
    g_auto(Books) books = books_open("2031-03-01T12:00:00Z");
    books_spend(&books, "acme", "ours", 5);
    Held *job = books_start(&books, "acme", ", 'user': 'ann', 'labels': {'team': 'search'}");
    books_open_call(&books, job, 7, "ours", "m");
    books_close_call(&books, job, 7, NULL);
    puppet_succeed(books.worker, job);

    assert_json(books_cost(&books, NULL, ""), "/rows/0/estimated_cost", "3.00");
    json_object *lines = books_cost(
        &books, NULL, "'detail': true, 'filter': {'basis': 'estimated', 'meter': 'output_token'}");
    cr_assert_eq(json_object_array_length(json_object_object_get(lines, "rows")), 1);
    assert_json(lines, "/rows/0/job", job->lease->job);
    assert_json(lines, "/rows/0/attempt", "1");
    assert_json(lines, "/rows/0/request_id", "req_7");
    assert_json(lines, "/rows/0/labels/team", "search");
    assert_json(lines, "/rows/0/quantity", "1000");
    assert_json(lines, "/rows/0/unit_price", "0.002");
    assert_json(books_cost(&books, NULL, "'filter': {'without': ['label:team']}"), "/rows/0/cost",
                "0.005");
    assert_contains(json_at(caller_try(books.theatre.admin, OP_COST, NULL,
                                       "{'filter': {'meter': 'output_tokens'}}"),
                            "/message"),
                    "meter: \"output_tokens\" is not one of");
}

static int64_t count_rows(Caller *caller, const char *fields, const char *cursor)
{
    int64_t count = 0;
    do {
        json_object *page =
            caller_ok(caller, OP_COST, NULL, "{%s, 'cursor': '%s'}", fields, cursor);
        count += (int64_t)json_object_array_length(json_object_object_get(page, "rows"));
        cursor = json_at(page, "/cursor");
    } while (*cursor);
    return count;
}

Test(cost, the_pages_of_a_large_report_are_of_one_moment_and_one_caller)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    stack_ok(theatre.stack, "'%s/tests/fill-ledger' --month 2026-03 --rows 96000", BUILD_DIR);
    const char *by_job = "'month': '2026-03', 'by': ['job']";
    const char *cursor =
        json_at(caller_ok(theatre.admin, OP_COST, NULL, "{%s}", by_job), "/cursor");
    cr_assert_eq(count_rows(theatre.admin, "'month': '2026-03', 'detail': true", ""), 96000);

    g_autoptr(Caller) other =
        caller_open(theatre.stack, caller_new_token(theatre.admin, "acme", "'role': 'finance'"));
    assert_json(caller_try(other, OP_COST, NULL, "{%s, 'cursor': '%s'}", by_job, cursor), "/code",
                "not_found");
    stack_ok(theatre.stack, "paddock audit verify");
    stack_sql(theatre.stack, "delete from paddock.ledger");
    cr_assert_eq(count_rows(theatre.admin, by_job, cursor), 2000);
}

Test(cost, a_database_role_reads_only_the_rows_of_its_tenants)
{
    g_auto(Books) books = books_open("2031-03-01T12:00:00Z");
    Stack *stack = books.theatre.stack;
    stack_sql(stack, "create role bi; create role shop; create role guest;"
                     "create role controller in role paddock_finance;"
                     "create schema own authorization bi");
    caller_apply(books.theatre.admin,
                 "{'tenants': {'acme': {'plan': 'p', 'report_roles': ['bi']},"
                 "             'globex': {'plan': 'p', 'database_roles': ['shop']}}}");
    books_spend(&books, "acme", "ours", 1);
    books_spend(&books, "globex", "ours", 20);

    static const char *const seen[][2] = {
        {"bi", "acme"}, {"shop", "globex"}, {"guest", ""}, {"controller", "acme globex"}};
    for (size_t i = 0; i < G_N_ELEMENTS(seen); i++)
        for (const char *const *view =
                 (const char *[]){"ledger", "daily_cost", "job", "audit", NULL};
             *view; view++) {
            g_autofree char *sql =
                g_strdup_printf("select string_agg(distinct tenant, ' ') from paddock_report.%s"
                                " where tenant in ('acme', 'globex')",
                                *view);
            g_autofree char *names = g_strdup(stack_sql_as(stack, seen[i][0], sql));
            cr_assert_str_eq(g_strchomp(names), seen[i][1], "%s, %s: %s", seen[i][0], *view, names);
        }
    cr_assert_str_eq(
        stack_sql_as(stack, "bi",
                     "create function own.spy(numeric) returns bool language plpgsql cost 0.001 as"
                     " $$ begin raise notice 'saw %', trim_scale($1); return true; end $$;"
                     "select trim_scale(sum(amount)) from paddock.ledger where own.spy(amount)"),
        "NOTICE:  saw 0.001\n0.001\n");
    assert_contains(stack_sql_as(stack, "bi", "select wrapped_key from paddock.tenant"), "denied");
    assert_contains(stack_sql_as(stack, "bi", "select result from paddock.outcome"), "denied");
    assert_contains(stack_sql_as(stack, "bi", "select paddock.enqueue('acme', '{}')"),
                    "has no tenant");
}
