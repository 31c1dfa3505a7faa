/* What a tenant is billed above cost. */
#pragma once

#include "proto/messages/message.h"

/* Per cent, to this many places. */
enum {
    MARKUP_SCALE = 4
};

/* Checks `markup` and `markup_from`, and sorts the latter. */
MUST_CHECK bool markup_check(const Paddock__Settings *settings, Error *err);

/* Of checked settings. */
Decimal markup_on(const Paddock__Settings *settings, int32_t day);
Money markup_apply(Decimal markup, Money cost);
