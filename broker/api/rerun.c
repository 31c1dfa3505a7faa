#include "broker/api/rerun.h"

#include "broker/api/api.h"
#include "broker/api/listing.h"
#include "broker/api/view.h"
#include "broker/queue/cache.h"
#include "broker/queue/checkpoint.h"
#include "broker/queue/rows.h"
#include "proto/rules/bounds.h"
#include "proto/rules/map.h"

enum {
    SAME_IDS = 2 /* enough to tell that an id is ambiguous */
};

/* From the fetch step to the main one. */
typedef struct {
    size_t found;
    Tenant *tenant;
    Uuid old, id;
    Intake *intake;
    Error fault; /* if there is no intake */
} Rerun;

bool rerun_prepare(Work *work, const Call *call, const Job *old, const Uuid *id,
                   Intake **ret_intake, Paddock__Lineage **ret_lineage, Error *err)
{
    Arena *arena = work->commit->arena;
    Paddock__JobSpec *spec = NULL;
    if (!job_spec(old, arena, &spec, err))
        return false;
    if (spec->command && spec->command->n_argv == 0)
        return error_set(
            err, ERROR_CONFLICT,
            "job %s has no spec to run again: it was refused, or retention has removed its "
            "content",
            uuid_format(&old->id).text);
    Intake *intake = *ret_intake = intake_new(work, call->holder, old->tenant, 1);
    Paddock__Lineage *lineage = *ret_lineage = spec->lineage ?: message_new(arena, lineage);
    lineage->retry_of = lineage->resume_of = lineage->fork_of = "";
    intake->lineage = lineage;
    intake->items->spec = spec;
    intake->items->parents = lineage->parents;
    spec->id = arena_strdup(arena, uuid_format(id).text);
    spec->key = "";
    spec->lineage = NULL;
    return true;
}

static void lay_limits(Paddock__Limits *limits, const Paddock__Limits *changes)
{
    const ProtobufCMessageDescriptor *type = limits->base.descriptor;
    for (unsigned i = 0; changes && i < type->n_fields; i++) {
        void *limit = G_STRUCT_MEMBER(void *, changes, type->fields[i].offset);
        if (limit)
            G_STRUCT_MEMBER(void *, limits, type->fields[i].offset) = limit;
    }
}

/* The old entries are sorted. */
static void *lay_map(Arena *arena, void *entries, size_t *count, void *changes, size_t change_count)
{
    void **all = arena_array(arena, void *, *count + change_count);
    size_t total = *count;
    for (size_t i = 0; i < *count; i++)
        all[i] = ((void **)entries)[i];
    for (size_t i = 0; i < change_count; i++) {
        void *change = ((void **)changes)[i];
        const void *old = map_find(entries, *count, map_key(change));
        size_t place = 0;
        while (old && all[place] != old && place + 1 < *count)
            place++;
        all[old && all[place] == old ? place : total++] = change;
    }
    *count = total;
    return all;
}

static bool lay_changes(Arena *arena, Paddock__JobSpec *spec, const Paddock__JobSpec *changes,
                        Error *err)
{
    if (!changes)
        return true;
    Paddock__JobSpec rest = *changes;
    rest.command = NULL;
    rest.stdin = NULL;
    rest.n_env = rest.n_files = rest.n_labels = 0;
    if (paddock__job_spec__get_packed_size(&rest) > 0)
        return error_set(err, ERROR_INVALID,
                         "changes: only command, stdin, env, files and labels can change");
    spec->command = changes->command ?: spec->command;
    spec->stdin = changes->stdin ?: spec->stdin;
    spec->env = lay_map(arena, spec->env, &spec->n_env, changes->env, changes->n_env);
    spec->files = lay_map(arena, spec->files, &spec->n_files, changes->files, changes->n_files);
    spec->labels =
        lay_map(arena, spec->labels, &spec->n_labels, changes->labels, changes->n_labels);
    return true;
}

static void start_from(Paddock__JobSpec *spec, Paddock__Lineage *lineage,
                       Paddock__Checkpoint *start)
{
    lineage->start = start;
    lineage->workspace = spec->workspace = "";
}

/* The reader has listed the old job's checkpoints. */
static Paddock__Checkpoint *find_checkpoint(Work *work, const Call *call, uint32_t number)
{
    Paddock__Checkpoint *found = NULL;
    for (Row row = statements_rows(call->rows, QUERY_CHECKPOINTS_LIST); row_next(&row);) {
        Paddock__Checkpoint *checkpoint = checkpoint_take(&row, work->commit->arena);
        if (number == 0 || checkpoint->number == number)
            found = checkpoint;
    }
    return found;
}

/* A checkpoint has the files that its job was given, as that job left them. */
static bool shape_continuation(Work *work, const Call *call, const Job *old, Paddock__JobSpec *spec,
                               Paddock__Lineage *lineage, Error *err)
{
    const Paddock__RerunRequest *request = call->request;
    bool is_fork = call->operation->id == OP_FORK;
    Paddock__Checkpoint *start = find_checkpoint(work, call, request->checkpoint);
    if (!start && request->checkpoint > 0)
        return error_set(err, ERROR_NOT_FOUND,
                         "job %s has no checkpoint %u; see `paddock checkpoints`", request->id,
                         request->checkpoint);
    if (!start && !is_fork && old->attempts > 0 && spec->command)
        return error_set(
            err, ERROR_CONFLICT,
            "job %s has no checkpoint to go on from; `paddock fork` starts it over, and takes "
            "new limits too",
            request->id);
    if (start) {
        start_from(spec, lineage, start);
        spec->n_files = 0;
    }
    *(is_fork ? &lineage->fork_of : &lineage->resume_of) =
        arena_strdup(work->commit->arena, uuid_format(&old->id).text);
    lineage->replay = NULL;
    return lay_changes(work->commit->arena, spec, request->changes, err);
}

