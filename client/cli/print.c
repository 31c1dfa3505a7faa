#include "client/cli/print.h"

#include <stdio.h>
#include <string.h>

#include "client/cli/progress.h"

/* The format characters that are left out here reorder the text around them. */
static bool is_harmless(gunichar c)
{
    return !g_unichar_iscntrl(c) && !(c >= 0x202a && c <= 0x202e) && !(c >= 0x2066 && c <= 0x2069);
}

char *print_escape(const char *text, size_t length, bool keep_lines)
{
    const char *end = text + length;
    size_t plain = 0;
    while (plain < length && g_ascii_isprint(text[plain]))
        plain++;
    if (plain == length)
        return g_strndup(text, length);
    GString *shown = g_string_sized_new(length);
    while (text < end) {
        gunichar c = g_utf8_get_char_validated(text, end - text);
        if (g_unichar_validate(c) && (is_harmless(c) || (keep_lines && (c == '\n' || c == '\t')))) {
            g_string_append_unichar(shown, c);
            text = g_utf8_next_char(text);
        } else if (*text++ == '\n') {
            g_string_append(shown, "\\n");
        } else {
            g_string_append_printf(shown, "\\x%02x", (uint8_t)text[-1]);
        }
    }
    return g_string_free(shown, false);
}

static bool is_visible(gunichar c)
{
    /* Letters and marks that fonts leave blank: fillers, variation selectors, empty Braille. */
    static const gunichar blank[][2] = {
        {0x034f, 0x034f}, {0x115f, 0x1160}, {0x17b4, 0x17b5}, {0x180b, 0x180f}, {0x2800, 0x2800},
        {0x3164, 0x3164}, {0xfe00, 0xfe0f}, {0xffa0, 0xffa0}, {0xfffc, 0xfffc}, {0xe0000, 0xe0fff},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(blank); i++)
        if (c >= blank[i][0] && c <= blank[i][1])
            return false;
    return g_unichar_isgraph(c) && !g_unichar_isspace(c) &&
           g_unichar_type(c) != G_UNICODE_PRIVATE_USE;
}

static bool looks_like_escape(const char *text, const char *end)
{
    return end - text > 2 && text[0] == '\\' &&
           (text[1] == 'x' || (text[1] == 'u' && text[2] == '{'));
}

static char *escape_exact(const char *text, const char *end, bool keep_tabs)
{
    GString *shown = g_string_sized_new(end - text);
    while (text < end) {
        gunichar c = g_utf8_get_char_validated(text, end - text);
        if (c >= 0x80 && g_unichar_validate(c)) {
            if (is_visible(c))
                g_string_append_unichar(shown, c);
            else
                g_string_append_printf(shown, "\\u{%04x}", c);
            text = g_utf8_next_char(text);
        } else if ((g_ascii_isprint(*text) && !looks_like_escape(text, end)) ||
                   (keep_tabs && *text == '\t')) {
            g_string_append_c(shown, *text++);
        } else {
            g_string_append_printf(shown, "\\x%02x", (uint8_t)*text++);
        }
    }
    return g_string_free(shown, false);
}

char *print_escape_exact(const char *text, size_t length)
{
    return escape_exact(text, text + length, false);
}

void print_block(const char *margin, const void *text, size_t length)
{
    for (size_t at = 0; at < length;) {
        const char *line = (const char *)text + at;
        const char *end = memchr(line, '\n', length - at) ?: line + (length - at);
        g_autofree char *shown = escape_exact(line, end, true);
        printf("%s%s\n", margin, shown);
        at += end - line + 1;
    }
}

ShortText print_counted(int64_t count, const char *noun)
{
    ShortText result;
    g_snprintf(result.text, sizeof result.text, "%" G_GINT64_FORMAT " %s%s", count, noun,
               count == 1 ? "" : "s");
    return result;
}

G_GNUC_PRINTF(3, 0)
static void print_escaped(FILE *out, const char *prefix, const char *format, va_list args)
{
    g_autofree char *text = g_strdup_vprintf(format, args);
    g_autofree char *shown = print_escape(text, strlen(text), true);
    progress_hide();
    fprintf(out, "%s%s\n", prefix, shown);
}

void print_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_escaped(stdout, "", format, args);
    va_end(args);
}

void print_note(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fflush(stdout);
    print_escaped(stderr, "paddock: ", format, args);
    va_end(args);
}

void print_tree(json_object *tree)
{
    progress_hide_for_output();
    puts(tree_text(tree));
}

void print_message(const ProtobufCMessage *message)
{
    g_autoptr(json_object) tree = mapping_to_json(message);
    print_tree(tree);
}

static void visit_under(GString *path, json_object *node, LeafVisitor *visit, void *context)
{
    if (!json_object_is_type(node, json_type_object) || json_object_object_length(node) == 0) {
        if (path->len > 0)
            visit(path->str, node, context);
        return;
    }
    json_object_object_foreach(node, key, child)
    {
        size_t before = path->len;
        g_string_append_printf(path, "%s%s", before > 0 ? "." : "", key);
        visit_under(path, child, visit, context);
        g_string_truncate(path, before);
    }
}

void print_visit_leaves(json_object *tree, LeafVisitor *visit, void *context)
{
    g_autoptr(GString) path = g_string_new(NULL);
    visit_under(path, tree, visit, context);
}

GString *print_leaf_text(json_object *leaf)
{
    if (json_object_is_type(leaf, json_type_string))
        return g_string_new_len(json_object_get_string(leaf), json_object_get_string_len(leaf));
    if (!json_object_is_type(leaf, json_type_array) || json_object_array_length(leaf) == 0)
        return g_string_new(leaf ? tree_text(leaf) : "");
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < json_object_array_length(leaf); i++)
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "",
                               json_object_get_string(json_object_array_get_idx(leaf, i)));
    return text;
}

static void measure_path(const char *path, G_GNUC_UNUSED json_object *leaf, void *width)
{
    *(int *)width = MAX(*(int *)width, (int)strlen(path));
}

static void print_field(const char *path, json_object *leaf, void *width)
{
    g_autoptr(GString) text = print_leaf_text(leaf);
    g_autofree char *name = print_escape(path, strlen(path), false);
    g_autofree char *value = print_escape(text->str, text->len, false);
    printf("%-*s  %s\n", *(int *)width, name, value);
}

void print_fields(json_object *tree)
{
    int width = 0;
    print_visit_leaves(tree, measure_path, &width);
    print_visit_leaves(tree, print_field, &width);
}
