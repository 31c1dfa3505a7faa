#include "worker/attempt/errand.h"

#include "proto/rules/bounds.h"
#include "proto/rules/route.h"
#include "worker/attempt/backoff.h"
#include "worker/attempt/ending.h"
#include "worker/gateway/exchange.h"
#include "worker/meter/meter.h"

#define REASON(name) PADDOCK__ENDING__REASON__##name
#define STREAM(name) PADDOCK__LOG_PIECE__STREAM__##name
#define ANSWER_BYTES (16 * MIB)
#define ERROR_BODY_BYTES (256 * KIB)

/* What one try has brought so far. */
typedef struct {
    unsigned status;
    char *request_id;
    bool may_retry;
    int64_t asked_delay_us;
    GString *body; /* unless it goes straight to stdout */
} Try;

struct Errand {
    Gate *gate;
    Transcript *transcript;
    const Paddock__JobSpec *spec;
    Arena *arena;
    CallRequest request;
    Paddock__Route *route;
    Exchange *call;
    unsigned tries;
    Try latest;
    struct event *next_try, *wall_limit;
    Permit permit;
    int64_t ran_us, since_us; /* its wall time at that moment */
    Paddock__Ending *ending;
};

int64_t errand_wall_us(const Errand *errand)
{
    if (errand->ending)
        return errand->ran_us;
    int64_t until_us = MIN(g_get_monotonic_time(), errand->permit.deadline_us);
    return MIN(errand->ran_us + MAX(until_us - errand->since_us, 0), errand->permit.allowance_us);
}

static int64_t wall_left_us(const Errand *errand)
{
    return errand->spec->limits->wall->micros - errand_wall_us(errand);
}

static void set_timer(struct event *timer, int64_t delay_us)
{
    delay_us = MAX(delay_us, 0);
    event_add(timer, &(struct timeval){delay_us / SECOND_US, delay_us % SECOND_US});
}

static void end(Errand *errand, Paddock__Ending__Reason reason, const char *message)
{
    errand->ran_us = errand_wall_us(errand);
    errand->ending = message_new(errand->arena, ending);
    errand->ending->reason = reason;
    ending_remark(errand->arena, errand->ending, message);
    event_del(errand->next_try);
    event_del(errand->wall_limit);
    event_active(errand->gate->wake, 0, 0);
}

static void exit_with(Errand *errand, int code, const char *message)
{
    if (message && errand->tries > 1)
        message = arena_printf(errand->arena, "%s, after %u tries", message, errand->tries);
    end(errand, REASON(EXIT), message);
    errand->ending->exit_code = message_count(errand->arena, code);
}

static bool is_success(unsigned status)
{
    return status >= 200 && status < 300;
}

static void on_head(void *context, unsigned status, const HttpHeader *headers)
{
    Errand *errand = context;
    Try *latest = &errand->latest;
    const char *id =
        http_header_find(headers, "x-request-id") ?: http_header_find(headers, "request-id");
    if (id && g_str_is_ascii(id) && strlen(id) <= TAG_BYTES)
        latest->request_id = (char *)mask_text(errand->gate->masks, errand->arena, id);
    latest->status = status;
    latest->may_retry = backoff_applies(status, headers);
    latest->asked_delay_us = backoff_asked_us(headers, g_get_real_time());
}

static bool on_data(void *context, const void *data, size_t size)
{
    Errand *errand = context;
    bool succeeds = is_success(errand->latest.status);
    if (succeeds && errand->spec->request)
        return transcript_write(errand->transcript, STREAM(STDOUT), data, size);
    GString *body = errand->latest.body;
    size_t room = (succeeds ? ANSWER_BYTES : ERROR_BODY_BYTES) - body->len;
    g_string_append_len(body, data, (gssize)MIN(size, room));
    return true;
}

static void exit_with_body(Errand *errand, const char *message)
{
    const GString *body = errand->latest.body;
    if (body->len > 0)
        transcript_write(errand->transcript, STREAM(STDERR), body->str, body->len);
    exit_with(errand, 1, message);
}

