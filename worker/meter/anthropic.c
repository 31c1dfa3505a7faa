#include <string.h>

#include "proto/rules/bounds.h"
#include "worker/meter/api.h"

enum {
    IMAGE_TOKENS = 5000, /* larger images are scaled down, to 4,784 tokens at most */
    WIDE_WINDOW = 1000000,
};

static Inspector survey_blocks, survey_tools;

static void survey_image_data(Survey *survey, json_object *source)
{
    if (g_str_has_prefix(node_text(source, "media_type"), "image/"))
        survey_inline(survey, node_at(source, "data"), IMAGE_TOKENS);
    else
        survey_document(survey, source);
}

static const Rule nested_fields[] = {
    {"content", .inspect = survey_blocks},
    {"*"},
};

static const Rule source_types[] = {
    {"base64", .inspect = survey_image_data},
    {"text"},
    {"content", .fields = nested_fields},
    {"url", NEED_REMOTE_URL},
    {"file", NEED_FILE_ID},
    {"*", NEED_UNKNOWN_CONTENT},
};

/* With citations, each sentence of a document is wrapped in markup. */
static void survey_citations(Survey *survey, json_object *citations)
{
    survey->fills_context |= node_is_set(node_at(citations, "enabled"));
}

static const Rule block_fields[] = {
    {"cache_control", .inspect = survey_cache_mark},
    {"content tool tool_references tool_changes", .inspect = survey_blocks},
    {"source", .types = source_types},
    {"definition", .inspect = survey_tools},
    {"citations", .inspect = survey_citations},
    {"*"},
};

static const Rule mark_fields[] = {
    {"cache_control", .inspect = survey_cache_mark},
    {"*"},
};

static const Rule block_types[] = {
    {"text tool_use tool_result image document search_result thinking redacted_thinking compaction "
     "tool_reference tool_addition tool_removal tool_definition browser_state fallback",
     .fields = block_fields},
    /* What server-side tools did in earlier turns is in the request, and is not done again. */
    {"server_tool_use web_search_tool_result code_execution_tool_result mcp_tool_use "
     "mcp_tool_result bash_code_execution_tool_result text_editor_code_execution_tool_result "
     "tool_search_tool_result advisor_tool_result",
     .fields = mark_fields},
    {"web_fetch_tool_result", NEED_WEB_FETCH, .fields = mark_fields},
    {"container_upload", NEED_FILE_ID, .fields = mark_fields},
    {"mcp_*", NEED_MCP, .fields = mark_fields},
    {"*", NEED_UNKNOWN_CONTENT, .fields = block_fields},
};

static void survey_blocks(Survey *survey, json_object *value)
{
    survey_types(survey, value, block_types);
}

static const Rule tool_types[] = {
    {"custom untyped"},
    {"computer_toolset_* browser_toolset_*", .inspect = survey_built_in_toolset},
    {"bash_2* text_editor_2* computer_2* memory_2* wait_2*", .inspect = survey_built_in_tool},
    {"web_search_*", NEED_WEB_SEARCH},
    {"web_fetch_*", NEED_WEB_FETCH},
    {"code_execution_*", NEED_CODE_EXECUTION},
    {"mcp_toolset", NEED_MCP},
    {"*", NEED_SERVER_TOOL},
};

static void survey_tools(Survey *survey, json_object *value)
{
    survey_types(survey, value, tool_types);
    survey_fields(survey, value, mark_fields);
}

static const Rule edit_types[] = {
    {"clear_*"},
    {"*", NEED_COMPACTION},
};

static const Rule setting_fields[] = {
    {"budget_tokens", .inspect = survey_thinking_budget},
    {"edits", .types = edit_types},
    {"*"},
};

static void survey_region(Survey *survey, json_object *region)
{
    if (!node_is(region, "", "global"))
        survey_need(survey, NEED_INFERENCE_GEO);
}

