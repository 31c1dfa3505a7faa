#include "client/cli/export_check.h"

#include <inttypes.h>

#include "client/cli/audit_line.h"
#include "client/cli/progress.h"
#include "proto/rules/audit_walk.h"

enum {
    PROGRESS_LINES = 1 << 16
};

typedef struct {
    AuditWalk walk;
    int64_t fault_line;
    const char *expected_by; /* why it must be in the file */
    bool is_seen, has_ended;
} Chain;

typedef struct {
    Arena *arena;
    const ExportTrust *trust;
    ExportVerdict *verdict;
    AuditReader reader;
    GHashTable *by_name;
    GPtrArray *known, *seen; /* of chains: all of them, and those in the file, in its order */
    Chain *open;             /* whose head is still to come */
    Error stray;             /* a faulty line between chains, which may be the next one's first */
    int64_t stray_line;
} Check;

static void check_clear(Check *check)
{
    audit_reader_clear(&check->reader);
    g_hash_table_unref(check->by_name);
    g_ptr_array_unref(check->known);
    g_ptr_array_unref(check->seen);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Check, check_clear)

static Chain *chain_named(Check *check, const char *name)
{
    Chain *chain = g_hash_table_lookup(check->by_name, name);
    if (chain)
        return chain;
    chain = arena_array(check->arena, Chain, 1);
    chain->walk.chain = arena_strdup(check->arena, name);
    chain->walk.public_key = check->trust->public_key;
    g_hash_table_insert(check->by_name, (char *)chain->walk.chain, chain);
    g_ptr_array_add(check->known, chain);
    return chain;
}

static void expect_saved_heads(Check *check)
{
    const SavedHeads *saved = check->trust->saved;
    for (size_t i = 0; i < saved->n_heads; i++)
        chain_named(check, saved->heads[i]->chain)->walk.earlier_count++;
    for (size_t i = 0; i < saved->n_heads; i++) {
        Chain *chain = chain_named(check, saved->heads[i]->chain);
        if (!chain->walk.earlier) {
            chain->walk.earlier = arena_array(check->arena, AuditHead, chain->walk.earlier_count);
            chain->walk.earlier_count = 0;
        }
        ((AuditHead *)chain->walk.earlier)[chain->walk.earlier_count++] = saved->heads[i]->head;
        chain->expected_by = "a head of it was saved earlier";
    }
}

/* After anything that may have given the chain its first fault. */
static void note_line(const Check *check, Chain *chain)
{
    if (*chain->walk.fault && !chain->fault_line)
        chain->fault_line = check->reader.line_number;
}

static void fail_line(Chain *chain, int64_t line, const char *why)
{
    audit_walk_fail(&chain->walk, "row %" PRId64 " or the head should be here, but %s",
                    chain->walk.walked.number + 1, why);
    chain->fault_line = chain->fault_line ?: line;
}

static void on_faulty(Check *check, const char *why)
{
    if (check->open)
        fail_line(check->open, check->reader.line_number, why);
    else if (!check->stray_line) {
        check->stray_line = check->reader.line_number;
        error_write(&check->stray, ERROR_INVALID, "%s", why);
    }
}

static void blame_file_for_stray(Check *check)
{
    if (check->stray_line && check->verdict->fault.code == ERROR_NONE)
        error_write(&check->verdict->fault, ERROR_INVALID, "line %" PRId64 " is of no chain: %s",
                    check->stray_line, check->stray.message);
    check->stray_line = 0;
}

/* The chain that is to take this row or head; NULL if the line can only be reported. */
static Chain *enter(Check *check, const AuditLine *line)
{
    Chain *open = check->open;
    if (open && g_str_equal(open->walk.chain, line->chain))
        return open;
    bool is_row = line->kind == AUDIT_LINE_ROW;
    if (open) {
        fail_line(open, check->reader.line_number, "the line names another chain");
        /* One row with the wrong name should not make up a chain, nor break a sound one. */
        if (is_row && line->head.number != 1)
            return NULL;
    }

    Chain *chain = chain_named(check, line->chain);
    if (check->stray_line && line->head.number > is_row)
        fail_line(chain, check->stray_line, check->stray.message);
    if (check->stray_line && chain->fault_line == check->stray_line)
        check->stray_line = 0;
    blame_file_for_stray(check);
    if (!chain->is_seen)
        g_ptr_array_add(check->seen, chain);
    chain->is_seen = true;
    if (!chain->has_ended)
        return check->open = chain;
    if (is_row)
        audit_walk_fail(&chain->walk, "row %" PRId64 " comes after the chain's head",
                        line->head.number);
    else
        audit_walk_fail(&chain->walk, "the chain has a second head");
    note_line(check, chain);
    return NULL;
}

static void on_row(Check *check, const AuditLine *line)
{
    Chain *chain = enter(check, line);
    if (!chain)
        return;
    if (!audit_walk_row(&chain->walk, line->head.number, &line->entry, &line->head.hash))
        note_line(check, chain);
    else if (!*line->chain && g_str_equal(line->entry.action, "tenant.create"))
        chain_named(check, line->entry.subject)->expected_by =
            "the operator's chain says that the tenant was created";
}

