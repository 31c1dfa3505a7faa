#include "client/cli/timeline_view.h"

#include <stdio.h>
#include <string.h>

#include "client/cli/job_view.h"

#define INDENT "            "
#define NAME_OF(type, value) message_enum_name(&paddock__##type##__descriptor, (int)(value)).text

enum {
    EXCERPT_CHARACTERS = 120,
    DIFF_LINES = 40
};

/* Appends ", " first, unless the line is empty. */
G_GNUC_PRINTF(2, 3)
static void add(GString *line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_string_append(line, line->len > 0 ? ", " : "");
    g_string_append_vprintf(line, format, args);
    va_end(args);
}

static void add_named(GString *line, const char *words, const char *value)
{
    if (*value)
        add(line, "%s %s", words, value);
}

/* Empties the line. */
static void print_after(const char *margin, GString *line)
{
    g_autofree char *shown = print_escape_exact(line->str, line->len);
    if (*shown)
        printf("%s%s\n", margin, shown);
    g_string_truncate(line, 0);
}

static ShortText seconds_text(const Paddock__Number *seconds)
{
    ShortText result;
    int64_t ms = seconds ? seconds->millionths / MILLISECOND_US : 0;
    g_snprintf(result.text, sizeof result.text, "%" G_GINT64_FORMAT ".%03ds", ms / 1000,
               (int)(ms % 1000));
    return result;
}

/* What happens within an attempt is timed from its start, and the rest by the clock. */
static void print_headline(const TimelineEntry *entry, GString *line)
{
    g_autofree char *offset = g_strconcat("+", seconds_text(entry->offset_seconds).text, NULL);
    g_autofree char *margin = entry->attempt && entry->type != ENTRY(ATTEMPT)
                                  ? g_strdup_printf("%10s  ", entry->offset_seconds ? offset : "")
                              : entry->at
                                  ? g_strconcat(time_format(entry->at->micros).text, "  ", NULL)
                                  : g_strdup("");
    print_after(margin, line);
}

static void describe_submitted(const TimelineEntry *entry, GString *line)
{
    const Paddock__Job *job = entry->job;
    add(line, "submitted: job %s of %s", job->id, job->tenant);
    add_named(line, "for", job->user);
    add_named(line, "a retry of", job->retry_of);
    add_named(line, "resumed from", job->resume_of);
    add_named(line, "a fork of", job->fork_of);
    add_named(line, "a replay of", job->replay_of);
}

static void add_decision(GString *line, const Paddock__Decision *decision)
{
    if (!decision)
        return;
    add(line, "%s", NAME_OF(rule__effect, decision->effect));
    if (decision->risk)
        g_string_append_printf(line, " (%s)", NAME_OF(rule__risk, decision->risk));
    if (*decision->rule)
        g_string_append_printf(line, " by rule \"%s\"", decision->rule);
    else if (decision->effect == PADDOCK__RULE__EFFECT__FORBID && !*decision->approval)
        g_string_append(line, " as no rule permits it");
    add_named(line, "policy", decision->policy);
    add_named(line, "approval", decision->approval);
    add_named(line, decision->effect == PADDOCK__RULE__EFFECT__FORBID ? "denied by" : "allowed by",
              decision->approver);
}

static void describe_approval(const TimelineEntry *entry, GString *line)
{
    const Paddock__Approval *approval = entry->approval;
    add(line, "approval %s to start: %s", approval->id, NAME_OF(approval__state, approval->state));
    add_named(line, "decided by", approval->decided_by);
    add_named(line, "comment:", approval->comment);
    if (approval->decision) {
        add_named(line, "rule", approval->decision->rule);
        add_named(line, "policy", approval->decision->policy);
    }
}

static void describe_attempt(const TimelineEntry *entry, GString *line)
{
    add(line, "attempt %d", (int)entry->attempt->value);
    if (*entry->worker)
        g_string_append_printf(line, " on worker %s", entry->worker);
}

