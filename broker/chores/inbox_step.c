#include "broker/chores/inbox_step.h"

#include "broker/queue/cache.h"
#include "broker/tenant/chain.h"
#include "proto/mapping/document.h"
#include "proto/mapping/mapping.h"

InboxStep *inbox_step_new(Work *work, Row row, int64_t most)
{
    InboxStep *step = arena_array(work->commit->arena, InboxStep, 1);
    step->rows = arena_array(work->commit->arena, InboxRow, PQntuples(row.result));
    while (row_next(&row) && !row_peek_null(&row)) {
        InboxRow *next = &step->rows[step->count];
        next->text = take_bytes(&row);
        next->tenant = directory_tenant_at(work->directory, take_int(&row));
        next->number = take_int(&row);
        next->id = take_uuid(&row);
        next->holder = (Holder){.role = ROLE(SERVICE), .tenant = next->tenant};
        g_snprintf(next->holder.actor, sizeof next->holder.actor, "sql:%s", take_text(&row));
        /* If the tenant is unknown, a later term has made it, and this one is over. */
        step->count += next->tenant != NULL;
    }
    step->has_more = step->count > 0 && (step->count == most || row.index < PQntuples(row.result));
    return step;
}

typedef struct {
    Arena *arena;
    InboxRow *row;
} Parse;

static void on_fault(G_GNUC_UNUSED int line, const Error *fault, void *context)
{
    Parse *parse = context;
    if (!parse->row->refusal)
        parse->row->refusal = arena_strdup(parse->arena, fault->message);
}

static void on_document(json_object *tree, DocumentLines *lines, void *context)
{
    Error err;
    Parse *parse = context;
    Paddock__JobSpec *spec = NULL;
    document_lines_free(lines);
    if (mapping_from_json(parse->arena, &paddock__job_spec__descriptor, tree, &spec, &err))
        parse->row->spec = spec;
    else
        on_fault(0, &err, parse);
}

static void parse_row(Arena *arena, InboxRow *row)
{
    Error err;
    Parse parse = {arena, row};
    FILE *file = fmemopen(row->text.data, row->text.len, "r");
    if (!file)
        g_error("no memory is left to read a job");
    if (!documents_read(file, "job.json", &(DocumentSink){on_document, on_fault, &parse}, &err))
        on_fault(0, &err, &parse);
    (void)fclose(file);

    if (!row->refusal && !row->spec)
        row->refusal = "the job is not a JSON object";
    if (!row->refusal && *row->spec->tenant && !g_str_equal(row->spec->tenant, row->tenant->name))
        row->refusal =
            arena_printf(arena, "tenant: it differs from paddock.enqueue's, %s; leave it out",
                         row->tenant->name);
}

static void prepare_row(Work *work, InboxRow *row, Statements *aliases)
{
    Error ignored;
    Uuid id;
    Arena *arena = work->commit->arena;
    if (!row->refusal)
        parse_row(arena, row);
    cache_want_job(work->queue, work->fetch, row->tenant, &row->id);
    if (row->refusal)
        return;

    Paddock__JobSpec *spec = row->spec;
    if (!*spec->id || uuid_from_text(spec->id, &id, &ignored))
        spec->id = arena_strdup(arena, uuid_format(&row->id).text);
    row->intake = intake_new(work, &row->holder, row->tenant, 1);
    row->intake->items->spec = spec;
    if (spec->n_after > 0)
        row->intake->items->parents =
            arena_copy(arena, spec->after, spec->n_after * sizeof(char *));
    for (size_t i = 0; i < spec->n_after; i++) {
        if (!uuid_from_text(spec->after[i], &id, &ignored))
            continue;
        Parameters *asked = statements_add(aliases, QUERY_ALIASES_FIND);
        put_uuid(asked, &id);
        put_int(asked, row->tenant->id);
    }
}

/* `found` has a row for each entry of `after` that is an id. */
static void follow_aliases(Arena *arena, const IntakeItem *item, Row *found)
{
    for (size_t i = 0; i < item->spec->n_after; i++) {
        Error ignored;
        Uuid id;
        if (uuid_from_text(item->parents[i], &id, &ignored) && row_next(found) &&
            !row_peek_null(found))
            item->parents[i] = arena_strdup(arena, take_text(found));
    }
}

bool inbox_step_want(Work *work, InboxStep *step, Db *db, Error *err)
{
    g_auto(Statements) aliases = {0};
    for (int64_t i = 0; i < step->count; i++)
        prepare_row(work, &step->rows[i], &aliases);
    if (aliases.any && !db_run(db, &aliases, err))
        return false;

    Row found = statements_rows(&aliases, QUERY_ALIASES_FIND);
    for (InboxRow *row = step->rows; row < step->rows + step->count; row++) {
        if (!row->intake)
            continue;
        follow_aliases(work->commit->arena, row->intake->items, &found);
        intake_want(work, row->intake);
    }
    return true;
}

