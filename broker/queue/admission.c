#include "broker/queue/admission.h"

#include <inttypes.h>

#include "broker/queue/approval.h"
#include "broker/queue/attempt.h"
#include "broker/queue/rows.h"
#include "broker/queue/terms.h"
#include "broker/queue/turns.h"
#include "broker/tenant/access.h"

/* Counting is free, and uses the route's key: so many in a row that no call follows, and no more.
 */
enum {
    COUNTS_ALLOWED = 2 * ATTEMPT_CALLS
};

static void join_undecided(Queue *queue, RouteCall *call)
{
    if (call->line)
        g_queue_unlink(call->line, &call->link);
    call->line = &queue->undecided;
    g_queue_push_tail_link(call->line, &call->link);
}

void admission_add(Queue *queue, RouteCall *call)
{
    call->deadline_us = queue->clock_us + CALL_WAIT_US;
    queue->due_at_us = queue->clock_us;
    join_undecided(queue, call);
}

static const char *describe(Commit *commit, const RouteCall *call)
{
    return call->decision ? arena_printf(commit->arena, "%s %s", call->summary,
                                         oversight_cite(call->decision, commit->arena))
                          : call->summary;
}

void admission_refuse(Queue *queue, Commit *commit, RouteCall *call, uint32_t status,
                      const char *code, const char *message)
{
    Paddock__CallGrant *grant = message_new(call->arena, call_grant);
    grant->status = status;
    grant->code = arena_strdup(call->arena, code);
    grant->message = arena_strdup(call->arena, message);
    route_call_decide(queue, call, grant);
    attempt_audit(call->attempt->job, commit, (AuditEntry){.action = "call.refuse"},
                  "call=%u reason=%s %s", call->number, code, describe(commit, call));
}

static void refuse_at_ceiling(Queue *queue, Commit *commit, RouteCall *call, Reason reason,
                              const char *message)
{
    Attempt *attempt = call->attempt;
    admission_refuse(queue, commit, call, PAYMENT_REQUIRED, reason_name(reason).text, message);
    attempt->refused = reason;
    queue_change(queue, attempt->job);
    if (++attempt->refusals >= REFUSALS_ALLOWED)
        attempt_stop(queue, commit, attempt, reason, BROKER_ACTOR);
}

/* A shared route's figures are those of all its tenants, so they are not told. */
static void refuse_quote(Queue *queue, Commit *commit, RouteCall *call, Quote quote)
{
    const Job *job = call->attempt->job;
    Arena *arena = commit->arena;
    const char *needs =
        arena_printf(arena, "this call may cost $%s", money_format(quote.amount).text);
    Money tenant_left = payers_budget_room((Payers){.budget = &job->tenant->budget}).later;
    Reason reason = REASON(BUDGET);
    const char *message = NULL;
    if (quote.verdict == QUOTE_NO_TOKENS) {
        reason = REASON(TOKEN_LIMIT);
        message = arena_printf(arena,
                               "this call may use %" PRId64 " tokens, and %" PRId64
                               " are left of the job's limits.tokens",
                               quote.tokens, (int64_t)quote.left);
    } else if (quote.verdict == QUOTE_NO_JOB_MONEY) {
        reason = REASON(COST_LIMIT);
        message =
            arena_printf(arena, "%s, and $%s is left of the job's limits.cost of $%s", needs,
                         money_format(quote.left).text, money_format(job->account.limit).text);
    } else if (job->batch && account_room(&job->batch->account).later < quote.amount) {
        message =
            arena_printf(arena, "%s, which is more than is left of its batch's cost limit", needs);
    } else if (tenant_left < quote.amount) {
        budget_tightest(&job->tenant->budget)->turned_away = true;
        message = arena_printf(arena, "%s, and $%s is left of the budget of tenant %s", needs,
                               money_format(MAX(tenant_left, 0)).text, job->tenant->name);
    } else {
        budget_tightest(&call->route->budget)->turned_away = true;
        message = arena_printf(arena, "%s, which is more than is left of the budget of route %s",
                               needs, call->route->name);
    }
    refuse_at_ceiling(queue, commit, call, reason, message);
}

static void refuse_late(Queue *queue, Commit *commit, RouteCall *call, const char *awaited)
{
    admission_refuse(queue, commit, call, TOO_MANY_REQUESTS, "busy",
                     arena_printf(commit->arena, "the call waited %s for %s; send it again",
                                  duration_format(CALL_WAIT_US).text, awaited));
}

