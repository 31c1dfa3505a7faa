#include "tests/support/stack.h"

TestSuite(cli_price, .timeout = 120);

/* The tests write ' for ". */
#define CHAT "'mode':'chat','input_cost_per_token':1e-6,'output_cost_per_token':2e-6"
#define LISTED "'input':'1.00','output':'2.00'"

/* An entry of LiteLLM's file, and what is to become of it. */
typedef struct {
    const char *model, *fields, *result;
} Entry;

static json_object *import_entries(Stack *stack, const Entry *entries, size_t count)
{
    g_autoptr(GString) file = g_string_new("{'plain':{" CHAT "}");
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(file, ",\n'%s':{%s}", entries[i].model, entries[i].fields);
    stack_write(stack, "prices.json", g_strdelimit(g_string_append(file, "}")->str, "'", '"'));
    return stack_json(stack, "paddock price import prices.json --json");
}

Test(cli_price, imported_rates_are_exact_and_in_dollars_per_million_tokens)
{
    static const Entry entries[] = {
        {"noise",
         "'mode':'chat','input_cost_per_token':3.0000000000000004e-7,"
         "'cache_read_input_token_cost':1.5e-18,'output_cost_per_token':1.4999999999999999e-05",
         "'input':'0.30','cache_read':'0.000000000002','output':'15.00'"},
        {"finer-than-a-float",
         "'mode':'responses','input_cost_per_token':0.123456789012345678,"
         "'output_cost_per_token':1,'max_input_tokens':2000.0,'max_output_tokens':9,'max_tokens':5",
         "'input':'123456.789012345678','output':'1000000.00','context':2000,'max_output':9"},
        {"x/embeds", "'mode':'embedding','input_cost_per_token':2e-8,'max_tokens':512",
         "'input':'0.02','context':512"},
        {"legacy", CHAT ",'max_tokens':64,'max_input_tokens':0", LISTED ",'max_output':64"},
        {"zeros", CHAT ",'cache_creation_input_token_cost':0.0,'input_cost_per_image':0", LISTED},
        {"never-due",
         CHAT ",'input_cost_per_token_batches':5e-7,'output_cost_per_reasoning_token':2e-6,"
              "'search_context_cost_per_query':{'search_context_size_low':0.01}",
         LISTED},
        {"hears", CHAT ",'input_cost_per_audio_token':4e-6", LISTED},
        {"hit", CHAT ",'input_cost_per_token_cache_hit':1e-7",
         "'input':'1.00','cache_read':'0.10','output':'2.00'"},
        {"rules",
         CHAT ",'input_cost_per_token_above_200k_tokens_priority':9e-6,"
              "'output_cost_per_token_priority':4e-6,'input_cost_per_token_flex':5e-7,"
              "'cache_creation_input_token_cost_above_1hr_above_200k_tokens':7e-6",
         LISTED ",'rates':[{'cache_write_1h':'7.00','above':200000},{'input':'0.50','tier':'flex'},"
                "{'output':'4.00','tier':'priority'},"
                "{'input':'9.00','tier':'priority','above':200000}]"},
        {"steps",
         "'mode':'chat','tiered_pricing':[{'range':[32000.0,64000],'input_cost_per_token':3e-6},"
         "{'range':[0,32000.0],'input_cost_per_token':1e-6,'output_cost_per_token':2e-6}]",
         LISTED ",'rates':[{'input':'3.00','above':32000}]"},
        {"claude-x", CHAT ",'cache_creation_input_token_cost':1.25e-6",
         "'input':'1.00','cache_write':'1.25','cache_write_1h':'2.00','output':'2.00'"},
    };
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);

    json_object *report = import_entries(stack, entries, G_N_ELEMENTS(entries));

    const char *listed = stack_ok(stack, "paddock price list --json | tr '\"' \"'\"");
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
        g_autofree char *row =
            g_strdup_printf("{'model':'%s',%s}\n", entries[i].model, entries[i].result);
        assert_contains(listed, row);
    }
    cr_assert_str_eq(json_at(report, "/rounded"), "3");
    cr_assert_str_eq(tree_text(json_object_object_get(report, "derived_1h")), "[\"claude-x\"]");
    cr_assert_str_eq(tree_text(json_object_object_get(report, "dearer_audio")), "[\"hears\"]");
}

