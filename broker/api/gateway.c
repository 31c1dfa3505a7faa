/* What a worker's gateway calls, for each of a job's calls and connections. */
#include <string.h>

#include "broker/api/api.h"
#include "broker/api/work.h"
#include "broker/queue/admission.h"
#include "broker/queue/approval.h"
#include "broker/queue/attempt.h"
#include "broker/queue/terms.h"
#include "proto/rules/hosts.h"
#include "proto/rules/names.h"

static RouteCall *start_call(Work *work, Attempt *attempt, const Paddock__CallOpen *request)
{
    Error denial;
    RouteCall *asked = route_call_new(attempt, request->call);
    Paddock__Decision use = PADDOCK__DECISION__INIT;
    approval_use(work->queue, work->fetch, work->commit, attempt, KIND_OF(CALL), request->call,
                 request->approval, asked->arena, &use);
    asked->terms->approval = use.approval;
    asked->approver = use.approver;
    if (terms_set(asked, request, work->commit->today, &denial))
        admission_add(work->queue, asked);
    else
        admission_refuse(work->queue, work->commit, asked, FORBIDDEN,
                         *request->refusal && name_check(request->refusal, &(Error){0})
                             ? request->refusal
                             : "denied",
                         denial.message);
    return asked;
}

/* For the requests that may name an approval. */
static void want_approval(Work *work, Call *call)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(call->operation->request, "approval");
    approval_want(work->fetch, NULL, G_STRUCT_MEMBER(char *, call->request, field->offset));
}

/* It parks until admission has decided, which is usually in the same commit. */
static bool open_call(Work *work, Call *call, Error *err)
{
    const Paddock__CallOpen *request = call->request;
    Attempt *attempt = NULL;
    if (!work_attempt(work, request->worker, request->lease, &attempt, err))
        return false;
    if (request->call == 0)
        return error_set(err, ERROR_INVALID, "calls are numbered from 1");

    RouteCall *asked = route_call_find(attempt, request->call);
    if (!asked)
        asked = start_call(work, attempt, request);
    if (!asked->terms->grant) {
        call->wait_until_us = 0; /* admission keeps the deadline */
        return call_park(call, route_call_name(asked),
                         message_duration(call->arena, LONGEST_WAIT_US));
    }
    return call_reply(call, asked->terms->grant);
}

static bool close_call(Work *work, Call *call, Error *err)
{
    Paddock__CallClose *request = call->request;
    Attempt *attempt = NULL;
    if (!work_attempt(work, request->worker, request->lease, &attempt, err))
        return false;
    /* A provider's oddity must not keep a call from being charged. */
    if (!tag_check(request->request_id, err))
        request->request_id = "";
    request->status = MIN(request->status, 999);

    RouteCall *asked = route_call_find(attempt, request->call);
    if (asked && route_call_is_open(asked)) {
        route_call_settle(work->queue, work->commit, asked, request);
    } else if (asked && asked->line) {
        Paddock__CallGrant *grant = message_new(asked->arena, call_grant);
        grant->status = TOO_MANY_REQUESTS;
        grant->code = "busy";
        grant->message = "the call gave up waiting";
        route_call_decide(work->queue, asked, grant);
    }
    return api_acknowledge(call);
}

/* The job must list the host, and its tenant must still do so. */
static HostAccess decide_host(Attempt *attempt, const Paddock__HostOpen *request, Error *err)
{
    const Tenant *tenant = attempt->job->tenant;
    const Paddock__JobSpec *job = terms_access(attempt);
    const Paddock__Names *listed = tenant->settings->hosts;
    HostAccess by_job = hosts_decide(job->hosts, job->n_hosts, request->host, request->port);
    HostAccess by_tenant =
        listed ? hosts_decide(listed->names, listed->n_names, request->host, request->port)
               : HOST_DENIED;
    bool v6 = strchr(request->host, ':');
    g_autofree char *entry =
        (request->port == 80 || request->port == 443) && !g_hostname_is_ip_address(request->host)
            ? g_strdup(request->host)
            : g_strdup_printf("%s%s%s:%u", v6 ? "[" : "", request->host, v6 ? "]" : "",
                              request->port);
    if (by_tenant == HOST_DENIED)
        error_write(err, ERROR_FORBIDDEN, "%s is not allowed; add it to `hosts` of tenant %s%s",
                    entry, tenant->name, by_job == HOST_DENIED ? " and of the job" : "");
    else if (by_job == HOST_DENIED)
        error_write(err, ERROR_FORBIDDEN, "%s is not allowed; add it to `hosts` of the job", entry);
    return MIN(by_job, by_tenant);
}

