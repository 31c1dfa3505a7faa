#include "worker/isolation/isolation.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker/sandbox/descriptor.h"

struct Isolation {
    IsolationEvents events;
    pid_t launcher;
    int socket;
    struct event *readable;
    HostFacts host;
    uint64_t last_id;
    GHashTable *running; /* id -> Sandbox */
};

struct Sandbox {
    Isolation *isolation;
    uint64_t id;
    SandboxStatus status;
    void (*ended)(void *context);
    void (*dialled)(void *context, int listener);
    void *context;
    void (*taken)(void *context, int reader);
    void *taker;
    int last_reader;
};

static void end_sandbox(Sandbox *sandbox, const Notice *notice, int reader)
{
    g_hash_table_remove(sandbox->isolation->running, &sandbox->id);
    sandbox->status.usage = notice->usage;
    sandbox->status.has_ended = true;
    sandbox->status.end = notice->end;
    sandbox->status.workspace = notice->workspace;
    sandbox->last_reader = reader;
    if (notice->end.cause == END_FAULT)
        sandbox->status.fault = g_strndup(notice->text, sizeof notice->text);
    sandbox->ended(sandbox->context);
}

static void update_sandbox(Isolation *isolation, const Notice *notice, const PacketFds *passed)
{
    AUTO_CLOSE int fd = passed->count > 0 ? passed->fds[0] : -1;
    Sandbox *sandbox = g_hash_table_lookup(isolation->running, &notice->id);
    if (!sandbox)
        return;
    if (notice->kind == NOTICE_USAGE)
        sandbox->status.usage = notice->usage;
    else if (notice->kind == NOTICE_ENDED)
        end_sandbox(sandbox, notice, descriptor_take(&fd));
    else if (notice->kind == NOTICE_READER)
        sandbox->taken(sandbox->taker, descriptor_take(&fd));
    else if (sandbox->dialled && fd >= 0)
        sandbox->dialled(sandbox->context, descriptor_take(&fd));
}

/* With no room for a notice's descriptor, only that job goes without. */
static bool receive_notice(int socket, Notice *notice, PacketFds *passed)
{
    passed->count = 0;
    return descriptor_receive(socket, notice, sizeof *notice, passed, MSG_DONTWAIT) ||
           errno == EMFILE;
}

static void on_readable(evutil_socket_t socket, short what, void *context)
{
    (void)what;
    Isolation *isolation = context;
    Notice notice;
    PacketFds passed;
    while (receive_notice(socket, &notice, &passed)) {
        if (notice.kind == NOTICE_SURVEYED)
            isolation->events.surveyed(isolation->events.context);
        else if (notice.kind == NOTICE_FROZEN)
            isolation->events.frozen(isolation->events.context);
        else
            update_sandbox(isolation, &notice, &passed);
    }
    if (errno != EAGAIN) {
        event_del(isolation->readable);
        isolation->events.lost(isolation->events.context);
    }
}

static bool spawn_launcher(Isolation *isolation, const IsolationConfig *config, Error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, "cannot make a socket for the launcher");
    isolation->socket = ends[0];
    AUTO_CLOSE int theirs = ends[1];

    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(arguments, g_strdup(config->launcher));
    g_ptr_array_add(arguments, g_strdup_printf("%u", config->slots));
    for (char *const *mount = config->mounts; mount && *mount; mount++)
        g_ptr_array_add(arguments, g_canonicalize_filename(*mount, NULL));
    g_ptr_array_add(arguments, NULL);

    /* Every sandbox starts as a copy of the launcher, so it gets none of our environment. */
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs, LAUNCHER_SOCKET);
    int failure = posix_spawn(&isolation->launcher, config->launcher, &actions, NULL,
                              (char **)arguments->pdata, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    return failure == 0 ||
           error_set(err, ERROR_INTERNAL, "cannot start %s: %s; install it beside the worker",
                     config->launcher, g_strerror(failure));
}

bool isolation_open(struct event_base *base, const IsolationConfig *config, IsolationEvents events,
                    Isolation **ret_isolation, Error *err)
{
    g_autoptr(Isolation) isolation = g_new0(Isolation, 1);
    isolation->events = events;
    isolation->socket = -1;
    isolation->running = g_hash_table_new(g_int64_hash, g_int64_equal);
    if (!spawn_launcher(isolation, config, err))
        return false;

    Notice notice;
    if (!descriptor_receive(isolation->socket, &notice, sizeof notice, NULL, 0))
        return error_set(err, ERROR_INTERNAL,
                         "%s ended without a word; is it from the same build as the worker?",
                         config->launcher);
    if (notice.kind != NOTICE_READY)
        return error_set(err, ERROR_INTERNAL, "%.*s", NOTICE_TEXT_SIZE, notice.text);

    isolation->host = notice.host;
    isolation->readable =
        event_new(base, isolation->socket, EV_READ | EV_PERSIST, on_readable, isolation);
    event_priority_set(isolation->readable, 0); /* the first: a heartbeat waits for its survey */
    event_add(isolation->readable, NULL);
    *ret_isolation = g_steal_pointer(&isolation);
    return true;
}

void isolation_close(Isolation *isolation)
{
    if (!isolation)
        return;
    g_clear_pointer(&isolation->readable, event_free);
    descriptor_close(&isolation->socket);
    if (isolation->launcher > 0)
        TEMP_FAILURE_RETRY(waitpid(isolation->launcher, NULL, 0));
    g_hash_table_unref(isolation->running);
    g_free(isolation);
}

