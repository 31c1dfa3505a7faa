/* A handler for each row of proto/wire/operations.def. */
#pragma once

#include "broker/engine/handler.h"

#define OPERATION(id, name, ...) extern const Handler api_##name;
#include "proto/wire/operations.def"
#undef OPERATION

extern const Handler *const api_handlers[OP_COUNT];

/* Replies with Empty. */
bool api_acknowledge(Call *call);

/* For a request of `count` items, such as jobs. The first fault is also the call's error. */
void api_add_fault(Call *call, const char *noun, size_t index, size_t count, const Error *cause,
                   Error *err);