static const Rule fields[] = {
    {"messages", .fields = block_fields},
    {"system", .inspect = survey_blocks},
    {"tools", .inspect = survey_tools},
    {"model max_tokens stream metadata stop_sequences temperature top_p top_k tool_choice speed "
     "output_config output_format diagnostics server_timeout_minutes"},
    {"thinking context_management", .fields = setting_fields},
    {"cache_control", .inspect = survey_cache_mark},
    {"service_tier", .inspect = survey_tier},
    {"inference_geo", .inspect = survey_region},
    {"mcp_servers", NEED_MCP},
    {"container", NEED_CODE_EXECUTION},
    {"compaction", NEED_COMPACTION},
    {"fallbacks", NEED_FALLBACK_MODELS},
    {"thread", NEED_THREAD},
    {"resumption fallback_credit_token", NEED_CONVERSATION},
    {"*", NEED_UNKNOWN_FIELD},
};

/* A cap of 0 only fills the cache. */
static bool has_zero_cap(json_object *request)
{
    int64_t cap = 0;
    return node_count(node_at(request, "max_tokens"), &cap) && cap == 0;
}

static void prepare(Survey *survey, json_object *request)
{
    survey->field = "max_tokens";
    if (has_zero_cap(request))
        survey->output_cap = 1;
    else if (node_at(request, "max_tokens"))
        survey_cap(survey, node_at(request, "max_tokens"));

    /* A speed has rates of its own, as a tier has. */
    survey->field = "speed";
    if (node_at(request, "speed") && !node_is(request, "speed", "standard"))
        survey_tier(survey, node_at(request, "speed"));
}

/* Other betas only open up fields and tools, which the rules see. */
static void survey_header(Survey *survey, const char *header)
{
    if (g_ascii_strncasecmp(header, "anthropic-beta:", 15) == 0 && strcasestr(header, "context-1m"))
        survey->window = WIDE_WINDOW;
}

static void write_cap(G_GNUC_UNUSED const Survey *survey, json_object *request, int64_t cap)
{
    if (!has_zero_cap(request))
        node_put(request, "max_tokens", json_object_new_int64(cap));
}

static const FigureName figure_names[] = {
    {"input_tokens", FIGURE_INPUT},
    {"cache_read_input_tokens", FIGURE_CACHE_READ},
    {"cache_creation_input_tokens", FIGURE_CACHE_WRITE},
    {"cache_creation.ephemeral_5m_input_tokens", FIGURE_CACHE_WRITE_SHORT},
    {"cache_creation.ephemeral_1h_input_tokens", FIGURE_CACHE_WRITE_HOUR},
    {"output_tokens", FIGURE_OUTPUT},
    {0},
};

/* The top level leaves out the iterations that are not part of the answer, such as a compaction. */
static void sum_iterations(Figures *figures, json_object *iterations)
{
    Figures sum = {.damaged = figures->damaged};
    for (size_t i = 0; i < node_length(iterations); i++) {
        Figures one = {0};
        figures_take(&one, json_object_array_get_idx(iterations, i), figure_names);
        for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
            sum.of[figure] += one.of[figure];
            sum.given[figure] |= one.given[figure];
            sum.damaged |= one.damaged || sum.of[figure] > MOST_TOKENS;
        }
    }
    *figures = sum;
}

static void read_event(Reading *reading, json_object *event)
{
    json_object *usage = node_at(event, "usage") ?: node_at(event, "message.usage");
    figures_take(&reading->figures, usage, figure_names);
    if (node_length(node_at(usage, "iterations")) > 0)
        sum_iterations(&reading->figures, node_at(usage, "iterations"));
    if (node_is(usage, "speed", "fast"))
        reading_set_tier(reading, "fast");
    else if (!*reading->tier)
        reading_set_tier(reading, node_text(usage, "service_tier"));

    /* The count in message_start is only that of the first few tokens. */
    if (!reading->streamed || node_is(event, "type", "message_delta"))
        reading->final |= node_at(usage, "output_tokens") != NULL;
}

