#include "client/cli/job_file.h"

#include <string.h>

#include "client/cli/openai_batch.h"
#include "client/cli/progress.h"
#include "common/base/units.h"
#include "proto/rules/job_spec.h"
#include "proto/rules/names.h"

enum {
    JOBS_WITH_FIELD_LINES = 2000,
    MOST_SHAPES = 10000,
    MOST_TENANTS = 1 << 20
};

typedef struct {
    JobFile *file;
    Arena *arena;
    const char *route; /* of an OpenAI Batch file */
    Paddock__Size *output_limit;
    GHashTable *tenant_numbers, *shapes;
    bool has_unnamed_tenant;
    Error failure; /* that is no one job's fault; the rest of the file is then passed over */
} Reading;

static Paddock__File *hollow(Arena *arena, Paddock__File *file)
{
    if (!file || file->content.len == 0)
        return file;
    Paddock__File *copy = arena_copy(arena, file, sizeof *file);
    copy->content.len = 1;
    return copy;
}

/* Large contents leave the spec on its way to the broker, so their size is no fault. */
static bool check_without_contents(Inputs *inputs, Arena *arena, const Paddock__JobSpec *spec,
                                   Error *err)
{
    Paddock__JobSpec copy = *spec;
    copy.stdin = hollow(arena, spec->stdin);
    copy.files = arena_array(arena, Paddock__JobSpec__FilesEntry *, spec->n_files);
    for (size_t i = 0; i < spec->n_files; i++) {
        copy.files[i] = arena_copy(arena, spec->files[i], sizeof *spec->files[i]);
        copy.files[i]->value = hollow(arena, spec->files[i]->value);
    }
    inputs_add_names(inputs, arena, &copy);
    return job_spec_check(&copy, err);
}

static bool names_what_is_stored(const Paddock__JobSpec *spec)
{
    const Paddock__File *file = NULL;
    for (size_t i = 0; (file = job_spec_input(spec, i)); i++)
        if (*file->blob)
            return true;
    return *spec->key || *spec->id;
}

/* Jobs of one shape differ only in what the tenant's settings, but for rules, have no say in. */
static bool is_typical(Reading *reading, Arena *arena, const Paddock__JobSpec *spec)
{
    if (names_what_is_stored(spec))
        return false;
    Paddock__JobSpec *shape = job_spec_brief(arena, spec);
    if (spec->request)
        shape->request->route = spec->request->route;
    shape->user = shape->custom_id = shape->workspace = "";
    shape->n_labels = shape->n_after = 0;
    shape->priority = 0;
    shape->run_at = NULL;
    shape->concurrency = NULL;
    Bytes packed = message_pack(arena, &shape->base);
    Uuid hash = uuid_derive(NULL, packed.data, packed.len);
    if (g_hash_table_contains(reading->shapes, &hash))
        return true;
    if (g_hash_table_size(reading->shapes) < MOST_SHAPES)
        g_hash_table_add(reading->shapes, arena_copy(reading->arena, &hash, sizeof hash));
    return false;
}

static uint32_t number_tenant(Reading *reading, const char *name)
{
    reading->has_unnamed_tenant |= !*name;
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(reading->tenant_numbers, name));
    if (number > 0 || !*name)
        return number;
    GPtrArray *tenants = reading->file->tenants;
    char *kept = arena_strdup(reading->arena, name);
    g_hash_table_insert(reading->tenant_numbers, kept, GUINT_TO_POINTER(tenants->len));
    g_ptr_array_add(tenants, kept);
    return tenants->len - 1;
}

JobAlias job_file_alias(NameKind kind, const char *name, uint32_t index)
{
    Error ignored;
    Uuid hash;
    if (kind != NAME_ID || !uuid_from_text(name, &hash, &ignored))
        hash = uuid_derive(NULL, name, strlen(name));
    else
        hash = uuid_derive(NULL, hash.bytes, sizeof hash.bytes);
    JobAlias alias = {.index = index};
    memcpy(alias.hash, hash.bytes, sizeof alias.hash);
    alias.hash[0] = (uint8_t)kind;
    return alias;
}

static void add_alias(JobFile *file, NameKind kind, const char *name)
{
    if (*name) {
        JobAlias alias = job_file_alias(kind, name, file->entries->len);
        g_array_append_val(file->aliases, alias);
    }
}

static bool add_job(Reading *reading, Arena *arena, const Paddock__JobSpec *spec, int line,
                    Error *err)
{
    JobFile *file = reading->file;
    if (file->entries->len == INT32_MAX || file->tenants->len == MOST_TENANTS)
        return error_set(err, ERROR_LIMIT, "%s has too many jobs or tenants; split it",
                         file->source.name);
    if (!spool_put(file->specs, file->entries->len, &spec->base, err))
        return false;
    add_alias(file, NAME_KEY, spec->key);
    add_alias(file, NAME_ID, spec->id);
    add_alias(file, NAME_CUSTOM_ID, file->is_openai ? spec->custom_id : "");
    JobEntry entry = {line, number_tenant(reading, spec->tenant),
                      (is_typical(reading, arena, spec) ? MARK_TYPICAL : 0) |
                          (spec->n_after > 0 || *spec->workspace ? MARK_CHILD : 0)};
    g_array_append_val(file->entries, entry);
    progress_show("%u jobs read", file->entries->len);
    return true;
}

