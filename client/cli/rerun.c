/* paddock resume, fork and replay: a new job from one that exists. */
#include "client/cli/await.h"
#include "client/cli/command.h"
#include "client/cli/follow.h"
#include "client/cli/inputs.h"
#include "client/cli/job_view.h"
#include "client/cli/one_job.h"
#include "proto/rules/limits.h"

/* clang-format off */
#define RERUN_FLAGS                                                                                \
    {"wait", NULL, "print the finished job; exit 1 unless it succeeded"},                          \
    {"cost", "DOLLARS", "a new limit on the cost"},                                                \
    {"tokens", "N", "a new limit on the model tokens, in and out together"},                       \
    {"calls", "N", "a new limit on the calls on routes"},                                          \
    {"wall", "TIME", "a new limit on the elapsed time"},                                           \
    {"cpu", "TIME", "a new limit on the CPU time"},                                                \
    {"cores", "N", "a new limit on the cores in use at once"},                                     \
    {"memory", "SIZE", "a new limit on the memory"},                                               \
    {"disk", "SIZE", "a new limit on the files written"},                                          \
    {"processes", "N", "a new limit on the processes and threads"},                                \
    {"output-limit", "SIZE", "a new limit on what is kept of stdout and of stderr"}
/* clang-format on */

static bool read_request(Invocation *invocation, Paddock__RerunRequest *request, Error *err)
{
    char **command = invocation->words[1] ? invocation->words + 1 : NULL;
    invocation->waits_for_jobs = invocation_has(invocation, "wait");
    if (!one_job_read_flags(invocation, command, NULL, &request->changes, err) ||
        !limits_check(request->changes->limits, err))
        return invocation_misused(invocation);
    request->id = invocation->words[0];
    request->limits = g_steal_pointer(&request->changes->limits);
    return true;
}

static bool start(Invocation *invocation, const char *operation,
                  const Paddock__RerunRequest *request, Error *err)
{
    Paddock__Job *job = NULL;
    if (!invocation_call(invocation, operation, &request->base, &job, err))
        return false;
    if (!invocation->waits_for_jobs) {
        table_print(job_columns, invocation->json, &job, 1, NULL);
        return true;
    }
    char *ids[] = {arena_strdup(invocation->arena, job->id), NULL};
    print_note("job %s", ids[0]);
    AwaitTally tally;
    return await_ids(invocation, "get", ids, AWAIT_FOR_EVER, &tally, err) &&
           await_check_success(&tally, err);
}

static bool run_resume(Invocation *invocation, Error *err)
{
    Paddock__RerunRequest request = PADDOCK__RERUN_REQUEST__INIT;
    if (!read_request(invocation, &request, err))
        return false;
    request.changes = NULL;
    return start(invocation, "resume", &request, err);
}

const Command command_resume = {
    .name = "resume",
    .arguments = "ID",
    .summary = "Go on from a job's latest checkpoint, as a new job with new limits",
    .details = "The command starts again among the saved files; process memory is not kept.\n"
               "A limit that is not named stays as it was.",
    .example = "paddock resume " EXAMPLE_ID " --cost 10 --wait",
    .flags = (const Flag[]){RERUN_FLAGS, {NULL}},
    .least_words = 1,
    .most_words = 1,
    .run = run_resume,
};

/* A large file is stored for one tenant, which an admin need not have named. */
static bool load_files(Invocation *invocation, Inputs *inputs, Paddock__JobSpec *changes,
                       Error *err)
{
    Paddock__JobRequest request = PADDOCK__JOB_REQUEST__INIT;
    request.id = invocation->words[0];
    Paddock__Job *job = NULL;
    if (!invocation_call(invocation, "get", &request.base, &job, err))
        return false;
    invocation->tenant = arena_strdup(invocation->arena, job->tenant);
    return inputs_load(inputs, changes, err);
}

