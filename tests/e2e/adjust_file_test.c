/* CSV files of adjustments, as spreadsheets save them. */
#include "tests/support/clock.h"

TestSuite(adjust_file, .timeout = 120);

#define HEADER "tenant,amount,reason\n"
#define VALUES                                                                                     \
    "jq -r '[.tenant, .amount, .reason, .month, .only, .key] | map(. // \"\") | join(\"|\")'"

static Stack *start(void)
{
    Stack *stack = stack_start("--no-worker", NULL);
    clock_set(stack, "2026-11-20T00:00:00Z");
    clock_start_broker(stack);
    stack_ok(stack, "paddock tenant create acme; paddock tenant create initech");
    return stack;
}

static const char *read_file(Stack *stack, const char *text, const char *flags, const char *filter)
{
    stack_write(stack, "in.csv", text);
    return stack_ok(stack, "set -o pipefail; paddock adjust in.csv --dry-run --json %s | %s", flags,
                    filter);
}

static const char *booked_rows(Stack *stack)
{
    return stack_sql(stack, "select count(*) from paddock.ledger");
}

Test(adjust_file, every_way_of_saving_a_sheet_gives_the_same_rows)
{
    static const char *const files[] = {
        "tenant,amount,reason\nacme,-1234.5,\"Outage, \"\"big\"\"\"\ninitech,5,Büro\n",
        "\ufeffTenant,Amount (USD),REASON\r\nacme,\"($1,234.50)\",\"Outage, \"\"big\"\"\"\r\n"
        "initech,$5.00,Büro",
        "reason;amount;tenant\r\"Outage, \"\"big\"\"\";1.234,50-;acme\rBüro;5,00;initech\r",
        "tenant\tnotes\tamount\treason\nacme\t\t\u22121\u202f234,5\t\"Outage, \"\"big\"\"\"\n"
        "initech\tby phone\t5\tBüro\n",
        "sep=|\ntenant|amount|reason\nacme|-1234.50|\"Outage, \"\"big\"\"\"\ninitech|+5|Büro\n",
        "Adjustments, \"January\",,,\n,,,\n,tenant,amount,reason,\n\n"
        ", acme\u00a0,\u00a0-1234.50 , \"Outage, \"\"big\"\"\",,\n,,,\n,initech,5 USD,Büro\n,,,\n",
        "tenant,credit,charge,reason,currency\nacme,1234.50, $ - ,\"Outage, \"\"big\"\"\",USD\n"
        "initech,0.00,5,Büro,usd\n",
    };
    g_autoptr(Stack) stack = start();
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        cr_expect_str_eq(read_file(stack, files[i], "--month 2026-11", VALUES),
                         "acme|-1234.50|Outage, \"big\"|2026-11||\ninitech|5.00|Büro|2026-11||\n",
                         "%s", files[i]);
    cr_assert_str_eq(booked_rows(stack), "0");
    clock_stop_broker(stack);
}

Test(adjust_file, another_row_settles_the_decimal_mark)
{
    static const char *const cases[][3] = {
        {"1,234", "0.5", "1234.00\n0.50\n"},       {"1,234", "0,5", "1.234\n0.50\n"},
        {"1.234", "5,00", "1234.00\n5.00\n"},      {"1.234", "1,000,000", "1.234\n1000000.00\n"},
        {"0.125", "1.4E-05", "0.125\n0.000014\n"}, {"1'234.5", "1,23,456", "1234.50\n123456.00\n"},
        {"1.234500e+03", "5", "1234.50\n5.00\n"},  {"$-5", "$(1234.567)", "-5.00\n-1234.567\n"},
    };
    g_autoptr(Stack) stack = start();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *file =
            g_strdup_printf("amount;reason\n%s;a\n%s;b\n", cases[i][0], cases[i][1]);
        cr_expect_str_eq(read_file(stack, file, "--tenant acme", "jq -r .amount"), cases[i][2]);
    }
    clock_stop_broker(stack);
}

