/* The cost report, which a reader answers. */
#include "broker/report/costs.h"
#include "broker/api/api.h"
#include "broker/api/listing.h"
#include "broker/queue/batches.h"
#include "broker/tenant/periods.h"

typedef struct {
    Question question;
    bool closed;
} Reading;

/* With an arena of its own, so that only the packed page waits for a slow client. */
static bool read_page(Call *call, Db *db, Error *err)
{
    const Reading *reading = call->data;
    g_autoptr(Arena) arena = arena_new();
    Paddock__CostReply reply = PADDOCK__COST_REPLY__INIT;
    reply.closed = reading->closed;
    return costs_read(db, &reading->question, &call->caller, arena, &reply, err) &&
           call_reply(call, &reply);
}

static bool cost(Work *work, Call *call, Error *err)
{
    const Paddock__CostRequest *request = call->request;
    Reading *reading = call->data = arena_array(call->arena, Reading, 1);
    Question *question = &reading->question;
    *question = (Question){listing_scope(call), request};
    if (!question_read(question, work->commit->today, err))
        return false;
    if (request->filter && *request->filter->batch)
        question->batch = batch_id_of(work->directory, request->filter->batch);
    reading->closed = periods_cover(work->directory, question->first_day, question->last_day);
    return call_read_report(call, read_page);
}

const Handler api_cost = {.run = cost};
