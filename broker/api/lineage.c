#include "broker/api/lineage.h"

#include "broker/queue/cache.h"
#include "broker/queue/release.h"

enum {
    UNSEEN,
    VISITING,
    VISITED
};

static const char *parent_name(const IntakeItem *item, size_t index)
{
    return item->parents ? item->parents[index] : item->spec->after[index];
}

static void want_name(Work *work, const Tenant *tenant, const char *key, const char *id)
{
    Error ignored;
    Uuid uuid;
    if (*id && uuid_from_text(id, &uuid, &ignored))
        cache_want_job(work->queue, work->fetch, tenant, &uuid);
    if (*key) {
        uuid = vault_hash(&tenant->vault, key);
        cache_want_key(work->queue, work->fetch, tenant, &uuid);
    }
}

void lineage_want(Work *work, const Intake *intake, const Tenant *tenant, const IntakeItem *item)
{
    want_name(work, tenant, item->spec->key, "");
    if (!intake->lineage)
        want_name(work, tenant, item->spec->workspace, item->spec->workspace);
    for (size_t p = 0; p < item->spec->n_after; p++)
        want_name(work, tenant, intake->lineage ? "" : parent_name(item, p), parent_name(item, p));
}

/* Whoever submitted a job that this one repeats cannot approve for this one either. */
Paddock__Lineage *lineage_start(Arena *arena, const Intake *intake)
{
    Paddock__Lineage *lineage = message_new(arena, lineage);
    const Paddock__Lineage *old = intake->lineage;
    if (old)
        *lineage = *old;
    lineage->n_parents = lineage->n_submitters = 0;
    for (size_t i = 0; old && i < old->n_submitters; i++)
        if (!g_str_equal(old->submitters[i], intake->holder->actor))
            message_append(arena, lineage, submitters, old->submitters[i]);
    message_append(arena, lineage, submitters, (char *)intake->holder->actor);
    return lineage;
}

/* A job that a spec names: an older one, or a new one of this intake. */
typedef struct {
    const Job *job;
    IntakeItem *sibling;
    Uuid id;
} Relative;

/* A name is an id before it is a key, or a job's key could pose as another's id. */
static bool find_relative(const Work *work, const Intake *intake, const Siblings *siblings,
                          const IntakeItem *item, const char *name, Relative *ret_found, Error *err)
{
    Relative found = {0};
    if (uuid_from_text(name, &found.id, err)) {
        found.sibling = g_hash_table_lookup(siblings->ids, &(JobName){found.id, item->tenant->id});
        found.job = queue_find(work->queue, item->tenant, &found.id);
    }
    if (!found.sibling && !found.job && !intake->lineage) {
        Uuid key_hash = vault_hash(&item->tenant->vault, name);
        found.sibling = g_hash_table_lookup(siblings->keys, &key_hash);
        found.job = queue_find_key(work->queue, &key_hash);
    }
    if (!found.sibling && !(found.job && handler_claims_cover(intake->claims, found.job)))
        return error_set(err, ERROR_NOT_FOUND, "tenant %s has no job with the key or id \"%s\"",
                         item->tenant->name, name);
    found.id = found.sibling ? found.sibling->name.id : found.job->id;
    *ret_found = found;
    return true;
}

static bool check_files_kept(const Relative *parent, Error *err)
{
    Paddock__Result *result = NULL;
    g_autoptr(Arena) arena = arena_new();
    return parent->sibling || parent->job->state != STATE(SUCCEEDED) ||
           job_content(parent->job, arena, &result, err) || !result || !result->had_files ||
           error_prefix(err, "its files would be missing");
}

static void add_parent(Arena *arena, IntakeItem *item, const Relative *parent)
{
    item->parent_items[item->stored.lineage->n_parents] = parent->sibling;
    message_append(arena, item->stored.lineage, parents,
                   arena_strdup(arena, uuid_format(&parent->id).text));
}

/* A job that has not ended is waited for, as if it were in `after`. */
static bool add_workspace(Work *work, const Intake *intake, const Siblings *siblings,
                          IntakeItem *item, Error *err)
{
    Arena *arena = work->commit->arena;
    Relative source = {0};
    Paddock__JobSpec *its = NULL;
    if (!find_relative(work, intake, siblings, item, item->spec->workspace, &source, err))
        return intake->parents_unsent;
    if (source.sibling)
        its = source.sibling->spec;
    else if (!job_brief(source.job, arena, &its, err))
        return false;
    if (*its->user && !g_str_equal(its->user, item->spec->user))
        return error_set(err, ERROR_FORBIDDEN,
                         "\"%s\" is another user's job; only one with no user is for all",
                         item->spec->workspace);
    item->stored.lineage->workspace = arena_strdup(arena, uuid_format(&source.id).text);
    const Paddock__JobSpec *spec = item->spec;
    bool is_last =
        spec->n_after > 0 && g_str_equal(spec->after[spec->n_after - 1], spec->workspace);
    if (!is_last && (source.sibling || !state_is_final(source.job->state))) {
        add_parent(arena, item, &source);
        item->stored.after = arena_array(arena, char *, ++item->stored.n_after);
        for (size_t i = 0; i < item->stored.n_after; i++)
            item->stored.after[i] =
                i < item->spec->n_after ? item->spec->after[i] : item->spec->workspace;
    }
    return true;
}

bool lineage_trace(Work *work, const Intake *intake, const Siblings *siblings, IntakeItem *item,
                   Error *err)
{
    Arena *arena = work->commit->arena;
    Paddock__Lineage *lineage = item->stored.lineage;
    item->parent_items = arena_array(arena, IntakeItem *, item->spec->n_after + 1);
    for (size_t i = 0; i < item->spec->n_after; i++) {
        Relative parent = {0};
        if (!(find_relative(work, intake, siblings, item, parent_name(item, i), &parent, err) &&
              check_files_kept(&parent, err)) &&
            !intake->parents_unsent)
            return error_prefix(err, "after");
        add_parent(arena, item, &parent);
    }
    return !*item->spec->workspace || *lineage->workspace ||
           add_workspace(work, intake, siblings, item, err) || error_prefix(err, "workspace");
}

/* Only new jobs can form a cycle, as a stored job's parents were there before it. */
bool lineage_check_cycles(IntakeItem *item, Error *err)
{
    if (item->visit == VISITED)
        return true;
    bool acyclic = true;
    item->visit = VISITING;
    for (size_t i = 0; acyclic && item->parent_items && i < item->stored.n_after; i++) {
        IntakeItem *parent = item->parent_items[i];
        if (parent && parent->visit == VISITING)
            acyclic = error_set(err, ERROR_INVALID,
                                "after: \"%s\" closes a cycle, so none of its jobs could ever run",
                                item->stored.after[i]);
        else if (parent)
            acyclic = lineage_check_cycles(parent, err);
    }
    item->visit = VISITED;
    return acyclic;
}

const Job *lineage_join_parents(Work *work, const IntakeItem *item)
{
    const Paddock__Lineage *lineage = item->stored.lineage;
    const Job *failed = NULL;
    g_autoptr(GHashTable) joined = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < lineage->n_parents; i++) {
        Uuid id = uuid_of(lineage->parents[i]);
        Job *parent = queue_find(work->queue, item->tenant, &id);
        g_assert(parent);
        if (!state_is_final(parent->state) && g_hash_table_add(joined, parent))
            release_add_child(work->queue, work->commit, parent, item->job);
        if (state_is_final(parent->state) && parent->state != STATE(SUCCEEDED))
            failed = parent;
    }
    return failed;
}
