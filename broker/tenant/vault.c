#include "broker/tenant/vault.h"

#include <sodium.h>
#include <string.h>

typedef struct {
    uint32_t tenant, kind, number;
    Uuid id;
} Binding;

static Binding bind_to(const Vault *vault, Place place)
{
    return (Binding){g_htonl(vault->tenant), g_htonl(place.kind), g_htonl(place.number), place.id};
}

Vault vault_new(int32_t tenant, const Key *tenant_key)
{
    Vault vault = {tenant};
    crypto_kdf_derive_from_key(vault.cipher_key.bytes, KEY_BYTES, 1, "paddock_", tenant_key->bytes);
    crypto_kdf_derive_from_key(vault.hash_key.bytes, KEY_BYTES, 2, "paddock_", tenant_key->bytes);
    return vault;
}

Bytes vault_encrypt(const Vault *vault, Arena *arena, Place place, Bytes plain)
{
    Binding binding = bind_to(vault, place);
    return key_encrypt(arena, &vault->cipher_key, (Bytes){sizeof binding, (uint8_t *)&binding},
                       plain);
}

bool vault_decrypt(const Vault *vault, Arena *arena, Place place, Bytes encrypted, Bytes *ret_plain,
                   Error *err)
{
    Binding binding = bind_to(vault, place);
    return key_decrypt(arena, &vault->cipher_key, (Bytes){sizeof binding, (uint8_t *)&binding},
                       encrypted, ret_plain) ||
           error_set(err, ERROR_INTERNAL, "what the database holds is damaged, and cannot be read");
}

Uuid vault_hash(const Vault *vault, const char *text)
{
    return uuid_derive(&vault->hash_key, text, strlen(text));
}

Uuid vault_hash_name(const Vault *vault, const char *kind, const char *user, const char *name)
{
    g_autofree char *whole = g_strdup_printf("%s %zu %s%s", kind, strlen(user), user, name);
    return vault_hash(vault, whole);
}
