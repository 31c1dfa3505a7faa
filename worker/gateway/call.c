#include "worker/gateway/call.h"

#include <inttypes.h>

#include "proto/rules/names.h"

#define OUTCOME(name) PADDOCK__CALL_CLOSE__OUTCOME__##name
#define VERDICT(name) PADDOCK__CALL_GRANT__VERDICT__##name

enum {
    COUNT_REPLY_BYTES = 64 * KIB
};

typedef enum {
    CALL_QUEUED, /* for a seat and the permit */
    CALL_ASKING,
    CALL_ANSWERED, /* with GO or COUNT; waits for the permit */
    CALL_COUNTING,
    CALL_SENDING,
    CALL_OVER, /* `done` is due */
    CALL_DONE,
} CallState;

struct Call {
    Gate *gate;
    GList node;
    CallListener listener;
    CallState state;
    struct event *step;
    Arena *arena;
    Routes *routes; /* which `route` is among */
    const Route *route;
    Outgoing outgoing;
    Seat seat;
    uint32_t number; /* while the broker may have it open */
    Paddock__CallGrant *grant;
    bool uses_model;
    HttpTransfer *transfer;
    unsigned status;
    GByteArray *count_reply;
    Reply *reply;
    int64_t abandon_at_us; /* 0 while the reply is wanted */
    CallFailure failure;   /* if it has a status */
};

static void close_at_broker(Call *call)
{
    Gateway *gateway = call->gate->gateway;
    Paddock__CallClose close = PADDOCK__CALL_CLOSE__INIT;
    close.worker = link_identity(gateway->link);
    close.lease = call->gate->lease;
    close.call = call->number;
    if (call->state == CALL_SENDING) {
        bool sent = http_transfer_was_sent(call->transfer);
        close.outcome = call->status ? OUTCOME(ANSWERED)
                        : sent       ? OUTCOME(UNANSWERED)
                                     : OUTCOME(UNSENT);
        close.status = call->status;
        reply_finish(call->reply, call->failure.status == 0, call->arena, &close);
    }
    desk_close(gateway->desk, &close);
}

/* Not from within the transfer's `head` or `data`. */
static void conclude(Call *call)
{
    if (call->state == CALL_ASKING)
        link_forget(call->gate->gateway->link, call);
    if (call->number > 0)
        close_at_broker(call);
    g_clear_pointer(&call->transfer, http_transfer_free);
    desk_unseat(call->gate->gateway->desk, &call->seat);
    call->state = CALL_OVER;
    event_active(call->step, 0, 0);
}

/* The first failure is the one that counts. */
static void note_failure(Call *call, CallFailure failure)
{
    if (call->failure.status)
        return;
    call->failure = failure;
    call->failure.code = arena_strdup(call->arena, failure.code);
    call->failure.message = mask_text(call->gate->masks, call->arena, failure.message);
}

static void fail(Call *call, CallFailure failure)
{
    note_failure(call, failure);
    conclude(call);
}

static CallFailure route_failure(Call *call, const Error *err)
{
    const char *message = arena_printf(
        call->arena, "route %s: %s: %s", call->route->name,
        call->status ? "its reply broke off" : "no reply from its server", err->message);
    return (CallFailure){502, "unreachable", message, err->code == ERROR_UNAVAILABLE};
}

static HttpHeader show_shrinking(Call *call)
{
    Gate *gate = call->gate;
    if (!call->grant->shrunk)
        return (HttpHeader){0};
    char *cap = arena_printf(call->arena, "%" PRId64, call->grant->output_cap);
    if (!gate->told_of_shrinking)
        gate->tell(gate->context,
                   arena_printf(call->arena,
                                "a call's output was capped at %s tokens, to fit what is left of "
                                "the job's limits and its budgets; see $PADDOCK_GATEWAY/_/budget",
                                cap));
    gate->told_of_shrinking = true;
    return (HttpHeader){SHRUNK_HEADER, cap};
}

static bool on_head(void *context, unsigned status, const HttpHeader *headers)
{
    Call *call = context;
    call->status = status;
    /* Masking can change a body's length, so only a reply with none keeps the server's figure. */
    const char *length = http_header_find(headers, "Content-Length");
    HttpHeader extra =
        length && g_str_equal(call->outgoing.method, "HEAD")
            ? (HttpHeader){"Content-Length", mask_text(call->gate->masks, call->arena, length)}
            : show_shrinking(call);
    HttpHeader *passed;
    Error err;
    if (!reply_head(call->reply, call->arena, status, headers, extra, &passed, &err)) {
        note_failure(call, route_failure(call, &err));
        return false;
    }
    if (!call->abandon_at_us)
        call->listener.head(call->listener.context, status, passed);
    return true;
}

