/* Dollars as spreadsheets write them: "$1,234.50", "(5.00)", "5.00-", "1.234,50", "1 234,5 USD". */
#pragma once

#include "common/base/money.h"

/* The decimal mark, '.' or ',', that the text can only have. 0 for "5", "1,234" or no amount. */
char cell_amount_mark(const char *text);

/* `mark` settles "1,234" and "1.234", which fail if it is 0. The error quotes the text. */
MUST_CHECK bool cell_amount_parse(const char *text, char mark, Money *ret_amount, Error *err);

/* Whether it has nothing but the dash and "$" with which an accounting format shows zero. */
bool cell_amount_is_blank(const char *text);
