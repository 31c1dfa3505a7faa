#include "common/base/units.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

typedef struct {
    const char *names; /* each between spaces, matched in any letter case; the first is printed */
    int64_t factor;
} Unit;

/* A leading run of units, largest first and ending at factor 1, is used for printing. */
static const Unit size_units[] = {
    {" TiB Ti ", 1024 * GIB}, {" GiB Gi ", GIB},
    {" MiB Mi ", MIB},        {" KiB Ki ", KIB},
    {" B byte bytes ", 1},    {" TB ", 1000000000000},
    {" GB ", 1000000000},     {" MB ", 1000000},
    {" kB ", 1000},           {NULL},
};

static const Unit duration_units[] = {
    {" d day days ", DAY_US},
    {" h hr hrs hour hours ", HOUR_US},
    {" m min mins minute minutes ", MINUTE_US},
    {" s sec secs second seconds ", SECOND_US},
    {" ms ", MILLISECOND_US},
    {" us ", 1},
    {NULL},
};

/* Reads one number and its unit, and adds it to *total. */
static bool add_quantity(const char **cursor, const Unit *units, int64_t *total, Error *err)
{
    Decimal millionths = 0;
    *cursor += strspn(*cursor, " ");
    if (!decimal_read(cursor, 6, &millionths, err))
        return false;

    const char *name = *cursor + strspn(*cursor, " ");
    int length = 0;
    while (g_ascii_isalpha(name[length]))
        length++;
    *cursor = name + length + strspn(name + length, " ");
    if (length == 0)
        return error_set(err, ERROR_INVALID, "a number in it has no unit");

    g_autofree char *word = g_strdup_printf(" %.*s ", length, name);
    while (units->names && !strcasestr(units->names, word))
        units++;
    if (!units->names)
        return error_set(err, ERROR_INVALID, "the unit%sis unknown or ambiguous", word);
    if (millionths / 1000000 > (INT64_MAX / 2 - *total) / units->factor)
        return error_set(err, ERROR_INVALID, "it is too large");
    *total += (int64_t)(millionths * units->factor / 1000000);
    return true;
}

static void append_quantity(ShortText *result, int64_t count, const Unit *unit)
{
    size_t used = strlen(result->text);
    snprintf(result->text + used, sizeof result->text - used, "%" G_GINT64_FORMAT "%.*s", count,
             (int)strcspn(unit->names + 1, " "), unit->names + 1);
}

bool size_parse(const char *text, int64_t *ret_bytes, Error *err)
{
    const char *cursor = text;
    *ret_bytes = 0;
    if (add_quantity(&cursor, size_units, ret_bytes, err) &&
        (*cursor == '\0' || error_set(err, ERROR_INVALID, "something follows the unit")))
        return true;
    return error_prefix(err, "\"%.40s\" is not a size such as 512MiB or 2GB", text);
}

ShortText size_format(int64_t bytes)
{
    const Unit *unit = size_units;
    while (unit->factor > 1 && (bytes == 0 || bytes % unit->factor != 0))
        unit++;
    ShortText result = {""};
    append_quantity(&result, bytes / unit->factor, unit);
    return result;
}

bool duration_parse(const char *text, int64_t *ret_us, Error *err)
{
    const char *cursor = text;
    *ret_us = 0;
    do {
        if (!add_quantity(&cursor, duration_units, ret_us, err))
            return error_prefix(err, "\"%.40s\" is not a duration such as 90s or 1h30m", text);
    } while (*cursor);
    return true;
}

ShortText duration_format(int64_t us)
{
    if (us <= 0)
        return (ShortText){"0s"};
    ShortText result = {""};
    for (const Unit *unit = duration_units; us > 0; unit++) {
        if (us >= unit->factor)
            append_quantity(&result, us / unit->factor, unit);
        us %= unit->factor;
    }
    return result;
}

bool count_parse(const char *text, int64_t min, int64_t max, int64_t *ret_count, Error *err)
{
    if (g_ascii_string_to_signed(text, 10, min, max, ret_count, NULL))
        return true;
    return error_set(err, ERROR_INVALID,
                     "\"%.40s\" is not a whole number from %" G_GINT64_FORMAT
                     " to %" G_GINT64_FORMAT,
                     text, min, max);
}

bool rate_parse(const char *text, Rate *ret_rate, Error *err)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", -1);
    if (g_strv_length(parts) == 2) {
        const char *unit = g_strstrip(parts[1]);
        g_autofree char *period = g_strconcat(g_ascii_isalpha(*unit) ? "1" : "", unit, NULL);
        if (count_parse(g_strstrip(parts[0]), 1, 1000000000000, &ret_rate->count, err) &&
            duration_parse(period, &ret_rate->period_us, err) &&
            ret_rate->period_us >= MILLISECOND_US && ret_rate->period_us <= DAY_US)
            return true;
    }
    return error_set(err, ERROR_INVALID, "\"%.40s\" is not a rate such as 60/m, 5/s or 1000/d",
                     text);
}

bool time_parse(const char *text, int64_t *ret_us, Error *err)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
    if (!time)
        return error_set(err, ERROR_INVALID,
                         "\"%.40s\" is not a time with a zone, such as 2027-01-05T09:00:00Z", text);
    *ret_us = g_date_time_to_unix(time) * SECOND_US + g_date_time_get_microsecond(time);
    return true;
}

static struct tm calendar(int64_t seconds)
{
    struct tm fields = {0};
    gmtime_r(&(time_t){seconds}, &fields);
    return fields;
}

ShortText time_format(int64_t us)
{
    int fraction = (int)((us % SECOND_US + SECOND_US) % SECOND_US);
    struct tm fields = calendar((us - fraction) / SECOND_US);
    ShortText result;
    size_t used = strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%S", &fields);
    snprintf(result.text + used, sizeof result.text - used, ".%06dZ", fraction);
    return result;
}

bool day_parse(const char *text, int32_t *ret_day, Error *err)
{
    g_autofree char *midnight = g_strconcat(text, "T00:00:00Z", NULL);
    int64_t us = 0;
    if (strlen(text) != strlen("2027-01-31") || !time_parse(midnight, &us, err))
        return error_set(err, ERROR_INVALID, "\"%.40s\" is not a date such as 2027-01-31", text);
    *ret_day = (int32_t)(us / DAY_US);
    return true;
}

ShortText day_format(int32_t day)
{
    ShortText result = time_format(day * DAY_US);
    result.text[strcspn(result.text, "T")] = '\0';
    return result;
}

bool month_parse(const char *text, int32_t *ret_day, Error *err)
{
    g_autofree char *first = g_strconcat(text, "-01", NULL);
    return day_parse(first, ret_day, err) ||
           error_set(err, ERROR_INVALID, "\"%.40s\" is not a month such as 2027-01", text);
}

ShortText month_format(int32_t day)
{
    ShortText result = day_format(day);
    *strrchr(result.text, '-') = '\0';
    return result;
}

int32_t day_month_start(int32_t day, int months_later)
{
    struct tm fields = calendar(day * (DAY_US / SECOND_US));
    fields.tm_mday = 1;
    fields.tm_mon += months_later;
    return (int32_t)(timegm(&fields) / (DAY_US / SECOND_US));
}
