#include "worker/sandbox/launcher.h"

#include "worker/sandbox/cell.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_SPARES = 8,
    BUILD_RETRY_US = 1000000,
    EVENTS_AT_ONCE = 64
};

/* What an epoll event is about, when it is not the number of a cell. */
enum {
    SOURCE_WORKER = IDENTITY_SANDBOXES,
    SOURCE_CHILDREN,
    SOURCE_LISTENERS /* and up, by the number of the cell */
};

typedef struct {
    Site *site;
    Outbox outbox;
    Cell *cells;
    unsigned cell_count; /* those that have ever been used */
    unsigned spares_wanted;
    int64_t build_after_us;
    int poller;
    int child_signals;
    bool awaits_room;
    bool worker_gone;
} Launcher;

static int64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static bool watch(const Launcher *launcher, int operation, int fd, uint32_t events, uint32_t source)
{
    struct epoll_event event = {.events = events, .data.u32 = source};
    return epoll_ctl(launcher->poller, operation, fd, &event) == 0;
}

static Cell *find_cell(const Launcher *launcher, CellState state)
{
    for (Cell *cell = launcher->cells; cell < launcher->cells + launcher->cell_count; cell++)
        if (cell->state == state)
            return cell;
    return NULL;
}

/* The oldest is the likeliest to be finished. Pids wrap, but rarely, and then it costs a moment. */
static Cell *oldest_spare(const Launcher *launcher, unsigned *ret_count)
{
    Cell *oldest = NULL;
    *ret_count = 0;
    for (Cell *cell = launcher->cells; cell < launcher->cells + launcher->cell_count; cell++) {
        if (cell->state == CELL_SPARE) {
            ++*ret_count;
            oldest = !oldest || cell->init < oldest->init ? cell : oldest;
        }
    }
    return oldest;
}

static Cell *build_spare(Launcher *launcher, Fault *fault)
{
    Cell *cell = find_cell(launcher, CELL_VACATED);
    if (cell)
        cell_clear(cell, now_us());
    else
        cell = find_cell(launcher, CELL_EMPTY);
    if (!cell && launcher->cell_count == IDENTITY_SANDBOXES) {
        fault_set(fault, "all %d sandboxes of this worker are in use", IDENTITY_SANDBOXES);
        return NULL;
    }
    if (!cell) {
        cell = &launcher->cells[launcher->cell_count];
        cell_init(cell, launcher->site, &launcher->outbox, launcher->cell_count++);
    }
    if (!cell_build(cell, fault))
        return NULL;

    /* Edge-triggered, because the socket of a killed init stays readable until it is reaped. */
    if (watch(launcher, EPOLL_CTL_ADD, cell->control, EPOLLIN | EPOLLET, cell - launcher->cells))
        return cell;
    fault_errno(fault, "watch a sandbox");
    cell_dismiss(cell);
    return NULL;
}

/* Most jobs never connect, and then the worker never hears of the listener. One that has served
 * before is in the poller already. */
static bool watch_listener(const Launcher *launcher, const Cell *cell)
{
    const uint32_t events = EPOLLIN | EPOLLONESHOT;
    uint32_t source = SOURCE_LISTENERS + (cell - launcher->cells);
    return watch(launcher, EPOLL_CTL_MOD, cell->network.listener, events, source) ||
           watch(launcher, EPOLL_CTL_ADD, cell->network.listener, events, source);
}

static void start_job(Launcher *launcher, const Order *order, PacketFds *passed)
{
    Fault fault = {"the launcher is out of descriptors; raise the worker's limit on open files"};
    Cell *cell = NULL;
    if (passed->count >= START_HARVEST && !(cell = oldest_spare(launcher, &(unsigned){0})))
        cell = build_spare(launcher, &fault);
    if (cell) {
        cell_start(cell, order, passed, now_us());
        if (!watch_listener(launcher, cell))
            cell_dialled(cell);
        return;
    }
    Notice notice = {
        .kind = NOTICE_ENDED, .id = order->id, .end = {.cause = END_FAULT, .exit_code = -1}};
    memcpy(notice.text, fault.text, sizeof notice.text);
    outbox_post(&launcher->outbox, &notice);
}

static void take_order(Launcher *launcher)
{
    Order order;
    AUTO_CLOSE_PASSED PacketFds passed = {0};
    if (!descriptor_receive(LAUNCHER_SOCKET, &order, sizeof order, &passed, MSG_DONTWAIT) &&
        errno != EMFILE) {
        launcher->worker_gone = errno != EAGAIN;
        return;
    }
    if (order.kind == ORDER_START) {
        start_job(launcher, &order, &passed);
        return;
    }
    for (Cell *cell = launcher->cells; cell < launcher->cells + launcher->cell_count; cell++) {
        if (cell->state == CELL_RUNNING && order.kind == ORDER_SURVEY)
            cell_survey(cell, now_us());
        else if (cell->state == CELL_RUNNING && cell->stay.order.id == order.id)
            cell_obey(cell, &order, now_us());
    }
    if (order.kind == ORDER_SURVEY)
        outbox_post(&launcher->outbox, &(Notice){.kind = NOTICE_SURVEYED});
}

/* A sandbox that dies unused would most likely do so again, so the next one waits. */
static void note_lost_spare(Launcher *launcher, const Cell *cell, CellState before)
{
    if (before == CELL_SPARE && cell->state != CELL_SPARE)
        launcher->build_after_us = now_us() + BUILD_RETRY_US;
}

