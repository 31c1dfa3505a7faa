#include "client/cli/timeline.h"

#include "client/cli/job_view.h"

#define EXCERPT_BYTES (4 * KIB)
#define HELD_BYTES (16 * MIB) /* of ended entries that wait for an earlier one */
#define ITEM_BYTES (8 * KIB)  /* about what an entry takes beyond its packed size */

typedef Paddock__TimelineEntry__Part Part;

typedef struct {
    TimelineEntry entry;
    Arena *arena;
    GByteArray *reply;
    size_t held_bytes;
} Item;

struct Timeline {
    bool whole;
    TimelineSink *sink;
    void *context;
    GQueue items;     /* not yet passed on, in the order in which they began */
    GHashTable *open; /* an exchange's number -> its Item */
    size_t held_bytes;
    Money compute_cost, call_cost;

    Arena *arena; /* of these two */
    Paddock__TraceReply__Attempt *attempt;
    Paddock__Ending *ending;
};

static void item_free(void *pointer)
{
    Item *item = pointer;
    arena_free(item->arena);
    g_byte_array_unref(item->reply);
    g_free(item);
}

Timeline *timeline_new(bool whole, TimelineSink *sink, void *context)
{
    Timeline *timeline = g_new(Timeline, 1);
    *timeline = (Timeline){whole, sink, context, .open = g_hash_table_new(NULL, NULL),
                           .arena = arena_new()};
    return timeline;
}

void timeline_free(Timeline *timeline)
{
    g_queue_clear_full(&timeline->items, item_free);
    g_hash_table_unref(timeline->open);
    arena_free(timeline->arena);
    g_free(timeline);
}

static Money amount_of(const Paddock__Money *money)
{
    Money amount = 0;
    Error ignored;
    return money && money_parse_signed(money->dollars, &amount, &ignored) ? amount : 0;
}

static void *copy_of(Arena *arena, const void *message)
{
    return message ? message_copy(arena, message) : NULL;
}

static Paddock__Number *seconds_between(Arena *arena, const Paddock__Time *from,
                                        const Paddock__Time *to)
{
    /* An attempt starts by the broker's clock, and its events are by the worker's. */
    return from && to ? message_number(arena, MAX(to->micros - from->micros, 0)) : NULL;
}

static Item *add_item(Timeline *timeline, Paddock__TimelineEntry__Type type,
                      const Paddock__Time *at)
{
    Item *item = g_new(Item, 1);
    *item = (Item){PADDOCK__TIMELINE_ENTRY__INIT, arena_new(), g_byte_array_new()};
    item->entry.type = type;
    item->entry.at = copy_of(item->arena, at);
    if (timeline->attempt) {
        item->entry.attempt = message_count(item->arena, timeline->attempt->number);
        item->entry.offset_seconds =
            seconds_between(item->arena, timeline->attempt->started_at, at);
    }
    g_queue_push_tail(&timeline->items, item);
    return item;
}

/* Passes on the ended entries at the front; with `overtake`, also those behind an open one. */
static void release(Timeline *timeline, bool overtake)
{
    for (GList *link = timeline->items.head, *next = NULL; link; link = next) {
        Item *item = link->data;
        next = link->next;
        if (item->entry.exchange &&
            g_hash_table_lookup(timeline->open, GUINT_TO_POINTER(item->entry.exchange->value)) ==
                item) {
            if (!overtake)
                return;
            continue;
        }
        timeline->sink(&item->entry, timeline->context);
        timeline->held_bytes -= item->held_bytes;
        g_queue_delete_link(&timeline->items, link);
        item_free(item);
    }
}

static void on_ended(Timeline *timeline, Item *item)
{
    item->held_bytes = ITEM_BYTES + paddock__timeline_entry__get_packed_size(&item->entry);
    timeline->held_bytes += item->held_bytes;
    release(timeline, timeline->held_bytes > HELD_BYTES);
}

/* A cut in the middle of a character would turn text into binary data. */
static void set_body(Part *part, uint8_t *data, size_t length, int64_t size)
{
    const char *end = NULL;
    part->size = MAX(size, (int64_t)length);
    part->partial = part->size > (int64_t)length;
    if (part->partial && length > 0 && !g_utf8_validate_len((char *)data, length, &end) &&
        (char *)data + length - end < 4)
        length = end - (char *)data;
    part->body = (Bytes){length, data};
}

