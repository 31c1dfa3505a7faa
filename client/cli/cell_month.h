/* A month as spreadsheets write it: "2027-01", "Jan 2027", "1/2027", or a date in it. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"

/* Gives its first day. Fails, and quotes the text, unless it can be read as just one month. */
MUST_CHECK bool cell_month_parse(const char *text, int32_t *ret_day, Error *err);
