/* Generated spellings of a forbidden request, as they are and as the gateway would send them. */
#include <criterion/criterion.h>

#include "proto/rules/readings.h"
#include "proto/rules/target.h"
#include "tests/unit/policy_rig.h"
#include "worker/gateway/headers.h"

TestSuite(policy_spelling, .timeout = 120);

/* Each disguise is one that some server undoes. `at` is a place in the path, after its first slash.
 */
typedef void Disguise(GString *path, GRand *random, size_t at);

static void overwrite(GString *path, size_t at, const char *text)
{
    g_string_insert(g_string_erase(path, (gssize)at, 1), (gssize)at, text);
}

static void change_case(GString *path, GRand *random, size_t at)
{
    char c = path->str[at];
    const char *other = c == 's' ? "\u017F" : c == 'k' ? "\u212A" : c == 'i' ? "\u0131" : NULL;
    if (other && g_rand_boolean(random))
        overwrite(path, at, other);
    else
        path->str[at] = g_ascii_toupper(c);
}

static void pad_slash(GString *path, GRand *random, size_t at)
{
    static const char *const paddings[] = {"/", "//", "/.", "/x/..", "/x/y/../..", "/./x/.."};
    size_t slash = g_rand_boolean(random) ? at + strcspn(path->str + at, "/") : 0;
    g_string_insert(path, (gssize)slash, PICK(random, paddings));
}

static void pad_segment(GString *path, GRand *random, size_t at)
{
    static const char *const paddings[] = {";", ";v=1", ".", "...", " ", ". ."};
    size_t end = at + strcspn(path->str + at, "/");
    if (path->str[end - 1] != '/' && path->str[end - 1] != '.')
        g_string_insert(path, (gssize)end, PICK(random, paddings));
}

static void add_ending(GString *path, GRand *random, size_t at G_GNUC_UNUSED)
{
    static const char *const endings[] = {"/", "?x", "#x", "%00.png", "%3F/x", "%23/x"};
    g_string_append(path, PICK(random, endings));
}

static void turn_slash(GString *path, GRand *random G_GNUC_UNUSED, size_t at)
{
    if (path->str[at] == '/')
        path->str[at] = '\\';
}

/* One layer, which one decoding takes off. */
static void encode(GString *path, GRand *random)
{
    g_autofree char *plain = g_strdup(path->str);
    g_string_truncate(path, 1);
    for (const char *at = plain + 1; *at; at++) {
        if (*at == '%' || (uint8_t)*at >= 0x80 || g_rand_int_range(random, 0, 5) == 0)
            g_string_append_printf(path, g_rand_boolean(random) ? "%%%02x" : "%%%02X",
                                   (uint8_t)*at);
        else
            g_string_append_c(path, *at);
    }
}

static char *disguised(Arena *arena, GRand *random, const char *plain)
{
    static Disguise *const disguises[] = {change_case, pad_segment, pad_slash, turn_slash,
                                          add_ending};
    g_autoptr(GString) path = g_string_new(plain);
    for (size_t i = 0; i < G_N_ELEMENTS(disguises); i++)
        while (g_rand_int_range(random, 0, 3) == 0)
            disguises[i](path, random, g_rand_int_range(random, 1, (int)path->len));
    for (int layers = g_rand_int_range(random, 0, 4); layers > 0; layers--)
        encode(path, random);
    return arena_strdup(arena, path->str);
}

static char *any_case(Arena *arena, GRand *random, const char *text)
{
    char *copy = arena_strdup(arena, text);
    for (char *at = copy; *at; at++)
        *at = g_rand_boolean(random) ? g_ascii_toupper(*at) : g_ascii_tolower(*at);
    return copy;
}

/* As a server that undoes every disguise would read it. */
static char *read_carelessly(const char *path)
{
    g_autofree char *text = g_strdup(path);
    for (char *decoded; strchr(text, '%') && (decoded = g_uri_unescape_string(text, NULL));) {
        g_free(text);
        text = decoded;
    }
    text[strcspn(text, "?#%")] = '\0';
    g_auto(GStrv) segments = g_strsplit_set(text, "/\\", -1);
    for (char **segment = segments; *segment; segment++) {
        size_t end = strcspn(*segment, ";");
        while (!g_str_equal(*segment, "..") && end > 0 && strchr(". ", (*segment)[end - 1]))
            end--;
        (*segment)[end] = '\0';
    }
    g_autofree char *joined = g_strjoinv("/", segments);
    g_autofree char *resolved = g_canonicalize_filename(joined + strspn(joined, "/"), "/");
    g_autofree char *upper = g_utf8_strup(resolved, -1);
    return g_utf8_strdown(upper, -1);
}

static bool read_alike(const char *path, const char *other)
{
    g_autofree char *one = read_carelessly(path), *two = read_carelessly(other);
    return g_str_equal(one, two);
}

