#include "client/lib/paddock.h"

#include <sodium.h>
#include <stdlib.h>

#include "client/lib/submission.h"
#include "common/base/units.h"
#include "proto/keys/uuid.h"

enum {
    CONNECT_MS = 2500,
    FURTHER_ADDRESS_MS = 3000, /* how long a channel tries a silent address */
    RECONNECT_MS = 60000
};

struct PaddockClient {
    char *url;
    LinkTarget target;
    Link *calls;
    Blobs *blobs;
};

typedef struct {
    Paddock__File file;
    Arena *arena;
} OwnedFile;

/* Yields false, for `return`. */
static bool export_error(const Error *err, PaddockError *error)
{
    error->code = err->code == ERROR_NONE ? NULL : error_code_name(err->code);
    g_strlcpy(error->message, err->message, sizeof error->message);
    return false;
}

static int default_connect_ms(const char *url)
{
    int total_ms = CONNECT_MS;
    for (; *url; url++)
        total_ms += *url == ',' ? FURTHER_ADDRESS_MS : 0;
    return total_ms;
}

static bool start(PaddockClient *client, const PaddockOptions *options, Error *err)
{
    const char *token = options->token ?: getenv("PADDOCK_TOKEN");
    client->url = g_strdup(options->url ?: getenv("PADDOCK_URL"));
    if (!client->url || !*client->url)
        return error_set(err, ERROR_INVALID, "there is no broker's address; set PADDOCK_URL");
    if (!token || !*token)
        return error_set(err, ERROR_UNAUTHENTICATED, "there is no token; set PADDOCK_TOKEN");
    if (sodium_init() < 0)
        return error_set(err, ERROR_INTERNAL, "libsodium cannot start");

    LinkTarget *target = &client->target;
    target->url = client->url;
    target->connect_timeout_us =
        (options->connect_timeout_ms ?: default_connect_ms(client->url)) * MILLISECOND_US;
    target->reconnect_timeout_us = (options->reconnect_timeout_ms ?: RECONNECT_MS) * MILLISECOND_US;
    client->blobs = blobs_new(target);
    return token_parse(token, &target->token, err) && link_new(target, &client->calls, err);
}

bool paddock_open(const PaddockOptions *options, PaddockClient **ret_client, PaddockError *error)
{
    Error err;
    PaddockClient *client = g_new0(PaddockClient, 1);
    if (!start(client, options ?: &(PaddockOptions){0}, &err)) {
        paddock_close(client);
        return export_error(&err, error);
    }
    *ret_client = client;
    return true;
}

void paddock_close(PaddockClient *client)
{
    if (!client)
        return;
    blobs_free(client->blobs);
    link_free(client->calls);
    sodium_memzero(&client->target.token, sizeof client->target.token);
    g_free(client->url);
    g_free(client);
}

static bool check_call(const char *name, const Operation *operation,
                       const ProtobufCMessage *request, Error *err)
{
    if (!operation)
        return error_set(err, ERROR_INVALID, "there is no operation \"%.80s\"", name);
    return (request && request->descriptor == operation->request) ||
           error_set(err, ERROR_INVALID, "%s takes a %s", name, operation->request->c_name);
}

static uint64_t send_call(PaddockClient *client, const char *name, const char *tenant,
                          const ProtobufCMessage *request, void *context)
{
    Error err;
    const Operation *operation = operation_find(name);
    if (!check_call(name, operation, request, &err))
        return link_fail(client->calls, &err, context);
    bool is_rerun = operation->request == &paddock__rerun_request__descriptor;
    if (operation->id != OP_SUBMIT && !is_rerun)
        return link_send(client->calls, operation->id, tenant, request, context);

    g_autoptr(Arena) arena = arena_new();
    Paddock__SubmitRequest *submit = NULL;
    Paddock__RerunRequest *rerun = NULL;
    if (is_rerun
            ? !submission_prepare_rerun(client->blobs, tenant,
                                        (const Paddock__RerunRequest *)request, arena, &rerun, &err)
            : !submission_prepare(client->blobs, tenant, (const Paddock__SubmitRequest *)request,
                                  arena, &submit, &err))
        return link_fail(client->calls, &err, context);
    return link_send(client->calls, operation->id, tenant, is_rerun ? &rerun->base : &submit->base,
                     context);
}

/* Takes over the event's memory. */
static void export_reply(const ChannelEvent *event, PaddockReply *reply)
{
    reply->message = event->error.code == ERROR_NONE ? event->message : NULL;
    reply->failure = event->failure;
    reply->context = event->context;
    reply->memory = event->arena;
    export_error(&event->error, &reply->error);
}

void paddock_reply_clear(PaddockReply *reply)
{
    arena_free(reply->memory);
    *reply = (PaddockReply){0};
}

bool paddock_call(PaddockClient *client, const char *operation, const char *tenant,
                  const ProtobufCMessage *request, PaddockReply *reply)
{
    /* The request may point into the last reply, so that is cleared only once it is packed. */
    uint64_t number = send_call(client, operation, tenant, request, NULL);
    paddock_reply_clear(reply);
    ChannelEvent event = {0};
    bool succeeded = link_await(client->calls, number, &event);
    export_reply(&event, reply);
    return succeeded;
}

void paddock_send(PaddockClient *client, const char *operation, const char *tenant,
                  const ProtobufCMessage *request, void *context)
{
    send_call(client, operation, tenant, request, context);
}

bool paddock_receive(PaddockClient *client, int timeout_ms, PaddockReply *reply)
{
    paddock_reply_clear(reply);
    ChannelEvent event = {0};
    if (!link_receive(client->calls, timeout_ms, &event))
        return false;
    export_reply(&event, reply);
    return true;
}

void paddock_new_id(char id[PADDOCK_ID_BYTES])
{
    Uuid uuid = uuid_new();
    g_strlcpy(id, uuid_format(&uuid).text, PADDOCK_ID_BYTES);
}

bool paddock_upload(PaddockClient *client, const char *tenant, int fd, size_t inline_bytes,
                    Paddock__File **ret_file, PaddockError *error)
{
    Error err;
    OwnedFile *owned = g_new(OwnedFile, 1);
    *owned = (OwnedFile){PADDOCK__FILE__INIT, arena_new()};
    if (!blobs_put_fd(client->blobs, tenant, fd, inline_bytes, owned->arena, &owned->file, &err)) {
        paddock_file_free(&owned->file);
        return export_error(&err, error);
    }
    *ret_file = &owned->file;
    return true;
}

void paddock_file_free(Paddock__File *file)
{
    if (file)
        arena_free(((OwnedFile *)file)->arena);
    g_free(file);
}

bool paddock_download(PaddockClient *client, const char *tenant, const Paddock__File *file, int fd,
                      PaddockError *error)
{
    Error err;
    return blobs_get(client->blobs, tenant, file, fd, &err) || export_error(&err, error);
}
