#include <criterion/criterion.h>

#include "worker/workspace/diff.h"

TestSuite(diff, .timeout = 60);

static char *diff(Arena *arena, const char *old, const char *new)
{
    return diff_make(arena, "f", (Bytes){strlen(old), (uint8_t *)old}, "f",
                     (Bytes){strlen(new), (uint8_t *)new}, SIZE_MAX);
}

/* Applies a diff to a text whose lines all end, and counts the edits. */
static char *apply(const char *old, const char *patch, int *edits)
{
    g_auto(GStrv) lines = g_strsplit(old, "\n", -1);
    g_auto(GStrv) steps = g_strsplit(patch, "\n", -1);
    GString *out = g_string_new("");
    long at = 0;
    for (char **step = *patch ? steps + 2 : steps; *step && **step; step++) {
        char *rest;
        if (**step == '@') {
            long start = strtol(*step + strlen("@@ -"), &rest, 10);
            for (start -= !g_str_has_prefix(rest, ",0 "); at < start; at++)
                g_string_append_printf(out, "%s\n", lines[at]);
            cr_assert_eq(at, start, "hunks overlap:\n%s", patch);
            continue;
        }
        if (**step != '+')
            cr_assert_str_eq(*step + 1, lines[at++]);
        if (**step != '-')
            g_string_append_printf(out, "%s\n", *step + 1);
        *edits += **step != ' ';
    }
    for (; lines[at] && lines[at + 1]; at++)
        g_string_append_printf(out, "%s\n", lines[at]);
    return g_string_free(out, false);
}

static char *random_lines(Arena *arena, GRand *dice, size_t count, int letters)
{
    char *text = arena_alloc(arena, 2 * count + 1);
    for (size_t i = 0; i < count; i++) {
        text[2 * i] = (char)('a' + g_rand_int_range(dice, 0, letters));
        text[2 * i + 1] = '\n';
    }
    return text;
}

/* By the longest common subsequence, for lines of one letter. */
static int fewest_edits(const char *old, const char *new)
{
    int common[64][64] = {0};
    int rows = (int)strlen(old) / 2, columns = (int)strlen(new) / 2;
    for (int i = 1; i <= rows; i++)
        for (int j = 1; j <= columns; j++)
            common[i][j] = old[2 * i - 2] == new[2 * j - 2]
                               ? common[i - 1][j - 1] + 1
                               : MAX(common[i - 1][j], common[i][j - 1]);
    return rows + columns - 2 * common[rows][columns];
}

Test(diff, edits_that_are_far_apart_get_hunks_of_their_own)
{
    g_autoptr(Arena) arena = arena_new();

    cr_expect_str_eq(diff(arena, "a\n1\n2\n3\n4\n5\n6\n7\nz", "1\n2\n3\n4\n5\n6\n7\nz\n"),
                     "--- a/f\n+++ b/f\n@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n"
                     "@@ -6,4 +5,4 @@\n 5\n 6\n 7\n-z\n\\ No newline at end of file\n+z\n");
    cr_expect_str_empty(diff(arena, "same\n", "same\n"));
    cr_expect_null(diff_make(arena, NULL, (Bytes){0}, "f", (Bytes){2, (uint8_t *)"a\n"}, 10));
}

Test(diff, it_turns_the_old_text_into_the_new_with_the_fewest_edits)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(6);
    for (int round = 0; round < 3000; round++) {
        g_autoptr(Arena) arena = arena_new();
        char *old = random_lines(arena, dice, g_rand_int_range(dice, 0, 60), 3);
        char *new = round % 2 ? random_lines(arena, dice, g_rand_int_range(dice, 0, 60), 3)
                              : arena_strdup(arena, old);
        for (size_t i = 0; new[i]; i += 2)
            if (g_rand_int_range(dice, 0, 10) == 0)
                new[i] = 'x';
        int edits = 0;

        g_autofree char *result = apply(old, diff(arena, old, new), &edits);

        cr_assert_str_eq(result, new);
        cr_assert_eq(edits, fewest_edits(old, new));
    }
}

Test(diff, texts_with_too_many_differences_still_get_one_that_is_right)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(6);
    g_autoptr(Arena) arena = arena_new();
    char *old = random_lines(arena, dice, 4000, 20), *new = random_lines(arena, dice, 4000, 20);

    g_autofree char *result = apply(old, diff(arena, old, new), &(int){0});

    cr_assert_str_eq(result, new);
}
