#include "broker/engine/refusals.h"

#include "broker/tenant/chain.h"

/* Past this the rows are only counted, or a token that may do nothing could fill the disk. */
enum {
    ROWS_IN_A_MINUTE = 60
};

static bool has_room(Holder *holder, int64_t now_us)
{
    if (now_us - holder->refusals_since_us >= MINUTE_US || now_us < holder->refusals_since_us) {
        holder->refusals_since_us = now_us;
        holder->refusals = 0;
    }
    return ++holder->refusals <= ROWS_IN_A_MINUTE;
}

void refusals_record(Work *work, const Call *call, bool was_admitted)
{
    ErrorCode code = call->error.code;
    Holder *holder = g_hash_table_lookup(work->directory->holders, &call->caller);
    bool is_decision = code == ERROR_FORBIDDEN || code == ERROR_LIMIT || code == ERROR_BUDGET;
    if (!holder || (was_admitted && (!is_decision || holder->role == ROLE(WORKER))))
        return;
    if (!has_room(holder, work->commit->now_us)) {
        holder->unlisted_refusals++;
        return;
    }

    /* Never the message, which may quote a job. */
    g_autoptr(GString) detail = g_string_new("reason=");
    g_string_append(detail, error_code_name(code));
    if (holder->unlisted_refusals > 0)
        g_string_append_printf(detail, " unlisted_before=%" G_GINT64_FORMAT,
                               holder->unlisted_refusals);
    holder->unlisted_refusals = 0;
    Tenant *chain = was_admitted && call->tenant ? call->tenant : holder->tenant;
    chain_append(chain ?: directory_operator(work->directory), work->commit,
                 (AuditEntry){.actor = holder->actor,
                              .action = "request.refuse",
                              .subject = call->operation ? call->operation->name : "connect",
                              .detail = detail->str});
}
