#include "tests/unit/meter_rig.h"

TestSuite(meter_api, .timeout = 30);

#define KIND(name) PADDOCK__CALL_OPEN__KIND__##name

static MeterCall *call_at(const Place *place, const char *method, const char *path,
                          const char *query)
{
    Error err;
    Paddock__Route route = rig_route(place);
    char body[] = "{\"model\": \"m\"}";
    MeterRequest request = {&route, method, path, query, NULL, {strlen(body), (void *)body}};
    MeterCall *call = NULL;
    cr_assert(meter_call_new(&request, &call, &err), "%s: %s", path, err.message);
    return call;
}

Test(meter_api, only_exact_paths_are_model_calls_or_free)
{
    static const struct {
        const Place *place;
        const char *method, *path;
        Paddock__CallOpen__Kind kind;
    } cases[] = {
        {&chat, "POST", "/chat/completions", KIND(MODEL)},
        {&chat, "POST", "/v1/responses", KIND(MODEL)},
        {&chat, "GET", "/models/vendor/name-4.1", KIND(PLAIN)},
        {&chat, "POST", "/responses/input_tokens", KIND(PLAIN)},
        {&chat, "GET", "/chat/completions", KIND(UNKNOWN_PATH)},
        {&chat, "POST", "/chat/completions/", KIND(MODEL)},
        {&chat, "GET", "/responses/resp_1", KIND(UNKNOWN_PATH)},
        {&chat, "GET", "/models/..%2Ffiles", KIND(UNKNOWN_PATH)},
        {&chat, "DELETE", "/models/m", KIND(UNKNOWN_PATH)},
        {&chat, "GET", "", KIND(UNKNOWN_PATH)},
        {&claude, "POST", "/messages", KIND(MODEL)},
        {&claude, "POST", "/v1/messages/batches", KIND(UNKNOWN_PATH)},
        {&gemini, "POST", "/v1/models/gemini-2.5-pro:generateContent", KIND(MODEL)},
        {&gemini, "POST", "/v1beta/models/m:batchEmbedContents", KIND(MODEL)},
        {&gemini, "POST", "/v1beta/models/m:batchGenerateContent", KIND(UNKNOWN_PATH)},
        {&gemini, "GET", "/v1beta/models/m/operations", KIND(UNKNOWN_PATH)},
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(MeterCall) call = call_at(cases[i].place, cases[i].method, cases[i].path, NULL);
        cr_expect_eq(rig_describe(arena, call)->kind, cases[i].kind, "%s", cases[i].path);
    }
}

