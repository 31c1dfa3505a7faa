#include "worker/workspace/comparison.h"

#include <sys/stat.h>

#include "worker/workspace/reading.h"
#include "worker/workspace/transfer.h"

typedef struct {
    Comparison *result;
    Porter *porter;
    Reading *reading;
    int64_t deadline_us;
    int64_t text_bytes;
} Comparer;

#define FOR_EACH_NODE(node, tree)                                                                  \
    for (GTreeNode * (node) = (tree) ? g_tree_node_first(tree) : NULL; (node);                     \
         (node) = g_tree_node_next(node))

static int compare_changes(const void *a, const void *b, void *unused)
{
    (void)unused;
    const Change *first = a, *second = b;
    return first->depth != second->depth ? first->depth - second->depth
                                         : strcmp(first->path, second->path);
}

static void change_free(void *pointer)
{
    g_autofree Change *change = pointer;
    g_free(change->path);
    g_bytes_unref(change->before);
    g_bytes_unref(change->after);
}

static Change change_at(const char *path)
{
    Change change = {(char *)path};
    for (; (path = strchr(path, '/')); path++)
        change.depth++;
    return change;
}

static Change *find_change(const Comparison *comparison, const char *path)
{
    Change wanted = change_at(path);
    return g_tree_lookup(comparison->changes, &wanted);
}

/* The deepest make room, so that a job's own work is not lost among its packages. */
static void note(Comparison *comparison, const char *path, int kind, int64_t size, bool is_binary)
{
    Change *change = g_new(Change, 1);
    *change = change_at(g_strdup(path));
    change->kind = kind;
    change->size = size;
    change->is_binary = is_binary;
    g_tree_replace(comparison->changes, change, change);
    if (g_tree_nnodes(comparison->changes) > CHANGES_LISTED) {
        g_tree_remove(comparison->changes, g_tree_node_key(g_tree_node_last(comparison->changes)));
        comparison->unlisted++;
    }
}

static bool may_differ(const Original *original, const ItemHeader *now)
{
    if (!original->file)
        return now->touched || now->modified_s != original->modified.tv_sec ||
               now->modified_ns != original->modified.tv_nsec;
    return now->touched || !comparison_needs_dates(original->file);
}

bool comparison_needs_dates(const Paddock__File *file)
{
    return *file->blob || file->content.len > CHANGE_TEXT_BYTES;
}

static void judge(Comparison *comparison, const Item *item)
{
    const ItemHeader *now = &item->header;
    bool is_symlink = now->kind == ITEM_SYMLINK;
    Original *original = baseline_find(comparison->baseline, item->path);
    if (!original) {
        note(comparison, item->path, CHANGE(ADDED), now->size, is_symlink);
        return;
    }
    original->is_present = true;
    original->size_now = now->size;
    bool looks_same = is_symlink == original->is_symlink && now->size == original->size &&
                      (is_symlink || (now->mode & S_IXUSR) == (original->mode & S_IXUSR));
    if (looks_same && (now->size == 0 || !may_differ(original, now)))
        return;
    original->is_suspect = looks_same && !is_symlink && now->size <= CHANGE_TEXT_BYTES;
    if (!original->is_suspect)
        note(comparison, item->path, CHANGE(CHANGED), now->size, is_symlink || original->is_binary);
}

static bool list(Comparer *comparer, Error *err)
{
    Comparison *comparison = comparer->result;
    Reading *reading = comparer->reading;
    const ItemHeader *header = &reading->item.header;
    if (!reading_ask(reading, ITEM_ASK_LISTING, NULL, err))
        return false;
    do {
        if (!reading_next(reading, err))
            return false;
        if (header->kind == ITEM_FAULT)
            reading_explain(reading, &comparison->gap);
        else if (header->kind == ITEM_FILE || header->kind == ITEM_SYMLINK)
            judge(comparison, &reading->item);
    } while (header->kind != ITEM_END);

    FOR_EACH_NODE(node, comparison->baseline->originals)
    {
        const Original *original = g_tree_node_value(node);
        if (!original->is_present)
            note(comparison, g_tree_node_key(node), CHANGE(REMOVED), original->size,
                 original->is_binary);
    }
    return true;
}

static bool has_time(const Comparer *comparer)
{
    return !comparer->result->hurries && g_get_monotonic_time() < comparer->deadline_us;
}

static void place(GByteArray *content, Stretch part)
{
    if (part.size > 0 && part.offset >= 0 && part.offset + part.size <= content->len)
        memcpy(content->data + part.offset, part.data, part.size);
}

static GByteArray *new_content(int64_t size)
{
    return g_byte_array_new_take(g_malloc0(size + 1), size);
}

static bool read_now(Comparer *comparer, const char *path, GByteArray *content, Error *err)
{
    Reading *reading = comparer->reading;
    const ItemHeader *header = &reading->item.header;
    if (content->len == 0)
        return true;
    if (!reading_ask(reading, ITEM_ASK_FILE, path, err))
        return false;
    do {
        if (!reading_next(reading, err))
            return false;
        if (header->kind == ITEM_DATA)
            place(content, (Stretch){reading->data, header->size, header->offset});
    } while (header->kind != ITEM_END);
    return true;
}

static bool is_text(const GByteArray *content)
{
    return g_utf8_validate_len((const char *)content->data, content->len, NULL);
}

static void keep_texts(Comparer *comparer, Change *change, const GByteArray *before,
                       const GByteArray *after)
{
    if (!change)
        return;
    change->is_binary = !is_text(before) || !is_text(after);
    comparer->text_bytes += before->len + after->len;
    if (change->is_binary || comparer->text_bytes > CHANGES_TEXT_BYTES)
        return;
    change->before = g_bytes_new(before->data, before->len);
    change->after = g_bytes_new(after->data, after->len);
}

