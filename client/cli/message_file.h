/* A file whose documents are all messages of one type, with the faults found in it. */
#pragma once

#include "client/cli/invocation.h"
#include "proto/mapping/document.h"

/* A file to read, where the path "-" is standard input. */
typedef FILE InputStream;
const char *input_stream_name(const char *path);
MUST_CHECK bool input_stream_open(const char *path, InputStream **ret_stream, Error *err);
void input_stream_close(InputStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(InputStream, input_stream_close)

typedef struct {
    const char *name; /* as faults call it */
    GPtrArray *messages;
    GPtrArray *lines; /* of DocumentLines, one for each message */
    GArray *faults;   /* the first thousand */
    guint fault_count;
} MessageFile;

/* "-" is standard input. Fails only if it cannot be read; a faulty document is left out. */
MUST_CHECK bool message_file_read(MessageFile *file, Arena *arena, const char *path,
                                  const ProtobufCMessageDescriptor *type, Error *err);
/* The same for a format that is no message: the sink gets the documents and their faults. */
MUST_CHECK bool message_file_scan(MessageFile *file, const char *path, const DocumentSink *sink,
                                  Error *err);
/* The same for a format that has no documents: the caller reads it, and adds faults by line. */
MUST_CHECK bool message_file_open(MessageFile *file, const char *path, InputStream **ret_stream,
                                  Error *err);
void message_file_clear(MessageFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MessageFile, message_file_clear)

/* Adds a fault of one message. If the text starts with a field's path, it gets that line. */
void message_file_fault(MessageFile *file, size_t index, const char *text);
void message_file_fault_at(MessageFile *file, int line, const char *text);

/* True if there is no fault. Otherwise prints each, by line; the error counts them. */
MUST_CHECK bool message_file_report(MessageFile *file, const char *consequence, Error *err);