static void on_head(Check *check, const AuditLine *line)
{
    if (line->has_key) {
        on_faulty(check, "it has the unknown field \"public_key\"");
        return;
    }
    Chain *chain = enter(check, line);
    if (!chain)
        return;
    audit_walk_end(&chain->walk, &line->head);
    note_line(check, chain);
    chain->has_ended = true;
    check->open = NULL;
}

static bool read_start(Check *check, Error *err)
{
    const AuditLine *line = &check->reader.line;
    const char *name = check->reader.name;
    if (!audit_reader_next(&check->reader, err))
        return false;
    if (line->kind == AUDIT_LINE_END)
        return error_set(err, ERROR_INVALID, "%s is empty; `paddock audit export` makes one", name);
    if (line->kind == AUDIT_LINE_HEAD && line->has_key)
        return error_set(err, ERROR_INVALID, "%s has only heads; give it to --against", name);
    if (line->kind != AUDIT_LINE_START)
        return error_set(
            err, ERROR_INVALID, "%s: line %" PRId64 " is not the first line of an audit export: %s",
            name, check->reader.line_number,
            line->kind == AUDIT_LINE_FAULTY ? line->fault.message : "it does not name the format");
    return key_equal(&line->public_key, check->trust->public_key) ||
           error_set(err, ERROR_INVALID,
                     "%s: line %" PRId64
                     " names the key %s..., and not the trusted %s...: the file "
                     "has been changed, or is another installation's",
                     name, check->reader.line_number, key_id(&line->public_key).text,
                     key_id(check->trust->public_key).text);
}

static bool read_chains(Check *check, Error *err)
{
    const AuditLine *line = &check->reader.line;
    while (audit_reader_next(&check->reader, err)) {
        if (line->kind == AUDIT_LINE_END)
            return true;
        if (line->kind == AUDIT_LINE_ROW)
            on_row(check, line);
        else if (line->kind == AUDIT_LINE_HEAD)
            on_head(check, line);
        else
            on_faulty(check, line->kind == AUDIT_LINE_FAULTY ? line->fault.message
                                                             : "it is neither a row nor a head");
        if (check->reader.line_number % PROGRESS_LINES == 0)
            progress_show("%" PRId64 " lines checked", check->reader.line_number);
    }
    return false;
}

static void report(Check *check, const Chain *chain)
{
    const AuditWalk *walk = &chain->walk;
    if (check->trust->only && !g_str_equal(check->trust->only, walk->chain))
        return;
    Arena *arena = check->arena;
    Paddock__AuditChain *shown = message_new(arena, audit_chain);
    shown->tenant = (char *)walk->chain;
    shown->rows = walk->walked.number;
    if (!chain->is_seen)
        shown->fault = arena_printf(arena, "the chain is not in the file, though %s",
                                    chain->expected_by ?: "--tenant names it");
    else if (*walk->fault)
        shown->fault = arena_printf(arena, "line %" PRId64 ": %s", chain->fault_line, walk->fault);
    else
        shown->head = audit_hex(arena, &walk->walked.hash, KEY_BYTES);
    message_append(arena, check->verdict->reply, chains, shown);
}

static void conclude(Check *check, int64_t promised)
{
    ExportVerdict *verdict = check->verdict;
    if (check->open)
        fail_line(check->open, check->reader.line_number + 1, "the file ends: it has been cut");
    blame_file_for_stray(check);
    if (verdict->fault.code == ERROR_NONE && (check->seen->len != promised || promised == 0))
        error_write(&verdict->fault, ERROR_INVALID,
                    "its first line counts %" PRId64 " chains, and it has %u", promised,
                    check->seen->len);
    if (check->trust->only) {
        chain_named(check, check->trust->only);
        verdict->fault.code = ERROR_NONE;
    }

    for (guint i = 0; i < check->seen->len; i++)
        report(check, check->seen->pdata[i]);
    for (guint i = 0; i < check->known->len; i++)
        if (!((Chain *)check->known->pdata[i])->is_seen)
            report(check, check->known->pdata[i]);
    verdict->has_operator_chain = chain_named(check, "")->is_seen;
}

bool export_check(Arena *arena, const char *path, const ExportTrust *trust,
                  ExportVerdict *ret_verdict, Error *err)
{
    *ret_verdict = (ExportVerdict){message_new(arena, audit_verify_reply)};
    g_auto(Check) check = {arena,
                           trust,
                           ret_verdict,
                           .by_name = g_hash_table_new(g_str_hash, g_str_equal),
                           .known = g_ptr_array_new(),
                           .seen = g_ptr_array_new()};
    if (!audit_reader_open(&check.reader, path, err) || !read_start(&check, err))
        return false;
    int64_t promised = check.reader.line.chains;
    expect_saved_heads(&check);
    if (!read_chains(&check, err))
        return false;
    conclude(&check, promised);
    return true;
}
