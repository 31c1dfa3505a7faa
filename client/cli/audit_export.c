/* paddock audit key, head and export: what an auditor takes away. */
#include <inttypes.h>

#include "client/cli/audit_line.h"
#include "client/cli/command.h"
#include "client/cli/destination.h"
#include "client/cli/pages.h"
#include "client/cli/progress.h"
#include "common/base/units.h"

enum {
    PAGE_ROWS = 10000,
    DRAIN_BYTES = 256 * KIB,
};

static const Flag output_flags[] = {
    {"output", "FILE", "write to this file, which is replaced only by a whole one"},
    {NULL},
};

static bool run_key(Invocation *invocation, Error *err)
{
    Paddock__AuditHeadsReply *reply = NULL;
    if (!invocation_ask(invocation, "audit_heads", &reply, err))
        return false;
    Paddock__AuditHeadsReply key = PADDOCK__AUDIT_HEADS_REPLY__INIT;
    key.public_key = reply->public_key;
    if (invocation->json)
        print_message(&key.base);
    else
        print_line("%s", key.public_key);
    return true;
}

const Command command_audit_key = {
    .name = "audit key",
    .summary = "Print the public key that verifies exports and heads",
    .details = "Hand it to an auditor apart from the export.",
    .example = "paddock audit key > audit.key",
    .run = run_key,
};

typedef struct {
    Invocation *invocation;
    const Paddock__AuditHeadsReply *heads; /* in the invocation's reply, which pages leave alone */
    Destination *destination;
    Sink sink;
    GString *text;
    size_t chain; /* whose rows come next */
    int64_t rows;
} AuditExport;

static void export_clear(AuditExport *export)
{
    g_clear_pointer(&export->destination, destination_free);
    g_string_free(export->text, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AuditExport, export_clear)

static bool start(AuditExport *export, Error *err)
{
    Invocation *invocation = export->invocation;
    const char *path = flags_get(invocation->flags, "output", "-");
    if (!*path || destination_is_folder(path)) {
        invocation_misused(invocation);
        return error_set(err, ERROR_INVALID, "--output needs the name of a file");
    }
    if (!invocation_ask(invocation, "audit_heads", &export->heads, err) ||
        !destination_open(path, &export->destination, err))
        return false;
    export->sink = destination_sink(export->destination);
    return true;
}

static bool drain(AuditExport *export, Error *err)
{
    progress_hide_for_output();
    if (!export->sink.write(export->sink.context, export->text->str, export->text->len, err))
        return false;
    g_string_truncate(export->text, 0);
    return true;
}

static bool finish(AuditExport *export, Error *err)
{
    return drain(export, err) && destination_commit(export->destination, err);
}

static bool run_head(Invocation *invocation, Error *err)
{
    g_auto(AuditExport) export = {invocation, .text = g_string_new(NULL)};
    if (!start(&export, err))
        return false;
    for (size_t i = 0; i < export.heads->n_heads; i++)
        audit_line_add_head(export.text, export.heads->heads[i], export.heads->public_key);
    return finish(&export, err);
}

const Command command_audit_head = {
    .name = "audit head",
    .summary = "Print each chain's signed head, to keep elsewhere",
    .details =
        "As JSON Lines. `audit verify --against` later shows that nothing up to them is gone.",
    .example = "paddock audit head --output heads.jsonl",
    .flags = output_flags,
    .run = run_head,
};

static void end_chains_before(AuditExport *export, size_t chain)
{
    for (; export->chain < chain; export->chain++)
        audit_line_add_head(export->text, export->heads->heads[export->chain], NULL);
}

/* Rows and chains that are newer than the heads are left out: nothing in the file signs them. */
static bool write_rows(AuditExport *export, GHashTable *places, Error *err)
{
    Paddock__SignedHead *const *heads = export->heads->heads;
    Paddock__AuditListRequest request = PADDOCK__AUDIT_LIST_REQUEST__INIT;
    g_auto(Pages) pages = {export->invocation, "audit_list", &request.base, PAGE_ROWS};
    while (export->chain < export->heads->n_heads) {
        const Paddock__AuditRow *row = NULL;
        if (!pages_next(&pages, &row, err))
            return false;
        if (!row)
            break;
        Paddock__SignedHead *const *head = g_hash_table_lookup(places, row->tenant);
        if (!head || head < heads + export->chain)
            continue;
        end_chains_before(export, (size_t)(head - heads) + (row->number > (*head)->rows));
        if (row->number > (*head)->rows)
            continue;
        audit_line_add_row(export->text, row);
        export->rows++;
        if (export->text->len < DRAIN_BYTES)
            continue;
        if (!drain(export, err))
            return false;
        progress_show("%" PRId64 " rows written", export->rows);
    }
    end_chains_before(export, export->heads->n_heads);
    return true;
}

static bool run_export(Invocation *invocation, Error *err)
{
    g_auto(AuditExport) export = {invocation, .text = g_string_new(NULL)};
    if (!start(&export, err))
        return false;
    const Paddock__AuditHeadsReply *heads = export.heads;
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    uint64_t signed_rows = 0;
    for (size_t i = 0; i < heads->n_heads; i++) {
        g_hash_table_insert(places, heads->heads[i]->tenant, &heads->heads[i]);
        signed_rows += (uint64_t)heads->heads[i]->rows;
    }
    audit_line_add_start(export.text, heads->public_key, heads->n_heads);
    if (!write_rows(&export, places, err) || !finish(&export, err))
        return false;

    /* The export of a damaged trail is evidence, so it is kept. */
    if ((uint64_t) export.rows != signed_rows)
        print_note("the heads count %" PRIu64 " rows, and there are %" PRId64
                   "; `paddock audit verify` names the fault",
                   signed_rows, export.rows);
    const char *path = flags_get(invocation->flags, "output", "-");
    if (!g_str_equal(path, "-") && !invocation->json)
        print_note("wrote %" PRId64 " rows of %zu chain%s to %s", export.rows, heads->n_heads,
                   heads->n_heads == 1 ? "" : "s", path);
    return true;
}

const Command command_audit_export = {
    .name = "audit export",
    .summary = "Write the audit chains and their signed heads as JSON Lines",
    .details = "`audit verify FILE` checks it with nothing but the public key.",
    .example = "paddock audit export --output audit.jsonl",
    .flags = output_flags,
    .run = run_export,
};