static void reap_children(Launcher *launcher)
{
    struct signalfd_siginfo signal;
    if (read(launcher->child_signals, &signal, sizeof signal) < 0)
        return;
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;) {
        for (Cell *cell = launcher->cells; cell < launcher->cells + launcher->cell_count; cell++) {
            CellState before = cell->state;
            if (cell->init == pid || helpers_find(&cell->helpers, pid) < HELPER_COUNT)
                cell_reaped(cell, pid, now_us());
            note_lost_spare(launcher, cell, before);
        }
    }
}

static void handle(Launcher *launcher, const struct epoll_event *event)
{
    if (event->data.u32 == SOURCE_CHILDREN) {
        reap_children(launcher);
    } else if (event->data.u32 == SOURCE_WORKER) {
        outbox_flush(&launcher->outbox);
        take_order(launcher);
    } else if (event->data.u32 >= SOURCE_LISTENERS) {
        cell_dialled(&launcher->cells[event->data.u32 - SOURCE_LISTENERS]);
    } else {
        Cell *cell = &launcher->cells[event->data.u32];
        CellState before = cell->state;
        if (before == CELL_SPARE || before == CELL_RUNNING)
            cell_hear(cell, now_us());
        note_lost_spare(launcher, cell, before);
    }
}

/* Returns when the next thing is due. */
static int64_t keep_time(Launcher *launcher, int64_t now)
{
    int64_t next = network_pool_expire(&launcher->site->networks, now);
    for (Cell *cell = launcher->cells; cell < launcher->cells + launcher->cell_count; cell++) {
        if (cell->state != CELL_RUNNING)
            continue;
        if (cell_due(cell) <= now)
            cell_tick(cell, now);
        next = MIN(next, cell_due(cell));
    }
    return launcher->build_after_us > now ? MIN(next, launcher->build_after_us) : next;
}

static bool tear_down_some(Launcher *launcher)
{
    Cell *cell = find_cell(launcher, CELL_ENDED);
    if (cell)
        cell_dismiss(cell);
    else if ((cell = find_cell(launcher, CELL_VACATED)))
        cell_clear(cell, now_us());
    return cell != NULL;
}

static bool build_some(Launcher *launcher)
{
    NetworkPool *networks = &launcher->site->networks;
    unsigned spares;
    oldest_spare(launcher, &spares);
    bool wants_spare = spares < launcher->spares_wanted;
    if (now_us() < launcher->build_after_us || !(wants_spare || network_pool_is_short(networks)))
        return false;

    /* If the fault lasts, the next job meets it too, and then the worker is told. */
    Fault fault;
    if (wants_spare ? !build_spare(launcher, &fault) : !network_pool_grow(networks, &fault))
        launcher->build_after_us = now_us() + BUILD_RETRY_US;
    return true;
}

static int timeout_ms(int64_t due_us, int64_t now)
{
    return due_us == INT64_MAX ? -1 : (int)MIN((MAX(due_us - now, 0) + 999) / 1000, INT32_MAX);
}

static void serve(Launcher *launcher)
{
    bool may_have_chores = true;
    while (!launcher->worker_gone && !launcher->outbox.broken) {
        if (launcher->awaits_room != (launcher->outbox.count > 0)) {
            launcher->awaits_room = !launcher->awaits_room;
            watch(launcher, EPOLL_CTL_MOD, LAUNCHER_SOCKET,
                  EPOLLIN | (launcher->awaits_room ? EPOLLOUT : 0), SOURCE_WORKER);
        }
        int64_t now = now_us();
        int64_t due_us = keep_time(launcher, now);
        struct epoll_event events[EVENTS_AT_ONCE];
        int count = epoll_wait(launcher->poller, events, EVENTS_AT_ONCE,
                               may_have_chores ? 0 : timeout_ms(due_us, now));
        for (int i = 0; i < count; i++)
            handle(launcher, &events[i]);

        /* Teardown goes on even under a steady stream of orders, so that it cannot pile up. */
        bool tore_down = (count <= 0 || may_have_chores) && tear_down_some(launcher);
        may_have_chores = count > 0 || tore_down || build_some(launcher);
    }
}

static bool open_launcher(Launcher *launcher, Fault *fault)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    launcher->cells = calloc(IDENTITY_SANDBOXES, sizeof *launcher->cells);
    launcher->poller = epoll_create1(EPOLL_CLOEXEC);
    launcher->child_signals = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
    if (!launcher->cells ||
        !watch(launcher, EPOLL_CTL_ADD, launcher->child_signals, EPOLLIN, SOURCE_CHILDREN) ||
        !watch(launcher, EPOLL_CTL_ADD, LAUNCHER_SOCKET, EPOLLIN, SOURCE_WORKER))
        return fault_errno(fault, "start the launcher's loop");

    Cell *trial = build_spare(launcher, fault);
    return trial && cell_try(trial, now_us(), fault);
}

static void close_launcher(Launcher *launcher)
{
    for (unsigned i = 0; i < launcher->cell_count; i++)
        cell_abandon(&launcher->cells[i]);
    while (wait(NULL) > 0)
        continue;
    free(launcher->cells);
    free(launcher->outbox.waiting);
}

bool launcher_serve(Site *site, unsigned slots, Fault *fault)
{
    Launcher launcher = {.site = site, .spares_wanted = MIN(slots, MAX_SPARES)};
    bool opened = open_launcher(&launcher, fault);
    if (opened) {
        outbox_post(&launcher.outbox, &(Notice){.kind = NOTICE_READY,
                                                .host = {site->first_uid, site->tree.version,
                                                         site->tree.memory_bytes}});
        serve(&launcher);
    }
    close_launcher(&launcher);
    return opened;
}
