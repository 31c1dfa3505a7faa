#include "worker/gateway/outgoing.h"

#include "common/base/units.h"
#include "proto/rules/bounds.h"
#include "proto/rules/route.h"
#include "worker/gateway/headers.h"
#include "worker/gateway/override.h"
#include "worker/trace/digest.h"

#define COUNT_TIMEOUT_US (30 * SECOND_US)

static const char *const reading[] = {"GET", "HEAD", "OPTIONS", NULL};
/* TRACE and TRACK send the request back, secret and all. */
static const char *const refused[] = {"TRACE", "TRACK", "CONNECT", NULL};

static bool start_meter(Outgoing *outgoing, const Paddock__Route *route, Error *err)
{
    Target *target = &outgoing->target;
    target->path = meter_path(route, target->path);
    MeterRequest request = {route,         outgoing->method,  target->path,
                            target->query, outgoing->headers, outgoing->body};
    if (!meter_call_new(&request, &outgoing->meter, err))
        return false;
    target->query = meter_call_query(outgoing->meter);
    return true;
}

bool outgoing_init(Outgoing *outgoing, const Route *route, const CallRequest *request, Error *err)
{
    Arena *arena = outgoing->arena = arena_new();
    char *method = arena_strdup(arena, request->method);
    for (char *at = method; *at; at++)
        *at = g_ascii_toupper(*at);
    outgoing->method = method;
    outgoing->body = request->body;
    outgoing->writes = !g_strv_contains(reading, method);
    if (g_strv_contains(refused, method))
        return error_set(err, ERROR_FORBIDDEN, "a route does not carry %s", method);
    if (!target_parse(arena, request->target, &outgoing->target, err) ||
        !headers_for_request(arena, route, request->headers, &outgoing->headers, err) ||
        !override_check(request, err))
        return false;
    if (route->config->api == API(GIT))
        return target_check_git(&outgoing->target, method, &outgoing->writes, err);
    return !route_is_metered(route->config) || start_meter(outgoing, route->config, err);
}

void outgoing_clear(Outgoing *outgoing)
{
    g_clear_pointer(&outgoing->meter, meter_call_free);
    g_clear_pointer(&outgoing->rewritten, g_bytes_unref);
    g_clear_pointer(&outgoing->arena, arena_free);
}

void outgoing_describe(const Outgoing *outgoing, const MaskSet *masks, Arena *arena,
                       Paddock__CallOpen *open)
{
    open->method = mask_text(masks, arena, outgoing->method);
    open->path = mask_text(masks, arena, outgoing->target.path ?: "");
    if (outgoing->target.path && !g_str_equal(open->path, outgoing->target.path))
        open->unmasked_path = arena_strdup(arena, outgoing->target.path);
    open->writes = outgoing->writes;
    if (outgoing->meter)
        meter_call_describe(outgoing->meter, arena, open);
    if (open->bounds)
        open->bounds->model = mask_text(masks, arena, open->bounds->model);
}

static char *join_url(Arena *arena, const Route *route, Target target)
{
    const char *url = route->config->url;
    int url_length = (int)strlen(url) - (*target.path && g_str_has_suffix(url, "/"));
    return arena_printf(arena, "%.*s%s%s%s", url_length, url, target.path, *target.query ? "?" : "",
                        target.query);
}

static char *show_header(const MaskSet *masks, Arena *arena, const char *line)
{
    g_autofree char *valid = g_utf8_make_valid(mask_text(masks, arena, line), -1);
    return arena_strdup(arena, valid);
}

static void add_if_masked(Digest *digest, const char *text, const char *shown)
{
    if (!g_str_equal(text, shown))
        digest_add(digest, text, strlen(text) + 1);
}

Paddock__Proposal *outgoing_propose(const Outgoing *outgoing, const Route *route,
                                    const MaskSet *masks, Arena *arena)
{
    Paddock__Proposal *proposal = message_new(arena, proposal);
    proposal->route = (char *)route->name;
    proposal->method = (char *)outgoing->method;
    const char *url = join_url(arena, route, outgoing->target);
    proposal->url = mask_text(masks, arena, url);
    Digest digest;
    digest_start(&digest);
    digest_add(&digest, url, strlen(url) + 1);
    for (const char **line = outgoing->headers; *line; line++) {
        char *shown = show_header(masks, arena, *line);
        add_if_masked(&digest, *line, shown);
        message_append(arena, proposal, headers, shown);
    }
    proposal->body = outgoing->body;
    if (outgoing->body.len > PROPOSAL_BYTES)
        return proposal;
    digest_add(&digest, outgoing->body.data, outgoing->body.len);
    proposal->fingerprint = arena_strdup(arena, digest_finish(&digest).text);
    g_autoptr(GString) body = g_string_new(NULL);
    mask_append(masks, outgoing->body.data, outgoing->body.len, true, body);
    proposal->body = (Bytes){body->len, arena_copy(arena, body->str, body->len)};
    return proposal;
}

HttpHeader *outgoing_approved_headers(const Outgoing *outgoing, const Paddock__Proposal *approved,
                                      const MaskSet *masks, Arena *arena)
{
    char **lines = arena_copy(arena, approved->headers, approved->n_headers * sizeof(char *));
    for (const char **own = outgoing->headers; *own; own++) {
        const char *shown = show_header(masks, arena, *own);
        for (size_t i = 0; i < approved->n_headers; i++)
            if (g_str_equal(shown, approved->headers[i]))
                lines[i] = (char *)*own;
    }
    return headers_parse(arena, lines, approved->n_headers);
}

static const char **list_headers(const Outgoing *outgoing, const Route *route)
{
    const char **lines =
        arena_array(outgoing->arena, const char *, g_strv_length((char **)outgoing->headers) + 3);
    const char **next = lines;
    for (const char **line = outgoing->headers; *line; line++)
        if (!outgoing->rewritten || (g_ascii_strncasecmp(*line, "Content-", strlen("Content-"))))
            *next++ = *line;
    if (outgoing->rewritten)
        *next++ = "Content-Type: application/json";
    *next = route->key_line;
    return lines;
}

/* Takes over `rewritten`, which replaces the job's body unless it is NULL. */
static HttpRequest build(Outgoing *outgoing, const Route *route, Target target, GBytes *rewritten)
{
    g_clear_pointer(&outgoing->rewritten, g_bytes_unref);
    outgoing->rewritten = rewritten;
    HttpRequest request = {
        .method = outgoing->method,
        .url = join_url(outgoing->arena, route, target),
        .ca = route->config->ca,
        .headers = list_headers(outgoing, route),
        .body = outgoing->body.data,
        .body_size = outgoing->body.len,
    };
    if (rewritten)
        request.body = g_bytes_get_data(rewritten, &request.body_size);
    return request;
}

HttpRequest outgoing_granted(Outgoing *outgoing, const Route *route,
                             const Paddock__CallGrant *grant)
{
    return build(outgoing, route, outgoing->target,
                 outgoing->meter ? meter_call_body(outgoing->meter, grant) : NULL);
}

HttpRequest outgoing_count(Outgoing *outgoing, const Route *route)
{
    Target target = {.query = ""};
    GBytes *body = meter_count_request(outgoing->meter, &target.path);
    HttpRequest request = build(outgoing, route, target, body);
    request.timeout_us = COUNT_TIMEOUT_US;
    return request;
}
