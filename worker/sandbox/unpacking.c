#include "worker/sandbox/unpacking.h"

#include "worker/sandbox/descriptor.h"
#include "worker/sandbox/file.h"
#include "worker/sandbox/item.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct MadeFolder {
    MadeFolder *earlier;
    ItemHeader header;
    char path[];
};

typedef struct {
    int feed;
    MadeFolder **folders;
    Item item;
    int file; /* that DATA goes to */
    ItemHeader file_header;
    int64_t file_position;
} Unpacking;

#define TIMES(header)                                                                              \
    ((const struct timespec[]){{0, UTIME_OMIT}, {(header)->modified_s, (header)->modified_ns}})

static bool refuse(int code)
{
    errno = code;
    return false;
}

static bool stamp(int fd, const ItemHeader *header)
{
    return fchmod(fd, header->mode & (ACCESSPERMS | S_ISVTX)) == 0 &&
           futimens(fd, TIMES(header)) == 0;
}

/* Opens the folder that `path` is in, and gives the last name. */
static int open_parent(char *path, const char **ret_name)
{
    char *slash = strrchr(path, '/');
    *ret_name = slash ? slash + 1 : path;
    if (slash)
        *slash = '\0';
    int parent = file_open_beneath(AT_FDCWD, slash ? path : ".", O_PATH | O_DIRECTORY);
    if (slash)
        *slash = '/';
    return parent;
}

static bool end_file(Unpacking *unpacking)
{
    AUTO_CLOSE int file = descriptor_take(&unpacking->file);
    const ItemHeader *header = &unpacking->file_header;
    return file < 0 ||
           ((unpacking->file_position == header->size || ftruncate(file, header->size) == 0) &&
            stamp(file, header));
}

static bool write_data(Unpacking *unpacking)
{
    const ItemHeader *header = &unpacking->item.header;
    off_t offset = header->offset;
    for (size_t left = header->size; left > 0;) {
        ssize_t moved = splice(unpacking->feed, NULL, unpacking->file, &offset, left, 0);
        if (moved <= 0)
            return refuse(moved == 0 ? EPIPE : errno);
        left -= moved;
    }
    unpacking->file_position = offset;
    return true;
}

static bool make_file(Unpacking *unpacking, int parent, const char *name)
{
    unpacking->file = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    unpacking->file_header = unpacking->item.header;
    unpacking->file_position = 0;
    return unpacking->file >= 0;
}

/* One may be there already, on the way to a folder of the host's. */
static bool make_folder(Unpacking *unpacking, int parent, const char *name)
{
    const Item *item = &unpacking->item;
    if (mkdirat(parent, name, 0700) < 0)
        return errno == EEXIST;
    MadeFolder *folder = malloc(sizeof *folder + item->header.path_size + 1);
    if (!folder)
        return false;
    *folder = (MadeFolder){*unpacking->folders, item->header};
    memcpy(folder->path, item->path, item->header.path_size + 1);
    *unpacking->folders = folder;
    return true;
}

static bool make_symlink(Unpacking *unpacking, int parent, const char *name)
{
    const Item *item = &unpacking->item;
    return symlinkat(item->target, parent, name) == 0 &&
           utimensat(parent, name, TIMES(&item->header), AT_SYMLINK_NOFOLLOW) == 0;
}

/* The kernel lets a user link to any file of its own, whatever the mode. */
static bool make_hard_link(Unpacking *unpacking, int parent, const char *name)
{
    const char *target_name;
    AUTO_CLOSE int target_parent = open_parent(unpacking->item.target, &target_name);
    return target_parent >= 0 && linkat(target_parent, target_name, parent, name, 0) == 0;
}

static bool (*const makers[])(Unpacking *, int parent, const char *name) = {
    [ITEM_FOLDER] = make_folder,
    [ITEM_FILE] = make_file,
    [ITEM_SYMLINK] = make_symlink,
    [ITEM_HARD_LINK] = make_hard_link,
};

static bool make_item(Unpacking *unpacking)
{
    unsigned kind = unpacking->item.header.kind;
    if (kind >= COUNT_OF(makers))
        return refuse(EBADMSG);
    const char *name;
    AUTO_CLOSE int parent = open_parent(unpacking->item.path, &name);
    return parent >= 0 && makers[kind](unpacking, parent, name);
}

bool unpacking_read(int feed, MadeFolder **folders, uint32_t *done)
{
    /* With no buffer, since the rest of the feed follows and data goes straight from the pipe. */
    AUTO_FCLOSE FILE *stream = fdopen(fcntl(feed, F_DUPFD_CLOEXEC, 0), "r");
    if (!stream || setvbuf(stream, NULL, _IONBF, 0) != 0)
        return false;

    Unpacking unpacking = {feed, folders, .file = -1};
    while (item_read(stream, &unpacking.item)) {
        ItemKind kind = unpacking.item.header.kind;
        if (!(kind == ITEM_DATA ? write_data(&unpacking) : end_file(&unpacking)))
            return false;
        if (kind == ITEM_END)
            return true;
        *done += kind != ITEM_DATA;
        if (kind != ITEM_DATA && !make_item(&unpacking))
            return false;
    }
    return false;
}

bool unpacking_make_way(char *path)
{
    for (char *end = path; (end = strchrnul(end + 1, '/'));) {
        char separator = *end;
        *end = '\0';
        bool removed = unlink(path) == 0;
        *end = separator;
        if (removed || errno != EISDIR || !separator)
            return removed || errno == ENOENT;
    }
    return false;
}

/* The latest first, as a folder may shut out the way to those within it. */
void unpacking_seal(MadeFolder *folders)
{
    while (folders) {
        MadeFolder *folder = folders;
        AUTO_CLOSE int fd = file_open_beneath(AT_FDCWD, folder->path, O_RDONLY | O_DIRECTORY);
        stamp(fd, &folder->header);
        folders = folder->earlier;
        free(folder);
    }
}
