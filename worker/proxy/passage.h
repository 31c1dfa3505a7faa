/*
 * One request to the proxy, from the job's connection to the host's. It asks the broker, waits for
 * any approval, looks the name up, dials and relays, in that order, and audits a refusal before the
 * job hears of it.
 */
#pragma once

#include "worker/proxy/proxy.h"
#include "worker/proxy/resolver.h"

typedef struct Passage Passage;

/* What the passages of one attempt share. It outlives them. */
typedef struct {
    ProxyOptions options;
    Resolver *resolver;
    /* Each is called only from the event loop, and gets `context`. */
    void (*prepared)(void *context); /* once: done with the broker and the resolver */
    void (*failed)(void *context, const Endpoint *endpoint, const char *sentence);
    void (*ended)(void *context, Passage *passage); /* last of all, and it is to be freed */
    void *context;
} PassageOwner;

/* Takes over the request and its connection. If `is_busy`, it will refuse the request. */
Passage *passage_new(const PassageOwner *owner, struct evhttp_request *request, bool is_busy);
void passage_start(Passage *passage);

/* If it has not ended, both sides are reset, and whatever the kernel had yet to send is dropped. */
void passage_free(Passage *passage);