/* As it is printed. If that is withheld, the job fails, and its conversation gets no turn. */
static void keep_answer(Errand *errand, const GString *answer)
{
    Gate *gate = errand->gate;
    g_autoptr(GString) masked = g_string_new(NULL);
    mask_append(gate->masks, answer->str, answer->len, true, masked);
    Bytes shown;
    Error blocked;
    if (!patterns_apply(gate->patterns, PLACE(OUTPUT), errand->arena,
                        (Bytes){masked->len, (uint8_t *)masked->str}, &shown, &blocked))
        return;
    g_autofree char *valid = g_utf8_make_valid((char *)shown.data, (gssize)shown.len);
    gate->answer = arena_strdup(gate->arena, valid);
}

static void print_answer(Errand *errand)
{
    const GString *body = errand->latest.body;
    g_autoptr(GString) answer = g_string_new(NULL);
    Error err;
    if (!meter_prompt_answer(errand->route, (Bytes){body->len, (uint8_t *)body->str}, answer,
                             &err)) {
        exit_with_body(errand, mask_text(errand->gate->masks, errand->arena, err.message));
        return;
    }
    transcript_write(errand->transcript, STREAM(STDOUT), answer->str, answer->len);
    if (*errand->spec->conversation)
        keep_answer(errand, answer);
    exit_with(errand, 0, NULL);
}

static void end_with_reply(Errand *errand)
{
    if (!is_success(errand->latest.status))
        exit_with_body(errand, arena_printf(errand->arena, "route %s answered with status %u",
                                            errand->request.route, errand->latest.status));
    else if (errand->spec->request)
        exit_with(errand, 0, NULL);
    else
        print_answer(errand);
    errand->ending->response = message_new(errand->arena, route_response);
    errand->ending->response->status = errand->latest.status;
    errand->ending->response->request_id = errand->latest.request_id ?: "";
}

static void end_with_failure(Errand *errand, const CallFailure *failure)
{
    int reason;
    Error unknown;
    if ((failure->status == 402 || failure->status == 403) &&
        message_enum_parse(&paddock__ending__reason__descriptor, failure->code, &reason, &unknown))
        end(errand, reason, failure->message);
    else
        exit_with(errand, 1, failure->message);
}

/* A successful reply that broke off has been paid for, and maybe printed, so it is final. */
static bool plan_retry(Errand *errand, const CallFailure *failure)
{
    const Try *latest = &errand->latest;
    bool may_retry = latest->status ? latest->may_retry : failure && failure->transient;
    int64_t delay_us = backoff_delay_us(errand->tries, latest->asked_delay_us, g_random_double());
    if (!may_retry || errand->tries == BACKOFF_TRIES || delay_us >= wall_left_us(errand))
        return false;
    set_timer(errand->next_try, delay_us);
    return true;
}

static void on_done(void *context, const CallFailure *failure)
{
    Errand *errand = context;
    if (!errand->ending && !plan_retry(errand, failure)) {
        if (failure)
            end_with_failure(errand, failure);
        else
            end_with_reply(errand);
    }
    g_clear_pointer(&errand->call, exchange_free);
}

static void on_next_try(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    Errand *errand = context;
    errand->tries++;
    errand->latest = (Try){.asked_delay_us = -1, .body = g_string_truncate(errand->latest.body, 0)};
    errand->call = exchange_start(errand->gate, &errand->request,
                                  (CallListener){on_head, on_data, on_done, errand});
}

void errand_stop(Errand *errand, Paddock__Ending__Reason reason)
{
    if (errand->call)
        exchange_abandon(errand->call, CALL_HURRY_US);
    if (!errand->ending)
        end(errand, reason, NULL);
}

/* While the clock stands still, the next renewal sets the timer again. */
static void on_wall_limit(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    Errand *errand = context;
    if (wall_left_us(errand) <= 0)
        errand_stop(errand, REASON(WALL_LIMIT));
    else if (g_get_monotonic_time() < errand->permit.deadline_us &&
             errand_wall_us(errand) < errand->permit.allowance_us)
        set_timer(errand->wall_limit, wall_left_us(errand));
}

