#include "worker/sandbox/identity.h"

#include "worker/sandbox/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOCK_FILE "/run/paddock-uids.lock"

/* Above what useradd, /etc/subuid and systemd hand out, and below 2^31, which some programs read as
 * a negative number. */
enum {
    FIRST_ID = 1900000000,
    RANGE_SIZE = IDENTITY_SANDBOXES + 2,
    RANGE_COUNT = 1024
};

bool identity_lock_range(uid_t *ret_first, Fault *fault)
{
    AUTO_CLOSE int fd = open(LOCK_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0) {
        fault_errno(fault, "open " LOCK_FILE);
        return fault_advise(fault, "make /run writable");
    }
    for (int range = 0; range < RANGE_COUNT; range++) {
        struct flock byte = {.l_type = F_WRLCK, .l_start = range, .l_len = 1};
        if (fcntl(fd, F_OFD_SETLK, &byte) == 0) {
            descriptor_take(&fd);
            *ret_first = FIRST_ID + range * RANGE_SIZE;
            return true;
        }
        if (errno != EAGAIN && errno != EACCES)
            return fault_errno(fault, "lock " LOCK_FILE);
    }
    return fault_set(fault, "%d workers already run on this host; stop one", RANGE_COUNT);
}

Identity identity_of_sandbox(uid_t first, unsigned number)
{
    return (Identity){.user = first + 2 + number, .shared = first + 1};
}

bool identity_seal(Fault *fault)
{
    /* The bounding set matters only at exec, so the launcher loses nothing by emptying it. */
    for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++)
        if (prctl(PR_CAPBSET_DROP, capability) < 0)
            return fault_errno(fault, "empty the capability bounding set");
    if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) < 0 || setgroups(0, NULL) < 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_KEEPCAPS, 1) < 0)
        return fault_errno(fault, "restrict privileges");
    return true;
}

static bool assume(Identity identity, uint32_t kept, Fault *fault)
{
    /* The kernel lets a process change another's limits only if all their user ids match, and its
     * scheduling only if it has all of the other's permitted capabilities. Hence the odd saved id,
     * and one capability that is never made effective. Exec discards both. */
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {
        {.effective = kept, .permitted = kept | 1U << CAP_KILL}};
    if (setresgid(identity.shared, identity.shared, identity.shared) < 0 ||
        setresuid(identity.user, identity.user, identity.shared) < 0 ||
        syscall(SYS_capset, &header, sets) < 0)
        return fault_errno(fault, "become user %u", identity.user);

    /* Changing user resets both of these. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return fault_errno(fault, "tie a process to the launcher");
    return true;
}

bool identity_assume(Identity identity, Fault *fault)
{
    return assume(identity, 0, fault);
}

bool identity_assume_reader(Identity identity, Fault *fault)
{
    return assume(identity, 1U << CAP_DAC_READ_SEARCH, fault);
}
