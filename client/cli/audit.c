/* paddock audit */
#include "client/cli/command.h"
#include "client/cli/pages.h"

#define OPERATOR "(operator)"

static bool run_list(Invocation *invocation, Error *err)
{
    static const Column columns[] = {
        {"TENANT", "/tenant", OPERATOR},
        {"NUMBER", "/number"},
        {"AT", "/at"},
        {"ACTOR", "/actor"},
        {"ACTION", "/action"},
        {"SUBJECT", "/subject"},
        {"AMOUNT", "/amount"},
        {"DETAIL", "/detail"},
        {NULL},
    };
    Paddock__AuditListRequest request = PADDOCK__AUDIT_LIST_REQUEST__INIT;
    request.subject = invocation_text(invocation, "subject");
    return pages_print(invocation, "audit_list", &request.base, columns, "audit rows", err);
}

const Command command_audit_list = {
    .name = "audit list",
    .summary = "List who did what, chain by chain and oldest first",
    .example = "paddock audit list --tenant acme --limit 50",
    .flags =
        (const Flag[]){
            {"subject", "ID", "only the rows about this job, token or secret"},
            PAGE_FLAGS,
            {NULL},
        },
    .run = run_list,
};

static bool run_verify(Invocation *invocation, Error *err)
{
    static const Column columns[] = {
        {"TENANT", "/tenant", OPERATOR},
        {"ROWS", "/rows"},
        {"HEAD", "/head"},
        {"RESULT", "/fault", "ok"},
        {NULL},
    };
    Paddock__AuditVerifyReply *reply = NULL;
    Paddock__AuditVerifyRequest request = PADDOCK__AUDIT_VERIFY_REQUEST__INIT;
    if (!invocation_call(invocation, "audit_verify", &request.base, &reply, err))
        return false;
    table_print(columns, invocation->json, reply->chains, reply->n_chains, "there are no chains");

    size_t broken = 0;
    for (size_t i = 0; i < reply->n_chains; i++)
        broken += *reply->chains[i]->fault != '\0';
    return broken == 0 ||
           error_set(err, ERROR_INTERNAL,
                     "%zu of %zu audit chains are broken; compare the database with a backup",
                     broken, reply->n_chains);
}

const Command command_audit_verify = {
    .name = "audit verify",
    .summary = "Check that no audit row was changed or removed",
    .details = "Exits with 1 if any chain has a fault.",
    .example = "paddock audit verify",
    .run = run_verify,
};
