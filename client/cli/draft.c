#include "client/cli/draft.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *volatile unfinished;

static void remove_and_die(int number)
{
    if (unfinished)
        unlink(unfinished);
    raise(number);
}

static void remove_on_signal(const char *path)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    const struct sigaction once = {.sa_handler = remove_and_die, .sa_flags = SA_RESETHAND};
    unfinished = path;
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(numbers[i], &once, NULL);
    }
}

bool draft_open(Draft *draft, const char *path, Error *err)
{
    if (g_str_equal(path, "-") || g_str_equal(path, "/dev/stdout")) {
        *draft = (Draft){"stdout", stdout};
        return true;
    }
    *draft = (Draft){path};
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return (draft->stream = fopen(path, "we")) || error_errno(err, "cannot write %s", path);

    draft->target = realpath(path, NULL) ?: g_strdup(path);
    g_autofree char *folder = g_path_get_dirname(draft->target);
    g_autofree char *temporary = g_build_filename(folder, ".paddock-XXXXXX", NULL);
    int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, exists ? old.st_mode & 0777 : 0666);
    if (fd < 0)
        return error_errno(err, "cannot write %s", path);
    draft->temporary = g_steal_pointer(&temporary);
    remove_on_signal(draft->temporary);
    return (draft->stream = fdopen(fd, "w")) || error_errno(err, "cannot write %s", path);
}

bool draft_drain(Draft *draft, GString *text, Error *err)
{
    if (fwrite(text->str, 1, text->len, draft->stream) != text->len)
        return error_errno(err, "cannot write %s", draft->name);
    g_string_truncate(text, 0);
    return true;
}

bool draft_keep(Draft *draft, Error *err)
{
    if (fflush(draft->stream) != 0 ||
        (draft->temporary &&
         (fsync(fileno(draft->stream)) < 0 || rename(draft->temporary, draft->target) < 0)))
        return error_errno(err, "cannot write %s", draft->name);
    unfinished = NULL;
    g_clear_pointer(&draft->temporary, g_free);
    return true;
}

void draft_clear(Draft *draft)
{
    if (draft->stream && draft->stream != stdout)
        fclose(draft->stream);
    if (draft->temporary)
        unlink(draft->temporary);
    unfinished = NULL;
    g_free(draft->temporary);
    g_free(draft->target);
}
