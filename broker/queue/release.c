#include "broker/queue/release.h"

enum {
    JOBS_AT_ONCE = 1000,
    NAMES_AT_ONCE = 250
};

typedef struct {
    JobName name;
    bool succeeded;
} EndedParent;

struct Release {
    bool timer;
    int64_t most_at_gate;
    guint parents; /* the first so many of those that have ended */
    int64_t most_children;
};

static void push_parent(Queue *queue, JobName name, bool succeeded)
{
    g_queue_push_tail(&queue->ended_parents,
                      g_memdup2(&(EndedParent){name, succeeded}, sizeof(EndedParent)));
}

static JobName take_name(Row *row)
{
    JobName name = {take_uuid(row)};
    name.tenant = (int32_t)take_int(row);
    return name;
}

static Parameters *add_name(Statements *statements, Query query, JobName name)
{
    Parameters *row = statements_add(statements, query);
    put_uuid(row, &name.id);
    put_int(row, name.tenant);
    return row;
}

static int64_t take_timer(const Statements *statements, Query query)
{
    Row row = statements_rows(statements, query);
    return row_next(&row) && !row_peek_null(&row) ? take_time(&row) : INT64_MAX;
}

bool release_load(Queue *queue, Db *db, Error *err)
{
    g_auto(Statements) read = {0};
    statements_add(&read, QUERY_BLOCKED_LOAD);
    statements_add(&read, QUERY_GATES_LOAD);
    statements_add(&read, QUERY_ENDED_PARENTS_LOAD);
    if (!db_run(db, &read, err))
        return false;

    queue->timer_us = take_timer(&read, QUERY_BLOCKED_LOAD);
    for (Row row = statements_rows(&read, QUERY_GATES_LOAD); row_next(&row);) {
        JobName gate = take_name(&row);
        g_hash_table_add(queue->gates, g_memdup2(&gate, sizeof gate));
    }
    for (Row row = statements_rows(&read, QUERY_ENDED_PARENTS_LOAD); row_next(&row);) {
        JobName parent = take_name(&row);
        push_parent(queue, parent, take_int(&row));
    }
    return true;
}

void release_add_child(Queue *queue, Commit *commit, Job *parent, Job *child)
{
    put_uuid(add_name(&commit->statements, QUERY_DEPENDENCY_INSERT, job_name(parent)), &child->id);
    child->parents_left++;
    parent->became_parent |= !parent->has_children;
    parent->has_children = true;
    queue_change(queue, parent);
}

void release_add_parent(Queue *queue, Commit *commit, const Job *job)
{
    bool succeeded = job->state == STATE(SUCCEEDED);
    put_bool(add_name(&commit->statements, QUERY_ENDED_PARENT_INSERT, job_name(job)), succeeded);
    push_parent(queue, job_name(job), succeeded);
}

static void want_gates(Queue *queue, Statements *fetch, Release *release)
{
    guint count = MIN(g_hash_table_size(queue->gates), NAMES_AT_ONCE);
    release->most_at_gate = JOBS_AT_ONCE / MAX(count, 1);
    GHashTableIter iterator;
    const JobName *gate = NULL;
    g_hash_table_iter_init(&iterator, queue->gates);
    for (; count > 0 && g_hash_table_iter_next(&iterator, (void **)&gate, NULL); count--) {
        Parameters *row = statements_add(fetch, QUERY_GATES_OPEN);
        put_uuid(row, &gate->id);
        put_int(row, release->most_at_gate);
        g_hash_table_iter_remove(&iterator);
    }
}

Release *release_want(Queue *queue, Statements *fetch, Commit *commit)
{
    Release *release = arena_array(commit->arena, Release, 1);
    release->timer = queue->timer_us <= commit->now_us;
    if (release->timer) {
        Parameters *due = statements_add(fetch, QUERY_JOBS_DUE);
        put_time(due, commit->now_us);
        put_int(due, JOBS_AT_ONCE);
        put_time(statements_add(fetch, QUERY_NEXT_DUE), commit->now_us);
    }
    want_gates(queue, fetch, release);

    release->parents = MIN(queue->ended_parents.length, NAMES_AT_ONCE);
    release->most_children = JOBS_AT_ONCE / MAX(release->parents, 1);
    const GList *link = queue->ended_parents.head;
    for (guint i = 0; i < release->parents; i++, link = link->next)
        put_int(add_name(fetch, QUERY_CHILDREN_LOAD, ((const EndedParent *)link->data)->name),
                release->most_children);
    return release;
}

