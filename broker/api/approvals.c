/* What approvers call. */
#include <inttypes.h>
#include <string.h>

#include "broker/api/api.h"
#include "broker/api/listing.h"
#include "broker/queue/approval.h"
#include "proto/rules/job_spec.h"

static bool ask_for_rows(Call *call, const Paddock__ApprovalListRequest *request, const Uuid *id,
                         Error *err)
{
    Uuid job;
    Uuid after = {0};
    int64_t after_us = 1;
    g_auto(GStrv) cursor = g_strsplit(request->cursor, ":", -1);
    if (*request->job && !uuid_from_text(request->job, &job, err))
        return error_prefix(err, "job");
    if (*cursor &&
        (g_strv_length(cursor) != 2 || !count_parse(cursor[0], 1, FAR_FUTURE_US, &after_us, err) ||
         !uuid_from_text(cursor[1], &after, err)))
        return error_set(err, ERROR_INVALID, "the cursor is not one that a reply gave");
    if (request->all && request->state)
        return error_set(err, ERROR_INVALID, "give either a state, or all");

    Scope scope = listing_scope(call);
    Parameters *parameters = scope_add(&scope, call_read_rows(call), QUERY_APPROVALS_LIST);
    ApprovalState state = request->all ? 0 : request->state ?: APPROVAL(PENDING);
    put_text(parameters, message_enum_name(&paddock__approval__state__descriptor, state).text);
    put_uuid(parameters, *request->job ? &job : NULL);
    put_time(parameters, after_us);
    put_uuid(parameters, &after);
    put_int(parameters, listing_page_size(request->limit));
    put_uuid(parameters, id);
    return true;
}

static bool list(Work *work, Call *call, Error *err)
{
    const Paddock__ApprovalListRequest *request = call->request;
    if (!call->rows)
        return ask_for_rows(call, request, NULL, err);
    Paddock__ApprovalListReply reply = PADDOCK__APPROVAL_LIST_REPLY__INIT;
    for (Row row = statements_rows(call->rows, QUERY_APPROVALS_LIST); row_next(&row);) {
        Approval approval = approval_take(work->directory, &row, call->arena);
        if (handler_reaches(call, approval.tenant))
            message_append(call->arena, &reply, approvals, approval.view);
        if (row.index + 1 == listing_page_size(request->limit))
            reply.cursor = arena_printf(call->arena, "%" PRId64 ":%s",
                                        approval.view->created_at->micros, approval.view->id);
    }
    return call_reply(call, &reply);
}

/* Leaves `ret_row` after the approval's own columns. */
static bool find(const Work *work, const Call *call, Row rows, Approval *ret_approval, Row *ret_row,
                 Error *err)
{
    const char *text = ((const Paddock__ApprovalRequest *)call->request)->id;
    Uuid id = uuid_of(text);
    *ret_approval = (Approval){0};
    while (row_next(&rows)) {
        Uuid found = take_uuid(&(Row){rows.result, rows.index});
        if (!uuid_equal(&found, &id))
            continue;
        Approval approval = approval_take(work->directory, &rows, call->arena);
        if (!handler_reaches(call, approval.tenant))
            continue;
        if (ret_approval->tenant && ret_approval->tenant != approval.tenant)
            return error_set(err, ERROR_CONFLICT,
                             "several tenants have an approval %s; name the tenant", text);
        *ret_approval = approval;
        *ret_row = rows;
    }
    return ret_approval->tenant ||
           error_set(err, ERROR_NOT_FOUND, "no approval %s; see `paddock approval list --all`",
                     text);
}

static bool get(Work *work, Call *call, Error *err)
{
    Uuid id;
    Paddock__ApprovalListRequest all = PADDOCK__APPROVAL_LIST_REQUEST__INIT;
    all.all = true;
    if (!uuid_from_text(((const Paddock__ApprovalRequest *)call->request)->id, &id, err))
        return false;
    if (!call->rows)
        return ask_for_rows(call, &all, &id, err);

    Approval approval;
    Row row;
    if (!find(work, call, statements_rows(call->rows, QUERY_APPROVALS_LIST), &approval, &row, err))
        return false;
    const Vault *vault = &approval.tenant->vault;
    Bytes proposal = take_bytes(&row);
    Bytes spec;
    bool is_read =
        proposal.len > 0
            ? approval_read_proposal(vault, &id, proposal, call->arena, approval.view, err)
            : vault_decrypt(vault, call->arena, (Place){PLACE_SPEC, id}, take_bytes(&row), &spec,
                            err) &&
                  job_spec_unpack(call->arena, spec, &approval.view->spec, err);
    return is_read && call_reply(call, approval.view);
}

static void want(Work *work, Call *call)
{
    approval_want(work->fetch, call->tenant, ((const Paddock__ApprovalRequest *)call->request)->id);
}

static bool check_other_hand(const Call *call, const Job *job, Error *err)
{
    Paddock__JobSpec *brief = NULL;
    if (!job_brief(job, call->arena, &brief, err))
        return false;
    for (size_t i = 0; brief->lineage && i < brief->lineage->n_submitters; i++)
        if (g_str_equal(brief->lineage->submitters[i], call->holder->actor))
            return error_set(
                err, ERROR_FORBIDDEN,
                "this token submitted the job, and so cannot approve for it; make another "
                "with `paddock token create --role approver`");
    return true;
}

static bool decide(Work *work, Call *call, Error *err)
{
    const Paddock__ApprovalRequest *request = call->request;
    ApprovalState wanted =
        call->operation->id == OP_APPROVAL_ALLOW ? APPROVAL(ALLOWED) : APPROVAL(DENIED);
    Uuid id;
    Approval approval;
    Row row;
    if (!uuid_from_text(request->id, &id, err))
        return false;
    if (strlen(request->comment) > REASON_BYTES)
        return error_set(err, ERROR_LIMIT, "comment: it may have %d bytes", REASON_BYTES);
    if (approval_is_stale(work->queue, &id))
        return call_defer(call);
    if (!find(work, call, statements_rows(work->fetch, QUERY_APPROVALS_BY_ID), &approval, &row,
              err))
        return false;

    Job *job = queue_adopt(work->queue, &row);
    ApprovalState state = approval.view->state;
    if (state <= APPROVAL(ALLOWED) && state_is_final(job->state))
        state = APPROVAL(WITHDRAWN);
    if (state == wanted || (state == APPROVAL(USED) && wanted == APPROVAL(ALLOWED)))
        return call_reply(call, approval.view);
    /* What is allowed can still be denied, until it is used. */
    if (state > APPROVAL(ALLOWED))
        return error_set(err, ERROR_CONFLICT, "approval %s is %s already%s", request->id,
                         message_enum_name(&paddock__approval__state__descriptor, state).text,
                         state == APPROVAL(WITHDRAWN) ? ", as its job has ended" : "");
    if (wanted == APPROVAL(ALLOWED) && !check_other_hand(call, job, err))
        return false;
    approval_settle(work->queue, work->commit, &approval, job, wanted, call->holder->actor,
                    request->comment);
    return call_reply(call, approval.view);
}

const Handler api_approval_list = {.run = list};
const Handler api_approval_get = {.run = get};
const Handler api_approval_allow = {want, decide};
const Handler api_approval_deny = {want, decide};
