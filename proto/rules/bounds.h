/* The sizes and counts that every part agrees on. docs/limits.md lists them for users. */
#pragma once

#include "common/base/units.h"

#define MESSAGE_BYTES (16 * MIB)
#define CALLS_IN_FLIGHT 4096 /* on one connection */
#define BYTES_IN_FLIGHT (64 * MIB)
#define FAR_FUTURE_US (INT64_C(200) * 365 * DAY_US)
#define LONGEST_WAIT_US HOUR_US
#define USUAL_TOKEN_TTL_US (15 * MINUTE_US)
#define LONGEST_TOKEN_TTL_US DAY_US

#define SUBMIT_JOBS 1000
#define SUBMIT_PARENTS 20000 /* entries of `after`, in one request */
#define TENANT_LANES 256     /* pools times sizes of memory, among its queued jobs */
#define SPEC_BYTES (4 * MIB)
#define ARGUMENT_BYTES (128 * KIB - 1) /* the kernel's bound on one argument or variable */
#define COMMAND_BYTES MIB              /* arguments and environment together */
#define JOB_FILES 10000                /* in, and out */
#define PATH_BYTES 1024
#define JOB_OUTPUT_GLOBS 256
#define JOB_SECRETS 64
#define JOB_PARENTS 1000
#define JOB_ATTEMPTS 100
#define MOST_CONCURRENT 10000
#define USUAL_MAX_QUEUED 2000000
#define JOB_LABELS 64
#define TAG_BYTES 256 /* a key, a user, a label's name or value */
#define NAME_BYTES 64 /* of a tenant, plan, pool or secret */
#define TENANT_SCHEDULES 1000
#define TENANT_WEBHOOKS 64
#define SECRET_BYTES (64 * KIB)

#define BLOB_CHUNK_BYTES (256 * KIB)
#define BLOB_WINDOW 8 /* chunks of one transfer in flight */
#define REPORT_INLINE_BYTES (32 * KIB)

#define JOB_ROUTES 32
#define JOB_HOSTS 256
#define MODEL_NAME_BYTES 200
#define MOST_TOKENS INT64_C(1000000000) /* of one kind, in one call */
#define ATTEMPT_CALLS 64                /* open or waiting at the broker; more wait at the worker */
#define WORKER_CALLS 2048               /* the same, for all of a worker's attempts */
#define CALL_WAIT_US (5 * MINUTE_US)    /* for money or for a turn */

#define TENANT_RULES 10000
#define TENANT_PATTERNS 100
#define PROPOSAL_BYTES (4 * MIB) /* of a body or of arguments that need an approval */
#define JOB_APPROVALS 100        /* pending at once */
#define TRACE_REQUEST_BYTES (64 * KIB)
#define TRACE_REPLY_BYTES (8 * MIB)
#define TRACE_BYTES (256 * MIB) /* of an attempt's bodies; its other events go on */
#define TRACE_BLOB 0x40000000U
#define CHECKPOINT_BLOBS 0x80000000U
#define JOB_CHECKPOINTS 20
#define NOTE_BYTES (64 * KIB)

#define REPORT_KEYS 24    /* to group by */
#define ADJUSTMENTS 10000 /* in one request */
#define REASON_BYTES 1000
#define SAVED_HEADS 50000 /* to verify against, in one request */

#define HTTP_CONNECTIONS 10000
#define HTTP_SUBJECT_REQUESTS 64 /* open at once with the signed tokens of one user or job */
#define HTTP_JSON_CONTAINERS 100000
#define HTTP_UPLOAD_BYTES (64 * MIB)
#define HTTP_REQUESTS_BYTES (256 * MIB) /* all that are being read or served */
#define HTTP_REPLIES_BYTES (256 * MIB)  /* all that clients have yet to read */
