/* Accepts a request's jobs, or names each one that is at fault. */
#include "broker/api/api.h"
#include "broker/api/intake.h"
#include "broker/api/vetting.h"
#include "broker/api/view.h"
#include "broker/queue/batches.h"
#include "proto/rules/bounds.h"
#include "proto/rules/names.h"

static bool check_places(const Paddock__SubmitRequest *request, Error *err)
{
    if (request->n_places > 0 && request->n_places != request->n_jobs)
        return error_set(err, ERROR_INVALID, "places: give one for each job, or none");
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < request->n_places; i++)
        if (request->places[i] > INT32_MAX ||
            !g_hash_table_add(taken, GUINT_TO_POINTER(request->places[i])))
            return error_set(err, ERROR_INVALID, "places: %u is too large, or is given twice",
                             request->places[i]);
    return request->first_index <= INT32_MAX ||
           error_set(err, ERROR_INVALID, "first_index is too large");
}

static bool check_request(const Work *work, const Paddock__SubmitRequest *request, Uuid *ret_batch,
                          Error *err)
{
    const Paddock__BatchSpec *batch = request->batch;
    Money limit = 0;
    if (request->n_jobs > SUBMIT_JOBS)
        return error_set(err, ERROR_LIMIT, "a request may have %d jobs; send them in parts",
                         SUBMIT_JOBS);
    size_t parents = 0;
    for (size_t i = 0; i < request->n_jobs; i++)
        parents += request->jobs[i]->n_after;
    if (parents > SUBMIT_PARENTS)
        return error_set(err, ERROR_LIMIT,
                         "a request may have %d entries of `after` in all; send its jobs in parts",
                         SUBMIT_PARENTS);
    if (!batch)
        return true;
    if (!*batch->id == !*batch->key)
        return error_set(err, ERROR_INVALID, "batch: give either an id or a key");
    if (!check_places(request, err))
        return false;
    *ret_batch = batch_id_of(work->directory, batch->key);
    if ((*batch->id && !uuid_from_text(batch->id, ret_batch, err)) || !tag_check(batch->key, err) ||
        (batch->cost && !money_parse(batch->cost->dollars, &limit, err)))
        return error_prefix(err, "batch");
    return true;
}

static void fetch(Work *work, Call *call)
{
    Error later;
    Uuid batch = {0};
    const Paddock__SubmitRequest *request = call->request;
    if (!check_request(work, request, &batch, &later))
        return;

    Intake *intake = call->data = intake_new(work, call->holder, call->tenant, request->n_jobs);
    intake->claims = call->claims;
    intake->has_batch = request->batch;
    intake->batch = batch;
    intake->batch_limit = request->batch ? request->batch->cost : NULL;
    intake->first_place = request->first_index;
    intake->places = request->batch && request->n_places > 0 ? request->places : NULL;
    intake->parents_unsent = request->dry_run && request->parents_unsent;
    for (size_t i = 0; i < request->n_jobs; i++) {
        Paddock__JobSpec *spec = intake->items[i].spec = request->jobs[i];
        /* The id is kept in the request, so it stays the same if the call is run again. */
        if (!*spec->id && !request->batch) {
            Uuid id = uuid_new();
            spec->id = arena_strdup(call->arena, uuid_format(&id).text);
        }
    }
    intake_want(work, intake);
}

static bool refuse(Call *call, const Intake *intake, Error *err)
{
    for (size_t i = 0; i < intake->count; i++) {
        const IntakeItem *item = &intake->items[i];
        if (item->fault && !call->faults && item->tenant && handler_reaches(call, item->tenant))
            call->tenant = item->tenant; /* whose chain shows the refusal */
        if (item->fault)
            api_add_fault(call, "job", i, intake->count, item->fault, err);
    }
    return false;
}

static void add_rooms(Arena *arena, const Intake *intake, Paddock__SubmitReply *reply)
{
    g_autoptr(GHashTable) rooms = g_hash_table_new(NULL, NULL);
    for (const IntakeItem *item = intake->items; item < intake->items + intake->count; item++) {
        Paddock__SubmitReply__Room *room = g_hash_table_lookup(rooms, item->tenant);
        if (!room) {
            room = message_new(arena, submit_reply__room);
            room->tenant = item->tenant->name;
            room->free = MAX(vetting_most_queued(item->tenant) - item->tenant->unfinished, 0);
            room->judges_tags = policy_covers_jobs(item->tenant->policy);
            g_hash_table_insert(rooms, item->tenant, room);
            message_append(arena, reply, rooms, room);
        }
        room->known += !item->is_new;
    }
}

static bool submit(Work *work, Call *call, Error *err)
{
    const Paddock__SubmitRequest *request = call->request;
    Uuid batch = {0};
    if (!check_request(work, request, &batch, err))
        return false;
    /* Its tenant or token was made in this very commit, so the database has nothing of theirs. */
    if (!call->data)
        fetch(work, call);

    Intake *intake = call->data;
    g_assert(intake);
    if (!intake_check(work, intake))
        return refuse(call, intake, err);
    Arena *arena = work->commit->arena;
    Paddock__SubmitReply reply = PADDOCK__SUBMIT_REPLY__INIT;
    reply.batch = request->batch ? arena_strdup(arena, uuid_format(&batch).text) : "";
    if (request->dry_run) {
        add_rooms(arena, intake, &reply);
        intake_discard(intake);
        return call_reply(call, &reply);
    }

    intake_accept(work, intake);
    for (const IntakeItem *item = intake->items; item < intake->items + intake->count; item++)
        message_append(arena, &reply, jobs, view_job(work, arena, item->job, item->spec, NULL));
    return call_reply(call, &reply);
}

const Handler api_submit = {fetch, submit};
