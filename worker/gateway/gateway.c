#include "worker/gateway/gateway.h"

#include "common/base/units.h"

static const HttpCommons commons = {.most = {8192, 512 * MIB}, .assured = {8, 4 * MIB}};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gateway, gateway_free)

bool gateway_new(struct event_base *base, Link *link, Gateway **ret_gateway, Error *err)
{
    g_autoptr(Gateway) gateway = g_new(Gateway, 1);
    *gateway = (Gateway){base, link, desk_new(base, link), .commons = commons, .petitions = {link}};
    if (!http_client_new(base, &gateway->client, err) ||
        !proxy_pool_new(base, &gateway->proxies, err))
        return false;
    *ret_gateway = g_steal_pointer(&gateway);
    return true;
}

void gateway_free(Gateway *gateway)
{
    if (!gateway)
        return;
    g_clear_pointer(&gateway->proxies, proxy_pool_free);
    http_client_free(gateway->client);
    deny_unref(gateway->latest_deny);
    desk_free(gateway->desk);
    g_free(gateway);
}
