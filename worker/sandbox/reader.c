#include "worker/sandbox/reader.h"

#include "worker/sandbox/descriptor.h"
#include "worker/sandbox/file.h"
#include "worker/sandbox/item.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* No job's limit covers the reader, so it has its own bounds on time and memory. */
enum {
    BASE_CPU_SECONDS = 60,
    BYTES_PER_CPU_SECOND = 1 << 27,
    LINK_NAMES_BYTES = 32 << 20,
    LINK_OVERHEAD_BYTES = 64
};

/* The first name seen of a file that has several. */
typedef struct {
    ino_t inode;
    char path[];
} FirstName;

typedef struct {
    const ReaderPlan *plan;
    FILE *out;
    bool lists_only;
    void *first_names;
    size_t first_names_bytes;
    char path[ITEM_PATH_MAX + 1];
    char data[ITEM_DATA_MAX];
} Reader;

static bool send_fault(const Reader *reader, int code)
{
    return item_write(reader->out, (ItemHeader){ITEM_FAULT, .size = code}, reader->path, NULL);
}

static bool send_item(const Reader *reader, ItemKind kind, const struct stat *status,
                      const char *target)
{
    const struct timespec *changed = &status->st_ctim, *filled = &reader->plan->filled_at;
    ItemHeader header = {
        kind,
        status->st_mode & ALLPERMS,
        .touched = changed->tv_sec != filled->tv_sec ? changed->tv_sec > filled->tv_sec
                                                     : changed->tv_nsec > filled->tv_nsec,
        .modified_ns = status->st_mtim.tv_nsec,
        .modified_s = status->st_mtim.tv_sec,
        .size = status->st_size,
    };
    return item_write(reader->out, header, reader->path, target);
}

/* Moves `start` on to the next data, and gives its end. Past the last, both are the size. */
static off_t find_extent(int file, off_t size, off_t *start)
{
    off_t found = *start < size ? lseek(file, *start, SEEK_DATA) : -1;
    *start = found < 0 ? size : found;
    off_t end = found < 0 ? -1 : lseek(file, found, SEEK_HOLE);
    return end <= found ? size : end;
}

static bool send_extents(const Reader *reader, int file, off_t size)
{
    for (off_t start = 0, end; start < size; start = end) {
        end = find_extent(file, size, &start);
        ItemHeader extent = {ITEM_EXTENT, .offset = start, .size = end - start};
        if (!item_write(reader->out, extent, NULL, NULL))
            return false;
    }
    return true;
}

static bool send_data(Reader *reader, int file, off_t start, off_t end)
{
    while (start < end) {
        ssize_t got = pread(file, reader->data, MIN(end - start, ITEM_DATA_MAX), start);
        if (got <= 0)
            return send_fault(reader, got < 0 ? errno : EIO);
        if (!item_write_data(reader->out, start, reader->data, got))
            return false;
        start += got;
    }
    return true;
}

static bool send_file(Reader *reader, int folder, const char *name)
{
    AUTO_CLOSE int file = file_open_beneath(folder, name, O_RDONLY | O_NONBLOCK);
    struct stat status;
    if (file < 0 || fstat(file, &status) < 0)
        return send_fault(reader, errno);

    off_t size = status.st_size;
    if (size == 0 || lseek(file, 0, SEEK_HOLE) == size)
        return send_item(reader, ITEM_FILE, &status, NULL) && send_data(reader, file, 0, size);
    if (!send_extents(reader, file, size) || !send_item(reader, ITEM_FILE, &status, NULL))
        return false;
    for (off_t start = 0, end; start < size; start = end) {
        end = find_extent(file, size, &start);
        if (!send_data(reader, file, start, end))
            return false;
    }
    return true;
}

static bool send_symlink(Reader *reader, int folder, const char *name, const struct stat *status)
{
    ssize_t size = readlinkat(folder, name, reader->data, ITEM_TARGET_MAX);
    if (size < 0)
        return send_fault(reader, errno);
    reader->data[size] = '\0';
    return send_item(reader, ITEM_SYMLINK, status, reader->data);
}

static bool send_leaf(Reader *reader, int folder, const char *name, const struct stat *status)
{
    if (S_ISLNK(status->st_mode))
        return send_symlink(reader, folder, name, status);
    return reader->lists_only ? send_item(reader, ITEM_FILE, status, NULL)
                              : send_file(reader, folder, name);
}

