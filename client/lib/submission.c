#include "client/lib/submission.h"

#include "client/lib/paddock.h"

typedef struct {
    Blobs *blobs;
    Arena *arena;
    const char *tenant;
    size_t inline_room;
} Packing;

/* Replaces *slot, and leaves what it pointed to alone. */
static bool move_if_large(Packing *packing, Paddock__File **slot, Error *err)
{
    Bytes content = *slot ? (*slot)->content : (Bytes){0};
    if (content.len <= MIN(packing->inline_room, PADDOCK_INLINE_FILE_BYTES)) {
        packing->inline_room -= content.len;
        return true;
    }
    *slot = arena_copy(packing->arena, *slot, sizeof **slot);
    return blobs_put_bytes(packing->blobs, packing->tenant, content, packing->arena, *slot, err);
}

static bool pack_files(Packing packing, Paddock__JobSpec *spec, Error *err)
{
    if (spec->tenant && *spec->tenant)
        packing.tenant = spec->tenant;

    Paddock__JobSpec__FilesEntry **given = spec->files;
    spec->files = arena_array(packing.arena, Paddock__JobSpec__FilesEntry *, spec->n_files);
    for (size_t i = 0; i < spec->n_files; i++) {
        spec->files[i] = arena_copy(packing.arena, given[i], sizeof *given[i]);
        if (!move_if_large(&packing, &spec->files[i]->value, err))
            return false;
    }
    return move_if_large(&packing, &spec->stdin, err);
}

static char *new_id(Arena *arena)
{
    char *id = arena_alloc(arena, PADDOCK_ID_BYTES);
    paddock_new_id(id);
    return id;
}

bool submission_prepare(Blobs *blobs, const char *tenant, const Paddock__SubmitRequest *request,
                        Arena *arena, Paddock__SubmitRequest **ret_request, Error *err)
{
    Paddock__SubmitRequest *copy = arena_copy(arena, request, sizeof *request);
    copy->jobs = arena_array(arena, Paddock__JobSpec *, request->n_jobs);
    for (size_t i = 0; i < request->n_jobs; i++) {
        copy->jobs[i] = arena_copy(arena, request->jobs[i], sizeof *request->jobs[i]);
        Packing packing = {blobs, arena, tenant, PADDOCK_INLINE_JOB_BYTES};
        /* A job of a batch gets its id from its place. */
        if (!request->batch && (!copy->jobs[i]->id || !*copy->jobs[i]->id))
            copy->jobs[i]->id = new_id(arena);
        if (!pack_files(packing, copy->jobs[i], err))
            return false;
    }
    *ret_request = copy;
    return blobs_flush(blobs, err);
}

bool submission_prepare_rerun(Blobs *blobs, const char *tenant,
                              const Paddock__RerunRequest *request, Arena *arena,
                              Paddock__RerunRequest **ret_request, Error *err)
{
    Paddock__RerunRequest *copy = *ret_request = arena_copy(arena, request, sizeof *request);
    if (!copy->new_id || !*copy->new_id)
        copy->new_id = new_id(arena);
    if (!request->changes)
        return true;
    copy->changes = arena_copy(arena, request->changes, sizeof *request->changes);
    Packing packing = {blobs, arena, tenant, PADDOCK_INLINE_JOB_BYTES};
    return pack_files(packing, copy->changes, err) && blobs_flush(blobs, err);
}
