/* What an archive holds, and its bounds. The packer and the unpacker apply the same ones, so that
 * whatever has been packed can be unpacked. */
#pragma once

#include <glib.h>
#include <time.h>

#include "common/base/units.h"

#define ARCHIVE_MEMBERS 1000000
#define ARCHIVE_PATH_BYTES 4000
#define ARCHIVE_TARGET_BYTES 4095
#define ARCHIVE_DEPTH 256
#define ARCHIVE_NAMES_BYTES (256 * MIB)  /* all paths and targets together */
#define ARCHIVE_EXTENTS 65536            /* of one file with holes */
#define ARCHIVE_SPAN_BYTES (16384 * GIB) /* all files together, holes included */
#define ARCHIVE_WINDOW_LOG 23            /* 8 MiB, which zstd's levels up to 19 stay within */

/* libarchive 3.6 cuts the long path of a file with holes, so this extended attribute repeats it. */
#define ARCHIVE_PATH_ATTRIBUTE "user.paddock.path"

typedef enum {
    MEMBER_NONE,
    MEMBER_FOLDER,
    MEMBER_FILE,
    MEMBER_SYMLINK,
    MEMBER_HARD_LINK,
} MemberKind;

/* Paths are relative, and need not be UTF-8. */
typedef struct {
    MemberKind kind;
    const char *path;
    const char *target; /* of a link; otherwise "" */
    unsigned mode;      /* never with setuid or setgid, in an archive or out of one */
    struct timespec modified;
    int64_t size; /* of a file, holes included */
} Member;

typedef struct {
    int64_t members;
    int64_t names_bytes;
    int64_t span_bytes;
} MemberTally;

/* Counts the member. Fails if that passes a bound, or if its path or a hard link's target is
 * absolute or has an empty, "." or ".." part. The error never quotes a path. */
MUST_CHECK bool member_admit(MemberTally *tally, const Member *member, Error *err);

unsigned member_safe_mode(unsigned mode);
