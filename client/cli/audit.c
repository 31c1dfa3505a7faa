/* paddock audit list */
#include <string.h>

#include "client/cli/command.h"
#include "client/cli/filter.h"
#include "client/cli/pages.h"
#include "common/base/units.h"

static bool read_times(Invocation *invocation, Paddock__AuditListRequest *request, Error *err)
{
    Paddock__ListRequest *filter = NULL;
    if (!filter_read(invocation, &filter, err))
        return false;
    request->since = filter->since;
    request->until = filter->until;
    /* A day is included, as in the cost report that these rows are laid beside. */
    const char *until = invocation_text(invocation, "until");
    if (strchr(until, '-') && !strchr(until, ':'))
        request->until->micros += DAY_US;
    return !request->since || !request->until || request->since->micros <= request->until->micros ||
           error_set(err, ERROR_INVALID, "--since is after --until") ||
           invocation_misused(invocation);
}

static bool run_list(Invocation *invocation, Error *err)
{
    static const Column columns[] = {
        {"TENANT", "/tenant", "(operator)"},
        {"NUMBER", "/number"},
        {"AT", "/at"},
        {"ACTOR", "/actor"},
        {"ACTION", "/action"},
        {"SUBJECT", "/subject"},
        {"AMOUNT", "/amount"},
        {"DETAIL", "/detail"},
        {NULL},
    };
    Paddock__AuditListRequest request = PADDOCK__AUDIT_LIST_REQUEST__INIT;
    return invocation_filled(invocation, "subject", &request.subject, err) &&
           invocation_filled(invocation, "action", &request.action, err) &&
           invocation_filled(invocation, "actor", &request.actor, err) &&
           read_times(invocation, &request, err) &&
           pages_print(invocation, "audit_list", &request.base, columns, "audit rows", err);
}

const Command command_audit_list = {
    .name = "audit list",
    .summary = "List who did what, chain by chain and oldest first",
    .example = "paddock audit list --tenant acme --action refuse --since 2027-01-01",
    .flags =
        (const Flag[]){
            {"subject", "ID", "only the rows about this job, token or secret"},
            {"action", "ACTION", "only this action: call.refuse, or a part, as call or refuse"},
            {"actor", "ACTOR", "only this actor's rows: token:ID, worker:ID, broker"},
            {"since", "WHEN", "only rows since a time, a UTC day, or a duration ago: 2h"},
            {"until", "WHEN", "only rows before that; a day is included"},
            PAGE_FLAGS,
            {NULL},
        },
    .run = run_list,
};
