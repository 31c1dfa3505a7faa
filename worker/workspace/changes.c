#include "worker/workspace/changes.h"

#include "worker/workspace/diff.h"

#define CHANGES_DIFF_BYTES (2 * MIB)
#define TURN_US (2 * MILLISECOND_US)

struct Changes {
    Gate *gate;
    Comparison comparison;
    Porter *porter; /* NULL once the comparison is made */
    GTreeNode *next;
    struct event *turn;
    int64_t diff_bytes;
    int64_t without_diff;
    bool is_done;
};

static bool compare(Porter *porter, void *context, Error *err)
{
    return comparison_run(porter, &((Changes *)context)->comparison, err);
}

/* The event loop looks for input before it runs a timer, which it does not for an active event. */
static void take_turn(Changes *changes)
{
    event_add(changes->turn, &(struct timeval){0});
}

static void on_compared(void *context, const Error *err)
{
    Changes *changes = context;
    g_clear_pointer(&changes->porter, porter_free);
    if (err)
        changes->comparison.gap = *err;
    if (changes->comparison.changes)
        changes->next = g_tree_node_first(changes->comparison.changes);
    take_turn(changes);
}

/* Before the diff is made, whose marks would break up a secret of several lines. */
static bool hide(const Gate *gate, Arena *arena, const void *data, size_t size, Bytes *ret_text)
{
    char *masked = mask_text(gate->masks, arena, arena_copy(arena, size ? data : "", size));
    Bytes text = {strlen(masked), (uint8_t *)masked};
    Error blocked;
    return patterns_apply(gate->patterns, PLACE(OUTPUT), arena, text, ret_text, &blocked);
}

static bool hide_bytes(const Gate *gate, Arena *arena, GBytes *bytes, Bytes *ret_text)
{
    return hide(gate, arena, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), ret_text);
}

static char *make_valid(Arena *arena, const void *data, size_t size)
{
    g_autofree char *valid = g_utf8_make_valid(size ? data : "", (gssize)size);
    return arena_strdup(arena, valid);
}

static char *make_diff(Changes *changes, Arena *arena, const Change *change, const char *path)
{
    Bytes before, after;
    if (!change->before || changes->diff_bytes >= CHANGES_DIFF_BYTES ||
        !hide_bytes(changes->gate, arena, change->before, &before) ||
        !hide_bytes(changes->gate, arena, change->after, &after))
        return NULL;
    char *diff = diff_make(arena, change->kind == CHANGE(ADDED) ? NULL : path, before,
                           change->kind == CHANGE(REMOVED) ? NULL : path, after, CHANGE_DIFF_BYTES);
    if (!diff)
        return NULL;
    changes->diff_bytes += (int64_t)strlen(diff);
    return make_valid(arena, diff, strlen(diff));
}

static void record(Changes *changes, const Change *change)
{
    g_autoptr(Arena) arena = arena_new();
    Paddock__TraceEvent *event = message_new(arena, trace_event);
    Paddock__TraceEvent__FileChange *file = message_new(arena, trace_event__file_change);
    Bytes path;
    file->path = hide(changes->gate, arena, change->path, strlen(change->path), &path)
                     ? make_valid(arena, path.data, path.len)
                     : MASK_TEXT;
    file->kind = change->kind;
    file->size = change->size;
    char *diff = make_diff(changes, arena, change, file->path);
    file->diff = diff ? diff : "";
    changes->without_diff += !diff && !change->is_binary;
    event->file = file;
    recorder_add(changes->gate->recorder, event);
}

static void record_omissions(const Changes *changes)
{
    g_autoptr(Arena) arena = arena_new();
    Recorder *recorder = changes->gate->recorder;
    const Comparison *comparison = &changes->comparison;
    if (comparison->unlisted > 0)
        recorder_remark(recorder, 0,
                        arena_printf(arena,
                                     "%" G_GINT64_FORMAT " more files changed; only the %d "
                                     "nearest the top folder are listed",
                                     comparison->unlisted, CHANGES_LISTED));
    if (changes->without_diff > 0)
        recorder_remark(recorder, 0,
                        arena_printf(arena,
                                     "no diff is given for %" G_GINT64_FORMAT " of the files: too "
                                     "large, too many, or blocked by a deny pattern",
                                     changes->without_diff));
    if (comparison->gap.code != ERROR_NONE)
        recorder_remark(
            recorder, 0,
            arena_printf(arena, "the file changes are not complete: %s", comparison->gap.message));
}

static void on_turn(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    Changes *changes = context;
    int64_t until_us = g_get_monotonic_time() + TURN_US;
    for (; changes->next; changes->next = g_tree_node_next(changes->next)) {
        if (!recorder_has_room(changes->gate->recorder))
            return;
        if (g_get_monotonic_time() > until_us) {
            take_turn(changes);
            return;
        }
        record(changes, g_tree_node_key(changes->next));
    }
    record_omissions(changes);
    changes->is_done = true;
    event_active(changes->gate->wake, 0, 0);
}

Changes *changes_start(Gate *gate, const Comparison *comparison)
{
    Changes *changes = g_new(Changes, 1);
    *changes =
        (Changes){gate, *comparison, .turn = evtimer_new(gate->gateway->base, on_turn, changes)};
    changes->porter = porter_start(gate, compare, on_compared, changes);
    return changes;
}

void changes_free(Changes *changes)
{
    if (!changes)
        return;
    porter_free(changes->porter);
    event_free(changes->turn);
    comparison_clear(&changes->comparison);
    g_free(changes);
}

void changes_hurry(Changes *changes)
{
    changes->comparison.hurries = true;
}

bool changes_settle(Changes *changes)
{
    if (!changes->porter && !changes->is_done)
        take_turn(changes);
    return changes->is_done;
}