static int compare_inodes(const void *a, const void *b)
{
    ino_t first = ((const FirstName *)a)->inode, second = ((const FirstName *)b)->inode;
    return (first > second) - (first < second);
}

static bool send_linked(Reader *reader, int folder, const char *name, const struct stat *status)
{
    FirstName **known = tfind(&(FirstName){status->st_ino}, &reader->first_names, compare_inodes);
    if (known)
        return send_item(reader, ITEM_HARD_LINK, status, (*known)->path);

    size_t size = strlen(reader->path) + 1;
    reader->first_names_bytes += size + LINK_OVERHEAD_BYTES;
    FirstName *first =
        reader->first_names_bytes <= LINK_NAMES_BYTES ? malloc(sizeof *first + size) : NULL;
    if (!first)
        return send_fault(reader, EMLINK);
    first->inode = status->st_ino;
    memcpy(first->path, reader->path, size);
    return tsearch(first, &reader->first_names, compare_inodes) &&
           send_leaf(reader, folder, name, status);
}

static bool walk(Reader *reader, int folder, int depth);

static bool visit(Reader *reader, int folder, const char *name, int depth)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return send_fault(reader, errno);
    if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode))
        return status.st_nlink > 1 && !reader->lists_only
                   ? send_linked(reader, folder, name, &status)
                   : send_leaf(reader, folder, name, &status);
    if (!S_ISDIR(status.st_mode))
        return true;

    /* A folder of the host's that is shown here is not the job's to keep. */
    AUTO_CLOSE int child = file_open_beneath(folder, name, O_PATH | O_DIRECTORY);
    if (child < 0)
        return errno == EXDEV || send_fault(reader, errno);
    return send_item(reader, ITEM_FOLDER, &status, NULL) && walk(reader, child, depth + 1);
}

static bool walk(Reader *reader, int folder, int depth)
{
    AUTO_CLOSEDIR DIR *listing = file_open_listing(folder, ".");
    if (!listing)
        return send_fault(reader, errno);

    size_t length = strlen(reader->path);
    int room = (int)(sizeof reader->path - length);
    for (struct dirent *entry; (entry = file_next_entry(listing));) {
        int needed =
            snprintf(reader->path + length, room, "%s%s", length ? "/" : "", entry->d_name);
        bool fits = needed < room && depth <= ITEM_MAX_DEPTH;
        if (!(fits ? visit(reader, folder, entry->d_name, depth)
                   : send_fault(reader, ENAMETOOLONG)))
            return false;
    }
    reader->path[length] = '\0';
    return true;
}

static bool answer(Reader *reader, const Item *request)
{
    int workspace = reader->plan->workspace;
    memcpy(reader->path, request->path, sizeof reader->path);
    reader->lists_only = request->header.kind == ITEM_ASK_LISTING;
    tdestroy(reader->first_names, free);
    reader->first_names = NULL;
    reader->first_names_bytes = 0;
    return (request->header.kind == ITEM_ASK_FILE ? send_file(reader, workspace, request->path)
                                                  : walk(reader, workspace, 1)) &&
           item_write(reader->out, (ItemHeader){ITEM_END}, NULL, NULL) && fflush(reader->out) == 0;
}

void reader_run(const ReaderPlan *plan)
{
    static Reader reader;
    static Item request;
    static char buffer[1 << 16];
    const int kept[] = {plan->workspace, plan->socket};
    const rlim_t seconds = BASE_CPU_SECONDS + plan->disk_bytes / BYTES_PER_CPU_SECOND;
    Fault fault;
    if (!descriptor_close_others(kept, COUNT_OF(kept)) ||
        setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds}) < 0 ||
        !identity_assume_reader(plan->identity, &fault))
        _exit(EXIT_FAILURE);

    FILE *in = fdopen(plan->socket, "r");
    reader.plan = plan;
    reader.out = fdopen(plan->socket, "w");
    if (!in || !reader.out || setvbuf(reader.out, buffer, _IOFBF, sizeof buffer) != 0)
        _exit(EXIT_FAILURE);
    while (item_read(in, &request) && answer(&reader, &request))
        continue;
    _exit(EXIT_SUCCESS);
}
