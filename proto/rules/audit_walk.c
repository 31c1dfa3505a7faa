#include "proto/rules/audit_walk.h"

#include <inttypes.h>

bool audit_walk_fail(AuditWalk *walk, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    if (!*walk->fault) {
        /* It may quote a row, and be cut within a character. */
        const char *end = NULL;
        g_utf8_validate_len(text, MIN(strlen(text), sizeof walk->fault - 1), &end);
        g_strlcpy(walk->fault, text, (size_t)(end - text) + 1);
    }
    return false;
}

static bool check_earlier(AuditWalk *walk)
{
    for (size_t i = 0; i < walk->earlier_count; i++)
        if (walk->earlier[i].number == walk->walked.number &&
            !key_equal(&walk->earlier[i].hash, &walk->walked.hash))
            return audit_walk_fail(walk,
                                   "row %" PRId64 " is not the one that was signed earlier: the "
                                   "chain has been rewritten at or before it",
                                   walk->walked.number);
    return true;
}

bool audit_walk_row(AuditWalk *walk, int64_t number, const AuditEntry *entry, const Key *hash)
{
    int64_t expected = walk->walked.number + 1;
    if (*walk->fault)
        return false;
    if (number > expected)
        return audit_walk_fail(walk, "row %" PRId64 " is missing, or out of its place", expected);
    if (number < expected)
        return audit_walk_fail(walk, "row %" PRId64 " is out of its place", number);
    audit_head_advance(&walk->walked, walk->chain, entry);
    if (!key_equal(&walk->walked.hash, hash))
        return audit_walk_fail(
            walk, "row %" PRId64 " has been changed, or does not follow the row before it", number);
    return check_earlier(walk);
}

bool audit_walk_end(AuditWalk *walk, const AuditHead *head)
{
    int64_t last = walk->walked.number;
    if (last < head->number)
        return audit_walk_fail(walk, "row %" PRId64 " is missing", last + 1);
    for (const AuditHead *old = walk->earlier; old < walk->earlier + walk->earlier_count; old++)
        if (last < old->number)
            return audit_walk_fail(walk,
                                   "row %" PRId64 " is missing: the chain had %" PRId64
                                   " rows, and has been cut",
                                   last + 1, old->number);
    if (!audit_head_is_signed(head, walk->chain, walk->public_key))
        return audit_walk_fail(walk, "the head is missing, or the broker did not sign it");
    if (last > head->number)
        return audit_walk_fail(walk, "row %" PRId64 " is not under the signed head",
                               head->number + 1);
    if (!key_equal(&walk->walked.hash, &head->hash))
        return audit_walk_fail(walk,
                               "the rows do not lead to the signed head: they have been rewritten");
    return !*walk->fault;
}
