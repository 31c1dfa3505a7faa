/* Cost reports of a real stack, opened by LibreOffice and Chromium. */
#include "tests/support/standin.h"
#include "tests/support/web.h"

/* Debian's own Python is the one that has openpyxl. */
#define CHECK "/usr/bin/python3 " SOURCE_DIR "/tests/e2e/reports/check.py "
#define COST "paddock cost --from 2000-01-01 "
#define OFFICE "soffice -env:UserInstallation=file://$PWD/office --headless "

TestSuite(report_format, .timeout = 180);

/* Jobs with awkward labels, and calls that bring the total to more than a dollar. */
static Stack *stack_with_costs(void)
{
    Stack *stack = stack_start("", NULL);
    web_install(stack);
    standin_start(stack);
    standin_tenant(stack, "default", "cost_center: '=CC', markup: 15%", "");
    stack_ok(stack, CHECK "jobs > jobs.jsonl && paddock submit --wait jobs.jsonl");
    stack_ok(stack, "for route in openai anthropic openai gemini openai; do paddock ask --route "
                    "$route --model standin 'Hi [[output=15001]]' > /dev/null || exit; done");
    stack_ok(stack, COST "--json > total.json && jq -e '.cost | tonumber > 1' total.json");
    return stack;
}

Test(report_format, labels_stay_text_in_csv_and_focus_and_the_rows_add_up_exactly)
{
    g_autoptr(Stack) stack = stack_with_costs();

    stack_ok(stack, COST "--by label:team --output costs.csv");
    stack_ok(stack, OFFICE "--infilter=CSV:44,34,76 --convert-to xlsx costs.csv");
    stack_ok(stack, CHECK "check_csv costs.csv costs.xlsx");
    stack_ok(stack, COST "--format focus > rows.csv && " CHECK "check_focus rows.csv");
    stack_ok(stack,
             COST "--format focus --by label:team > days.csv && " CHECK "check_focus days.csv");
}

Test(report_format, labels_stay_text_in_a_workbook_and_its_sheets_add_up)
{
    g_autoptr(Stack) stack = stack_with_costs();

    stack_ok(stack, "mkdir tmp && TMPDIR=$PWD/tmp " COST "--by label:team --output costs.xlsx");
    stack_ok(stack, "rmdir tmp");
    stack_ok(stack, OFFICE "--convert-to 'csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,"
                           "false,false,false,4' costs.xlsx");
    stack_ok(stack, CHECK "check_xlsx costs.xlsx costs-By*.csv");
}

Test(report_format, labels_stay_text_in_a_statement_and_its_tables_add_up)
{
    g_autoptr(Stack) stack = stack_with_costs();

    stack_ok(stack, COST "--by label:team --output costs.html");
    stack_ok(stack,
             "chromium --headless --no-sandbox --disable-gpu --disable-background-networking "
             "--host-resolver-rules='MAP * ~NOTFOUND' --no-proxy-server "
             "--user-data-dir=$PWD/browser --dump-dom file://$PWD/costs.html > seen.html");
    stack_ok(stack, CHECK "check_html seen.html");
}

Test(report_format, a_table_adds_up_and_drills_down)
{
    g_autoptr(Stack) stack = stack_with_costs();

    stack_ok(stack, COST "--by model,meter > table && " CHECK "check_table table");
    const char *table = stack_ok(stack, COST "--by label:team");
    assert_contains(table, "<0.01");
    assert_contains(table, "bell\\x07");
    assert_contains(table, "(UTC, still open)");
    cr_assert_null(strstr(table, "ADJUSTMENTS"));
    cr_assert_str_eq(stack_ok(stack, "for width in 70 200; do script -qc \"stty cols $width; " COST
                                     "\" /dev/null | grep -c ^Total; done"),
                     "2\n1\n");

    json_object *row =
        stack_json(stack, COST "--detail --route anthropic --meter output_token --json");
    const char *rows = stack_ok(stack, COST "--detail --job %s", json_at(row, "/job"));
    cr_assert_str_not_empty(json_at(row, "/request_id"));
    assert_contains(rows, json_at(row, "/request_id"));
    assert_contains(rows, json_at(row, "/cost"));
    cr_assert_str_eq(stack_ok(stack, COST "--label 'team==SUM(A1)' --by job --json | wc -l"),
                     "1\n");
    cr_assert_str_eq(stack_ok(stack, COST "--without label:team --by job --json | wc -l"), "5\n");
}

