#include "broker/queue/scheduler.h"

#include <math.h>

/* Slot time fades to 1/e in this long. */
static const double memory_seconds = 40;
/* A running job counts as if it had run this much longer, which shares out slots that are free at
 * the same moment. */
static const double lookahead_seconds = 1;
/* How far a newcomer starts ahead of those who are waiting. Without a bound, it would have the
 * pool to itself until it had caught up with all their history. */
static const double head_start_seconds = 2;

#define FORGET_AFTER_US (10 * MINUTE_US)
#define LONG_WAIT_US (30 * SECOND_US)
enum {
    RESERVED_PART = 8
};

typedef struct {
    Pool *pool;
    int64_t now_us;
    int64_t tenants; /* that have used the pool lately */
    int64_t slots, free_slots;
    int64_t memory_bytes, free_bytes;
    Berth *kept;     /* empties for a large job */
    GPtrArray *heap; /* of the shares that want a slot, least served first */
} Round;

void scheduler_count_time(Pool *pool, int64_t clock_us)
{
    int64_t passed_us = clock_us - pool->counted_at_us;
    double kept = exp(-(double)passed_us / SECOND_US / memory_seconds);
    pool->counted_at_us = clock_us;

    GHashTableIter iterator;
    Share *share = NULL;
    g_hash_table_iter_init(&iterator, pool->shares);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&share)) {
        share->slot_seconds =
            share->slot_seconds * kept + (double)share->running * memory_seconds * (1 - kept);
        share->idle_us = share->running + share->lanes->len > 0 ? 0 : share->idle_us + passed_us;
        if (share->idle_us > FORGET_AFTER_US && share->blocked == 0)
            g_hash_table_iter_remove(&iterator);
    }
}

bool scheduler_at_cap(const Tenant *tenant)
{
    const Paddock__Count *cap = tenant->settings->max_running;
    return tenant->state > TENANT(ACTIVE) || (cap && tenant->running >= cap->value);
}

static double weight_of(const Share *share)
{
    const Paddock__Count *weight = share->tenant->settings->weight;
    return weight ? (double)weight->value : 1;
}

static double served(const Share *share)
{
    return (share->slot_seconds + (double)share->running * lookahead_seconds) / weight_of(share);
}

static void sift_down(GPtrArray *heap, guint parent)
{
    for (guint child; (child = 2 * parent + 1) < heap->len; parent = child) {
        if (child + 1 < heap->len && served(heap->pdata[child + 1]) < served(heap->pdata[child]))
            child++;
        if (served(heap->pdata[parent]) <= served(heap->pdata[child]))
            return;
        void *swapped = heap->pdata[parent];
        heap->pdata[parent] = heap->pdata[child];
        heap->pdata[child] = swapped;
    }
}

static void gather_shares(Round *round)
{
    double least = INFINITY;
    GHashTableIter iterator;
    Share *share = NULL;
    g_hash_table_iter_init(&iterator, round->pool->shares);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&share)) {
        round->tenants += share->idle_us <= FORGET_AFTER_US;
        if (share->queued == 0 || scheduler_at_cap(share->tenant))
            continue;
        g_ptr_array_add(round->heap, share);
        if (!share->arrived)
            least = MIN(least, share->slot_seconds / weight_of(share));
    }
    for (guint i = 0; i < round->heap->len; i++) {
        share = round->heap->pdata[i];
        if (share->arrived && isfinite(least))
            share->slot_seconds =
                MAX(share->slot_seconds, (least - head_start_seconds) * weight_of(share));
        share->arrived = false;
    }
    for (guint i = round->heap->len / 2; i-- > 0;)
        sift_down(round->heap, i);
}

static int64_t free_slots(const Berth *berth)
{
    return MAX(berth->slots - berth->running, 0);
}

static int64_t free_bytes(const Berth *berth)
{
    return berth->memory_bytes - berth->reserved_bytes;
}

static void count_room(Round *round)
{
    for (guint i = 0; i < round->pool->berths->len; i++) {
        const Berth *berth = round->pool->berths->pdata[i];
        if (!berth->worker->ready)
            continue;
        round->slots += berth->slots;
        round->free_slots += free_slots(berth);
        round->memory_bytes += berth->memory_bytes;
        round->free_bytes += free_bytes(berth);
    }
}

/* The one with the most free slots, among those with the memory. */
static Berth *find_berth(const Round *round, int64_t bytes)
{
    Berth *best = NULL;
    for (guint i = 0; i < round->pool->berths->len; i++) {
        Berth *berth = round->pool->berths->pdata[i];
        if (berth->worker->ready && berth != round->kept && free_bytes(berth) >= bytes &&
            free_slots(berth) > (best ? free_slots(best) : 0))
            best = berth;
    }
    return best;
}

/* Nothing is remembered: while the job waits, its tenant's turn comes first in every round. */
static void keep_berth(Round *round, Job *job, SchedulerOffer *offer, void *context)
{
    if (round->kept || round->now_us - job->position.created_at_us < LONG_WAIT_US ||
        !offer(job, NULL, context))
        return;
    for (guint i = 0; i < round->pool->berths->len; i++) {
        Berth *berth = round->pool->berths->pdata[i];
        if (berth->worker->ready && berth->memory_bytes >= job->memory_class &&
            (!round->kept || free_bytes(berth) > free_bytes(round->kept)))
            round->kept = berth;
    }
}

/* The first in line after `last`, which may be NULL, among the heads of lanes for less memory than
 * `below`. */
static Job *next_head(const Share *share, const Job *last, int64_t below)
{
    Job *first = NULL;
    for (guint i = 0; i < share->lanes->len; i++) {
        Job *head = lane_head(share->lanes->pdata[i]);
        if (head && head->memory_class < below &&
            (!last || position_compare(head->position, last->position) > 0) &&
            (!first || position_compare(head->position, first->position) < 0))
            first = head;
    }
    return first;
}

static bool only_reserve_is_left(const Round *round)
{
    return round->tenants > 1 && (round->free_slots <= round->slots / RESERVED_PART ||
                                  round->free_bytes <= round->memory_bytes / RESERVED_PART);
}

/* False when the share has had all that it can have in this round. */
static bool serve(Round *round, Share *share, SchedulerOffer *offer, void *context)
{
    if (scheduler_at_cap(share->tenant) || (share->running > 0 && only_reserve_is_left(round)))
        return false;

    int64_t below = INT64_MAX;
    for (Job *job = NULL; (job = next_head(share, job, below));) {
        Berth *berth = find_berth(round, job->memory_class);
        if (!berth) {
            keep_berth(round, job, offer, context);
            below = job->memory_class;
            continue;
        }
        if (!offer(job, berth, context))
            continue;
        round->free_slots -= job->attempt != NULL;
        round->free_bytes -= job->attempt ? job->memory_class : 0;
        return true;
    }
    return false;
}

void scheduler_fill(Pool *pool, int64_t now_us, SchedulerOffer *offer, void *context)
{
    Round round = {pool, now_us};
    count_room(&round);
    if (round.free_slots == 0)
        return;

    g_autoptr(GPtrArray) heap = round.heap = g_ptr_array_new();
    gather_shares(&round);
    while (round.free_slots > 0 && heap->len > 0) {
        if (!serve(&round, heap->pdata[0], offer, context))
            g_ptr_array_remove_index_fast(heap, 0);
        sift_down(heap, 0);
    }
}
