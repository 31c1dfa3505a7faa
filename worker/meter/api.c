#include "worker/meter/api.h"

#include <string.h>

#include "proto/rules/route.h"
#include "worker/meter/meter.h"

#define COMMON_HEADERS "accept content-type user-agent x-stainless-* traceparent tracestate"
#define MODEL_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"

const Api *api_of(const Paddock__Route *route)
{
    static const Api *const apis[] = {[API(OPENAI)] = &openai_api,
                                      [API(ANTHROPIC)] = &anthropic_api,
                                      [API(GEMINI)] = &gemini_api};
    g_assert((size_t)route->api < G_N_ELEMENTS(apis) && apis[route->api]);
    return apis[route->api];
}

size_t api_version_length(const char *path)
{
    if (!g_str_has_prefix(path, "/v") || !g_ascii_isdigit(path[2]))
        return 0;
    size_t length = 1 + strspn(path + 1, G_CSET_a_2_z G_CSET_DIGITS);
    return !path[length] || path[length] == '/' ? length : 0;
}

static bool matches(const char *pattern, const char *path, char **ret_model)
{
    g_autofree char *model = NULL;
    for (; *pattern; pattern++) {
        if (*pattern != '*') {
            if (*path++ != *pattern)
                return false;
            continue;
        }
        if (!g_ascii_isalnum(*path))
            return false;
        size_t length = strspn(path, MODEL_CHARACTERS);
        g_free(model);
        model = g_strndup(path, length);
        path += length;
    }
    if (!*path)
        *ret_model = g_steal_pointer(&model);
    return !*path;
}

const Endpoint *api_find(const Api *api, const char *method, const char *path, char **ret_model)
{
    /* Servers that ignore a closing slash would otherwise run the model unmetered. */
    path += api_version_length(path);
    g_autofree char *bare = g_strndup(path, strlen(path) - g_str_has_suffix(path, "/"));
    for (const Endpoint *const *each = api->endpoints; *each; each++)
        if (g_str_equal((*each)->method, method) && matches((*each)->path, bare, ret_model))
            return *each;
    return NULL;
}

/* Without a closing slash. */
static char *url_path(const Paddock__Route *route)
{
    const char *host = strstr(route->url, "://");
    const char *path = strchrnul(host ? host + 3 : route->url, '/');
    return g_strndup(path, strlen(path) - g_str_has_suffix(path, "/"));
}

static bool ends_in_version(const Paddock__Route *route)
{
    g_autofree char *path = url_path(route);
    return *path && api_version_length(strrchr(path, '/')) > 0;
}

/* What the API's own SDK would put between the route's url and an endpoint. */
static const char *missing_version(const Paddock__Route *route)
{
    const Api *api = api_of(route);
    g_autofree char *path = url_path(route);
    return (api->sdk_adds_version ? !ends_in_version(route) : !*path) ? api->version : "";
}

GStrv meter_variables(const Paddock__Route *route, const char *local_url)
{
    const Api *api = api_of(route);
    const char *version = api->sdk_adds_version ? "" : missing_version(route);
    GStrv variables = g_new0(char *, 3);
    variables[0] = g_strconcat(api->url_variable, "=", local_url, version, NULL);
    variables[1] = g_strconcat(api->key_variable, "=" PLACEHOLDER_KEY, NULL);
    return variables;
}

const char *meter_path(const Paddock__Route *route, const char *path)
{
    return ends_in_version(route) ? path + api_version_length(path) : path;
}

bool meter_keeps_header(const Paddock__Route *route, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return words_have(COMMON_HEADERS, lower) || words_have(api_of(route)->headers, lower);
}

char *meter_error_body(const Paddock__Route *route, unsigned status, const char *code,
                       const char *message)
{
    g_autoptr(json_object) body = json_object_new_object();
    api_of(route)->write_error(body, status, code, message);
    return g_strdup(tree_text(body));
}

void api_add_message(json_object *request, const char *role, const char *text)
{
    json_object *message = node_append(request, "messages");
    node_put_text(message, "role", role);
    node_put_text(message, "content", text);
}

void api_add_turn(json_object *request, bool is_answer, const char *text)
{
    api_add_message(request, is_answer ? "assistant" : "user", text);
}

GBytes *meter_prompt_request(const Paddock__Route *route, const Paddock__JobSpec *spec,
                             Paddock__Turn *const *turns, size_t turn_count, char **ret_path)
{
    g_autoptr(json_object) request = json_object_new_object();
    const Api *api = api_of(route);
    g_autofree char *path = api->write_prompt(request, spec, route->provider);
    for (size_t i = 0; i < turn_count; i++) {
        api->add_turn(request, false, turns[i]->prompt);
        /* Providers refuse a turn with no text. */
        api->add_turn(request, true, *turns[i]->answer ? turns[i]->answer : "(no answer)");
    }
    api->add_turn(request, false, spec->prompt);
    *ret_path = g_strconcat(missing_version(route), path, NULL);
    return node_bytes(request);
}

const char *const *meter_default_headers(const Paddock__Route *route)
{
    static const char *const none[] = {NULL};
    return api_of(route)->default_headers ?: none;
}

bool meter_prompt_answer(const Paddock__Route *route, Bytes body, GString *answer, Error *err)
{
    g_autoptr(json_object) reply = NULL;
    if (!node_parse(body, &reply, err))
        return error_prefix(err, "the provider's reply");
    size_t before = answer->len;
    const char *reason = api_of(route)->read_answer(reply, answer);
    if (answer->len > before)
        return true;
    if (node_at(reply, "error.message"))
        return error_set(err, ERROR_UNAVAILABLE, "the provider answered with an error: %.300s",
                         node_text(reply, "error.message"));
    if (words_have("length max_tokens MAX_TOKENS", reason))
        return error_set(err, ERROR_LIMIT,
                         "the model reached its output cap before any text; raise max_tokens");
    return words_have("stop end_turn STOP", reason) ||
           error_set(err, ERROR_INVALID, "the model's answer has no text; its reason is \"%.60s\"",
                     reason);
}
