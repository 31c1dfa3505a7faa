#include "worker/gateway/performer.h"

const CallFailure failure_given_up = {503, "unavailable", "the call was given up"};

CallFailure failure_of(const Error *err)
{
    static const CallFailure failures[ERROR_CODE_COUNT] = {
        [ERROR_INVALID] = {400, "invalid_request"},
        [ERROR_FORBIDDEN] = {403, "denied"},
        [ERROR_CONFLICT] = {409, "conflict"},
        [ERROR_LIMIT] = {429, "busy", .transient = true},
    };
    CallFailure failure = failures[err->code].status
                              ? failures[err->code]
                              : (CallFailure){503, "unavailable", .transient = true};
    failure.message = err->message;
    return failure;
}

const CallFailure *failure_of_route(const Routes *routes, const Route *was)
{
    static const CallFailure changed = {503, "unavailable", "the route has just changed; try again",
                                        true};
    static const CallFailure expired = {
        503, "unavailable",
        "the job's secrets have expired on this worker; check its clock and the broker's log",
        true};
    static const CallFailure unfit = {
        403, "denied",
        "the route's secret has a control character, and cannot go in a header; set it again"};
    const Route *now = routes_find(routes, was->name);
    if (!now || !g_str_equal(now->config->url, was->config->url) ||
        now->config->api != was->config->api)
        return &changed;
    if (routes->expires_at_us <= g_get_real_time())
        return &expired;
    return now->key_header && !now->key_line ? &unfit : NULL;
}

CallFailure failure_copy(Arena *arena, const MaskSet *masks, CallFailure failure)
{
    failure.code = arena_strdup(arena, failure.code);
    failure.message = mask_text(masks, arena, failure.message);
    return failure;
}

void task_reply(const Task *task, unsigned status, const HttpHeader *headers, const char *body)
{
    const CallListener *listener = &task->listener;
    listener->head(listener->context, status, headers);
    listener->data(listener->context, body, strlen(body));
}
