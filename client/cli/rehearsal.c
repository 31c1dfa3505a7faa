#include "client/cli/rehearsal.h"

#include "client/cli/kinship.h"
#include "client/cli/parts.h"
#include "proto/keys/keys.h"

typedef struct {
    const char *name;
    int64_t free, known, jobs;
} Room;

typedef struct {
    Room *rooms;         /* by the tenant's number in the file */
    GHashTable *numbers; /* a name that the file has -> its number */
    bool tags_count;
} Census;

static bool count_rooms(const Pass *pass, G_GNUC_UNUSED const uint32_t *indexes,
                        const Paddock__SubmitReply *reply, G_GNUC_UNUSED Error *err)
{
    Census *census = pass->context;
    for (size_t i = 0; i < reply->n_rooms; i++) {
        const Paddock__SubmitReply__Room *told = reply->rooms[i];
        Room *room =
            &census->rooms[GPOINTER_TO_UINT(g_hash_table_lookup(census->numbers, told->tenant))];
        room->name = room->name ?: arena_strdup(pass->invocation->arena, told->tenant);
        room->free = told->free;
        room->known += told->known;
        census->tags_count |= told->judges_tags;
    }
    return true;
}

static bool check_rooms(const JobFile *file, Room *rooms, Error *err)
{
    for (uint32_t i = 0; i < file->entries->len; i++)
        rooms[job_file_tenant(file, i)].jobs += !(job_file_entry(file, i)->marks & MARK_REPEAT);
    for (const Room *room = rooms; room < rooms + file->tenants->len; room++)
        if (room->name && room->jobs - room->known > room->free)
            return error_set(
                err, ERROR_LIMIT,
                "%s has %" G_GINT64_FORMAT
                " new jobs for tenant %s, whose max_queued leaves room for %" G_GINT64_FORMAT
                "; split the file, wait for jobs to end, or have that raised",
                file->source.name, room->jobs - room->known, room->name, room->free);
    return true;
}

/* The job must be new to the broker, or its `after` would not be looked at. */
static void keep_outer_parents(const Pass *pass, uint32_t index, Paddock__JobSpec *spec)
{
    size_t kept = 0;
    for (size_t i = 0; i < spec->n_after; i++)
        if (!kinship_has_parent(pass->file, index, spec->after[i]))
            spec->after[kept++] = spec->after[i];
    spec->n_after = kept;
    if (kinship_has_parent(pass->file, index, spec->workspace))
        spec->workspace = "";
    spec->key = spec->id = "";
}

static bool check_outer_parents(Invocation *invocation, JobFile *file, Error *err)
{
    Pass pass = {invocation,
                 file,
                 PADDOCK__SUBMIT_REQUEST__INIT,
                 "checked",
                 MARK_OUTER_PARENT,
                 .adapt = keep_outer_parents,
                 .only_faults = (const char *const[]){"after: ", "workspace: ", NULL}};
    pass.request.dry_run = true;
    return parts_send(&pass, err);
}

/* Any place of a batch that exists may be taken by another job. */
static bool batch_may_exist(const Invocation *invocation, const Paddock__BatchSpec *batch)
{
    g_auto(PaddockReply) reply = {0};
    Paddock__BatchRequest request = PADDOCK__BATCH_REQUEST__INIT;
    request.batch = batch->key;
    request.limit = 1;
    return *batch->key &&
           (paddock_call(invocation->client, "batch_jobs", NULL, &request.base, &reply) ||
            error_code_from_name(reply.error.code) != ERROR_NOT_FOUND);
}

bool rehearsal_run(Invocation *invocation, JobFile *file, Paddock__BatchSpec *batch, Error *err)
{
    if (!invocation_connect(invocation, err))
        return false;
    g_autoptr(GHashTable) numbers = g_hash_table_new(text_table_hash, g_str_equal);
    for (guint i = 1; i < file->tenants->len; i++)
        g_hash_table_insert(numbers, file->tenants->pdata[i], GUINT_TO_POINTER(i));
    Census census = {arena_array(invocation->arena, Room, file->tenants->len), numbers};

    Pass pass = {invocation,
                 file,
                 PADDOCK__SUBMIT_REQUEST__INIT,
                 "checked",
                 .without = MARK_REPEAT | (batch_may_exist(invocation, batch) ? 0 : MARK_TYPICAL),
                 .on_accepted = count_rooms,
                 .context = &census};
    pass.request.batch = batch;
    pass.request.dry_run = pass.request.parents_unsent = true;
    if (!parts_send(&pass, err))
        return false;
    /* A fault of one job may be that of all of its shape, and each is to be named. Nor is a
     * user or a label part of the shape. */
    if ((file->source.fault_count > 0 || census.tags_count) && (pass.without & MARK_TYPICAL)) {
        pass.with = MARK_TYPICAL;
        pass.without = MARK_REPEAT;
        if (!parts_send(&pass, err))
            return false;
    }
    return check_outer_parents(invocation, file, err) &&
           (file->source.fault_count > 0 || check_rooms(file, census.rooms, err));
}
