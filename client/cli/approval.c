/* paddock approval: what waits for a person, and their decision. */
#include "client/cli/approval_view.h"
#include "client/cli/command.h"
#include "client/cli/pages.h"

static const Column columns[] = {
    {"ID", "/id"},
    {"TENANT", "/tenant"},
    {"JOB", "/job"},
    {"STATE", "/state"},
    {"BY", "/decided_by"},
    {"KIND", "/kind"},
    {"WHAT", "/summary", .longest = 200, .exact = true},
    {NULL},
};

static bool read_state(const Invocation *invocation, Paddock__ApprovalListRequest *request,
                       Error *err)
{
    int state = 0;
    request->all = invocation_has(invocation, "all");
    if (!invocation_has(invocation, "state"))
        return true;
    if (request->all)
        return error_set(err, ERROR_INVALID, "give either --all or --state, not both");
    if (!message_enum_parse(&paddock__approval__state__descriptor,
                            invocation_text(invocation, "state"), &state, err))
        return error_prefix(err, "--state");
    request->state = state;
    return true;
}

static bool run_list(Invocation *invocation, Error *err)
{
    Paddock__ApprovalListRequest request = PADDOCK__APPROVAL_LIST_REQUEST__INIT;
    if (!read_state(invocation, &request, err) ||
        !invocation_filled(invocation, "job", &request.job, err))
        return invocation_misused(invocation);
    const char *noun = request.all ? "approvals"
                                   : arena_printf(invocation->arena, "%s approvals",
                                                  flags_get(invocation->flags, "state", "pending"));
    return pages_print(invocation, "approval_list", &request.base, columns, noun, err);
}

const Command command_approval_list = {
    .name = "approval list",
    .summary = "List the jobs and calls that wait for a decision, oldest first",
    .example = "paddock approval list --tenant acme",
    .flags =
        (const Flag[]){
            {"all", NULL, "also those that no longer wait"},
            {"state", "STATE", "only pending, allowed, used, denied, expired or withdrawn"},
            {"job", "ID", "only this job's"},
            PAGE_FLAGS,
            {NULL},
        },
    .run = run_list,
};

static bool run_get(Invocation *invocation, Error *err)
{
    Paddock__ApprovalRequest request = PADDOCK__APPROVAL_REQUEST__INIT;
    request.id = invocation->words[0];
    Paddock__Approval *approval = NULL;
    if (!invocation_call(invocation, "approval_get", &request.base, &approval, err))
        return false;
    if (invocation->json)
        print_message(&approval->base);
    else
        approval_print(approval);
    return true;
}

const Command command_approval_get = {
    .name = "approval get",
    .arguments = "ID",
    .summary = "Show exactly what would be sent or run",
    .details = "Control characters and invisible ones are shown as escapes: \\x1b, \\u{200b}.",
    .example = "paddock approval get " EXAMPLE_ID,
    .least_words = 1,
    .most_words = 1,
    .run = run_get,
};

/* A refusal of one leaves the others to be decided. */
static bool decide(Invocation *invocation, const char *operation, Error *err)
{
    Paddock__ApprovalRequest request = PADDOCK__APPROVAL_REQUEST__INIT;
    request.comment = invocation_text(invocation, "comment");
    g_autoptr(Table) table = table_new(columns, invocation->json);
    for (char **id = invocation->words; *id; id++) {
        Paddock__Approval *approval = NULL;
        request.id = *id;
        if (invocation_call(invocation, operation, &request.base, &approval, err)) {
            table_add(table, &approval->base);
        } else if (invocation->reply.failure) {
            print_note("%s", err->message);
            invocation->status = 1;
        } else {
            return false;
        }
    }
    return true;
}

static bool run_allow(Invocation *invocation, Error *err)
{
    return decide(invocation, "approval_allow", err);
}

const Command command_approval_allow = {
    .name = "approval allow",
    .arguments = "ID...",
    .summary = "Let a job start, or a call go out once",
    .details = "The token that submitted the job cannot do this.",
    .example = "paddock approval allow " EXAMPLE_ID " --comment 'Checked with the owner'",
    .flags = (const Flag[]){{"comment", "TEXT", "why, for the record"}, {NULL}},
    .least_words = 1,
    .most_words = ANY_NUMBER,
    .run = run_allow,
};

static bool run_deny(Invocation *invocation, Error *err)
{
    return decide(invocation, "approval_deny", err);
}

const Command command_approval_deny = {
    .name = "approval deny",
    .arguments = "ID...",
    .summary = "Refuse a job or a call",
    .example = "paddock approval deny " EXAMPLE_ID " --comment 'Archive it instead'",
    .flags = (const Flag[]){{"comment", "TEXT", "why; the job is told"}, {NULL}},
    .least_words = 1,
    .most_words = ANY_NUMBER,
    .run = run_deny,
};
