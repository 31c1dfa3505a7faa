#include "worker/attempt/secrets.h"

#include <sodium.h>

#include "proto/rules/bounds.h"
#include "worker/mask/guarded.h"
#include "worker/mask/spellings.h"

/* Far more than protobuf-c needs for each value, besides its bytes. */
enum {
    OVERHEAD_PER_SECRET = 512
};

/* Hands out pieces of one guarded block. */
typedef struct {
    uint8_t *next;
    size_t left;
} Block;

static void *block_alloc(void *context, size_t size)
{
    Block *block = context;
    const size_t alignment = _Alignof(max_align_t);
    size_t rounded = (size / alignment + 1) * alignment;
    if (size >= block->left || rounded > block->left)
        return NULL;
    block->left -= rounded;
    block->next += rounded;
    return block->next - rounded;
}

static void block_keep(void *context, void *pointer)
{
    (void)context, (void)pointer;
}

static bool export_values(Secrets *secrets, const Paddock__SecretBundle *bundle, Block *block)
{
    secrets->masks = mask_set_new((char *[]){NULL});
    secrets->variables = g_new0(char *, bundle->n_values + 1);
    for (size_t i = 0; i < bundle->n_values; i++) {
        const Paddock__SecretBundle__Value *secret = bundle->values[i];
        char *variable =
            block_alloc(block, strlen(secret->name) + secret->value.len + sizeof "=" MASK_TEXT);
        if (!variable)
            return false;
        secrets->variables[i] = variable;
        char *value = g_stpcpy(g_stpcpy(variable, secret->name), "=");
        if (secret->value.len > 0)
            memcpy(value, secret->value.data, secret->value.len);
        if (*value)
            spellings_add(secrets->masks, value);
        if (secret->hidden) {
            sodium_memzero(value, secret->value.len);
            g_stpcpy(value, MASK_TEXT);
            spellings_add(secrets->masks, value);
        }
    }
    secrets->bundle = bundle;
    return true;
}

bool secrets_open(Secrets *secrets, Bytes sealed, uint64_t lease, const KeyPair *keys,
                  int64_t wall_clock_us, Error *err)
{
    *secrets = (Secrets){0};
    if (sealed.len == 0)
        return true;

    /* Room for the bundle three times: packed, unpacked, and as variables. */
    Block block = {.left = 3 * sealed.len + (JOB_SECRETS + 2 * JOB_ROUTES) * OVERHEAD_PER_SECRET};
    secrets->memory = block.next = guarded_alloc(block.left);
    uint8_t *packed = block_alloc(&block, sealed.len);
    if (sealed.len < SEAL_OVERHEAD_BYTES || !key_pair_unseal(keys, sealed, packed))
        return error_set(err, ERROR_INTERNAL, "the job's secrets were not sealed for this worker");

    Paddock__SecretBundle *bundle =
        paddock__secret_bundle__unpack(&(ProtobufCAllocator){block_alloc, block_keep, &block},
                                       sealed.len - SEAL_OVERHEAD_BYTES, packed);
    if (bundle && bundle->lease != lease)
        return error_set(err, ERROR_INTERNAL, "the job's secrets were sealed for another attempt");
    if (bundle && bundle->expires_at_us <= wall_clock_us)
        return error_set(err, ERROR_INTERNAL,
                         "the job's secrets had expired on arrival; check the worker's clock");
    return (bundle && export_values(secrets, bundle, &block)) ||
           error_set(err, ERROR_INTERNAL, "the job's secrets are malformed");
}

void secrets_wipe(Secrets *secrets)
{
    g_clear_pointer(&secrets->variables, g_free);
    g_clear_pointer(&secrets->masks, mask_set_free);
    secrets->bundle = NULL;
    g_clear_pointer(&secrets->memory, guarded_free);
}