const HostFacts *isolation_host(const Isolation *isolation)
{
    return &isolation->host;
}

/* This may block, but only briefly, as the launcher never does. If an order cannot be sent, the
 * launcher must not carry on without it: shutting the socket ends it, and `lost` follows. */
static void send_order(Isolation *isolation, Order order)
{
    if (!descriptor_send(isolation->socket, &order, sizeof order, NULL, 0))
        shutdown(isolation->socket, SHUT_RDWR);
}

void isolation_survey(Isolation *isolation)
{
    send_order(isolation, (Order){.kind = ORDER_SURVEY});
}

static void keep_ends(PacketFds *ours, int our_end, PacketFds *theirs, int their_end)
{
    ours->fds[ours->count++] = our_end;
    theirs->fds[theirs->count++] = their_end;
}

static bool add_pipe(PacketFds *ours, PacketFds *theirs, bool we_write)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    keep_ends(ours, ends[we_write], theirs, ends[!we_write]);
    /* The job runs as another user, and opening /dev/stdout checks the pipe's own mode. */
    return fcntl(ends[we_write], F_SETFL, O_NONBLOCK) == 0 &&
           (we_write || fchmod(ends[1], 0666) == 0);
}

static bool add_harvest(PacketFds *ours, PacketFds *theirs, const SandboxPlan *plan)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    keep_ends(ours, ends[0], theirs, ends[1]);

    /* Nothing reads the patterns until the job is over, so the socket has to hold them all. */
    g_autoptr(GByteArray) patterns = g_byte_array_new();
    for (size_t i = 0; i < plan->output_count; i++)
        g_byte_array_append(patterns, (guint8 *)plan->outputs[i], strlen(plan->outputs[i]) + 1);
    int room = HARVEST_PATTERNS_MAX_SIZE;
    return setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &room, sizeof room) == 0 &&
           fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0 &&
           descriptor_write_all(ends[0], patterns->data, patterns->len) &&
           shutdown(ends[0], SHUT_WR) == 0;
}

bool sandbox_start(Isolation *isolation, const SandboxPlan *plan, Sandbox **ret_sandbox,
                   SandboxStreams *ret_streams, Error *err)
{
    AUTO_CLOSE_PASSED PacketFds ours = {.fds[START_HARVEST] = -1};
    AUTO_CLOSE_PASSED PacketFds theirs = {0};
    if (!add_pipe(&ours, &theirs, true) || !add_pipe(&ours, &theirs, false) ||
        !add_pipe(&ours, &theirs, false) ||
        (plan->output_count > 0 && !add_harvest(&ours, &theirs, plan)))
        return error_errno(err, "cannot make the job's pipes");

    Order order = {.kind = ORDER_START,
                   .id = ++isolation->last_id,
                   .permit = plan->permit,
                   .limits = plan->limits,
                   .restores = plan->restores,
                   .dates_files = plan->dates_files};
    crypto_generichash(order.tenant, sizeof order.tenant, (const uint8_t *)plan->tenant,
                       strlen(plan->tenant), NULL, 0);
    if (!descriptor_send(isolation->socket, &order, sizeof order, &theirs, 0))
        return error_errno(err, "cannot reach the launcher");

    Sandbox *sandbox = g_new(Sandbox, 1);
    *sandbox = (Sandbox){isolation,
                         order.id,
                         .ended = plan->ended,
                         .dialled = plan->dialled,
                         .context = plan->context,
                         .last_reader = -1};
    g_hash_table_insert(isolation->running, &sandbox->id, sandbox);
    *ret_sandbox = sandbox;
    *ret_streams = (SandboxStreams){ours.fds[START_FEED], ours.fds[START_STDOUT],
                                    ours.fds[START_STDERR], ours.fds[START_HARVEST]};
    ours.count = 0;
    return true;
}

const SandboxStatus *sandbox_status(const Sandbox *sandbox)
{
    return &sandbox->status;
}

static void order_sandbox(Sandbox *sandbox, Order order)
{
    order.id = sandbox->id;
    if (!sandbox->status.has_ended)
        send_order(sandbox->isolation, order);
}

void sandbox_renew(Sandbox *sandbox, Permit permit)
{
    order_sandbox(sandbox, (Order){.kind = ORDER_RENEW, .permit = permit});
}

void sandbox_terminate(Sandbox *sandbox)
{
    order_sandbox(sandbox, (Order){.kind = ORDER_TERMINATE});
}

void sandbox_kill(Sandbox *sandbox)
{
    order_sandbox(sandbox, (Order){.kind = ORDER_KILL});
}

void sandbox_snapshot(Sandbox *sandbox, void (*taken)(void *context, int reader), void *context)
{
    sandbox->taken = taken;
    sandbox->taker = context;
    order_sandbox(sandbox, (Order){.kind = ORDER_SNAPSHOT});
}

int sandbox_take_reader(Sandbox *sandbox)
{
    return descriptor_take(&sandbox->last_reader);
}

void sandbox_free(Sandbox *sandbox)
{
    if (!sandbox)
        return;
    sandbox_kill(sandbox);
    g_hash_table_remove(sandbox->isolation->running, &sandbox->id);
    descriptor_close(&sandbox->last_reader);
    g_free(sandbox->status.fault);
    g_free(sandbox);
}
