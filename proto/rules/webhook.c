#include "proto/rules/webhook.h"

#include <sodium.h>
#include <string.h>

#include "common/base/units.h"
#include "proto/rules/names.h"
#include "proto/rules/route.h"

#define SECRET_PREFIX "whsec_"

static const char *const event_kinds[] = {"budget", "approval", NULL};

static const int64_t waits_us[] = {
    SECOND_US, 5 * SECOND_US, 30 * SECOND_US, 2 * MINUTE_US, 10 * MINUTE_US, 30 * MINUTE_US,
    HOUR_US,   2 * HOUR_US,   4 * HOUR_US,    8 * HOUR_US,   8 * HOUR_US,
};

bool webhook_check(const Paddock__Webhook *webhook, Error *err)
{
    if (!webhook || !*webhook->url || !*webhook->secret)
        return error_set(err, ERROR_INVALID, "a webhook needs a url and a secret");
    if (g_str_has_prefix(webhook->secret, SECRET_PREFIX))
        return error_set(err, ERROR_INVALID,
                         "secret takes a secret's name; store the value with `paddock secret set`");
    if (!secret_name_check(webhook->secret, err))
        return error_prefix(err, "secret takes a secret's name, not its value");
    for (size_t i = 0; webhook->events && i < webhook->events->n_names; i++)
        if (!g_strv_contains(event_kinds, webhook->events->names[i]))
            return error_set(
                err, ERROR_INVALID,
                "events: \"%.40s\" is not budget or approval; a job's end goes to the webhook that "
                "the job names",
                webhook->events->names[i]);
    return http_url_check(webhook->url, true, err);
}

static bool find_key(Arena *arena, Bytes secret, Bytes *ret_key, Error *err)
{
    size_t skip = strlen(SECRET_PREFIX);
    if (secret.len < skip || memcmp(secret.data, SECRET_PREFIX, skip) != 0)
        skip = 0;
    const char *text = (const char *)secret.data + skip;
    size_t length = secret.len - skip;
    ret_key->data = arena_alloc(arena, length);
    if (sodium_base642bin(ret_key->data, length, text, length, skip ? "=\r\n" : NULL, &ret_key->len,
                          NULL,
                          skip ? sodium_base64_VARIANT_ORIGINAL_NO_PADDING
                               : sodium_base64_VARIANT_ORIGINAL) == 0 &&
        ret_key->len > 0)
        return true;
    sodium_memzero(ret_key->data, length);
    *ret_key = (Bytes){secret.len, arena_copy(arena, secret.data, secret.len)};
    return skip == 0 ||
           error_set(err, ERROR_INVALID, "what follows " SECRET_PREFIX " is not base64");
}

bool webhook_sign(Arena *arena, Bytes secret, const char *id, int64_t seconds, Bytes body,
                  char **ret_signature, Error *err)
{
    Bytes key;
    crypto_auth_hmacsha256_state state;
    bool found = find_key(arena, secret, &key, err);
    if (found)
        crypto_auth_hmacsha256_init(&state, key.data, key.len);
    sodium_memzero(key.data, key.len);
    if (!found)
        return false;

    uint8_t mac[crypto_auth_hmacsha256_BYTES];
    const char *start = arena_printf(arena, "%s.%" G_GINT64_FORMAT ".", id, seconds);
    crypto_auth_hmacsha256_update(&state, (const uint8_t *)start, strlen(start));
    crypto_auth_hmacsha256_update(&state, body.data, body.len);
    crypto_auth_hmacsha256_final(&state, mac);
    g_autofree char *encoded = g_base64_encode(mac, sizeof mac);
    *ret_signature = arena_printf(arena, "v1,%s", encoded);
    return true;
}

int64_t webhook_backoff_us(int64_t failures, double chance)
{
    if (failures > (int64_t)G_N_ELEMENTS(waits_us))
        return -1;
    int64_t wait_us = waits_us[failures - 1];
    return wait_us + (int64_t)((double)wait_us * chance / 5);
}
