#include "client/cli/await.h"

#include "client/cli/job_view.h"
#include "client/cli/openai_batch.h"
#include "client/cli/progress.h"
#include "proto/rules/bounds.h"

#define HELD_BYTES (32 * MIB) /* of replies that wait for an earlier job's */
#define SLOT_BYTES (3 * KIB)  /* about what a reply takes beyond its packed size */

enum {
    WINDOW = CALLS_IN_FLIGHT / 2,
    TICK_MS = 200
};

/* A job that has been asked about and not yet printed. It is its calls' context. */
typedef struct {
    char *id, *tenant;
    PaddockReply reply; /* with a context, once it is the last word */
} Slot;

typedef struct {
    Invocation *invocation;
    const Await *await;
    int64_t started_at_us;
    ResultFormat format;
    Table *table;
    AwaitTally tally;

    GQueue slots;
    size_t open_count, held_bytes;
    bool has_asked_all;

    int64_t check_at_us;
    char *last_notice;
    int64_t last_approval_us;
} Waiter;

static void slot_free(void *pointer)
{
    Slot *slot = pointer;
    paddock_reply_clear(&slot->reply);
    g_free(slot->id);
    g_free(slot->tenant);
    g_free(slot);
}

static int64_t time_left_us(const Waiter *waiter)
{
    int64_t left_us = waiter->await->timeout_us - (g_get_monotonic_time() - waiter->started_at_us);
    return CLAMP(left_us, 0, LONGEST_WAIT_US);
}

static void ask(const Waiter *waiter, const char *operation, const Slot *slot, int64_t wait_us,
                void *context)
{
    Paddock__Duration wait = PADDOCK__DURATION__INIT;
    Paddock__JobRequest request = PADDOCK__JOB_REQUEST__INIT;
    wait.micros = wait_us;
    request.id = slot->id;
    request.wait = wait_us > 0 ? &wait : NULL;
    paddock_send(waiter->invocation->client, operation, slot->tenant, &request.base, context);
}

static bool ask_more(Waiter *waiter, Error *err)
{
    const Await *await = waiter->await;
    while (!waiter->has_asked_all && waiter->open_count < WINDOW &&
           waiter->held_bytes < HELD_BYTES) {
        g_autoptr(Arena) arena = arena_new();
        JobName name = {0};
        if (!await->next(await->context, arena, &name, err))
            return false;
        waiter->has_asked_all = !name.id;
        if (!name.id)
            break;
        Slot *slot = g_new(Slot, 1);
        *slot = (Slot){g_strdup(name.id), g_strdup(name.tenant)};
        g_queue_push_tail(&waiter->slots, slot);
        waiter->open_count++;
        ask(waiter, await->operation, slot, time_left_us(waiter), slot);
    }
    if (waiter->slots.head && time_left_us(waiter) > 0 &&
        g_get_monotonic_time() >= waiter->check_at_us) {
        waiter->check_at_us = INT64_MAX;
        ask(waiter, "get", waiter->slots.head->data, 0, NULL);
    }
    return true;
}

/* In a long queue, waiting is normal; the broker adds a message or a time when it is not. */
static void on_check(Waiter *waiter, const ProtobufCMessage *news)
{
    if (news && news->descriptor == &paddock__approval_list_reply__descriptor) {
        job_note_approvals((const Paddock__ApprovalListReply *)news, &waiter->last_approval_us);
        return;
    }
    const Paddock__Job *job = (const Paddock__Job *)news;
    waiter->check_at_us = g_get_monotonic_time() + QUEUE_CHECK_US;
    if (job)
        job_ask_for_approvals(waiter->invocation->client, job);
    if (job && job->state == PADDOCK__JOB__STATE__QUEUED && (*job->message || job->run_at))
        job_note_waiting(waiter->invocation->arena, job, &waiter->last_notice);
}

static size_t reply_bytes(const PaddockReply *reply)
{
    return SLOT_BYTES + (reply->message ? protobuf_c_message_get_packed_size(reply->message) : 0);
}

