/* One run of one command: its flags, its memory and its connection to a broker. */
#pragma once

#include "client/dev/embedded.h"
#include "client/lib/paddock.h"
#include "common/base/flags.h"
#include "proto/mapping/tree.h"
#include "proto/messages/message.h"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PaddockReply, paddock_reply_clear)

enum {
    EXIT_USAGE = 2,
    EXIT_LIMIT = 124,   /* of `run` and `ask` */
    EXIT_PADDOCK = 125, /* of `run` and `ask` */
    EXIT_SIGNALLED = 128
};

typedef struct {
    Flags *flags;
    char **words;
    bool json;
    const char *tenant; /* NULL if none is named */
    Arena *arena;
    int status; /* to exit with; if a command fails and leaves it 0, its row decides */

    bool waits_for_jobs; /* set it before connecting: the embedded stack then has a worker */
    PaddockClient *client;
    const char *url, *token;
    Embedded embedded;
    PaddockReply reply;
} Invocation;

void invocation_clear(Invocation *invocation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Invocation, invocation_clear)

bool invocation_has(const Invocation *invocation, const char *flag);
/* A flag's value for a message's field: "" if it is absent. */
char *invocation_text(const Invocation *invocation, const char *flag);

/* The same, but an empty value, as from a variable that is not set, is the command line's fault. */
MUST_CHECK bool invocation_filled(Invocation *invocation, const char *flag, char **ret_text,
                                  Error *err);

/* Adds each NAME=VALUE of a repeated flag to `object`. */
MUST_CHECK bool invocation_pairs(const Invocation *invocation, const char *flag,
                                 json_object *object, Error *err);

/* The text that a word stands for: itself, or standard input for "-". `noun` is for the error. */
MUST_CHECK bool invocation_read_word(const char *word, const char *noun, size_t most_bytes,
                                     GString *text, Error *err);

/* Marks the error as the command line's fault, and yields false. */
static inline bool invocation_misused(Invocation *invocation)
{
    invocation->status = EXIT_USAGE;
    return false;
}

/* Sets `client`, `url` and `token`, unless they are set already. */
MUST_CHECK bool invocation_connect(Invocation *invocation, Error *err);

/* Connects and calls, for the named tenant. The reply lasts until the next call. */
MUST_CHECK bool invocation_call(Invocation *invocation, const char *operation,
                                const ProtobufCMessage *request, void *ret_reply, Error *err);
/* The same, for an operation whose request is empty. */
MUST_CHECK bool invocation_ask(Invocation *invocation, const char *operation, void *ret_reply,
                               Error *err);

/* Copies the library's error, and yields false. */
static inline bool error_from_library(Error *err, const PaddockError *error)
{
    return error_set(err, error_code_from_name(error->code), "%s", error->message);
}
