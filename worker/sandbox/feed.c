#include "worker/sandbox/feed.h"

#include "worker/sandbox/descriptor.h"
#include "worker/sandbox/file.h"
#include "worker/sandbox/protocol.h"
#include "worker/sandbox/unpacking.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool malformed(void)
{
    errno = EBADMSG;
    return false;
}

static bool split_strings(char **cursor, const char *end, char **list, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *nul = memchr(*cursor, '\0', end - *cursor);
        if (!nul)
            return malformed();
        list[i] = *cursor;
        *cursor = nul + 1;
    }
    list[count] = NULL;
    return true;
}

bool feed_read_command(int feed, Command *ret_command)
{
    FeedHeader header;
    if (!descriptor_read_all(feed, &header, sizeof header))
        return false;
    if (header.argument_count == 0)
        return malformed();

    size_t pointers = (size_t)header.argument_count + header.variable_count + 2;
    char **lists = malloc(pointers * sizeof *lists + header.strings_size);
    if (!lists)
        return false;
    *ret_command = (Command){lists, lists + header.argument_count + 1, header.argument_count};

    char *cursor = (char *)(lists + pointers);
    const char *end = cursor + header.strings_size;
    return descriptor_read_all(feed, cursor, header.strings_size) &&
           split_strings(&cursor, end, ret_command->arguments, header.argument_count) &&
           split_strings(&cursor, end, ret_command->variables, header.variable_count);
}

static bool read_file(int feed, const EntryHeader *entry, bool over_others)
{
    char path[sizeof SANDBOX_INPUTS + INPUT_PATH_MAX + 1] = SANDBOX_INPUTS "/";
    char *given = entry->kind == ENTRY_INPUT ? path + strlen(path) : path;
    if (entry->path_size > INPUT_PATH_MAX)
        return malformed();
    given[entry->path_size] = '\0';
    if (!descriptor_read_all(feed, given, entry->path_size) ||
        (over_others && entry->kind == ENTRY_FILE && !unpacking_make_way(path)) ||
        !file_make_parents(AT_FDCWD, path))
        return false;

    AUTO_CLOSE int file =
        open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, entry->executable ? 0755 : 0644);
    return file >= 0 && descriptor_copy(feed, file, entry->size);
}

/* A file with no name rather than a pipe: the worker is rid of it at once, however slowly the job
 * reads, and the job's own limits pay for the space. */
static bool read_stdin(int feed, const EntryHeader *entry)
{
    AUTO_CLOSE int file = open("/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    return file >= 0 && descriptor_copy(feed, file, entry->size) && lseek(file, 0, SEEK_SET) == 0 &&
           dup2(file, STDIN_FILENO) >= 0;
}

bool feed_read_entries(int feed, bool over_others, uint32_t *done)
{
    for (;; ++*done) {
        EntryHeader entry;
        if (!descriptor_read_all(feed, &entry, sizeof entry))
            return false;
        if (entry.kind == ENTRY_END)
            return true;
        if (!(entry.kind == ENTRY_STDIN ? read_stdin(feed, &entry)
                                        : read_file(feed, &entry, over_others)))
            return false;
    }
}