/* One tenant's rows of a step. */
typedef struct {
    Work *work;
    InboxRow *first, *end;
    GHashTable *by_name; /* key or id -> the first row that has it; made when it is needed */
    bool may_postpone;
} Drain;

static InboxRow *find_row(Drain *drain, const char *name)
{
    if (!drain->by_name) {
        drain->by_name = g_hash_table_new(text_table_hash, g_str_equal);
        for (InboxRow *row = drain->end; row-- > drain->first;) {
            char *id = arena_strdup(drain->work->commit->arena, uuid_format(&row->id).text);
            g_hash_table_insert(drain->by_name, id, row);
            if (row->spec && *row->spec->key)
                g_hash_table_insert(drain->by_name, row->spec->key, row);
        }
    }
    return g_hash_table_lookup(drain->by_name, name);
}

static bool names_a_job(const Work *work, const Tenant *tenant, const char *name)
{
    Error ignored;
    Uuid id = vault_hash(&tenant->vault, name);
    return queue_find_key(work->queue, &id) ||
           (uuid_from_text(name, &id, &ignored) && queue_find(work->queue, tenant, &id));
}

static bool take_row(Drain *drain, InboxRow *row);

/* False if a parent may be among the rows that were not read. */
static bool take_parents(Drain *drain, InboxRow *row)
{
    Arena *arena = drain->work->commit->arena;
    char **names = row->intake->items->parents;
    for (size_t i = 0; i < row->spec->n_after && !row->refusal; i++) {
        if (names_a_job(drain->work, row->tenant, names[i]))
            continue;
        InboxRow *parent = find_row(drain, names[i]);
        if (parent && parent->progress == ROW_OPEN)
            row->refusal = arena_printf(
                arena, "after: \"%s\" closes a cycle, so none of its jobs could ever run",
                names[i]);
        else if (parent ? !take_row(drain, parent) : drain->may_postpone)
            return false;
        else if (parent)
            names[i] = arena_strdup(arena, uuid_format(&parent->job->id).text);
    }
    return true;
}

static const Job *accept_row(Work *work, InboxRow *row)
{
    intake_accept(work, row->intake);
    const Job *job = row->intake->items->job;
    if (!uuid_equal(&job->id, &row->id)) {
        Parameters *alias = commit_add(work->commit, QUERY_ALIAS_INSERT);
        put_uuid(alias, &row->id);
        put_int(alias, row->tenant->id);
        put_uuid(alias, &job->id);
    }
    return job;
}

/* A job that has the id already stays as it is, and so only the audit trail can tell. */
static const Job *refuse_row(Work *work, InboxRow *row)
{
    const Job *job = queue_find(work->queue, row->tenant, &row->id);
    if (!job)
        return intake_record_refusal(
            work, row->tenant, &row->id, row->spec,
            row->refusal ? row->refusal : row->intake->items->fault->message, row->holder.actor);
    chain_append(row->tenant, work->commit,
                 (AuditEntry){.actor = row->holder.actor,
                              .action = "job.conflict",
                              .subject = uuid_format(&row->id).text});
    return job;
}

static bool take_row(Drain *drain, InboxRow *row)
{
    if (row->progress != ROW_UNSEEN)
        return row->progress == ROW_DONE;
    row->progress = ROW_OPEN;
    bool is_dropped = row->tenant->state >= TENANT(ERASING);
    if (!is_dropped && !row->refusal && !take_parents(drain, row)) {
        row->progress = ROW_POSTPONED;
        return false;
    }

    Work *work = drain->work;
    if (!is_dropped)
        row->job = !row->refusal && intake_check(work, row->intake) ? accept_row(work, row)
                                                                    : refuse_row(work, row);
    row->progress = ROW_DONE;
    Parameters *gone = commit_add(work->commit, QUERY_INBOX_DELETE);
    put_int(gone, row->tenant->id);
    put_int(gone, row->number);
    queue_tell(work->queue, (JobName){row->id, row->tenant->id});
    return true;
}

/* Only the second half of a step waits for parents that are further on, so each step gets far. */
void inbox_step_run(Work *work, InboxStep *step)
{
    InboxRow *end = step->rows + step->count;
    for (Drain drain = {work, step->rows, step->rows}; drain.first < end; drain.first = drain.end) {
        while (drain.end < end && drain.end->tenant == drain.first->tenant)
            drain.end++;
        for (InboxRow *row = drain.first; row < drain.end; row++) {
            drain.may_postpone =
                step->has_more && drain.end == end && 2 * (row - step->rows) >= step->count;
            if (!take_row(&drain, row))
                break;
        }
        g_clear_pointer(&drain.by_name, g_hash_table_unref);
    }
}
