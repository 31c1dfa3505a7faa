#include "worker/sandbox/file.h"

#include "worker/sandbox/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

bool file_read(int folder, const char *path, char *text, size_t capacity)
{
    AUTO_CLOSE int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, capacity - 1);
    if (size < 0)
        return false;
    text[size] = '\0';
    return true;
}

static const char *find_value(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *at = text; (at = strstr(at, key)); at += length)
        if ((at == text || at[-1] == '\n') && at[length] == ' ')
            return at + length;
    return "";
}

bool file_read_number(int folder, const char *path, const char *key, uint64_t *ret_number)
{
    char text[2048];
    if (!file_read(folder, path, text, sizeof text))
        return false;

    const char *value = key ? find_value(text, key) : text;
    char *end;
    uint64_t number = strtoull(value, &end, 10);
    if (end == value) {
        errno = ENODATA;
        return false;
    }
    *ret_number = number;
    return true;
}

bool file_write(int folder, const char *path, const char *text)
{
    AUTO_CLOSE int fd = openat(folder, path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && descriptor_write_all(fd, text, strlen(text));
}

bool file_create(int folder, const char *path, const char *text)
{
    AUTO_CLOSE int fd = openat(folder, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    return fd >= 0 && descriptor_write_all(fd, text, strlen(text));
}

static bool make_folder(int folder, const char *path)
{
    return mkdirat(folder, path, 0755) == 0 || errno == EEXIST;
}

bool file_make_parents(int folder, const char *path)
{
    char prefix[PATH_MAX];
    if (snprintf(prefix, sizeof prefix, "%s", path) >= (int)sizeof prefix) {
        errno = ENAMETOOLONG;
        return false;
    }
    for (char *slash = prefix; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (!make_folder(folder, prefix))
            return false;
        *slash = '/';
    }
    return true;
}

bool file_make_folders(int folder, const char *path)
{
    return file_make_parents(folder, path) && make_folder(folder, path);
}

int file_open_beneath(int folder, const char *path, int flags)
{
    struct open_how how = {.flags = flags | O_CLOEXEC,
                           .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV};
    return (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
}

FILE *file_open_stream(int folder, const char *path)
{
    AUTO_CLOSE int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
    if (stream)
        descriptor_take(&fd);
    return stream;
}

DIR *file_open_listing(int folder, const char *path)
{
    AUTO_CLOSE int fd = openat(folder, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (listing)
        descriptor_take(&fd);
    return listing;
}

struct dirent *file_next_entry(DIR *listing)
{
    struct dirent *entry;
    do
        entry = readdir(listing);
    while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0));
    return entry;
}

bool file_is_within(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '\0' || path[length] == '/');
}
