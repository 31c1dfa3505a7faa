/* Closing a month. */
#include "broker/tenant/periods.h"
#include "broker/api/api.h"
#include "broker/queue/route_call.h"
#include "broker/report/costs.h"

enum {
    LISTED = 1000
};

typedef struct {
    Arena *arena;
    int32_t start, end;
    Paddock__Period *view;
} Closing;

static Paddock__Period *show_period(Arena *arena, int32_t month, const Period *closed)
{
    Paddock__Period *view = message_new(arena, period);
    view->month = arena_strdup(arena, month_format(month).text);
    if (closed) {
        view->closed_at = message_time(arena, closed->closed_at_us);
        view->closed_by = arena_strdup(arena, closed->closed_by);
    }
    return view;
}

static void add_hold(Closing *closing, const Job *job, uint32_t call, int32_t day, Money amount)
{
    if (day < closing->start || day >= closing->end || closing->view->open_holds++ >= LISTED)
        return;
    Arena *arena = closing->arena;
    Paddock__Period__Hold *hold = message_new(arena, period__hold);
    hold->tenant = arena_strdup(arena, job->tenant->name);
    hold->job = arena_strdup(arena, uuid_format(&job->id).text);
    hold->attempt = job->attempts;
    hold->call = call;
    hold->day = arena_strdup(arena, day_format(day).text);
    hold->amount = message_money(arena, amount);
    message_append(arena, closing->view, holds, hold);
}

static void add_holds(G_GNUC_UNUSED void *lease, void *value, void *closing)
{
    const Attempt *attempt = value;
    const Compute *compute = &attempt->compute;
    if (!attempt->job->is_call)
        add_hold(closing, attempt->job, 0, compute->day,
                 compute_cost(compute, compute->allowed) - compute_cost(compute, compute->charged));
    g_autoptr(GList) calls = attempt->calls ? g_hash_table_get_values(attempt->calls) : NULL;
    for (const GList *link = calls; link; link = link->next) {
        const RouteCall *call = link->data;
        if (route_call_is_open(call))
            add_hold(closing, attempt->job, call->number, call->terms->day, call->held);
    }
}

static bool check_closable(const Closing *closing, int32_t today, Error *err)
{
    const Paddock__Period *view = closing->view;
    if (today < closing->end)
        return error_set(err, ERROR_CONFLICT, "%s is not over: it ends at %sT00:00:00Z",
                         view->month, day_format(closing->end).text);
    return view->open_holds == 0 ||
           error_set(
               err, ERROR_CONFLICT,
               "%s still has open holds (%" G_GINT64_FORMAT
               "), which a dry run lists; wait for their calls and attempts, or cancel the jobs",
               view->month, view->open_holds);
}

static bool ask(Call *call, Db *db, const Paddock__CostRequest *request, Paddock__CostReply *reply,
                Error *err)
{
    Question question = {.request = request};
    paddock__cost_reply__init(reply);
    return question_read(&question, 0, err) &&
           costs_read(db, &question, &call->caller, call->arena, reply, err);
}

/* It runs after the commit, so the figures are those that stay. */
static bool read_figures(Call *call, Db *db, Error *err)
{
    Paddock__Period *view = call->data;
    Paddock__CostReply all;
    Paddock__CostReply estimated;
    Paddock__CostReply lines;
    Paddock__CostRequest request = PADDOCK__COST_REQUEST__INIT;
    request.month = view->month;
    request.by = (char *[]){"month"};
    request.n_by = 1;
    if (!ask(call, db, &request, &all, err))
        return false;
    request.filter = message_new(call->arena, cost_filter);
    request.filter->basis = "estimated";
    if (!ask(call, db, &request, &estimated, err))
        return false;
    request.detail = true;
    if (!ask(call, db, &request, &lines, err))
        return false;

    view->total = all.n_rows > 0 ? all.rows[0] : message_new(call->arena, cost_row);
    if (all.n_rows == 0)
        view->total->cost = view->total->billed = message_money(call->arena, 0);
    view->estimated_rows = estimated.n_rows > 0 ? estimated.rows[0]->ledger_rows : 0;
    view->estimated = lines.rows;
    view->n_estimated = MIN(lines.n_rows, LISTED);
    return call_reply(call, view);
}

static bool period_close(Work *work, Call *call, Error *err)
{
    const Paddock__PeriodCloseRequest *request = call->request;
    Closing closing = {call->arena};
    if (!holder_check_unbound(call->holder, "close a month", err) ||
        !month_parse(request->month, &closing.start, err))
        return false;
    closing.end = day_month_start(closing.start, 1);
    closing.view = show_period(call->arena, closing.start, NULL);

    if (!periods_find(work->directory, closing.start)) {
        g_hash_table_foreach(work->queue->attempts, add_holds, &closing);
        bool closable = check_closable(&closing, work->commit->today, err);
        if (!closable && !request->dry_run)
            return false;
        if (!closable)
            closing.view->obstacle = arena_strdup(call->arena, err->message);
        else if (!request->dry_run)
            periods_close(work->directory, work->commit, closing.start, call->holder->actor);
    }
    const Period *closed = periods_find(work->directory, closing.start);
    call->data = closed ? show_period(call->arena, closing.start, closed) : closing.view;
    return call_read_report(call, read_figures);
}

static bool period_list(Work *work, Call *call, G_GNUC_UNUSED Error *err)
{
    Paddock__PeriodListReply reply = PADDOCK__PERIOD_LIST_REPLY__INIT;
    bool is_operators = handler_reaches(call, directory_operator(work->directory));
    for (guint i = 0; i < work->directory->periods->len; i++) {
        const Period *period = &g_array_index(work->directory->periods, Period, i);
        Paddock__Period *view = show_period(call->arena, period->start, period);
        view->closed_by = is_operators ? view->closed_by : "";
        message_append(call->arena, &reply, periods, view);
    }
    return call_reply(call, &reply);
}

const Handler api_period_close = {.run = period_close};
const Handler api_period_list = {.run = period_list};
