#include "worker/gateway/call.h"

#include <inttypes.h>

#include "proto/rules/names.h"
#include "worker/gateway/outgoing.h"

#define OUTCOME(name) PADDOCK__CALL_CLOSE__OUTCOME__##name
#define VERDICT(name) PADDOCK__CALL_GRANT__VERDICT__##name

enum {
    COUNT_REPLY_BYTES = 64 * KIB
};

typedef enum {
    CALL_QUEUED, /* for a seat and the permit */
    CALL_ASKING,
    CALL_AWAITING_APPROVAL,
    CALL_ANSWERED, /* with GO or COUNT; waits for the permit */
    CALL_COUNTING,
    CALL_SENDING,
    CALL_OVER, /* `done` is due */
    CALL_DONE,
} CallState;

typedef struct {
    const Task *task;
    Gate *gate;
    CallState state;
    Arena *arena;
    Step step;
    Routes *routes; /* which `route` is among */
    const Route *route;
    Outgoing outgoing;
    Seat seat;
    uint32_t number; /* while the broker may have it open */
    Petition *petition;
    char *approval;
    Paddock__CallGrant *grant;
    bool uses_model;
    HttpTransfer *transfer;
    unsigned status;
    GByteArray *count_reply;
    Reply *reply;
    int64_t abandon_at_us; /* 0 while the reply is wanted */
    CallFailure failure;   /* if it has a status */
} Call;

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
        call->task->entry->call = sent ? call->number : 0;
        reply_finish(call->reply, call->failure.status == 0, call->arena, &close);
    }
    desk_close(gateway->desk, &close);
}

/* Not from within the transfer's `head` or `data`. */
static void conclude(Call *call)
{
    if (call->state == CALL_ASKING)
        link_forget(call->gate->gateway->link, call);
    g_clear_pointer(&call->petition, petition_withdraw);
    if (call->number > 0)
        close_at_broker(call);
    g_clear_pointer(&call->transfer, http_transfer_free);
    desk_unseat(call->gate->gateway->desk, &call->seat);
    call->state = CALL_OVER;
    step_soon(&call->step);
}

/* The first failure is the one that counts. */
static void note_failure(Call *call, CallFailure failure)
{
    if (!call->failure.status)
        call->failure = failure_copy(call->arena, call->gate->masks, failure);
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
    call->task->listener.head(call->task->listener.context, status, passed);
    return true;
}

static bool on_data(void *context, const void *data, size_t size)
{
    return reply_write(((Call *)context)->reply, data, size);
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
    step_soon(&call->step);
}

/* A call can wait for minutes, and must leave with the latest secret. */
static bool refresh_route(Call *call)
{
    const CallFailure *fault = failure_of_route(call->gate->routes, call->route);
    if (fault) {
        fail(call, *fault);
        return false;
    }
    call->route = routes_find(call->gate->routes, call->route->name);
    routes_unref(call->routes);
    call->routes = routes_ref(call->gate->routes);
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
        call->reply = reply_new(call->route, call->outgoing.meter, call->gate->masks,
                                call->task->listener.data, call->task->listener.context);
        request = outgoing_granted(&call->outgoing, call->route, call->grant);
        receiver = (HttpReceiver){on_head, on_data, on_transferred, call};
    }
    request.party = call->gate->tenant;
    call->transfer = http_transfer_start(call->gate->gateway->client, &request, receiver);
}

/* A resend can have other headers, and the meter must read those that were approved. */
static bool adopt_approval(Call *call, const Paddock__Approval *approval, Error *err)
{
    if (!approval->proposal)
        return error_set(err, ERROR_INTERNAL, "the broker did not say what was approved");
    CallRequest request = call->task->request;
    request.headers = outgoing_approved_headers(&call->outgoing, approval->proposal,
                                                call->gate->masks, call->arena);
    call->approval = arena_strdup(call->arena, approval->id);
    g_clear_pointer(&call->count_reply, g_byte_array_unref);
    outgoing_clear(&call->outgoing);
    return outgoing_init(&call->outgoing, call->route, &request, err);
}

static void on_approval(void *context, const Paddock__Approval *approval,
                        const Paddock__Decision *refusal, const Error *err)
{
    Call *call = context;
    Error fault;
    call->petition = NULL;
    entry_decision(call->task->entry, refusal);
    if (err || !adopt_approval(call, approval, &fault)) {
        fail(call, failure_of(err ?: &fault));
        return;
    }
    call->state = CALL_QUEUED;
    desk_seat(call->gate->gateway->desk, &call->seat);
    step_soon(&call->step);
}

static void await_approval(Call *call, const Paddock__Decision *decision)
{
    if (!refresh_route(call))
        return;
    g_autoptr(Arena) arena = arena_new();
    Error err;
    desk_unseat(call->gate->gateway->desk, &call->seat);
    call->state = CALL_AWAITING_APPROVAL;
    if (!petition_start(&call->gate->petitioner,
                        outgoing_propose(&call->outgoing, call->route, call->gate->masks, arena),
                        decision, on_approval, call, &call->petition, &err))
        fail(call, err.code == ERROR_INVALID ? (CallFailure){403, "denied", err.message}
                                             : failure_of(&err));
}

static void pretend(Call *call)
{
    static const HttpHeader headers[] = {
        {"Content-Type", JSON_TYPE}, {DRY_RUN_HEADER, "true"}, {NULL}};
    call->task->entry->dry_run = true;
    task_reply(call->task, 200, headers, "{}");
    conclude(call);
}

