#include "proto/rules/readings.h"

#include <arpa/inet.h>
#include <string.h>

#include "common/base/units.h"
#include "proto/rules/route.h"
#include "proto/rules/wildcard.h"

/* A slash that has been decoded, but does not yet divide its segment. */
#define INNER_SLASH '\002'
#define MOST_BYTES (256 * KIB) /* of all of a path's forms */

enum {
    MOST_FORMS = 128
};

static void append_simplified(GString *out, const char *text, bool fold)
{
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar parts[G_UNICHAR_MAX_DECOMPOSITION_LENGTH];
        size_t count =
            g_unichar_fully_decompose(g_utf8_get_char(text), true, parts, G_N_ELEMENTS(parts));
        for (size_t i = 0; i < count; i++) {
            gunichar c = parts[i] == '/' && *text != '/' ? INNER_SLASH : parts[i];
            /* Going by way of the capital also takes the dotless i to an i. */
            if (g_unichar_combining_class(c) == 0 && g_unichar_type(c) != G_UNICODE_FORMAT)
                g_string_append_unichar(out, fold ? g_unichar_tolower(g_unichar_toupper(c)) : c);
        }
    }
}

char *reading_folded(Arena *arena, const char *text)
{
    if (g_str_is_ascii(text)) {
        char *lower = arena_strdup(arena, text);
        for (char *at = lower; *at; at++)
            *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
        return lower;
    }
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *folded = g_utf8_casefold(valid, -1);
    g_autoptr(GString) simple = g_string_new(NULL);
    append_simplified(simple, folded, true);
    return arena_strdup(arena, simple->str);
}

char *reading_of_host(Arena *arena, const char *host)
{
    g_autofree char *lower = g_ascii_strdown(host + (*host == '['), -1);
    for (size_t end = strlen(lower); end > 0 && strchr(".]", lower[end - 1]); end--)
        lower[end - 1] = '\0';

    char text[INET6_ADDRSTRLEN];
    struct in_addr four;
    struct in6_addr six;
    if (inet_aton(lower, &four))
        return arena_strdup(arena, inet_ntop(AF_INET, &four, text, sizeof text));
    if (inet_pton(AF_INET6, lower, &six) != 1)
        return arena_strdup(arena, lower);
    return arena_strdup(arena, IN6_IS_ADDR_V4MAPPED(&six)
                                   ? inet_ntop(AF_INET, &six.s6_addr32[3], text, sizeof text)
                                   : inet_ntop(AF_INET6, &six, text, sizeof text));
}

/* A step writes what it makes of `path`, or returns false if that could be anything. */
typedef bool Step(const char *path, char mark, GString *out);

/* The length of the escape that `text` starts with, or 0. IIS also reads "%u006F". */
static size_t read_escape(const char *text, gunichar *ret_value)
{
    if (*text != '%')
        return 0;
    bool wide = text[1] == 'u' || text[1] == 'U';
    size_t length = wide ? strlen("%u006F") : strlen("%6F");
    *ret_value = 0;
    for (size_t i = 1 + wide; i < length; i++) {
        if (!g_ascii_isxdigit(text[i]))
            return 0;
        *ret_value = *ret_value * 16 + g_ascii_xdigit_value(text[i]);
    }
    return length;
}

static bool decode(const char *path, char mark G_GNUC_UNUSED, GString *out)
{
    while (*path) {
        gunichar c = 0;
        size_t length = read_escape(path, &c);
        if (length == 0)
            g_string_append_c(out, *path++);
        else if (c < ' ' || c == 0x7F)
            return false;
        else if (c == '/')
            g_string_append_c(out, INNER_SLASH);
        else if (length == strlen("%6F"))
            g_string_append_c(out, (char)c);
        else
            g_string_append_unichar(out, c);
        path += length;
    }
    return g_utf8_validate_len(out->str, out->len, NULL);
}

/* URL libraries find "%2E%2E" while they leave the other escapes alone. */
static bool decode_dots(const char *path, char mark G_GNUC_UNUSED, GString *out)
{
    while (*path) {
        gunichar c = 0;
        size_t length = read_escape(path, &c);
        bool is_dot = length > 0 && c == '.';
        g_string_append_c(out, is_dot ? '.' : *path);
        path += is_dot ? length : 1;
    }
    return true;
}

static bool replace(const char *path, char mark, GString *out)
{
    for (; *path; path++)
        g_string_append_c(out, *path != mark ? *path : mark == '+' ? ' ' : '/');
    return true;
}

static bool cut(const char *path, char mark, GString *out)
{
    g_string_append_len(out, path, strchrnul(path, mark) - path);
    return true;
}

static bool is_dots(const char *start, const char *end, ptrdiff_t count)
{
    return end - start == count && memcmp(start, "..", count) == 0;
}

