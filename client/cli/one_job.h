/* What `run` and `ask` share: a job that is made from flags, and followed to its end. */
#pragma once

#include "client/cli/invocation.h"

/* clang-format off */
#define ONE_JOB_FLAGS                                                                              \
    {"label", "NAME=VALUE", "label the job", .repeated = true},                                    \
    {"user", "USER", "whom the job is for"},                                                       \
    {"key", "KEY", "the same key again gives the same job, which runs once"},                      \
    {"priority", "N", "higher runs first, within the tenant; default 0"},                          \
    {"pool", "POOL", "the pool of workers to run in"},                                             \
    {"run-at", "TIME", "start no sooner than this: 2027-01-05T09:00:00+01:00"},                    \
    {"attempts", "N", "run it up to this many times, until it succeeds; default 1"},               \
    {"backoff", "TIME", "the wait before the second attempt, doubling after; default 10s"},        \
    {"concurrency", "KEY", "run only one of the tenant's jobs with this key at a time"},           \
    {"concurrency-max", "N", "or up to this many"},                                                \
    {"webhook", "NAME", "tell this webhook of the tenant's when it ends"},                         \
    {"cost", "DOLLARS", "limit the cost; default 5.00"},                                           \
    {"tokens", "N", "limit the model tokens, in and out together"},                                \
    {"calls", "N", "limit the calls on routes"},                                                   \
    {"wall", "TIME", "limit the elapsed time; default 30m"},                                       \
    {"output-limit", "SIZE", "limit what is kept of stdout and of stderr; default 1MiB"}
/* clang-format on */

/* `command` and `prompt` may be NULL. The spec has `limits`, and is not checked yet. */
MUST_CHECK bool one_job_read_flags(Invocation *invocation, char **command, const GString *prompt,
                                   Paddock__JobSpec **ret_spec, Error *err);

/* Submits it, passes its output on, says why it ended, and sets the invocation's status. */
MUST_CHECK bool one_job_run(Invocation *invocation, Paddock__JobSpec *spec, Error *err);
