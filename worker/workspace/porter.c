#include "worker/workspace/porter.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "worker/sandbox/descriptor.h"

struct Porter {
    Link *link;
    uint64_t lease;
    PorterWork *work;
    PorterDone *done;
    void *context;
    GThread *thread;
    GAsyncQueue *requests, *answers; /* of Parcel */
    int bell;                        /* rung for the loop */
    int brake;                       /* rung for the thread */
    struct event *rung;
    atomic_bool is_stopped, is_done;

    /* The thread's own, until it is done. */
    unsigned answers_due;
    GPtrArray *streams;
    Error failure;
};

/* A request has its message in `reply`. */
typedef struct {
    PorterAnswer answer;
    OperationId operation;
    Error error;
} Parcel;

typedef struct {
    Porter *porter;
    int fd;
    FILE *file;
    char buffer[64 * KIB];
} Stream;

static const Error stopped = {ERROR_UNAVAILABLE, "the work was stopped"};

static Parcel *parcel_new(const ProtobufCMessage *message, uint32_t tag, const Error *err)
{
    Arena *arena = arena_new();
    Parcel *parcel = arena_array(arena, Parcel, 1);
    parcel->answer = (PorterAnswer){arena, tag, message ? message_copy(arena, message) : NULL};
    if (err)
        parcel->error = *err;
    return parcel;
}

void porter_answer_free(PorterAnswer *answer)
{
    if (answer)
        arena_free(answer->arena);
}

static void parcel_free(void *parcel)
{
    porter_answer_free(parcel);
}

static void on_answered(void *caller, uint32_t tag, const void *reply, const Error *err)
{
    g_async_queue_push(((Porter *)caller)->answers, parcel_new(reply, tag, err));
}

static void on_rung(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    Porter *porter = context;
    eventfd_read(porter->bell, &(eventfd_t){0});
    for (Parcel *parcel; (parcel = g_async_queue_try_pop(porter->requests)); parcel_free(parcel))
        link_call(porter->link, parcel->operation, parcel->answer.reply, on_answered, porter,
                  parcel->answer.tag);
    if (!porter->is_done)
        return;
    event_del(porter->rung);
    Error failure = porter->failure;
    porter->done(porter->context, failure.code != ERROR_NONE ? &failure : NULL);
}

static void stream_free(void *pointer)
{
    g_autofree Stream *stream = pointer;
    fclose(stream->file);
}

static void *run(void *context)
{
    Porter *porter = context;
    porter->streams = g_ptr_array_new_with_free_func(stream_free);
    Error err;
    if (!porter->work(porter, porter->context, &err))
        porter->failure = err;
    g_ptr_array_unref(porter->streams);
    porter_drain(porter);
    porter->is_done = true;
    eventfd_write(porter->bell, 1);
    return NULL;
}

Porter *porter_start(const Gate *gate, PorterWork *work, PorterDone *done, void *context)
{
    Porter *porter = g_new(Porter, 1);
    *porter = (Porter){gate->gateway->link,
                       gate->lease,
                       work,
                       done,
                       context,
                       .requests = g_async_queue_new_full(parcel_free),
                       .answers = g_async_queue_new_full(parcel_free),
                       .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                       .brake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    porter->rung =
        event_new(gate->gateway->base, porter->bell, EV_READ | EV_PERSIST, on_rung, porter);
    if (porter->bell >= 0 && porter->brake >= 0 && event_add(porter->rung, NULL) == 0)
        porter->thread = g_thread_try_new("porter", run, porter, NULL);
    if (!porter->thread) {
        error_write(&porter->failure, ERROR_INTERNAL,
                    "the worker is out of threads or descriptors");
        porter->is_done = true;
        event_active(porter->rung, 0, 0);
    }
    return porter;
}

void porter_free(Porter *porter)
{
    if (!porter)
        return;
    porter->is_stopped = true;
    eventfd_write(porter->brake, 1);
    g_async_queue_push(porter->answers, parcel_new(NULL, 0, &stopped));
    if (porter->thread)
        g_thread_join(porter->thread);
    link_forget(porter->link, porter);
    event_free(porter->rung);
    descriptor_close(&porter->bell);
    descriptor_close(&porter->brake);
    g_async_queue_unref(porter->requests);
    g_async_queue_unref(porter->answers);
    g_free(porter);
}

Paddock__WorkerIdentity *porter_identity(const Porter *porter)
{
    return link_identity(porter->link);
}

uint64_t porter_lease(const Porter *porter)
{
    return porter->lease;
}

void porter_send(Porter *porter, OperationId operation, const ProtobufCMessage *request,
                 uint32_t tag)
{
    Parcel *parcel = parcel_new(request, tag, NULL);
    parcel->operation = operation;
    porter->answers_due++;
    g_async_queue_push(porter->requests, parcel);
    eventfd_write(porter->bell, 1);
}

bool porter_check(const Porter *porter, Error *err)
{
    return !porter->is_stopped || error_set(err, stopped.code, "%s", stopped.message);
}

bool porter_receive(Porter *porter, PorterAnswer **ret_answer, Error *err)
{
    if (!porter_check(porter, err))
        return false;
    Parcel *parcel = g_async_queue_pop(porter->answers);
    porter->answers_due--;
    if (parcel->error.code == ERROR_NONE) {
        *ret_answer = &parcel->answer;
        return true;
    }
    *err = parcel->error;
    parcel_free(parcel);
    return false;
}

void porter_drain(Porter *porter)
{
    for (; porter->answers_due > 0 && !porter->is_stopped; porter->answers_due--)
        parcel_free(g_async_queue_pop(porter->answers));
}

/* For after a call has failed: whether to make it again. */
static bool await(const Stream *stream, short events)
{
    struct pollfd watched[] = {{stream->fd, events}, {stream->porter->brake, POLLIN}};
    return errno == EINTR ||
           (errno == EAGAIN && TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), -1)) > 0);
}

static ssize_t stream_read(void *cookie, char *data, size_t size)
{
    const Stream *stream = cookie;
    while (!stream->porter->is_stopped) {
        ssize_t got = read(stream->fd, data, size);
        if (got >= 0 || !await(stream, POLLIN))
            return got;
    }
    errno = ECANCELED;
    return -1;
}

static ssize_t stream_write(void *cookie, const char *data, size_t size)
{
    const Stream *stream = cookie;
    size_t done = 0;
    while (done < size && !stream->porter->is_stopped) {
        ssize_t put = write(stream->fd, data + done, size - done);
        if (put < 0 && !await(stream, POLLOUT))
            break;
        done += MAX(put, 0);
    }
    return (ssize_t)done;
}

FILE *porter_open(Porter *porter, int fd, const char *mode)
{
    Stream *stream = g_new(Stream, 1);
    stream->porter = porter;
    stream->fd = fd;
    stream->file = fopencookie(stream, mode, (cookie_io_functions_t){stream_read, stream_write});
    if (!stream->file || setvbuf(stream->file, stream->buffer, _IOFBF, sizeof stream->buffer) != 0)
        g_error("out of memory");
    fcntl(fd, F_SETFL, O_NONBLOCK);
    g_ptr_array_add(porter->streams, stream);
    return stream->file;
}