static bool run_fork(Invocation *invocation, Error *err)
{
    Paddock__RerunRequest request = PADDOCK__RERUN_REQUEST__INIT;
    int64_t number = 0;
    if (invocation_has(invocation, "checkpoint") &&
        !count_parse(invocation_text(invocation, "checkpoint"), 1, INT_MAX, &number, err))
        return error_prefix(err, "--checkpoint") || invocation_misused(invocation);
    request.checkpoint = (uint32_t)number;

    g_autoptr(Inputs) inputs = NULL;
    if (!read_request(invocation, &request, err) || !inputs_find(invocation, &inputs, err))
        return invocation_misused(invocation);
    inputs_add_names(inputs, invocation->arena, request.changes);
    return (request.changes->n_files == 0 ||
            load_files(invocation, inputs, request.changes, err)) &&
           start(invocation, "fork", &request, err);
}

const Command command_fork = {
    .name = "fork",
    .arguments = "ID [-- COMMAND...]",
    .summary = "Start a variant of a job from one of its checkpoints",
    .details = "A command replaces the job's own. Variables, files and labels lie over the old\n"
               "ones, and a limit that is not named stays as it was.",
    .example = "paddock fork " EXAMPLE_ID " --checkpoint 2 --env MODE=careful --wait",
    .flags =
        (const Flag[]){
            {"checkpoint", "N", "as `paddock checkpoints` numbers it; default: the latest"},
            {"env", "NAME=VALUE", "set a variable", .repeated = true, .letter = 'e'},
            FILE_FLAG,
            {"label", "NAME=VALUE", "label the job", .repeated = true},
            RERUN_FLAGS,
            {NULL},
        },
    .least_words = 1,
    .most_words = ANY_NUMBER,
    .run = run_fork,
};

static void print_verdict(const Paddock__Job *job)
{
    const Paddock__ReplayVerdict *verdict = job->replay;
    if (verdict->result == PADDOCK__REPLAY_VERDICT__RESULT__MATCHES)
        print_line("the replay matches");
    else
        print_line("the replay differs: %s", verdict->difference);
    print_line("it ran as job %s, and used %s and $%s of compute", job->id,
               print_counted(job_tokens(job->usage), "token").text,
               job->cost ? job->cost->dollars : "0.00");
}

static bool run_replay(Invocation *invocation, Error *err)
{
    Paddock__RerunRequest request = PADDOCK__RERUN_REQUEST__INIT;
    request.id = invocation->words[0];
    invocation->waits_for_jobs = true;
    Paddock__Job *job = NULL;
    if (!invocation_call(invocation, "replay", &request.base, &job, err))
        return false;

    Paddock__JobRequest get = PADDOCK__JOB_REQUEST__INIT;
    get.id = arena_strdup(invocation->arena, job->id);
    if (!follow_job(invocation, &(Follow){get.id, FOLLOW_SILENTLY, true}, &job, err) ||
        !invocation_call(invocation, "get", &get.base, &job, err))
        return error_prefix(err, "job %s", get.id);
    if (invocation->json)
        print_message(&job->base);
    if (!job->replay)
        return error_set(
            err, ERROR_INVALID, "the replay, job %s, ended with no verdict: %s%s%s", job->id,
            message_enum_name(&paddock__ending__reason__descriptor, (int)job->reason).text,
            *job->message ? ": " : "", job->message);
    if (!invocation->json)
        print_verdict(job);
    invocation->status = job->replay->result != PADDOCK__REPLAY_VERDICT__RESULT__MATCHES;
    return true;
}

const Command command_replay = {
    .name = "replay",
    .arguments = "ID",
    .summary = "Run a job again on its recorded replies, and say where it first differs",
    .details = "The replay has no network and uses no tokens. Exits with 0 only if it matches.\n"
               "--json prints the finished replay, whose `replay` is the verdict.",
    .example = "paddock replay " EXAMPLE_ID,
    .least_words = 1,
    .most_words = 1,
    .run = run_replay,
};
