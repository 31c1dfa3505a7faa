#include "client/cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

struct Destination {
    char *folder; /* or NULL */
    int fd;       /* -1 between files */
    char *path;
    char *draft; /* the name that replaces `path`; NULL for what is written in place */
    bool draft_exists;
};

bool destination_is_folder(const char *path)
{
    return g_str_has_suffix(path, "/") ||
           (!g_str_equal(path, "-") && g_file_test(path, G_FILE_TEST_IS_DIR));
}

static bool cannot_write(const Destination *destination, Error *err)
{
    return error_errno(err, "cannot write to %s", destination->path);
}

/* A file with no name vanishes however this process ends. Not every file system has them. */
static void open_draft(Destination *destination, mode_t mode)
{
    g_autofree char *folder = g_path_get_dirname(destination->path);
    destination->draft = g_strdup_printf("%s/.paddock-%08x", folder, g_random_int());
    if (access("/proc/self/fd", F_OK) == 0)
        destination->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (destination->fd >= 0)
        return;
    destination->fd = open(destination->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    destination->draft_exists = destination->fd >= 0;
}

static bool names_a_descriptor(const char *path)
{
    return g_str_has_prefix(path, "/dev/std") || g_str_has_prefix(path, "/dev/fd/") ||
           g_str_has_prefix(path, "/proc/");
}

static bool open_file(Destination *destination, const char *path, Error *err)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && (!S_ISREG(old.st_mode) || names_a_descriptor(path))) {
        destination->path = g_strdup(path);
        destination->fd = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
        return destination->fd >= 0 || cannot_write(destination, err);
    }
    /* A link to the old file stays a link, and who could read that file can read the new one. */
    destination->path = realpath(path, NULL) ?: g_strdup(path);
    if (exists && access(path, W_OK) < 0)
        return cannot_write(destination, err);
    open_draft(destination, exists ? 0600 : 0666);
    if (destination->fd >= 0 && exists)
        fchmod(destination->fd, old.st_mode & 0777); /* some file systems have no modes */
    return destination->fd >= 0 || cannot_write(destination, err);
}

bool destination_open(const char *path, Destination **ret_destination, Error *err)
{
    g_autoptr(Destination) destination = g_new(Destination, 1);
    *destination = (Destination){.fd = -1};
    if (!*path || g_str_equal(path, "-") || g_str_equal(path, "/dev/stdout")) {
        destination->path = g_strdup("stdout");
        if ((destination->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) < 0)
            return cannot_write(destination, err);
    } else if (destination_is_folder(path)) {
        destination->folder = g_strdup(path);
    } else if (!open_file(destination, path, err)) {
        return false;
    }
    *ret_destination = g_steal_pointer(&destination);
    return true;
}

static void close_file(Destination *destination)
{
    if (destination->fd >= 0)
        close(destination->fd);
    if (destination->draft && destination->draft_exists)
        unlink(destination->draft);
    g_free(destination->draft);
    g_free(destination->path);
    *destination = (Destination){destination->folder, -1};
}

void destination_free(Destination *destination)
{
    close_file(destination);
    g_free(destination->folder);
    g_free(destination);
}

static bool publish(Destination *destination)
{
    g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", destination->fd);
    if (fsync(destination->fd) < 0 ||
        (!destination->draft_exists &&
         linkat(AT_FDCWD, self, AT_FDCWD, destination->draft, AT_SYMLINK_FOLLOW) < 0))
        return false;
    destination->draft_exists = rename(destination->draft, destination->path) < 0;
    return !destination->draft_exists;
}

bool destination_commit(Destination *destination, Error *err)
{
    if (destination->draft && !publish(destination))
        return cannot_write(destination, err);
    close_file(destination);
    return true;
}

static bool write_bytes(void *context, const char *data, size_t size, Error *err)
{
    const Destination *destination = context;
    for (size_t done = 0; done < size;) {
        ssize_t count = write(destination->fd, data + done, size - done);
        if (count < 0 && errno != EINTR)
            return cannot_write(destination, err);
        done += MAX(count, 0);
    }
    return true;
}

static bool begin_file(void *context, const char *name, Error *err)
{
    Destination *destination = context;
    if (g_mkdir_with_parents(destination->folder, 0777) < 0)
        return error_errno(err, "cannot make %s", destination->folder);
    g_autofree char *path = g_build_filename(destination->folder, name, NULL);
    return destination_commit(destination, err) && open_file(destination, path, err);
}

Sink destination_sink(Destination *destination)
{
    struct winsize window = {0};
    ioctl(destination->fd, TIOCGWINSZ, &window);
    return (Sink){write_bytes, destination->folder ? begin_file : NULL, destination, window.ws_col};
}

bool destination_is_terminal(const Destination *destination)
{
    return isatty(destination->fd);
}
