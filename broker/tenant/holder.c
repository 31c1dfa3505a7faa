#include "broker/tenant/holder.h"

#include "broker/tenant/chain.h"

static Holder *insert(Directory *directory, const Holder *model)
{
    Holder *holder = g_memdup2(model, sizeof *model);
    holder->name = g_strdup(model->name);
    g_snprintf(holder->actor, sizeof holder->actor, "token:%s", key_id(&holder->public_key).text);
    g_hash_table_insert(directory->holders, &holder->public_key, holder);
    return holder;
}

static ShortText role_name(const Holder *holder)
{
    return message_enum_name(&paddock__token_info__role__descriptor, holder->role);
}

static void audit(const Holder *holder, Directory *directory, Commit *commit, const char *actor,
                  const char *action)
{
    const char *detail =
        arena_printf(commit->arena, "role=%s%s%s", role_name(holder).text,
                     holder->plan ? " plan=" : "", holder->plan ? holder->plan->name : "");
    chain_append(holder->tenant ? holder->tenant : directory_operator(directory), commit,
                 (AuditEntry){.actor = actor,
                              .action = action,
                              .subject = key_id(&holder->public_key).text,
                              .detail = detail});
}

Holder *holder_add(Directory *directory, Commit *commit, const Holder *model, const char *actor)
{
    Holder *holder = insert(directory, model);
    holder->created_at_us = commit->now_us;
    Parameters *row = commit_add(commit, QUERY_TOKEN_INSERT);
    put_bytes(row, &holder->public_key, KEY_BYTES);
    put_text(row, role_name(holder).text);
    put_int(row, holder->tenant ? holder->tenant->id : 0);
    put_text(row, holder->plan ? holder->plan->name : NULL);
    put_text(row, holder->name);
    put_time(row, holder->created_at_us);
    audit(holder, directory, commit, actor, "token.create");
    return holder;
}

void holder_revoke(Holder *holder, Directory *directory, Commit *commit, const char *actor)
{
    holder->revoked_at_us = commit->now_us;
    Parameters *row = commit_add(commit, QUERY_TOKEN_REVOKE);
    put_bytes(row, &holder->public_key, KEY_BYTES);
    put_time(row, holder->revoked_at_us);
    audit(holder, directory, commit, actor, "token.revoke");
}

void holder_load(Directory *directory, Row *row)
{
    Holder model = {0};
    take_into(row, &model.public_key, KEY_BYTES);
    model.role = take_enum(row, &paddock__token_info__role__descriptor);
    int64_t tenant = take_int(row);
    model.tenant = tenant > 0 ? directory_tenant_at(directory, tenant) : NULL;
    model.plan = directory_plan(directory, take_text(row));
    model.name = take_text(row);
    model.created_at_us = take_time(row);
    model.revoked_at_us = take_time(row);
    insert(directory, &model);
}

void holder_free(void *holder)
{
    g_free(((Holder *)holder)->name);
    g_free(holder);
}

Holder *holder_find_valid(const Directory *directory, const Key *public_key)
{
    Holder *holder = g_hash_table_lookup(directory->holders, public_key);
    return holder && holder->revoked_at_us == 0 ? holder : NULL;
}

bool holder_check_unbound(const Holder *holder, const char *deed, Error *err)
{
    return (!holder->tenant && !holder->plan) ||
           error_set(err, ERROR_FORBIDDEN,
                     "only a token for all tenants may %s; an admin makes one with `paddock token "
                     "create --role finance`",
                     deed);
}

bool holder_acts_for(const Holder *holder, const Tenant *tenant)
{
    if (holder->tenant)
        return holder->tenant == tenant;
    if (holder->plan)
        return g_str_equal(tenant->own->plan, holder->plan->name);
    return holder->role != ROLE(WORKER);
}
