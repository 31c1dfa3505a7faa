#include "proto/rules/target.h"

#include <string.h>

enum {
    MOST_DECODINGS = 4
};

static bool is_unreserved(int c)
{
    return g_ascii_isalnum(c) || (c && strchr("-._~", c));
}

/* The byte that `text` starts with an escape of, or -1. */
static int escaped_byte(const char *text)
{
    if (text[0] != '%' || !g_ascii_isxdigit(text[1]) || !g_ascii_isxdigit(text[2]))
        return -1;
    return g_ascii_xdigit_value(text[1]) * 16 + g_ascii_xdigit_value(text[2]);
}

static void append_spelled(GString *path, const char *segment, const char *end)
{
    while (segment < end) {
        int escaped = escaped_byte(segment);
        int c = escaped >= 0 ? escaped : (unsigned char)*segment;
        if (is_unreserved(c) || (escaped < 0 && strchr("!$&'()*+,;=:@", c)))
            g_string_append_c(path, (char)c);
        else
            g_string_append_printf(path, "%%%02X", c);
        segment += escaped >= 0 ? 3 : 1;
    }
}

/* In place, with any NUL as another control character. Returns whether there was an escape. */
static bool decode(char *text)
{
    const char *from = text;
    for (; *from; text++) {
        int escaped = escaped_byte(from);
        *text = (char)(escaped < 0 ? *from : MAX(escaped, 1));
        from += escaped >= 0 ? 3 : 1;
    }
    *text = '\0';
    return text != from;
}

/* Servers differ: some decode twice, split at "%2F", or ignore ";x" and spaces after a "..". */
static bool is_plain(const char *segment)
{
    if (!strpbrk(segment, "%;"))
        return true;
    g_autofree char *text = g_strdup(segment);
    for (int i = 0; decode(text); i++)
        if (i == MOST_DECODINGS)
            return false;
    for (const char *at = text; *at; at++) {
        bool starts_segment = at == text || at[-1] == '/';
        if (g_ascii_iscntrl(*at) || *at == '\\' ||
            (starts_segment && g_str_has_prefix(at, "..") && strchr("/;?# ", at[2])))
            return false;
    }
    return g_utf8_validate(text, -1, NULL);
}

static bool add_segment(GString *path, const char *segment, const char *end, bool last, Error *err)
{
    size_t start = path->len;
    g_string_append_c(path, '/');
    append_spelled(path, segment, end);
    const char *added = path->str + start + 1;
    bool climbs = g_str_equal(added, "..");
    if (*added && !climbs && !g_str_equal(added, "."))
        return is_plain(added) ||
               error_set(err, ERROR_INVALID,
                         "a path may hold no backslash, control character or disguised \"..\", "
                         "and must be UTF-8");
    if (climbs && start == 0)
        return error_set(err, ERROR_INVALID, "the path climbs out of the route's url");

    g_string_truncate(path, start);
    if (climbs)
        g_string_truncate(path, strrchr(path->str, '/') - path->str);
    if (last)
        g_string_append_c(path, '/');
    return true;
}

static char *spell_query(Arena *arena, const char *query)
{
    g_autoptr(GString) spelled = g_string_new(NULL);
    for (; *query; query++) {
        if (g_ascii_isgraph(*query) && *query != '#')
            g_string_append_c(spelled, *query);
        else
            g_string_append_printf(spelled, "%%%02X", (unsigned char)*query);
    }
    return arena_strdup(arena, spelled->str);
}

bool target_parse(Arena *arena, const char *text, Target *ret_target, Error *err)
{
    if (strlen(text) > TARGET_BYTES)
        return error_set(err, ERROR_INVALID, "a path and its query may have at most %d bytes",
                         TARGET_BYTES);
    g_autoptr(GString) path = g_string_new(NULL);
    while (*text == '/') {
        const char *end = text + 1 + strcspn(text + 1, "/?");
        if (!add_segment(path, text + 1, end, *end != '/', err))
            return false;
        text = end;
    }
    if (*text && *text != '?')
        return error_set(err, ERROR_INVALID, "a path starts with a slash");
    *ret_target = (Target){arena_strdup(arena, path->str), spell_query(arena, text + !!*text)};
    return true;
}

static const struct {
    const char *method, *ending, *query;
    bool pushes;
} git_requests[] = {
    {"GET", "/info/refs", "service=git-upload-pack", false},
    {"GET", "/info/refs", "service=git-receive-pack", true},
    {"POST", "/git-upload-pack", "", false},
    {"POST", "/git-receive-pack", "", true},
};

bool target_check_git(const Target *target, const char *method, bool *ret_pushes, Error *err)
{
    /* A server could take what follows one of these for a parameter, and serve what precedes it. */
    bool is_simple = !strpbrk(target->path, ";") && !strstr(target->path, "%3") &&
                     !strstr(target->path, "%23") && !strstr(target->path, "%25");
    for (size_t i = 0; is_simple && i < G_N_ELEMENTS(git_requests); i++) {
        if (g_str_equal(method, git_requests[i].method) &&
            g_str_has_suffix(target->path, git_requests[i].ending) &&
            g_str_equal(target->query, git_requests[i].query)) {
            *ret_pushes = git_requests[i].pushes;
            return true;
        }
    }
    return error_set(err, ERROR_FORBIDDEN,
                     "a git route carries only git's own clone, fetch and push; anything else "
                     "needs a route without `api: git`");
}
