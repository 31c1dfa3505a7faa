#include "broker/engine/handler.h"

#include "broker/tenant/claims.h"
#include "proto/rules/job_spec.h"

bool handler_find_tenant(const Directory *directory, const Holder *holder, const char *name,
                         Tenant **ret_tenant, Error *err)
{
    *ret_tenant = directory_tenant(directory, name);
    if (*ret_tenant && holder_acts_for(holder, *ret_tenant))
        return true;
    if (holder->tenant)
        return error_set(err, ERROR_NOT_FOUND, "no tenant \"%.80s\" for this token, which is %s's",
                         name, holder->tenant->name);
    return error_set(err, ERROR_NOT_FOUND,
                     "no tenant \"%.80s\" for this token; see `paddock tenant list`, or make it "
                     "with `paddock tenant create`",
                     name);
}

static bool admit_claims(const Directory *directory, Call *call, Error *err)
{
    const Paddock__Claims *claims = call->claims;
    if (!claims_allow(claims, call->operation, call->request, err))
        return false;
    if (*call->tenant_name && !g_str_equal(call->tenant_name, claims->tenant))
        return error_set(err, ERROR_NOT_FOUND, "no tenant \"%.80s\" for this token",
                         call->tenant_name);
    return handler_find_tenant(directory, call->holder, claims->tenant, &call->tenant, err);
}

static bool admit(const Directory *directory, Call *call, Error *err)
{
    call->holder = holder_find_valid(directory, &call->caller);
    call->tenant = NULL;
    if (!call->holder)
        return error_set(err, ERROR_UNAUTHENTICATED, "the token is unknown or revoked");
    if (call->claims && call->claims->expires_at->micros <= g_get_real_time())
        return error_set(err, ERROR_UNAUTHENTICATED, "the signed token has expired; get a new one");
    if (call->on_answer && call->holder->role == ROLE(WORKER))
        return error_set(err, ERROR_FORBIDDEN, "a worker's token does not work over HTTP");
    if (call->kind == CALL_HANDSHAKE)
        return true;

    const Operation *operation = call->operation;
    if (!operation_allows(operation, call->holder->role))
        return error_set(
            err, ERROR_FORBIDDEN, "a token with the role %s may not use %s",
            message_enum_name(&paddock__token_info__role__descriptor, call->holder->role).text,
            operation->name);
    if (call->claims)
        return admit_claims(directory, call, err);
    if (operation->scope == SCOPE_NO_TENANT)
        return true;

    if (*call->tenant_name)
        return handler_find_tenant(directory, call->holder, call->tenant_name, &call->tenant, err);
    call->tenant = call->holder->tenant;
    return call->tenant || operation->scope == SCOPE_SOME_TENANTS ||
           handler_find_tenant(directory, call->holder, DEFAULT_TENANT, &call->tenant, err);
}

bool handler_admit(const Directory *directory, Call *call, Error *err)
{
    return admit(directory, call, err) && (!call->tenant || call->operation->kind != KIND_WRITE ||
                                           directory_check_alive(call->tenant, err));
}

bool handler_reaches(const Call *call, const Tenant *tenant)
{
    return call->tenant ? call->tenant == tenant : holder_acts_for(call->holder, tenant);
}

bool handler_claims_cover(const Paddock__Claims *claims, const Job *job)
{
    if (!claims)
        return true;
    if (*claims->scope->job)
        return g_ascii_strcasecmp(claims->scope->job, uuid_format(&job->id).text) == 0;
    Error damaged;
    g_autoptr(Arena) arena = arena_new();
    Paddock__JobSpec *spec = NULL;
    return job_brief(job, arena, &spec, &damaged) && g_str_equal(spec->user, claims->scope->user);
}
