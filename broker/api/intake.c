#include "broker/api/intake.h"

#include "broker/api/lineage.h"
#include "broker/api/vetting.h"
#include "broker/queue/approval.h"
#include "broker/queue/batches.h"
#include "broker/queue/cache.h"
#include "broker/queue/release.h"
#include "broker/tenant/access.h"
#include "proto/rules/job_spec.h"
#include "proto/rules/limits.h"

/* The new jobs of this intake. */
typedef struct {
    Siblings siblings;
    GHashTable *counts; /* by tenant */
    GHashTable *places; /* of the batch, that older jobs have */
} Seen;

Intake *intake_new(Work *work, const Holder *holder, const Tenant *tenant, size_t count)
{
    Intake *intake = arena_array(work->commit->arena, Intake, 1);
    *intake = (Intake){holder, tenant, arena_array(work->commit->arena, IntakeItem, count), count};
    return intake;
}

static const char *tenant_name(const Intake *intake, const IntakeItem *item)
{
    if (*item->spec->tenant)
        return item->spec->tenant;
    return intake->tenant ? intake->tenant->name : DEFAULT_TENANT;
}

static void set_fault(Work *work, IntakeItem *item, const Error *cause)
{
    item->fault = arena_copy(work->commit->arena, cause, sizeof *cause);
}

static uint32_t place_of(const Intake *intake, const IntakeItem *item)
{
    uint32_t index = (uint32_t)(item - intake->items);
    return intake->places ? intake->places[index] : intake->first_place + index;
}

static void want_places(Work *work, const Intake *intake)
{
    int64_t first = INT64_MAX;
    int64_t last = 0;
    for (const IntakeItem *item = intake->items; item < intake->items + intake->count; item++) {
        first = MIN(first, place_of(intake, item));
        last = MAX(last, place_of(intake, item));
    }
    bool is_run = last - first + 1 == (int64_t)intake->count;
    for (size_t i = 0; i < (is_run ? 1 : intake->count); i++) {
        Parameters *row = statements_add(work->fetch, QUERY_BATCH_PLACES);
        put_uuid(row, &intake->batch);
        put_int(row, is_run ? first : place_of(intake, &intake->items[i]));
        put_int(row, is_run ? last : place_of(intake, &intake->items[i]));
    }
}

/* The places that were found taken, each as its tenant and its number in one integer. */
static GHashTable *taken_places(const Work *work, const Intake *intake)
{
    GHashTable *taken = g_hash_table_new(NULL, NULL);
    for (Row row = statements_rows(work->fetch, QUERY_BATCH_PLACES);
         intake->has_batch && !intake->retry_of && row_next(&row);) {
        Uuid batch = take_uuid(&row);
        uint64_t tenant = (uint64_t)take_int(&row);
        if (uuid_equal(&batch, &intake->batch))
            g_hash_table_add(taken, GSIZE_TO_POINTER(tenant << 32 | (uint64_t)take_int(&row)));
    }
    return taken;
}

static bool place_is_taken(Error *err)
{
    return error_set(
        err, ERROR_CONFLICT,
        "conflict: the batch has another job at this place; a changed file needs a new batch key");
}

void intake_want(Work *work, Intake *intake)
{
    for (size_t i = 0; i < intake->count; i++) {
        Error fault;
        IntakeItem *item = &intake->items[i];
        item->name.id = batch_job_id(&intake->batch, place_of(intake, item));
        if (!job_spec_check(item->spec, &fault) ||
            (*item->spec->id && !uuid_from_text(item->spec->id, &item->name.id, &fault))) {
            set_fault(work, item, &fault);
            continue;
        }
        const Tenant *tenant = directory_tenant(work->directory, tenant_name(intake, item));
        vetting_want_blobs(work, tenant, item);
        if (!tenant)
            continue;
        cache_want_job(work->queue, work->fetch, tenant, &item->name.id);
        lineage_want(work, intake, tenant, item);
        if (intake->has_batch && (i == 0 || *item->spec->tenant || *item[-1].spec->tenant))
            cache_want_batch(work->queue, work->fetch, tenant, &intake->batch);
    }
    if (intake->has_batch && !intake->retry_of)
        want_places(work, intake);
}