Test(report_format, a_credit_is_negative_and_has_its_reason)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    web_install(stack);
    stack_write(stack, "credit",
                "{\"adjustments\": [{\"tenant\": \"default\", \"amount\": \"-5\", \"reason\": "
                "\"=Outage\"}]}");
    stack_ok(stack, "api /v1/adjustments --fail-with-body -d @credit");

    assert_contains(stack_ok(stack, COST "| grep ^Total | tr -s ' '"), "Total -5.00 -5.00 -5.00\n");
    assert_contains(stack_ok(stack, COST "--format csv"), "\ndefault,-5.00,-5.00,");
    assert_contains(stack_ok(stack, COST "--format focus --by tenant"),
                    ",Credit,,'=Outage,One-Time,");
    const char *statement = stack_ok(stack, COST "--format html");
    assert_contains(statement, "\"headline\">-$5.00<");
    assert_contains(statement, "<bdi>=Outage</bdi>");
    cr_assert_null(strstr(statement, "not listed singly"));
}

Test(report_format, http_gives_what_the_command_does)
{
    g_autoptr(Stack) stack = stack_with_costs();
#define GET "api '/v1/costs?from=2000-01-01&by=model,label:team"

    stack_ok(stack,
             "for f in csv focus html; do " COST "--by model,label:team --format $f > mine &&" GET
             "&format='$f -D $f.head | cmp - mine || exit; done");
    stack_ok(stack,
             GET "&user=ann&detail=true' | jq -c '.time_zone as $z | .rows[] | .time_zone=$z'"
                 " > theirs && test -s theirs && " COST
                 "--by model,label:team --user ann --detail --json | jq -c . | cmp - theirs");
    stack_ok(stack,
             GET "&format=xlsx' -D xlsx.head -o theirs.xlsx && " COST
                 "--by model,label:team --format xlsx > mine.xlsx && for x in mine theirs; do"
                 " python3 -m zipfile -e $x.xlsx $x.d; done && diff -r mine.d/xl theirs.d/xl");

    assert_contains(stack_ok(stack, "cat csv.head"), "Content-Type: text/csv; charset=utf-8");
    assert_contains(stack_ok(stack, "cat xlsx.head"),
                    "attachment; filename=\"costs-2000-01-01-to-");
    assert_contains(stack_ok(stack, "cat html.head"),
                    "Content-Security-Policy: default-src 'none'");
    web_assert_error(web_ask(stack, NULL, "'/v1/costs?format=xlsx&by=modle'"), 400, "\"model\"?");
    web_assert_error(web_ask(stack, NULL, "'/v1/costs?format=csv&tenant=nobody'"), 404, "nobody");
}

Test(report_format, a_folder_gets_a_statement_for_each_tenant_and_one_with_no_cost_says_so)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    stack_ok(stack, "paddock tenant create acme && paddock tenant create idle && "
                    "paddock run -- true && paddock run --tenant acme -- true");

    cr_assert_str_eq(stack_ok(stack, COST "--output out/ && ls out | cut -d- -f2"),
                     "acme\ndefault\n");
    cr_assert_str_eq(stack_ok(stack, "cat out/*acme* | grep -o '<h1>[a-z]*'"), "<h1>acme\n");
    cr_assert_str_eq(stack_ok(stack, COST "--format html | grep -o '<h1>[a-z]*'"),
                     "<h1>acme\n<h1>default\n");
    assert_contains(stack_ok(stack, "paddock cost --tenant idle --month 2024-02 --output out && "
                                    "cat out/statement-idle-2024-02.html"),
                    "There are no charges");
}

Test(report_format, an_output_file_is_replaced_whole_or_not_at_all)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    stack_ok(stack,
             "mkdir out && echo old > out/a.csv && chmod 640 out/a.csv && ln -s out/a.csv b.csv");

    cr_assert_eq(stack_run(stack, "paddock cost --tenant nobody --output out/a.csv").status, 1);
    cr_assert_str_eq(stack_ok(stack, "ls -A out; cat out/a.csv"), "a.csv\nold\n");
    cr_assert_str_eq(stack_ok(stack,
                              "paddock cost --output b.csv; ls -A out; stat -c %%a out/a.csv;"
                              "cut -d, -f1 out/a.csv"),
                     "a.csv\n640\ntenant\n");
    cr_assert_str_eq(stack_ok(stack,
                              "for to in - /dev/stdout /dev/fd/1; do paddock cost --format csv"
                              " --output $to >> all; done; cut -d, -f1 all"),
                     "tenant\ntenant\ntenant\n");
    assert_contains(stack_run(stack, "paddock cost --output /dev/full").err, "No space left");
    assert_contains(stack_run(stack, "script -qc 'paddock cost --format xlsx' /dev/null").out,
                    "add --output");
}

