#include "worker/meter/call.h"

#include <string.h>

#include "proto/rules/bounds.h"

#define KIND(name) PADDOCK__CALL_OPEN__KIND__##name

/* Others could carry a key, change the method, or trim the usage out of a reply. */
#define KNOWN_PARAMETERS "alt=sse alt=json beta=* api-version=* client_version=*"
#define LIST_PARAMETERS "limit=* after=* after_id=* before_id=* pageSize=* pageToken=*"
#define UNSAFE_PARAMETERS "key api_key api-key apikey access_token oauth_token $*"

enum {
    FRAMING_TOKENS = 2048,  /* what a provider adds around the messages and tools */
    COUNT_MARGIN_PART = 32, /* providers call their counts estimates */
    COUNT_MARGIN_TOKENS = 256,
    UNPRICED_CAP = 4096, /* for an API that insists on one, and a model whose largest is unknown */
};

static bool keeps_parameter(const Endpoint *endpoint, const char *parameter)
{
    if (strchr(parameter, ';'))
        return false;
    if (endpoint)
        return words_have(KNOWN_PARAMETERS, parameter) ||
               (!endpoint->fields && words_have(LIST_PARAMETERS, parameter));
    g_autofree char *name = g_uri_unescape_segment(parameter, strchrnul(parameter, '='), NULL);
    return name && *name && !words_have(UNSAFE_PARAMETERS, name);
}

static char *filter_query(const Endpoint *endpoint, const char *query)
{
    GString *kept = g_string_new("");
    g_auto(GStrv) parameters = g_strsplit(query ?: "", "&", -1);
    for (char **parameter = parameters; *parameter; parameter++)
        if (keeps_parameter(endpoint, *parameter))
            g_string_append_printf(kept, "%s%s", kept->len > 0 ? "&" : "", *parameter);
    return g_string_free(kept, false);
}

static bool read_model(MeterCall *call, json_object *tree, Error *err)
{
    if (!call->model)
        call->model = g_strdup(node_text(tree, "model"));
    size_t length = 0;
    while (g_ascii_isprint(call->model[length]))
        length++;
    if (length == 0 || length > MODEL_NAME_BYTES || call->model[length])
        return error_set(err, ERROR_INVALID, "model must be a name of up to %d ASCII characters",
                         MODEL_NAME_BYTES);
    survey_model(&call->survey, call->model);
    return true;
}

static bool survey_request(MeterCall *call, const MeterRequest *request, json_object *tree,
                           Error *err)
{
    const Endpoint *endpoint = call->endpoint;
    Survey *survey = &call->survey;
    for (const char *const *header = request->headers; header && *header; header++)
        if (call->api->survey_header)
            call->api->survey_header(survey, *header);
    if (endpoint->need)
        survey_need(survey, endpoint->need);
    survey_fields(survey, tree, endpoint->fields);
    if (endpoint->prepare)
        endpoint->prepare(survey, tree);
    survey->field = NULL;
    if (survey->fault.code != ERROR_NONE) {
        *err = survey->fault;
        return false;
    }
    if (survey->output_cap > 0 && endpoint->write_cap)
        endpoint->write_cap(survey, tree, survey->output_cap);
    return !endpoint->usage || read_model(call, tree, err);
}

static char *count_path(const MeterCall *call, const char *path)
{
    if (!call->endpoint->count_path || !survey_is_countable(&call->survey))
        return NULL;
    GString *result = g_string_new(call->endpoint->count_path);
    g_string_replace(result, "*", call->model, 1);
    g_string_prepend_len(result, path, (gssize)api_version_length(path));
    return g_string_free(result, false);
}

static bool read_body(MeterCall *call, const MeterRequest *request, Error *err)
{
    g_autoptr(json_object) tree = NULL;
    if (!node_parse(request->body, &tree, err) || !survey_request(call, request, tree, err))
        return false;
    call->body = node_bytes(tree);
    /* No tokenizer makes more than one token of a byte. */
    call->input = (int64_t)g_bytes_get_size(call->body) + call->survey.extra_input + FRAMING_TOKENS;
    call->count_path = count_path(call, request->path);
    return true;
}

