#include "client/cli/follow.h"

#include <errno.h>
#include <unistd.h>

#include "client/cli/job_view.h"

#define LOG_WAIT_US MINUTE_US

enum {
    TICK_MS = 100
};

typedef struct {
    Invocation *invocation;
    const Follow *follow;
    Paddock__LogsRequest cursor;
    bool printed, cancelled, done;
    bool in_line[2];     /* of stdout and stderr */
    int64_t check_at_us; /* when to ask whether the job is still queued; 0 for never */
    char *last_notice;
    int64_t last_approval_us;
    Paddock__Job *job;
} Follower;

static void ask_about_job(const Follower *follower, const char *operation)
{
    Paddock__JobRequest request = PADDOCK__JOB_REQUEST__INIT;
    request.id = (char *)follower->follow->id;
    const Invocation *invocation = follower->invocation;
    paddock_send(invocation->client, operation, invocation->tenant, &request.base, NULL);
}

static void ask_for_log(Follower *follower)
{
    const Invocation *invocation = follower->invocation;
    paddock_send(invocation->client, "logs", invocation->tenant, &follower->cursor.base,
                 &follower->cursor);
}

static bool print_piece(Follower *follower, const Paddock__LogPiece *piece, Error *err)
{
    const Follow *follow = follower->follow;
    bool passes_on = follow->output == FOLLOW_BYTES || follow->output == FOLLOW_TEXT;
    bool is_stderr = piece->stream == PADDOCK__LOG_PIECE__STREAM__STDERR;
    FILE *out = is_stderr && passes_on ? stderr : stdout;
    if (follow->output == FOLLOW_JSON)
        print_message(&piece->base);
    if (passes_on && piece->data.len > 0) {
        fwrite(piece->data.data, 1, piece->data.len, out);
        follower->in_line[is_stderr] = piece->data.data[piece->data.len - 1] != '\n';
    }
    if (fflush(out) == 0 && !ferror(out))
        return true;
    if (errno != EPIPE || !follow->cancel)
        return error_errno(err, "cannot write the job's output");
    clearerr(out);
    *follow->cancel = SIGPIPE;
    return true;
}

static void end_lines(Follower *follower)
{
    if (follower->in_line[0] && isatty(STDOUT_FILENO))
        putchar('\n');
    if (follower->in_line[1])
        fputc('\n', stderr);
    follower->in_line[0] = follower->in_line[1] = false;
}

static void begin_attempt(Follower *follower, uint32_t attempt)
{
    end_lines(follower);
    print_note("the job is run again; the output of attempt %u follows", attempt);
}

static bool on_log(Follower *follower, const Paddock__LogsReply *reply, Error *err)
{
    if (follower->printed && reply->attempt != follower->cursor.attempt)
        begin_attempt(follower, reply->attempt);
    follower->cursor.attempt = reply->attempt;
    follower->cursor.chunk = reply->chunk;
    follower->done = reply->job || (!follower->follow->to_the_end && !reply->more);
    if (reply->job)
        follower->job = message_copy(follower->invocation->arena, &reply->job->base);
    if (!follower->done)
        ask_for_log(follower);

    for (size_t i = 0; i < reply->n_pieces; i++) {
        follower->printed = true;
        if (!print_piece(follower, reply->pieces[i], err))
            return false;
    }
    return true;
}

static void on_job(Follower *follower, const Paddock__Job *job)
{
    /* One that is running may yet be queued again, to back off. */
    follower->check_at_us = g_get_monotonic_time() + QUEUE_CHECK_US;
    /* The job's own stderr tells of a call that waits. */
    if (job->state == PADDOCK__JOB__STATE__QUEUED || follower->follow->output == FOLLOW_SILENTLY)
        job_ask_for_approvals(follower->invocation->client, job);
    if (job->state != PADDOCK__JOB__STATE__QUEUED ||
        job->waiting_for == PADDOCK__JOB__WAITING__APPROVAL)
        return;
    end_lines(follower);
    job_note_waiting(follower->invocation->arena, job, &follower->last_notice);
}

static void on_news(Follower *follower, const ProtobufCMessage *news)
{
    if (news->descriptor == &paddock__job__descriptor) {
        on_job(follower, (const Paddock__Job *)news);
        return;
    }
    const Paddock__ApprovalListReply *pending = (const Paddock__ApprovalListReply *)news;
    if (pending->n_approvals > 0)
        end_lines(follower);
    job_note_approvals(pending, &follower->last_approval_us);
}

static void act_when_due(Follower *follower)
{
    if (follower->follow->cancel && *follower->follow->cancel && !follower->cancelled) {
        follower->cancelled = true;
        if (*follower->follow->cancel != SIGPIPE)
            print_note("cancelling job %s", follower->follow->id);
        ask_about_job(follower, "cancel");
    }
    if (follower->check_at_us != 0 && g_get_monotonic_time() >= follower->check_at_us) {
        follower->check_at_us = 0;
        ask_about_job(follower, "get");
    }
}

bool follow_job(Invocation *invocation, const Follow *follow, Paddock__Job **ret_job, Error *err)
{
    if (!invocation_connect(invocation, err))
        return false;
    Follower follower = {invocation, follow, PADDOCK__LOGS_REQUEST__INIT};
    follower.cursor.id = (char *)follow->id;
    if (follow->to_the_end) {
        follower.cursor.wait = message_duration(invocation->arena, LOG_WAIT_US);
        follower.check_at_us = g_get_monotonic_time() + QUEUE_CHECK_US;
    }
    ask_for_log(&follower);

    g_auto(PaddockReply) reply = {0};
    while (!follower.done) {
        act_when_due(&follower);
        if (!paddock_receive(invocation->client, TICK_MS, &reply))
            continue;
        /* A cancel may come too late; the log then tells how the job ended. */
        if (!reply.context && reply.message)
            on_news(&follower, reply.message);
        else if (reply.context && !reply.message)
            return error_from_library(err, &reply.error);
        else if (reply.context && !on_log(&follower, reply.message, err))
            return false;
    }
    if (follow->output == FOLLOW_TEXT)
        end_lines(&follower);
    *ret_job = follower.job;
    return true;
}
