#include "common/archive/member.h"

#include <string.h>
#include <sys/stat.h>

static bool check_path(const char *path, Error *err)
{
    if (strlen(path) > ARCHIVE_PATH_BYTES)
        return error_set(err, ERROR_LIMIT, "a path is longer than %d bytes", ARCHIVE_PATH_BYTES);
    for (int depth = 1; depth <= ARCHIVE_DEPTH; depth++) {
        size_t length = strcspn(path, "/");
        if (length <= 2 && strspn(path, ".") == length)
            return error_set(err, ERROR_INVALID,
                             "a path is absolute, or has an empty, \".\" or \"..\" part");
        if (!path[length])
            return true;
        path += length + 1;
    }
    return error_set(err, ERROR_LIMIT, "a path is more than %d folders deep", ARCHIVE_DEPTH);
}

bool member_admit(MemberTally *tally, const Member *member, Error *err)
{
    if (!check_path(member->path, err) ||
        (member->kind == MEMBER_HARD_LINK && !check_path(member->target, err)))
        return false;
    size_t target_size = strlen(member->target);
    if (target_size > ARCHIVE_TARGET_BYTES)
        return error_set(err, ERROR_LIMIT, "a link's target is longer than %d bytes",
                         ARCHIVE_TARGET_BYTES);
    if (member->size < 0 || member->size > ARCHIVE_SPAN_BYTES - tally->span_bytes)
        return error_set(err, ERROR_LIMIT, "the files add up to more than %s, holes included",
                         size_format(ARCHIVE_SPAN_BYTES).text);

    tally->span_bytes += member->size;
    tally->names_bytes += (int64_t)(strlen(member->path) + target_size);
    if (tally->names_bytes > ARCHIVE_NAMES_BYTES)
        return error_set(err, ERROR_LIMIT, "the paths add up to more than %s",
                         size_format(ARCHIVE_NAMES_BYTES).text);
    return ++tally->members <= ARCHIVE_MEMBERS ||
           error_set(err, ERROR_LIMIT, "there are more than %d files, folders and links",
                     ARCHIVE_MEMBERS);
}

unsigned member_safe_mode(unsigned mode)
{
    return mode & (ACCESSPERMS | S_ISVTX);
}
