#include <criterion/criterion.h>

#include "proto/rules/target.h"

TestSuite(target, .timeout = 30);

Test(target, a_path_gets_its_one_spelling)
{
    const char *const cases[][3] = {
        {"", "", ""},
        {"?a=1", "", "a=1"},
        {"/", "/", ""},
        {"/a/./b/../c/", "/a/c/", ""},
        {"/a/%2E%2e", "/", ""},
        {"//host//x", "/host/x", ""},
        {"/%41%2f%40@;x", "/A%2F%40@;x", ""},
        {"/a b#\xc3\xa9?q=a b#/..", "/a%20b%23%C3%A9", "q=a%20b%23/.."},
        {"/100%/...", "/100%25/...", ""},
        {"/compare/main..next", "/compare/main..next", ""},
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Target target;
        Error err = {0};

        cr_assert(target_parse(arena, cases[i][0], &target, &err), "%s", cases[i][0]);
        cr_expect_str_eq(target.path, cases[i][1]);
        cr_expect_str_eq(target.query, cases[i][2]);
    }
}

/* As the most careless server would read it. */
static bool climbs(const char *path)
{
    g_autofree char *text = g_strdup(path);
    for (char *decoded; strchr(text, '%') && (decoded = g_uri_unescape_string(text, NULL));) {
        g_free(text);
        text = decoded;
    }
    return g_regex_match_simple("[/\\\\]\\.\\.([/\\\\;? ]|$)", text, 0, 0);
}

Test(target, whatever_passes_has_no_way_up_and_is_final)
{
    const char *const pieces[] = {"/",   "/",   ".",   "..", "%2e", "%2f", "%252e", "%25",
                                  "%5c", "%20", "%3f", "\\", ";",   "a",   "2e",    "%"};
    g_autoptr(GRand) random = g_rand_new_with_seed(742);
    int passed = 0;
    for (int round = 0; round < 20000; round++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GString) text = g_string_new("/a/");
        for (int count = g_rand_int_range(random, 1, 8); count > 0; count--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        Target target;
        Target again;
        Error err;
        if (!target_parse(arena, text->str, &target, &err))
            continue;
        passed++;
        if (climbs(target.path) || !target_parse(arena, target.path, &again, &err) ||
            !g_str_equal(again.path, target.path))
            cr_assert_fail("%s became %s", text->str, target.path);
    }
    cr_assert_gt(passed, 5000);
}

Test(target, a_git_fetch_reads_a_push_writes_and_nothing_else_passes)
{
    const struct {
        const char *method;
        Target target;
        int pushes; /* -1 if it is refused */
    } cases[] = {
        {"GET", {"/app.git/info/refs", "service=git-upload-pack"}, false},
        {"POST", {"/git-upload-pack", ""}, false},
        {"GET", {"/app/info/refs", "service=git-receive-pack"}, true},
        {"POST", {"/group/app/git-receive-pack", ""}, true},
        {"GET", {"/app/info/refs", ""}, -1},
        {"GET", {"/app/info/refs", "service=git-upload-pack&service=git-receive-pack"}, -1},
        {"DELETE", {"/app/git-upload-pack", ""}, -1},
        {"POST", {"/app/git-receive-pack;/git-upload-pack", ""}, -1},
        {"POST", {"/app/settings%3F/git-upload-pack", ""}, -1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        bool pushes = false;
        Error err;
        bool passes = target_check_git(&cases[i].target, cases[i].method, &pushes, &err);

        cr_expect_eq(passes ? pushes : -1, cases[i].pushes, "case %zu", i);
    }
}
