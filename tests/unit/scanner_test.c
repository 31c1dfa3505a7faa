#include <criterion/criterion.h>
#include <inttypes.h>

#include "proto/rules/patterns.h"
#include "tests/unit/policy_rig.h"

TestSuite(scanner, .timeout = 120);

/* Each is "m:PATTERN" to mask or "b:PATTERN" to block, and is named by its letter and place. */
static Patterns *compile(const char *const *sources)
{
    g_autoptr(Arena) arena = arena_new();
    Paddock__DenyPatterns *list = message_new(arena, deny_patterns);
    for (; *sources; sources++) {
        Paddock__DenyPattern *pattern = message_new(arena, deny_pattern);
        pattern->name = arena_printf(arena, "%c%zu", **sources, list->n_patterns);
        pattern->pattern = (char *)*sources + 2;
        if (**sources == 'm')
            pattern->action = PADDOCK__DENY_PATTERN__ACTION__MASK;
        message_append(arena, list, patterns, pattern);
    }
    Error err;
    Patterns *patterns = NULL;
    cr_assert(patterns_new(list->patterns, list->n_patterns, &patterns, &err), "%s", err.message);
    return patterns;
}
#define COMPILE(...) compile((const char *const[]){__VA_ARGS__, NULL})

static void keep(void *context, const void *data, size_t size)
{
    g_string_append_len(context, data, (gssize)size);
}

/* What comes out, and then "<NAME>" if it is blocked. Bit N of `cuts` cuts after N + 1 units. */
static char *scan(Patterns *patterns, const char *text, uint64_t cuts, size_t unit, Error *err)
{
    GString *out = g_string_new(NULL);
    g_autoptr(Scanner) scanner = scanner_new(patterns, PLACE(OUTPUT), keep, out);
    size_t length = strlen(text), from = 0;
    bool open = true;
    for (size_t count = 1; from < length; count++) {
        size_t to = MIN(count * unit, length);
        if (to < length && !(cuts >> (count - 1) % 64 & 1))
            continue;
        open = scanner_write(scanner, text + from, to - from, err);
        from = to;
    }
    if (!scanner_finish(scanner, err) || !open)
        g_string_append_printf(out, "<%s>", scanner_blocked_by(scanner));
    return g_string_free(out, false);
}

Test(scanner, every_way_of_cutting_a_text_gives_the_same_output)
{
    const struct {
        const char *patterns[4], *text, *expected;
    } cases[] = {
        {{"m:key-\\d+"}, "a key-12 key-3", "a *** ***"},
        {{"m:key-\\d+"}, "kekey-key-", "kekey-key-"},
        {{"m:ab"}, "abab aab", "****** a***"},
        {{"m:dog(sbody)?"}, "dogsbo dogsbody", "***sbo ***"},
        {{"m:abc", "m:cde", "m:d"}, "xabcdex cd", "x***x c***"},
        {{"m:\\bcat\\b"}, "cats cat acat", "cats *** acat"},
        {{"m:^a+$"}, "aa\nba\nab\na", "***\nba\nab\n***"},
        {{"m:a\\n^b"}, "a\nb a\n", "*** a\n"},
        {{"m:\\Aa", "m:b\\z"}, "aabab", "***aba***"},
        {{"m:(?<=pin )\\d\\d(?!x)"}, "pin 12x pin 34", "pin 12x pin ***"},
        {{"m:pw=\\K\\S+"}, "pw= pw=abc d", "pw= pw=*** d"},
        {{"m:(?i)\u00E9.\u20AC"}, "\u00C9\U0001F600\u20AC \u20AC", "*** \u20AC"},
        {{"m:k\\S+"}, "\xFF\xC3 k\xE2\x82z \xF0\x9F", "\xFF\xC3 *** \xF0\x9F"},
        {{"m:ab"},
         "\xE2"
         "ab\x80\xED\xA0\x80"
         "ab",
         "\xE2***\x80\xED\xA0\x80***"},
        {{"m:\\d", "b:stop"}, "1 sto stop 2", "*** sto <b1>"},
        {{"m:\\w+", "b:top"}, "- stops -", "- ***<b1>"},
        {{"b:cd", "b:bcde"}, "abcdef", "a<b1>"},
        {{"b:cd", "b:bcde"}, "abcdx", "ab<b0>"},
        {{"b:end$"}, "ends end", "ends <b0>"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Patterns) patterns = compile(cases[i].patterns);
        for (uint64_t cuts = 0; cuts < UINT64_C(1) << (strlen(cases[i].text) - 1); cuts++) {
            Error err;
            g_autofree char *out = scan(patterns, cases[i].text, cuts, 1, &err);
            if (!g_str_equal(out, cases[i].expected))
                cr_assert_fail("case %zu, cuts %" PRIx64 ": %s", i, cuts, out);
        }
    }
}

