/* The audit trail, which readers answer from the database. */
#include "broker/api/api.h"
#include "broker/api/listing.h"
#include "broker/report/trail.h"
#include "broker/report/verify.h"
#include "proto/rules/bounds.h"

#define TURN_US (20 * MILLISECOND_US)

typedef struct {
    Scope scope;
    const Keyring *keyring;
} Reading;

static bool hand_over(const Work *work, Call *call, CallRead *read)
{
    Reading reading = {listing_scope(call), work->directory->keyring};
    call->data = arena_copy(call->arena, &reading, sizeof reading);
    return call_read_report(call, read);
}

static bool read_rows(Call *call, Db *db, Error *err)
{
    const Reading *reading = call->data;
    Paddock__AuditListReply reply = PADDOCK__AUDIT_LIST_REPLY__INIT;
    return trail_list(db, &reading->scope, call->request, call->arena, &reply, err) &&
           call_reply(call, &reply);
}

static bool audit_list(Work *work, Call *call, G_GNUC_UNUSED Error *err)
{
    return hand_over(work, call, read_rows);
}

static bool read_heads(Call *call, Db *db, Error *err)
{
    const Reading *reading = call->data;
    Paddock__AuditHeadsReply reply = PADDOCK__AUDIT_HEADS_REPLY__INIT;
    reply.public_key = audit_hex(call->arena, &reading->keyring->signer.public_key, KEY_BYTES);
    return trail_heads(db, &reading->scope, call->arena, &reply, err) && call_reply(call, &reply);
}

static bool audit_heads(Work *work, Call *call, G_GNUC_UNUSED Error *err)
{
    return hand_over(work, call, read_heads);
}

/* A verification of several chains. */
typedef struct {
    const Keyring *keyring;
    bool reaches_all, has_saved;
    Verification *first, *next, *end;
    Paddock__AuditVerifyReply reply;
} Survey;

static Verification *add_chain(Survey *survey, Arena *arena, const char *name)
{
    *survey->end = (Verification){.keyring = survey->keyring,
                                  {arena_strdup(arena, name), &survey->keyring->signer.public_key}};
    return survey->end++;
}

/* The array doubles whenever it is full. */
static void add_earlier(Arena *arena, AuditWalk *walk, const AuditHead *head)
{
    size_t count = walk->earlier_count++;
    AuditHead *heads = (AuditHead *)walk->earlier;
    if ((count & (count - 1)) == 0) {
        heads = arena_array(arena, AuditHead, MAX(2 * count, 1));
        for (size_t i = 0; i < count; i++)
            heads[i] = walk->earlier[i];
    }
    heads[count] = *head;
    walk->earlier = heads;
}

/* A saved chain that the caller does not reach is left out. */
static bool add_saved(Survey *survey, Call *call, Error *err)
{
    const Paddock__AuditVerifyRequest *request = call->request;
    g_autoptr(GHashTable) by_name = g_hash_table_new(text_table_hash, g_str_equal);
    for (Verification *check = survey->first; check < survey->end; check++)
        g_hash_table_insert(by_name, (char *)check->walk.chain, check);
    for (size_t i = 0; i < request->n_against; i++) {
        AuditHead head;
        char *name = request->against[i]->tenant;
        Verification *check = g_hash_table_lookup(by_name, name);
        if (!check && !survey->reaches_all)
            continue;
        if (!audit_head_read(request->against[i], &survey->keyring->signer.public_key, &head, err))
            return error_prefix(err, "against");
        if (!check) {
            check = add_chain(survey, call->arena, name);
            check->is_done = !audit_walk_fail(&check->walk, "the whole chain is missing");
            g_hash_table_insert(by_name, name, check);
        }
        add_earlier(call->arena, &check->walk, &head);
    }
    return survey->has_saved = true;
}

static void show_chain(Arena *arena, Verification *check, Paddock__AuditVerifyReply *reply)
{
    Paddock__AuditChain *chain = message_new(arena, audit_chain);
    chain->tenant = (char *)check->walk.chain;
    chain->rows = check->head.number;
    chain->head = audit_hex(arena, &check->head.hash, KEY_BYTES);
    chain->fault = check->walk.fault;
    chain->ledger_rows = check->ledger_rows;
    message_append(arena, reply, chains, chain);
}

static bool read_verification(Call *call, Db *db, Error *err)
{
    Survey *survey = call->data;
    if (!survey->has_saved && !add_saved(survey, call, err))
        return false;
    for (int64_t until_us = g_get_monotonic_time() + TURN_US; survey->next < survey->end;) {
        if (survey->next->is_done)
            show_chain(call->arena, survey->next++, &survey->reply);
        else if (g_get_monotonic_time() > until_us)
            return call->reads_on = true;
        else if (!verify_step(db, survey->next, err))
            return false;
    }
    return call_reply(call, &survey->reply);
}

/* The head in memory counts as a saved one, so a tail that is cut under a running broker shows. */
static bool audit_verify(Work *work, Call *call, Error *err)
{
    const Directory *directory = work->directory;
    size_t saved = ((const Paddock__AuditVerifyRequest *)call->request)->n_against;
    if (saved > SAVED_HEADS)
        return error_set(err, ERROR_LIMIT, "against: there may be %d heads", SAVED_HEADS);
    Verification *chains = arena_array(call->arena, Verification,
                                       (call->tenant ? 1 : directory->tenants->len) + saved);
    Survey *survey = call->data = arena_array(call->arena, Survey, 1);
    *survey = (Survey){directory->keyring,
                       handler_reaches(call, directory_operator(directory)),
                       .first = chains,
                       chains,
                       chains,
                       PADDOCK__AUDIT_VERIFY_REPLY__INIT};

    const Tenant *tenant = NULL;
    for (int64_t id = 0; (tenant = directory_tenant_at(directory, id)); id++) {
        if (!handler_reaches(call, tenant))
            continue;
        Verification *check = add_chain(survey, call->arena, tenant->name);
        check->tenant = tenant->id;
        if (!tenant->head_is_forced)
            add_earlier(call->arena, &check->walk, &tenant->head);
    }
    return call_read_report(call, read_verification);
}

const Handler api_audit_list = {.run = audit_list};
const Handler api_audit_heads = {.run = audit_heads};
const Handler api_audit_verify = {.run = audit_verify};
