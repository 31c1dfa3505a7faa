#include "broker/queue/route_call.h"

#include <string.h>

#include "broker/money/tariff.h"
#include "broker/queue/approval.h"
#include "broker/queue/attempt.h"
#include "broker/queue/rows.h"

enum {
    FIRST_FREE_STATUS = 300,
    NO_TENANT = -1
};

static const char *const meters[TOKEN_KINDS] = {
    "input_token", "cache_read_token", "cache_write_token", "cache_write_1h_token", "output_token"};

static void call_free(void *pointer)
{
    RouteCall *call = pointer;
    arena_free(call->arena);
    g_free(call);
}

RouteCall *route_call_new(Attempt *attempt, uint32_t number)
{
    RouteCall *call = g_new(RouteCall, 1);
    *call =
        (RouteCall){.link.data = call, .attempt = attempt, .number = number, .arena = arena_new()};
    call->terms = message_new(call->arena, hold);
    if (!attempt->calls)
        attempt->calls = g_hash_table_new_full(NULL, NULL, NULL, call_free);
    g_hash_table_insert(attempt->calls, GUINT_TO_POINTER(number), call);
    return call;
}

RouteCall *route_call_find(const Attempt *attempt, uint32_t number)
{
    return attempt->calls ? g_hash_table_lookup(attempt->calls, GUINT_TO_POINTER(number)) : NULL;
}

void route_call_drop(RouteCall *call)
{
    g_assert(!call->line);
    g_hash_table_remove(call->attempt->calls, GUINT_TO_POINTER(call->number));
}

JobName route_call_name(const RouteCall *call)
{
    JobName name = {.tenant = NO_TENANT};
    memcpy(name.id.bytes, &call->attempt->lease, sizeof call->attempt->lease);
    memcpy(name.id.bytes + sizeof call->attempt->lease, &call->number, sizeof call->number);
    return name;
}

RouteCall *route_call_named(const Queue *queue, JobName name)
{
    uint64_t lease = 0;
    uint32_t number = 0;
    memcpy(&lease, name.id.bytes, sizeof lease);
    memcpy(&number, name.id.bytes + sizeof lease, sizeof number);
    const Attempt *attempt =
        name.tenant == NO_TENANT ? g_hash_table_lookup(queue->attempts, &lease) : NULL;
    return attempt ? route_call_find(attempt, number) : NULL;
}

int64_t *route_call_tenant_tokens(const RouteCall *call)
{
    return &routes_get(call->attempt->job->tenant, call->route->name)->open_tokens;
}

bool route_call_is_open(const RouteCall *call)
{
    return call->terms->grant && call->terms->grant->verdict == PADDOCK__CALL_GRANT__VERDICT__GO;
}

Payers route_call_payers(const RouteCall *call, int32_t today)
{
    Payers payers = job_payers(call->attempt->job, today);
    payers.route = &call->route->budget;
    budget_roll(payers.route, today);
    return payers;
}

void route_call_decide(Queue *queue, RouteCall *call, Paddock__CallGrant *grant)
{
    if (call->line)
        g_queue_unlink(g_steal_pointer(&call->line), &call->link);
    call->terms->grant = grant;
    if (grant)
        grant->decision = call->decision;
    queue_tell(queue, route_call_name(call));
}

static int64_t count_of(const Paddock__Tokens *tokens, TokenKind kind)
{
    return tokens
               ? G_STRUCT_MEMBER(int64_t, tokens, paddock__tokens__descriptor.fields[kind].offset)
               : 0;
}

static CallUsage usage_of(const Paddock__Tokens *tokens)
{
    return (CallUsage){count_of(tokens, TOKEN_INPUT), count_of(tokens, TOKEN_CACHE_READ),
                       count_of(tokens, TOKEN_CACHE_WRITE) + count_of(tokens, TOKEN_CACHE_WRITE_1H),
                       count_of(tokens, TOKEN_OUTPUT), .calls = 1};
}

/* `sign` is 1 to hold, and -1 to release. */
static void move_hold(const RouteCall *call, int32_t today, int sign)
{
    Job *job = call->attempt->job;
    payers_hold(route_call_payers(call, today), sign * call->held);
    job->tokens.held += sign * call->held_tokens;
    job->tokens.held_for_calls += sign * call->held_tokens;
    job->usage.calls += sign;
    if (call->paced_tokens > 0)
        *route_call_tenant_tokens(call) += sign * call->paced_tokens;
}

void route_call_hold(RouteCall *call, int32_t today, int64_t clock_us)
{
    CallUsage worst = usage_of(call->terms->worst);
    call->held = amount_of(call->terms->amount, 0);
    call->held_tokens = call_usage_tokens(&worst);
    call->paced_tokens = pace_weigh(&call->route->pace, call->held_tokens);
    move_hold(call, today, 1);
    pace_open(&call->route->pace, call->paced_tokens, clock_us);
}