static Part *new_part(const Timeline *timeline, Arena *arena, char **headers, size_t count)
{
    Part *part = message_new(arena, timeline_entry__part);
    for (size_t i = 0; timeline->whole && i < count; i++)
        message_append(arena, part, headers, arena_strdup(arena, headers[i]));
    return part;
}

static size_t kept_bytes(const Timeline *timeline, size_t kept, size_t more)
{
    return timeline->whole ? more : MIN(more, EXCERPT_BYTES - kept);
}

static void open_exchange(Timeline *timeline, const Paddock__TraceEvent *event)
{
    const Paddock__TraceEvent__Request *request = event->request;
    Item *item = add_item(timeline, *request->tool ? ENTRY(TOOL) : ENTRY(CALL), event->at);
    g_hash_table_insert(timeline->open, GUINT_TO_POINTER(event->exchange), item);
    Arena *arena = item->arena;
    TimelineEntry *entry = &item->entry;
    entry->exchange = message_count(arena, event->exchange);
    entry->progress = PROGRESS(IN_FLIGHT);
    entry->route = arena_strdup(arena, request->route);
    entry->method = arena_strdup(arena, request->method);
    entry->target = arena_strdup(arena, request->target);
    entry->model = arena_strdup(arena, request->model);
    entry->tool = arena_strdup(arena, request->tool);
    entry->request = new_part(timeline, arena, request->headers, request->n_headers);
    size_t length = kept_bytes(timeline, 0, request->body.len);
    set_body(entry->request, length > 0 ? arena_copy(arena, request->body.data, length) : NULL,
             length, MAX(request->size, (int64_t)request->body.len));
}

static void close_exchange(Timeline *timeline, Item *item, const Paddock__TraceEvent *event)
{
    const Paddock__TraceEvent__End *end = event->end;
    TimelineEntry *entry = &item->entry;
    entry->progress = PROGRESS(NO_PROGRESS);
    entry->duration_seconds = seconds_between(item->arena, entry->at, event->at);
    entry->failure = arena_strdup(item->arena, end->failure);
    entry->dry_run = end->dry_run;
    entry->cost = copy_of(item->arena, end->cost);
    entry->usage = copy_of(item->arena, end->usage);
    entry->request_id = arena_strdup(item->arena, end->request_id);
    entry->estimated = end->estimated;
    if (entry->reply)
        set_body(entry->reply, item->reply->data, item->reply->len,
                 MAX(end->size, entry->reply->size));
    timeline->call_cost += amount_of(end->cost);
    g_hash_table_remove(timeline->open, GUINT_TO_POINTER(event->exchange));
    on_ended(timeline, item);
}

static void continue_exchange(Timeline *timeline, Item *item, const Paddock__TraceEvent *event)
{
    TimelineEntry *entry = &item->entry;
    if (event->decision) {
        bool waits = event->decision->effect == PADDOCK__RULE__EFFECT__APPROVE &&
                     !*event->decision->approver;
        entry->progress = waits ? PROGRESS(WAITING_FOR_APPROVAL) : PROGRESS(IN_FLIGHT);
        entry->decision = copy_of(item->arena, event->decision);
    }
    if (event->head) {
        entry->progress = PROGRESS(IN_FLIGHT);
        entry->status = message_count(item->arena, event->head->status);
        entry->reply =
            new_part(timeline, item->arena, event->head->headers, event->head->n_headers);
    }
    if (event->data.len > 0) {
        entry->reply = entry->reply ?: new_part(timeline, item->arena, NULL, 0);
        g_byte_array_append(item->reply, event->data.data,
                            kept_bytes(timeline, item->reply->len, event->data.len));
        set_body(entry->reply, item->reply->data, item->reply->len,
                 entry->reply->size + (int64_t)event->data.len);
    }
    if (event->end)
        close_exchange(timeline, item, event);
}

