/* The audit rows of clients' requests that a token, a policy, a limit or a budget did not allow. */
#pragma once

#include "broker/engine/handler.h"

/* For a call that has failed. One that was admitted and is merely mistaken gets no row. */
void refusals_record(Work *work, const Call *call, bool was_admitted);
