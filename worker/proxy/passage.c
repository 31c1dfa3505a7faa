#include "worker/proxy/passage.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <unistd.h>

#include "worker/proxy/dial.h"
#include "worker/proxy/opening.h"
#include "worker/proxy/plain.h"
#include "worker/proxy/refusal.h"
#include "worker/proxy/relay.h"

/* A reserved name, which stands in the audit trail for one that cannot be shown there. */
static const Endpoint unnamed = {"invalid"};

struct Passage {
    const PassageOwner *owner;
    struct evhttp_connection *connection;
    int job_fd, server_fd;
    struct evbuffer *to_server, *to_job;
    Endpoint endpoint;
    bool is_tunnel, may_be_private, is_prepared, has_ended;
    Opening opening;
    RefusalStatus refusal; /* 0 unless the worker refuses, for `reason` */
    char *reason;
    Arena *arena;
    Paddock__Decision *decision; /* the latest */
    char *approval;
    Petition *petition;
    struct event *event; /* the job's hang-up while it waits for an approval; or a replay's turn */
    Lookup *lookup;
    Dial *dial;
    Relay *relay;
};

/* Aborts a connection and keeps its descriptor. A stream cut short must not pass for a whole one.
 */
static void reset(int fd)
{
    (void)connect(fd, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr));
}

static void mark_prepared(Passage *passage)
{
    if (!passage->is_prepared)
        passage->owner->prepared(passage->owner->context);
    passage->is_prepared = true;
}

static void end(Passage *passage)
{
    mark_prepared(passage);
    passage->has_ended = true;
    passage->owner->ended(passage->owner->context, passage);
}

/* `refusal` may be NULL. */
static void record(Passage *passage, const char *refusal)
{
    g_autofree char *authority = endpoint_format(&passage->endpoint);
    Paddock__TraceEvent__Connection connection = PADDOCK__TRACE_EVENT__CONNECTION__INIT;
    connection.host = authority;
    connection.refusal = (char *)refusal;
    connection.decision = passage->decision;
    Paddock__TraceEvent event = PADDOCK__TRACE_EVENT__INIT;
    event.connection = &connection;
    recorder_add(passage->owner->options.recorder, &event);
}

static void fail(Passage *passage, RefusalStatus status, const char *sentence)
{
    record(passage, sentence);
    passage->owner->failed(passage->owner->context, &passage->endpoint, sentence);
    if (opening_is_tls(passage->opening))
        refusal_send_tls(passage->job_fd);
    else
        refusal_send_http(passage->job_fd, status, sentence);
    end(passage);
}

static void fail_to_reach(Passage *passage, RefusalStatus status, const char *step,
                          const char *cause)
{
    g_autofree char *authority = endpoint_format(&passage->endpoint);
    g_autofree char *sentence = g_strdup_printf("cannot %s %s: %s", step, authority, cause);
    fail(passage, status, sentence);
}

static void set_refusal(Passage *passage, RefusalStatus status, const char *reason)
{
    passage->refusal = status;
    passage->reason = g_strdup(reason);
}

static void on_audited(void *caller, uint32_t tag, const void *reply, const Error *err)
{
    (void)tag, (void)reply, (void)err;
    Passage *passage = caller;
    g_autofree char *subject =
        passage->endpoint.port ? endpoint_format(&passage->endpoint) : g_strdup("a request");
    g_autofree char *sentence = g_strdup_printf("%s is refused: %s", subject, passage->reason);
    fail(passage, passage->refusal, sentence);
}

static void ask_broker(Passage *passage, LinkAnswer *answer)
{
    const ProxyOptions *options = &passage->owner->options;
    Paddock__HostOpen request = PADDOCK__HOST_OPEN__INIT;
    g_autofree char *host = g_ascii_strdown(passage->endpoint.host, -1);
    request.worker = link_identity(options->link);
    request.lease = options->lease;
    request.host = host;
    request.port = passage->endpoint.port;
    request.approval = passage->approval;
    if (passage->reason)
        request.refusal = passage->reason;
    link_call(options->link, OP_HOST_OPEN, &request.base, answer, passage, 0);
}

static void refuse(Passage *passage, const char *reason)
{
    set_refusal(passage, REFUSAL_FORBIDDEN, reason);
    ask_broker(passage, on_audited);
}

static GateVerdict judge_opening(void *context, struct evbuffer *held)
{
    Passage *passage = context;
    passage->opening =
        opening_judge(&passage->endpoint, evbuffer_pullup(held, -1), evbuffer_get_length(held));
    if (passage->opening == OPENING_INCOMPLETE)
        return GATE_WAIT;
    return passage->opening == OPENING_ACCEPTED ? GATE_OPEN : GATE_SHUT;
}

