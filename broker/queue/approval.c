#include "broker/queue/approval.h"

#include <inttypes.h>
#include <string.h>

#include "broker/tenant/chain.h"

#define USUAL_TIMEOUT_US DAY_US

enum {
    SUMMARY_CHARACTERS = 300
};

/* A job's approval has the job's id, which its caller may choose. So all others bear a mark. */
static const uint8_t id_mark[] = {0x8a, 0x99, 0x80, 0x7e};
enum {
    ID_MARK_OFFSET = 6
};

bool approval_reserves_id(const Uuid *id)
{
    return memcmp(id->bytes + ID_MARK_OFFSET, id_mark, sizeof id_mark) == 0;
}

static Uuid new_id(void)
{
    Uuid id = uuid_new();
    memcpy(id.bytes + ID_MARK_OFFSET, id_mark, sizeof id_mark);
    return id;
}

static ShortText state_text(ApprovalState state)
{
    return message_enum_name(&paddock__approval__state__descriptor, state);
}

Approval approval_take(const Directory *directory, Row *row, Arena *arena)
{
    Approval approval = {.id = take_uuid(row)};
    approval.tenant =
        directory_tenant_at(directory, take_int(row)) ?: directory_operator(directory);
    approval.job = take_uuid(row);
    approval.digest = take_uuid(row);
    ApprovalState state = take_enum(row, &paddock__approval__state__descriptor);
    int64_t created_at_us = take_time(row);
    int64_t expires_at_us = take_time(row);
    approval.used_by = take_text(row);

    Error ignored;
    Bytes plain;
    if (!vault_decrypt(&approval.tenant->vault, arena, (Place){PLACE_APPROVAL, approval.id},
                       take_bytes(row), &plain, &ignored) ||
        !message_unpack(arena, &paddock__approval__descriptor, plain, &approval.view, &ignored))
        approval.view = message_new(arena, approval);
    Paddock__Approval *view = approval.view;
    bool has_ended = !take_int(row);
    view->id = arena_strdup(arena, uuid_format(&approval.id).text);
    view->tenant = arena_strdup(arena, approval.tenant->name);
    view->job = arena_strdup(arena, uuid_format(&approval.job).text);
    view->state = has_ended && state <= APPROVAL(ALLOWED) ? APPROVAL(WITHDRAWN) : state;
    view->created_at = message_time(arena, created_at_us);
    view->expires_at = message_time(arena, expires_at_us);
    return approval;
}

bool approval_read_proposal(const Vault *vault, const Uuid *id, Bytes stored, Arena *arena,
                            Paddock__Approval *view, Error *err)
{
    Bytes plain;
    return vault_decrypt(vault, arena, (Place){PLACE_PROPOSAL, *id}, stored, &plain, err) &&
           message_unpack(arena, &paddock__proposal__descriptor, plain, &view->proposal, err);
}

JobName approval_name(const Approval *approval)
{
    return (JobName){approval->id, approval->tenant->id};
}

bool approval_is_stale(const Queue *queue, const Uuid *id_or_digest)
{
    return g_hash_table_contains(queue->changed_approvals, id_or_digest);
}

static void mark_stale(Queue *queue, const Uuid *name)
{
    g_hash_table_add(queue->changed_approvals, g_memdup2(name, sizeof *name));
}

/* A client that sends a request again changes some headers. The approved ones are then sent. */
Uuid approval_digest(const Job *job, const Paddock__Proposal *proposal)
{
    g_autoptr(Arena) arena = arena_new();
    Paddock__Proposal bare = *proposal;
    bare.headers = &(char *){arena_strdup(arena, uuid_format(&job->id).text)};
    bare.n_headers = 1;
    Bytes packed = message_pack(arena, &bare.base);
    return uuid_derive(&job->tenant->vault.hash_key, packed.data, packed.len);
}

static void put_encrypted(Parameters *row, Commit *commit, const Approval *approval, PlaceKind kind,
                          const ProtobufCMessage *message)
{
    Bytes encrypted = {0};
    if (message)
        encrypted =
            vault_encrypt(&approval->tenant->vault, commit->arena, (Place){kind, approval->id},
                          message_pack(commit->arena, message));
    put_bytes(row, encrypted.data, encrypted.len);
}

static Parameters *add_row(Queue *queue, Commit *commit, Query query, const Approval *approval)
{
    mark_stale(queue, &approval->id);
    mark_stale(queue, &approval->digest);
    Parameters *row = commit_add(commit, query);
    put_uuid(row, &approval->id);
    put_int(row, approval->tenant->id);
    return row;
}

