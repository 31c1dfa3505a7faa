#include "worker/gateway/exchange.h"

#include "worker/gateway/call.h"
#include "worker/gateway/headers.h"
#include "worker/gateway/playback.h"
#include "worker/gateway/screen.h"
#include "worker/gateway/service.h"
#include "worker/gateway/sluice.h"

struct Exchange {
    Task task;
    CallListener client;
    Arena *arena;
    Step step;
    Entry entry;
    const Performer *performer;
    void *performance; /* NULL until the trace has room for the request */
    Sluice *sluice;    /* NULL unless deny patterns cover the reply */
    unsigned status;   /* that the job was given */
    CallFailure block;
    bool client_is_full, is_paused, is_abandoned, is_done;
};

static void give_head(void *context, unsigned status, const HttpHeader *headers)
{
    Exchange *exchange = context;
    exchange->status = status;
    headers = headers_with_date(exchange->arena, headers);
    entry_head(&exchange->entry, status, headers);
    if (!exchange->is_abandoned)
        exchange->client.head(exchange->client.context, status, headers);
}

static bool give_data(void *context, const void *data, size_t size)
{
    Exchange *exchange = context;
    entry_data(&exchange->entry, data, size);
    if (!exchange->is_abandoned)
        exchange->client_is_full = !exchange->client.data(exchange->client.context, data, size);
    return true;
}

static bool has_room(const Exchange *exchange)
{
    return (!exchange->client_is_full || exchange->is_abandoned || exchange->block.status) &&
           recorder_has_room(exchange->entry.recorder);
}

static void note_block(Exchange *exchange, const char *start, const Error *err)
{
    char *message = arena_printf(exchange->arena, "%s%s", start, err->message);
    exchange->block = (CallFailure){403, "denied", message};
}

static void remark(const Exchange *exchange, const char *sentence)
{
    recorder_remark(exchange->entry.recorder, exchange->entry.number, sentence);
}

static void on_head(void *context, unsigned status, const HttpHeader *headers)
{
    Exchange *exchange = context;
    Patterns *patterns = exchange->task.gate->patterns;
    if (patterns_cover(patterns, PLACE(REPLIES)))
        exchange->sluice = sluice_new(patterns, status, headers,
                                      (CallListener){give_head, give_data, .context = exchange});
    else
        give_head(exchange, status, headers);
}

static bool on_data(void *context, const void *data, size_t size)
{
    Exchange *exchange = context;
    Error err;
    if (!exchange->sluice) {
        give_data(exchange, data, size);
    } else if (!exchange->block.status && !sluice_write(exchange->sluice, data, size, &err)) {
        note_block(exchange, SLUICE_BLOCKED, &err);
        exchange->performer->abandon(exchange->performance, CALL_PATIENCE_US);
    }
    bool goes_on = has_room(exchange);
    exchange->is_paused |= !goes_on;
    return goes_on;
}

static const CallFailure *close_sluice(Exchange *exchange, const CallFailure *failure)
{
    Error err;
    if (!exchange->block.status && !sluice_finish(exchange->sluice, !failure, &err))
        note_block(exchange, SLUICE_BLOCKED, &err);
    if (exchange->block.status)
        remark(exchange, exchange->block.message);
    else if (sluice_has_masked(exchange->sluice))
        remark(exchange, "a deny pattern has masked part of the reply");
    return exchange->block.status ? &exchange->block : failure;
}

static void record_refusal(Exchange *exchange, const CallFailure *failure)
{
    const HttpHeader headers[] = {
        {ENTRY_REFUSAL_HEADER, failure->code},
        {failure->transient ? NULL : "x-should-retry", "false"},
        {NULL},
    };
    exchange->status = failure->status;
    entry_head(&exchange->entry, failure->status, headers);
}

static void on_done(void *context, const CallFailure *failure)
{
    Exchange *exchange = context;
    if (exchange->sluice)
        failure = close_sluice(exchange, failure);
    if (failure && !exchange->status && !exchange->is_abandoned)
        record_refusal(exchange, failure);
    entry_end(&exchange->entry, failure ? failure->message : NULL);
    recap_call(exchange->task.gate->recap, exchange->task.traced, &exchange->entry,
               exchange->status);
    exchange->is_done = true;
    exchange->client.done(exchange->client.context, failure);
}

static CallRequest hide_secrets(const Exchange *exchange, CallRequest request)
{
    const MaskSet *masks = exchange->task.gate->masks;
    g_autoptr(GString) body = g_string_new(NULL);
    mask_append(masks, request.body.data, request.body.len, true, body);
    request.body = (Bytes){body->len, arena_copy(exchange->arena, body->str, body->len)};
    request.target = mask_text(masks, exchange->arena, request.target);
    return request;
}