static void answer(Queue *queue, RouteCall *call, Paddock__CallGrant__Verdict verdict)
{
    Paddock__CallGrant *grant = message_new(call->arena, call_grant);
    grant->verdict = verdict;
    route_call_decide(queue, call, grant);
}

/* False if the policy has settled it. That is asked again if it changes while the call waits. */
static bool pass_policy(Queue *queue, Commit *commit, RouteCall *call)
{
    const Tenant *tenant = call->attempt->job->tenant;
    if (call->decision && call->decided_revision == access_revision(tenant))
        return true;
    call->deed.host = call->route->host;
    call->decided_revision = access_revision(tenant);
    Paddock__Decision *decision = call->decision =
        oversight_decide(tenant, terms_access(call->attempt), call->deed, call->arena);
    decision->approval = call->terms->approval;
    decision->approver = (char *)(call->approver ?: "");

    bool is_forbidden = decision->effect == EFFECT(FORBID);
    if (call->route->settings->dry_run && call->deed.writes && !(is_forbidden && *decision->rule)) {
        answer(queue, call, PADDOCK__CALL_GRANT__VERDICT__DRY_RUN);
        attempt_audit(call->attempt->job, commit, (AuditEntry){.action = "call.dry_run"},
                      "call=%u %s", call->number, describe(commit, call));
    } else if (is_forbidden) {
        const char *deed =
            arena_printf(commit->arena, "%.20s %.200s on route %s", call->deed.method,
                         *call->shown_path ? call->shown_path : "/", call->route->name);
        g_autofree char *valid = g_utf8_make_valid(deed, -1);
        admission_refuse(queue, commit, call, FORBIDDEN, "denied",
                         oversight_refusal(tenant, decision, valid, commit->arena));
    } else if (decision->effect == EFFECT(APPROVE) && !*decision->approval) {
        answer(queue, call, PADDOCK__CALL_GRANT__VERDICT__APPROVE);
    }
    return !call->terms->grant;
}

/* True if it can be paid for now, or is to be counted. If not, it has been decided, or it still
 * waits. */
static bool afford(Queue *queue, Commit *commit, RouteCall *call, Quote *ret_quote)
{
    Error err;
    Route *route = NULL;
    const Job *job = call->attempt->job;
    if (job->tenant->state >= TENANT(HALTED)) {
        admission_refuse(queue, commit, call, FORBIDDEN, "halted", "the tenant has been halted");
        return false;
    }
    if (!routes_find(job->tenant, call->route->name, &route, &err) || route != call->route) {
        admission_refuse(queue, commit, call, FORBIDDEN, "denied", "the route has been withdrawn");
        return false;
    }
    if (!pass_policy(queue, commit, call))
        return false;
    if (job->usage.calls >= job->call_limit) {
        refuse_at_ceiling(queue, commit, call, REASON(CALL_LIMIT),
                          arena_printf(commit->arena,
                                       "the job has made the %" PRId64
                                       " calls that its limits.calls allows",
                                       job->call_limit));
        return false;
    }

    call->ask.can_count &= call->attempt->counts < COUNTS_ALLOWED;
    *ret_quote = quote_call(&call->ask, route_call_payers(call, commit->today), &job->tokens);
    if (ret_quote->verdict > QUOTE_COUNT) {
        refuse_quote(queue, commit, call, *ret_quote);
    } else if (ret_quote->verdict == QUOTE_WAIT && call->deadline_us <= queue->clock_us) {
        refuse_late(queue, commit, call, "money that other calls hold");
    }
    return ret_quote->verdict == QUOTE_GO || ret_quote->verdict == QUOTE_COUNT;
}

static void let_count(Queue *queue, Commit *commit, RouteCall *call)
{
    answer(queue, call, PADDOCK__CALL_GRANT__VERDICT__COUNT);
    pace_open(&call->route->pace, 0, queue->clock_us);
    call->attempt->counts++;
    attempt_audit(call->attempt->job, commit, (AuditEntry){.action = "call.count"}, "call=%u %s",
                  call->number, call->summary);
}

