#include "broker/api/api.h"

const Handler *const api_handlers[OP_COUNT] = {
#define OPERATION(id, name, ...) &api_##name,
#include "proto/wire/operations.def"
#undef OPERATION
};

bool api_acknowledge(Call *call)
{
    return call_reply(call, &(Paddock__Empty)PADDOCK__EMPTY__INIT);
}

void api_add_fault(Call *call, const char *noun, size_t index, size_t count, const Error *cause,
                   Error *err)
{
    if (!call->faults) {
        call->faults = message_new(call->arena, failure);
        *err = *cause;
        if (count > 1)
            error_write_prefix(err, "%s %zu of %zu", noun, index + 1, count);
    }
    Paddock__Failure__Fault *fault = message_new(call->arena, failure__fault);
    fault->index = (uint32_t)index;
    fault->code = (char *)error_code_name(cause->code);
    fault->message = arena_strdup(call->arena, cause->message);
    message_append(call->arena, call->faults, faults, fault);
}
