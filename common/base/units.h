/* Sizes, durations, counts and times as people write them. Formatting is exact and parses back. */
#pragma once

#include <stdint.h>

#include "common/base/decimal.h"

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define MILLISECOND_US INT64_C(1000)
#define SECOND_US (1000 * MILLISECOND_US)
#define MINUTE_US (60 * SECOND_US)
#define HOUR_US (60 * MINUTE_US)
#define DAY_US (24 * HOUR_US)

/* "512MiB", "512Mi", "1.5 GiB" (powers of 1024); "512MB" (of 1000); "100B". Needs a unit. */
MUST_CHECK bool size_parse(const char *text, int64_t *ret_bytes, Error *err);
ShortText size_format(int64_t bytes);

/* "90s", "1h30m", "1.5 h", "250ms", "2 days". Needs a unit. */
MUST_CHECK bool duration_parse(const char *text, int64_t *ret_us, Error *err);
ShortText duration_format(int64_t us);

typedef struct {
    int64_t count;
    int64_t period_us;
} Rate;

/* "60/m", "5/s", "1000/hour", "10/30s". */
MUST_CHECK bool rate_parse(const char *text, Rate *ret_rate, Error *err);

/* A whole number from `min` to `max`. */
MUST_CHECK bool count_parse(const char *text, int64_t min, int64_t max, int64_t *ret_count,
                            Error *err);

/* RFC 3339 with a zone, to microseconds since 1970. The format is UTC with microseconds. */
MUST_CHECK bool time_parse(const char *text, int64_t *ret_us, Error *err);
ShortText time_format(int64_t us);

/* A UTC day, "2027-01-31", counted from 1970-01-01. */
MUST_CHECK bool day_parse(const char *text, int32_t *ret_day, Error *err);
ShortText day_format(int32_t day);
/* A month, "2027-01", as its first day; and the month of any day. */
MUST_CHECK bool month_parse(const char *text, int32_t *ret_day, Error *err);
ShortText month_format(int32_t day);
/* The first day of the month that is `months_later` after the month of `day`. */
int32_t day_month_start(int32_t day, int months_later);
