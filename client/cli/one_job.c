#include "client/cli/one_job.h"

#include <string.h>

#include "client/cli/follow.h"
#include "client/cli/outputs.h"
#include "client/cli/print.h"

#define REASON(name) PADDOCK__ENDING__REASON__##name

typedef enum {
    SHAPE_VALUE,
    SHAPE_LIST,
    SHAPE_PAIRS,
    SHAPE_SWITCH,
} Shape;

/* Flags fill the tree that a job file would, so both have the same spellings and checks. */
static const struct {
    const char *flag;
    const char *pointer;
    Shape shape;
} fields[] = {
    {"env", "/env", SHAPE_PAIRS},
    {"label", "/labels", SHAPE_PAIRS},
    {"output", "/outputs", SHAPE_LIST},
    {"secret", "/secrets", SHAPE_LIST},
    {"route", "/routes", SHAPE_LIST},
    {"host", "/hosts", SHAPE_LIST},
    {"model", "/model"},
    {"system", "/system"},
    {"max-tokens", "/max_tokens"},
    {"user", "/user"},
    {"key", "/key"},
    {"priority", "/priority"},
    {"pool", "/pool"},
    {"run-at", "/run_at"},
    {"attempts", "/retry/attempts"},
    {"backoff", "/retry/backoff"},
    {"after", "/after", SHAPE_LIST},
    {"concurrency", "/concurrency/key"},
    {"concurrency-max", "/concurrency/max"},
    {"webhook", "/webhook"},
    {"conversation", "/conversation"},
    {"workspace", "/workspace"},
    {"checkpoint-every", "/checkpoint/every"},
    {"checkpoint-at-end", "/checkpoint/at_end", SHAPE_SWITCH},
    {"wall", "/limits/wall"},
    {"cpu", "/limits/cpu"},
    {"cores", "/limits/cores"},
    {"memory", "/limits/memory"},
    {"disk", "/limits/disk"},
    {"processes", "/limits/processes"},
    {"output-limit", "/limits/output"},
    {"cost", "/limits/cost"},
    {"tokens", "/limits/tokens"},
    {"calls", "/limits/calls"},
};

/* For a job that has no message of its own; and the flag that raises the limit. */
static const struct {
    const char *words, *flag;
} endings[] = {
    [REASON(START_FAILED)] = {"the job could not start"},
    [REASON(WORKER_LOST)] = {"the job lost its worker too often"},
    [REASON(DEPENDENCY)] = {"a job that it runs after did not succeed"},
    [REASON(DENIED)] = {"policy does not allow the job"},
    [REASON(WALL_LIMIT)] = {"the job ran out of time", "wall"},
    [REASON(CPU_LIMIT)] = {"the job ran out of CPU time", "cpu"},
    [REASON(MEMORY_LIMIT)] = {"the job ran out of memory", "memory"},
    [REASON(DISK_LIMIT)] = {"the job filled its disk", "disk"},
    [REASON(PROCESS_LIMIT)] = {"the job had too many processes", "processes"},
    [REASON(COST_LIMIT)] = {"the job cost as much as it may", "cost"},
    [REASON(BUDGET)] = {"the tenant's budget is spent"},
    [REASON(CANCELLED)] = {"the job was ended on request"},
    [REASON(HALTED)] = {"the job's tenant was halted"},
    [REASON(TOKEN_LIMIT)] = {"the job used as many tokens as it may", "tokens"},
    [REASON(CALL_LIMIT)] = {"the job made as many calls as it may", "calls"},
};

static volatile sig_atomic_t interruption;

static json_object *list_of(char **values)
{
    json_object *list = json_object_new_array();
    for (; *values; values++)
        json_object_array_add(list, json_object_new_string(*values));
    return list;
}

/* Makes the object that the pointer leads through, if it has two parts. */
static void set_field(json_object *tree, const char *pointer, json_object *node)
{
    g_auto(GStrv) keys = g_strsplit(pointer + 1, "/", 2);
    if (keys[1] && !json_object_object_get(tree, keys[0]))
        json_object_object_add(tree, keys[0], json_object_new_object());
    json_pointer_set(&tree, pointer, node);
}

bool one_job_read_flags(Invocation *invocation, char **command, const GString *prompt,
                        Paddock__JobSpec **ret_spec, Error *err)
{
    g_autoptr(json_object) tree = json_object_new_object();
    if (prompt)
        json_object_object_add(tree, "prompt",
                               json_object_new_string_len(prompt->str, (int)prompt->len));
    if (command)
        json_object_object_add(tree, "command", list_of(command));
    json_object_object_add(tree, "limits", json_object_new_object());
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        char **values = flags_all(invocation->flags, fields[i].flag);
        if (!*values)
            continue;
        json_object *node = fields[i].shape == SHAPE_VALUE    ? json_object_new_string(*values)
                            : fields[i].shape == SHAPE_LIST   ? list_of(values)
                            : fields[i].shape == SHAPE_SWITCH ? json_object_new_boolean(true)
                                                              : json_object_new_object();
        set_field(tree, fields[i].pointer, node);
        if (fields[i].shape == SHAPE_PAIRS &&
            !invocation_pairs(invocation, fields[i].flag, node, err))
            return false;
    }
    return mapping_from_json(invocation->arena, &paddock__job_spec__descriptor, tree, ret_spec,
                             err);
}