Test(meter_api, an_sdk_reaches_the_same_url_whether_or_not_the_route_has_the_version)
{
    static const struct {
        Place place; /* with the path that its SDK would then send */
        const char *variable, *reached;
    } cases[] = {
        {{API(OPENAI), "http://h/v1", "", "/responses"}, "OPENAI_BASE_URL=L", "/responses"},
        {{API(OPENAI), "http://h/v1", "", "/v1/responses"}, "OPENAI_BASE_URL=L", "/responses"},
        {{API(OPENAI), "http://v1/", "", "/v1/responses"}, "OPENAI_BASE_URL=L/v1", "/v1/responses"},
        {{API(OPENAI), "http://h/v1beta/openai", "", "/models"}, "OPENAI_BASE_URL=L", "/models"},
        {{API(ANTHROPIC), "http://h", "", "/v1/messages"}, "ANTHROPIC_BASE_URL=L", "/v1/messages"},
        {{API(ANTHROPIC), "http://h/v1/", "", "/v1/messages"}, "ANTHROPIC_BASE_URL=L", "/messages"},
        {{API(GEMINI), "http://h/v1beta", "", "/v1/models"}, "GOOGLE_GEMINI_BASE_URL=L", "/models"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Paddock__Route route = rig_route(&cases[i].place);
        g_auto(GStrv) variables = meter_variables(&route, "L");
        cr_expect_str_eq(variables[0], cases[i].variable, "case %zu", i);
        cr_expect(g_str_has_suffix(variables[1], "_API_KEY=" PLACEHOLDER_KEY));
        cr_expect_str_eq(meter_path(&route, cases[i].place.path), cases[i].reached, "case %zu", i);
    }
}

Test(meter_api, nothing_passes_that_picks_an_account_or_trims_the_usage)
{
    Paddock__Route route = rig_route(&claude);
    cr_expect(meter_keeps_header(&route, "Anthropic-Beta"));
    cr_expect_not(meter_keeps_header(&route, "anthropic-workspace-id"));
    cr_expect_not(meter_keeps_header(&route, "Accept-Encoding"));
    route = rig_route(&gemini);
    cr_expect_not(meter_keeps_header(&route, "X-Goog-FieldMask"));

    const char *query = "key=k&%6Bey=k&alt=sse&%24fields=a&fields=a&beta=1;key=k&pageSize=2";
    g_autoptr(MeterCall) model = call_at(&gemini, "POST", gemini.path, query);
    g_autoptr(MeterCall) list = call_at(&gemini, "GET", "/v1/models", query);
    g_autoptr(MeterCall) unknown = call_at(&gemini, "GET", "/v1/files", query);
    cr_expect_str_eq(meter_call_query(model), "alt=sse");
    cr_expect_str_eq(meter_call_query(list), "alt=sse&pageSize=2");
    cr_expect_str_eq(meter_call_query(unknown), "alt=sse&fields=a&pageSize=2");
    cr_expect_null(meter_call_body(unknown, &(Paddock__CallGrant){.output_cap = 5}));
}

static void expect_error(const Place *place, const char *expected)
{
    Paddock__Route route = rig_route(place);
    char *body = meter_error_body(&route, 402, "budget", "no money");
    rig_expect_json(g_bytes_new_take(body, strlen(body)), expected);
}

Test(meter_api, a_refusal_has_the_providers_own_shape)
{
    expect_error(&chat, "{'error': {'message': 'no money', 'type': 'insufficient_quota', "
                        "'param': null, 'code': 'budget'}}");
    expect_error(&claude, "{'type': 'error', 'error': {'type': 'billing_error', "
                          "'message': 'no money', 'code': 'budget'}}");
    expect_error(&gemini, "{'error': {'code': 402, 'message': 'no money', "
                          "'status': 'RESOURCE_EXHAUSTED', 'details': [{'reason': 'budget', "
                          "'@type': 'type.googleapis.com/google.rpc.ErrorInfo', "
                          "'domain': 'paddock'}]}}");
}

Test(meter_api, a_prompt_becomes_each_apis_request)
{
    static const struct {
        const Place *place;
        const char *path, *body;
    } cases[] = {
        {&deepseek, "/v1/chat/completions",
         "{'model': 'm', 'max_tokens': 9, 'messages': [{'role': 'system', 'content': 's'}, "
         "{'role': 'user', 'content': 'p'}]}"},
        {&claude, "/v1/messages",
         "{'model': 'm', 'max_tokens': 9, 'system': 's', "
         "'messages': [{'role': 'user', 'content': 'p'}]}"},
        {&gemini, "/v1beta/models/m:generateContent",
         "{'systemInstruction': {'parts': [{'text': 's'}]}, 'generationConfig': "
         "{'maxOutputTokens': 9}, 'contents': [{'role': 'user', 'parts': [{'text': 'p'}]}]}"},
    };
    Paddock__JobSpec spec = {
        .model = "m", .system = "s", .prompt = "p", .max_tokens = &(Paddock__Count){.value = 9}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Paddock__Route route = rig_route(cases[i].place);
        g_autofree char *path = NULL;
        rig_expect_json(meter_prompt_request(&route, &spec, NULL, 0, &path), cases[i].body);
        cr_expect_str_eq(path, cases[i].path);
    }
}

Test(meter_api, an_answer_is_its_text_without_thoughts_or_else_the_reason_for_none)
{
    static const struct {
        const Place *place;
        const char *reply, *answer, *error;
    } cases[] = {
        {&chat, "{'choices': [{'message': {'content': 'ab', 'reasoning': 'x'}}]}", "ab"},
        {&chat, "{'choices': [{'message': {'content': ''}, 'finish_reason': 'stop'}]}", ""},
        {&claude, "{'content': [{'thinking': 'x'}, {'text': 'a'}, {'text': 'b'}]}", "ab"},
        {&gemini,
         "{'candidates': [{'content': {'parts': [{'text': 'x', 'thought': true}, {'text': "
         "'a'}]}}]}",
         "a"},
        {&chat, "{'choices': [{'finish_reason': 'length'}]}", .error = "raise max_tokens"},
        {&chat, "{'error': {'message': 'overloaded'}}", .error = "overloaded"},
        {&gemini, "{'promptFeedback': {'blockReason': 'SAFETY'}}", .error = "SAFETY"},
        {&claude, "<html>", .error = "not JSON"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Paddock__Route route = rig_route(cases[i].place);
        g_autofree char *reply = rig_json(cases[i].reply);
        g_autoptr(GString) answer = g_string_new("");
        Error err = {0};
        bool ok = meter_prompt_answer(&route, (Bytes){strlen(reply), (void *)reply}, answer, &err);
        cr_expect(cases[i].error ? !ok && strstr(err.message, cases[i].error)
                                 : ok && g_str_equal(answer->str, cases[i].answer),
                  "%s: %s%s", reply, answer->str, err.message);
    }
}
