/* paddock apply: a configuration file, and what it changes. */
#include "client/cli/changes.h"
#include "client/cli/command.h"
#include "client/cli/config_file.h"
#include "client/cli/print.h"

#define NOTHING_APPLIED "nothing was applied"

static void print_changes(const Paddock__ApplyReply *reply, bool dry_run)
{
    const Paddock__Config nothing = PADDOCK__CONFIG__INIT;
    g_autoptr(json_object) before = mapping_to_json(&(reply->before ?: &nothing)->base);
    g_autoptr(json_object) after = mapping_to_json(&(reply->after ?: &nothing)->base);
    changes_print("", before, after);
    changes_print_outcome(reply, dry_run);
}

static bool run_apply(Invocation *invocation, Error *err)
{
    g_auto(MessageFile) file = {0};
    if (!config_file_read(&file, invocation->arena, invocation->words[0], NOTHING_APPLIED, err))
        return false;

    Paddock__ApplyRequest request = PADDOCK__APPLY_REQUEST__INIT;
    request.config = file.messages->pdata[0];
    request.dry_run = invocation_has(invocation, "dry-run");
    Paddock__ApplyReply *reply = NULL;
    if (!invocation_call(invocation, "apply", &request.base, &reply, err)) {
        if (!invocation->reply.failure ||
            (err->code != ERROR_INVALID && err->code != ERROR_NOT_FOUND))
            return false;
        message_file_fault(&file, 0, err->message);
        return message_file_report(&file, NOTHING_APPLIED, err);
    }
    if (invocation->json)
        print_message(&reply->base);
    else
        print_changes(reply, request.dry_run);
    return true;
}

const Command command_apply = {
    .name = "apply",
    .arguments = "FILE|-",
    .summary = "Apply prices, routes, plans and tenants from a YAML or JSON file",
    .details = "Whatever the file names gets exactly those settings; the rest is untouched.",
    .example = "echo 'tenants: {acme: {budget: {month: 500}}}' | paddock apply - --dry-run",
    .flags = (const Flag[]){{"dry-run", NULL, "only show what would change"}, {NULL}},
    .least_words = 1,
    .most_words = 1,
    .run = run_apply,
};
