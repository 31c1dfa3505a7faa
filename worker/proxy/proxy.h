/*
 * A job's way to its `hosts`: an HTTP proxy for CONNECT and for absolute URIs. The broker decides
 * on each connection before its name is resolved, and no connection serves two requests. A request
 * counts as a connection of the caller's server until it ends, so that server's bounds hold for the
 * proxy too.
 */
#pragma once

#include <event2/http.h>

#include "worker/link/petition.h"
#include "worker/trace/replay.h"

typedef struct ProxyPool ProxyPool; /* what a worker's proxies share */
typedef struct Proxy Proxy;         /* of one attempt */

MUST_CHECK bool proxy_pool_new(struct event_base *base, ProxyPool **ret_pool, Error *err);
/* After all of its proxies, and before the event base. */
void proxy_pool_free(ProxyPool *pool);

typedef struct {
    struct event_base *base;
    Link *link;
    uint64_t lease;
    const MaskSet *masks; /* for what is audited; outlives the proxy; NULL without secrets */
    /* A sentence for the job's stderr, with no prefix or newline. Must not free the proxy. */
    void (*tell)(void *context, const char *sentence);
    void *context;
    Recorder *recorder;
    Petitioner *petitioner;
    Replay *replay; /* if not NULL, it is ready, and every request is refused */
} ProxyOptions;

/* Cheap, and also for a job without `hosts`, whose requests the broker refuses. */
Proxy *proxy_new(ProxyPool *pool, ProxyOptions options);

/* Closes every connection at once. Call it before freeing the evhttp that they came from. */
void proxy_free(Proxy *proxy);

/* Whether it is a CONNECT, which the evhttp must allow, or has an absolute URI. */
bool proxy_wants(struct evhttp_request *request);

/*
 * Takes over the request and the bufferevent of its connection: the caller must not touch either
 * again. The proxy ends with evhttp_connection_free(), never within this call, so the connection's
 * close callback runs as usual and the request's on_complete callback does not.
 */
void proxy_serve(Proxy *proxy, struct evhttp_request *request);

/* "NAME=value" defaults, ending with NULL, for a job with `hosts`. `url` is where the evhttp
 * listens in the sandbox: "http://127.0.0.1:PORT". */
char **proxy_variables(Arena *arena, const char *url);
