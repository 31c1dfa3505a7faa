#include "proto/rules/audit.h"

#include <sodium.h>
#include <string.h>

static void hash_number(crypto_generichash_state *state, int64_t number)
{
    crypto_generichash_update(state, (const uint8_t *)&(int64_t){GINT64_TO_BE(number)}, 8);
}

/* With its NUL, which no text holds, so that the fields cannot run into each other. */
static void hash_text(crypto_generichash_state *state, const char *text)
{
    crypto_generichash_update(state, (const uint8_t *)text, strlen(text) + 1);
}

static void hash_start(crypto_generichash_state *state, const char *purpose, const char *chain,
                       const AuditHead *head)
{
    crypto_generichash_init(state, NULL, 0, KEY_BYTES);
    hash_text(state, purpose);
    hash_text(state, chain);
    hash_number(state, head->number);
    crypto_generichash_update(state, head->hash.bytes, KEY_BYTES);
}

AuditSigner audit_signer_from_seed(const Key *seed)
{
    AuditSigner signer;
    crypto_sign_seed_keypair(signer.public_key.bytes, signer.secret_key, seed->bytes);
    return signer;
}

void audit_head_advance(AuditHead *head, const char *chain, const AuditEntry *entry)
{
    crypto_generichash_state state;
    head->number++;
    hash_start(&state, "row", chain, head);
    hash_number(&state, entry->at_us);
    hash_text(&state, entry->actor);
    hash_text(&state, entry->action);
    hash_text(&state, entry->subject);
    hash_text(&state, entry->detail);
    hash_text(&state, entry->amount ? money_format(*entry->amount).text : "");
    crypto_generichash_final(&state, head->hash.bytes, KEY_BYTES);
}

static Key head_digest(const AuditHead *head, const char *chain)
{
    crypto_generichash_state state;
    Key digest;
    hash_start(&state, "head", chain, head);
    crypto_generichash_final(&state, digest.bytes, KEY_BYTES);
    return digest;
}

void audit_head_sign(AuditHead *head, const char *chain, const AuditSigner *signer)
{
    Key digest = head_digest(head, chain);
    crypto_sign_detached(head->signature, NULL, digest.bytes, KEY_BYTES, signer->secret_key);
}

bool audit_head_is_signed(const AuditHead *head, const char *chain, const Key *public_key)
{
    Key digest = head_digest(head, chain);
    return crypto_sign_verify_detached(head->signature, digest.bytes, KEY_BYTES,
                                       public_key->bytes) == 0;
}

char *audit_hex(Arena *arena, const void *bytes, size_t size)
{
    return sodium_bin2hex(arena_alloc(arena, size * 2 + 1), size * 2 + 1, bytes, size);
}

bool audit_read_hex(const char *text, void *bytes, size_t size, Error *err)
{
    return (strlen(text) == size * 2 &&
            sodium_hex2bin(bytes, size, text, size * 2, NULL, NULL, NULL) == 0) ||
           error_set(err, ERROR_INVALID, "it is not %zu hex digits", size * 2);
}

Paddock__SignedHead *audit_head_show(Arena *arena, const AuditHead *head, const char *chain)
{
    Paddock__SignedHead *shown = message_new(arena, signed_head);
    shown->tenant = arena_strdup(arena, chain);
    shown->rows = head->number;
    shown->head = audit_hex(arena, &head->hash, KEY_BYTES);
    shown->signature = audit_hex(arena, head->signature, sizeof head->signature);
    return shown;
}

bool audit_head_read(const Paddock__SignedHead *shown, const Key *public_key, AuditHead *ret_head,
                     Error *err)
{
    ret_head->number = shown->rows;
    if (!audit_read_hex(shown->head, &ret_head->hash, KEY_BYTES, err))
        return error_prefix(err, "head");
    if (!audit_read_hex(shown->signature, ret_head->signature, sizeof ret_head->signature, err))
        return error_prefix(err, "signature");
    return audit_head_is_signed(ret_head, shown->tenant, public_key) ||
           error_set(err, ERROR_INVALID,
                     "the head of chain \"%.80s\" was not signed with this key: it has been "
                     "changed, or is another installation's",
                     shown->tenant);
}