/* Of a connection or a tool. */
static Paddock__Decision *decide(Work *work, Call *call, Attempt *attempt, Deed deed,
                                 uint32_t number, const char *approval)
{
    Paddock__Decision *decision =
        oversight_decide(attempt->job->tenant, terms_access(attempt), deed, call->arena);
    if (decision->effect == EFFECT(APPROVE))
        approval_use(work->queue, work->fetch, work->commit, attempt, deed.kind, number, approval,
                     call->arena, decision);
    return decision;
}

static bool awaits_approval(const Paddock__Decision *decision)
{
    return decision->effect == EFFECT(APPROVE) && !*decision->approval;
}

/* A refusal leaves its audit row, though the call fails. */
static bool open_host(Work *work, Call *call, Error *err)
{
    const Paddock__HostOpen *request = call->request;
    Attempt *attempt = NULL;
    if (!work_attempt(work, request->worker, request->lease, &attempt, err) ||
        !host_name_check(request->host, err))
        return false;

    const Tenant *tenant = attempt->job->tenant;
    HostAccess access = HOST_DENIED;
    if (*request->refusal)
        error_write(err, ERROR_FORBIDDEN, "%s", request->refusal);
    else if (tenant->state >= TENANT(HALTED))
        error_write(err, ERROR_FORBIDDEN, "the tenant has been halted");
    else
        access = decide_host(attempt, request, err);

    Paddock__HostGrant grant = PADDOCK__HOST_GRANT__INIT;
    grant.may_be_private = access == HOST_LISTED_ADDRESS;
    if (access != HOST_DENIED)
        grant.decision = decide(work, call, attempt, (Deed){KIND_OF(HOST), .host = request->host},
                                0, request->approval);
    if (grant.decision && awaits_approval(grant.decision))
        return call_reply(call, &grant);
    bool denied = !grant.decision || grant.decision->effect == EFFECT(FORBID);
    if (denied && grant.decision)
        error_write(err, ERROR_FORBIDDEN, "%s",
                    oversight_refusal(tenant, grant.decision, request->host, call->arena));
    attempt_audit(
        attempt->job, work->commit, (AuditEntry){.action = denied ? "host.refuse" : "host.open"},
        "host=%s port=%u%s%s%s%s", request->host, request->port, grant.decision ? " " : "",
        grant.decision ? oversight_cite(grant.decision, call->arena) : "", denied ? " reason=" : "",
        denied ? err->message : "");
    if (!denied)
        oversight_note_deed(work->queue, attempt, grant.decision);
    return !denied && call_reply(call, &grant);
}

static bool check_tool(Work *work, Call *call, Error *err)
{
    const Paddock__ToolCheck *request = call->request;
    Attempt *attempt = NULL;
    if (!work_attempt(work, request->worker, request->lease, &attempt, err))
        return false;
    if (!*request->tool || !tag_check(request->tool, err))
        return error_set(err, ERROR_INVALID, "a tool's name has from 1 to %d bytes", TAG_BYTES);
    if (attempt->job->tenant->state >= TENANT(HALTED))
        return error_set(err, ERROR_FORBIDDEN, "the tenant has been halted");

    Paddock__Decision *decision =
        decide(work, call, attempt, (Deed){KIND_OF(TOOL), .tool = request->tool}, request->call,
               request->approval);
    if (awaits_approval(decision))
        return call_reply(call, decision);
    bool denied = decision->effect == EFFECT(FORBID);
    g_autofree char *tool = g_uri_escape_string(request->tool, "/:@+,", true);
    attempt_audit(attempt->job, work->commit,
                  (AuditEntry){.action = denied ? "tool.refuse" : "tool.permit"},
                  "call=%u tool=%s %s", request->call, tool, oversight_cite(decision, call->arena));
    if (!denied) {
        oversight_note_deed(work->queue, attempt, decision);
        decision->effect = EFFECT(PERMIT);
    }
    return call_reply(call, decision);
}

const Handler api_call_open = {want_approval, open_call};
const Handler api_call_close = {.run = close_call};
const Handler api_host_open = {want_approval, open_host};
const Handler api_tool_check = {want_approval, check_tool};