bool meter_call_new(const MeterRequest *request, MeterCall **ret_call, Error *err)
{
    g_autoptr(MeterCall) call = g_new0(MeterCall, 1);
    call->api = api_of(request->route);
    call->endpoint = api_find(call->api, request->method, request->path, &call->model);
    call->reads_only = call->endpoint || words_have("GET HEAD OPTIONS", request->method);
    call->provider = g_strdup(request->route->provider);
    call->query = filter_query(call->endpoint, request->query);
    call->survey = (Survey){call->provider, call->api->respell, .choices = 1, .prompts = 1};
    if (call->endpoint && call->endpoint->fields && !read_body(call, request, err))
        return false;
    *ret_call = g_steal_pointer(&call);
    return true;
}

void meter_call_free(MeterCall *call)
{
    if (!call)
        return;
    g_free(call->provider);
    g_free(call->model);
    g_free(call->query);
    g_free(call->count_path);
    g_bytes_unref(call->body);
    g_free(call);
}

static Paddock__ModelBounds *describe_bounds(const MeterCall *call, Arena *arena)
{
    const Survey *survey = &call->survey;
    Paddock__ModelBounds *bounds = message_new(arena, model_bounds);
    bounds->model = arena_strdup(arena, call->model);
    bounds->tier = arena_strdup(arena, survey->tier);
    bounds->input = MIN(call->input, MOST_TOKENS);
    bounds->fills_context = survey->fills_context;
    bounds->window = survey->prompts > 1 ? bounds->input : survey->window;
    bounds->can_count = call->count_path && !call->count_tried;
    bounds->cache_write = survey->cache_write;
    bounds->choices = call->endpoint->embeds ? 0 : (uint32_t)(survey->choices * survey->prompts);
    bounds->output_cap = survey->output_cap;
    bounds->thinking_budget = MIN(survey->thinking_budget, survey->output_cap ?: MOST_TOKENS);
    return bounds;
}

void meter_call_describe(const MeterCall *call, Arena *arena, Paddock__CallOpen *open)
{
    open->kind = !call->endpoint         ? KIND(UNKNOWN_PATH)
                 : call->endpoint->usage ? KIND(MODEL)
                                         : KIND(PLAIN);
    open->writes = !call->reads_only;
    open->bounds = open->kind == KIND(MODEL) ? describe_bounds(call, arena) : NULL;
    survey_list_needs(&call->survey, arena, open);
}

const char *meter_call_query(const MeterCall *call)
{
    return call->query;
}

GBytes *meter_call_body(MeterCall *call, const Paddock__CallGrant *grant)
{
    if (!call->body || !call->endpoint->write_cap)
        return g_steal_pointer(&call->body);
    int64_t cap = grant->output_cap;
    if (cap == 0 && call->survey.output_cap == 0 && call->endpoint->insists_on_cap)
        cap = grant->model_max_output ?: UNPRICED_CAP;
    if (cap == 0 || cap == call->survey.output_cap)
        return g_steal_pointer(&call->body);

    g_autoptr(json_object) tree = node_from_bytes(call->body);
    g_clear_pointer(&call->body, g_bytes_unref);
    call->endpoint->write_cap(&call->survey, tree, cap);
    return node_bytes(tree);
}

GBytes *meter_count_request(MeterCall *call, const char **ret_path)
{
    g_assert(call->count_path && call->body);
    const Endpoint *endpoint = call->endpoint;
    g_autoptr(json_object) tree = node_from_bytes(call->body);
    g_autoptr(json_object) count = json_object_new_object();
    json_object_iter member;
    json_object *holder =
        endpoint->count_holder ? endpoint->count_holder(count, call->model) : count;
    json_object_object_foreachC(tree, member)
    {
        if (words_have(endpoint->count_fields, member.key))
            node_put(holder, member.key, json_object_get(member.val));
    }
    *ret_path = call->count_path;
    return node_bytes(count);
}

void meter_count_reply(MeterCall *call, unsigned status, Bytes body)
{
    call->count_tried = true;
    g_autoptr(json_object) reply = NULL;
    Error ignored;
    int64_t count = 0;
    if (status != 200 || !node_parse(body, &reply, &ignored) ||
        !node_count(node_at(reply, call->api->count_figure), &count) || count == 0 ||
        count > MOST_TOKENS)
        return;
    int64_t bound = count + count / COUNT_MARGIN_PART + COUNT_MARGIN_TOKENS;
    call->input =
        call->survey.fills_context || count > call->input ? bound : MIN(bound, call->input);
    call->survey.fills_context = false;
}

const char *meter_call_model(const MeterCall *call)
{
    return call->endpoint && call->endpoint->usage ? call->model : NULL;
}
