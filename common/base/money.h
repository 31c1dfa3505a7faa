/* Amounts of money: whole pico-dollars, never a float. */
#pragma once

#include "common/base/decimal.h"

typedef Decimal Money;

enum {
    MONEY_SCALE = 12
};
#define MONEY_DOLLAR ((Money)1000000000000)

/* Takes "5", "0.25", "$5.00" or "1.4e-5": zero to a trillion dollars. */
MUST_CHECK bool money_parse(const char *text, Money *ret_amount, Error *err);
/* The same, with a sign in front if it has one: "-$5.00". */
MUST_CHECK bool money_parse_signed(const char *text, Money *ret_amount, Error *err);

/* Exact, with at least two places: "5.00", "0.000412". */
ShortText money_format(Money amount);
