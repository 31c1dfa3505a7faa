/* A worker's wait for the approval of one call, tool or connection. */
#include "broker/api/api.h"
#include "broker/api/work.h"
#include "broker/queue/approval.h"

#define WAIT_US (20 * SECOND_US)

/* The fetch step goes by the lease alone; the main one checks whose it is. */
static const Job *job_of(const Work *work, const Paddock__ApprovalAsk *request)
{
    const Attempt *attempt = g_hash_table_lookup(work->queue->attempts, &request->lease);
    return attempt ? attempt->job : NULL;
}

static void fetch(Work *work, Call *call)
{
    const Paddock__ApprovalAsk *request = call->request;
    const Job *job = job_of(work, request);
    if (!job)
        return;
    if (!request->proposal) {
        approval_want(work->fetch, job->tenant, request->id);
        return;
    }
    Uuid digest = approval_digest(job, request->proposal);
    Parameters *row = statements_add(work->fetch, QUERY_APPROVALS_BY_DIGEST);
    put_uuid(row, &job->id);
    put_int(row, job->tenant->id);
    put_uuid(row, &digest);
}

static bool check_proposal(const Paddock__ApprovalAsk *request, Error *err)
{
    const Paddock__Proposal *proposal = request->proposal;
    if (!request->decision || !!*proposal->url + !!*proposal->tool + !!*proposal->host != 1)
        return error_set(err, ERROR_INVALID, "it needs a decision, and one of url, tool and host");
    return paddock__proposal__get_packed_size(proposal) <= PROPOSAL_BYTES + MIB ||
           error_set(err, ERROR_LIMIT, "what needs an approval may have %s",
                     size_format(PROPOSAL_BYTES).text);
}

static bool find_or_open(Work *work, const Call *call, const Job *job, const Uuid *digest,
                         Approval *ret_approval, Error *err)
{
    const Paddock__ApprovalAsk *request = call->request;
    for (Row row = statements_rows(work->fetch, QUERY_APPROVALS_BY_DIGEST); row_next(&row);) {
        Uuid asked = take_uuid(&row);
        int64_t pending = take_int(&row);
        if (!uuid_equal(&asked, digest))
            continue;
        if (!row_peek_null(&row)) {
            *ret_approval = approval_take(work->directory, &row, call->arena);
            return true;
        }
        if (pending >= JOB_APPROVALS)
            return error_set(err, ERROR_LIMIT, "the job has %d approvals pending; wait for those",
                             JOB_APPROVALS);
    }
    *ret_approval =
        approval_open(work->queue, work->commit, job, request->decision, request->proposal);
    return true;
}

static bool find(Work *work, const Call *call, const Job *job, const Uuid *id,
                 Approval *ret_approval, Error *err)
{
    for (Row row = statements_rows(work->fetch, QUERY_APPROVALS_BY_ID); row_next(&row);) {
        Uuid found = take_uuid(&(Row){row.result, row.index});
        if (!uuid_equal(&found, id))
            continue;
        *ret_approval = approval_take(work->directory, &row, call->arena);
        if (ret_approval->tenant == job->tenant && uuid_equal(&ret_approval->job, &job->id))
            return true;
    }
    return error_set(err, ERROR_NOT_FOUND, "the job has no such approval");
}

typedef struct {
    Vault vault;
    Uuid id;
    Paddock__Approval *view;
} Allowed;

/* The worker has all of the proposal but the headers that were approved. */
static bool reply_with_headers(Call *call, Db *db, Error *err)
{
    const Allowed *allowed = call->data;
    g_auto(Statements) read = {0};
    Parameters *parameters = statements_add(&read, QUERY_APPROVAL_PROPOSAL);
    put_uuid(parameters, &allowed->id);
    put_int(parameters, allowed->vault.tenant);
    if (!db_run(db, &read, err))
        return false;
    Row row = statements_rows(&read, QUERY_APPROVAL_PROPOSAL);
    if (!approval_read_proposal(&allowed->vault, &allowed->id,
                                row_next(&row) ? take_bytes(&row) : (Bytes){0}, call->arena,
                                allowed->view, err))
        return false;
    allowed->view->proposal->body = (Bytes){0};
    allowed->view->proposal->arguments = NULL;
    return call_reply(call, allowed->view);
}

static bool ask(Work *work, Call *call, Error *err)
{
    const Paddock__ApprovalAsk *request = call->request;
    Attempt *attempt = NULL;
    Uuid name;
    if (!work_attempt(work, request->worker, request->lease, &attempt, err) ||
        !(request->proposal ? check_proposal(request, err)
                            : uuid_from_text(request->id, &name, err)))
        return false;
    if (request->proposal)
        name = approval_digest(attempt->job, request->proposal);
    if (approval_is_stale(work->queue, &name))
        return call_defer(call);

    Approval approval;
    if (!(request->proposal ? find_or_open : find)(work, call, attempt->job, &name, &approval, err))
        return false;
    /* The first answer does not wait, so that the job can be told the approval's id. */
    ApprovalState state = approval.view->state;
    if (state == APPROVAL(PENDING) && !request->proposal &&
        call_park(call, approval_name(&approval), message_duration(call->arena, WAIT_US)))
        return true;
    if (state != APPROVAL(ALLOWED) && state != APPROVAL(USED))
        return call_reply(call, approval.view);

    /* If another call has used it, the worker learns that when it tries to. */
    approval.view->state = APPROVAL(ALLOWED);
    call->data =
        arena_copy(call->arena, &(Allowed){approval.tenant->vault, approval.id, approval.view},
                   sizeof(Allowed));
    return call_read_blobs(call, reply_with_headers);
}

const Handler api_approval_ask = {fetch, ask};