Test(adjust_file, a_month_may_be_named_or_be_any_date_that_leaves_no_doubt)
{
    static const char *const months[] = {
        "2026-11",
        "2026/11",
        "11/2026",
        "Nov 2026",
        "november-2026",
        "2026-11-03",
        "30.11.2026",
        "11/30/2026",
        "11/11/2026",
        "3-Nov-2026",
        "2026 Nov",
        "Nov 3, 2026",
        "2026-11-03T10:00:00Z",
        "11/30/2026 12:00:00 AM",
    };
    g_autoptr(GString) file = g_string_new("amount;reason;month\n");
    for (size_t i = 0; i < G_N_ELEMENTS(months); i++)
        g_string_append_printf(file, "1;a;%s\n", months[i]);
    g_autoptr(Stack) stack = start();
    cr_assert_str_eq(read_file(stack, file->str, "--tenant acme", "jq -r .month | uniq -c | xargs"),
                     "14 2026-11\n");
    clock_stop_broker(stack);
}

Test(adjust_file, what_could_be_misread_is_refused_with_its_line_and_value)
{
    static const char *const cases[][2] = {
        {HEADER "acme,5,a\nacme,\"1,234\",b\n", "line 3: amount: \"1,234\" could have"},
        {HEADER "acme,1.234,b\n", "write 1234 or 1.2340"},
        {HEADER "acme,5.00,a\nacme,\"1,23\",b\n", "line 3: amount: \"1,23\" takes \",\""},
        {HEADER "acme,\"12,34.50\",b\n", "\"12,34.50\" is not an amount"},
        {HEADER "acme,(-5),b\n", "\"(-5)\" is not an amount"},
        {HEADER "acme,1.23457E+11,b\n", "may have been rounded"},
        {HEADER "acme,5.00 CR,b\n", "is not an amount"},
        {HEADER "acme,€5.00,b\n", "\"€5.00\" is not in US dollars"},
        {HEADER "acme,5.00 EUR,b\n", "is not in US dollars"},
        {HEADER "acme,CA$5.00,b\n", "is not in US dollars"},
        {HEADER "acme,0.00,b\n", "line 2: amount: it is missing or zero"},
        {HEADER "acme,5,\n", "line 2: reason: it is missing"},
        {HEADER "acme,1,234.50,b\n", "line 2: \"1,234.50\" looks like one amount split"},
        {HEADER "acme,5,Outage, big\n", "line 2: \"big\" is in cell 4"},
        {HEADER "acme,5,\"a\nb\"\nTotal,5,\n", "line 4: \"Total\" looks like a row of totals"},
        {HEADER "acme,5,a\n,5,\n", "line 3: tenant: it is missing"},
        {HEADER "acme,5,\"a\nacme,6,b\n", "line 2: a quote is not closed"},
        {HEADER "acme,5,a\nacme,5,B\xfcro\n", "line 3: the byte 0xfc is not UTF-8"},
        {HEADER, "has no rows"},
        {"", "no line names the columns"},
        {"PK\3\4", "XLSX"},
        {"acme,5,a\n" HEADER "acme,6,b\n", "line 1: this row with the amount \"5\" is above"},
        {"tenant,amount,reason,key\nacme,1,234.50,b\n", "one amount split"},
        {"tenant,amount,reason,key\nacme,5,Outage, big,\n", "\"big\" may be part of the reason"},
        {"tenant,amount,reason,mnoth\nacme,5,a,2026-11\n", "\"mnoth\"; did you mean \"month\"?"},
        {"tenant,amount,reason,Type\nacme,5,a,credit\n", "--ignore-column \"Type\""},
        {"tenant,Amount (EUR),reason\nacme,5,a\n", "in US dollars"},
        {"tenant,amount,reason,currency\nacme,5,a,EUR\n", "\"EUR\" is not USD"},
        {"tenant,amount,reason,Amount\nacme,5,a,6\n", "is there twice"},
        {"amount,reason\n5,a\n", "give --tenant"},
        {"tenant,credit,charge,reason\nacme,5,6,a\n", "\"6\" is a second amount"},
        {"tenant,credit,reason\nacme,(5.00),a\n", "\"(5.00)\" is negative"},
        {"tenant,amount,reason,month\nacme,5,a,Jan-27\n", "\"Jan-27\" has no year of four digits"},
        {"tenant,amount,reason,month\nacme,5,a,01/02/2027\n", "in 2027-02 or in 2027-01"},
        {"tenant,amount,reason,month\nacme,5,a,2026-02-30\n", "is not a month"},
        {"tenant,amount,reason,only\nacme,5,a,bill\n", "\"bill\" is not one of cost, billed"},
    };
    g_autoptr(Stack) stack = start();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        stack_write(stack, "in.csv", cases[i][0]);
        Outcome outcome = stack_run(stack, "paddock adjust in.csv");
        cr_expect_eq(outcome.status, 1, "%s", cases[i][0]);
        cr_expect_str_empty(outcome.out);
        cr_expect(strstr(outcome.err, cases[i][1]), "%s gave %s", cases[i][0], outcome.err);
    }
    cr_assert_str_eq(booked_rows(stack), "0");
    clock_stop_broker(stack);
}

