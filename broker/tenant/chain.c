#include "broker/tenant/chain.h"

#include <sodium.h>

#include "common/base/log.h"

/* Signing on top of a forged head would vouch for it, so the chain is left broken there instead. */
static void check_head(Tenant *tenant)
{
    const Key *public_key = &tenant->directory->keyring->signer.public_key;
    if (!tenant->head_checked && !audit_head_is_signed(&tenant->head, tenant->name, public_key)) {
        log_error("the audit head of chain \"%s\" is not signed; run `paddock audit verify`",
                  tenant->name);
        tenant->head.hash = key_random();
    }
    tenant->head_checked = true;
}

uint64_t chain_seal(const Keyring *keyring, const Key *hash)
{
    uint64_t seal = 0;
    crypto_shorthash((uint8_t *)&seal, hash->bytes, KEY_BYTES, keyring->seal_key.bytes);
    return seal;
}

void chain_append(Tenant *tenant, Commit *commit, AuditEntry entry)
{
    check_head(tenant);
    entry.at_us = commit->now_us;
    entry.detail = entry.detail ? entry.detail : "";
    audit_head_advance(&tenant->head, tenant->name, &entry);
    g_hash_table_add(tenant->directory->changed_heads, tenant);

    Parameters *row = commit_add(commit, QUERY_AUDIT_INSERT);
    put_int(row, tenant->id);
    put_int(row, tenant->head.number);
    put_time(row, entry.at_us);
    put_text(row, entry.actor);
    put_text(row, entry.action);
    put_text(row, entry.subject);
    put_text(row, entry.detail);
    put_decimal(row, entry.amount, MONEY_SCALE);
    put_bytes(row, &tenant->head.hash, KEY_BYTES);
    uint64_t seal = chain_seal(tenant->directory->keyring, &tenant->head.hash);
    put_bytes(row, &seal, sizeof seal);
}

static gboolean stage_head(void *key, G_GNUC_UNUSED void *value, void *commit)
{
    Tenant *tenant = key;
    audit_head_sign(&tenant->head, tenant->name, &tenant->directory->keyring->signer);
    Parameters *row = commit_add(commit, QUERY_AUDIT_HEAD_SAVE);
    put_int(row, tenant->id);
    put_int(row, tenant->head.number);
    put_bytes(row, &tenant->head.hash, KEY_BYTES);
    put_bytes(row, tenant->head.signature, sizeof tenant->head.signature);
    return true;
}

void chain_stage_heads(Directory *directory, Commit *commit)
{
    g_hash_table_foreach_remove(directory->changed_heads, stage_head, commit);
}

AuditHead chain_take_head(Row *row)
{
    AuditHead head = {take_int(row)};
    take_into(row, &head.hash, KEY_BYTES);
    take_into(row, head.signature, sizeof head.signature);
    return head;
}

/* A row that someone has put past the head would fail every commit of the tenant's, and so all. */
void chain_load(Tenant *tenant, Row *row)
{
    tenant->head = chain_take_head(row);
    int64_t highest = take_int(row);
    tenant->head_is_forced = highest > tenant->head.number;
    tenant->head.number = MAX(tenant->head.number, highest);
}
