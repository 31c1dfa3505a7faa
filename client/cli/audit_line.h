/*
 * The lines of an audit export and of a file of heads; docs/audit.md has the format. An export has
 * millions, so they are read and written without a tree.
 */
#pragma once

#include "client/cli/message_file.h"
#include "proto/rules/audit.h"

#define AUDIT_FORMAT "paddock-audit"
enum {
    AUDIT_FORMAT_VERSION = 1
};

/* Each adds one line. `public_key` is NULL for a head within an export. */
void audit_line_add_start(GString *out, const char *public_key, size_t chains);
void audit_line_add_row(GString *out, const Paddock__AuditRow *row);
void audit_line_add_head(GString *out, const Paddock__SignedHead *head, const char *public_key);

typedef enum {
    AUDIT_LINE_END, /* of the file */
    AUDIT_LINE_FAULTY,
    AUDIT_LINE_START,
    AUDIT_LINE_ROW,
    AUDIT_LINE_HEAD,
    AUDIT_LINE_KEY,
} AuditLineKind;

/* Its texts last until the next line is read. */
typedef struct {
    AuditLineKind kind;
    Error fault; /* if it is faulty */
    const char *chain;
    bool has_key;
    Key public_key;
    int64_t chains;   /* of a start */
    AuditEntry entry; /* of a row */
    Money amount;
    AuditHead head; /* a row has no signature */
} AuditLine;

typedef struct {
    const char *name;
    int64_t line_number;
    AuditLine line;

    InputStream *stream;
    char *buffer;
    size_t start, end;
    GPtrArray *decoded; /* the line's texts that had escapes */
    char minute[sizeof "2027-01-05T09:00:"];
    int64_t minute_us;
} AuditReader;

/* "-" is standard input. */
MUST_CHECK bool audit_reader_open(AuditReader *reader, const char *path, Error *err);
void audit_reader_clear(AuditReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AuditReader, audit_reader_clear)

/* Fills `line`, past any blank ones. Fails only if the file cannot be read. */
MUST_CHECK bool audit_reader_next(AuditReader *reader, Error *err);
