/*
 * Sends the rows of the outbox, each endpoint's by themselves. Only an attempt's result is written.
 * An attempt outlives the term until that is committed, so a failed commit sends nothing again.
 */
#include "broker/chores/event.h"
#include "broker/chores/table.h"
#include "broker/tenant/chain.h"
#include "common/base/log.h"
#include "proto/rules/bounds.h"
#include "proto/rules/webhook.h"

enum {
    ENDPOINT_SENDS = 16,
    SHARED_SENDS = 256, /* past this, an endpoint gets only one */
    ALL_SENDS = 4096,
    STEP_ENDPOINTS = 64,
    HTTP_GONE = 410,
};

typedef struct {
    int32_t tenant;
    char name[NAME_BYTES + 1];
} EndpointName;

/* One tenant's webhook, while it has rows. */
typedef struct {
    EndpointName name;
    int64_t due_us; /* none of its rows is due sooner, but for those being sent */
    int sends;
    GList turn;
} Endpoint;

typedef struct {
    Parcel parcel;
    Arena *arena; /* which holds all of this */
    Endpoint *endpoint;
    Uuid id, job;
    int64_t attempts; /* before this one */
    bool is_stale;    /* its row has moved on without it */
    int64_t again_us;
} Send;

typedef struct {
    Mailbox *writer;
    Courier *courier;      /* NULL until it is needed */
    GHashTable *endpoints; /* EndpointName -> Endpoint */
    GQueue turns;          /* all of them; the one that was served last is last */
    int64_t due_us;        /* no endpoint with room is due sooner */
    GHashTable *sends;     /* id -> Send */
    GPtrArray *finished;   /* sends whose results are not committed */
    bool has_staged;       /* those, in this round */
    Endpoint *step[STEP_ENDPOINTS];
} Outbox;

static guint hash_name(const void *name)
{
    return bytes_table_hash(name, offsetof(EndpointName, name) + NAME_BYTES);
}

static gboolean equal_names(const void *a, const void *b)
{
    const EndpointName *left = a;
    const EndpointName *right = b;
    return left->tenant == right->tenant && g_str_equal(left->name, right->name);
}

static void send_free(void *send)
{
    arena_free(((Send *)send)->arena);
}

static void *open_outbox(Mailbox *writer)
{
    Outbox *outbox = g_new(Outbox, 1);
    *outbox = (Outbox){
        .writer = writer,
        .endpoints = g_hash_table_new_full(hash_name, equal_names, NULL, g_free),
        .due_us = INT64_MAX,
        .sends = g_hash_table_new_full(uuid_table_hash, uuid_table_equal, NULL, send_free),
        .finished = g_ptr_array_new(),
    };
    return outbox;
}

static void close_outbox(void *state)
{
    Outbox *outbox = state;
    g_clear_pointer(&outbox->courier, courier_stop);
    g_hash_table_unref(outbox->sends);
    g_hash_table_unref(outbox->endpoints);
    g_ptr_array_unref(outbox->finished);
    g_free(outbox);
}

static void note_row(Outbox *outbox, int32_t tenant, const char *webhook, int64_t due_us)
{
    EndpointName name = {tenant};
    g_strlcpy(name.name, webhook, sizeof name.name);
    Endpoint *endpoint = g_hash_table_lookup(outbox->endpoints, &name);
    if (!endpoint) {
        endpoint = g_new(Endpoint, 1);
        *endpoint = (Endpoint){name, INT64_MAX, .turn.data = endpoint};
        g_hash_table_insert(outbox->endpoints, &endpoint->name, endpoint);
        g_queue_push_tail_link(&outbox->turns, &endpoint->turn);
    }
    endpoint->due_us = MIN(endpoint->due_us, due_us);
    outbox->due_us = MIN(outbox->due_us, due_us);
}

/* A doubtful commit may have gone through, or another broker may have been active meanwhile. */
static bool load(void *state, G_GNUC_UNUSED const Directory *directory, Db *db, Error *err)
{
    Outbox *outbox = state;
    g_auto(Statements) read = {0};
    g_autoptr(GList) sends = g_hash_table_get_values(outbox->sends);
    statements_add(&read, QUERY_OUTBOX_LOAD);
    for (const GList *link = sends; link; link = link->next)
        put_uuid(statements_add(&read, QUERY_OUTBOX_ATTEMPTS), &((Send *)link->data)->id);
    if (!db_run(db, &read, err))
        return false;

    Row row = statements_rows(&read, QUERY_OUTBOX_ATTEMPTS);
    for (const GList *link = sends; link && row_next(&row); link = link->next)
        ((Send *)link->data)->is_stale = take_int(&row) != ((Send *)link->data)->attempts;
    for (row = statements_rows(&read, QUERY_OUTBOX_LOAD); row_next(&row);) {
        int32_t tenant = (int32_t)take_int(&row);
        const char *webhook = take_text(&row);
        note_row(outbox, tenant, webhook, take_time(&row));
    }
    return true;
}

