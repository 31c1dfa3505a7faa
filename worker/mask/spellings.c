#include "worker/mask/spellings.h"

#include "worker/mask/guarded.h"

#define UNRESERVED "-._~"
#define JSON_ESCAPED "\\\"\n\r\t"
#define CODE "\\u0000"

static void spell_for_url(char *end, const char *value, const char *kept)
{
    for (; *value; value++) {
        bool stays = g_ascii_isalnum(*value) || strchr(kept, *value);
        end += g_snprintf(end, sizeof "%00", stays ? "%c" : "%%%02X",
                          stays && *value == ' ' ? '+' : (unsigned char)*value);
    }
}

/* As curl does in a query. */
static void spell_for_url_in_lower_case(char *text, const char *value, const char *kept)
{
    spell_for_url(text, value, kept);
    for (char *at = text; (at = strchr(at, '%')); at += strlen("%00")) {
        at[1] = g_ascii_tolower(at[1]);
        at[2] = g_ascii_tolower(at[2]);
    }
}

static void spell_for_json(char *end, const char *value, const char *escaped)
{
    for (; *value; value++) {
        bool escapes = strchr(escaped, *value);
        const int letter = *value == '\n'   ? 'n'
                           : *value == '\r' ? 'r'
                           : *value == '\t' ? 't'
                                            : *value;
        end += g_snprintf(end, sizeof "\\n", escapes ? "\\%c" : "%c", letter);
    }
}

/* With \u for those characters, and with "\x80" among them for all that are not ASCII. */
static void spell_for_json_with_codes(char *end, const char *value, const char *coded)
{
    bool is_text = g_utf8_validate(value, -1, NULL);
    *end = '\0';
    for (const char *next; *value; value = next) {
        next = is_text ? g_utf8_next_char(value) : value + 1;
        gunichar code = is_text ? g_utf8_get_char(value) : (unsigned char)*value;
        if (!strchr(coded, (char)MIN(code, 0x80))) {
            for (; value < next; value++, end += strlen(end))
                spell_for_json(end, (char[]){*value, '\0'}, JSON_ESCAPED);
        } else if (code > 0xFFFF) {
            end += g_snprintf(end, 2 * sizeof CODE, "\\u%04x\\u%04x", 0xD7C0 + (code >> 10),
                              0xDC00 + (code & 0x3FF));
        } else {
            end += g_snprintf(end, sizeof CODE, "\\u%04x", code);
        }
    }
}

static const struct {
    void (*spell)(char *text, const char *value, const char *special);
    const char *special;
} spellings[] = {
    {spell_for_url, UNRESERVED},         {spell_for_url, UNRESERVED "/"},
    {spell_for_url, UNRESERVED " "},     {spell_for_url_in_lower_case, UNRESERVED " "},
    {spell_for_url, UNRESERVED "!*'()"}, {spell_for_json, JSON_ESCAPED},
    {spell_for_json, JSON_ESCAPED "/"},  {spell_for_json_with_codes, "\x80"},
    {spell_for_json_with_codes, "&<>"},
};

static bool has_one_spelling(const char *value)
{
    while (g_ascii_isalnum(*value) || (*value && strchr(UNRESERVED, *value)))
        value++;
    return !*value;
}

void spellings_add(MaskSet *set, const char *value)
{
    /* A replay's secrets are MASK_TEXT. Hiding that would shorten every row of asterisks. */
    if (g_str_equal(value, MASK_TEXT)) {
        mask_set_add(set, "%2A%2A%2A");
        mask_set_add(set, "%2a%2a%2a");
        return;
    }
    mask_set_add(set, value);
    if (has_one_spelling(value))
        return;
    char *scratch = guarded_alloc(strlen(value) * strlen(CODE) + 2 * sizeof CODE);
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        spellings[i].spell(scratch, value, spellings[i].special);
        mask_set_add(set, scratch);
    }
    guarded_free(scratch);
}
