/* Pages of jobs that match a filter. A reader finds them, and the handler then runs again. */
#pragma once

#include "broker/engine/handler.h"
#include "broker/report/scope.h"

typedef struct {
    const Paddock__ListRequest *filter; /* but for its limit and cursor */
    const char *states; /* if the filter has none: "", "unfinished" or "unsuccessful" */
    const Uuid *id;     /* may be NULL */
    int64_t from_us, before_us;
    int64_t most;
    bool oldest_first;
    bool with_specs;
} Listing;

/* For a request's `limit`. */
int64_t listing_page_size(uint32_t limit);

/* The tenants that the call reaches. */
Scope listing_scope(Call *call);

MUST_CHECK bool listing_ask(const Work *work, Call *call, const Listing *listing, Error *err);

typedef struct {
    Row row;
    int64_t most;
    int64_t last_us; /* when the last job that was read was created */
    bool more;       /* there may be jobs past it */
} ListingPage;

ListingPage listing_page(const Call *call, int64_t most);

/* The next job, as it was a moment ago, or NULL. It is the caller's, and must not enter the queue.
 */
Job *listing_next(const Work *work, const Call *call, ListingPage *page);

/* What memory has of that job, which is newer; or else the job itself. */
Job *listing_latest(const Work *work, Job *listed);
