#include "worker/attempt/manifest.h"

#include "proto/rules/bounds.h"
#include "proto/rules/job_spec.h"

G_STATIC_ASSERT(PATH_BYTES <= ENTRY_PATH_MAX);
G_STATIC_ASSERT(TAG_BYTES + 1 + PATH_BYTES <= INPUT_PATH_MAX);

#define CORRECTIONS "corrections.md"
#define CORRECTIONS_VARIABLE "PADDOCK_CORRECTIONS"

/* A parent with the name of the corrections has its folder under its id, even if there are none. */
static char *input_path(Arena *arena, const Paddock__JobSpec *spec, const char *path)
{
    const Paddock__Lineage *lineage = spec->lineage;
    if (lineage && g_str_has_prefix(path, CORRECTIONS "/"))
        for (size_t i = 0; i < MIN(spec->n_after, lineage->n_parents); i++)
            if (g_str_equal(spec->after[i], CORRECTIONS))
                return arena_printf(arena, "%s%s", lineage->parents[i], strchr(path, '/'));
    return arena_strdup(arena, path);
}

static ManifestEntry corrections_entry(Arena *arena, const char *text)
{
    Paddock__File *file = message_new(arena, file);
    file->content = (Bytes){strlen(text), (uint8_t *)arena_strdup(arena, text)};
    return (ManifestEntry){ENTRY_INPUT, CORRECTIONS, file};
}

Manifest manifest_make(Arena *arena, const Paddock__JobSpec *spec, const Paddock__Lease *lease)
{
    ManifestEntry *inputs = arena_array(arena, ManifestEntry, lease->n_inputs + 1);
    for (size_t i = 0; i < lease->n_inputs; i++) {
        const Paddock__File *file = lease->inputs[i]->value;
        inputs[i] =
            (ManifestEntry){ENTRY_INPUT, input_path(arena, spec, lease->inputs[i]->key),
                            file ? message_copy(arena, &file->base) : message_new(arena, file)};
    }
    Manifest manifest = {
        spec, inputs, lease->n_inputs, {.file_count = spec->n_files}, *lease->corrections != '\0'};
    if (manifest.has_corrections)
        inputs[manifest.input_count++] = corrections_entry(arena, lease->corrections);
    if (lease->start && lease->start->archive)
        manifest.filling = (Filling){message_copy(arena, &lease->start->archive->base),
                                     lease->start_has_files ? 0 : spec->n_files};
    return manifest;
}

char **manifest_add_variables(Arena *arena, const Manifest *manifest, char **variables)
{
    if (!manifest->has_corrections || g_environ_getenv(variables, CORRECTIONS_VARIABLE))
        return variables;
    guint count = g_strv_length(variables);
    char **longer = arena_array(arena, char *, count + 2);
    memcpy(longer, variables, count * sizeof *longer);
    longer[count] = CORRECTIONS_VARIABLE "=" SANDBOX_INPUTS "/" CORRECTIONS;
    return longer;
}

ManifestEntry manifest_entry(const Manifest *manifest, size_t index)
{
    if (index < manifest->input_count)
        return manifest->inputs[index];
    index -= manifest->input_count;
    const Paddock__JobSpec *spec = manifest->spec;
    size_t file_count = manifest->filling.file_count;
    if (index < file_count)
        return (ManifestEntry){ENTRY_FILE, spec->files[index]->key, spec->files[index]->value};
    return (ManifestEntry){ENTRY_STDIN, "",
                           job_spec_input(spec, spec->n_files + index - file_count)};
}

const char *manifest_entry_name(Arena *arena, const Manifest *manifest, size_t index)
{
    ManifestEntry entry = manifest_entry(manifest, index);
    if (entry.kind == ENTRY_INPUT)
        return arena_printf(arena, SANDBOX_INPUTS "/%s", entry.path);
    return entry.kind == ENTRY_STDIN ? "stdin" : entry.path;
}