static GateVerdict judge_reply(void *context, struct evbuffer *held)
{
    static const GateVerdict verdicts[] = {
        [PLAIN_INCOMPLETE] = GATE_WAIT, [PLAIN_MALFORMED] = GATE_SHUT, [PLAIN_READY] = GATE_OPEN};
    (void)context;
    return verdicts[plain_rewrite_reply(held)];
}

static void on_relayed(void *context, RelayEnding ending)
{
    Passage *passage = context;
    if (ending != RELAY_CLOSED)
        reset(passage->server_fd);
    if (ending == RELAY_BROKEN)
        reset(passage->job_fd);

    if (ending != RELAY_SHUT)
        end(passage);
    else if (passage->is_tunnel)
        refuse(passage, opening_reason(passage->opening));
    else
        fail_to_reach(passage, REFUSAL_UNREACHABLE, "fetch from", "it sent no valid HTTP reply");
}

static void on_dialled(void *context, int fd, int failure)
{
    Passage *passage = context;
    g_clear_pointer(&passage->dial, dial_free);
    if (fd < 0) {
        fail_to_reach(passage, failure == ETIMEDOUT ? REFUSAL_TIMEOUT : REFUSAL_UNREACHABLE,
                      "connect to", g_strerror(failure));
        return;
    }
    passage->server_fd = fd;
    record(passage, NULL);
    RelaySide job = {passage->job_fd, passage->to_server};
    RelaySide server = {fd, passage->to_job};
    if (passage->is_tunnel) {
        evbuffer_add_printf(passage->to_job, "HTTP/1.1 200 Connection established\r\n\r\n");
        job.gate = judge_opening;
    } else {
        job.is_finished = true;
        server.gate = judge_reply;
    }
    passage->relay = relay_start(passage->owner->options.base, job, server, on_relayed, passage);
}

static void on_looked_up(void *context, const struct addrinfo *addresses, const char *failure)
{
    Passage *passage = context;
    passage->lookup = NULL;
    mark_prepared(passage);
    if (!addresses) {
        fail_to_reach(passage, REFUSAL_UNREACHABLE, "look up", failure);
        return;
    }
    passage->dial = dial_start(passage->owner->options.base, addresses, passage->may_be_private,
                               on_dialled, passage);
    if (!passage->dial)
        refuse(passage, "it has no public address; list a private one in `hosts` as address:port, "
                        "and ask for that");
}

static void fail_as_told(Passage *passage, const Error *err)
{
    fail(passage, err->code == ERROR_FORBIDDEN ? REFUSAL_FORBIDDEN : REFUSAL_BUSY, err->message);
}

static void on_decided(void *caller, uint32_t tag, const void *reply, const Error *err);

static void on_approval(void *context, const Paddock__Approval *approval,
                        const Paddock__Decision *refusal, const Error *err)
{
    Passage *passage = context;
    passage->petition = NULL;
    g_clear_pointer(&passage->event, event_free);
    if (refusal)
        passage->decision = message_copy(passage->arena, &refusal->base);
    if (err) {
        fail_as_told(passage, err);
        return;
    }
    passage->approval = arena_strdup(passage->arena, approval->id);
    ask_broker(passage, on_decided);
}

static void on_hung_up(evutil_socket_t fd, short what, void *passage)
{
    (void)fd, (void)what;
    end(passage);
}

static void await_approval(Passage *passage)
{
    const ProxyOptions *options = &passage->owner->options;
    g_autofree char *authority = endpoint_format(&passage->endpoint);
    g_autofree char *host = g_ascii_strdown(authority, -1);
    Paddock__Proposal proposal = PADDOCK__PROPOSAL__INIT;
    proposal.host = host;
    Error err;
    if (!petition_start(options->petitioner, &proposal, passage->decision, on_approval, passage,
                        &passage->petition, &err)) {
        fail_as_told(passage, &err);
        return;
    }
    record(passage, NULL);
    passage->event = event_new(options->base, passage->job_fd, EV_CLOSED, on_hung_up, passage);
    event_add(passage->event, NULL);
    mark_prepared(passage);
}

static void on_decided(void *caller, uint32_t tag, const void *reply, const Error *err)
{
    (void)tag;
    Passage *passage = caller;
    if (err) {
        fail_as_told(passage, err);
        return;
    }
    const Paddock__HostGrant *grant = reply;
    if (grant->decision)
        passage->decision = message_copy(passage->arena, &grant->decision->base);
    if (petition_is_needed(grant->decision)) {
        await_approval(passage);
        return;
    }
    passage->may_be_private = grant->may_be_private;
    passage->lookup =
        lookup_start(passage->owner->resolver, &passage->endpoint, on_looked_up, passage);
}

