/* What a job asks for below a route, in a form that cannot leave the route's url. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

enum {
    TARGET_BYTES = 16384
};

typedef struct {
    const char *path;  /* empty, or starting with a slash */
    const char *query; /* without the "?"; may be empty */
} Target;

/*
 * `text` is what follows the route's name. Dot segments and repeated slashes are resolved, and each
 * character gets its one spelling. What some server could still read as a way up is refused.
 */
MUST_CHECK bool target_parse(Arena *arena, const char *text, Target *ret_target, Error *err);

/* Passes only the requests of git's smart protocol, and says whether it is part of a push. */
MUST_CHECK bool target_check_git(const Target *target, const char *method, bool *ret_pushes,
                                 Error *err);
