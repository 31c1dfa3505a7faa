/* paddock audit verify: of the broker's database, or of an export. */
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/audit_line.h"
#include "client/cli/command.h"
#include "client/cli/export_check.h"
#include "client/cli/table.h"

/* A file has no ledger rows, and "0" would say that the chain has none. */
static size_t print_chains(const Invocation *invocation, const Paddock__AuditVerifyReply *reply)
{
    static const Column columns[] = {
        {"TENANT", "/tenant", "(operator)"}, {"ROWS", "/rows"},
        {"LEDGER ROWS", "/ledger_rows"},     {"HEAD", "/head"},
        {"RESULT", "/fault", "ok"},          {NULL},
    };
    size_t broken = 0;
    g_autoptr(Table) table = table_new(columns, invocation->json);
    for (size_t i = 0; i < reply->n_chains; i++) {
        g_autoptr(json_object) tree = mapping_to_json(&reply->chains[i]->base);
        if (invocation->words[0])
            json_object_object_del(tree, "ledger_rows");
        table_add_tree(table, tree);
        broken += *reply->chains[i]->fault != '\0';
    }
    return broken;
}

static bool read_key_flag(const char *value, Key *ret_key, Error *err)
{
    if (audit_read_hex(value, ret_key, KEY_BYTES, err))
        return true;
    g_auto(AuditReader) reader = {0};
    if (!audit_reader_open(&reader, value, err) || !audit_reader_next(&reader, err))
        return error_prefix(err, "--key is neither %d hex digits nor a file", 2 * KEY_BYTES);
    if (reader.line.kind == AUDIT_LINE_START)
        return error_set(err, ERROR_INVALID,
                         "--key: %s is an export, whose own key proves nothing; give what "
                         "`paddock audit key` prints",
                         reader.name);
    *ret_key = reader.line.public_key;
    return (reader.line.kind != AUDIT_LINE_FAULTY && reader.line.has_key) ||
           error_set(err, ERROR_INVALID, "--key: %s does not hold what `paddock audit key` prints",
                     reader.name);
}

static bool ask_for_key(Invocation *invocation, Key *ret_key, Error *err)
{
    Paddock__AuditHeadsReply *reply = NULL;
    return invocation_ask(invocation, "audit_heads", &reply, err) &&
           audit_read_hex(reply->public_key, ret_key, KEY_BYTES, err);
}

static bool read_saved(Invocation *invocation, const char *only, SavedHeads *ret_saved, Error *err)
{
    const char *path = flags_get(invocation->flags, "against", NULL);
    return !path || saved_heads_read(invocation->arena, path, only, ret_saved, err);
}

static bool check_saved_key(const SavedHeads *saved, const Key *key, Error *err)
{
    return saved->n_heads == 0 || key_equal(&saved->public_key, key) ||
           error_set(err, ERROR_INVALID,
                     "%s was signed with the key %s..., and not with %s...: one of them is another "
                     "installation's, or forged",
                     saved->name, key_id(&saved->public_key).text, key_id(key).text);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat files[2];
    for (int i = 0; i < 2; i++) {
        const char *path = i ? a : b;
        if ((g_str_equal(path, "-") ? fstat(STDIN_FILENO, &files[i]) : stat(path, &files[i])) < 0)
            return false;
    }
    return files[0].st_dev == files[1].st_dev && files[0].st_ino == files[1].st_ino;
}

static bool choose_key(Invocation *invocation, const SavedHeads *saved, Key *key, Error *err)
{
    if (invocation_has(invocation, "key"))
        return check_saved_key(saved, key, err);
    if (saved->n_heads > 0) {
        *key = saved->public_key;
        return true;
    }
    if (invocation_has(invocation, "url"))
        return ask_for_key(invocation, key, err) ||
               error_prefix(err, "no --key, so asking a broker");
    return error_set(err, ERROR_INVALID,
                     "the key that a file carries proves nothing; have the operator run `paddock "
                     "audit key`, and give that with --key or PADDOCK_AUDIT_KEY") ||
           invocation_misused(invocation);
}

/* `key` is that of --key, if there is one. */
static bool verify_file(Invocation *invocation, Key *key, Error *err)
{
    const char *path = invocation->words[0];
    if (is_same_file(path, invocation_text(invocation, "against")))
        return error_set(err, ERROR_INVALID,
                         "a file cannot vouch for itself; --against takes one saved earlier") ||
               invocation_misused(invocation);
    SavedHeads saved = {0};
    const ExportTrust trust = {key, &saved, invocation->tenant};
    ExportVerdict verdict;
    if (!read_saved(invocation, trust.only, &saved, err) ||
        !choose_key(invocation, &saved, key, err) ||
        !export_check(invocation->arena, path, &trust, &verdict, err))
        return false;

    size_t broken = print_chains(invocation, verdict.reply);
    if (!verdict.has_operator_chain && !trust.only && !invocation->json)
        print_note("the operator's chain is not in this file, so it may not have every tenant");
    if (verdict.fault.code != ERROR_NONE)
        return error_set(err, ERROR_INVALID, "%s has been changed or cut: %s",
                         input_stream_name(path), verdict.fault.message);
    return broken == 0 ||
           error_set(err, ERROR_INVALID, "%zu of %zu audit chains are broken; do not rely on %s",
                     broken, verdict.reply->n_chains, input_stream_name(path));
}