Test(cli_price, each_skipped_entry_is_reported_with_its_reason_and_gets_no_price)
{
    static const Entry entries[] = {
        {"sample_spec", CHAT, "is no model"},
        {"modeless", "'input_cost_per_token':1e-6", "no mode"},
        {"painter", "'mode':'image_generation'", "the mode image_generation"},
        {"unpriced", "'mode':'chat'", "no token price"},
        {"half", "'mode':'chat','input_cost_per_token':1e-6", "output_cost_per_token is missing"},
        {"free", "'mode':'chat','input_cost_per_token':0.0", "free or unknown"},
        {"rented", "'mode':'chat','input_cost_per_second':0.01", "another unit"},
        {"thinker", CHAT ",'output_cost_per_reasoning_token':3e-6", "too little"},
        {"speaker", CHAT ",'output_cost_per_audio_token':3e-6", "too little"},
        {"fee", CHAT ",'input_cost_per_request':0.005", "input_cost_per_request"},
        {"novel", CHAT ",'input_cost_per_token_turbo':3e-6", "input_cost_per_token_turbo"},
        {"sonar", CHAT ",'search_context_cost_per_query':{'low':0.01}", "too little"},
        {"step", "'mode':'chat','tiered_pricing':[{'range':[0,9]," CHAT ",'x_cost':1}]", "x_cost"},
        {"rangeless", "'mode':'chat','tiered_pricing':[{" CHAT "}]", "no range"},
        {"negative", CHAT ",'cache_read_input_token_cost':-1e-6", "negative"},
        {"dear", CHAT ",'cache_read_input_token_cost':2", "cache_read is above"},
        {"wordy", CHAT ",'max_input_tokens':'many'", "max_input_tokens cannot be read"},
    };
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);

    json_object *report = import_entries(stack, entries, G_N_ELEMENTS(entries));

    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
        json_object *row = json_object_array_get_idx(json_object_object_get(report, "skipped"), i);
        cr_assert_str_eq(json_at(row, "/model"), entries[i].model);
        assert_contains(json_at(row, "/reason"), entries[i].result);
    }
    cr_assert_str_eq(stack_ok(stack, "paddock price list --json | jq -j '.model // empty'"),
                     "plain");
    stack_ok(stack, "paddock price import prices.json | grep '^rented  .*input_cost_per_second'");
}

Test(cli_price, an_import_counts_what_changes_and_takes_effect_on_its_date)
{
    static const Entry twice[] = {{"b", "'mode':'chat'"}, {"b", CHAT}};
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    const char *output = "paddock price list plain --json | jq -j .output";
    json_object *first = import_entries(stack, twice, G_N_ELEMENTS(twice));
    stack_ok(stack, "sed '1s/2e-6/3e-6/; 2s/\"b\":{/\"c\":{\"input_cost_per_token\":1,"
                    "\"output_cost_per_token\":1,/' prices.json >later.json");

    cr_assert_str_eq(json_at(first, "/new"), "2");
    cr_assert_str_eq(stack_ok(stack, "paddock price import - <prices.json"),
                     "Given more than once, and the last counts: b\n"
                     "Models: 0 new, 0 changed, 2 the same, 0 skipped.\n"
                     "Nothing changes.\n");
    cr_assert_str_eq(stack_ok(stack, "paddock price import later.json --dry-run --from 2999-01-01"),
                     "~ plain.output: 2.00 -> 3.00\n"
                     "Models: 1 new, 1 changed, 1 the same, 0 skipped.\n"
                     "This was a dry run: nothing was applied.\n");
    assert_contains(stack_ok(stack, "paddock price import later.json --from 2999-01-01"), "1 new");
    cr_assert_str_eq(stack_ok(stack, "%s", output), "2.00");
    stack_ok(stack, "paddock price import later.json");
    cr_assert_str_eq(stack_ok(stack, "%s", output), "3.00");
}

