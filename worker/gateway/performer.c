#include "worker/gateway/performer.h"

const CallFailure failure_given_up = {503, "unavailable", "the call was given up"};

CallFailure failure_of(const Error *err)
{
    static const CallFailure failures[ERROR_CODE_COUNT] = {
        [ERROR_INVALID] = {400, "invalid_request"},
        [ERROR_FORBIDDEN] = {403, "denied"},
        [ERROR_CONFLICT] = {409, "conflict"},
        [ERROR_LIMIT] = {429, "busy", .transient = true},
    };
    CallFailure failure = failures[err->code].status
                              ? failures[err->code]
                              : (CallFailure){503, "unavailable", .transient = true};
    failure.message = err->message;
    return failure;
}

CallFailure failure_copy(Arena *arena, const MaskSet *masks, CallFailure failure)
{
    failure.code = arena_strdup(arena, failure.code);
    failure.message = mask_text(masks, arena, failure.message);
    return failure;
}
