#include "worker/gateway/escapes.h"

#define JSON_LETTERS "\"\\/bfnrt"
#define JSON_MEANINGS "\"\\/\b\f\n\r\t"

enum {
    UNIT_LENGTH = sizeof "\\u0000" - 1,
    REPLACEMENT = 0xFFFD,
    SURROGATE_MASK = 0xFC00,
    HIGH_SURROGATE = 0xD800,
    LOW_SURROGATE = 0xDC00,
};

static bool has(Bytes text, int byte)
{
    return text.len > 0 && memchr(text.data, byte, text.len);
}

/* Of `count` hexadecimal digits, or -1. */
static int read_hex(Bytes text, size_t at, size_t count)
{
    int value = 0;
    for (size_t i = at; i < at + count; i++) {
        if (i >= text.len || !g_ascii_isxdigit(text.data[i]))
            return -1;
        value = value * 16 + g_ascii_xdigit_value((char)text.data[i]);
    }
    return value;
}

static bool occurs_in_json(Bytes text)
{
    return has(text, '\\');
}

static int read_unit(Bytes text, size_t at)
{
    bool is_one = at + 1 < text.len && text.data[at] == '\\' && text.data[at + 1] == 'u';
    return is_one ? read_hex(text, at + 2, 4) : -1;
}

/* Returns the length of what it has decoded. */
static size_t decode_json_escape(Bytes text, size_t at, GString *decoded)
{
    int unit = read_unit(text, at);
    if (unit < 0) {
        const char *letter =
            at + 1 < text.len && text.data[at + 1] ? strchr(JSON_LETTERS, text.data[at + 1]) : NULL;
        g_string_append_c(decoded, letter ? JSON_MEANINGS[letter - JSON_LETTERS] : '\\');
        return letter ? 2 : 1;
    }
    int next = read_unit(text, at + UNIT_LENGTH);
    bool is_pair = (unit & SURROGATE_MASK) == HIGH_SURROGATE && next >= 0 &&
                   (next & SURROGATE_MASK) == LOW_SURROGATE;
    gunichar character =
        is_pair ? 0x10000 + ((unit - HIGH_SURROGATE) << 10) + (next - LOW_SURROGATE) : unit;
    g_string_append_unichar(decoded, g_unichar_validate(character) ? character : REPLACEMENT);
    return is_pair ? 2 * UNIT_LENGTH : UNIT_LENGTH;
}

static void decode_json(Bytes text, GString *decoded)
{
    for (size_t at = 0; at < text.len;) {
        const uint8_t *escape = memchr(text.data + at, '\\', text.len - at);
        size_t end = escape ? (size_t)(escape - text.data) : text.len;
        g_string_append_len(decoded, (char *)text.data + at, (gssize)(end - at));
        at = escape ? end + decode_json_escape(text, end, decoded) : end;
    }
}

static void encode_json(Bytes text, GString *encoded)
{
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = text.data[i];
        const char *meaning = byte && byte != '/' ? strchr(JSON_MEANINGS, byte) : NULL;
        if (meaning)
            g_string_append_c(g_string_append_c(encoded, '\\'),
                              JSON_LETTERS[meaning - JSON_MEANINGS]);
        else if (byte < ' ')
            g_string_append_printf(encoded, "\\u%04x", byte);
        else
            g_string_append_c(encoded, (char)byte);
    }
}

static Bytes first_string(Bytes text)
{
    uint8_t *quote = memchr(text.data, '"', text.len);
    if (!quote)
        return (Bytes){0};
    size_t start = quote + 1 - text.data;
    size_t end = start;
    while (end < text.len && text.data[end] != '"')
        end += text.data[end] == '\\' ? 2 : 1;
    return (Bytes){MIN(end, text.len) - start, quote + 1};
}

const Escapes json_escapes = {occurs_in_json, decode_json, encode_json, first_string};

static bool occurs_in_form(Bytes text)
{
    return has(text, '%') || has(text, '+');
}

static void decode_form(Bytes text, GString *decoded)
{
    for (size_t at = 0; at < text.len; at++) {
        int byte = text.data[at];
        int escaped = byte == '%' ? read_hex(text, at + 1, 2) : -1;
        g_string_append_c(decoded, (char)(escaped >= 0 ? escaped : byte == '+' ? ' ' : byte));
        at += escaped >= 0 ? 2 : 0;
    }
}

static void encode_form(Bytes text, GString *encoded)
{
    g_autofree char *escaped = g_uri_escape_bytes(text.data, text.len, "*");
    g_string_append(encoded, escaped);
}

static Bytes first_field(Bytes text)
{
    size_t end = 0;
    while (end < text.len && text.data[end] != '&' && text.data[end] != '=')
        end++;
    return (Bytes){end, text.data};
}

const Escapes form_escapes = {occurs_in_form, decode_form, encode_form, first_field};
