#include "broker/api/words.h"

#include "common/base/units.h"

#define WORD_BYTES 200         /* the rest of a longer word is left out */
#define TEXT_BYTES (256 * KIB) /* of words, which keeps them within a tsvector's 1 MiB */
#define QUERY_BYTES (4 * KIB)
#define KANA_LONG_VOWEL 0x30fc /* it belongs to no one script */
#define FIRST_ACCENT 0x300
#define LAST_ACCENT 0x36f

typedef struct {
    GString *words;
    size_t word_start;
} Splitter;

/* Korean has spaces, but its particles join the word before them. */
static bool is_unspaced(gunichar character)
{
    static const GUnicodeScript scripts[] = {
        G_UNICODE_SCRIPT_HAN,    G_UNICODE_SCRIPT_HIRAGANA, G_UNICODE_SCRIPT_KATAKANA,
        G_UNICODE_SCRIPT_HANGUL, G_UNICODE_SCRIPT_THAI,     G_UNICODE_SCRIPT_LAO,
        G_UNICODE_SCRIPT_KHMER,  G_UNICODE_SCRIPT_MYANMAR,
    };
    GUnicodeScript script = g_unichar_get_script(character);
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++)
        if (script == scripts[i])
            return g_unichar_isalnum(character) || g_unichar_ismark(character);
    return character == KANA_LONG_VOWEL;
}

static void end_word(Splitter *splitter)
{
    if (splitter->words->len > splitter->word_start)
        splitter->word_start = g_string_append_c(splitter->words, ' ')->len;
}

static void add_word(Splitter *splitter, const char *start, const char *end)
{
    end_word(splitter);
    g_string_append_len(splitter->words, start, end - start);
    end_word(splitter);
}

/* By way of the capital, which Greek's two small sigmas share. */
static void add_character(Splitter *splitter, gunichar character)
{
    gunichar parts[G_UNICHAR_MAX_DECOMPOSITION_LENGTH];
    size_t count = g_unichar_fully_decompose(character, true, parts, G_N_ELEMENTS(parts));
    for (const gunichar *part = parts; part < parts + count; part++) {
        if (!g_unichar_isalnum(*part) && !g_unichar_ismark(*part))
            end_word(splitter);
        else if ((*part < FIRST_ACCENT || *part > LAST_ACCENT) &&
                 splitter->words->len - splitter->word_start < WORD_BYTES)
            g_string_append_unichar(splitter->words, g_unichar_tolower(g_unichar_toupper(*part)));
    }
}

static char *split(Arena *arena, const char *text, bool is_query)
{
    g_autoptr(GString) words = g_string_new(NULL);
    Splitter splitter = {words};
    bool ends_pair = false;
    for (const char *next = text; *text && words->len < (is_query ? QUERY_BYTES : TEXT_BYTES);
         text = next) {
        next = g_utf8_next_char(text);
        if (!is_unspaced(g_utf8_get_char(text))) {
            add_character(&splitter, g_utf8_get_char(text));
            continue;
        }
        bool starts_pair = is_unspaced(g_utf8_get_char(next));
        if (!is_query || !(starts_pair || ends_pair))
            add_word(&splitter, text, next);
        if (starts_pair)
            add_word(&splitter, text, g_utf8_next_char(next));
        ends_pair = starts_pair;
    }
    return arena_strdup(arena, words->str);
}

char *words_of_text(Arena *arena, const char *text)
{
    return split(arena, text, false);
}

char *words_of_query(Arena *arena, const char *query)
{
    return split(arena, query, true);
}