static bool holds_secret(const MaskSet *masks, const char *text)
{
    g_autoptr(Arena) arena = arena_new();
    return !g_str_equal(mask_text(masks, arena, text), text);
}

static bool parse_endpoint(Passage *passage, const char *uri)
{
    if (passage->is_tunnel)
        return endpoint_parse(uri, strlen(uri), 0, &passage->endpoint);
    const char *slashes = strstr(uri, "://");
    if (!slashes)
        return false;
    const char *start = slashes + strlen("://");
    const char *stop = start + strcspn(start, "/?#");
    const char *user_end = memrchr(start, '@', stop - start);
    start = user_end ? user_end + 1 : start;
    bool is_https = g_ascii_strncasecmp(uri, "https:", strlen("https:")) == 0;
    return endpoint_parse(start, stop - start, is_https ? ENDPOINT_HTTPS_PORT : ENDPOINT_HTTP_PORT,
                          &passage->endpoint);
}

static bool read_endpoint(Passage *passage, const char *uri, Error *err)
{
    if (!parse_endpoint(passage, uri))
        error_write(err, ERROR_INVALID,
                    "it has no valid host and port; write a name, or an address in its usual form");
    else if (holds_secret(passage->owner->options.masks, passage->endpoint.host))
        error_write(err, ERROR_FORBIDDEN,
                    "the host's name holds one of the job's secrets, and names are audited; give "
                    "the job that value in `env` if it is no secret");
    else
        return true;
    passage->endpoint = unnamed;
    return false;
}

static bool read_request(Passage *passage, struct evhttp_request *request, Error *err)
{
    if (!read_endpoint(passage, evhttp_request_get_uri(request), err))
        return false;
    if (!passage->is_tunnel)
        return plain_write_request(request, &passage->endpoint, passage->to_server, err);
    /* A client need not wait for the reply before it speaks. */
    struct bufferevent *socket = evhttp_connection_get_bufferevent(passage->connection);
    evbuffer_add_buffer(passage->to_server, bufferevent_get_input(socket));
    return true;
}

Passage *passage_new(const PassageOwner *owner, struct evhttp_request *request, bool is_busy)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    struct bufferevent *socket = evhttp_connection_get_bufferevent(connection);
    /* evhttp cannot hand a socket over, so its connection stays, deaf, until the passage ends. */
    bufferevent_setcb(socket, NULL, NULL, NULL, NULL);
    bufferevent_disable(socket, EV_READ | EV_WRITE);

    Passage *passage = g_new(Passage, 1);
    *passage = (Passage){
        .owner = owner,
        .connection = connection,
        .job_fd = bufferevent_getfd(socket),
        .server_fd = -1,
        .arena = arena_new(),
        .to_server = evbuffer_new(),
        .to_job = evbuffer_new(),
        .is_tunnel = evhttp_request_get_command(request) == EVHTTP_REQ_CONNECT,
    };
    Error err;
    if (!read_request(passage, request, &err))
        set_refusal(passage, err.code == ERROR_INVALID ? REFUSAL_MALFORMED : REFUSAL_FORBIDDEN,
                    err.message);
    else if (is_busy)
        set_refusal(passage, REFUSAL_BUSY,
                    "the job has too many connections open; close some, or open fewer at once");
    return passage;
}

static void on_replayed(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    Passage *passage = context;
    g_autofree char *authority = endpoint_format(&passage->endpoint);
    fail(passage, REFUSAL_FORBIDDEN, replay_refuse_host(passage->owner->options.replay, authority));
}

void passage_start(Passage *passage)
{
    const ProxyOptions *options = &passage->owner->options;
    if (!options->replay) {
        ask_broker(passage, passage->refusal ? on_audited : on_decided);
        return;
    }
    passage->event = evtimer_new(options->base, on_replayed, passage);
    event_active(passage->event, 0, 0);
}

void passage_free(Passage *passage)
{
    link_forget(passage->owner->options.link, passage);
    g_clear_pointer(&passage->petition, petition_withdraw);
    g_clear_pointer(&passage->event, event_free);
    g_clear_pointer(&passage->lookup, lookup_cancel);
    g_clear_pointer(&passage->dial, dial_free);
    g_clear_pointer(&passage->relay, relay_free);
    if (!passage->has_ended)
        reset(passage->job_fd);
    if (passage->server_fd >= 0) {
        if (!passage->has_ended)
            reset(passage->server_fd);
        close(passage->server_fd);
    }
    evhttp_connection_free(passage->connection);
    evbuffer_free(passage->to_server);
    evbuffer_free(passage->to_job);
    g_free(passage->reason);
    arena_free(passage->arena);
    g_free(passage);
}
