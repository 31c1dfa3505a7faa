#include "client/cli/message_file.h"

#include "client/cli/print.h"

enum {
    FAULTS_KEPT = 1000
};

typedef struct {
    int line;
    char *text;
} Fault;

typedef struct {
    MessageFile *file;
    Arena *arena;
    const ProtobufCMessageDescriptor *type;
} Reading;

void message_file_fault_at(MessageFile *file, int line, const char *text)
{
    if (file->fault_count++ >= FAULTS_KEPT)
        return;
    Fault fault = {line, g_strdup(text)};
    g_array_append_val(file->faults, fault);
}

static void on_fault(int line, const Error *fault, void *context)
{
    message_file_fault_at(((Reading *)context)->file, line, fault->message);
}

static void on_document(json_object *tree, DocumentLines *lines, void *context)
{
    const Reading *reading = context;
    Error err;
    void *message = NULL;
    if (mapping_from_json(reading->arena, reading->type, tree, &message, &err)) {
        g_ptr_array_add(reading->file->messages, message);
        g_ptr_array_add(reading->file->lines, lines);
    } else {
        message_file_fault_at(reading->file, document_line(lines, err.message), err.message);
        document_lines_free(lines);
    }
}

const char *input_stream_name(const char *path)
{
    return g_str_equal(path, "-") ? "standard input" : path;
}

bool input_stream_open(const char *path, InputStream **ret_stream, Error *err)
{
    *ret_stream = g_str_equal(path, "-") ? stdin : fopen(path, "re");
    return *ret_stream || error_errno(err, "cannot read %s", path);
}

void input_stream_close(InputStream *stream)
{
    if (stream != stdin)
        fclose(stream);
}

bool message_file_open(MessageFile *file, const char *path, InputStream **ret_stream, Error *err)
{
    if (!input_stream_open(path, ret_stream, err))
        return false;
    *file = (MessageFile){input_stream_name(path), g_ptr_array_new(),
                          g_ptr_array_new_with_free_func((GDestroyNotify)document_lines_free),
                          g_array_new(false, false, sizeof(Fault))};
    return true;
}

bool message_file_scan(MessageFile *file, const char *path, const DocumentSink *sink, Error *err)
{
    g_autoptr(InputStream) stream = NULL;
    return message_file_open(file, path, &stream, err) &&
           documents_read(stream, file->name, sink, err);
}

bool message_file_read(MessageFile *file, Arena *arena, const char *path,
                       const ProtobufCMessageDescriptor *type, Error *err)
{
    const DocumentSink sink = {on_document, on_fault, &(Reading){file, arena, type}};
    return message_file_scan(file, path, &sink, err);
}

void message_file_clear(MessageFile *file)
{
    if (!file->messages)
        return;
    for (guint i = 0; i < file->faults->len; i++)
        g_free(g_array_index(file->faults, Fault, i).text);
    g_array_unref(file->faults);
    g_ptr_array_unref(file->lines);
    g_clear_pointer(&file->messages, g_ptr_array_unref);
}

void message_file_fault(MessageFile *file, size_t index, const char *text)
{
    message_file_fault_at(file, document_line(file->lines->pdata[index], text), text);
}

static int by_line(const void *a, const void *b)
{
    return ((const Fault *)a)->line - ((const Fault *)b)->line;
}

bool message_file_report(MessageFile *file, const char *consequence, Error *err)
{
    guint count = file->fault_count;
    g_array_sort(file->faults, by_line);
    for (guint i = 0; i < file->faults->len; i++) {
        const Fault *fault = &g_array_index(file->faults, Fault, i);
        print_note("%s: line %d: %s", file->name, fault->line, fault->text);
    }
    if (count > FAULTS_KEPT)
        print_note("%s: %u more faults are not shown", file->name, count - FAULTS_KEPT);
    return count == 0 || error_set(err, ERROR_INVALID, "%s has %u fault%s; %s", file->name, count,
                                   count == 1 ? "" : "s", consequence);
}
