/* Whose notes a client or a job may write, and a job read. */
#include "broker/api/api.h"
#include "broker/api/note_list.h"
#include "broker/api/note_write.h"
#include "broker/api/view.h"
#include "broker/api/work.h"
#include "proto/rules/job_spec.h"
#include "proto/rules/names.h"

/* The tenant stays NULL for a correction that leaves it to its job. */
static bool read_note(const Work *work, Call *call, Error *err)
{
    Paddock__Note *note = call->request;
    if (!note_check(note, call->arena, err))
        return false;
    if (note->correction && !*note->job)
        return error_set(err, ERROR_INVALID, "job: a correction names the job that it corrects");
    if (!*note->tenant && (call->tenant || *note->job))
        return true;
    return handler_find_tenant(work->directory, call->holder,
                               *note->tenant ? note->tenant : DEFAULT_TENANT, &call->tenant, err);
}

static void want_note(Work *work, Call *call)
{
    const Paddock__Note *note = call->request;
    if (!read_note(work, call, &(Error){0}))
        return;
    if (*note->job)
        view_want(work, call, note->job);
    if (call->tenant)
        call->data = note_want(work, call->tenant, note, NULL);
}

/* Fills in the request itself, for a next fetch: the job may be what says where to look. */
static bool follow_job(const Work *work, Call *call, Error *err)
{
    Paddock__Note *note = call->request;
    Job *job = NULL;
    Paddock__JobSpec *brief = NULL;
    if (!view_find(work, call, note->job, &job, err) ||
        !job_brief(job, work->commit->arena, &brief, err))
        return error_prefix(err, "job");
    call->tenant = job->tenant;
    note->job = arena_strdup(call->arena, uuid_format(&job->id).text);
    note->tenant = arena_strdup(call->arena, job->tenant->name);
    note->user = *note->user ? note->user : arena_strdup(call->arena, brief->user);
    size_t count = note->n_labels == 0 ? brief->n_labels : 0;
    for (size_t i = 0; i < count; i++)
        note_add_label(call->arena, note, brief->labels[i]->key, brief->labels[i]->value);
    return true;
}

static bool add(Work *work, Call *call, Error *err)
{
    const Paddock__Note *note = call->request;
    NoteWrite *write = call->data;
    if (!read_note(work, call, err) || (*note->job && !follow_job(work, call, err)) ||
        !directory_check_alive(call->tenant, err))
        return false;
    if (!write || !g_str_equal(write->note->user, note->user))
        return call_defer(call);
    *write->note = *note;
    if (note_must_wait(work, write))
        return call_defer(call);
    return note_add(work, write, call->holder->actor, err) && call_reply(call, write->note);
}

static bool check_deletion(const Paddock__NoteDeleteRequest *request, Error *err)
{
    if (!*request->name)
        return error_set(err, ERROR_INVALID, "name: say which note");
    return (tag_check(request->name, err) || error_prefix(err, "name")) &&
           (tag_check(request->user, err) || error_prefix(err, "user"));
}

static void want_deletion(Work *work, Call *call)
{
    const Paddock__NoteDeleteRequest *request = call->request;
    Paddock__Note note = PADDOCK__NOTE__INIT;
    note.name = request->name;
    note.user = request->user;
    if (check_deletion(request, &(Error){0}))
        call->data = note_want(work, call->tenant, &note, NULL);
}

static bool forget(Work *work, Call *call, Error *err)
{
    if (!check_deletion(call->request, err))
        return false;
    if (!call->data || note_must_wait(work, call->data))
        return call_defer(call);
    return note_delete(work, call->data, call->holder->actor, err) && api_acknowledge(call);
}

static bool confine(char **field, const char *name, const char *own, Arena *arena, Error *err)
{
    if (**field && !g_str_equal(*field, own))
        return error_set(err, ERROR_FORBIDDEN, "%s: a job may not name one but its own", name);
    *field = **field ? *field : arena_strdup(arena, own);
    return true;
}

/* Afterwards the request names the job's own user, and only that. */
static bool read_job_request(Work *work, Call *call, Attempt **ret_attempt, Error *err)
{
    Paddock__JobNoteRequest *request = call->request;
    Paddock__JobSpec *brief = NULL;
    if (!work_attempt(work, request->worker, request->lease, ret_attempt, err) ||
        !job_brief((*ret_attempt)->job, work->commit->arena, &brief, err))
        return false;
    const Job *job = (*ret_attempt)->job;
    if (!request->add == !request->search)
        return error_set(err, ERROR_INVALID, "give either add or search");
    if (job->tenant->state >= TENANT(HALTED))
        return error_set(err, ERROR_FORBIDDEN, "the tenant is halted");
    if (brief->lineage && brief->lineage->replay)
        return error_set(err, ERROR_FORBIDDEN, "a replay has only what its trace recorded");
    if (request->search && request->search->all_users)
        return error_set(err, ERROR_FORBIDDEN, "all_users: a job reads no other user's notes");
    if (request->search)
        return confine(&request->search->user, "user", brief->user, call->arena, err);

    Paddock__Note *note = request->add;
    if (note->correction)
        return error_set(err, ERROR_FORBIDDEN, "correction: only a person may write one");
    return confine(&note->tenant, "tenant", job->tenant->name, call->arena, err) &&
           confine(&note->user, "user", brief->user, call->arena, err) &&
           confine(&note->job, "job", uuid_format(&job->id).text, call->arena, err) &&
           note_check(note, call->arena, err);
}

static void want_for_job(Work *work, Call *call)
{
    const Paddock__JobNoteRequest *request = call->request;
    Attempt *attempt = NULL;
    if (request->add && read_job_request(work, call, &attempt, &(Error){0}))
        call->data = note_want(work, attempt->job->tenant, request->add, attempt);
}

static bool serve_job(Work *work, Call *call, Error *err)
{
    const Paddock__JobNoteRequest *request = call->request;
    NoteWrite *write = call->data;
    Attempt *attempt = NULL;
    if (!read_job_request(work, call, &attempt, err))
        return false;
    if (request->search)
        return note_list_answer(call, attempt->job->tenant, request->search, err);
    if (!write || note_must_wait(work, write))
        return call_defer(call);
    if (!note_add(work, write, attempt->worker->actor, err))
        return false;
    Paddock__NoteListReply reply = PADDOCK__NOTE_LIST_REPLY__INIT;
    message_append(call->arena, &reply, notes, write->note);
    return call_reply(call, &reply);
}

const Handler api_note_add = {want_note, add};
const Handler api_note_delete = {want_deletion, forget};
const Handler api_job_note = {want_for_job, serve_job};