static bool waits_for(const Job *job, Block block)
{
    return job && job->state == STATE(QUEUED) && job->blocked == block;
}

static void move_on(Queue *queue, Commit *commit, Job *job, bool has_place)
{
    queue_unplace(queue, job);
    if (job->blocked != BLOCK_TIME)
        job->run_at_us = MAX(job->run_at_us, commit->now_us); /* any wait for money starts here */
    queue_place(queue, commit, job, has_place);
}

static void run_timer(Queue *queue, const Statements *fetch, Commit *commit)
{
    Row row = statements_rows(fetch, QUERY_JOBS_DUE);
    while (row_next(&row)) {
        Job *job = queue_adopt(queue, &row);
        if (waits_for(job, BLOCK_TIME))
            move_on(queue, commit, job, false);
    }
    if (row.index < JOBS_AT_ONCE)
        queue->timer_us = take_timer(fetch, QUERY_NEXT_DUE);
}

/* A job gets a place only if no job that has one would then be above its own `max`. */
static void run_gates(Queue *queue, const Statements *fetch, Commit *commit, const Release *release)
{
    Uuid gate = {0};
    int64_t inside = 0;
    int64_t most = 0;
    int64_t let_in = 0;
    for (Row row = statements_rows(fetch, QUERY_GATES_OPEN); row_next(&row);) {
        Job *job = queue_adopt(queue, &row);
        if (!waits_for(job, BLOCK_CONCURRENCY))
            continue;
        if (!uuid_equal(&gate, &job->gate)) {
            gate = job->gate;
            inside = take_int(&row);
            most = inside > 0 ? take_int(&row) : INT64_MAX;
            let_in = 0;
        }
        most = MIN(most, job->gate_max);
        if (inside + let_in >= most)
            continue;
        move_on(queue, commit, job, true);
        if (++let_in == release->most_at_gate)
            queue_check_gate(queue, job);
    }
}

void release_fail_child(Queue *queue, Commit *commit, Job *child, const Uuid *parent)
{
    queue_finish_for(queue, commit, child, REASON(DEPENDENCY),
                     arena_printf(commit->arena,
                                  "job %s, which it was to run after, did not succeed",
                                  uuid_format(parent).text),
                     BROKER_ACTOR);
}

static void tell_child(Queue *queue, Commit *commit, const EndedParent *parent, Job *child)
{
    put_uuid(add_name(&commit->statements, QUERY_DEPENDENCY_DELETE, parent->name), &child->id);
    if (!waits_for(child, BLOCK_DEPENDENCY))
        return;
    if (parent->succeeded) {
        child->parents_left--;
        move_on(queue, commit, child, false);
    } else {
        release_fail_child(queue, commit, child, &parent->name.id);
    }
}

static void run_parents(Queue *queue, const Statements *fetch, Commit *commit,
                        const Release *release)
{
    EndedParent *parents = arena_array(commit->arena, EndedParent, release->parents);
    int64_t *told = arena_array(commit->arena, int64_t, release->parents);
    for (guint i = 0; i < release->parents; i++) {
        g_autofree EndedParent *parent = g_queue_pop_head(&queue->ended_parents);
        parents[i] = *parent;
    }
    for (Row row = statements_rows(fetch, QUERY_CHILDREN_LOAD); row_next(&row);) {
        Job *child = queue_adopt(queue, &row);
        if (!child)
            continue;
        int64_t index = take_int(&row) - 1;
        told[index]++;
        tell_child(queue, commit, &parents[index], child);
    }
    for (guint i = 0; i < release->parents; i++) {
        if (told[i] == release->most_children)
            push_parent(queue, parents[i].name, parents[i].succeeded);
        else
            add_name(&commit->statements, QUERY_ENDED_PARENT_DELETE, parents[i].name);
    }
}

void release_run(Queue *queue, const Statements *fetch, Commit *commit, const Release *release)
{
    if (release->timer)
        run_timer(queue, fetch, commit);
    run_gates(queue, fetch, commit, release);
    run_parents(queue, fetch, commit, release);
}
