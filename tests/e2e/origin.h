/* Jobs on the routes web, open, keyed and code, which lead to the server in gateway/origin.py. */
#pragma once

#include "tests/support/stack.h"

#define ORIGIN_FIXTURES SOURCE_DIR "/tests/e2e/gateway/"
#define ORIGIN_SECRET "tok/4f9a1c77+e2b8d30561xy"
#define ORIGIN_ROUTES                                                                              \
    "web: {url: '$ORIGIN/api', secret: KEY}, open: {url: '$ORIGIN/api/'},"                         \
    "keyed: {url: '$ORIGIN/api', secret: KEY, header: 'X-Key: v1 {secret}'},"                      \
    "code: {url: '$ORIGIN/git/acme', api: git, secret: KEY}"
#define PERMIT_ALL "rules: [{effect: permit, route: '*'}]"

/* Sets the stack's variable ORIGIN, and gives its URL. */
const char *origin_serve(Stack *stack);

/* These are members of YAML flow mappings, in which $VARIABLES are replaced. */
void origin_configure(Stack *stack, const char *tenant, const char *routes, const char *settings);

/* A stack whose default tenant has those routes, and these further settings. */
Stack *origin_start(const char *settings);

/* Runs a bash script as a job, in which $G is the gateway and client.py is at hand. */
Outcome origin_try(Stack *stack, const char *flags, const char *script);
/* Wants it to succeed, and gives its stdout. */
const char *origin_run(Stack *stack, const char *flags, const char *script);
/* Does not wait. It prints to the files out and err, and then its exit code is in `status`. */
void origin_launch(Stack *stack, const char *flags, const char *script);
const char *origin_await_output(Stack *stack);

/* What jq makes of the requests that the server has seen, and of the latest job's whole trace. */
const char *origin_seen(Stack *stack, const char *filter);
const char *origin_trace(Stack *stack, const char *filter);

const char *origin_latest_job(Stack *stack);

/* Waits for a pending approval, and gives its id. */
const char *origin_await_approval(Stack *stack);
/* Runs `paddock approval WORDS ID` with an approver's token. */
const char *origin_decide(Stack *stack, const char *words, const char *id);

void expect_text(const char *text, const char *expected);
