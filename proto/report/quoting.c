#include "proto/report/quoting.h"

#include <stdbool.h>
#include <string.h>

enum {
    FULL_WIDTH_OFFSET = 0xfee0,
    REPLACEMENT_CHARACTER = 0xfffd
};

static bool starts_formula(const char *text)
{
    for (; !g_ascii_isalnum(*text) && *text; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        if (c > FULL_WIDTH_OFFSET + ' ' && c <= FULL_WIDTH_OFFSET + '~')
            c -= FULL_WIDTH_OFFSET;
        if (c < 0x80 && strchr("=+-@\t\r", (int)c))
            return true;
        if (!g_unichar_isspace(c) && !g_unichar_iszerowidth(c))
            break;
    }
    return false;
}

void quote_csv(GString *out, const char *text)
{
    /* Some spreadsheets also split at semicolons and tabs, which would start a new cell. */
    size_t plain = strcspn(text, "\",\r\n;\t");
    bool quoted = text[plain] != '\0';
    if (quoted)
        g_string_append_c(out, '"');
    if (starts_formula(text))
        g_string_append_c(out, '\'');
    g_string_append_len(out, text, (gssize)plain);
    for (text += plain; *text; text++) {
        if (*text == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, *text);
    }
    if (quoted)
        g_string_append_c(out, '"');
}

void quote_json(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            g_string_append_c(out, '\\');
        if (*text == '\n')
            g_string_append(out, "\\n");
        else if ((unsigned char)*text < ' ')
            g_string_append_printf(out, "\\u%04x", *text);
        else
            g_string_append_c(out, *text);
    }
    g_string_append_c(out, '"');
}

void quote_json_member(GString *out, const char *name, const char *value)
{
    g_string_append_c(out, out->len > 0 ? ',' : '{');
    quote_json(out, name);
    g_string_append_c(out, ':');
    quote_json(out, value);
}

void quote_html(GString *out, const char *text)
{
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        if (c < 0x80 && strchr("<>&\"'", (int)c))
            g_string_append_printf(out, "&#%u;", c);
        else if (g_unichar_iscntrl(c) && !g_unichar_isspace(c))
            g_string_append_unichar(out, REPLACEMENT_CHARACTER);
        else
            g_string_append_unichar(out, c);
    }
}

void quote_xlsx(GString *out, const char *text)
{
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        bool not_in_xml = (c < ' ' && c != '\n' && c != '\t') || c == 0xfffe || c == 0xffff;
        if (not_in_xml || (c == '_' && text[1] == 'x' && g_ascii_isxdigit(text[2])))
            g_string_append_printf(out, "_x%04X_", c);
        else if (c < 0x80)
            g_string_append_c(out, (char)c);
        else
            g_string_append_unichar(out, c);
    }
}
