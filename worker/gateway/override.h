/* Finds a `_method` field, by which many servers let a request stand for one of another method. */
#pragma once

#include "worker/trace/entry.h"

/* Looks in the query, and in a body that a server could take for a form. */
MUST_CHECK bool override_check(const CallRequest *request, Error *err);
