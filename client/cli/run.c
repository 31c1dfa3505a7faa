/* paddock run: one job, as if it were a local command. */
#include <unistd.h>

#include "client/cli/command.h"
#include "client/cli/inputs.h"
#include "client/cli/one_job.h"
#include "proto/rules/job_spec.h"

static bool check_flags(const Invocation *invocation, Error *err)
{
    const char *input = flags_get(invocation->flags, "stdin", "-");
    if (!g_str_equal(input, "-") && access(input, R_OK) < 0)
        return error_errno(err, "--stdin: %s", input);
    return !invocation_has(invocation, "to") || invocation_has(invocation, "output") ||
           error_set(err, ERROR_INVALID, "--to needs --output, which names the files to keep");
}

static bool make_spec(Invocation *invocation, Paddock__JobSpec **ret_spec, Error *err)
{
    g_autoptr(Inputs) inputs = NULL;
    if (!check_flags(invocation, err) ||
        !one_job_read_flags(invocation, invocation->words, NULL, ret_spec, err) ||
        !inputs_find(invocation, &inputs, err))
        return invocation_misused(invocation);
    inputs_add_names(inputs, invocation->arena, *ret_spec);
    if (!job_spec_check(*ret_spec, err))
        return invocation_misused(invocation);

    const char *input = flags_get(invocation->flags, "stdin", NULL);
    return inputs_load(inputs, *ret_spec, err) &&
           (!input || inputs_load_stdin(invocation, input, *ret_spec, err));
}

static bool run_job(Invocation *invocation, Error *err)
{
    Paddock__JobSpec *spec = NULL;
    invocation->waits_for_jobs = true;
    return make_spec(invocation, &spec, err) && one_job_run(invocation, spec, err);
}

const Command command_run = {
    .name = "run",
    .arguments = "-- COMMAND...",
    .summary = "Run one command in a sandbox, and stream its output",
    .details =
        "Exits with the job's code, or 128 + its signal; 124 if a limit stopped it, and 125\n"
        "if Paddock failed. Ctrl-C cancels the job. --json prints the finished job instead.",
    .example = "paddock run --wall 1m --file report.py -- python3 report.py",
    .flags =
        (const Flag[]){
            {"env", "NAME=VALUE", "set a variable", .repeated = true, .letter = 'e'},
            FILE_FLAG,
            {"stdin", "FILE", "the job's standard input; - passes this command's on"},
            {"output", "GLOB", "keep these files when the job ends", .repeated = true},
            {"to", "DIR", "fetch the kept files into this folder"},
            {"secret", "NAME", "reveal a secret in the job's environment", .repeated = true},
            {"route", "NAME", "let the job call this route of the gateway", .repeated = true},
            {"host", "HOST", "let the job reach this host, or those of @pypi, @npm",
             .repeated = true},
            ONE_JOB_FLAGS,
            {"after", "ID|KEY", "start once this job has succeeded; its outputs are in /inputs",
             .repeated = true},
            {"workspace", "ID|KEY", "start from that job's latest checkpoint"},
            {"checkpoint-every", "TIME", "save /workspace at this interval"},
            {"checkpoint-at-end", NULL, "save /workspace if the job succeeds, for --workspace"},
            {"cpu", "TIME", "limit the CPU time; default 30m"},
            {"cores", "N", "limit the cores in use at once; default 1"},
            {"memory", "SIZE", "limit the memory; default 1GiB"},
            {"disk", "SIZE", "limit the files written; default 1GiB"},
            {"processes", "N", "limit the processes and threads; default 512"},
            {NULL},
        },
    .least_words = 1,
    .most_words = ANY_NUMBER,
    .takes_program = true,
    .exits_as_job = true,
    .run = run_job,
};