static int64_t due_us(void *state, G_GNUC_UNUSED const Queue *queue)
{
    const Outbox *outbox = state;
    if (outbox->finished->len > 0 || (outbox->courier && courier_has_news(outbox->courier)))
        return 0;
    if (outbox->due_us == INT64_MAX)
        return INT64_MAX;
    int64_t wait_us = outbox->due_us - g_get_real_time();
    return wait_us <= 0 ? 0 : g_get_monotonic_time() + MIN(wait_us, HOUR_US);
}

static bool has_room(const Outbox *outbox, const Endpoint *endpoint)
{
    return endpoint->sends < ENDPOINT_SENDS &&
           g_hash_table_size(outbox->sends) < (endpoint->sends > 0 ? SHARED_SENDS : ALL_SENDS);
}

/* One row more than can be under way tells when the endpoint is due next. */
static bool fetch(void *state, Work *work, G_GNUC_UNUSED Db *db, G_GNUC_UNUSED Error *err)
{
    Outbox *outbox = state;
    size_t count = 0;
    for (GList *link = outbox->turns.head; link && count < STEP_ENDPOINTS; link = link->next) {
        Endpoint *endpoint = link->data;
        if (endpoint->due_us > work->commit->now_us || !has_room(outbox, endpoint))
            continue;
        outbox->step[count++] = endpoint;
        Parameters *row = statements_add(work->fetch, QUERY_OUTBOX_READ);
        put_int(row, endpoint->name.tenant);
        put_text(row, endpoint->name.name);
        put_int(row, ENDPOINT_SENDS + 1);
    }
    for (size_t i = 0; i < count; i++) {
        outbox->step[i]->due_us = INT64_MAX;
        g_queue_unlink(&outbox->turns, &outbox->step[i]->turn);
        g_queue_push_tail_link(&outbox->turns, &outbox->step[i]->turn);
    }
    return true;
}

static void start_send(Outbox *outbox, const Tenant *tenant, Endpoint *endpoint, Uuid id, Row *row)
{
    Error err;
    Arena *arena = arena_new();
    Send *send = arena_array(arena, Send, 1);
    *send = (Send){.arena = arena, .endpoint = endpoint, .id = id, .attempts = take_int(row)};
    send->job = take_uuid(row);
    if (!event_wrap(tenant, endpoint->name.name, &id, take_bytes(row), arena, &send->parcel, &err))
        send->parcel.error = err;
    endpoint->sends++;
    g_hash_table_insert(outbox->sends, &send->id, send);
    if (!outbox->courier)
        outbox->courier = courier_start(outbox->writer);
    courier_send(outbox->courier, &send->parcel);
}

static void start_sends(Outbox *outbox, const Work *work)
{
    for (Row row = statements_rows(work->fetch, QUERY_OUTBOX_READ); row_next(&row);) {
        Endpoint *endpoint = outbox->step[take_int(&row) - 1];
        const Tenant *tenant = directory_tenant_at(work->directory, endpoint->name.tenant);
        Uuid id = take_uuid(&row);
        int64_t row_due_us = take_time(&row);
        if (!tenant || g_hash_table_contains(outbox->sends, &id))
            continue;
        if (row_due_us <= work->commit->now_us && has_room(outbox, endpoint))
            start_send(outbox, tenant, endpoint, id, &row);
        else
            endpoint->due_us = MIN(endpoint->due_us, row_due_us);
    }
}

/* Its job, or else the event itself. */
static ShortText subject_of(const Send *send)
{
    return uuid_format(uuid_is_nil(&send->job) ? &send->id : &send->job);
}

static void close_row(Commit *commit, Tenant *tenant, const Send *send, bool delivered)
{
    Delivery delivery = delivered ? DELIVERY(DELIVERED) : DELIVERY(ABANDONED);
    Parameters *row = commit_add(commit, QUERY_OUTBOX_CLOSE);
    put_uuid(row, &send->id);
    put_text(row, message_enum_name(&paddock__job__delivery__descriptor, delivery).text);
    const char *detail =
        arena_printf(commit->arena, "webhook=%s attempts=%" G_GINT64_FORMAT " status=%u",
                     send->endpoint->name.name, send->attempts + 1, send->parcel.status);
    chain_append(tenant, commit,
                 (AuditEntry){.actor = BROKER_ACTOR,
                              .action = delivered ? "webhook.deliver" : "webhook.abandon",
                              .subject = subject_of(send).text,
                              .detail = detail});
}