/* Finds the job, or the earlier item, that this one repeats. */
static bool find_same(const Work *work, const Tenant *tenant, Seen *seen, IntakeItem *item,
                      Error *err)
{
    const char *key = item->spec->key;
    item->job = queue_find(work->queue, tenant, &item->name.id);
    item->same = item->job ? NULL : g_hash_table_lookup(seen->siblings.ids, &item->name);
    bool by_id = item->job || item->same;
    if (!by_id && *key) {
        item->job = queue_find_key(work->queue, &item->key_hash);
        item->same = item->job ? NULL : g_hash_table_lookup(seen->siblings.keys, &item->key_hash);
    }
    if ((!item->job && !item->same) ||
        uuid_equal(item->job ? &item->job->digest : &item->same->digest, &item->digest))
        return true;

    const char *field = by_id ? "id" : "key";
    ShortText id = uuid_format(&item->name.id);
    const char *value = by_id ? id.text : key;
    if (!item->job)
        return error_set(err, ERROR_CONFLICT,
                         "%s: \"%s\" is also that of an earlier job here, "
                         "whose spec differs",
                         field, value);
    return error_set(err, ERROR_CONFLICT,
                     "%s: conflict: \"%s\" is taken by job %s, whose spec differs; use another",
                     field, value, uuid_format(&item->job->id).text);
}

static bool check_item(Work *work, const Intake *intake, Seen *seen, IntakeItem *item, Error *err)
{
    if (!handler_find_tenant(work->directory, intake->holder, tenant_name(intake, item),
                             &item->tenant, err))
        return false;
    const Tenant *tenant = item->tenant;
    const Batch *batch =
        intake->batch_limit ? batches_find(work->queue, tenant, &intake->batch) : NULL;
    if (batch && batch->account.limit == ACCOUNT_UNLIMITED)
        return error_set(err, ERROR_CONFLICT,
                         "the batch was made with no cost limit, and cannot be given one");

    if (approval_reserves_id(&item->name.id))
        return error_set(err, ERROR_INVALID, "id: it has the form of an approval's; use another");

    item->name.tenant = tenant->id;
    item->digest = job_spec_digest(item->spec, &tenant->vault.hash_key);
    if (*item->spec->key)
        item->key_hash = vault_hash(&tenant->vault, item->spec->key);
    bool agrees = find_same(work, tenant, seen, item, err);
    if (item->job && !handler_claims_cover(intake->claims, item->job))
        return error_set(
            err, ERROR_NOT_FOUND,
            "this user has no job with that id or key, and cannot take it; use another");
    if (!agrees)
        return intake->has_batch && !*item->spec->id && !*item->spec->key && place_is_taken(err);
    if (item->job || item->same)
        return true;

    if (g_hash_table_contains(
            seen->places, GSIZE_TO_POINTER((uint64_t)tenant->id << 32 | place_of(intake, item))))
        return place_is_taken(err);
    item->is_new = true;
    g_hash_table_insert(seen->siblings.ids, &item->name, item);
    if (*item->spec->key)
        g_hash_table_insert(seen->siblings.keys, &item->key_hash, item);
    return vetting_check_spec(work, item, lineage_start(work->commit->arena, intake), err);
}

static bool make_job(Work *work, const Intake *intake, Seen *seen, IntakeItem *item, Error *err)
{
    if (!lineage_trace(work, intake, &seen->siblings, item, err))
        return false;
    Job *job = item->job = job_new(item->tenant, &item->name.id, &item->stored);
    job->digest = item->digest;
    job->key_hash = item->key_hash;
    job->has_key = *item->spec->key;
    job->has_batch = intake->has_batch;
    job->batch_id = intake->batch;
    job->has_own_lane =
        intake->has_batch &&
        (intake->batch_limit || batches_find_limited(work->queue, item->tenant, &intake->batch));
    job->batch_place = place_of(intake, item);
    size_t others = GPOINTER_TO_SIZE(g_hash_table_lookup(seen->counts, item->tenant));
    g_hash_table_insert(seen->counts, item->tenant, GSIZE_TO_POINTER(others + 1));
    return vetting_check_room(work, job, (int64_t)others, err);
}