static void on_signal(int number)
{
    interruption = number;
}

/* A second signal ends the program at once. */
static void catch_signals(void)
{
    const struct sigaction once = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);
    signal(SIGPIPE, SIG_IGN);
}

static bool submit(Invocation *invocation, Paddock__JobSpec *spec, char **ret_id, Error *err)
{
    Paddock__SubmitRequest request = PADDOCK__SUBMIT_REQUEST__INIT;
    request.n_jobs = 1;
    request.jobs = &spec;
    Paddock__SubmitReply *reply = NULL;
    if (!invocation_call(invocation, "submit", &request.base, &reply, err)) {
        const Paddock__Failure *failure = invocation->reply.failure;
        if (!failure || failure->n_faults == 0)
            return false;
        const char *fault = failure->faults[0]->message;
        bool lacks_route = spec->n_routes == 0 && g_str_has_prefix(fault, "routes: ");
        return error_set(err, err->code, "%s%s", fault, lacks_route ? " (see --route)" : "");
    }
    *ret_id = arena_strdup(invocation->arena, reply->jobs[0]->id);
    return true;
}

static void explain(const Paddock__Job *job)
{
    if (job->output_truncated)
        print_note("the middle of the output was dropped; --output-limit raises the limit");
    if (job->reason == REASON(SIGNAL) && job->signal)
        print_note("the job was ended by signal %d (%s)", (int)job->signal->value,
                   strsignal((int)job->signal->value));
    if (job->reason >= G_N_ELEMENTS(endings) || !endings[job->reason].words) {
        if (*job->message)
            print_note("%s", job->message);
        return;
    }
    const char *flag = endings[job->reason].flag;
    print_note("%s: %s%s%s%s",
               message_enum_name(&paddock__ending__reason__descriptor, (int)job->reason).text,
               *job->message ? job->message : endings[job->reason].words, flag ? " (--" : "",
               flag ?: "", flag ? " raises the limit)" : "");
}

/* Only `get` gives the summary. The job's own ending counts for more than a failure here. */
static void offer_resume(Invocation *invocation, const Paddock__Job *job)
{
    Paddock__JobRequest request = PADDOCK__JOB_REQUEST__INIT;
    request.id = job->id;
    Paddock__Job *whole = NULL;
    Error ignored;
    if (job->state != PADDOCK__JOB__STATE__STOPPED ||
        !invocation_call(invocation, "get", &request.base, &whole, &ignored) || !whole->summary ||
        !whole->summary->checkpoint)
        return;
    const char *flag = job->reason < G_N_ELEMENTS(endings) ? endings[job->reason].flag : NULL;
    print_note("its files are kept; to go on from there: paddock resume %s --wait%s%s%s", job->id,
               flag ? " --" : "", flag ?: "", flag ? " LIMIT" : "");
}

static int exit_status(const Paddock__Job *job)
{
    if (job->state == PADDOCK__JOB__STATE__STOPPED)
        return EXIT_LIMIT;
    if (job->state == PADDOCK__JOB__STATE__CANCELLED)
        return EXIT_SIGNALLED + (interruption ?: SIGTERM);
    if (job->reason == REASON(SIGNAL) && job->signal)
        return EXIT_SIGNALLED + (int)job->signal->value;
    if ((job->reason == REASON(EXIT) || job->reason == REASON(START_FAILED)) && job->exit_code)
        return (int)job->exit_code->value;
    return EXIT_PADDOCK;
}

static bool deliver(Invocation *invocation, const Paddock__Job *job, Error *err)
{
    Paddock__JobRequest request = PADDOCK__JOB_REQUEST__INIT;
    request.id = job->id;
    if (invocation->json) {
        Paddock__Job *whole = NULL;
        if (!invocation_call(invocation, "get", &request.base, &whole, err))
            return false;
        print_message(&whole->base);
    }
    if (!invocation_has(invocation, "output"))
        return true;
    if (!invocation_has(invocation, "to")) {
        print_note("files kept: %zu; fetch them with: paddock files %s --to DIR", job->n_outputs,
                   job->id);
        return true;
    }
    Paddock__FilesReply *outputs = NULL;
    if (!invocation_call(invocation, "files", &request.base, &outputs, err))
        return false;
    if (outputs->n_files == 0)
        print_note("the job left no file that --output matches");
    return outputs_save(invocation, outputs, invocation_text(invocation, "to"), err);
}

bool one_job_run(Invocation *invocation, Paddock__JobSpec *spec, Error *err)
{
    char *id = NULL;
    catch_signals();
    if (!submit(invocation, spec, &id, err))
        return false;
    Paddock__Job *job = NULL;
    FollowOutput output = *spec->prompt ? FOLLOW_TEXT : FOLLOW_BYTES;
    const Follow follow = {id, invocation->json ? FOLLOW_SILENTLY : output, true, &interruption};
    if (!follow_job(invocation, &follow, &job, err) || !deliver(invocation, job, err))
        return error_prefix(err, "job %s", id);
    if (interruption != SIGPIPE) {
        explain(job);
        offer_resume(invocation, job);
    }
    invocation->status = exit_status(job);
    return true;
}