/* If a pattern has masked part of a secret, the rest would no longer be known for one. */
static bool check_secrets_whole(Exchange *exchange, const Route *route, CallRequest given,
                                Error *err)
{
    CallRequest *screened = &exchange->task.request;
    CallRequest shown = hide_secrets(exchange, *screened);
    CallRequest safe = hide_secrets(exchange, given);
    bool has_masked;
    if (screen_request(exchange->task.gate->patterns, route, exchange->arena, &safe, &has_masked,
                       err) &&
        g_str_equal(safe.target, shown.target) && safe.body.len == shown.body.len &&
        memcmp(safe.body.data, shown.body.data, safe.body.len) == 0)
        return true;
    screened->target = "";
    screened->body = (Bytes){0};
    return error_set(err, ERROR_FORBIDDEN, "a deny pattern matches part of a secret");
}

/* Returns a remark for the trace, or NULL. */
static const char *screen(Exchange *exchange)
{
    Task *task = &exchange->task;
    bool has_masked;
    Error err;
    if (!patterns_cover(task->gate->patterns, PLACE(REQUESTS)))
        return NULL;
    const Route *route = routes_find(task->gate->routes, task->request.route);
    CallRequest given = task->request;
    if (screen_request(task->gate->patterns, route, exchange->arena, &task->request, &has_masked,
                       &err) &&
        (!has_masked || task->gate->spec->n_secrets == 0 ||
         check_secrets_whole(exchange, route, given, &err)))
        return has_masked ? "a deny pattern has masked part of the request" : NULL;
    note_block(exchange, "the request is blocked: ", &err);
    task->refusal = arena_copy(exchange->arena, &exchange->block, sizeof exchange->block);
    exchange->block = (CallFailure){0};
    return task->refusal->message;
}

static void begin(Exchange *exchange)
{
    Task *task = &exchange->task;
    Gate *gate = task->gate;
    exchange->entry.number = ++gate->last_exchange;
    const char *screened = screen(exchange);
    task->traced =
        entry_describe(exchange->arena, &task->request, gate->masks, gate->spec->n_secrets > 0);
    exchange->performer = gate->replay                                  ? &playback_performer
                          : g_str_equal(task->request.route, OWN_ROUTE) ? &service_performer
                                                                        : &call_performer;
    exchange->performance = exchange->performer->start(task);
    entry_request(&exchange->entry, task->traced);
    if (screened)
        remark(exchange, screened);
}

static bool may_begin(const Gate *gate)
{
    return recorder_has_room(gate->recorder) && (!gate->replay || replay_recording(gate->replay));
}

static void resume_if_due(Exchange *exchange)
{
    if (!exchange->is_paused || !has_room(exchange))
        return;
    exchange->is_paused = false;
    if (exchange->performer->resume)
        exchange->performer->resume(exchange->performance);
}

static void on_step(void *context)
{
    Exchange *exchange = context;
    if (exchange->is_done)
        return;
    if (exchange->performance) {
        resume_if_due(exchange);
    } else if (exchange->is_abandoned) {
        exchange->is_done = true;
        exchange->client.done(exchange->client.context, &failure_given_up);
    } else if (may_begin(exchange->task.gate)) {
        begin(exchange);
    }
}

static CallRequest copy_request(Arena *arena, const CallRequest *request)
{
    return (CallRequest){arena_strdup(arena, request->route), arena_strdup(arena, request->method),
                         arena_strdup(arena, request->target),
                         headers_copy(arena, request->headers), request->body};
}

Exchange *exchange_start(Gate *gate, const CallRequest *request, CallListener listener)
{
    Exchange *exchange = g_new(Exchange, 1);
    Arena *arena = arena_new();
    *exchange = (Exchange){{gate, copy_request(arena, request), .entry = &exchange->entry,
                            .listener = {on_head, on_data, on_done, exchange}},
                           listener,
                           arena,
                           .entry = {gate->recorder}};
    step_init(&exchange->step, gate, on_step, exchange);
    if (may_begin(gate))
        begin(exchange);
    return exchange;
}

void exchange_free(Exchange *exchange)
{
    if (!exchange)
        return;
    exchange->is_abandoned = true;
    if (exchange->performance)
        exchange->performer->free(exchange->performance);
    step_clear(&exchange->step);
    sluice_free(exchange->sluice);
    arena_free(exchange->arena);
    g_free(exchange);
}

void exchange_resume(Exchange *exchange)
{
    exchange->client_is_full = false;
    resume_if_due(exchange);
}

void exchange_abandon(Exchange *exchange, int64_t patience_us)
{
    if (exchange->performance && !exchange->is_abandoned && !exchange->is_done)
        remark(exchange, ENTRY_HANG_UP);
    exchange->is_abandoned = true;
    if (exchange->performance)
        exchange->performer->abandon(exchange->performance, patience_us);
    step_soon(&exchange->step);
}