static void on_granted(void *caller, uint32_t tag, const void *reply, const Error *err)
{
    (void)tag;
    Call *call = caller;
    const Paddock__CallGrant *grant = reply;
    call->state = CALL_ANSWERED;
    if (err) {
        fail(call, failure_of(err));
        return;
    }
    if (grant->verdict != VERDICT(COUNT))
        entry_decision(call->task->entry, grant->decision);
    if (grant->verdict != VERDICT(GO))
        call->number = 0;
    if (grant->verdict == VERDICT(REFUSED)) {
        call->gate->met_ceiling |= grant->status == 402;
        fail(call, (CallFailure){grant->status, grant->code, grant->message, grant->status == 429});
    } else if (grant->verdict == VERDICT(APPROVE) && grant->decision) {
        await_approval(call, grant->decision);
    } else if (grant->verdict == VERDICT(DRY_RUN)) {
        pretend(call);
    } else if (grant->verdict == VERDICT(GO) ||
               (grant->verdict == VERDICT(COUNT) && call->uses_model && !call->count_reply)) {
        call->grant = message_copy(call->arena, &grant->base);
        step_soon(&call->step);
    } else {
        fail(call,
             (CallFailure){
                 503, "unavailable",
                 "the broker's answer makes no sense to this worker; are they of one version?"});
    }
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
    open.refusal = call->task->refusal ? "deny_pattern" : (char *)call->failure.code;
    open.approval = call->approval;
    call->uses_model = open.kind == PADDOCK__CALL_OPEN__KIND__MODEL;
    call->state = CALL_ASKING;
    desk_flush(gateway->desk);
    link_call(gateway->link, OP_CALL_OPEN, &open.base, on_granted, call, 0);
}

static void read_on_or_cut_off(Call *call)
{
    int64_t left_us = call->abandon_at_us - g_get_monotonic_time();
    if (left_us <= 0 || call->state != CALL_SENDING || !call->uses_model ||
        !http_transfer_was_sent(call->transfer)) {
        fail(call, failure_given_up);
        return;
    }
    event_add(call->step.event, &(struct timeval){left_us / SECOND_US, left_us % SECOND_US});
}

static void on_step(void *context)
{
    Call *call = context;
    if (call->state == CALL_OVER) {
        call->state = CALL_DONE;
        call->task->listener.done(call->task->listener.context,
                                  call->failure.status ? &call->failure : NULL);
    } else if (call->state != CALL_DONE && call->abandon_at_us) {
        read_on_or_cut_off(call);
    } else if (gate_admits(call->gate, &call->seat)) {
        if (call->state == CALL_QUEUED)
            ask(call);
        else if (call->state == CALL_ANSWERED)
            send_on(call);
    }
}

/* A route that the job lacks is asked for all the same, so that the broker audits its refusal. */
static bool prepare(Call *call, const CallRequest *request, Error *err)
{
    bool is_name = name_check(request->route, err);
    call->route = routes_find(call->gate->routes, request->route);
    if (call->route)
        call->routes = routes_ref(call->gate->routes);
    else
        call->route = routes_imagine(
            call->arena, is_name ? mask_text(call->gate->masks, call->arena, request->route) : "");
    return outgoing_init(&call->outgoing, call->route, request, err) &&
           (is_name || error_set(err, ERROR_INVALID,
                                 "a path starts with the name of one of the job's routes"));
}

static void *start(const Task *task)
{
    Gate *gate = task->gate;
    Call *call = g_new(Call, 1);
    *call = (Call){task, gate, CALL_QUEUED, arena_new()};
    step_init(&call->step, gate, on_step, call);
    step_soon(&call->step);

    /* One that is refused here still asks, for its audit row, and then fails as noted. */
    Error err;
    if (task->refusal)
        note_failure(call, *task->refusal);
    if (!prepare(call, &task->request, &err))
        note_failure(call, err.code == ERROR_FORBIDDEN
                               ? (CallFailure){403, "denied", err.message}
                               : (CallFailure){400, "invalid_request", err.message});
    const char *model = call->outgoing.meter ? meter_call_model(call->outgoing.meter) : NULL;
    task->entry->model = model ? mask_text(gate->masks, call->arena, model) : NULL;
    call->seat = (Seat){&gate->bench, call->step.event};
    desk_seat(gate->gateway->desk, &call->seat);
    return call;
}

static void resume(void *performance)
{
    Call *call = performance;
    if (call->transfer)
        http_transfer_resume(call->transfer);
}

static void abandon(void *performance, int64_t patience_us)
{
    Call *call = performance;
    int64_t at_us = g_get_monotonic_time() + patience_us;
    call->abandon_at_us = call->abandon_at_us ? MIN(call->abandon_at_us, at_us) : at_us;
    step_soon(&call->step);
}

static void destroy(void *performance)
{
    Call *call = performance;
    if (call->state < CALL_OVER)
        fail(call, failure_given_up);
    step_clear(&call->step);
    reply_free(call->reply);
    g_clear_pointer(&call->count_reply, g_byte_array_unref);
    outgoing_clear(&call->outgoing);
    routes_unref(call->routes);
    arena_free(call->arena);
    g_free(call);
}

const Performer call_performer = {start, resume, abandon, destroy};