static const struct {
    const char *rule, *method, *path;
} forbidden[] = {
    {"'path': '/orgs/**'", "POST", "/orgs"},
    {"'path': '/orgs/**'", "GET", "/orgs/acme/members"},
    {"'path': '/repos/*/keys', 'methods': 'GET'", "GET", "/repos/web/keys"},
    {"'path': '/repos/*/keys', 'methods': 'GET'", "HEAD", "/repos/web/keys"},
    {"'path': '/**/Admin/*.ini', 'methods': ['put', 'PATCH']", "PUT", "/site/admin/disk.ini"},
    {"'path': '/hooks/', 'methods': 'DELETE'", "DELETE", "/hooks"},
};

static Policy *forbidding(size_t index)
{
    g_autofree char *rules = g_strdup_printf(
        "{'effect': 'permit', 'route': '*'}, {'name': 'no', 'effect': 'forbid', %s}",
        forbidden[index].rule);
    return policy_from(rules);
}

static void assert_forbidden(const Policy *policy, const char *method, const char *path,
                             const char *given)
{
    Deed deed = call_deed(method, path);
    Ruling ruling = policy_decide(policy, &deed);
    if (ruling.effect != EFFECT(FORBID) || !g_str_equal(ruling.rule, "no"))
        cr_assert_fail("%s %s gets past, from %s", method, path, given);
}

Test(policy_spelling, no_spelling_of_a_path_or_method_gets_past_a_forbid)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < G_N_ELEMENTS(forbidden); i++) {
        g_autoptr(Policy) policy = forbidding(i);
        int sent = 0, read = 0;
        for (int round = 0; round < 3000; round++) {
            Error err;
            Target target;
            g_autoptr(Arena) arena = arena_new();
            const char *method = any_case(arena, random, forbidden[i].method);
            const char *path = disguised(arena, random, forbidden[i].path);
            assert_forbidden(policy, method, path, path);
            /* The gateway sends /orgs%2Fx/.. as /, which is not the forbidden path any more. */
            if (!target_parse(arena, path, &target, &err) ||
                !read_alike(target.path, forbidden[i].path))
                continue;
            assert_forbidden(policy, method, target.path, path);
            sent++;
            read += readings_of_path(arena, target.path).count > 0;
        }
        /* It would prove little if the gateway refused them all, or none could be read. */
        cr_assert_gt(sent, 1500);
        cr_assert_gt(read, sent * 9 / 10);
    }
}

Test(policy_spelling, no_spelling_of_another_path_meets_a_permit)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(Policy) policy = policy_from("{'effect': 'permit', 'path': '/repos/*/issues'},"
                                           "{'effect': 'permit', 'path': '/tmp/**'}");
    const char *const others[] = {"/repos/web/hooks/issues", "/repos/web#/issues", "/tmp/../orgs",
                                  "/repos/./issues", "/tmp/a/../../orgs"};
    for (int round = 0; round < 10000; round++) {
        Error err;
        Target target;
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GString) path = g_string_new(PICK(random, others));
        for (int layers = g_rand_int_range(random, 0, 4); layers > 0; layers--)
            encode(path, random);
        Deed raw = call_deed("POST", path->str);
        Deed sent =
            target_parse(arena, path->str, &target, &err) ? call_deed("POST", target.path) : raw;
        if (policy_decide(policy, &raw).effect != EFFECT(FORBID) ||
            policy_decide(policy, &sent).effect != EFFECT(FORBID))
            cr_assert_fail("%s is permitted", path->str);
    }
}

Test(policy_spelling, no_header_that_overrides_the_method_or_path_is_sent)
{
    const char *const overrides[] = {
        "X-HTTP-Method-Override",
        "X-HTTP-Method",
        "X-Method-Override",
        "X-Original-URL",
        "X-Original-Method",
        "X-Rewrite-URL",
        "X-Forwarded-Uri",
        "X-Forwarded-Prefix",
        "X-Forwarded-Host",
        "Forwarded",
        "Host",
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(Arena) arena = arena_new();
    Route route = {"github", message_new(arena, route)};
    for (int round = 0; round < 1000; round++) {
        char *name = any_case(arena, random, PICK(random, overrides));
        for (char *dash = name; (dash = strchr(dash, '-')); dash++)
            *dash = g_rand_boolean(random) ? '-' : '_';
        const HttpHeader given[] = {{name, "DELETE"}, {"Accept", "*/*"}, {name, "/orgs"}, {NULL}};
        const char **lines = NULL;
        Error err;

        cr_assert(headers_for_request(arena, &route, given, &lines, &err), "%s", err.message);
        cr_assert(g_strv_equal(lines, (const char *[]){"Accept: */*", NULL}), "%s is sent", name);
    }
}