void errand_renew(Errand *errand, Permit permit)
{
    if (errand->ending)
        return;
    errand->ran_us = errand_wall_us(errand);
    errand->since_us = g_get_monotonic_time();
    errand->permit = permit;
    set_timer(errand->wall_limit, wall_left_us(errand));
}

static void add_default(GArray *headers, const char *name, const char *value)
{
    if (!http_header_find((HttpHeader *)headers->data, name))
        g_array_append_vals(headers, &(HttpHeader){name, value}, 1);
}

static HttpHeader *list_headers(Errand *errand)
{
    const Paddock__RouteRequest *request = errand->spec->request;
    g_autoptr(GArray) headers = g_array_sized_new(true, true, sizeof(HttpHeader), 4);
    for (size_t i = 0; request && i < request->n_headers; i++)
        add_default(headers, request->headers[i]->key, request->headers[i]->value);
    add_default(headers, "User-Agent", "paddock/" PADDOCK_VERSION);
    if (errand->request.body.len > 0)
        add_default(headers, "Content-Type", "application/json");

    const char *const *line =
        route_is_metered(errand->route) ? meter_default_headers(errand->route) : NULL;
    for (; line && *line; line++) {
        size_t length = strcspn(*line, ":");
        add_default(headers, arena_copy(errand->arena, *line, length),
                    *line + length + strlen(": "));
    }
    return arena_copy(errand->arena, headers->data, (headers->len + 1) * sizeof(HttpHeader));
}

static void describe_prompt(Errand *errand)
{
    g_autofree char *path = NULL;
    const Gate *gate = errand->gate;
    Paddock__JobSpec spec = *errand->spec;
    if (*gate->corrections)
        spec.system = arena_printf(errand->arena, "%s%s%s", spec.system, *spec.system ? "\n\n" : "",
                                   gate->corrections);
    g_autoptr(GBytes) body =
        meter_prompt_request(errand->route, &spec, gate->turns, gate->turn_count, &path);
    size_t size;
    const void *data = g_bytes_get_data(body, &size);
    errand->request.method = "POST";
    errand->request.target = arena_strdup(errand->arena, path);
    errand->request.body = (Bytes){size, arena_copy(errand->arena, data, size)};
}

static void describe_request(Errand *errand, const Paddock__RouteRequest *request)
{
    errand->request.method = *request->method ? request->method : request->body ? "POST" : "GET";
    errand->request.target = request->path;
    if (request->body)
        errand->request.body = request->body->text;
}

Errand *errand_start(Gate *gate, Transcript *transcript, const Paddock__JobSpec *spec,
                     Permit permit)
{
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){gate,
                       transcript,
                       spec,
                       arena_new(),
                       {spec->routes[0]},
                       .latest.body = g_string_new(NULL),
                       .next_try = evtimer_new(gate->gateway->base, on_next_try, errand),
                       .wall_limit = evtimer_new(gate->gateway->base, on_wall_limit, errand)};
    errand_renew(errand, permit);

    const Route *route = routes_find(gate->routes, spec->routes[0]);
    if (!route || (!spec->request && !route_is_metered(route->config))) {
        end(errand, REASON(DENIED),
            route ? "a prompt needs a route with an api of openai, anthropic or gemini"
                  : "the job's route no longer exists");
        return errand;
    }
    errand->route = message_copy(errand->arena, &route->config->base);
    if (spec->request)
        describe_request(errand, spec->request);
    else
        describe_prompt(errand);
    errand->request.headers = list_headers(errand);
    set_timer(errand->next_try, 0);
    return errand;
}

void errand_free(Errand *errand)
{
    if (!errand)
        return;
    exchange_free(errand->call);
    event_free(errand->next_try);
    event_free(errand->wall_limit);
    g_string_free(errand->latest.body, true);
    arena_free(errand->arena);
    g_free(errand);
}

void errand_resume(Errand *errand)
{
    if (errand->call && transcript_has_room(errand->transcript))
        exchange_resume(errand->call);
}

const Paddock__Ending *errand_ending(const Errand *errand)
{
    return errand->ending;
}
