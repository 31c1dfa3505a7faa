#include "common/base/decimal.h"

#include <glib.h>
#include <stdint.h>
#include <string.h>

enum {
    MAX_DIGITS = 30
};

static const char *skip_digits(const char *text)
{
    return text + strspn(text, "0123456789");
}

/* An "e" that no digits follow is left alone: it may begin a unit. */
static long read_exponent(const char **cursor)
{
    const char *text = *cursor;
    if (g_ascii_tolower(text[0]) != 'e' ||
        !g_ascii_isdigit(text[1 + (text[1] == '-' || text[1] == '+')]))
        return 0;
    long exponent = strtol(text + 1, (char **)cursor, 10);
    return CLAMP(exponent, -1000, 1000);
}

bool decimal_read(const char **cursor, int scale, Decimal *ret_value, Error *err)
{
    const char *start = *cursor;
    const char *point = skip_digits(start);
    const char *end = *point == '.' ? skip_digits(point + 1) : point;
    if (end - start == (*point == '.'))
        return error_set(err, ERROR_INVALID, *start == '-' ? "it is negative" : "it is no number");

    *cursor = end;
    long power = (point - start) + scale + read_exponent(cursor);
    Decimal value = 0;
    for (const char *c = start; c < end; c++) {
        if (*c == '.')
            continue;
        power--;
        if (*c != '0' && power < 0)
            return scale == 0
                       ? error_set(err, ERROR_INVALID, "it is not a whole number")
                       : error_set(err, ERROR_INVALID, "it has more than %d decimal places", scale);
        if (*c != '0' && power >= MAX_DIGITS)
            return error_set(err, ERROR_INVALID, "it is too large");
        if (power >= 0)
            value = value * 10 + (*c - '0');
    }
    for (; value != 0 && power > 0; power--)
        value *= 10;
    *ret_value = value;
    return true;
}

bool decimal_parse(const char *text, int scale, Decimal *ret_value, Error *err)
{
    const char *cursor = text + strspn(text, " \t");
    if (!decimal_read(&cursor, scale, ret_value, err))
        return false;
    if (cursor[strspn(cursor, " \t")] != '\0')
        return error_set(err, ERROR_INVALID, "write digits and a point only, as in 1234.5");
    return true;
}

/* Dividing 128 bits is a slow call, and most values fit in 64. */
static int take_digit(unsigned __int128 *rest)
{
    unsigned __int128 whole = *rest;
    *rest = whole > UINT64_MAX ? whole / 10 : (uint64_t)whole / 10;
    return (int)((uint64_t)whole - (uint64_t)*rest * 10);
}

ShortText decimal_format(Decimal value, int scale, int min_places)
{
    ShortText result;
    char *end = result.text + sizeof result.text - 1;
    char *start = end;
    unsigned __int128 rest = value < 0 ? -(unsigned __int128)value : (unsigned __int128)value;
    *end = '\0';
    for (int place = scale; place >= 0 || rest > 0; place--) {
        char digit = (char)('0' + take_digit(&rest));
        if (place == 0 && start < end)
            *--start = '.';
        if (digit != '0' || start < end || place <= min_places)
            *--start = digit;
    }
    if (value < 0)
        *--start = '-';
    memmove(result.text, start, end - start + 1);
    return result;
}
