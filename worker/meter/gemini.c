#include <string.h>

#include "worker/meter/api.h"

#define FILES_URL "https://generativelanguage.googleapis.com/"

/* Up to 24 tiles of 258 tokens, once an image has been scaled to fit. */
enum {
    IMAGE_TOKENS = 8192
};

static char *camel_case(const char *key)
{
    GString *result = g_string_new("");
    for (size_t i = 0; key[i]; i++)
        if (key[i] != '_')
            g_string_append_c(result,
                              i > 0 && key[i - 1] == '_' ? g_ascii_toupper(key[i]) : key[i]);
    return g_string_free(result, false);
}

/* Every field has a snake_case spelling too. Only the one that the rules read is sent on. */
static void respell(json_object *object)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    json_object_iter member;
    json_object_object_foreachC(object, member)
    {
        if (strchr(member.key, '_'))
            g_ptr_array_add(keys, g_strdup(member.key));
    }
    for (guint i = 0; i < keys->len; i++) {
        g_autofree char *key = camel_case(keys->pdata[i]);
        node_put(object, key, json_object_get(json_object_object_get(object, keys->pdata[i])));
        json_object_object_del(object, keys->pdata[i]);
    }
}

static void survey_medium(Survey *survey, json_object *medium)
{
    if (json_object_is_type(medium, json_type_object))
        respell(medium);
    if (!words_have("image/* text/* application/*", node_text(medium, "mimeType")))
        survey_need(survey, NEED_AUDIO_INPUT);
}

static void survey_inline_data(Survey *survey, json_object *blob)
{
    survey_medium(survey, blob);
    if (g_str_has_prefix(node_text(blob, "mimeType"), "image/"))
        survey_inline(survey, node_at(blob, "data"), IMAGE_TOKENS);
    else if (!node_is(blob, "mimeType", "text/plain"))
        survey_document(survey, blob);
}

static void survey_file_data(Survey *survey, json_object *file)
{
    survey_medium(survey, file);
    bool stored = words_have(FILES_URL "* files/*", node_text(file, "fileUri"));
    survey_need(survey, stored ? NEED_FILE_ID : NEED_REMOTE_URL);
}

static Inspector survey_parts;

static const Rule content_fields[] = {
    {"parts", .inspect = survey_parts},
    {"*"},
};

static const Rule part_fields[] = {
    {"text thought thoughtSignature functionCall executableCode codeExecutionResult toolCall "
     "toolResponse partMetadata videoMetadata mediaResolution"},
    {"functionResponse", .fields = content_fields},
    {"inlineData", .inspect = survey_inline_data},
    {"fileData", .inspect = survey_file_data},
    {"*", NEED_UNKNOWN_CONTENT},
};

static void survey_parts(Survey *survey, json_object *value)
{
    survey_fields(survey, value, part_fields);
}

static const Rule tool_fields[] = {
    {"functionDeclarations"},
    {"computerUse", .inspect = survey_built_in_toolset},
    {"googleSearch* googleMaps enterpriseWebSearch", NEED_WEB_SEARCH},
    {"urlContext", NEED_WEB_FETCH},
    {"codeExecution", NEED_CODE_EXECUTION},
    {"fileSearch retrieval", NEED_FILE_SEARCH},
    {"mcpServers", NEED_MCP},
    {"*", NEED_SERVER_TOOL},
};

static const Rule thinking_fields[] = {
    {"thinkingBudget", .inspect = survey_thinking_budget},
    {"*"},
};

static const Rule generation_fields[] = {
    {"maxOutputTokens", .inspect = survey_cap},
    {"candidateCount", .inspect = survey_choices},
    {"thinkingConfig", .fields = thinking_fields},
    {"responseModalities", .inspect = survey_modalities},
    {"temperature topP topK seed stopSequences presencePenalty frequencyPenalty logprobs "
     "responseLogprobs responseMimeType responseSchema responseJsonSchema mediaResolution "
     "enableEnhancedCivicAnswers"},
    {"speechConfig", NEED_AUDIO_OUTPUT},
    {"imageConfig", NEED_IMAGE_OUTPUT},
    {"*", NEED_UNKNOWN_FIELD},
};

