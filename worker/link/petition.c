#include "worker/link/petition.h"

#include "proto/rules/bounds.h"

#define STATE(name) PADDOCK__APPROVAL__STATE__##name

enum {
    MOST_ASKING = CALLS_IN_FLIGHT / 4,
    MOST_ASKING_BYTES = BYTES_IN_FLIGHT / 4,
    MOST_OF_AN_ATTEMPT = 128, /* half of the connections that it may have to the gateway */
};

struct Petition {
    GList node, turn; /* among its petitioner's, and in the pool's queue */
    Petitioner *petitioner;
    PetitionAnswer *answer; /* NULL once it is withdrawn */
    void *context;
    Arena *arena;
    Paddock__ApprovalAsk *ask;
    size_t size;
    bool is_asking;
};

static void on_answered(void *caller, uint32_t tag, const void *reply, const Error *err);

static void ask_in_turn(PetitionPool *pool)
{
    while (pool->waiting.head && pool->asking < MOST_ASKING &&
           pool->asking_bytes < MOST_ASKING_BYTES) {
        Petition *petition = g_queue_pop_head_link(&pool->waiting)->data;
        petition->is_asking = true;
        pool->asking++;
        pool->asking_bytes += petition->size;
        link_call(pool->link, OP_APPROVAL_ASK, &petition->ask->base, on_answered, petition, 0);
    }
}

/* Takes over `arena`, and replaces the question. */
static void join_queue(Petition *petition, Arena *arena, Paddock__ApprovalAsk *ask)
{
    PetitionPool *pool = petition->petitioner->pool;
    ask->worker = link_identity(pool->link);
    ask->lease = petition->petitioner->lease;
    arena_free(petition->arena);
    petition->arena = arena;
    petition->ask = ask;
    petition->size = paddock__approval_ask__get_packed_size(ask);
    g_queue_push_tail_link(&pool->waiting, &petition->turn);
    ask_in_turn(pool);
}

static void leave_pool(Petition *petition)
{
    PetitionPool *pool = petition->petitioner->pool;
    if (petition->is_asking) {
        pool->asking--;
        pool->asking_bytes -= petition->size;
    } else {
        g_queue_unlink(&pool->waiting, &petition->turn);
    }
    petition->is_asking = false;
    ask_in_turn(pool);
}

static void destroy(Petition *petition)
{
    g_queue_unlink(&petition->petitioner->petitions, &petition->node);
    arena_free(petition->arena);
    g_free(petition);
}

static void announce(Petitioner *petitioner, const Paddock__Approval *approval)
{
    if (g_queue_find_custom(&petitioner->told, approval->id, (GCompareFunc)strcmp))
        return;
    g_queue_push_head(&petitioner->told, g_strdup(approval->id));
    if (petitioner->told.length > 2 * JOB_APPROVALS)
        g_free(g_queue_pop_tail(&petitioner->told));
    petitioner->pending(petitioner->context, approval);
}

static void refuse(const Petition *petition, const Paddock__Approval *approval)
{
    Error err;
    if (approval->state == STATE(DENIED))
        error_write(&err, ERROR_FORBIDDEN, "approval %s was denied%s%s", approval->id,
                    *approval->comment ? ": " : "", approval->comment);
    else
        error_write(&err, ERROR_FORBIDDEN, "approval %s %s before anybody allowed it", approval->id,
                    approval->state == STATE(EXPIRED) ? "expired" : "was withdrawn");
    Paddock__Decision refusal = *petition->ask->decision;
    refusal.effect = PADDOCK__RULE__EFFECT__FORBID;
    refusal.approval = approval->id;
    refusal.approver = approval->decided_by;
    petition->answer(petition->context, NULL, &refusal, &err);
}

static void ask_again(Petition *petition, const char *id)
{
    Arena *arena = arena_new();
    Paddock__ApprovalAsk *ask = message_new(arena, approval_ask);
    ask->id = arena_strdup(arena, id);
    ask->decision = message_copy(arena, &petition->ask->decision->base);
    join_queue(petition, arena, ask);
}

static void on_answered(void *caller, uint32_t tag, const void *reply, const Error *err)
{
    (void)tag;
    Petition *petition = caller;
    const Paddock__Approval *approval = reply;
    leave_pool(petition);
    bool is_pending = !err && approval->state == STATE(PENDING);
    if (is_pending)
        announce(petition->petitioner, approval);
    if (petition->answer && is_pending) {
        ask_again(petition, approval->id);
        return;
    }
    if (petition->answer && err)
        petition->answer(petition->context, NULL, NULL, err);
    else if (petition->answer &&
             (approval->state == STATE(ALLOWED) || approval->state == STATE(USED)))
        petition->answer(petition->context, approval, NULL, NULL);
    else if (petition->answer)
        refuse(petition, approval);
    destroy(petition);
}

bool petition_start(Petitioner *petitioner, const Paddock__Proposal *proposal,
                    const Paddock__Decision *decision, PetitionAnswer *answer, void *context,
                    Petition **ret_petition, Error *err)
{
    if (proposal->body.len + (proposal->arguments ? proposal->arguments->text.len : 0) >
        PROPOSAL_BYTES)
        return error_set(err, ERROR_INVALID,
                         "it needs an approval, and an approver can be shown at most %s; send less "
                         "at a time",
                         size_format(PROPOSAL_BYTES).text);
    if (petitioner->petitions.length >= MOST_OF_AN_ATTEMPT)
        return error_set(err, ERROR_LIMIT, "%d of the job's requests wait for approvals already",
                         MOST_OF_AN_ATTEMPT);
    Petition *petition = *ret_petition = g_new(Petition, 1);
    *petition = (Petition){{petition}, {petition}, petitioner, answer, context};
    g_queue_push_tail_link(&petitioner->petitions, &petition->node);

    Arena *arena = arena_new();
    Paddock__ApprovalAsk *ask = message_new(arena, approval_ask);
    ask->proposal = message_copy(arena, &proposal->base);
    ask->decision = message_copy(arena, &decision->base);
    join_queue(petition, arena, ask);
    return true;
}

/* One that the broker holds keeps its place until it is answered, or hanging up would be a way
 * past the bounds. */
void petition_withdraw(Petition *petition)
{
    petition->answer = NULL;
    if (petition->is_asking)
        return;
    leave_pool(petition);
    destroy(petition);
}

void petitioner_clear(Petitioner *petitioner)
{
    for (GList *node = petitioner->petitions.head, *next; node; node = next) {
        next = node->next;
        link_forget(petitioner->pool->link, node->data);
        leave_pool(node->data);
        destroy(node->data);
    }
    g_queue_clear_full(&petitioner->told, g_free);
}

bool petition_is_needed(const Paddock__Decision *decision)
{
    return decision && decision->effect == PADDOCK__RULE__EFFECT__APPROVE && !*decision->approval;
}
