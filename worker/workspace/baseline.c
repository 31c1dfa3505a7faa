#include "worker/workspace/baseline.h"

/* A tree's node, and what malloc adds. */
#define ENTRY_OVERHEAD_BYTES 80

static int compare_paths(const void *a, const void *b, void *unused)
{
    (void)unused;
    return strcmp(a, b);
}

static Original *add(Baseline *baseline, const char *path, Original original)
{
    baseline->bytes += (int64_t)(strlen(path) + sizeof original) + ENTRY_OVERHEAD_BYTES;
    baseline->overflowed = baseline->bytes > BASELINE_BYTES;
    if (baseline->overflowed)
        return NULL;
    if (!baseline->originals)
        baseline->originals = g_tree_new_full(compare_paths, NULL, g_free, g_free);
    Original *added = g_memdup2(&original, sizeof original);
    g_tree_replace(baseline->originals, g_strdup(path), added);
    return added;
}

void baseline_clear(Baseline *baseline)
{
    g_clear_pointer(&baseline->originals, g_tree_unref);
}

Original *baseline_add_member(Baseline *baseline, const Member *member)
{
    if (member->kind == MEMBER_FOLDER)
        return NULL;
    if (member->kind == MEMBER_HARD_LINK) {
        const Original *target = baseline_find(baseline, member->target);
        return target ? add(baseline, member->path, *target) : NULL;
    }
    bool is_symlink = member->kind == MEMBER_SYMLINK;
    return add(baseline, member->path,
               (Original){is_symlink, is_symlink, member->mode,
                          is_symlink ? (int64_t)strlen(member->target) : member->size,
                          member->modified});
}

void baseline_add_file(Baseline *baseline, const char *path, const Paddock__File *file)
{
    g_autofree char *folder = g_strdup(path);
    for (char *slash; baseline->originals && (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        g_tree_remove(baseline->originals, folder);
    }
    add(baseline, path,
        (Original){.mode = file->executable ? 0755 : 0644,
                   .size = *file->blob ? file->size : (int64_t)file->content.len,
                   .file = file});
}

Original *baseline_find(const Baseline *baseline, const char *path)
{
    return baseline->originals ? g_tree_lookup(baseline->originals, path) : NULL;
}