/* Takes from each segment its ";parameters", its outer spaces, or its last dots and spaces. */
static bool trim(const char *path, char mark, GString *out)
{
    while (*path) {
        const char *start = path + 1, *end = path = strchrnul(start, '/');
        if (mark == ';')
            end = memchr(start, ';', end - start) ?: end;
        while (mark == ' ' && start < end && *start == ' ')
            start++;
        if (mark != ';' && !is_dots(start, end, 2))
            while (start < end && (end[-1] == ' ' || end[-1] == mark))
                end--;
        g_string_append_c(out, '/');
        g_string_append_len(out, start, end - start);
    }
    return true;
}

static bool merge_slashes(const char *path, char mark, GString *out)
{
    for (; *path; path++)
        if (path[0] != mark || path[1] != mark)
            g_string_append_c(out, *path);
    return true;
}

static bool drop_last_slashes(const char *path, char mark, GString *out)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == mark)
        length--;
    g_string_append_len(out, path, (gssize)length);
    return true;
}

static bool resolve_dots(const char *path, char mark G_GNUC_UNUSED, GString *out)
{
    for (const char *end; *path; path = end) {
        end = strchrnul(path + 1, '/');
        bool climbs = is_dots(path + 1, end, 2);
        if (!climbs && !is_dots(path + 1, end, 1)) {
            g_string_append_len(out, path, end - path);
            continue;
        }
        /* From above the route's url, it could come down again anywhere. */
        if (climbs && out->len == 0)
            return false;
        if (climbs)
            g_string_truncate(out, (char *)memrchr(out->str, '/', out->len) - out->str);
        if (!*end)
            g_string_append_c(out, '/');
    }
    return true;
}

static bool simplify(const char *path, char mark G_GNUC_UNUSED, GString *out)
{
    if (g_str_is_ascii(path))
        g_string_append(out, path);
    else
        append_simplified(out, path, false);
    return true;
}

/* A step changes no path that lacks its mark. */
static const struct {
    Step *take;
    char mark;
} steps[] = {
    {decode, '%'},       {decode_dots, '%'}, {replace, INNER_SLASH},
    {replace, '\\'},     {replace, '+'},     {cut, '?'},
    {cut, '#'},          {cut, ';'},         {trim, ';'},
    {trim, ' '},         {trim, '.'},        {merge_slashes, '/'},
    {resolve_dots, '.'}, {simplify, '/'},    {drop_last_slashes, '/'},
};

/* What the steps have made so far. Only those that are the result of decoding are readings. */
typedef struct {
    Arena *arena;
    const char *texts[MOST_FORMS];
    bool is_reading[MOST_FORMS];
    size_t count, bytes;
    Readings readings;
} Forms;

static bool add_form(Forms *forms, const char *text, bool is_reading)
{
    size_t i = 0;
    while (i < forms->count && strcmp(forms->texts[i], text) != 0)
        i++;
    if (i == forms->count) {
        forms->bytes += strlen(text);
        if (i == MOST_FORMS || forms->bytes > MOST_BYTES)
            return false;
        forms->texts[forms->count++] = arena_strdup(forms->arena, text);
    }
    if (is_reading && !forms->is_reading[i]) {
        forms->is_reading[i] = true;
        forms->readings.texts[forms->readings.count++] = forms->texts[i];
    }
    return true;
}

/* Most paths are such that no step changes them. */
static bool is_plain(const char *path)
{
    for (; *path; path++)
        if (*path == '/' || *path == '.' ? path[1] == '/' || !path[1]
                                         : !g_ascii_isalnum(*path) && !strchr("-_~:@,=", *path))
            return false;
    return true;
}

static Readings explore(Arena *arena, const char *path)
{
    Forms forms = {arena, .readings.texts = arena_array(arena, const char *, MOST_FORMS)};
    if (*path != '/' || !g_utf8_validate(path, -1, NULL) || !add_form(&forms, path, false))
        return (Readings){0};

    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < forms.count; i++) {
        const char *form = forms.texts[i];
        for (size_t step = 0; step < G_N_ELEMENTS(steps); step++) {
            bool decodes = steps[step].take == decode;
            if (!decodes && !strchr(form, steps[step].mark))
                continue;
            if (!steps[step].take(form, steps[step].mark, g_string_truncate(out, 0)) ||
                !add_form(&forms, out->str, decodes))
                return (Readings){0};
        }
    }
    return forms.readings;
}

Readings readings_of_path(Arena *arena, const char *path)
{
    size_t length = strcspn(path, "?");
    path = length > 0 ? arena_copy(arena, path, length) : "/";
    if (*path == '/' && is_plain(path))
        return (Readings){arena_copy(arena, &path, sizeof path), 1};
    return http_has_controls(path) ? (Readings){0} : explore(arena, path);
}

Readings readings_of_pattern(Arena *arena, const char *pattern)
{
    return http_has_controls(pattern) ? (Readings){0}
                                      : explore(arena, wildcard_new(arena, pattern));
}
