/* A worker's way out to routes and hosts: what all of its attempts share. */
#pragma once

#include "common/http/client.h"
#include "common/http/server.h"
#include "worker/gateway/deny.h"
#include "worker/gateway/desk.h"
#include "worker/link/petition.h"
#include "worker/proxy/proxy.h"
#include "worker/sandbox/protocol.h"

#define GATEWAY_URL "http://127.0.0.1:742"
G_STATIC_ASSERT(SANDBOX_GATEWAY_PORT == 742);

typedef struct {
    struct event_base *base;
    Link *link;
    Desk *desk;
    HttpClient *client;
    ProxyPool *proxies;
    HttpCommons commons;
    PetitionPool petitions;
    Deny *latest_deny;
} Gateway;

MUST_CHECK bool gateway_new(struct event_base *base, Link *link, Gateway **ret_gateway, Error *err);
/* After every gate, and before the link. */
void gateway_free(Gateway *gateway);