bool route_call_restore(Attempt *attempt, Row *row, int32_t today, Error *err)
{
    Tenant *tenant = attempt->job->tenant;
    RouteCall *call = route_call_new(attempt, (uint32_t)take_int(row));
    if (!message_unpack(call->arena, &paddock__hold__descriptor, take_bytes(row), &call->terms,
                        err))
        return error_prefix(err, "a stored hold");
    call->route = routes_get(call->terms->shared ? directory_operator(tenant->directory) : tenant,
                             call->terms->route);
    route_call_hold(call, today, 0);
    call->route->pace.next_call_us = 0; /* it had its turn in an earlier term */
    return true;
}

static bool is_plausible(const Paddock__Tokens *tokens)
{
    for (TokenKind kind = 0; kind < TOKEN_KINDS; kind++)
        if (count_of(tokens, kind) < 0 || count_of(tokens, kind) > MOST_TOKENS)
            return false;
    return tokens != NULL;
}

static TokenRates rates_of(const Paddock__Hold *terms, const Paddock__CallClose *close,
                           const Settlement *settlement)
{
    if (!settlement->estimated)
        return tariff_rates(terms->price, *close->tier ? close->tier : terms->asked_tier,
                            call_usage_tokens(&settlement->usage) - settlement->usage.output);
    TokenRates worst = {0};
    worst.per_million[TOKEN_INPUT] = amount_of(terms->worst_rates->input, 0);
    worst.per_million[TOKEN_OUTPUT] = amount_of(terms->worst_rates->output, 0);
    return worst;
}

static void charge(Commit *commit, const RouteCall *call, const Paddock__CallClose *close,
                   Settlement *settlement)
{
    const Paddock__Hold *terms = call->terms;
    Money flat = amount_of(terms->flat_price, 0);
    Charge charges[TOKEN_KINDS + 1] = {
        [TOKEN_KINDS] = {"call", flat > 0 ? MILLION : 0, flat * MILLION, flat}};
    settlement->amount = flat;
    settlement->estimated = terms->price ? !is_plausible(close->tokens)
                                         : close->outcome != PADDOCK__CALL_CLOSE__OUTCOME__ANSWERED;
    if (terms->price) {
        const Paddock__Tokens *tokens = settlement->estimated ? terms->worst : close->tokens;
        settlement->usage = usage_of(tokens);
        TokenRates rates = rates_of(terms, close, settlement);
        for (TokenKind kind = 0; kind < TOKEN_KINDS; kind++) {
            Money rate = rates.per_million[kind];
            int64_t count = count_of(tokens, kind);
            charges[kind] =
                (Charge){meters[kind], (Decimal)count * MILLION, rate, tokens_cost(rate, count)};
            settlement->amount += charges[kind].amount;
        }
    }
    rows_add_charges(commit, call->attempt->job,
                     (LedgerEntry){.call = call->number,
                                   .incurred = terms->day,
                                   .route = terms->route,
                                   .provider = terms->provider,
                                   .model = terms->model,
                                   .request_id = close->request_id,
                                   .shared = terms->shared,
                                   .tenant_paid = terms->tenant_paid,
                                   .estimated = settlement->estimated,
                                   .over_hold = settlement->amount > call->held},
                     charges, G_N_ELEMENTS(charges));
}

void route_call_settle(Queue *queue, Commit *commit, RouteCall *call,
                       const Paddock__CallClose *close)
{
    bool sent = close->outcome != PADDOCK__CALL_CLOSE__OUTCOME__UNSENT;
    Settlement settlement = {
        .usage.calls = sent, .status = close->status, .request_id = close->request_id};
    if (sent && close->status < FIRST_FREE_STATUS)
        charge(commit, call, close, &settlement);
    if (!sent)
        approval_give_back(queue, commit, call->attempt->job->tenant, call->terms->approval);
    rows_settle_call(commit, call, &settlement);

    move_hold(call, commit->today, -1);
    payers_spend(route_call_payers(call, commit->today), settlement.amount, call->terms->day);
    job_add_usage(call->attempt->job, settlement.usage);
    pace_close(&call->route->pace, call->paced_tokens, call_usage_tokens(&settlement.usage),
               queue->clock_us);
    route_call_drop(call);
}

void route_calls_end(Queue *queue, Commit *commit, Attempt *attempt)
{
    Paddock__CallClose close = PADDOCK__CALL_CLOSE__INIT;
    close.outcome = PADDOCK__CALL_CLOSE__OUTCOME__UNANSWERED;
    g_autoptr(GList) calls = attempt->calls ? g_hash_table_get_values(attempt->calls) : NULL;
    for (const GList *link = calls; link; link = link->next) {
        RouteCall *call = link->data;
        if (route_call_is_open(call)) {
            route_call_settle(queue, commit, call, &close);
        } else {
            if (!call->terms->grant)
                approval_give_back(queue, commit, attempt->job->tenant, call->terms->approval);
            route_call_decide(queue, call, NULL);
        }
    }
}
