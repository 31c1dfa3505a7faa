#include "worker/gateway/front.h"

#include <event2/buffer.h>
#include <event2/keyvalq_struct.h>
#include <unistd.h>

#include "proto/mapping/tree.h"
#include "proto/rules/route.h"
#include "worker/gateway/exchange.h"
#include "worker/meter/meter.h"

#define REQUEST_BYTES (64 * MIB)

static const HttpLoad most_of_an_attempt = {256, 2 * REQUEST_BYTES};

struct Front {
    Gate *gate;
    int listener;
    Step loading; /* while connections wait for a replay's recording */
    HttpServer *server;
    Proxy *proxy;
    GQueue visits;
    bool closed;
};

/* An HTTP request, and the exchange that answers it. */
typedef struct {
    GList node;
    Front *front;
    HttpExchange *exchange;
    char *route;
    Exchange *call;
    bool replying;
} Visit;

static void add_header(HttpExchange *exchange, const char *name, const char *value)
{
    struct evhttp_request *request = http_exchange_request(exchange);
    if (request)
        evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
}

static char *plain_error_body(const CallFailure *failure)
{
    g_autoptr(json_object) error = json_object_new_object();
    json_object_object_add(error, "code", json_object_new_string(failure->code));
    json_object_object_add(error, "message", json_object_new_string(failure->message));
    return g_strdup_printf("{\"error\":%s}\n", tree_text(error));
}

/* In the shape that the route's clients show to their users. `route` may be NULL. */
static void refuse(HttpExchange *exchange, const Route *route, const CallFailure *failure)
{
    bool is_git = route && route->config->api == API(GIT);
    g_autofree char *body =
        is_git ? g_strconcat(failure->message, "\n", NULL)
        : route && route_is_metered(route->config)
            ? meter_error_body(route->config, failure->status, failure->code, failure->message)
            : plain_error_body(failure);
    if (!failure->transient)
        add_header(exchange, "x-should-retry", "false");
    http_reply_text(exchange, failure->status, is_git ? "text/plain" : JSON_TYPE, body);
}

static void on_head(void *context, unsigned status, const HttpHeader *headers)
{
    Visit *visit = context;
    for (; headers->name; headers++)
        add_header(visit->exchange, headers->name, headers->value);
    http_reply_start(visit->exchange, status);
    visit->replying = true;
}

static bool on_data(void *context, const void *data, size_t size)
{
    return http_reply_write(((Visit *)context)->exchange, data, size);
}

static void on_done(void *context, const CallFailure *failure)
{
    Visit *visit = context;
    if (!failure)
        http_reply_end(visit->exchange);
    else if (visit->replying)
        http_reply_break(visit->exchange);
    else
        refuse(visit->exchange, routes_find(visit->front->gate->routes, visit->route), failure);
    g_queue_unlink(&visit->front->visits, &visit->node);
    exchange_free(visit->call);
    g_free(visit->route);
    g_free(visit);
}

static void on_drained(void *context)
{
    exchange_resume(((Visit *)context)->call);
}

static void on_hung_up(void *context)
{
    exchange_abandon(((Visit *)context)->call, CALL_PATIENCE_US);
}

/* `uri` starts with the route's name. */
static void start_visit(Front *front, HttpExchange *exchange, const char *uri)
{
    g_autoptr(GArray) headers = g_array_new(true, true, sizeof(HttpHeader));
    const struct evkeyvalq *given =
        evhttp_request_get_input_headers(http_exchange_request(exchange));
    for (const struct evkeyval *header = given->tqh_first; header; header = header->next.tqe_next)
        g_array_append_vals(headers, &(HttpHeader){header->key, header->value}, 1);

    Visit *visit = g_new(Visit, 1);
    size_t name_length = strcspn(uri, "/?");
    *visit = (Visit){{visit}, front, exchange, g_strndup(uri, name_length)};
    g_queue_push_tail_link(&front->visits, &visit->node);
    struct evbuffer *body = http_exchange_body(exchange);
    CallRequest request = {visit->route,
                           http_exchange_method(exchange),
                           uri + name_length,
                           (HttpHeader *)headers->data,
                           {evbuffer_get_length(body), evbuffer_pullup(body, -1)}};
    visit->call =
        exchange_start(front->gate, &request, (CallListener){on_head, on_data, on_done, visit});
    http_exchange_watch(exchange, (HttpWatch){on_drained, on_hung_up, visit});
}

static void serve(void *context, HttpExchange *exchange)
{
    Front *front = context;
    struct evhttp_request *request = http_exchange_request(exchange);
    const char *uri = evhttp_request_get_uri(request);
    /* From a client that sends everything to its proxy. */
    bool is_ours = g_str_has_prefix(uri, GATEWAY_URL "/");
    uri += is_ours ? strlen(GATEWAY_URL) : 0;

    if (front->closed)
        refuse(exchange, NULL, &(CallFailure){503, "unavailable", "the job has ended"});
    else if (!is_ours && proxy_wants(request))
        proxy_serve(front->proxy, http_exchange_surrender(exchange));
    else if (uri[0] != '/' || !uri[1])
        start_visit(front, exchange, OWN_ROUTE "/");
    else
        start_visit(front, exchange, uri + 1);
}

static void open_up(Front *front)
{
    Gate *gate = front->gate;
    Gateway *gateway = gate->gateway;
    front->proxy =
        proxy_new(gateway->proxies,
                  (ProxyOptions){gateway->base, gateway->link, gate->lease, gate->masks, gate->tell,
                                 gate->context, gate->recorder, &gate->petitioner, gate->replay});
    front->server = http_server_new(
        gateway->base, front->listener,
        (HttpServerConfig){REQUEST_BYTES, most_of_an_attempt, &gateway->commons, serve, front});
}

static void on_loading(void *context)
{
    Front *front = context;
    if (!replay_recording(front->gate->replay))
        return;
    step_clear(&front->loading);
    open_up(front);
}

Front *front_new(Gate *gate, int listener)
{
    Front *front = g_new(Front, 1);
    *front = (Front){gate, listener};
    if (gate->replay && !replay_recording(gate->replay))
        step_init(&front->loading, gate, on_loading, front);
    else
        open_up(front);
    return front;
}

void front_close(Front *front, int64_t patience_us)
{
    front->closed = true;
    g_clear_pointer(&front->proxy, proxy_free);
    for (GList *node = front->visits.head; node; node = node->next)
        exchange_abandon(((Visit *)node->data)->call, patience_us);
}

void front_free(Front *front)
{
    if (!front)
        return;
    static const CallFailure ended = {503, "unavailable", "the job has ended"};
    front_close(front, 0);
    for (GList *node = front->visits.head, *next; node; node = next) {
        next = node->next;
        on_done(node->data, &ended);
    }
    if (front->loading.event) {
        step_clear(&front->loading);
        close(front->listener);
    }
    http_server_free(front->server);
    g_free(front);
}