static void audit(Commit *commit, const Approval *approval, const char *actor, const char *action,
                  const char *more)
{
    const Paddock__Approval *view = approval->view;
    chain_append(
        approval->tenant, commit,
        (AuditEntry){.actor = actor,
                     .action = action,
                     .subject = view->job,
                     .detail = arena_printf(
                         commit->arena, "approval=%s kind=%s%s%s", view->id,
                         message_enum_name(&paddock__approval__kind__descriptor, view->kind).text,
                         *more ? " " : "", more)});
}

static char *describe_job(Arena *arena, const Job *job)
{
    Error ignored;
    Paddock__JobSpec *spec = NULL;
    if (!job_spec(job, arena, &spec, &ignored))
        return "a large job";
    if (spec->request)
        return arena_printf(arena, "request: %s %s", spec->request->route, spec->request->path);
    if (!spec->command)
        return arena_printf(arena, "prompt: %s", spec->prompt);
    g_autoptr(GString) words = g_string_new(NULL);
    for (size_t i = 0; i < spec->command->n_argv; i++)
        g_string_append_printf(words, "%s%s", i > 0 ? " " : "", spec->command->argv[i]);
    return arena_strdup(arena, words->str);
}

static void describe(Arena *arena, const Job *job, const Paddock__Proposal *proposal,
                     Paddock__Approval *view)
{
    view->kind = !proposal         ? KIND_OF(JOB)
                 : *proposal->tool ? KIND_OF(TOOL)
                 : *proposal->host ? KIND_OF(HOST)
                                   : KIND_OF(CALL);
    const char *whole = !proposal ? describe_job(arena, job)
                        : view->kind == KIND_OF(CALL)
                            ? arena_printf(arena, "%s %s", proposal->method, proposal->url)
                            : arena_printf(arena, "%s%s", proposal->tool, proposal->host);
    bool is_long = g_utf8_strlen(whole, -1) > SUMMARY_CHARACTERS;
    g_autofree char *start = is_long ? g_utf8_substring(whole, 0, SUMMARY_CHARACTERS) : NULL;
    view->summary = is_long ? arena_printf(arena, "%s...", start) : arena_strdup(arena, whole);

    Error ignored;
    Paddock__JobSpec *brief = NULL;
    if (job_brief(job, arena, &brief, &ignored))
        view->user = brief->user;
}

static int64_t expiry_of(Queue *queue, const Commit *commit, const Tenant *tenant)
{
    const Paddock__Duration *timeout = tenant->settings->approval_timeout;
    int64_t at_us = commit->now_us + (timeout ? timeout->micros : USUAL_TIMEOUT_US);
    queue->approvals_due_us = MIN(queue->approvals_due_us, at_us);
    return at_us;
}

Approval approval_open(Queue *queue, Commit *commit, const Job *job, Paddock__Decision *decision,
                       const Paddock__Proposal *proposal)
{
    Arena *arena = commit->arena;
    Approval approval = {job->tenant, proposal ? new_id() : job->id,
                         job->id,     proposal ? approval_digest(job, proposal) : job->id,
                         "",          message_new(arena, approval)};
    Paddock__Approval *view = approval.view;
    describe(arena, job, proposal, view);
    view->decision = message_copy(arena, &decision->base);
    view->id = arena_strdup(arena, uuid_format(&approval.id).text);
    view->tenant = job->tenant->name;
    view->job = arena_strdup(arena, uuid_format(&job->id).text);
    view->state = APPROVAL(PENDING);
    view->created_at = message_time(arena, commit->now_us);
    view->expires_at = message_time(arena, expiry_of(queue, commit, job->tenant));

    Parameters *row = add_row(queue, commit, QUERY_APPROVAL_INSERT, &approval);
    put_uuid(row, &job->id);
    put_uuid(row, &approval.digest);
    put_time(row, commit->now_us);
    put_time(row, view->expires_at->micros);
    put_encrypted(row, commit, &approval, PLACE_APPROVAL, &view->base);
    Paddock__Proposal shown = proposal ? *proposal : (Paddock__Proposal)PADDOCK__PROPOSAL__INIT;
    shown.fingerprint = "";
    put_encrypted(row, commit, &approval, PLACE_PROPOSAL, proposal ? &shown.base : NULL);
    audit(commit, &approval, BROKER_ACTOR, "approval.request", oversight_cite(decision, arena));
    queue_notify(queue, commit, (Notice){job->tenant, "approval.requested", &view->base});
    return approval;
}

static void update(Queue *queue, Commit *commit, const Approval *approval)
{
    Parameters *row = add_row(queue, commit, QUERY_APPROVAL_UPDATE, approval);
    put_text(row, state_text(approval->view->state).text);
    put_text(row, approval->used_by);
    put_encrypted(row, commit, approval, PLACE_APPROVAL, &approval->view->base);
    put_time(row, approval->view->expires_at->micros);
    queue_tell(queue, approval_name(approval));
}

