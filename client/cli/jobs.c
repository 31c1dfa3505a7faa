/* The commands about jobs that exist: get, list, wait, logs, files and checkpoints. */
#include "client/cli/await.h"
#include "client/cli/command.h"
#include "client/cli/filter.h"
#include "client/cli/follow.h"
#include "client/cli/job_view.h"
#include "client/cli/outputs.h"
#include "client/cli/pages.h"

static bool call_for_job(Invocation *invocation, const char *operation, void *ret_reply, Error *err)
{
    Paddock__JobRequest request = PADDOCK__JOB_REQUEST__INIT;
    request.id = invocation->words[0];
    return invocation_call(invocation, operation, &request.base, ret_reply, err);
}

static bool run_get(Invocation *invocation, Error *err)
{
    Paddock__Job *job = NULL;
    if (!call_for_job(invocation, "get", &job, err))
        return false;
    if (invocation->json)
        print_message(&job->base);
    else
        job_print(job);
    return true;
}

const Command command_get = {
    .name = "get",
    .arguments = "ID",
    .summary = "Show a job: its state, cost, usage and output",
    .example = "paddock get " EXAMPLE_ID " --json",
    .least_words = 1,
    .most_words = 1,
    .run = run_get,
};

static bool run_list(Invocation *invocation, Error *err)
{
    Paddock__ListRequest *filter = NULL;
    return filter_read(invocation, &filter, err) &&
           pages_print(invocation, "list", &filter->base, job_list_columns,
                       filter_is_empty(filter) ? "jobs" : "jobs that match", err);
}

const Command command_list = {
    .name = "list",
    .summary = "List jobs, newest first",
    .example = "paddock list --tenant acme --state failed --limit 20",
    .flags = (const Flag[]){FILTER_FLAGS, PAGE_FLAGS, {NULL}},
    .run = run_list,
};

static bool run_wait(Invocation *invocation, Error *err)
{
    int64_t timeout_us = AWAIT_FOR_EVER;
    if (invocation_has(invocation, "timeout") &&
        !duration_parse(invocation_text(invocation, "timeout"), &timeout_us, err))
        return error_prefix(err, "--timeout") || invocation_misused(invocation);
    AwaitTally tally;
    invocation->waits_for_jobs = true;
    return await_ids(invocation, "get", invocation->words, timeout_us, &tally, err) &&
           await_check_success(&tally, err);
}

const Command command_wait = {
    .name = "wait",
    .arguments = "ID...",
    .summary = "Wait for jobs to finish, and print them",
    .details = "Exits with 1 unless all of them succeeded.",
    .example = "paddock wait " EXAMPLE_ID " --timeout 10m",
    .flags = (const Flag[]){{"timeout", "TIME", "stop waiting after this long"}, {NULL}},
    .least_words = 1,
    .most_words = ANY_NUMBER,
    .run = run_wait,
};

static bool run_logs(Invocation *invocation, Error *err)
{
    const Follow follow = {invocation->words[0], invocation->json ? FOLLOW_JSON : FOLLOW_BYTES,
                           invocation_has(invocation, "follow")};
    invocation->waits_for_jobs = follow.to_the_end;
    Paddock__Job *job = NULL;
    return follow_job(invocation, &follow, &job, err);
}

const Command command_logs = {
    .name = "logs",
    .arguments = "ID",
    .summary = "Print a job's stdout to stdout and its stderr to stderr, byte for byte",
    .example = "paddock logs " EXAMPLE_ID " --follow",
    .flags = (const Flag[]){{"follow", NULL, "go on until the job ends", .letter = 'f'}, {NULL}},
    .least_words = 1,
    .most_words = 1,
    .run = run_logs,
};

static void add_file_row(Table *table, const char *path, const Paddock__File *file)
{
    int64_t size = !file ? 0 : *file->blob ? file->size : (int64_t)file->content.len;
    g_autoptr(json_object) row = json_object_new_object();
    json_object_object_add(row, "path", json_object_new_string(path));
    json_object_object_add(row, "size", json_object_new_int64(size));
    if (file && file->executable)
        json_object_object_add(row, "executable", json_object_new_boolean(true));
    table_add_tree(table, row);
}

static bool run_files(Invocation *invocation, Error *err)
{
    static const Column columns[] = {
        {"PATH", "/path"}, {"BYTES", "/size"}, {"EXECUTABLE", "/executable"}, {NULL}};
    Paddock__FilesReply *outputs = NULL;
    if (!call_for_job(invocation, "files", &outputs, err) ||
        (invocation_has(invocation, "to") &&
         !outputs_save(invocation, outputs, invocation_text(invocation, "to"), err)))
        return false;

    g_autoptr(Table) table = table_new(columns, invocation->json);
    for (size_t i = 0; i < outputs->n_files; i++)
        add_file_row(table, outputs->files[i]->key, outputs->files[i]->value);
    if (outputs->n_files == 0 && !invocation->json)
        print_note("the job has kept no files; its `outputs` names those to keep when it ends");
    return true;
}

const Command command_files = {
    .name = "files",
    .arguments = "ID",
    .summary = "List the files that a job kept, or fetch them",
    .example = "paddock files " EXAMPLE_ID " --to results",
    .flags = (const Flag[]){{"to", "DIR", "write them into this folder"}, {NULL}},
    .least_words = 1,
    .most_words = 1,
    .run = run_files,
};

static bool run_checkpoints(Invocation *invocation, Error *err)
{
    static const Column columns[] = {
        {"NUMBER", "/number"}, {"ATTEMPT", "/attempt"},    {"CAUSE", "/cause"},
        {"AT", "/at"},         {"BYTES", "/archive/size"}, {NULL},
    };
    Paddock__CheckpointListReply *reply = NULL;
    if (!call_for_job(invocation, "checkpoints", &reply, err))
        return false;
    table_print(columns, invocation->json, reply->checkpoints, reply->n_checkpoints,
                "the job has no checkpoint; one is taken when it asks, when a ceiling stops it, "
                "and as its `checkpoint` says");
    return true;
}

const Command command_checkpoints = {
    .name = "checkpoints",
    .arguments = "ID",
    .summary = "List the saved states of a job's /workspace",
    .example = "paddock checkpoints " EXAMPLE_ID,
    .least_words = 1,
    .most_words = 1,
    .run = run_checkpoints,
};