Test(report_format, a_faulty_command_line_is_a_usage_error)
{
    static const char *const cases[][2] = {
        {"--user ''", "--user has no value"},
        {"--label team=", "--without label:NAME"},
        {"--by modle", "did you mean \"model\""},
        {"--output costs.pdf", "names no format"},
        {"--format csv --json", "either --json or --format"},
        {"--format csv --output .", "is a folder"},
        {"--format html --detail", "no ledger rows"},
    };
    g_autoptr(Stack) stack = stack_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Outcome outcome = stack_run(stack, "paddock cost %s", cases[i][0]);
        cr_assert_eq(outcome.status, 2, "%s: %s", cases[i][0], outcome.err);
        assert_contains(outcome.err, cases[i][1]);
    }
}

/* Copies of one real row, which are in no audit chain. */
static Stack *stack_with_many_rows(void)
{
    Stack *stack = stack_start("", NULL);
    web_install(stack);
    stack_ok(stack, "paddock run -- true");
    stack_sql(stack, "insert into ledger select copy.* from ledger l, generate_series(1, 50000) n, "
                     "jsonb_populate_record(l, jsonb_build_object('entry', 1000 + n, 'attempt', 1 "
                     "+ n)) copy where l.meter = (select min(meter) from ledger); update "
                     "cost_total set last_entry = 51000");
    return stack;
}

Test(report_format, a_long_report_comes_whole_over_http_and_a_hang_up_closes_its_files)
{
    g_autoptr(Stack) stack = stack_with_many_rows();
    g_autofree char *files = g_strdup_printf(
        "ls -l /proc/%d/fd > fds && grep -c 'paddock-.*deleted' fds", stack_pid(stack, "broker"));
#define DETAIL "api '/v1/costs?from=2000-01-01&detail=true&format="

    cr_assert_str_eq(stack_ok(stack, DETAIL "json' | jq '.rows | length'"),
                     stack_ok(stack, "echo %s", stack_sql(stack, "select count(*) from ledger")));
    stack_ok(stack, DETAIL "xlsx' -o whole.xlsx && python3 -m zipfile -t whole.xlsx");
    stack_ok(stack, DETAIL "xlsx' -o early.xlsx --max-time 0.3; true");
    stack_ok(stack, DETAIL "csv' | head -c 1 && " DETAIL "xlsx' | head -c 1");

    stack_eventually(stack, "test $(%s) = 0", files);
}

Test(report_format, a_failure_in_mid_stream_breaks_the_reply)
{
    g_autoptr(Stack) stack = stack_with_many_rows();
    json_object *token = stack_json(stack, "paddock token create --role finance --json");

    /* The reply is far more than the sockets hold, so it waits for the reader. */
    stack_ok(stack,
             "(PADDOCK_TOKEN=%s " DETAIL
             "json'; echo $? > status) | { head -c 1 && paddock token revoke %s && cat; } > part",
             json_at(token, "/token"), json_at(token, "/id"));

    cr_assert_str_eq(stack_ok(stack, "cat status"), "18\n");
}

Test(report_format, a_token_fetches_only_four_workbooks_at_once)
{
    g_autoptr(Stack) stack = stack_with_costs();
    /* The lock keeps the first four open until the fifth has been answered. */
    cr_assert_str_eq(
        stack_ok(stack,
                 "coproc psql -XqAt \"$PADDOCK_DATABASE\";"
                 "echo 'begin; lock paddock.cost_total; select 1;' >&${COPROC[1]}; read -r "
                 "<&${COPROC[0]};"
                 "for i in 1 2 3 4 5; do"
                 " api '/v1/costs?format=xlsx' -o $i.xlsx -w '%%{http_code}\\n' >>codes & done;"
                 "wait -n; echo '\\q' >&${COPROC[1]}; wait; cat codes"),
        "422\n200\n200\n200\n200\n");
}
