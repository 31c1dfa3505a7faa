#include "worker/workspace/diff.h"

enum {
    CONTEXT_LINES = 3,
    MAX_EDITS = 1000,
    MAX_STEPS = 2000000,
    BYTES_PER_STEP = 64
};

typedef struct {
    const char *text;
    int size; /* with its newline, if it has one */
    bool is_edited;
} Line;

typedef struct {
    Line *lines;
    int count;
} Side;

static Side split(Arena *arena, Bytes text)
{
    Side side = {0};
    const char *data = (const char *)text.data;
    for (size_t i = 0; i < text.len; i++)
        side.count += data[i] == '\n' || i == text.len - 1;
    side.lines = arena_array(arena, Line, side.count);
    for (size_t i = 0, start = 0, number = 0; i < text.len; i++) {
        if (data[i] == '\n' || i == text.len - 1) {
            side.lines[number++] = (Line){data + start, (int)(i + 1 - start)};
            start = i + 1;
        }
    }
    return side;
}

static bool are_equal(const Line *a, const Line *b, int64_t *steps)
{
    *steps += 1 + (a->size == b->size ? a->size / BYTES_PER_STEP : 0);
    return a->size == b->size && memcmp(a->text, b->text, a->size) == 0;
}

/* `reached[i]` is how far into the old side one gets with i of the edits being removals. */
static bool comes_by_adding(const int *reached_before, int edits, int i)
{
    return i == 0 || (i < edits && reached_before[i - 1] < reached_before[i]);
}

static void mark_path(int *const *reached, int edits, int i, Side old, Side new)
{
    for (; edits > 0; edits--) {
        const int *before = reached[edits - 1];
        if (comes_by_adding(before, edits, i))
            new.lines[before[i] - (2 * i - (edits - 1))].is_edited = true;
        else
            old.lines[before[--i]].is_edited = true;
    }
}

/* Myers' search for the fewest edits. False if it gives up. */
static bool mark_fewest(Arena *arena, Side old, Side new)
{
    int **reached = arena_array(arena, int *, MAX_EDITS + 1);
    int64_t steps = 0;
    for (int edits = 0; edits <= MAX_EDITS; edits++) {
        reached[edits] = arena_array(arena, int, edits + 1);
        for (int i = 0; i <= edits; i++) {
            int x = edits == 0                                      ? 0
                    : comes_by_adding(reached[edits - 1], edits, i) ? reached[edits - 1][i]
                                                                    : reached[edits - 1][i - 1] + 1;
            int y = x - (2 * i - edits);
            while (x < old.count && y < new.count &&are_equal(&old.lines[x], &new.lines[y], &steps))
                x++, y++;
            reached[edits][i] = x;
            if (x == old.count && y == new.count) {
                mark_path(reached, edits, i, old, new);
                return true;
            }
            if (steps > MAX_STEPS)
                return false;
        }
    }
    return false;
}

static void mark_edits(Arena *arena, Side old, Side new)
{
    int64_t steps = 0;
    while (old.count > 0 && new.count > 0 && are_equal(old.lines, new.lines, &steps))
        old.lines++, new.lines++, old.count--, new.count--;
    while (old.count > 0 && new.count > 0 &&
           are_equal(&old.lines[old.count - 1], &new.lines[new.count - 1], &steps))
        old.count--, new.count--;
    if (old.count > 0 && new.count > 0 && mark_fewest(arena, old, new))
        return;
    for (int i = 0; i < old.count; i++)
        old.lines[i].is_edited = true;
    for (int i = 0; i < new.count; i++)
        new.lines[i].is_edited = true;
}

static bool is_edited(Side side, int index)
{
    return index < side.count && side.lines[index].is_edited;
}

static void write_line(GString *out, char mark, const Line *line)
{
    g_string_append_c(out, mark);
    g_string_append_len(out, line->text, line->size);
    if (line->text[line->size - 1] != '\n')
        g_string_append(out, "\n\\ No newline at end of file\n");
}

static void write_range(GString *out, char mark, int start, int count)
{
    g_string_append_printf(out, " %c%d", mark, start + (count > 0));
    if (count != 1)
        g_string_append_printf(out, ",%d", count);
}

/* Writes the hunk whose first edit is at `x` and `y`, and moves them past it. */
static void write_hunk(GString *out, Side old, Side new, int *x, int *y)
{
    int lead = MIN(MIN(*x, *y), CONTEXT_LINES);
    int i = *x - lead, j = *y - lead;
    int unedited = 0;
    while (unedited <= 2 * CONTEXT_LINES && (*x < old.count || *y < new.count)) {
        bool removes = is_edited(old, *x), adds = is_edited(new, *y);
        unedited = removes || adds ? 0 : unedited + 1;
        *x += removes || !adds;
        *y += adds || !removes;
    }
    *x -= MAX(unedited - CONTEXT_LINES, 0);
    *y -= MAX(unedited - CONTEXT_LINES, 0);

    g_string_append(out, "@@");
    write_range(out, '-', i, *x - i);
    write_range(out, '+', j, *y - j);
    g_string_append(out, " @@\n");
    while (i < *x || j < *y) {
        if (is_edited(old, i))
            write_line(out, '-', &old.lines[i++]);
        else if (is_edited(new, j))
            write_line(out, '+', &new.lines[j++]);
        else
            write_line(out, ' ', &old.lines[i++]), j++;
    }
}

char *diff_make(Arena *arena, const char *old_path, Bytes old_text, const char *new_path,
                Bytes new_text, size_t max_bytes)
{
    g_autoptr(Arena) scratch = arena_new();
    Side old = split(scratch, old_text), new = split(scratch, new_text);
    mark_edits(scratch, old, new);

    g_autoptr(GString) hunks = g_string_new("");
    for (int x = 0, y = 0; x < old.count || y < new.count;) {
        if (is_edited(old, x) || is_edited(new, y))
            write_hunk(hunks, old, new, &x, &y);
        else
            x++, y++;
    }
    if (hunks->len == 0)
        return arena_strdup(arena, "");
    char *diff = arena_printf(arena, "--- %s%s\n+++ %s%s\n%s", old_path ? "a/" : "/dev/null",
                              old_path ? old_path : "", new_path ? "b/" : "/dev/null",
                              new_path ? new_path : "", hunks->str);
    return strlen(diff) <= max_bytes ? diff : NULL;
}
