/*
 * libpaddock: calls to a Paddock broker. Operations are named as in proto/wire/operations.def, and
 * their messages are those of proto/messages.
 *
 * A call is kept until its reply comes, and is sent again after a broken connection; that is safe
 * for every operation. A client is for one thread at a time, and does not survive fork().
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proto/messages/api.pb-c.h"
#include "proto/messages/note.pb-c.h"
#include "proto/messages/trace.pb-c.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct PaddockClient PaddockClient;

typedef struct {
    const char *code; /* "not_found", "unavailable" and so on; static, and NULL for no error */
    char message[512];
} PaddockError;

/* Zero or NULL gives each default. */
typedef struct {
    const char *url;          /* default: $PADDOCK_URL */
    const char *token;        /* default: $PADDOCK_TOKEN */
    int connect_timeout_ms;   /* to reach a broker at first; default 2,500, and 3,000 more for each
                                 further address in the URL */
    int reconnect_timeout_ms; /* to find one again; default 60,000 */
} PaddockOptions;

typedef struct {
    void *message; /* of the operation's reply type; NULL if the call failed */
    PaddockError error;
    const Paddock__Failure *failure; /* if the broker refused the call: names each faulty job */
    void *context;                   /* as paddock_send was given it */
    void *memory;                    /* private */
} PaddockReply;

/* Starts to connect, and does not wait: an absent broker or a refused token fails the first call.
 */
bool paddock_open(const PaddockOptions *options, PaddockClient **ret_client, PaddockError *error);
void paddock_close(PaddockClient *client);

/*
 * Makes one call and waits for its reply; false if it failed. `tenant` may be NULL. *reply starts
 * as {0}, may be used again, and owns its messages until paddock_reply_clear. Replies to
 * paddock_send that arrive meanwhile are kept for paddock_receive.
 *
 * The request is never changed. In what "submit" sends, large contents have been moved to blobs,
 * and each job has an id, unless it is of a batch: the broker then derives one from its place.
 * Likewise "resume", "fork" and "replay" get a `new_id` if they have none.
 */
bool paddock_call(PaddockClient *client, const char *operation, const char *tenant,
                  const ProtobufCMessage *request, PaddockReply *reply);
void paddock_reply_clear(PaddockReply *reply);

/*
 * The same call without the wait, except for any upload. The request may be freed at once. Each
 * send gets exactly one reply, also when it fails. Any number may be open.
 */
void paddock_send(PaddockClient *client, const char *operation, const char *tenant,
                  const ProtobufCMessage *request, void *context);

/*
 * Takes the next reply, in any order; see reply->error. False if no call is open, or when the
 * time is up or a signal has been handled. A negative timeout is none.
 */
bool paddock_receive(PaddockClient *client, int timeout_ms, PaddockReply *reply);

/*
 * A new id, for a batch or a job. Put it in JobSpec.id when you need it before the reply: after
 * "unavailable" the job may or may not exist, and submitting the same id again settles that.
 */
enum {
    PADDOCK_ID_BYTES = 37
};
void paddock_new_id(char id[PADDOCK_ID_BYTES]);

/* The most that a job carries inline: of one file, and of all its files together. */
enum {
    PADDOCK_INLINE_FILE_BYTES = 64 * 1024,
    PADDOCK_INLINE_JOB_BYTES = 1024 * 1024
};

/*
 * Reads `fd` to its end, in bounded memory, and describes it for a job's `files` or `stdin`. Up to
 * `inline_bytes` are held in the result; anything larger becomes a blob of `tenant`, and a regular
 * file that this client has uploaded for that tenant lately is not sent again. The last chunks may
 * still be on their way: the next "submit" or "fork" waits for them, and fails if they did.
 */
bool paddock_upload(PaddockClient *client, const char *tenant, int fd, size_t inline_bytes,
                    Paddock__File **ret_file, PaddockError *error);
void paddock_file_free(Paddock__File *file);

/* Writes a file of a FilesReply, inline or a blob, to `fd`. `tenant` is the reply's. */
bool paddock_download(PaddockClient *client, const char *tenant, const Paddock__File *file, int fd,
                      PaddockError *error);

#ifdef __cplusplus
}
#endif
