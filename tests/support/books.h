/*
 * A broker whose clock the test sets, with a protocol-level worker that runs up costs. Beside the
 * theatre's tenants there is initech. All have the routes `ours`, which is shared, `own`, which the
 * tenant pays for, and `flat`, at $0.013 a call. For the model `m`, an input token costs $0.001 and
 * an output token $0.002; the model `tiny` costs a few cents a million.
 */
#pragma once

#include "tests/support/clock.h"
#include "tests/support/puppet.h"

typedef struct {
    Theatre theatre;
    Puppet *worker;
} Books;

Books books_open(const char *time);
void books_close(Books *books);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Books, books_close)

/* `fields` are more of the spec's, each after a comma. */
Held *books_start(Books *books, const char *tenant, const char *fields);

/* Holds for 1,000 tokens in and 1,000 out. The route `flat` has no model. */
json_object *books_open_call(Books *books, const Held *job, int call, const char *route,
                             const char *model);
/* With the request id req_CALL. With `tokens` NULL, no usage has come. */
void books_close_call(Books *books, const Held *job, int call, const char *tokens);

/* A whole job with no compute, and one call on that route that uses so many tokens in of `m`. */
const char *books_spend(Books *books, const char *tenant, const char *route, int tokens);

/* The reply to a CostRequest with those fields. */
json_object *books_cost(Books *books, const char *tenant, const char *fields);