bool intake_check(Work *work, Intake *intake)
{
    g_autoptr(GHashTable) ids = g_hash_table_new(job_name_hash, job_name_equal);
    g_autoptr(GHashTable) keys = g_hash_table_new(uuid_table_hash, uuid_table_equal);
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) places = taken_places(work, intake);
    Seen seen = {{ids, keys}, counts, places};
    IntakeItem *end = intake->items + intake->count;
    Error fault;
    bool valid = true;
    for (IntakeItem *item = intake->items; item < end; item++)
        if (!item->fault && !check_item(work, intake, &seen, item, &fault))
            set_fault(work, item, &fault);
    for (IntakeItem *item = intake->items; item < end; item++)
        if (!item->fault && item->is_new && !make_job(work, intake, &seen, item, &fault))
            set_fault(work, item, &fault);
    for (IntakeItem *item = intake->items; item < end; item++) {
        if (!item->fault && !lineage_check_cycles(item, &fault))
            set_fault(work, item, &fault);
        valid &= !item->fault;
    }
    if (!valid)
        intake_discard(intake);
    return valid;
}

void intake_discard(Intake *intake)
{
    for (IntakeItem *item = intake->items; item < intake->items + intake->count; item++)
        if (item->is_new)
            g_clear_pointer(&item->job, job_free);
}

/* Parents first, so that they are also older. */
static void accept_item(Work *work, const Intake *intake, IntakeItem *item)
{
    if (!item->is_new || item->is_accepted)
        return;
    item->is_accepted = true;
    for (size_t i = 0; i < item->stored.n_after; i++)
        if (item->parent_items[i])
            accept_item(work, intake, item->parent_items[i]);

    const Job *failed = item->stored.n_after > 0 ? lineage_join_parents(work, item) : NULL;
    item->job->approved = failed; /* so that nobody is asked in vain */
    queue_accept(work->queue, work->commit, item->job, &item->stored, intake->holder->actor);
    if (failed)
        release_fail_child(work->queue, work->commit, item->job, &failed->id);
}

void intake_accept(Work *work, Intake *intake)
{
    for (size_t i = 0; intake->has_batch && i < intake->count; i++)
        batches_open(work->queue, intake->items[i].tenant, &intake->batch, intake->batch_limit);
    for (size_t i = 0; i < intake->count; i++) {
        IntakeItem *item = &intake->items[i];
        accept_item(work, intake, item);
        if (item->same)
            item->job = item->same->job;
        if (intake->retry_of)
            batches_replace(work->commit, intake->retry_of, item->job);
        else if (intake->has_batch)
            batches_place(work->commit, &intake->batch, place_of(intake, item), item->job);
    }
}

static void keep_tags(Paddock__JobSpec *spec, const Paddock__JobSpec *asked)
{
    Error ignored;
    Paddock__JobSpec tagged = *spec;
    tagged.command = &(Paddock__Command){spec->command->base, 1, (char *[]){"true"}};
    tagged.user = asked->user;
    tagged.labels = asked->labels;
    tagged.n_labels = asked->n_labels;
    if (!job_spec_check(&tagged, &ignored))
        return;
    tagged.command = spec->command;
    *spec = tagged;
}

Job *intake_record_refusal(Work *work, Tenant *tenant, const Uuid *id,
                           const Paddock__JobSpec *asked, const char *message, const char *actor)
{
    Error impossible;
    Paddock__JobSpec spec = PADDOCK__JOB_SPEC__INIT;
    spec.command = message_new(work->commit->arena, command);
    bool resolved = limits_resolve(work->commit->arena, NULL, NULL, &spec.limits, &impossible);
    g_assert(resolved);
    if (asked)
        keep_tags(&spec, asked);
    const Paddock__Webhook *webhook = NULL;
    if (asked && access_find_webhook(tenant, asked->webhook, &webhook, &(Error){0}))
        spec.webhook = asked->webhook;
    Job *job = job_new(tenant, id, &spec);
    job->approved = true; /* so that nobody is asked in vain */
    queue_accept(work->queue, work->commit, job, &spec, actor);
    queue_finish_for(work->queue, work->commit, job, REASON(DENIED), message, BROKER_ACTOR);
    return job;
}
