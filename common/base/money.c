#include "common/base/money.h"

#include <string.h>

bool money_parse(const char *text, Money *ret_amount, Error *err)
{
    const char *number = text + strspn(text, " ");
    if (!decimal_parse(number + (*number == '$'), MONEY_SCALE, ret_amount, err))
        return error_prefix(err, "\"%.40s\" is not an amount of dollars", text);
    if (*ret_amount > MONEY_DOLLAR * MONEY_DOLLAR)
        return error_set(err, ERROR_INVALID, "\"%.40s\" is more than a trillion dollars", text);
    return true;
}

bool money_parse_signed(const char *text, Money *ret_amount, Error *err)
{
    text += strspn(text, " ");
    if (!money_parse(text + (*text == '-' || *text == '+'), ret_amount, err))
        return false;
    *ret_amount = *text == '-' ? -*ret_amount : *ret_amount;
    return true;
}

ShortText money_format(Money amount)
{
    return decimal_format(amount, MONEY_SCALE, 2);
}