static bool shape_replay(Work *work, const Job *old, Paddock__JobSpec *spec,
                         Paddock__Lineage *lineage, Error *err)
{
    Arena *arena = work->commit->arena;
    char *id = arena_strdup(arena, uuid_format(&old->id).text);
    Paddock__Result *result = NULL;
    if (lineage->replay)
        return error_set(err, ERROR_CONFLICT, "job %s is a replay itself; replay %s", id,
                         lineage->replay->job);
    if (!job_content(old, arena, &result, err))
        return false;
    if (!result->attempt_started_at)
        return error_set(err, ERROR_CONFLICT,
                         "job %s has no attempt that ran to its end, and so no recording", id);

    Uuid trace = job_blob(old, old->attempts, TRACE_BLOB);
    Paddock__Replay *replay = lineage->replay = message_new(arena, replay);
    replay->job = id;
    replay->attempt = old->attempts;
    replay->as_of = result->attempt_started_at;
    replay->trace = arena_strdup(arena, uuid_format(&trace).text);
    replay->start_has_files = result->start && g_str_equal(result->start->job, id);
    start_from(spec, lineage, result->start);
    spec->webhook = "";
    spec->retry = NULL;
    spec->concurrency = NULL;
    spec->checkpoint = NULL;
    if (result->lone_exit.len > 0)
        rows_add_trace_end(work->commit, old, 0, result->lone_exit);
    return true;
}

static bool shape(Work *work, const Call *call, const Job *old, Rerun *rerun, Error *err)
{
    const Paddock__RerunRequest *request = call->request;
    Paddock__Lineage *lineage = NULL;
    Intake *intake = NULL;
    if (call->operation->id != OP_FORK && !state_is_final(old->state))
        return error_set(err, ERROR_CONFLICT, "job %s has not ended", request->id);
    if (!rerun_prepare(work, call, old, &rerun->id, &intake, &lineage, err))
        return false;
    Paddock__JobSpec *spec = intake->items->spec;
    spec->run_at = NULL;
    lay_limits(spec->limits, request->limits);
    if (!(call->operation->id == OP_REPLAY
              ? shape_replay(work, old, spec, lineage, err)
              : shape_continuation(work, call, old, spec, lineage, err)))
        return false;
    intake_want(work, rerun->intake = intake);
    return true;
}

static void fetch(Work *work, Call *call)
{
    if (!call->rows)
        return;
    Rerun *rerun = call->data = arena_array(work->commit->arena, Rerun, 1);
    rerun->id = uuid_of(((const Paddock__RerunRequest *)call->request)->new_id);
    ListingPage page = listing_page(call, SAME_IDS);
    for (Job *old; (old = listing_next(work, call, &page)); job_free(old)) {
        if (rerun->found++ > 0)
            continue;
        rerun->tenant = old->tenant;
        rerun->old = old->id;
        cache_want_job(work->queue, work->fetch, old->tenant, &rerun->id);
        if (call->tenant)
            shape(work, call, old, rerun, &rerun->fault);
    }
}

/* The first read finds the job's tenant, if the call names none. */
static bool read_old(Work *work, Call *call, const Uuid *id, Error *err)
{
    if (!listing_ask(work, call,
                     &(Listing){message_new(call->arena, list_request), "", id,
                                .before_us = INT64_MAX, .most = SAME_IDS, .with_specs = true},
                     err))
        return false;
    Parameters *parameters = statements_add(call->rows, QUERY_CHECKPOINTS_LIST);
    put_uuid(parameters, id);
    put_int(parameters, call->tenant ? call->tenant->id : 0);
    return true;
}

static bool run(Work *work, Call *call, Error *err)
{
    Paddock__RerunRequest *request = call->request;
    const Rerun *rerun = call->data;
    Uuid id = uuid_new();
    if (!*request->new_id)
        request->new_id = arena_strdup(call->arena, uuid_format(&id).text);
    if (!uuid_from_text(request->new_id, &id, err))
        return error_prefix(err, "new_id");
    if (!uuid_from_text(request->id, &id, err))
        return false;
    if (call->operation->id != OP_FORK && (request->checkpoint > 0 || request->changes))
        return error_set(err, ERROR_INVALID, "only a fork takes a checkpoint or changes");
    if (rerun && rerun->found != 1)
        return view_miss(call, request->id, rerun->found, err);
    if (rerun && !call->tenant) {
        call->tenant = rerun->tenant;
        call->tenant_name = arena_strdup(call->arena, rerun->tenant->name);
        rerun = NULL;
    }
    if (!rerun)
        return read_old(work, call, &id, err);

    if (uuid_equal(&rerun->id, &rerun->old))
        return error_set(err, ERROR_INVALID, "new_id: it is the old job's");
    Job *job = queue_find(work->queue, rerun->tenant, &rerun->id);
    if (!job && !(rerun->intake && intake_check(work, rerun->intake))) {
        *err = rerun->intake ? *rerun->intake->items->fault : rerun->fault;
        return false;
    }
    if (!job) {
        intake_accept(work, rerun->intake);
        job = rerun->intake->items->job;
    }
    return call_reply(call, view_job(work, call->arena, job, NULL, NULL));
}

const Handler api_resume = {fetch, run};
const Handler api_fork = {fetch, run};
const Handler api_replay = {fetch, run};
