#include "client/cli/saved_heads.h"

#include <inttypes.h>

#include "client/cli/audit_line.h"

typedef struct {
    Arena *arena;
    const char *only;
    SavedHeads *saved;
    bool has_key;
    int64_t heads, promised; /* by the first line of an export */
} Reading;

static bool take_line(Reading *reading, const AuditLine *line, Error *err)
{
    SavedHeads *saved = reading->saved;
    if (line->kind == AUDIT_LINE_FAULTY)
        return error_set(err, ERROR_INVALID, "%s", line->fault.message);
    if (line->has_key && reading->has_key && !key_equal(&line->public_key, &saved->public_key))
        return error_set(err, ERROR_INVALID, "it names another key than the lines above");
    if (line->has_key)
        saved->public_key = line->public_key;
    reading->has_key |= line->has_key;
    reading->promised += line->kind == AUDIT_LINE_START ? line->chains : 0;
    reading->promised = MIN(reading->promised, INT32_MAX);
    if (line->kind != AUDIT_LINE_HEAD)
        return true;

    reading->heads++;
    if (reading->only && !g_str_equal(reading->only, line->chain))
        return true;
    if (!reading->has_key)
        return error_set(err, ERROR_INVALID, "no public key is named on it or above it");
    if (!audit_head_is_signed(&line->head, line->chain, &saved->public_key))
        return error_set(err, ERROR_INVALID, "this head has been changed since it was signed");
    SavedHead *head = arena_array(reading->arena, SavedHead, 1);
    *head = (SavedHead){arena_strdup(reading->arena, line->chain), line->head};
    message_append(reading->arena, saved, heads, head);
    return true;
}

bool saved_heads_read(Arena *arena, const char *path, const char *only, SavedHeads *ret_saved,
                      Error *err)
{
    g_auto(AuditReader) reader = {0};
    if (!audit_reader_open(&reader, path, err))
        return false;
    *ret_saved = (SavedHeads){reader.name};
    Reading reading = {arena, only, ret_saved};
    for (;;) {
        if (!audit_reader_next(&reader, err))
            return false;
        if (reader.line.kind == AUDIT_LINE_END)
            break;
        if (!take_line(&reading, &reader.line, err))
            return error_prefix(err, "%s: line %" PRId64, reader.name, reader.line_number);
    }
    if (reading.heads < reading.promised)
        return error_set(err, ERROR_INVALID,
                         "%s has %" PRId64 " of its %" PRId64 " heads: it has been cut",
                         reader.name, reading.heads, reading.promised);
    return ret_saved->n_heads > 0 ||
           error_set(err, ERROR_INVALID,
                     "%s has no head%s%s; give what `paddock audit head` or `audit export` wrote",
                     reader.name, only ? " of " : "", only ?: "");
}