static void survey_generation(Survey *survey, json_object *settings)
{
    if (!json_object_is_type(settings, json_type_object))
        survey_fault(survey, "an object");
}

static const Rule fields[] = {
    {"contents systemInstruction", .fields = content_fields},
    {"tools", .fields = tool_fields},
    {"generationConfig", .inspect = survey_generation, .fields = generation_fields},
    {"model toolConfig safetySettings labels"},
    {"serviceTier", .inspect = survey_tier},
    {"cachedContent", NEED_CACHED_CONTENT},
    {"continuationToken", NEED_CONVERSATION},
    {"store", NEED_STORE},
    {"*", NEED_UNKNOWN_FIELD},
};

static const Rule count_fields[] = {
    {"contents", .fields = content_fields},
    {"generateContentRequest", .fields = fields},
    {"*", NEED_UNKNOWN_FIELD},
};

static const Rule embedding_fields[] = {
    {"requests", .fields = embedding_fields},
    {"content", .fields = content_fields},
    {"model taskType title outputDimensionality embedContentConfig"},
    {"*", NEED_UNKNOWN_FIELD},
};

/* Gemini never picks a tier itself. */
static void prepare(Survey *survey, G_GNUC_UNUSED json_object *request)
{
    if (!*survey->tier || g_str_equal(survey->tier, "unspecified"))
        g_strlcpy(survey->tier, "standard", sizeof survey->tier);
}

static void write_cap(G_GNUC_UNUSED const Survey *survey, json_object *request, int64_t cap)
{
    json_object *settings = node_at(request, "generationConfig");
    if (!json_object_is_type(settings, json_type_object))
        settings = node_put(request, "generationConfig", json_object_new_object());
    node_put(settings, "maxOutputTokens", json_object_new_int64(cap));
}

static json_object *count_holder(json_object *count, const char *model)
{
    json_object *holder = node_put(count, "generateContentRequest", json_object_new_object());
    g_autofree char *name = g_strconcat("models/", model, NULL);
    node_put_text(holder, "model", name);
    return holder;
}

static const FigureName figure_names[] = {
    {"promptTokenCount", FIGURE_INPUT},
    {"cachedContentTokenCount", FIGURE_CACHE_READ},
    {"toolUsePromptTokenCount", FIGURE_TOOL_INPUT},
    {"candidatesTokenCount", FIGURE_OUTPUT},
    {"thoughtsTokenCount", FIGURE_THOUGHTS},
    {0},
};

/* Every chunk has figures, but only those from the last candidate's end onwards are final. */
static void read_event(Reading *reading, json_object *event)
{
    json_object *usage = node_at(event, "usageMetadata");
    bool finished = reading_count_finished(reading, node_at(event, "candidates"), "finishReason");
    figures_take(&reading->figures, usage, figure_names);
    reading_set_tier(reading, node_text(usage, "serviceTier"));
    if (usage)
        reading->final =
            !reading->streamed || finished || node_at(event, "promptFeedback.blockReason");
}

static bool total(const Reading *reading, Paddock__Tokens *tokens)
{
    const int64_t *figure = reading->figures.of;
    tokens->input =
        MAX(figure[FIGURE_INPUT] - figure[FIGURE_CACHE_READ], 0) + figure[FIGURE_TOOL_INPUT];
    tokens->cache_read = figure[FIGURE_CACHE_READ];
    tokens->output = figure[FIGURE_OUTPUT] + figure[FIGURE_THOUGHTS];
    return reading->figures.given[FIGURE_INPUT];
}

static const UsageFormat usage = {"candidates promptFeedback",
                                  "responseId usageMetadata finishReason blockReason", read_event,
                                  total};

