/* User ids and privilege.
 *
 * Each launcher locks a range of ids that no account uses. The first is the worker's. The second is
 * every job's group, and the saved user id of every init. Each of the rest belongs to one sandbox
 * at a time. */
#pragma once

#include "worker/sandbox/fault.h"

#include <sys/types.h>

enum {
    IDENTITY_SANDBOXES = 8190
};

typedef struct {
    uid_t user;
    uid_t shared;
} Identity;

/* Locks a free range until this process exits, and returns its first id. */
CHECKED bool identity_lock_range(uid_t *ret_first, Fault *fault);
Identity identity_of_sandbox(uid_t first, unsigned number);

/* Sees to it that no program which a descendant executes has or gains any privilege. */
CHECKED bool identity_seal(Fault *fault);

/* Gives up root for good. The process then acts as the job's user, but a job cannot trace it, read
 * its memory or descriptors, or change its limits or priority. It dies with the launcher. */
CHECKED bool identity_assume(Identity identity, Fault *fault);

/* The same, but it keeps the right to read whatever it can name: a job may have locked itself out
 * of its files, and undoing that would change them. */
CHECKED bool identity_assume_reader(Identity identity, Fault *fault);
