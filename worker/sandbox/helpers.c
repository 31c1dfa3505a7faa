#include "worker/sandbox/helpers.h"

#include "worker/sandbox/collector.h"
#include "worker/sandbox/reader.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* A tmpfs folder's size is 20 for each entry, "." and ".." among them. */
enum {
    EMPTY_FOLDER_SIZE = 40
};

int helpers_start_reader(Helpers *helpers, Helper which)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    AUTO_CLOSE int workers = ends[0];
    AUTO_CLOSE int readers = ends[1];
    pid_t pid = fork();
    if (pid == 0)
        reader_run(&(ReaderPlan){helpers->workspace, readers, helpers->identity,
                                 helpers->disk_bytes, helpers->filled_at});
    helpers->pids[which] = MAX(pid, 0);
    return pid > 0 ? descriptor_take(&workers) : -1;
}

/* If there is no collector, the worker sees the harvest end early. */
static void start_collector(Helpers *helpers)
{
    pid_t pid = fork();
    if (pid == 0)
        collector_run(&(CollectorPlan){helpers->workspace, helpers->harvest, helpers->identity,
                                       helpers->disk_bytes});
    helpers->pids[HELPER_COLLECTOR] = MAX(pid, 0);
}

static WorkspaceState find_state(const Helpers *helpers)
{
    struct stat status;
    if (!helpers->is_filled)
        return WORKSPACE_UNFILLED;
    return fstat(helpers->workspace, &status) == 0 && status.st_size == EMPTY_FOLDER_SIZE
               ? WORKSPACE_EMPTY
               : WORKSPACE_HAS_FILES;
}

WorkspaceState helpers_finish(Helpers *helpers, bool init_is_dead, int *ret_reader)
{
    if (helpers->harvest >= 0 && helpers->workspace >= 0)
        start_collector(helpers);
    descriptor_close(&helpers->harvest);

    /* Whoever lets go of the tmpfs last frees all its pages, which the launcher has no time for. */
    WorkspaceState state = find_state(helpers);
    bool needs_reader = state == WORKSPACE_HAS_FILES || (init_is_dead && helpers->workspace >= 0);
    *ret_reader = needs_reader ? helpers_start_reader(helpers, HELPER_LAST_READER) : -1;
    descriptor_close(&helpers->workspace);
    helpers->is_filled = false;
    return state;
}

Helper helpers_find(const Helpers *helpers, pid_t pid)
{
    Helper which = 0;
    while (which < HELPER_COUNT && helpers->pids[which] != pid)
        which++;
    return which;
}

bool helpers_remain(const Helpers *helpers)
{
    for (Helper which = 0; which < HELPER_COUNT; which++)
        if (helpers->pids[which] > 0)
            return true;
    return false;
}

void helpers_kill(const Helpers *helpers, Helper which)
{
    if (helpers->pids[which] > 0)
        kill(helpers->pids[which], SIGKILL);
}