static void describe_exchange(const TimelineEntry *entry, GString *line)
{
    g_string_printf(line, "#%d ", (int)entry->exchange->value);
    const char *check =
        g_str_has_prefix(entry->target, "/tools/") ? strrchr(entry->target, '/') : NULL;
    if (*entry->tool && check)
        g_string_append_printf(line, "result of tool %s (#%s)", entry->tool, check + 1);
    else if (*entry->tool)
        g_string_append_printf(line, "tool %s", entry->tool);
    else
        g_string_append_printf(line, "%s %s%s", entry->method, entry->route, entry->target);
    add_named(line, "model", entry->model);
}

static void describe_connection(const TimelineEntry *entry, GString *line)
{
    add(line, "connection to %s", entry->host);
    add_named(line, "refused:", entry->failure);
}

static void describe_checkpoint(const TimelineEntry *entry, GString *line)
{
    const Paddock__Checkpoint *checkpoint = entry->checkpoint;
    add(line, "checkpoint %u (%s)", checkpoint->number,
        NAME_OF(checkpoint__cause, checkpoint->cause));
    if (checkpoint->archive)
        add(line, "%s", print_counted(checkpoint->archive->size, "byte").text);
}

static void describe_file(const TimelineEntry *entry, GString *line)
{
    const Paddock__TraceEvent__FileChange *file = entry->file;
    add(line, "%s %s", NAME_OF(trace_event__file_change__kind, file->kind), file->path);
    if (file->kind != PADDOCK__TRACE_EVENT__FILE_CHANGE__KIND__REMOVED)
        add(line, "%s", print_counted(file->size, "byte").text);
}

static void describe_remark(const TimelineEntry *entry, GString *line)
{
    add(line, "remark: %s", entry->remark);
}

static void add_reason(GString *line, Paddock__Ending__Reason reason, const Paddock__Count *code)
{
    g_string_append_printf(line, ": %s", NAME_OF(ending__reason, reason));
    if (code &&
        (reason == PADDOCK__ENDING__REASON__EXIT || reason == PADDOCK__ENDING__REASON__SIGNAL))
        g_string_append_printf(line, " %d", (int)code->value);
}

static void describe_attempt_end(const TimelineEntry *entry, GString *line)
{
    const Paddock__Ending *ending = entry->ending;
    add(line, "attempt %d ended", (int)entry->attempt->value);
    add_reason(line, ending->reason, ending->signal ?: ending->exit_code);
    if (entry->cost)
        add(line, "$%s of compute", entry->cost->dollars);
}

static void describe_ending(const TimelineEntry *entry, GString *line)
{
    const Paddock__Job *job = entry->job;
    add(line, "%s", NAME_OF(job__state, job->state));
    add_reason(line, job->reason, job->signal ?: job->exit_code);
    if (*job->message)
        add(line, "%s", job->message);
    if (job->replay)
        add(line, "the replay %s%s%s", NAME_OF(replay_verdict__result, job->replay->result),
            *job->replay->difference ? ": " : "", job->replay->difference);
}

static void describe_unfinished(const TimelineEntry *entry, GString *line)
{
    add(line, "still %s", NAME_OF(job__state, entry->job->state));
    add_named(line, "waiting for", NAME_OF(job__waiting, entry->job->waiting_for));
}

static void describe_total(const TimelineEntry *entry, GString *line)
{
    const Paddock__TimelineEntry__Costs *costs = entry->costs;
    add(line, "total $%s: compute $%s, calls $%s", entry->cost->dollars, costs->compute->dollars,
        costs->calls->dollars);
    if (costs->untraced)
        add(line, "not in the trace $%s", costs->untraced->dollars);
    if (job_tokens(entry->usage) > 0)
        g_string_append_printf(line, "; %s", print_counted(job_tokens(entry->usage), "token").text);
}

static void add_outcome(GString *line, const TimelineEntry *entry)
{
    static const char *const progress[] = {
        [PROGRESS(WAITING_FOR_APPROVAL)] = "still waiting for an approval",
        [PROGRESS(IN_FLIGHT)] = "still in flight",
        [PROGRESS(CUT_OFF)] = "cut off by the attempt's end",
    };
    if (entry->status)
        add(line, "status %d", (int)entry->status->value);
    if (entry->dry_run)
        add(line, "dry run: not sent");
    if (entry->progress)
        add(line, "%s", progress[entry->progress]);
    if (entry->duration_seconds)
        add(line, "took %s", seconds_text(entry->duration_seconds).text);
    int64_t tokens = job_tokens(entry->usage);
    if (tokens > 0)
        add(line, "%s in and %" G_GINT64_FORMAT " out",
            print_counted(tokens - entry->usage->output_tokens, "token").text,
            entry->usage->output_tokens);
    if (entry->cost && !g_str_equal(entry->cost->dollars, "0.00"))
        add(line, "$%s%s", entry->cost->dollars, entry->estimated ? " (estimated)" : "");
}

