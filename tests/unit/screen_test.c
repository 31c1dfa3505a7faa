#include <criterion/criterion.h>

#include "worker/gateway/override.h"
#include "worker/gateway/screen.h"

TestSuite(screen, .timeout = 10);

#define FORM "application/x-www-form-urlencoded"
#define PARTS "multipart/form-data; boundary=b"

static CallRequest request_of(Arena *arena, const char *target, const char *type, const char *body)
{
    HttpHeader *headers = arena_array(arena, HttpHeader, 2);
    *headers = (HttpHeader){type ? "content-type" : NULL, type};
    return (CallRequest){"r", "POST", target, headers, {strlen(body), (uint8_t *)body}};
}

/* The body that is left, or NULL if it is blocked. */
static const char *screened(Arena *arena, const char *pattern, const char *type, const char *body)
{
    Paddock__DenyPattern rule = PADDOCK__DENY_PATTERN__INIT;
    rule.name = "p";
    rule.pattern = (char *)pattern;
    rule.action = PADDOCK__DENY_PATTERN__ACTION__MASK;
    g_autoptr(Patterns) patterns = NULL;
    Error err;
    bool has_masked;
    cr_assert(patterns_new((Paddock__DenyPattern *[]){&rule}, 1, &patterns, &err));
    CallRequest request = request_of(arena, "/", type, body);
    if (!screen_request(patterns, NULL, arena, &request, &has_masked, &err))
        return NULL;
    return arena_copy(arena, request.body.data, request.body.len);
}

Test(screen, a_mask_finds_text_behind_escapes_and_leaves_them_whole)
{
    static const char *const cases[][4] = {
        {"\\w+@x", NULL, "[\"a\\nbob@x\", \"\\u00e9\"]", "[\"a\\n***\", \"\\u00e9\"]"},
        {"a/b", NULL, "{\"k\": \"\\\"a\\/b\\\"\\u0001\"}", "{\"k\": \"\\\"***\\\"\\u0001\"}"},
        {"\xf0\x9f\x94\x91", NULL, "\"\\ud83d\\udd11 \\ud83d\"", "\"*** \xef\xbf\xbd\""},
        {"a@b", NULL, "[\"{\\\"k\\\": \\\"a\\\\u0040b\\\"}\"]", "[\"{\\\"k\\\": \\\"***\\\"}\"]"},
        {"a@b", FORM, "k=x+a%40b&l=%41", "k=x%20***&l=%41"},
        {"a@b", FORM, "k=a%2540b", "k=***"},
        {"a@b", FORM, "{\"k\": \"a\\u0040b\"}", "{\"k\": \"***\"}"},
        {"a@b", NULL, "\"\\", "\"\\"},
        {"a@b", NULL, "\"a@b\\u00", "\"***\\\\u00"},
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        cr_expect_str_eq(screened(arena, cases[i][0], cases[i][1], cases[i][2]), cases[i][3]);
}

Test(screen, a_match_that_cannot_be_masked_blocks)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) many = g_string_new("[\"a@b\"");
    for (int i = 0; i < 60000; i++)
        g_string_append(many, ",\"\\n\"");

    cr_expect_null(screened(arena, "\"pin\":\"\\d+", NULL, "{\"p\\u0069n\":\"12\"}"));
    cr_expect_null(screened(arena, "a@b", NULL, many->str));
}

Test(screen, a_method_field_is_found_in_any_spelling_and_nothing_else_is)
{
    static const struct {
        const char *target, *type, *body;
        bool passes;
    } cases[] = {
        {"/?_method=PUT", NULL, ""},
        {"/?a=1;%5F%4Dethod=PUT", NULL, ""},
        {"/?+.method[]=PUT", NULL, ""},
        {"/", NULL, "a=1&_method=PUT"},
        {"/", "Application/X-WWW-Form-Urlencoded", "_METHOD=PUT"},
        {"/", PARTS, "--b\r\nContent-Disposition: form-data;\r\n name=_method\r\n\r\nPUT"},
        {"/", PARTS, "--b\r\ncontent-disposition: form-data; name*=utf-8''%5Fmethod\r\n\r\nPUT"},
        {"/_method?a=_method&_methods=1&pay_method=2", NULL, "", true},
        {"/", "text/plain", "_method=PUT", true},
        {"/", PARTS, "--b\r\nContent-Disposition: form-data; name=f\r\n\r\n<a name=\"_method\">",
         true},
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        CallRequest request = request_of(arena, cases[i].target, cases[i].type, cases[i].body);
        cr_expect_eq(override_check(&request, &(Error){0}), cases[i].passes, "case %zu", i);
    }
}
