#include "client/cli/cell_month.h"

#include <glib.h>
#include <string.h>

#include "common/base/units.h"

enum {
    MOST_PARTS = 3
};

static const char *const month_names[] = {"january",   "february", "march",    "april",
                                          "may",       "june",     "july",     "august",
                                          "september", "october",  "november", "december"};

/*
 * The ways to read a date's parts, where Y has four digits, n has one or two, and N is a month's
 * name. A form that has two rows is read both ways.
 */
static const struct {
    const char *form;
    int year, month, day; /* places; -1 for none */
} readings[] = {
    {"Yn", 0, 1, -1}, {"YN", 0, 1, -1}, {"nY", 1, 0, -1}, {"NY", 1, 0, -1}, {"Ynn", 0, 1, 2},
    {"YNn", 0, 1, 2}, {"nNY", 2, 1, 0}, {"NnY", 2, 0, 1}, {"nnY", 2, 1, 0}, {"nnY", 2, 0, 1},
};

typedef struct {
    char form[MOST_PARTS + 1];
    int values[MOST_PARTS];
} Parts;

static int month_of_name(const char *text, size_t length)
{
    for (size_t i = 0; length >= 3 && i < G_N_ELEMENTS(month_names); i++)
        if (g_ascii_strncasecmp(text, month_names[i], length) == 0)
            return (int)i + 1;
    return 0;
}

/* A time of day changes no month, unless it has an offset from UTC. */
static bool is_time(const char *text)
{
    return strchr(text, ':') &&
           g_regex_match_simple("^T?\\d\\d?:\\d\\d(:\\d\\d(\\.\\d+)?)? ?([AP]M|Z|UTC|\\+00:?00)?$",
                                text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool take_apart(const char *text, Parts *parts)
{
    for (size_t i = 0;; i++) {
        text += strspn(text, " -/.,");
        if (i == MOST_PARTS || !*text)
            return !*text || is_time(text);
        size_t digits = strspn(text, G_CSET_DIGITS);
        size_t letters = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z);
        if (digits == 3 || digits > 4)
            return false;
        parts->form[i] = digits == 0 ? 'N' : digits == 4 ? 'Y' : 'n';
        parts->values[i] = digits ? (int)strtol(text, NULL, 10) : month_of_name(text, letters);
        if (parts->values[i] == 0)
            return false;
        text += digits + letters;
    }
}

static bool read_as(const Parts *parts, size_t reading, int32_t *ret_day)
{
    if (!g_str_equal(parts->form, readings[reading].form))
        return false;
    const int *values = parts->values;
    g_autofree char *date = g_strdup_printf(
        "%04d-%02d-%02d", values[readings[reading].year], values[readings[reading].month],
        readings[reading].day < 0 ? 1 : values[readings[reading].day]);
    Error unused;
    if (!day_parse(date, ret_day, &unused))
        return false;
    *ret_day = day_month_start(*ret_day, 0);
    return true;
}

bool cell_month_parse(const char *text, int32_t *ret_day, Error *err)
{
    Parts parts = {0};
    bool is_date = take_apart(text, &parts);
    bool found = false;
    for (size_t i = 0; is_date && i < G_N_ELEMENTS(readings); i++) {
        int32_t day = 0;
        if (!read_as(&parts, i, &day))
            continue;
        if (found && day != *ret_day)
            return error_set(err, ERROR_INVALID,
                             "\"%.40s\" could be in %s or in %s; write one of those", text,
                             month_format(*ret_day).text, month_format(day).text);
        *ret_day = day;
        found = true;
    }
    return found || error_set(err, ERROR_INVALID, "\"%.40s\" %s; write it as 2027-01", text,
                              is_date && !strchr(parts.form, 'Y') ? "has no year of four digits"
                                                                  : "is not a month");
}