/* One line, with each run of white space as one space. */
static void print_excerpt(const char *margin, const Paddock__TimelineEntry__Part *part)
{
    const char *at = (const char *)part->body.data;
    if (part->size == 0)
        return;
    if (part->body.len == 0 || !g_utf8_validate_len(at, part->body.len, NULL)) {
        printf("%s(%s%s)\n", margin, print_counted(part->size, "byte").text,
               part->body.len > 0 ? ", not text" : ", not recorded");
        return;
    }
    g_autoptr(GString) line = g_string_new(NULL);
    const char *end = at + part->body.len;
    for (int count = 0; at < end && count < EXCERPT_CHARACTERS; at = g_utf8_next_char(at)) {
        bool is_space = g_ascii_isspace(*at);
        if (is_space && (line->len == 0 || line->str[line->len - 1] == ' '))
            continue;
        g_string_append_unichar(line, is_space ? ' ' : g_utf8_get_char(at));
        count++;
    }
    if (at < end || part->partial)
        g_string_append_printf(line, "... (%s)", print_counted(part->size, "byte").text);
    g_string_truncate(line, strlen(g_strchomp(line->str)));
    print_after(margin, line);
}

static void print_part(const char *margin, const Paddock__TimelineEntry__Part *part, bool whole)
{
    if (!part)
        return;
    if (!whole) {
        print_excerpt(margin, part);
        return;
    }
    for (size_t i = 0; i < part->n_headers; i++)
        print_block(margin, part->headers[i], strlen(part->headers[i]));
    if (part->n_headers > 0 && part->size > 0)
        puts(margin);
    print_block(margin, part->body.data, part->body.len);
    if (part->partial)
        printf(INDENT "only the first %zu of its %s are recorded\n", part->body.len,
               print_counted(part->size, "byte").text);
}

static void print_diff(const char *diff, bool whole)
{
    const char *end = diff;
    for (int lines = 0; *end && (whole || lines < DIFF_LINES); end++)
        lines += *end == '\n';
    print_block(INDENT "| ", diff, end - diff);
    if (*end)
        puts(INDENT "the diff goes on; see --full");
}

void timeline_print(const TimelineEntry *entry, bool whole)
{
    static void (*const describe[])(const TimelineEntry *entry, GString *line) = {
        [ENTRY(SUBMITTED)] = describe_submitted,   [ENTRY(APPROVAL)] = describe_approval,
        [ENTRY(ATTEMPT)] = describe_attempt,       [ENTRY(CALL)] = describe_exchange,
        [ENTRY(TOOL)] = describe_exchange,         [ENTRY(CONNECTION)] = describe_connection,
        [ENTRY(CHECKPOINT)] = describe_checkpoint, [ENTRY(FILE)] = describe_file,
        [ENTRY(REMARK)] = describe_remark,         [ENTRY(ATTEMPT_END)] = describe_attempt_end,
        [ENTRY(ENDING)] = describe_ending,         [ENTRY(UNFINISHED)] = describe_unfinished,
        [ENTRY(TOTAL)] = describe_total,
    };
    g_autoptr(GString) line = g_string_new(NULL);
    describe[entry->type](entry, line);
    print_headline(entry, line);
    add_decision(line, entry->decision);
    print_after(INDENT, line);
    if (entry->file)
        print_diff(entry->file->diff, whole);
    if (!entry->exchange)
        return;
    add_outcome(line, entry);
    print_after(INDENT, line);
    print_after(INDENT, g_string_assign(line, entry->failure));
    print_part(INDENT "> ", entry->request, whole);
    print_part(INDENT "< ", entry->reply, whole);
}
