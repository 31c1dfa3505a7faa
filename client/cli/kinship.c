#include "client/cli/kinship.h"

#include <string.h>

#include "proto/rules/job_spec.h"

#define LEAVING                                                                                    \
    (UINT32_C(1) << 31) /* with an index on the stack: its parents have been seen to               \
                         */

static int by_name(const JobFile *file, const JobAlias *a, const JobAlias *b)
{
    return memcmp(a->hash, b->hash, sizeof a->hash)
               ?: (int)job_file_tenant(file, a->index) - (int)job_file_tenant(file, b->index);
}

static int by_name_and_index(const void *a, const void *b, void *file)
{
    return by_name(file, a, b)
               ?: (int)((const JobAlias *)a)->index - (int)((const JobAlias *)b)->index;
}

/* Gives the first job of the child's tenant that has the name. */
static bool find(const JobFile *file, NameKind kind, const char *name, uint32_t child,
                 uint32_t *ret_index)
{
    const JobAlias wanted = job_file_alias(kind, name, child);
    const JobAlias *aliases = (const JobAlias *)file->aliases->data;
    guint low = 0;
    for (guint high = file->aliases->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (by_name(file, &aliases[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == file->aliases->len || by_name(file, &aliases[low], &wanted) != 0)
        return false;
    *ret_index = aliases[low].index;
    return true;
}

static bool find_parent(const JobFile *file, uint32_t child, const char *name, uint32_t *ret_index)
{
    return find(file, NAME_KEY, name, child, ret_index) ||
           find(file, NAME_ID, name, child, ret_index);
}

bool kinship_has_parent(const JobFile *file, uint32_t child, const char *name)
{
    uint32_t parent = 0;
    return find_parent(file, child, name, &parent);
}

static Uuid digest(Paddock__JobSpec *spec)
{
    Error too_large; /* the only fault that is left; the spelling is put right before it is seen */
    (void)!job_spec_check(spec, &too_large);
    return job_spec_digest(spec, NULL);
}

static bool check_repeat(JobFile *file, const JobAlias *first, const JobAlias *again, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Paddock__JobSpec *earlier = NULL;
    Paddock__JobSpec *spec = NULL;
    if (!spool_get(file->specs, first->index, arena, &earlier, err) ||
        !spool_get(file->specs, again->index, arena, &spec, err))
        return false;
    const struct {
        const char *field, *value;
    } names[] = {[NAME_KEY] = {"key", spec->key},
                 [NAME_ID] = {"id", spec->id},
                 [NAME_CUSTOM_ID] = {"custom_id", spec->custom_id}};
    NameKind kind = first->hash[0];
    const Uuid digests[] = {digest(earlier), digest(spec)};
    if (kind != NAME_CUSTOM_ID && uuid_equal(&digests[0], &digests[1]))
        job_file_entry(file, again->index)->marks |= MARK_REPEAT;
    else
        job_file_fault(file, again->index,
                       arena_printf(arena,
                                    "%s: conflict: a different job has \"%.80s\", on line %d",
                                    names[kind].field, names[kind].value,
                                    job_file_entry(file, first->index)->line));
    return true;
}

static bool check_names(JobFile *file, Error *err)
{
    g_array_sort_with_data(file->aliases, by_name_and_index, file);
    const JobAlias *aliases = (const JobAlias *)file->aliases->data;
    for (guint first = 0, i = 1; i < file->aliases->len; i++)
        if (by_name(file, &aliases[first], &aliases[i]) != 0)
            first = i;
        else if (!check_repeat(file, &aliases[first], &aliases[i], err))
            return false;
    return true;
}

static void push_parent(JobFile *file, uint32_t child, const char *field, const char *name,
                        GArray *stack)
{
    uint32_t parent = 0;
    if (!find_parent(file, child, name, &parent)) {
        job_file_entry(file, child)->marks |= MARK_OUTER_PARENT;
    } else if (job_file_entry(file, parent)->marks & MARK_VISITING) {
        g_autofree char *fault = g_strdup_printf(
            "%s: \"%.80s\", on line %d, closes a cycle, so none of its jobs could ever run", field,
            name, job_file_entry(file, parent)->line);
        job_file_fault(file, child, fault);
    } else {
        g_array_append_val(stack, parent);
    }
}

static bool push_parents(JobFile *file, uint32_t child, GArray *stack, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Paddock__JobSpec *spec = NULL;
    if (!spool_get(file->specs, child, arena, &spec, err))
        return false;
    if (*spec->workspace)
        push_parent(file, child, "workspace", spec->workspace, stack);
    for (size_t i = spec->n_after; i-- > 0;)
        push_parent(file, child, "after", spec->after[i], stack);
    return true;
}

/* Depth first, with a stack of its own: a chain may be as long as the file. */
static bool add_with_ancestors(JobFile *file, uint32_t root, GArray *stack, Error *err)
{
    for (g_array_append_val(stack, root); stack->len > 0;) {
        uint32_t *top = &g_array_index(stack, uint32_t, stack->len - 1);
        uint32_t index = *top & ~LEAVING;
        JobEntry *entry = job_file_entry(file, index);
        if (*top & LEAVING) {
            entry->marks ^= MARK_VISITING | MARK_VISITED;
            g_array_append_val(file->order, index);
        }
        if (entry->marks & MARK_VISITED) {
            g_array_set_size(stack, stack->len - 1);
            continue;
        }
        *top |= LEAVING;
        entry->marks |= MARK_VISITING;
        if ((entry->marks & MARK_CHILD) && !push_parents(file, index, stack, err))
            return false;
    }
    return true;
}

bool kinship_trace(JobFile *file, Error *err)
{
    if (!check_names(file, err))
        return false;
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < file->entries->len; i++)
        if (!add_with_ancestors(file, i, stack, err))
            return false;
    return true;
}
