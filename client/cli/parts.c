#include "client/cli/parts.h"

#include "client/cli/progress.h"
#include "proto/rules/bounds.h"

/* A field takes two bytes or more, so a part of several jobs stays within MESSAGE_PARTS. */
#define PART_BYTES (2 * (size_t)MESSAGE_PARTS)
#define LAST_WAIT_US (2 * SECOND_US)

enum {
    PARTS_IN_FLIGHT = 4,
    TICK_MS = 200
};

typedef struct {
    size_t count; /* 0 while it is not in flight */
    uint32_t indexes[SUBMIT_JOBS];
} Part;

typedef struct {
    const Pass *pass;
    uint32_t position; /* in the file's order */
    Part parts[PARTS_IN_FLIGHT];
    size_t jobs_in_flight;
    bool stopping;
    int64_t leave_at_us; /* once it is interrupted */
    Error failure;
} Sender;

static bool load(const Pass *pass, uint32_t index, Arena *arena, Paddock__JobSpec **ret_spec,
                 Error *err)
{
    if (!spool_get(pass->file->specs, index, arena, ret_spec, err))
        return false;
    if (pass->adapt)
        pass->adapt(pass, index, *ret_spec);
    inputs_add_names(pass->file->inputs, arena, *ret_spec);
    return inputs_load(pass->file->inputs, *ret_spec, err);
}

static bool fill(const Pass *pass, uint32_t *position, Part *part, Arena *arena,
                 Paddock__JobSpec **specs, Error *err)
{
    const GArray *order = pass->file->order;
    size_t parents = 0;
    for (size_t bytes = 0; *position < order->len && part->count < SUBMIT_JOBS &&
                           parents <= SUBMIT_PARENTS - JOB_PARENTS;
         ++*position) {
        uint32_t index = g_array_index(order, uint32_t, *position);
        uint32_t marks = job_file_entry(pass->file, index)->marks;
        if ((marks & pass->with) != pass->with || (marks & pass->without))
            continue;
        if (!load(pass, index, arena, &specs[part->count], err))
            return false;
        parents += specs[part->count]->n_after + (*specs[part->count]->workspace != '\0');
        bytes += paddock__job_spec__get_packed_size(specs[part->count]);
        if (bytes > PART_BYTES && part->count > 0)
            break;
        part->indexes[part->count++] = index;
    }
    return true;
}

bool parts_fit_in_one(const Pass *pass, bool *ret_fit, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Paddock__JobSpec *specs[SUBMIT_JOBS];
    uint32_t position = 0;
    bool filled = fill(pass, &position, &(Part){0}, arena, specs, err);
    *ret_fit = position == pass->file->order->len;
    return filled;
}

static void fail(Sender *sender, const Error *cause)
{
    if (sender->failure.code == ERROR_NONE)
        sender->failure = *cause;
    sender->stopping = true;
}

static void send_part(Sender *sender, Part *part)
{
    Error err;
    const Pass *pass = sender->pass;
    g_autoptr(Arena) arena = arena_new();
    Paddock__JobSpec *specs[SUBMIT_JOBS];
    if (!fill(pass, &sender->position, part, arena, specs, &err)) {
        fail(sender, &err);
        return;
    }
    if (part->count == 0)
        return;
    Paddock__SubmitRequest request = pass->request;
    request.jobs = specs;
    request.places = part->indexes;
    request.n_jobs = request.n_places = part->count;
    sender->jobs_in_flight += part->count;
    paddock_send(pass->invocation->client, "submit", pass->invocation->tenant, &request.base, part);
}

/* A full queue or a spent budget refuses every job alike, and is said once. */
static bool is_the_tenants(const Paddock__Failure__Fault *fault)
{
    ErrorCode code = error_code_from_name(fault->code);
    return code == ERROR_BUDGET ||
           (code == ERROR_LIMIT && g_str_has_prefix(fault->message, "tenant "));
}

static bool is_overlooked(const Pass *pass, const Paddock__Failure__Fault *fault)
{
    for (const char *const *start = pass->only_faults; start && *start; start++)
        if (g_str_has_prefix(fault->message, *start))
            return false;
    return pass->only_faults != NULL;
}

static void on_faults(Sender *sender, const Part *part, const Paddock__Failure *failure)
{
    const Pass *pass = sender->pass;
    for (size_t i = 0; i < failure->n_faults; i++) {
        Error err;
        const Paddock__Failure__Fault *fault = failure->faults[i];
        if (is_overlooked(pass, fault))
            continue;
        if (is_the_tenants(fault)) {
            error_write(&err, error_code_from_name(fault->code), "%s", fault->message);
            fail(sender, &err);
        } else {
            job_file_fault(pass->file, part->indexes[MIN(fault->index, part->count - 1)],
                           fault->message);
        }
    }
    sender->stopping |= !pass->request.dry_run;
}

static void on_reply(Sender *sender, const PaddockReply *reply)
{
    Error err;
    const Pass *pass = sender->pass;
    Part *part = reply->context;
    if (reply->message) {
        if (pass->on_accepted && !pass->on_accepted(pass, part->indexes, reply->message, &err))
            fail(sender, &err);
    } else if (!reply->failure || reply->failure->n_faults == 0) {
        error_from_library(&err, &reply->error);
        fail(sender, &err);
    } else if (!sender->stopping) { /* otherwise it may only lack the parents in a refused part */
        on_faults(sender, part, reply->failure);
    }
    sender->jobs_in_flight -= part->count;
    part->count = 0;
}

/* After a signal, parts in flight get a moment to be answered; a lost broker is not waited for. */
static bool goes_on(Sender *sender)
{
    const Pass *pass = sender->pass;
    bool has_unsent = sender->position < pass->file->order->len;
    if (pass->interruption && *pass->interruption) {
        int64_t now_us = g_get_monotonic_time();
        sender->leave_at_us = sender->leave_at_us ?: now_us + LAST_WAIT_US;
        bool is_late = now_us > sender->leave_at_us && sender->jobs_in_flight > 0;
        if (has_unsent || is_late)
            fail(sender, &(Error){ERROR_UNAVAILABLE, "interrupted"});
        if (is_late)
            return false;
    }
    return sender->jobs_in_flight > 0 || (has_unsent && !sender->stopping);
}

bool parts_send(const Pass *pass, Error *err)
{
    if (!invocation_connect(pass->invocation, err))
        return false;
    g_autofree Sender *sender = g_new0(Sender, 1);
    g_auto(PaddockReply) reply = {0};
    sender->pass = pass;
    while (goes_on(sender)) {
        for (Part *part = sender->parts; part < sender->parts + PARTS_IN_FLIGHT; part++)
            if (part->count == 0 && !sender->stopping)
                send_part(sender, part);
        progress_show("%zu of %u jobs %s", sender->position - sender->jobs_in_flight,
                      pass->file->order->len, pass->verb);
        if (paddock_receive(pass->invocation->client, TICK_MS, &reply))
            on_reply(sender, &reply);
    }
    *err = sender->failure;
    return err->code == ERROR_NONE;
}
