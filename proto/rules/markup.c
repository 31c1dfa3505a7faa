#include "proto/rules/markup.h"

#include <string.h>

#include "common/base/units.h"
#include "proto/rules/map.h"

#define WHOLE ((Decimal)100 * 10000)

enum {
    MOST_TIMES = 100,
    MOST_DATES = 1000
};

/* The sign is needed, as 0.15 could mean either of two things. */
static bool parse(const char *text, Decimal *ret_markup, Error *err)
{
    const char *rest = text + (*text == '-' || *text == '+');
    if (!decimal_read(&rest, MARKUP_SCALE, ret_markup, err) ||
        !g_str_equal(rest + strspn(rest, " "), "%"))
        return error_set(err, ERROR_INVALID,
                         "\"%.40s\" is not a percentage such as 15%%, 7.5%% or -10%%", text);
    *ret_markup = *text == '-' ? -*ret_markup : *ret_markup;
    return (*ret_markup >= -WHOLE && *ret_markup <= MOST_TIMES * WHOLE) ||
           error_set(err, ERROR_INVALID, "it must be from -100%% to %d00%%", MOST_TIMES);
}

bool markup_check(const Paddock__Settings *settings, Error *err)
{
    Decimal markup = 0;
    int32_t day = 0;
    if (*settings->markup && !parse(settings->markup, &markup, err))
        return error_prefix(err, "markup");
    if (settings->n_markup_from > MOST_DATES)
        return error_set(err, ERROR_LIMIT, "markup_from: it may have %d dates", MOST_DATES);
    for (size_t i = 0; i < settings->n_markup_from; i++) {
        const Paddock__Settings__MarkupFromEntry *entry = settings->markup_from[i];
        if (!day_parse(entry->key, &day, err) || !parse(entry->value, &markup, err))
            return error_prefix(err, "markup_from.%.40s", entry->key);
        if (!g_str_equal(day_format(day).text, entry->key))
            return error_set(err, ERROR_INVALID, "markup_from.%s: write it as %s", entry->key,
                             day_format(day).text);
    }
    return map_sort(settings->markup_from, settings->n_markup_from, err) ||
           error_prefix(err, "markup_from");
}

Decimal markup_on(const Paddock__Settings *settings, int32_t day)
{
    const char *text = settings->markup;
    ShortText date = settings->n_markup_from > 0 ? day_format(day) : (ShortText){0};
    for (size_t i = 0; i < settings->n_markup_from; i++)
        if (strcmp(settings->markup_from[i]->key, date.text) <= 0)
            text = settings->markup_from[i]->value;
    Error ignored;
    Decimal markup = 0;
    return *text && parse(text, &markup, &ignored) ? markup : 0;
}

Money markup_apply(Decimal markup, Money cost)
{
    return cost + cost * markup / WHOLE;
}