static bool total(const Reading *reading, Paddock__Tokens *tokens)
{
    const int64_t *figure = reading->figures.of;
    tokens->input = figure[FIGURE_INPUT];
    tokens->cache_read = figure[FIGURE_CACHE_READ];
    tokens->cache_write = figure[FIGURE_CACHE_WRITE_SHORT];
    tokens->cache_write_1h = figure[FIGURE_CACHE_WRITE_HOUR];
    tokens->output = figure[FIGURE_OUTPUT];
    int64_t unsorted = figure[FIGURE_CACHE_WRITE] - tokens->cache_write - tokens->cache_write_1h;
    *(reading->caches_for_an_hour ? &tokens->cache_write_1h : &tokens->cache_write) +=
        MAX(unsorted, 0);
    return reading->figures.given[FIGURE_INPUT] && reading->figures.given[FIGURE_OUTPUT];
}

static const UsageFormat usage = {"message", "id type usage", read_event, total};

static void write_error(json_object *body, unsigned status, const char *code, const char *message)
{
    static const char *const types[] = {
        [2] = "billing_error",      [3] = "permission_error",  [4] = "not_found_error",
        [13] = "request_too_large", [29] = "rate_limit_error",
    };
    const char *type = status - 400 < G_N_ELEMENTS(types) ? types[status - 400] : NULL;
    node_put_text(body, "type", "error");
    json_object *error = node_put(body, "error", json_object_new_object());
    node_put_text(error, "type", type ?: status >= 500 ? "api_error" : "invalid_request_error");
    node_put_text(error, "message", message);
    node_put_text(error, "code", code);

    /* The SDK's tool runner starts a thread unasked, and on this code carries on without one. */
    if (strstr(message, need_why(NEED_THREAD))) {
        json_object *details = node_put(error, "details", json_object_new_object());
        node_put_text(details, "error_code", "thread_unsupported_request");
    }
}

static char *write_prompt(json_object *request, const Paddock__JobSpec *spec,
                          G_GNUC_UNUSED const char *provider)
{
    node_put_text(request, "model", spec->model);
    if (*spec->system)
        node_put_text(request, "system", spec->system);
    if (spec->max_tokens)
        write_cap(NULL, request, spec->max_tokens->value);
    return g_strdup("/messages");
}

static const char *read_answer(json_object *reply, GString *answer)
{
    json_object *blocks = node_at(reply, "content");
    for (size_t i = 0; i < node_length(blocks); i++)
        node_append_text(json_object_array_get_idx(blocks, i), "text", answer);
    return node_text(reply, "stop_reason");
}

static const Endpoint messages = {
    "POST",
    "/messages",
    fields,
    &usage,
    .prepare = prepare,
    .write_cap = write_cap,
    .insists_on_cap = true,
    .count_path = "/messages/count_tokens",
    .count_fields = "model messages system tools tool_choice thinking output_config output_format",
};

static const Endpoint *const endpoints[] = {
    &messages,
    &(const Endpoint){"POST", "/messages/count_tokens", fields},
    &(const Endpoint){"GET", "/models"},
    &(const Endpoint){"GET", "/models/*"},
    NULL,
};

const Api anthropic_api = {
    .url_variable = "ANTHROPIC_BASE_URL",
    .key_variable = "ANTHROPIC_API_KEY",
    .version = "/v1",
    .sdk_adds_version = true,
    .headers = "anthropic-version anthropic-beta x-app",
    .default_headers = (const char *const[]){"anthropic-version: 2023-06-01", NULL},
    .endpoints = endpoints,
    .survey_header = survey_header,
    .count_figure = "input_tokens",
    .write_error = write_error,
    .write_prompt = write_prompt,
    .add_turn = api_add_turn,
    .read_answer = read_answer,
};
