/* paddock trace: what a job did, as a timeline. */
#include "client/cli/command.h"
#include "client/cli/print.h"
#include "client/cli/timeline_view.h"

static void print_entry(const TimelineEntry *entry, void *context)
{
    const Invocation *invocation = context;
    if (invocation->json)
        print_message(&entry->base);
    else
        timeline_print(entry, invocation_has(invocation, "full"));
}

/* An approval of the job itself comes before any attempt, so it is in no attempt's events. */
static bool begin(const Invocation *invocation, Timeline *timeline, Paddock__Job *job, Error *err)
{
    Paddock__ApprovalListRequest request = PADDOCK__APPROVAL_LIST_REQUEST__INIT;
    request.job = job->id;
    request.all = true;
    request.limit = 1;
    g_auto(PaddockReply) reply = {0};
    if (!paddock_call(invocation->client, "approval_list", job->tenant, &request.base, &reply))
        return error_from_library(err, &reply.error);
    const Paddock__ApprovalListReply *list = reply.message;
    bool has_one =
        list->n_approvals > 0 && list->approvals[0]->kind == PADDOCK__APPROVAL__KIND__JOB;
    timeline_begin(timeline, job, has_one ? list->approvals[0] : NULL);
    return true;
}

static bool run_trace(Invocation *invocation, Error *err)
{
    g_autoptr(Timeline) timeline =
        timeline_new(invocation_has(invocation, "full"), print_entry, invocation);
    Paddock__TraceRequest request = PADDOCK__TRACE_REQUEST__INIT;
    request.id = invocation->words[0];
    Paddock__TraceReply *page = NULL;
    if (!invocation_call(invocation, "trace", &request.base, &page, err) ||
        !begin(invocation, timeline, page->job, err))
        return false;
    for (timeline_add(timeline, page); page->more; timeline_add(timeline, page)) {
        request.attempt = page->next_attempt;
        request.chunk = page->next_chunk;
        if (!invocation_call(invocation, "trace", &request.base, &page, err))
            return false;
    }
    timeline_end(timeline, page->job);
    return true;
}

const Command command_trace = {
    .name = "trace",
    .arguments = "ID",
    .summary = "Show what a job did: its calls, their decisions and costs, and its files",
    .details = "It works on a running job too. --json prints one object for each entry.",
    .example = "paddock trace " EXAMPLE_ID " --full",
    .flags = (const Flag[]){{"full", NULL, "show whole bodies and diffs, and the headers"}, {NULL}},
    .least_words = 1,
    .most_words = 1,
    .run = run_trace,
};