static void write_error(json_object *body, unsigned status, const char *code, const char *message)
{
    json_object *error = node_put(body, "error", json_object_new_object());
    node_put(error, "code", json_object_new_int((int)status));
    node_put_text(error, "message", message);
    node_put_text(error, "status",
                  status == 402 || status == 429 ? "RESOURCE_EXHAUSTED"
                  : status == 403                ? "PERMISSION_DENIED"
                  : status == 404                ? "NOT_FOUND"
                  : status >= 500                ? "UNAVAILABLE"
                                                 : "INVALID_ARGUMENT");
    json_object *detail = node_append(error, "details");
    node_put_text(detail, "@type", "type.googleapis.com/google.rpc.ErrorInfo");
    node_put_text(detail, "reason", code);
    node_put_text(detail, "domain", "paddock");
}

static char *write_prompt(json_object *request, const Paddock__JobSpec *spec,
                          G_GNUC_UNUSED const char *provider)
{
    if (*spec->system) {
        json_object *system = node_put(request, "systemInstruction", json_object_new_object());
        node_put_text(node_append(system, "parts"), "text", spec->system);
    }
    if (spec->max_tokens)
        write_cap(NULL, request, spec->max_tokens->value);
    g_autofree char *model = g_uri_escape_string(
        spec->model + (g_str_has_prefix(spec->model, "models/") ? strlen("models/") : 0), NULL,
        false);
    return g_strdup_printf("/models/%s:generateContent", model);
}

static void add_turn(json_object *request, bool is_answer, const char *text)
{
    json_object *content = node_append(request, "contents");
    node_put_text(content, "role", is_answer ? "model" : "user");
    node_put_text(node_append(content, "parts"), "text", text);
}

static const char *read_answer(json_object *reply, GString *answer)
{
    json_object *candidates = node_at(reply, "candidates");
    if (node_length(candidates) == 0)
        return node_text(reply, "promptFeedback.blockReason");
    json_object *candidate = json_object_array_get_idx(candidates, 0);
    json_object *parts = node_at(candidate, "content.parts");
    for (size_t i = 0; i < node_length(parts); i++)
        if (!node_is_set(node_at(json_object_array_get_idx(parts, i), "thought")))
            node_append_text(json_object_array_get_idx(parts, i), "text", answer);
    return node_text(candidate, "finishReason");
}

#define GENERATION(verb)                                                                           \
    &(const Endpoint)                                                                              \
    {                                                                                              \
        "POST", "/models/*:" verb, fields, &usage,                                                 \
            .prepare = prepare, .write_cap = write_cap, .count_path = "/models/*:countTokens",     \
            .count_fields = "contents systemInstruction tools toolConfig generationConfig "        \
                            "cachedContent",                                                       \
            .count_holder = count_holder                                                           \
    }

static const Endpoint *const endpoints[] = {
    GENERATION("generateContent"),
    GENERATION("streamGenerateContent"),
    &(const Endpoint){"POST", "/models/*:embedContent", embedding_fields, &usage, .embeds = true},
    &(const Endpoint){"POST", "/models/*:batchEmbedContents", embedding_fields, &usage,
                      .embeds = true},
    &(const Endpoint){"POST", "/models/*:countTokens", count_fields},
    &(const Endpoint){"GET", "/models"},
    &(const Endpoint){"GET", "/models/*"},
    NULL,
};

const Api gemini_api = {
    .url_variable = "GOOGLE_GEMINI_BASE_URL",
    .key_variable = "GEMINI_API_KEY",
    .version = "/v1beta",
    .sdk_adds_version = true,
    .headers = "x-goog-api-client x-goog-upload-* x-server-timeout",
    .endpoints = endpoints,
    .respell = respell,
    .count_figure = "totalTokens",
    .write_error = write_error,
    .write_prompt = write_prompt,
    .add_turn = add_turn,
    .read_answer = read_answer,
};
