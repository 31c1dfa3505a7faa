/* The formats, fed with pages by hand. tests/e2e/report_format_test.c has real readers open them.
 */
#include <criterion/criterion.h>

#include "proto/mapping/mapping.h"
#include "proto/report/chart.h"
#include "proto/report/export.h"
#include "proto/report/quoting.h"

#define TOKENS                                                                                     \
    "'day': '2027-01-31', 'provider': 'openai', 'model': 'm', 'meter': 'input_token', "            \
    "'unit_price': '0.000002', 'quantity': '1000000', 'input_tokens': 1000000, 'cost': '2.00', "   \
    "'token_cost': '2.00', 'billed': '2.30'"
/* The mapper takes no negative money, so feed() moves the amount to where it belongs. */
#define ADJUSTMENT(amount)                                                                         \
    "'tenant': 'acme', 'day': '2027-01-05', 'meter': 'adjustment', 'corrects': '2026-12', "        \
    "'quantity': '" amount "'"

#define assert_has(text, part) cr_assert(strstr(text, part), "%s is not in:\n%s", part, text)

TestSuite(export, .timeout = 30);

typedef struct {
    Arena *arena;
    GString *out;
    Export *export;
} Rig;

static void rig_clear(Rig *rig)
{
    export_free(rig->export);
    g_string_free(rig->out, true);
    arena_free(rig->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rig, rig_clear)

static bool collect(void *out, const char *data, size_t size, G_GNUC_UNUSED Error *err)
{
    g_string_append_len(out, data, (gssize)size);
    return true;
}

static void *read_message(Rig *rig, const ProtobufCMessageDescriptor *type, const char *json)
{
    Error err;
    void *message = NULL;
    g_autoptr(json_object) tree = json_tokener_parse(json);
    cr_assert(mapping_from_json(rig->arena, type, tree, &message, &err), "%s", err.message);
    return message;
}

static Rig rig_open(const ReportFormat *format, const char *parameters)
{
    Error err;
    Rig rig = {arena_new(), g_string_new(NULL)};
    cr_assert(export_new(format,
                         read_message(&rig, &paddock__cost_parameters__descriptor, parameters),
                         NULL, (Sink){collect, .context = rig.out}, &rig.export, &err));
    return rig;
}

static void feed(Rig *rig, const char *cursor, const char *rows)
{
    Error err;
    Paddock__CostReply *page = read_message(
        rig, &paddock__cost_reply__descriptor,
        arena_printf(rig->arena,
                     "{'from': '2027-01-01', 'to': '2027-01-31', 'cursor': '%s', 'rows': [%s]}",
                     cursor, rows));
    for (size_t i = 0; i < page->n_rows; i++) {
        CostRow *row = page->rows[i];
        if (row->cost)
            continue;
        row->cost = row->billed = row->adjustments = message_money(rig->arena, 0);
        row->cost->dollars = *row->quantity ? row->quantity : "0.00";
    }
    cr_assert(export_request(rig->export));
    cr_assert(export_take(rig->export, page, &err), "%s", err.message);
}

Test(export, csv_disarms_what_a_spreadsheet_would_run)
{
    static const char *const cases[][2] = {
        {"a=b", "a=b"},       {"=1", "'=1"},          {"  +1", "'  +1"},
        {"-1", "'-1"},        {"@a", "'@a"},          {"\ta", "\"'\ta\""},
        {"\ra", "\"'\ra\""},  {"\n=1", "\"'\n=1\""},  {"\uff1d1", "'\uff1d1"},
        {"a;=1", "\"a;=1\""}, {"a\"b", "\"a\"\"b\""}, {"\u3000\uff20a", "'\u3000\uff20a"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) out = g_string_new(NULL);
        quote_csv(out, cases[i][0]);
        cr_assert_str_eq(out->str, cases[i][1]);
    }
}

Test(export, csv_has_one_header_and_leaves_negative_numbers_alone)
{
    g_auto(Rig) rig = rig_open(&report_csv, "{}");
    feed(&rig, "next", "");
    size_t header_bytes = rig.out->len;
    cr_assert_str_eq(export_request(rig.export)->cursor, "next");
    feed(&rig, "", "{" ADJUSTMENT("-5.00") "}");

    cr_assert(g_str_has_prefix(rig.out->str, "tenant,cost,billed,"));
    cr_assert_str_eq(rig.out->str + header_bytes,
                     "acme,-5.00,-5.00,0.00,0.00,0.00,-5.00,0.00,0,0,0,"
                     "0,0,0,0,0,2027-01-01,2027-01-31\r\n");
    cr_assert_null(export_request(rig.export));
}

Test(export, json_joins_pages_and_has_empty_keys)
{
    g_auto(Rig) rig = rig_open(&report_json, "{'by': ['user', 'label:team']}");
    feed(&rig, "a", "");
    feed(&rig, "b", "{" TOKENS "}");
    feed(&rig, "", "{" TOKENS ", 'labels': {'team': 'x'}}");

    g_autoptr(json_object) tree = json_tokener_parse(rig.out->str);
    cr_assert_eq(json_object_array_length(json_object_object_get(tree, "rows")), 2);
    assert_has(rig.out->str, "[{\"user\":\"\",\"label:team\":\"\",\"cost\":\"2.00\"");
    assert_has(rig.out->str, "},{\"user\":\"\",\"label:team\":\"x\",");
}

Test(export, grouped_focus_lists_adjustments_singly_and_for_the_same_period)
{
    g_auto(Rig) rig = rig_open(&report_focus, "{'by': ['tenant']}");
    feed(&rig, "", "{" ADJUSTMENT("-3.00") "}, {'tenant': 'acme', " TOKENS "}");
    const Paddock__CostRequest *request = export_request(rig.export);
    cr_assert(request->detail && g_str_equal(request->filter->meter, "adjustment"));
    cr_assert_str_eq(request->to, "2027-01-31");
    feed(&rig, "",
         "{" ADJUSTMENT("-5.00") ", 'reason': '=a'}, {" ADJUSTMENT("2.00") ", 'reason': 'b'}");

    assert_has(rig.out->str, "Usage,,m: Input tokens,Usage-Based,2027-02-01T00:00:00Z,"
                             "2027-01-31T00:00:00Z,1000000,Tokens,2.30,2.30,");
    assert_has(rig.out->str, ",Credit,Correction,'=a,One-Time,");
    assert_has(rig.out->str, ",Adjustment,Correction,b,One-Time,");
    cr_assert_null(strstr(rig.out->str, "-3.00"));
}

Test(export, a_statement_counts_an_adjustment_that_came_between_its_two_requests)
{
    g_auto(Rig) rig = rig_open(&report_statement, "{}");
    feed(&rig, "", "{" ADJUSTMENT("-5.00") ", 'reason': '<b>Outage'}");
    feed(&rig, "next", "{" ADJUSTMENT("-6.00") "}");
    feed(&rig, "", "{'tenant': 'acme', " TOKENS "}, {'tenant': 'globex', " TOKENS "}");

    assert_has(rig.out->str, "&#60;b&#62;Outage");
    assert_has(rig.out->str, "not listed singly");
    assert_has(rig.out->str, "\"headline\">-$3.70<");
    assert_has(rig.out->str, "\"headline\">$2.30<");
}

Test(export, a_chart_of_any_range_has_few_bars_and_counts_its_last_day)
{
    g_autofree Chart *chart = g_new(Chart, 1);
    for (int32_t days = 0; days < 2900000; days += 1 + days / 50) {
        chart_init(chart, 17, 17 + days);
        chart_add(chart, "9999-12-31", &(Figures){.of[FIGURE_TOKEN_COST] = 1});
        cr_assert(chart->bars <= CHART_BARS && chart->amounts[chart->bars - 1][0] == 1);
    }
}

Test(export, a_workbook_has_daily_groups_past_100000_ledger_rows_unless_detail_is_asked_for)
{
    static const struct {
        const char *parameters, *counts;
        bool detail;
    } cases[] = {
        {"{}", "{'ledger_rows': 100000}", true},
        {"{}", "{'ledger_rows': 100000}, {'ledger_rows': 1}", false},
        {"{'detail': true}", "{'ledger_rows': 100001}", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Rig) rig = rig_open(&report_workbook, cases[i].parameters);
        feed(&rig, "", cases[i].counts);
        cr_assert_eq(export_request(rig.export)->detail, cases[i].detail);
    }
}

static int count_descriptors(void)
{
    int count = 0;
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    while (g_dir_read_name(folder))
        count++;
    return count;
}

Test(export, a_workbook_leaves_no_file_open_whether_it_is_finished_or_not)
{
    int before = count_descriptors();
    for (int finished = 0; finished <= 1; finished++) {
        Error err;
        g_auto(Rig) rig = rig_open(&report_workbook, "{'by': ['user']}");
        feed(&rig, "", "");
        feed(&rig, "", "{'tenant': 'acme', " TOKENS "}");
        cr_assert_gt(count_descriptors(), before);
        cr_assert(!finished || (export_finish(rig.export, &err) && export_drain(rig.export, &err)));
        cr_assert_eq(g_str_has_prefix(rig.out->str, "PK"), finished);
    }
    cr_assert_eq(count_descriptors(), before);
}