Test(adjust_file, one_run_names_the_faults_of_the_file_and_of_the_broker_and_books_nothing)
{
    g_autoptr(Stack) stack = start();
    stack_write(stack, "in.csv", HEADER "acme,5,a\nacme,five,b\n\nnobody,7,c\n");

    Outcome both = stack_run(stack, "paddock adjust - < in.csv");
    Outcome brokers = stack_run(stack, "grep -v five in.csv | paddock adjust -");
    Outcome other = stack_run(stack, "paddock adjust in.csv --tenant initech");

    assert_contains(both.err, "standard input: line 3: amount: \"five\"");
    assert_contains(strstr(both.err, "line 5: ") ?: both.out, "nobody");
    assert_contains(both.err, "2 faults; nothing was booked");
    cr_assert_eq(brokers.status, 1);
    assert_contains(brokers.err, "line 4: ");
    assert_contains(other.err, "line 2: tenant: it is \"acme\", but --tenant");
    cr_assert_str_eq(booked_rows(stack), "0");
    clock_stop_broker(stack);
}

Test(adjust_file, a_file_is_booked_once_also_when_another_system_has_saved_it)
{
    g_autoptr(Stack) stack = start();
    stack_write(stack, "a.csv", HEADER "acme,-1.50,\"two\nlines\"\ninitech,4,\u00e9\n");
    stack_write(stack, "b.csv",
                "Tenant;Amount;Reason;Only;By\r\nacme;(1,5);\"two\r\nlines\";;me\r\n"
                "initech;4,00;e\u0301;;me\r\ninitech;0,004;c;Billed;me\r\n");

    const char *first = stack_ok(stack, "paddock adjust a.csv");
    const char *second = stack_ok(stack, "paddock adjust b.csv --ignore-column by");

    assert_contains(first,
                    "Booked: 2. Credits 1.50, charges 4.00; net cost 2.50, net billed 2.50.");
    assert_contains(second,
                    "Booked: 1. Credits 0.00, charges 0.004; net cost 0.00, net billed 0.004");
    assert_contains(second, "Already booked earlier, and left out: 2.");
    assert_contains(second, "a column \"key\"");
    cr_assert_str_eq(booked_rows(stack), "3");
    clock_stop_broker(stack);
}

Test(adjust_file, the_most_rows_are_booked_and_one_more_is_refused)
{
    g_autoptr(Stack) stack = start();
    const char *rows = "(echo amount,reason; seq -f 0.01,r%.0f";

    Outcome more = stack_run(stack, "%s 10001) | paddock adjust - --tenant acme", rows);
    Outcome endless = stack_run(stack, "yes | paddock adjust -");
    const char *most = stack_ok(stack, "%s 10000) | paddock adjust - --tenant acme", rows);

    assert_contains(more.err, "line 10002: a file may have 10000 rows");
    assert_contains(endless.err, "larger than 16MiB");
    assert_contains(most, "Booked: 10000. Credits 0.00, charges 100.00");
    cr_assert_str_eq(booked_rows(stack), "10000");
    clock_stop_broker(stack);
}