static bool make_spec(const Reading *reading, Arena *arena, json_object *tree,
                      Paddock__JobSpec **ret_spec, Error *err)
{
    if (reading->route
            ? !openai_batch_read(arena, tree, reading->route, ret_spec, err)
            : !mapping_from_json(arena, &paddock__job_spec__descriptor, tree, ret_spec, err))
        return false;
    Paddock__JobSpec *spec = *ret_spec;
    if (reading->output_limit) {
        spec->limits = spec->limits ?: message_new(arena, limits);
        spec->limits->output = spec->limits->output ?: reading->output_limit;
    }
    return check_without_contents(reading->file->inputs, arena, spec, err);
}

static void on_document(json_object *tree, DocumentLines *taken, void *context)
{
    Reading *reading = context;
    MessageFile *source = &reading->file->source;
    g_autoptr(DocumentLines) lines = taken;
    if (reading->failure.code != ERROR_NONE)
        return;

    Error fault;
    g_autoptr(Arena) arena = arena_new();
    Paddock__JobSpec *spec = NULL;
    if (!reading->route && reading->file->entries->len == 0 && openai_batch_is_line(tree))
        error_write(
            &reading->failure, ERROR_INVALID,
            "%s is an OpenAI Batch file; name the route to send it to, as in --route openai",
            source->name);
    else if (!make_spec(reading, arena, tree, &spec, &fault))
        message_file_fault_at(source, document_line(lines, fault.message), fault.message);
    else if (add_job(reading, arena, spec, document_line(lines, ""), &reading->failure) &&
             source->lines->len < JOBS_WITH_FIELD_LINES)
        g_ptr_array_add(source->lines, g_steal_pointer(&lines));
}

static void on_fault(int line, const Error *fault, void *context)
{
    message_file_fault_at(&((Reading *)context)->file->source, line, fault->message);
}

static bool find_own_tenant(Reading *reading, Invocation *invocation, Error *err)
{
    if (!reading->has_unnamed_tenant || reading->file->tenants->len == 1 ||
        reading->file->source.fault_count > 0)
        return true;
    const char *name = invocation->tenant;
    Paddock__WhoamiReply *self = NULL;
    if (!name && !invocation_ask(invocation, "whoami", &self, err))
        return false;
    if (!name)
        name = *self->token->tenant ? self->token->tenant : DEFAULT_TENANT;
    reading->file->own_tenant =
        GPOINTER_TO_UINT(g_hash_table_lookup(reading->tenant_numbers, name));
    return true;
}

static bool read_flags(Reading *reading, Invocation *invocation, Error *err)
{
    int64_t bytes = 0;
    if (invocation_has(invocation, "output-limit")) {
        if (!size_parse(invocation_text(invocation, "output-limit"), &bytes, err))
            return error_prefix(err, "--output-limit") || invocation_misused(invocation);
        reading->output_limit = message_size(invocation->arena, bytes);
    }
    reading->route = flags_get(invocation->flags, "route", NULL);
    reading->file->is_openai = reading->route != NULL;
    if (reading->route && !name_check(reading->route, err))
        return error_prefix(err, "--route") || invocation_misused(invocation);
    return inputs_find(invocation, &reading->file->inputs, err);
}

bool job_file_read(JobFile *file, Invocation *invocation, Error *err)
{
    *file = (JobFile){.specs = spool_new(&paddock__job_spec__descriptor),
                      .entries = g_array_new(false, false, sizeof(JobEntry)),
                      .aliases = g_array_new(false, false, sizeof(JobAlias)),
                      .tenants = g_ptr_array_new(),
                      .order = g_array_new(false, false, sizeof(uint32_t))};
    g_ptr_array_add(file->tenants, "");
    g_autoptr(GHashTable) tenant_numbers = g_hash_table_new(text_table_hash, g_str_equal);
    g_autoptr(GHashTable) shapes = g_hash_table_new(uuid_table_hash, uuid_table_equal);
    Reading reading = {file, invocation->arena, .tenant_numbers = tenant_numbers, .shapes = shapes};
    if (!read_flags(&reading, invocation, err) ||
        !message_file_scan(&file->source, invocation->words[0],
                           &(DocumentSink){on_document, on_fault, &reading}, err))
        return false;
    *err = reading.failure;
    return err->code == ERROR_NONE && find_own_tenant(&reading, invocation, err);
}

void job_file_clear(JobFile *file)
{
    message_file_clear(&file->source);
    g_clear_pointer(&file->inputs, inputs_free);
    g_clear_pointer(&file->specs, spool_free);
    g_clear_pointer(&file->entries, g_array_unref);
    g_clear_pointer(&file->aliases, g_array_unref);
    g_clear_pointer(&file->tenants, g_ptr_array_unref);
    g_clear_pointer(&file->order, g_array_unref);
}

uint32_t job_file_tenant(const JobFile *file, uint32_t index)
{
    return job_file_entry(file, index)->tenant ?: file->own_tenant;
}

void job_file_fault(JobFile *file, uint32_t index, const char *text)
{
    if (index < file->source.lines->len)
        message_file_fault(&file->source, index, text);
    else
        message_file_fault_at(&file->source, job_file_entry(file, index)->line, text);
}
