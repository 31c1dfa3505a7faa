/* paddock ask: one prompt to a model, as a job. */
#include "client/cli/command.h"
#include "client/cli/one_job.h"
#include "proto/rules/bounds.h"
#include "proto/rules/job_spec.h"

static bool check_model(const Invocation *invocation, Error *err)
{
    return invocation_has(invocation, "model") ||
           error_set(err, ERROR_INVALID,
                     "ask needs --model; `paddock price list` shows the models that have a price");
}

static bool run_ask(Invocation *invocation, Error *err)
{
    g_autoptr(GString) prompt = g_string_new(NULL);
    Paddock__JobSpec *spec = NULL;
    if (!check_model(invocation, err) ||
        !invocation_read_word(invocation->words[0], "prompt", SPEC_BYTES, prompt, err) ||
        !one_job_read_flags(invocation, NULL, prompt, &spec, err) || !job_spec_check(spec, err))
        return invocation_misused(invocation);
    invocation->waits_for_jobs = true;
    return one_job_run(invocation, spec, err);
}

const Command command_ask = {
    .name = "ask",
    .arguments = "PROMPT|-",
    .summary = "Send one prompt to a model, and print its answer",
    .details = "With -, the prompt is standard input. Exits as `run` does: 124 if a limit or a\n"
               "budget stopped the job, and 125 if Paddock failed. --json prints the finished job.",
    .example = "paddock ask --model gpt-5.4-mini --cost 0.05 'Name three prime numbers.'",
    .flags =
        (const Flag[]){
            {"model", "MODEL", "the model, as its provider names it"},
            {"route", "NAME", "the route; needed if the tenant has several for models"},
            {"system", "TEXT", "the system prompt"},
            {"max-tokens", "N", "the most tokens that the answer may have"},
            {"conversation", "NAME",
             "go on from the earlier turns that --user had under this name"},
            ONE_JOB_FLAGS,
            {NULL},
        },
    .least_words = 1,
    .most_words = 1,
    .exits_as_job = true,
    .run = run_ask,
};