Test(cli_price, a_file_that_is_not_litellms_or_is_cut_short_imports_nothing)
{
    static const char *const cases[][2] = {
        {"", "is not LiteLLM's price file"},
        {"[{\"id\": \"a\"}, {\"id\": \"b\"}]", "is not LiteLLM's price file"},
        {"{\"prices\": {\"models\": {}}, \"n\": 1}", "paddock apply"},
        {"{\"a\": {\"mode\": \"embedding\", \"input_cost_per_token\": 1e-6},\n\"b\": {",
         "not closed"},
    };
    g_autoptr(Stack) stack = stack_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        stack_write(stack, "prices.json", cases[i][0]);
        Outcome outcome = stack_run(stack, "paddock price import prices.json");
        cr_assert_eq(outcome.status, 1);
        assert_contains(outcome.err, cases[i][1]);
    }
    cr_assert_str_empty(stack_ok(stack, "ls \"$PADDOCK_DIR\""));
}

Test(cli_price, apply_shows_each_changed_rate_and_price_list_gives_each_rule_a_row)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    stack_write(stack, "one.yaml",
                "prices: {models: {m: {input: 1, output: 2, aliases: other, "
                "rates: [{above: 9, input: 3}, {tier: flex, output: 1}]}, z: {input: 0}}}");
    stack_ok(stack, "paddock apply one.yaml");

    cr_assert_str_eq(stack_ok(stack, "paddock price list other"),
                     "MODEL  TIER  ABOVE  INPUT  OUTPUT  ALIASES\n"
                     "m      -     -      1.00   2.00    other\n"
                     "m      -     9      3.00   -       -\n"
                     "m      flex  -      -      1.00    -\n"
                     "\nModels are in dollars per million tokens.\n");
    assert_contains(stack_ok(stack, "paddock price list"), "per CPU second");
    assert_contains(stack_run(stack, "paddock price list absent").err, "no such model");
    cr_assert_str_eq(stack_ok(stack, "sed 's/3}, {tier: flex, output: 1/4/' one.yaml |"
                                     "paddock apply -"),
                     "~ prices.models.m.rates[0].input: 3.00 -> 4.00\n"
                     "- prices.models.m.rates[1].output: 1.00\n"
                     "- prices.models.m.rates[1].tier: flex\n"
                     "Applied, as version 3.\n");
}

/* With no worker, no job can reach a provider. */
Test(cli_price, each_provider_example_applies_and_gives_a_prompt_its_route)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);
    g_auto(GStrv) files =
        g_strsplit(stack_ok(stack, "ls " SOURCE_DIR "/ops/examples/providers/*"), "\n", -1);

    cr_assert_geq(g_strv_length(files), 8);
    for (char **file = files; **file; file++) {
        assert_contains(stack_ok(stack, "paddock apply %s", *file), "+ tenants.default.routes.");
        cr_assert_str_eq(stack_ok(stack, "paddock apply %s", *file), "Nothing changes.\n");
        stack_ok(stack,
                 "set -e; for name in $(grep -oP 'secret set \\K\\w+' %s); do"
                 "  echo not-a-real-key | paddock secret set $name --tenant default; done;"
                 "model=$(grep -oP -- '--model \\K\\S+' %s);"
                 "paddock price list $model --json | grep max_output | grep context;"
                 "echo \"{prompt: hi, model: $model}\" | paddock submit - --dry-run",
                 *file, *file);
    }
}

Test(cli_price, the_shared_route_example_shows_in_tenant_list_and_budget)
{
    g_autoptr(Stack) stack = stack_start("--no-worker", NULL);

    const char *changes =
        stack_ok(stack, "paddock apply " SOURCE_DIR "/ops/examples/shared-route.yaml");

    assert_contains(changes, "+ routes.company-openai.token_rate: 2000000/m\n");
    assert_contains(changes, "+ tenants.acme.routes.code.api: git\n");
    assert_contains(changes, "+ tenants.acme.hosts: @pypi, @npm, *.example.org\n");
    assert_contains(stack_ok(stack, "paddock tenant list"), "code, company-openai  @pypi, @npm");
    cr_assert_null(strstr(stack_ok(stack, "paddock tenant list --json"), "route_names"));
    cr_assert_str_eq(stack_ok(stack, "paddock budget --tenant acme"),
                     "TENANT  PERIOD  LIMIT   SPENT  HELD  LEFT    USED  PROJECTED\n"
                     "acme    month   500.00  0.00   0.00  500.00  0%    0.00\n"
                     "acme    day     50.00   0.00   0.00  50.00   0%    -\n");
    cr_assert_str_eq(stack_ok(stack, "paddock budget --json | jq -j 'select(.route) | .left'"),
                     "20000.00");
}