static void record_result(Work *work, Send *send)
{
    const Parcel *parcel = &send->parcel;
    Tenant *tenant = directory_tenant_at(work->directory, send->endpoint->name.tenant);
    send->again_us = 0; /* for a stale one, whose row must be looked at afresh */
    if (send->is_stale)
        return;
    bool delivered = parcel->status / 100 == 2;
    int64_t wait_us = webhook_backoff_us(send->attempts + 1, g_random_double());
    bool is_over = delivered || wait_us < 0 || parcel->status == HTTP_GONE;
    if (!delivered && (send->attempts == 0 || is_over))
        log_warning("webhook %s of %s%s failed for %s, and is %s: %s", send->endpoint->name.name,
                    tenant->id > 0 ? "tenant " : "the operator", tenant->name,
                    subject_of(send).text, is_over ? "given up" : "tried again",
                    parcel->status ? arena_printf(work->commit->arena, "status %u", parcel->status)
                                   : parcel->error.message);
    if (is_over) {
        send->again_us = INT64_MAX;
        close_row(work->commit, tenant, send, delivered);
        return;
    }
    send->again_us = work->commit->now_us + MAX(wait_us, parcel->retry_after_us);
    Parameters *row = commit_add(work->commit, QUERY_OUTBOX_POSTPONE);
    put_uuid(row, &send->id);
    put_time(row, send->again_us);
}

static void run(void *state, Work *work)
{
    Outbox *outbox = state;
    start_sends(outbox, work);
    for (Parcel *parcel; outbox->courier && (parcel = courier_take(outbox->courier));)
        g_ptr_array_add(outbox->finished, parcel);
    for (guint i = 0; i < outbox->finished->len; i++)
        record_result(work, outbox->finished->pdata[i]);
    outbox->has_staged = true;
}

static void add_notice(Outbox *outbox, Commit *commit, const Tenant *owner, const Notice *notice)
{
    for (size_t i = 0; i < owner->settings->n_webhooks; i++)
        if (event_add_notice(commit, owner, owner->settings->webhooks[i], notice))
            note_row(outbox, owner->id, owner->settings->webhooks[i]->key, commit->now_us);
}

static void stage(void *state, Work *work)
{
    for (const Notice *notice; (notice = g_queue_pop_head(&work->queue->notices));) {
        add_notice(state, work->commit, directory_operator(work->directory), notice);
        if (notice->tenant->id > 0)
            add_notice(state, work->commit, notice->tenant, notice);
    }
    for (Job *job; (job = g_queue_pop_head(&work->queue->announcements));) {
        const char *webhook =
            job->tenant->state < TENANT(ERASING) ? event_add_job_end(work, job) : NULL;
        if (webhook)
            note_row(state, job->tenant->id, webhook, work->commit->now_us);
    }
}

static void review_endpoints(Outbox *outbox)
{
    outbox->due_us = INT64_MAX;
    for (GList *link = outbox->turns.head, *next = NULL; link; link = next) {
        Endpoint *endpoint = link->data;
        next = link->next;
        if (endpoint->sends == 0 && endpoint->due_us == INT64_MAX) {
            g_queue_unlink(&outbox->turns, link);
            g_hash_table_remove(outbox->endpoints, &endpoint->name);
        } else if (has_room(outbox, endpoint)) {
            outbox->due_us = MIN(outbox->due_us, endpoint->due_us);
        }
    }
}

static void settle(void *state, const Error *failure)
{
    Outbox *outbox = state;
    bool is_committed = outbox->has_staged && !failure;
    outbox->has_staged = false;
    if (!is_committed)
        return;
    for (guint i = 0; i < outbox->finished->len; i++) {
        const Send *send = outbox->finished->pdata[i];
        send->endpoint->sends--;
        send->endpoint->due_us = MIN(send->endpoint->due_us, send->again_us);
        g_hash_table_remove(outbox->sends, &send->id);
    }
    g_ptr_array_set_size(outbox->finished, 0);
    review_endpoints(outbox);
}

const Chore chore_outbox = {
    .open = open_outbox,
    .load = load,
    .due_us = due_us,
    .fetch = fetch,
    .run = run,
    .stage = stage,
    .settle = settle,
    .close = close_outbox,
};