static bool could_have_diff(const Comparer *comparer, const Change *change, int64_t old_size)
{
    if (!change || change->is_binary || change->before || comparer->text_bytes > CHANGES_TEXT_BYTES)
        return false;
    return change->kind == CHANGE(CHANGED) ? MAX(change->size, old_size) <= CHANGE_TEXT_BYTES
                                           : change->size <= CHANGE_DIFF_BYTES;
}

static bool is_wanted(const Comparer *comparer, const char *path, const Original *original)
{
    return original &&
           (original->is_suspect ||
            could_have_diff(comparer, find_change(comparer->result, path), original->size));
}

static bool compare(Comparer *comparer, const char *path, Original *original,
                    const GByteArray *before, Error *err)
{
    g_autoptr(GByteArray) after = new_content(original->size_now);
    if (!read_now(comparer, path, after, err))
        return false;
    if (original->is_suspect && memcmp(before->data, after->data, before->len) != 0)
        note(comparer->result, path, CHANGE(CHANGED), after->len, false);
    original->is_suspect = false;
    keep_texts(comparer, find_change(comparer->result, path), before, after);
    return true;
}

static bool read_given(Porter *porter, const Paddock__File *file, GByteArray *content, Error *err)
{
    g_auto(Download) download = {porter, file};
    place(content, (Stretch){file->content.data, file->content.len});
    for (Stretch part = {.size = 1}; *file->blob && part.size > 0; place(content, part))
        if (!download_read(&download, &part, err))
            return false;
    return true;
}

/* Also counts those that are wanted from the checkpoint. */
static bool compare_given(Comparer *comparer, int64_t *archived, Error *err)
{
    FOR_EACH_NODE(node, comparer->result->baseline->originals)
    {
        const char *path = g_tree_node_key(node);
        Original *original = g_tree_node_value(node);
        if (!is_wanted(comparer, path, original))
            continue;
        *archived += !original->file;
        if (!original->file || (*original->file->blob && !has_time(comparer)))
            continue;
        g_autoptr(GByteArray) before = new_content(original->size);
        if (!read_given(comparer->porter, original->file, before, err) ||
            !compare(comparer, path, original, before, err))
            return false;
    }
    return true;
}

/* Data that is not wanted goes by here too, so that a large file can be broken off. */
static bool read_member(Comparer *comparer, Unpacker *unpacker, GByteArray *content, Error *err)
{
    for (Stretch part = {.size = 1}; part.size > 0; place(content, part)) {
        if (!has_time(comparer))
            return error_set(err, ERROR_LIMIT, "there was no time to compare them all");
        if (!porter_check(comparer->porter, err) || !unpacker_read(unpacker, &part, err))
            return false;
    }
    return true;
}

static bool compare_archived(Comparer *comparer, int64_t count, Error *err)
{
    const Comparison *comparison = comparer->result;
    if (count == 0 || !has_time(comparer))
        return true;
    g_auto(Download) download = {comparer->porter, comparison->archive};
    g_autoptr(Unpacker) unpacker = unpacker_new(download_read, &download, comparison->disk_bytes);
    for (Member member; count > 0;) {
        if (!unpacker_next(unpacker, &member, err))
            return false;
        if (member.kind == MEMBER_NONE)
            return true;
        Original *original = baseline_find(comparison->baseline, member.path);
        bool wanted = member.kind == MEMBER_FILE && is_wanted(comparer, member.path, original) &&
                      !original->file;
        g_autoptr(GByteArray) before = new_content(wanted ? original->size : 0);
        if (!read_member(comparer, unpacker, before, err) ||
            (wanted && !compare(comparer, member.path, original, before, err)))
            return false;
        count -= wanted;
    }
    return true;
}

static void note_suspects(Comparison *comparison)
{
    FOR_EACH_NODE(node, comparison->baseline->originals)
    {
        const Original *original = g_tree_node_value(node);
        if (original->is_suspect)
            note(comparison, g_tree_node_key(node), CHANGE(CHANGED), original->size,
                 original->is_binary);
    }
}

static bool read_added(Comparer *comparer, Error *err)
{
    g_autoptr(GByteArray) nothing = new_content(0);
    FOR_EACH_NODE(node, comparer->result->changes)
    {
        Change *change = g_tree_node_key(node);
        if (change->kind != CHANGE(ADDED) || !could_have_diff(comparer, change, 0))
            continue;
        g_autoptr(GByteArray) after = new_content(change->size);
        if (!read_now(comparer, change->path, after, err))
            return false;
        keep_texts(comparer, change, nothing, after);
    }
    return true;
}

bool comparison_run(Porter *porter, Comparison *comparison, Error *err)
{
    comparison->changes = g_tree_new_full(compare_changes, NULL, change_free, NULL);
    if (comparison->baseline->overflowed)
        return error_set(err, ERROR_LIMIT, "the job started with too many files to compare");

    g_autofree Reading *reading = reading_new(porter, comparison->reader);
    Comparer comparer = {comparison, porter, reading};
    if (!list(&comparer, err))
        return false;

    /* Retention may have taken the checkpoint since. What cannot be compared counts as changed. */
    comparer.deadline_us = g_get_monotonic_time() + COMPARING_US;
    int64_t archived = 0;
    Error failure;
    if (!compare_given(&comparer, &archived, &failure) ||
        !compare_archived(&comparer, archived, &failure))
        comparison->gap = failure;
    note_suspects(comparison);
    return read_added(&comparer, err);
}

void comparison_clear(Comparison *comparison)
{
    g_clear_pointer(&comparison->changes, g_tree_unref);
}