Test(scanner, a_long_stream_is_masked_as_one_replacement_would_mask_it)
{
    const char *const pieces[] = {"a", "b", "ab", " ", "\n", "\u00E9", "\u20AC", "12"};
    const char *const sources[] = {"m:a+b", "m:(?<=\u20AC)[ab]{2,}", "m:^a.*b$", "m:\\b\\d+\\b",
                                   "m:(?s)\u00E9\u00E9\u00E9.*?\u20AC\u20AC\u20AC"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < 4 * G_N_ELEMENTS(sources); i++) {
        const char *source = sources[i / 4];
        g_autoptr(GString) text = g_string_new(NULL);
        while (text->len < 70000)
            g_string_append(text, PICK(random, pieces));
        /* GLib would count accented letters as part of a word. */
        g_autofree char *same = g_str_has_prefix(source, "m:\\b")
                                    ? g_strdup("(?<![ab12])[12]+(?![ab12])")
                                    : g_strdup(source + 2);
        g_autoptr(GRegex) regex =
            g_regex_new(same, G_REGEX_MULTILINE | G_REGEX_NEWLINE_LF, 0, NULL);
        g_autofree char *expected =
            g_regex_replace_literal(regex, text->str, -1, 0, "***", 0, NULL);

        Error err;
        g_autoptr(Patterns) patterns = COMPILE(source);
        uint64_t cuts = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
        g_autofree char *out = scan(patterns, text->str, cuts, 1U << i % 4 * 4, &err);
        cr_assert(strstr(out, "***") && g_str_equal(out, expected), "%s", source);
    }
}

Test(scanner, it_holds_back_only_what_could_become_a_match)
{
    const char *const steps[][2] = {
        {"data: one\n\n", "data: one\n\n"},
        {"a sk-", "a "},
        {"x", "sk-x"},
        {" sk-12", " "},
        {"3", ""},
        {".", "***."},
    };
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(Patterns) patterns = COMPILE("m:sk-\\d+");
    g_autoptr(Scanner) scanner = scanner_new(patterns, PLACE(REPLIES), keep, out);
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        Error err;
        g_string_truncate(out, 0);
        cr_assert(scanner_write(scanner, steps[i][0], strlen(steps[i][0]), &err));
        cr_assert_str_eq(out->str, steps[i][1]);
    }
    cr_assert_eq(scanner_mask_count(scanner), 1);
}

Test(scanner, a_limit_blocks_even_where_the_pattern_only_masks)
{
    const struct {
        const char *pattern;
        size_t length;
        const char *expected, *reason;
    } cases[] = {
        {"m:-a+", 48 * KIB - 1, "x***!", ""},
        {"m:-a+", SCANNER_HOLD_BYTES, "x<m0>", "runs on for too long"},
        {"m:-(a+)+\\d", 60, "<m0>", "takes too much work"},
        {"m:-(?:(a)|b)+\\d", 40000, "<m0>", "takes too much work"},
        {"m:a+\\d", 40000, "<m0>", "takes too much work"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *run = g_strnfill(cases[i].length, 'a');
        g_autofree char *text = g_strconcat("x-", run, "!", NULL);
        g_autoptr(Patterns) patterns = COMPILE(cases[i].pattern);
        for (uint64_t cuts = 0; cuts < 2; cuts++) {
            Error err = {0};
            g_autofree char *out = scan(patterns, text, -cuts, 5000, &err);
            cr_expect(g_str_has_suffix(out, cases[i].expected) && !strchr(out, 'a'), "%zu: %.40s",
                      i, out);
            cr_expect_not_null(strstr(err.message, cases[i].reason), "%zu: %s", i, err.message);
        }
    }
}

Test(scanner, a_pattern_applies_in_its_places_and_is_never_quoted)
{
    Error err;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Patterns) patterns = NULL;
    Paddock__Settings *settings =
        settings_from(arena, "'deny': [{'pattern': 'b', 'action': 'mask', 'in': 'requests'},"
                             "{'pattern': 'c', 'in': ['output']}]");
    cr_assert(patterns_new(settings->deny, settings->n_deny, &patterns, &err));
    Bytes text = {4, (uint8_t *)"a\0bc"}, out;

    cr_assert(patterns_apply(patterns, PLACE(REQUESTS), arena, text, &out, &err));
    cr_assert(out.len == 6 && memcmp(out.data, "a\0***c", 6) == 0);
    cr_assert_not(patterns_cover(patterns, PLACE(REPLIES)));
    cr_assert(patterns_apply(patterns, PLACE(REPLIES), arena, text, &out, &err));
    cr_assert_eq(out.data, text.data);
    cr_assert_not(patterns_apply(patterns, PLACE(OUTPUT), arena, text, &out, &err));
    cr_assert_eq(err.code, ERROR_FORBIDDEN);
    cr_assert_str_eq(err.message, "the deny pattern \"deny[1]\" matches");

    g_autofree char *unscanned = scan(NULL, "abc", 1, 1, &err);
    cr_assert_str_eq(unscanned, "abc");
}
