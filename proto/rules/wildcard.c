#include "proto/rules/wildcard.h"

#include <string.h>

char *wildcard_new(Arena *arena, const char *text)
{
    return g_strdelimit(arena_strdup(arena, text), "*", WILD);
}

/* Each piece between wildcards takes the first place that it can, so nothing is tried twice. */
static bool matches(const char *pattern, const char *pattern_end, const char *text, const char *end)
{
    for (; pattern < pattern_end && *pattern != WILD; pattern++, text++)
        if (text == end || *text != *pattern)
            return false;
    if (pattern == pattern_end)
        return text == end;

    for (const char *next; (next = memchr(pattern + 1, WILD, pattern_end - pattern - 1));
         pattern = next) {
        size_t length = next - pattern - 1;
        const char *found = memmem(text, end - text, pattern + 1, length);
        if (!found)
            return false;
        text = found + length;
    }
    ptrdiff_t last = pattern_end - pattern - 1;
    return end - text >= last && memcmp(end - last, pattern + 1, last) == 0;
}

bool wildcard_matches_name(const char *pattern, const char *name)
{
    return matches(pattern, strchr(pattern, '\0'), name, strchr(name, '\0'));
}

static const char *next_segment(const char *slash)
{
    return strchrnul(slash + 1, '/');
}

static bool is_any_segments(const char *slash)
{
    return slash[0] && slash[1] == WILD && slash[2] == WILD && (!slash[3] || slash[3] == '/');
}

bool wildcard_matches_path(const char *pattern, const char *path)
{
    /* Only the latest ** ever needs to take more. */
    const char *after_any = NULL, *taken = NULL;
    while (*path || *pattern) {
        if (is_any_segments(pattern)) {
            pattern = after_any = next_segment(pattern);
            taken = path;
            if (!*pattern)
                return true;
        } else if (*path && *pattern &&
                   matches(pattern, next_segment(pattern), path, next_segment(path))) {
            pattern = next_segment(pattern);
            path = next_segment(path);
        } else if (*path && after_any) {
            pattern = after_any;
            path = taken = next_segment(taken);
        } else {
            return false;
        }
    }
    return true;
}