/* NULL unless --tenant or the token narrows what the caller sees to one chain. */
static bool find_only_chain(Invocation *invocation, const char **ret_chain, Error *err)
{
    *ret_chain = invocation->tenant;
    if (*ret_chain || !invocation_has(invocation, "against"))
        return true;
    Paddock__WhoamiReply *reply = NULL;
    if (!invocation_ask(invocation, "whoami", &reply, err))
        return false;
    if (reply->token && *reply->token->tenant)
        *ret_chain = arena_strdup(invocation->arena, reply->token->tenant);
    return true;
}

/* The broker is what is being checked, so its word that nothing is missing is not enough. */
static void add_absent_chains(Arena *arena, const SavedHeads *saved,
                              Paddock__AuditVerifyReply *reply)
{
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < reply->n_chains; i++)
        g_hash_table_add(present, reply->chains[i]->tenant);
    for (size_t i = 0; i < saved->n_heads; i++) {
        if (!g_hash_table_add(present, (char *)saved->heads[i]->chain))
            continue;
        Paddock__AuditChain *chain = message_new(arena, audit_chain);
        chain->tenant = (char *)saved->heads[i]->chain;
        chain->fault = "the chain is absent, though a head of it was saved earlier";
        message_append(arena, reply, chains, chain);
    }
}

static bool verify_broker(Invocation *invocation, const Key *key, Error *err)
{
    Arena *arena = invocation->arena;
    const char *only = NULL;
    SavedHeads saved = {0};
    if (!find_only_chain(invocation, &only, err) || !read_saved(invocation, only, &saved, err))
        return false;
    Key brokers_key;
    bool has_key = invocation_has(invocation, "key");
    if ((has_key || saved.n_heads > 0) && (!ask_for_key(invocation, &brokers_key, err) ||
                                           !check_saved_key(&saved, &brokers_key, err)))
        return false;
    if (has_key && !key_equal(key, &brokers_key))
        return error_set(err, ERROR_INVALID,
                         "the broker signs with the key %s..., and not with the trusted %s...",
                         key_id(&brokers_key).text, key_id(key).text);

    Paddock__AuditVerifyRequest request = PADDOCK__AUDIT_VERIFY_REQUEST__INIT;
    for (size_t i = 0; i < saved.n_heads; i++)
        message_append(arena, &request, against,
                       audit_head_show(arena, &saved.heads[i]->head, saved.heads[i]->chain));
    Paddock__AuditVerifyReply *reply = NULL, all = PADDOCK__AUDIT_VERIFY_REPLY__INIT;
    if (!invocation_call(invocation, "audit_verify", &request.base, &reply, err))
        return false;
    for (size_t i = 0; i < reply->n_chains; i++)
        message_append(arena, &all, chains, reply->chains[i]);
    add_absent_chains(arena, &saved, &all);

    size_t broken = print_chains(invocation, &all);
    if (all.n_chains == 0 && !invocation->json)
        print_note("there are no chains");
    return broken == 0 ||
           error_set(err, ERROR_INTERNAL,
                     "%zu of %zu audit chains are broken; compare the database with a backup",
                     broken, all.n_chains);
}

static bool run_verify(Invocation *invocation, Error *err)
{
    Key key = {0};
    if (invocation_has(invocation, "key") &&
        !read_key_flag(invocation_text(invocation, "key"), &key, err))
        return invocation_misused(invocation);
    return invocation->words[0] ? verify_file(invocation, &key, err)
                                : verify_broker(invocation, &key, err);
}

const Command command_audit_verify = {
    .name = "audit verify",
    .arguments = "[FILE|-]",
    .summary = "Check that no audit or ledger row was changed or removed",
    .details =
        "Checks the database, or else FILE from `audit export`, which needs no broker. The key\n"
        "for FILE is that of --key, or else of --against, or else the broker's at PADDOCK_URL.\n"
        "Only --against shows that a chain was put back to an earlier state. Exits with 1 if\n"
        "there is a fault.",
    .example = "paddock audit verify audit.jsonl --key audit.key --against heads.jsonl",
    .flags =
        (const Flag[]){
            {"key", "HEX|FILE", "the public key, from `audit key`", "PADDOCK_AUDIT_KEY"},
            {"against", "FILE", "heads saved earlier, by `audit head` or `audit export`"},
            {NULL},
        },
    .most_words = 1,
    .run = run_verify,
};
