#include "client/cli/job_view.h"

#include <stdio.h>
#include <string.h>

/* clang-format off */
#define SHARED_COLUMNS                                                                             \
    {"ID", "/id"},                                                                                 \
    {"TENANT", "/tenant"},                                                                         \
    {"KEY", "/key"},                                                                               \
    {"CUSTOM ID", "/custom_id"},                                                                   \
    {"USER", "/user"},                                                                             \
    {"STATE", "/state"},                                                                           \
    {"WAITING FOR", "/waiting_for"},                                                               \
    {"RUN AT", "/run_at"},                                                                         \
    {"REASON", "/reason"},                                                                         \
    {"EXIT", "/exit_code"},                                                                        \
    {"COST", "/cost"}
#define ORIGIN_COLUMNS                                                                             \
    {"RETRY OF", "/retry_of"},                                                                     \
    {"RESUME OF", "/resume_of"},                                                                   \
    {"FORK OF", "/fork_of"},                                                                       \
    {"REPLAY OF", "/replay_of"}
/* clang-format on */

const Column job_columns[] = {
    SHARED_COLUMNS,
    ORIGIN_COLUMNS,
    {"STDOUT", "/stdout", .longest = 40},
    {NULL},
};

const Column job_list_columns[] = {
    SHARED_COLUMNS, {"CREATED", "/created_at"}, {"BATCH", "/batch"}, ORIGIN_COLUMNS, {NULL},
};

void job_note_waiting(Arena *arena, const Paddock__Job *job, char **last)
{
    static const char *const causes[] = {
        [PADDOCK__JOB__WAITING__WORKER] = "a worker",
        [PADDOCK__JOB__WAITING__CONCURRENCY] =
            "a place under its concurrency key or its tenant's max_running",
        [PADDOCK__JOB__WAITING__BUDGET] = "room in its tenant's budget",
        [PADDOCK__JOB__WAITING__DEPENDENCY] = "the jobs that it runs after",
    };
    const char *cause = job->waiting_for < G_N_ELEMENTS(causes) ? causes[job->waiting_for] : NULL;
    ShortText time = time_format(job->run_at ? job->run_at->micros : 0);
    g_autofree char *notice = g_strdup_printf("is queued, waiting %s %s%s%s", job->run_at ? "until" : "for",
                                              job->run_at ? time.text : cause ?: "its turn",
                                              *job->message ? ": " : "", job->message);
    if (g_strcmp0(notice, *last) == 0)
        return;
    print_note("job %s %s", job->id, notice);
    *last = arena_strdup(arena, notice);
}

void job_ask_for_approvals(PaddockClient *client, const Paddock__Job *job)
{
    Paddock__ApprovalListRequest request = PADDOCK__APPROVAL_LIST_REQUEST__INIT;
    request.job = job->id;
    if (job->state == PADDOCK__JOB__STATE__RUNNING ||
        job->waiting_for == PADDOCK__JOB__WAITING__APPROVAL)
        paddock_send(client, "approval_list", job->tenant, &request.base, NULL);
}

void job_note_approvals(const Paddock__ApprovalListReply *reply, int64_t *last_us)
{
    int64_t noted_us = *last_us;
    for (size_t i = 0; i < reply->n_approvals; i++) {
        const Paddock__Approval *approval = reply->approvals[i];
        if (approval->created_at->micros <= noted_us)
            continue;
        *last_us = approval->created_at->micros;
        g_autofree char *summary = print_escape_exact(approval->summary, strlen(approval->summary));
        print_note("job %s is waiting for approval %s: %s", approval->job, approval->id, summary);
    }
}

static void print_output(const char *name, const Paddock__Text *text)
{
    if (!text || text->data.len == 0)
        return;
    g_autofree char *shown = print_escape((char *)text->data.data, text->data.len, true);
    printf("\n%s:\n%s%s", name, shown, g_str_has_suffix(shown, "\n") ? "" : "\n");
}

int64_t job_tokens(const Paddock__JobUsage *usage)
{
    return !usage ? 0
                  : usage->input_tokens + usage->cache_read_tokens + usage->cache_write_tokens +
                        usage->output_tokens;
}

static void print_spending(const Paddock__Summary__Spending *spending)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "  $%s on %s", spending->cost ? spending->cost->dollars : "0.00",
                    spending->on);
    if (spending->calls > 0)
        g_string_append_printf(line, ", %s", print_counted(spending->calls, "call").text);
    if (spending->tokens > 0)
        g_string_append_printf(line, ", %s", print_counted(spending->tokens, "token").text);
    print_line("%s", line->str);
}

static void print_summary(const Paddock__Job *job)
{
    const Paddock__Summary *summary = job->summary;
    print_line("\nstopped: %s", summary->ceiling);
    if (summary->n_spent > 0)
        puts("spent:");
    for (size_t i = 0; i < summary->n_spent; i++)
        print_spending(summary->spent[i]);
    if (summary->n_last_calls > 0)
        puts("last calls:");
    for (size_t i = 0; i < summary->n_last_calls; i++)
        print_line("  %s", summary->last_calls[i]);
    if (*summary->last_output) {
        puts("last output:");
        print_block("  | ", summary->last_output, strlen(summary->last_output));
    }
    if (summary->checkpoint)
        print_line("to go on from checkpoint %u: paddock resume %s", summary->checkpoint->number,
                   job->id);
}

void job_print(const Paddock__Job *job)
{
    Paddock__Job fields = *job;
    fields.stdout = fields.stderr = NULL;
    fields.summary = NULL;
    g_autoptr(json_object) tree = mapping_to_json(&fields.base);
    print_fields(tree);
    print_output("stdout", job->stdout);
    print_output("stderr", job->stderr);
    if (job->summary)
        print_summary(job);
    if (job->output_partial)
        print_note("there is more output; see: paddock logs %s", job->id);
}