static void on_answer(Waiter *waiter, PaddockReply *reply)
{
    Slot *slot = reply->context;
    const Paddock__Job *job = reply->message;
    if (job && !job_is_final(job) && time_left_us(waiter) > 0) {
        ask(waiter, "get", slot, time_left_us(waiter), slot);
        return;
    }
    waiter->open_count--;
    waiter->held_bytes += reply_bytes(reply);
    waiter->tally.jobs++;
    waiter->tally.refused += !job;
    waiter->tally.unfinished += job && !job_is_final(job);
    waiter->tally.succeeded += job && job->state == PADDOCK__JOB__STATE__SUCCEEDED;
    slot->reply = *reply;
    *reply = (PaddockReply){0};
}

static void print_job(Waiter *waiter, const Paddock__Job *job)
{
    if (waiter->format == FORMAT_AS_INPUT)
        waiter->format = openai_batch_made(job) ? FORMAT_OPENAI : FORMAT_JOBS;
    if (waiter->format == FORMAT_JOBS) {
        table_add(waiter->table, &job->base);
        return;
    }
    g_autoptr(json_object) line = openai_batch_result(job);
    print_tree(line);
}

static void print_ready(Waiter *waiter)
{
    for (Slot *slot; (slot = g_queue_peek_head(&waiter->slots)) && slot->reply.context;) {
        if (slot->reply.message)
            print_job(waiter, slot->reply.message);
        else
            print_note("%s", slot->reply.error.message);
        waiter->held_bytes -= reply_bytes(&slot->reply);
        slot_free(g_queue_pop_head(&waiter->slots));
    }
    fflush(stdout);
}

static bool wait_for_all(Waiter *waiter, Error *err)
{
    g_auto(PaddockReply) reply = {0};
    while (ask_more(waiter, err)) {
        if (!waiter->slots.head)
            return true;
        const AwaitTally *tally = &waiter->tally;
        progress_show("%zu of %zu finished, %zu succeeded", tally->jobs - tally->unfinished,
                      waiter->await->count, tally->succeeded);
        if (!paddock_receive(waiter->invocation->client, TICK_MS, &reply))
            continue;
        if (!reply.message && !reply.failure)
            return error_from_library(err, &reply.error);
        if (reply.context)
            on_answer(waiter, &reply);
        else
            on_check(waiter, reply.message);
        print_ready(waiter);
    }
    return false;
}

bool await_jobs(Invocation *invocation, const Await *await, AwaitTally *ret_tally, Error *err)
{
    if (!invocation_connect(invocation, err))
        return false;
    g_autoptr(Table) table = table_new(job_columns, invocation->json);
    int64_t now_us = g_get_monotonic_time();
    Waiter waiter = {invocation,    await, now_us,
                     await->format, table, .check_at_us = now_us + QUEUE_CHECK_US};

    bool reached = wait_for_all(&waiter, err);
    g_queue_clear_full(&waiter.slots, slot_free);
    *ret_tally = waiter.tally;
    return reached;
}

typedef struct {
    char **ids;
    const char *tenant;
} IdList;

static bool next_id(void *context, G_GNUC_UNUSED Arena *arena, JobName *ret_name,
                    G_GNUC_UNUSED Error *err)
{
    IdList *list = context;
    if (*list->ids)
        *ret_name = (JobName){*list->ids++, list->tenant};
    return true;
}

bool await_ids(Invocation *invocation, const char *operation, char **ids, int64_t timeout_us,
               AwaitTally *ret_tally, Error *err)
{
    const Await await = {operation, next_id, &(IdList){ids, invocation->tenant}, g_strv_length(ids),
                         timeout_us};
    return await_jobs(invocation, &await, ret_tally, err);
}

bool await_check_success(const AwaitTally *tally, Error *err)
{
    if (tally->unfinished > 0)
        return error_set(err, ERROR_LIMIT, "the time is up, with %zu of %zu jobs not finished",
                         tally->unfinished, tally->jobs);
    return tally->succeeded == tally->jobs ||
           error_set(err, ERROR_INVALID, "%zu of %zu jobs did not succeed",
                     tally->jobs - tally->succeeded, tally->jobs);
}

bool await_read_format(const Invocation *invocation, ResultFormat *ret_format, Error *err)
{
    const char *name = flags_get(invocation->flags, "format", NULL);
    *ret_format = !name                         ? FORMAT_AS_INPUT
                  : g_str_equal(name, "openai") ? FORMAT_OPENAI
                                                : FORMAT_JOBS;
    return *ret_format != FORMAT_JOBS || g_str_equal(name, "jobs") ||
           error_set(err, ERROR_INVALID, "--format is jobs or openai, not \"%.40s\"", name);
}