static bool on_data(void *context, const void *data, size_t size)
{
    return reply_write(((Call *)context)->reply, data, size);
}

static bool pass_on(void *context, const void *data, size_t size)
{
    Call *call = context;
    return call->abandon_at_us || call->listener.data(call->listener.context, data, size);
}

static void on_transferred(void *context, const Error *err)
{
    Call *call = context;
    if (err)
        note_failure(call, route_failure(call, err));
    conclude(call);
}

static bool on_count_head(void *context, unsigned status, const HttpHeader *headers)
{
    (void)headers;
    ((Call *)context)->status = status;
    return true;
}

static bool on_count_data(void *context, const void *data, size_t size)
{
    GByteArray *reply = ((Call *)context)->count_reply;
    g_byte_array_append(reply, data, MIN(size, COUNT_REPLY_BYTES - reply->len));
    return true;
}

static void on_counted(void *context, const Error *err)
{
    Call *call = context;
    /* With the crude bound, a job that has the money would be refused for good. */
    if ((err && err->code == ERROR_UNAVAILABLE) || call->status == 429 || call->status >= 500) {
        fail(call,
             (CallFailure){503, "unavailable",
                           "the provider could not count the input just now; try again", true});
        return;
    }
    meter_count_reply(call->outgoing.meter, err ? 0 : call->status,
                      (Bytes){call->count_reply->len, call->count_reply->data});
    g_clear_pointer(&call->transfer, http_transfer_free);
    call->status = 0;
    call->state = CALL_QUEUED;
    event_active(call->step, 0, 0);
}

static const CallFailure *find_fault(const Call *call, const Route *now)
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
    if (!now || !g_str_equal(now->config->url, call->route->config->url) ||
        now->config->api != call->route->config->api)
        return &changed;
    if (call->gate->routes->expires_at_us <= g_get_real_time())
        return &expired;
    return now->key_header && !now->key_line ? &unfit : NULL;
}

/* A call can wait for minutes, and must leave with the latest secret. */
static bool refresh_route(Call *call)
{
    const Route *now = routes_find(call->gate->routes, call->route->name);
    const CallFailure *fault = find_fault(call, now);
    if (fault) {
        fail(call, *fault);
        return false;
    }
    routes_unref(call->routes);
    call->routes = routes_ref(call->gate->routes);
    call->route = now;
    return true;
}

static void send_on(Call *call)
{
    if (!refresh_route(call))
        return;
    HttpRequest request;
    HttpReceiver receiver;
    if (call->grant->verdict == VERDICT(COUNT)) {
        call->state = CALL_COUNTING;
        call->count_reply = g_byte_array_new();
        request = outgoing_count(&call->outgoing, call->route);
        receiver = (HttpReceiver){on_count_head, on_count_data, on_counted, call};
    } else {
        call->state = CALL_SENDING;
        call->reply =
            reply_new(call->route, call->outgoing.meter, call->gate->masks, pass_on, call);
        request = outgoing_granted(&call->outgoing, call->route, call->grant);
        receiver = (HttpReceiver){on_head, on_data, on_transferred, call};
    }
    request.party = call->gate->tenant;
    call->transfer = http_transfer_start(call->gate->gateway->client, &request, receiver);
}

static void on_granted(void *caller, uint32_t tag, const void *reply, const Error *err)
{
    (void)tag;
    Call *call = caller;
    const Paddock__CallGrant *grant = reply;
    call->state = CALL_ANSWERED;
    if (err) {
        bool invalid = err->code == ERROR_INVALID;
        fail(call, (CallFailure){invalid ? 400 : 503, invalid ? "invalid_request" : "unavailable",
                                 err->message, !invalid});
        return;
    }
    if (grant->verdict != VERDICT(GO))
        call->number = 0;
    if (grant->verdict == VERDICT(REFUSED)) {
        fail(call, (CallFailure){grant->status, grant->code, grant->message, grant->status == 429});
        return;
    }
    if (grant->verdict != VERDICT(GO) && (!call->uses_model || call->count_reply)) {
        fail(call,
             (CallFailure){
                 503, "unavailable",
                 "the broker's answer makes no sense to this worker; are they of one version?"});
        return;
    }
    call->grant = message_copy(call->arena, &grant->base);
    event_active(call->step, 0, 0);
}