static void add_lone_event(Timeline *timeline, const Paddock__TraceEvent *event)
{
    Paddock__TimelineEntry__Type type = event->connection   ? ENTRY(CONNECTION)
                                        : event->checkpoint ? ENTRY(CHECKPOINT)
                                        : event->file       ? ENTRY(FILE)
                                                            : ENTRY(REMARK);
    Item *item = add_item(timeline, type, event->at);
    TimelineEntry *entry = &item->entry;
    if (event->connection) {
        entry->host = arena_strdup(item->arena, event->connection->host);
        entry->failure = arena_strdup(item->arena, event->connection->refusal);
        entry->decision = copy_of(item->arena, event->connection->decision);
    }
    entry->checkpoint = copy_of(item->arena, event->checkpoint);
    entry->file = copy_of(item->arena, event->file);
    entry->remark = arena_strdup(item->arena, event->remark);
    on_ended(timeline, item);
}

static void add_event(Timeline *timeline, const Paddock__TraceEvent *event)
{
    Item *open = g_hash_table_lookup(timeline->open, GUINT_TO_POINTER(event->exchange));
    if (event->request)
        open_exchange(timeline, event);
    else if (event->connection || event->checkpoint || event->file || *event->remark)
        add_lone_event(timeline, event);
    else if (event->exit)
        timeline->ending = copy_of(timeline->arena, event->exit->ending);
    else if (open)
        continue_exchange(timeline, open, event);
}

static void end_attempt(Timeline *timeline)
{
    const Paddock__TraceReply__Attempt *attempt = timeline->attempt;
    if (!attempt)
        return;
    timeline->compute_cost += amount_of(attempt->compute_cost);
    if (attempt->ended_at) {
        for (GList *link = timeline->items.head; link; link = link->next)
            if (((Item *)link->data)->entry.progress)
                ((Item *)link->data)->entry.progress = PROGRESS(CUT_OFF);
        TimelineEntry *entry = &add_item(timeline, ENTRY(ATTEMPT_END), attempt->ended_at)->entry;
        entry->cost = attempt->compute_cost;
        entry->ending = timeline->ending ?: message_new(timeline->arena, ending);
        entry->ending->reason = attempt->reason ?: entry->ending->reason;
        entry->ending->summary = NULL;
    }
    g_hash_table_remove_all(timeline->open);
    release(timeline, false);
    timeline->attempt = NULL;
    timeline->ending = NULL;
}

void timeline_begin(Timeline *timeline, Paddock__Job *job, Paddock__Approval *approval)
{
    add_item(timeline, ENTRY(SUBMITTED), job->created_at)->entry.job = job;
    if (approval)
        add_item(timeline, ENTRY(APPROVAL), approval->decided_at ?: approval->created_at)
            ->entry.approval = approval;
    release(timeline, false);
}

void timeline_add(Timeline *timeline, const Paddock__TraceReply *page)
{
    if (!page->attempt)
        return;
    bool is_new = !timeline->attempt || timeline->attempt->number != page->attempt->number;
    if (is_new)
        end_attempt(timeline);
    timeline->attempt = copy_of(timeline->arena, page->attempt);
    if (is_new)
        add_item(timeline, ENTRY(ATTEMPT), page->attempt->started_at)->entry.worker =
            timeline->attempt->worker;
    for (size_t i = 0; i < page->n_events; i++)
        add_event(timeline, page->events[i]);
}

void timeline_end(Timeline *timeline, Paddock__Job *job)
{
    end_attempt(timeline);
    add_item(timeline, job_is_final(job) ? ENTRY(ENDING) : ENTRY(UNFINISHED), job->finished_at)
        ->entry.job = job;

    Item *total = add_item(timeline, ENTRY(TOTAL), NULL);
    Money untraced = amount_of(job->cost) - timeline->compute_cost - timeline->call_cost;
    Paddock__TimelineEntry__Costs *costs = message_new(total->arena, timeline_entry__costs);
    costs->compute = message_money(total->arena, timeline->compute_cost);
    costs->calls = message_money(total->arena, timeline->call_cost);
    costs->untraced = untraced != 0 ? message_money(total->arena, untraced) : NULL;
    total->entry.costs = costs;
    total->entry.cost = message_money(total->arena, amount_of(job->cost));
    total->entry.usage = job->usage;
    release(timeline, false);
}
