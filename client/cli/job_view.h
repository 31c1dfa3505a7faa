/* How jobs are shown. */
#pragma once

#include "client/cli/table.h"
#include "client/lib/paddock.h"
#include "common/base/units.h"

/* How long a job may stay queued before a waiting command says why. */
#define QUEUE_CHECK_US (2 * SECOND_US)

/* For jobs that the caller has named or made, and for those that it is looking for. */
extern const Column job_columns[], job_list_columns[];

static inline bool job_is_final(const Paddock__Job *job)
{
    return job->state > PADDOCK__JOB__STATE__RUNNING;
}

/* Says on stderr what a queued job waits for, unless *last, which is in `arena`, said the same. */
void job_note_waiting(Arena *arena, const Paddock__Job *job, char **last);

/*
 * If the job could be waiting for an approval, asks for its pending ones. The reply has no context.
 * job_note_approvals says on stderr which of them are later than *last_us, and moves that on.
 */
void job_ask_for_approvals(PaddockClient *client, const Paddock__Job *job);
void job_note_approvals(const Paddock__ApprovalListReply *reply, int64_t *last_us);

/* Of all kinds. `usage` may be NULL. */
int64_t job_tokens(const Paddock__JobUsage *usage);

/* Every field, then the output, and the summary of a job that was stopped. */
void job_print(const Paddock__Job *job);