static void ask(Call *call)
{
    Gateway *gateway = call->gate->gateway;
    Paddock__CallOpen open = PADDOCK__CALL_OPEN__INIT;
    open.worker = link_identity(gateway->link);
    open.lease = call->gate->lease;
    open.call = call->number = ++call->gate->last_call;
    open.route = (char *)call->route->name;
    outgoing_describe(&call->outgoing, call->gate->masks, call->arena, &open);
    open.refusal = call->failure.status ? (char *)call->failure.code : "";
    call->uses_model = open.kind == PADDOCK__CALL_OPEN__KIND__MODEL;
    call->state = CALL_ASKING;
    desk_flush(gateway->desk);
    link_call(gateway->link, OP_CALL_OPEN, &open.base, on_granted, call, 0);
}

static void cut_off(Call *call)
{
    call->abandon_at_us = 1;
    fail(call, (CallFailure){503, "unavailable", "the call was given up"});
}

static void read_on_or_cut_off(Call *call)
{
    int64_t left_us = call->abandon_at_us - g_get_monotonic_time();
    if (left_us <= 0 || call->state != CALL_SENDING || !call->uses_model ||
        !http_transfer_was_sent(call->transfer)) {
        cut_off(call);
        return;
    }
    event_add(call->step, &(struct timeval){left_us / SECOND_US, left_us % SECOND_US});
    call_resume(call);
}

static void on_step(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    Call *call = context;
    if (call->state == CALL_OVER) {
        call->state = CALL_DONE;
        call->listener.done(call->listener.context, call->failure.status ? &call->failure : NULL);
    } else if (call->state != CALL_DONE && call->abandon_at_us) {
        read_on_or_cut_off(call);
    } else if (call->seat.state == SEAT_TAKEN && g_get_monotonic_time() < call->gate->deadline_us) {
        if (call->state == CALL_QUEUED)
            ask(call);
        else if (call->state == CALL_ANSWERED)
            send_on(call);
    }
}

/* A route that the job lacks is asked for all the same, so that the broker audits its refusal. */
static const Route *imagine_route(Arena *arena, const char *name)
{
    Route route = {arena_strdup(arena, name), message_new(arena, route)};
    return arena_copy(arena, &route, sizeof route);
}

static bool prepare(Call *call, const CallRequest *request, Error *err)
{
    bool is_name = name_check(request->route, err);
    call->route = routes_find(call->gate->routes, request->route);
    if (call->route)
        call->routes = routes_ref(call->gate->routes);
    else
        call->route = imagine_route(
            call->arena, is_name ? mask_text(call->gate->masks, call->arena, request->route) : "");
    return outgoing_init(&call->outgoing, call->route, request, err) &&
           (is_name || error_set(err, ERROR_INVALID,
                                 "a path starts with the name of one of the job's routes"));
}

Call *call_start(Gate *gate, const CallRequest *request, CallListener listener)
{
    Call *call = g_new(Call, 1);
    struct event *step = evtimer_new(gate->gateway->base, on_step, call);
    *call = (Call){
        gate, {step}, listener, CALL_QUEUED, step, arena_new(), .seat = {&gate->bench, step}};
    g_queue_push_tail_link(&gate->calls, &call->node);
    event_active(step, 0, 0);

    /* One that is refused here still asks, for its audit row, and then fails as noted. */
    Error err;
    if (!prepare(call, request, &err))
        note_failure(call, err.code == ERROR_FORBIDDEN
                               ? (CallFailure){403, "denied", err.message}
                               : (CallFailure){400, "invalid_request", err.message});
    desk_seat(gate->gateway->desk, &call->seat);
    return call;
}

void call_free(Call *call)
{
    if (!call)
        return;
    if (call->state < CALL_OVER)
        cut_off(call);
    g_queue_unlink(&call->gate->calls, &call->node);
    if (call->gate->calls.length == 0)
        event_active(call->gate->wake, 0, 0);
    event_free(call->step);
    reply_free(call->reply);
    g_clear_pointer(&call->count_reply, g_byte_array_unref);
    outgoing_clear(&call->outgoing);
    routes_unref(call->routes);
    arena_free(call->arena);
    g_free(call);
}

void call_resume(Call *call)
{
    if (call->transfer)
        http_transfer_resume(call->transfer);
}

void call_abandon(Call *call, int64_t patience_us)
{
    int64_t at_us = g_get_monotonic_time() + patience_us;
    call->abandon_at_us = call->abandon_at_us ? MIN(call->abandon_at_us, at_us) : at_us;
    event_active(call->step, 0, 0);
}
