#include "worker/meter/openai.h"

/* The dearest is gpt-4o-mini, at 2,833 tokens and 5,667 for each of up to eight tiles. */
enum {
    IMAGE_TOKENS = 48169
};

static void survey_mode(Survey *survey, json_object *mode)
{
    if (!node_is(mode, "", "standard"))
        survey_need(survey, NEED_PRO_MODE);
}

const Rule openai_reasoning[] = {
    {"effort summary generate_summary context enabled exclude type clear_thinking keep"},
    {"max_tokens budget_tokens", .inspect = survey_thinking_budget},
    {"mode", .inspect = survey_mode},
    {"*", NEED_UNKNOWN_FIELD},
};

static void survey_image(Survey *survey, json_object *image)
{
    json_object *url = node_at(image, "url") ?: image;
    const char *text = node_text(url, "");
    if (g_str_has_prefix(text, "data:image/"))
        survey_inline(survey, url, IMAGE_TOKENS);
    else if (g_str_has_prefix(text, "data:"))
        survey_document(survey, url);
    else
        survey_need(survey, NEED_REMOTE_URL);
}

/* It may be bare base64; OpenRouter also takes a URL here. */
static void survey_file_data(Survey *survey, json_object *data)
{
    const char *text = node_text(data, "");
    if (!*text || (g_strstr_len(text, -1, ":") && !g_str_has_prefix(text, "data:")))
        survey_need(survey, NEED_REMOTE_URL);
    survey_document(survey, data);
}

static void survey_recording(Survey *survey, json_object *recording)
{
    if (node_at(recording, "data"))
        survey_file_data(survey, node_at(recording, "data"));
    else
        survey_file_data(survey, node_at(recording, "url") ?: recording);
}

/* By field as well as by type, since some imitators go by the field alone. */
static const Rule part_fields[] = {
    {"image_url", .inspect = survey_image},
    {"file", .fields = part_fields},
    {"file_data", .inspect = survey_file_data},
    {"file_id", NEED_FILE_ID},
    {"file_url document_url", NEED_REMOTE_URL},
    {"input_audio audio_url video_url", NEED_AUDIO_INPUT, survey_recording},
    {"cache_control prompt_cache_breakpoint", .inspect = survey_cache_mark},
    {"*"},
};

static const Rule part_types[] = {
    {"text input_text output_text refusal thinking reasoning_text summary_text image_url "
     "input_image computer_screenshot file input_file input_audio audio_url video_url untyped",
     .fields = part_fields},
    {"*", NEED_UNKNOWN_CONTENT, .fields = part_fields},
};

void openai_survey_content(Survey *survey, json_object *value)
{
    survey_types(survey, value, part_types);
}

void openai_prepare(Survey *survey, G_GNUC_UNUSED json_object *value)
{
    survey_cache_mark(survey, NULL);
}

bool openai_is_original(const char *provider)
{
    return words_have("openai azure*", provider);
}

bool openai_total(const Reading *reading, Paddock__Tokens *tokens)
{
    const int64_t *figure = reading->figures.of;
    const bool *given = reading->figures.given;
    int64_t written = figure[FIGURE_CACHE_WRITE];
    int64_t unread = MAX(figure[FIGURE_INPUT] - figure[FIGURE_CACHE_READ], 0);
    /* Where more was written than was left unread, the same tokens were both written and read. */
    tokens->input = written <= unread ? unread - written : unread;
    tokens->cache_read = figure[FIGURE_CACHE_READ];
    /* The reply does not say for how long. */
    *(reading->caches_for_an_hour ? &tokens->cache_write_1h : &tokens->cache_write) = written;
    /* Some imitators count reasoning in the total alone. */
    tokens->output = MAX(figure[FIGURE_OUTPUT], figure[FIGURE_TOTAL] - figure[FIGURE_INPUT]);
    return given[FIGURE_INPUT] && (given[FIGURE_OUTPUT] || given[FIGURE_TOTAL]);
}

static void write_error(json_object *body, unsigned status, const char *code, const char *message)
{
    json_object *error = node_put(body, "error", json_object_new_object());
    node_put_text(error, "message", message);
    node_put_text(error, "type",
                  status == 402   ? "insufficient_quota"
                  : status == 429 ? "rate_limit_error"
                  : status >= 500 ? "server_error"
                                  : "invalid_request_error");
    node_put(error, "param", NULL);
    node_put_text(error, "code", code);
}

static char *write_prompt(json_object *request, const Paddock__JobSpec *spec, const char *provider)
{
    node_put_text(request, "model", spec->model);
    if (*spec->system)
        api_add_message(request, "system", spec->system);
    if (spec->max_tokens)
        openai_write_chat_cap(provider, request, spec->max_tokens->value);
    return g_strdup(openai_chat.path);
}

static const char *read_answer(json_object *reply, GString *answer)
{
    json_object *choices = node_at(reply, "choices");
    json_object *choice = node_length(choices) ? json_object_array_get_idx(choices, 0) : NULL;
    json_object *content = node_at(choice, "message.content");
    node_append_text(content, "", answer);
    for (size_t i = 0; i < node_length(content); i++)
        node_append_text(json_object_array_get_idx(content, i), "text", answer);
    node_append_text(choice, "message.refusal", answer);
    return node_text(choice, "finish_reason");
}

static const Endpoint *const endpoints[] = {
    &openai_chat,
    &openai_responses,
    &openai_embeddings,
    &openai_completions,
    &openai_compaction,
    &openai_input_tokens,
    &openai_moderations,
    &(const Endpoint){"GET", "/models"},
    &(const Endpoint){"GET", "/models/*"},
    &(const Endpoint){"GET", "/models/*/*"},
    NULL,
};

const Api openai_api = {
    .url_variable = "OPENAI_BASE_URL",
    .key_variable = "OPENAI_API_KEY",
    .version = "/v1",
    .headers = "openai-beta x-client-request-id http-referer x-title",
    .endpoints = endpoints,
    .count_figure = "input_tokens",
    .write_error = write_error,
    .write_prompt = write_prompt,
    .add_turn = api_add_turn,
    .read_answer = read_answer,
};