static void let_go(Queue *queue, Commit *commit, RouteCall *call, Quote quote)
{
    if (quote.verdict == QUOTE_COUNT) {
        let_count(queue, commit, call);
        return;
    }
    Paddock__Hold *terms = call->terms;
    Paddock__CallGrant *grant = message_new(call->arena, call_grant);
    grant->verdict = PADDOCK__CALL_GRANT__VERDICT__GO;
    grant->shrunk = quote.cap < call->ask.cap;
    grant->output_cap = grant->shrunk || call->must_state_cap ? quote.cap : 0;
    if (terms->price) {
        grant->model_max_output =
            terms->price->max_output ? terms->price->max_output->value : quote.cap;
        terms->worst = message_new(call->arena, tokens);
        terms->worst->input = call->ask.input;
        terms->worst->output = quote.tokens - call->ask.input;
        terms->worst_rates = message_new(call->arena, rate_rule);
        terms->worst_rates->input = message_money(call->arena, call->ask.input_rate);
        terms->worst_rates->output = message_money(call->arena, call->ask.output_rate);
    }
    terms->amount = message_money(call->arena, quote.amount);
    terms->day = commit->today;
    terms->opened_at_us = commit->now_us;
    route_call_decide(queue, call, grant);
    route_call_hold(call, commit->today, queue->clock_us);
    call->attempt->refusals = call->attempt->counts = 0;

    oversight_note_deed(queue, call->attempt, call->decision);
    rows_add_hold(commit, call);
    const char *secret = call->route->settings->secret;
    attempt_audit(call->attempt->job, commit, (AuditEntry){.action = "call.open"},
                  "call=%u hold=%s%s%s%s%s %s", call->number, terms->amount->dollars,
                  grant->shrunk ? " shrunk_to=" : "",
                  grant->shrunk ? decimal_format(quote.cap, 0, 0).text : "",
                  *secret ? " secret=" : "", secret, describe(commit, call));
}

static void await_turn(Queue *queue, RouteCall *call)
{
    Turns *turns = g_hash_table_lookup(queue->turns, call->route);
    if (!turns) {
        turns = turns_new();
        g_hash_table_insert(queue->turns, call->route, turns);
    }
    g_queue_unlink(call->line, &call->link);
    turns_add(turns, call);
}

/* One tenant's open calls may take up half of a shared route's token rate, and no more. */
static bool has_its_half(const RouteCall *call, int64_t tokens)
{
    int64_t open = call->terms->shared ? *route_call_tenant_tokens(call) : 0;
    return open > 0 && open + tokens > pace_weigh(&call->route->pace, INT64_MAX);
}

/* Money is held only when the turn comes, so it is decided again then. False when none is left. */
static bool give_turns(Queue *queue, Commit *commit, Route *route, Turns *turns)
{
    for (RouteCall *call; (call = turns_find_late(turns, queue->clock_us));)
        refuse_late(queue, commit, call, "its turn under the route's rate");

    guint passed_over = 0;
    for (RouteCall *call; (call = turns_peek(turns));) {
        Quote quote;
        if (!afford(queue, commit, call, &quote)) {
            if (call->line)
                join_undecided(queue, call);
            continue;
        }
        int64_t tokens = pace_weigh(&route->pace, quote.tokens);
        if (has_its_half(call, tokens)) {
            if (++passed_over > turns_count(turns))
                return true;
            turns_pass(turns);
            continue;
        }
        int64_t ready_at_us = pace_ready_at(&route->pace, tokens, queue->clock_us);
        if (ready_at_us > queue->clock_us) {
            queue->due_at_us = MIN(queue->due_at_us, ready_at_us);
            return true;
        }
        let_go(queue, commit, call, quote);
        turns_pass(turns);
        passed_over = 0;
    }
    return false;
}

void admission_run(Queue *queue, Commit *commit)
{
    queue->due_at_us = INT64_MAX;
    for (GList *link = queue->undecided.head, *next = NULL; link; link = next) {
        RouteCall *call = link->data;
        Quote quote;
        next = link->next;
        if (!afford(queue, commit, call, &quote))
            continue;
        if (pace_is_set(&call->route->pace))
            await_turn(queue, call);
        else
            let_go(queue, commit, call, quote);
    }

    GHashTableIter iterator;
    void *route = NULL;
    void *turns = NULL;
    g_hash_table_iter_init(&iterator, queue->turns);
    while (g_hash_table_iter_next(&iterator, &route, &turns))
        if (!give_turns(queue, commit, route, turns))
            g_hash_table_iter_remove(&iterator);
}

void admission_sweep(Queue *queue, Commit *commit)
{
    for (guint i = 0; i < queue->news->len; i++) {
        RouteCall *call = route_call_named(queue, g_array_index(queue->news, JobName, i));
        if (!call || !call->terms->grant || route_call_is_open(call))
            continue;
        approval_give_back(queue, commit, call->attempt->job->tenant, call->terms->approval);
        route_call_drop(call);
    }
}