static void release_job(Queue *queue, Commit *commit, Paddock__Approval *view, Job *job,
                        const char *actor)
{
    if (view->state == APPROVAL(ALLOWED)) {
        view->state = APPROVAL(USED);
        queue_unplace(queue, job);
        job->approved = true;
        job->run_at_us = MAX(job->run_at_us, commit->now_us);
        queue_place(queue, commit, job, false);
        return;
    }
    const char *message = view->state == APPROVAL(DENIED)
                              ? arena_printf(commit->arena, "an approver has denied it%s%s",
                                             *view->comment ? ": " : "", view->comment)
                              : "nobody approved it within the tenant's approval_timeout";
    queue_finish_for(queue, commit, job, REASON(DENIED), message, actor);
}

void approval_settle(Queue *queue, Commit *commit, Approval *approval, Job *job,
                     ApprovalState state, const char *actor, const char *comment)
{
    static const char *const actions[] = {[APPROVAL(ALLOWED)] = "approval.allow",
                                          [APPROVAL(DENIED)] = "approval.deny",
                                          [APPROVAL(EXPIRED)] = "approval.expire",
                                          [APPROVAL(WITHDRAWN)] = "approval.withdraw"};
    Paddock__Approval *view = approval->view;
    view->state = state;
    if (state <= APPROVAL(DENIED)) {
        view->decided_at = message_time(commit->arena, commit->now_us);
        view->decided_by = (char *)actor;
        view->comment = (char *)(comment ?: "");
    }
    /* Its client may be about to send the request again. */
    if (state == APPROVAL(ALLOWED))
        view->expires_at = message_time(commit->arena, expiry_of(queue, commit, approval->tenant));
    audit(commit, approval, actor, actions[state], "");
    if (uuid_equal(&approval->id, &approval->job) && job && job->state == STATE(QUEUED) &&
        job->blocked == BLOCK_APPROVAL)
        release_job(queue, commit, view, job, actor);
    update(queue, commit, approval);
}

void approval_want(Statements *fetch, const Tenant *tenant, const char *id)
{
    Error ignored;
    Uuid uuid;
    if (!*id || !uuid_from_text(id, &uuid, &ignored))
        return;
    Parameters *row = statements_add(fetch, QUERY_APPROVALS_BY_ID);
    put_uuid(row, &uuid);
    put_int(row, tenant ? tenant->id : 0);
}

bool approval_use(Queue *queue, const Statements *fetch, Commit *commit, const Attempt *attempt,
                  Paddock__Approval__Kind kind, uint32_t call, const char *id, Arena *arena,
                  Paddock__Decision *ret_use)
{
    Error ignored;
    Uuid uuid;
    if (!*id || !uuid_from_text(id, &uuid, &ignored) || approval_is_stale(queue, &uuid))
        return false;
    const char *user = arena_printf(commit->arena, "%" PRIu64 " %u", attempt->lease, call);
    for (Row row = statements_rows(fetch, QUERY_APPROVALS_BY_ID); row_next(&row);) {
        Uuid found = take_uuid(&(Row){row.result, row.index});
        if (!uuid_equal(&found, &uuid))
            continue;
        Approval approval = approval_take(queue->directory, &row, commit->arena);
        Paddock__Approval *view = approval.view;
        bool is_again =
            view->state == APPROVAL(USED) && call > 0 && g_str_equal(approval.used_by, user);
        bool is_allowed =
            view->state == APPROVAL(ALLOWED) && view->expires_at->micros > commit->now_us;
        if (approval.tenant != attempt->job->tenant ||
            !uuid_equal(&approval.job, &attempt->job->id) || view->kind != kind ||
            !(is_allowed || is_again))
            continue;
        view->state = APPROVAL(USED);
        approval.used_by = user;
        update(queue, commit, &approval);
        ret_use->approval = arena_strdup(arena, view->id);
        ret_use->approver = arena_strdup(arena, view->decided_by);
        return true;
    }
    return false;
}

void approval_give_back(Queue *queue, Commit *commit, const Tenant *tenant, const char *id)
{
    if (!*id)
        return;
    Uuid uuid = uuid_of(id);
    Parameters *row = commit_add(commit, QUERY_APPROVAL_GIVE_BACK);
    put_uuid(row, &uuid);
    put_int(row, tenant->id);
    mark_stale(queue, &uuid);
    queue->approvals_due_us = MIN(queue->approvals_due_us, commit->now_us + SECOND_US);
}
