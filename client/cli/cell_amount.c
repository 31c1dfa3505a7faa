#include "client/cli/cell_amount.h"

#include <glib.h>
#include <string.h>

#define GROUP_MARKS ".,' "

/* What may stand around the digits, and the one character that stands for each. */
static const struct {
    const char *text, *token;
} ornaments[] = {
    {"US$", "$"},    {"USD", "$"}, {"$", "$"}, {"-", "-"}, {"\u2212", "-"},
    {"\u2013", "-"}, {"+", "+"},   {"(", "("}, {")", ")"}, {" ", ""},
};

/* With 9 for the digits, and without the currency. */
static const struct {
    const char *form;
    int sign;
} forms[] = {{"9", 1}, {"+9", 1}, {"-9", -1}, {"9-", -1}, {"(9)", -1}};

typedef struct {
    int sign;
    char digits[64]; /* with their marks */
    char exponent[8];
} Parts;

static const char *take_ornaments(const char *text, GString *form)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ornaments);) {
        size_t length = strlen(ornaments[i].text);
        if (g_ascii_strncasecmp(text, ornaments[i].text, length) != 0) {
            i++;
            continue;
        }
        g_string_append(form, ornaments[i].token);
        text += length;
        i = 0;
    }
    return text;
}

static const char *take_digits(const char *text, Parts *parts)
{
    for (size_t count = 0; count < sizeof parts->digits - 1; count++) {
        bool is_curly = g_str_has_prefix(text, "\u2019");
        char c = is_curly ? '\'' : *text;
        const char *next = text + (is_curly ? strlen("\u2019") : 1);
        if (!g_ascii_isdigit(c) && !(c && strchr(GROUP_MARKS, c) && g_ascii_isdigit(*next)))
            break;
        parts->digits[count] = c;
        text = next;
    }
    bool has_exponent = g_ascii_tolower(*text) == 'e' && (text[1] == '-' || text[1] == '+');
    size_t length = has_exponent ? strspn(text + 2, G_CSET_DIGITS) : 0;
    if (length == 0 || length > 3)
        return text;
    memcpy(parts->exponent, text, length + 2);
    return text + length + 2;
}

static bool take_apart(const char *text, Parts *parts)
{
    g_autoptr(GString) form = g_string_new(NULL);
    /* An apostrophe in front keeps a spreadsheet from reading a formula. */
    text = take_digits(take_ornaments(text + (*text == '\''), form), parts);
    text = take_ornaments(text, g_string_append_c(form, '9'));
    g_string_replace(form, "$", "", 2);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        if (g_str_equal(form->str, forms[i].form))
            parts->sign = forms[i].sign;
    return !*text && *parts->digits && parts->sign != 0;
}

/* Groups have three digits; in India, all but the last have two. */
static bool is_grouped_well(const char *digits, const char *end)
{
    size_t length = strspn(digits, G_CSET_DIGITS);
    if (digits + length == end)
        return true;
    if (length == 0 || length > 3 || *digits == '0')
        return false;
    char group_mark = digits[length];
    for (digits += length; digits < end; digits += length + 1) {
        length = strspn(digits + 1, G_CSET_DIGITS);
        if (*digits != group_mark || length < 2 || length > 3)
            return false;
    }
    return length == 3;
}

static bool fits(const Parts *parts, char mark)
{
    const char *end = strchrnul(parts->digits, mark);
    if (*parts->exponent && strpbrk(parts->digits, GROUP_MARKS) != (*end ? end : NULL))
        return false;
    return is_grouped_well(parts->digits, end) && !(*end && strpbrk(end + 1, GROUP_MARKS));
}

static ShortText plain(const Parts *parts, char mark)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *c = parts->digits; *c; c++)
        if (*c == mark || g_ascii_isdigit(*c))
            g_string_append_c(text, *c == mark ? '.' : *c);
    ShortText result;
    if (g_strlcpy(result.text, g_string_append(text, parts->exponent)->str, sizeof result.text) >=
        sizeof result.text)
        *result.text = '\0';
    return result;
}

static char own_mark(const Parts *parts)
{
    return fits(parts, '.') == fits(parts, ',') ? 0 : fits(parts, '.') ? '.' : ',';
}

char cell_amount_mark(const char *text)
{
    Parts parts = {0};
    return take_apart(text, &parts) ? own_mark(&parts) : 0;
}

/* A spreadsheet gives an exponent to a number that is too wide for its column, and rounds it. */
static bool may_have_lost_cents(const Parts *parts)
{
    const char *mark = strpbrk(parts->digits, ".,");
    long places = mark ? (long)strlen(mark + 1) : 0;
    return parts->exponent[1] == '+' && places - strtol(parts->exponent + 1, NULL, 10) < 2;
}

static bool names_other_currency(const char *text)
{
    for (const char *c = text; *c; c = g_utf8_next_char(c))
        if (*c != '$' && g_unichar_type(g_utf8_get_char(c)) == G_UNICODE_CURRENCY_SYMBOL)
            return true;
    return g_regex_match_simple("(?<![A-Z])(?!USD|US\\$)([A-Z]{3}(?![A-Z])|[A-Z]{1,2}\\$)", text, 0,
                                0) &&
           strpbrk(text, G_CSET_DIGITS);
}

bool cell_amount_parse(const char *text, char mark, Money *ret_amount, Error *err)
{
    Parts parts = {0};
    if (!take_apart(text, &parts) || !(fits(&parts, '.') || fits(&parts, ',')))
        return error_set(err, ERROR_INVALID, "\"%.40s\" %s", text,
                         g_utf8_validate(text, -1, NULL) && names_other_currency(text)
                             ? "is not in US dollars; convert it, and write the dollars"
                             : "is not an amount; write dollars in full, as 1234.50 or -5.00");
    if (may_have_lost_cents(&parts))
        return error_set(err, ERROR_INVALID,
                         "\"%.40s\" may have been rounded; format the column as a number with "
                         "two decimal places, and save it again",
                         text);
    mark = own_mark(&parts) ?: strpbrk(parts.digits, ".,") ? mark : '.';
    if (!mark)
        return error_set(err, ERROR_INVALID,
                         "\"%.40s\" could have a decimal mark or a thousands mark; write %s or %s0",
                         text, plain(&parts, 0).text, parts.digits);
    if (!money_parse(plain(&parts, mark).text, ret_amount, err))
        return error_set(err, ERROR_INVALID,
                         "\"%.40s\" is more than a trillion dollars, or has more than %d decimal "
                         "places; round it",
                         text, MONEY_SCALE);
    *ret_amount *= parts.sign;
    return true;
}

bool cell_amount_is_blank(const char *text)
{
    g_autoptr(GString) form = g_string_new(NULL);
    return !*take_ornaments(text, form) && strspn(form->str, "$-") == form->len;
}
