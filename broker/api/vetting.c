#include "broker/api/vetting.h"

#include "broker/queue/dispatch.h"
#include "broker/queue/oversight.h"
#include "broker/tenant/access.h"
#include "proto/rules/job_spec.h"
#include "proto/rules/limits.h"
#include "proto/rules/route.h"

void vetting_want_blobs(Work *work, const Tenant *tenant, IntakeItem *item)
{
    const Parameters *asked = work->fetch->parameters[QUERY_BLOB_SIZES];
    item->blob_sizes.index = (asked ? asked->rows : 0) - 1;
    const Paddock__File *file = NULL;
    for (size_t i = 0; (file = job_spec_input(item->spec, i)); i++) {
        Error ignored;
        Uuid blob;
        if (!*file->blob || !uuid_from_text(file->blob, &blob, &ignored))
            continue;
        Parameters *row = statements_add(work->fetch, QUERY_BLOB_SIZES);
        put_int(row, tenant ? tenant->id : 0);
        put_uuid(row, &blob);
        put_int(row, BLOB_CHUNK_BYTES);
    }
}

static bool check_blobs(const Work *work, IntakeItem *item, Error *err)
{
    item->blob_sizes.result = work->fetch->results[QUERY_BLOB_SIZES];
    const Paddock__File *file = NULL;
    for (size_t i = 0; (file = job_spec_input(item->spec, i)); i++)
        if (*file->blob &&
            !(row_next(&item->blob_sizes) && take_int(&item->blob_sizes) == file->size))
            return error_set(err, ERROR_NOT_FOUND,
                             "the tenant has no whole blob %s of %" G_GINT64_FORMAT
                             " bytes; upload it first",
                             file->blob, file->size);
    return true;
}

/* A request or prompt job is left with the one route that it calls. */
static bool choose_route(Work *work, const Tenant *tenant, Paddock__JobSpec *spec, Error *err)
{
    if (!job_spec_is_call(spec))
        return true;
    Route *route = NULL;
    const char *name = spec->request    ? spec->request->route
                       : spec->n_routes ? spec->routes[0]
                                        : NULL;
    if (name ? !routes_find(tenant, name, &route, err) : !routes_find_metered(tenant, &route, err))
        return error_prefix(err, spec->request ? "request: route" : "routes");
    if (!spec->request && !route_is_metered(route->settings))
        return error_set(err, ERROR_INVALID,
                         "routes: a prompt needs a route whose api is openai, anthropic or gemini");
    spec->n_routes = 0;
    message_append(work->commit->arena, spec, routes, route->name);
    return true;
}

static bool check_webhook(const Tenant *tenant, const char *name, Error *err)
{
    const Paddock__Webhook *webhook = NULL;
    return !*name || access_find_webhook(tenant, name, &webhook, err) ||
           error_prefix(err, "webhook");
}

static bool check_policy(const Tenant *tenant, const Paddock__JobSpec *spec, Arena *arena,
                         Error *err)
{
    const Paddock__Decision *decision =
        policy_covers_jobs(tenant->policy)
            ? oversight_decide(tenant, spec, (Deed){KIND_OF(JOB)}, arena)
            : NULL;
    return !decision || decision->effect != EFFECT(FORBID) ||
           error_set(err, ERROR_FORBIDDEN, "%s",
                     oversight_refusal(tenant, decision, "this job", arena));
}

bool vetting_check_spec(Work *work, IntakeItem *item, Paddock__Lineage *lineage, Error *err)
{
    const Tenant *tenant = item->tenant;
    item->stored = *item->spec;
    item->stored.id = item->stored.tenant = "";
    item->stored.lineage = lineage;
    return directory_check_alive(tenant, err) &&
           check_policy(tenant, item->spec, work->commit->arena, err) &&
           limits_resolve(work->commit->arena, item->spec->limits, tenant->settings->max_limits,
                          &item->stored.limits, err) &&
           choose_route(work, tenant, &item->stored, err) &&
           access_check(tenant, &item->stored, err) &&
           check_webhook(tenant, item->spec->webhook, err) && check_blobs(work, item, err);
}

int64_t vetting_most_queued(const Tenant *tenant)
{
    const Paddock__Count *bound = tenant->settings->max_queued;
    return bound ? bound->value : USUAL_MAX_QUEUED;
}

bool vetting_check_room(const Work *work, Job *job, int64_t others, Error *err)
{
    const Tenant *tenant = job->tenant;
    int64_t most = vetting_most_queued(tenant);
    if (tenant->unfinished + others >= most)
        return error_set(err, ERROR_LIMIT,
                         "tenant %s may have %" G_GINT64_FORMAT
                         " unfinished jobs, and has %" G_GINT64_FORMAT
                         "; wait for some to end, or have its max_queued raised",
                         tenant->name, most, tenant->unfinished);
    if (!queue_has_room(work->queue, job))
        return error_set(err, ERROR_LIMIT,
                         "the tenant has jobs queued in %d combinations of pool, memory and batch "
                         "limit; use one "
                         "of those, or wait",
                         TENANT_LANES);
    if (dispatch_funds(job, work->commit->today) != FUNDS_BUDGET_SPENT)
        return true;

    Account *account = budget_tightest(&job->tenant->budget);
    bool month = account == &tenant->budget.month;
    account->turned_away = true;
    return error_set(err, ERROR_BUDGET,
                     "tenant %s has spent $%s of its budget of $%s for the %s, and the rest does "
                     "not pay for this job; raise it with `paddock apply`",
                     tenant->name, money_format(account->spent).text,
                     money_format(account->limit).text, month ? "month" : "day");
}
