#include "client/cli/invocation.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/print.h"
#include "client/cli/progress.h"
#include "common/base/units.h"

enum {
    STATUS_PATIENCE_MS = 1000
};

static void note_unfinished_jobs(Invocation *invocation)
{
    const Paddock__Empty empty = PADDOCK__EMPTY__INIT;
    PaddockReply *reply = &invocation->reply;
    paddock_send(invocation->client, "status", NULL, &empty.base, invocation);
    while (paddock_receive(invocation->client, STATUS_PATIENCE_MS, reply) &&
           reply->context != invocation)
        ;
    const Paddock__StatusReply *status = reply->message;
    int64_t count = 0;
    for (size_t i = 0; status && i < status->n_queues; i++)
        count += status->queues[i]->queued + status->queues[i]->running;
    if (count > 0)
        print_note("the stack stops now; its unfinished jobs (%" G_GINT64_FORMAT ") are kept, and "
                   "run at the next start by `paddock wait ID`, `run` or `dev`",
                   count);
}

void invocation_clear(Invocation *invocation)
{
    progress_hide();
    if (invocation->client && embedded_stops_after_us(&invocation->embedded))
        note_unfinished_jobs(invocation);
    paddock_reply_clear(&invocation->reply);
    g_clear_pointer(&invocation->client, paddock_close);
    embedded_leave(&invocation->embedded);
    g_clear_pointer(&invocation->flags, flags_free);
    g_clear_pointer(&invocation->arena, arena_free);
}

bool invocation_has(const Invocation *invocation, const char *flag)
{
    return flags_get(invocation->flags, flag, NULL) != NULL;
}

char *invocation_text(const Invocation *invocation, const char *flag)
{
    return (char *)flags_get(invocation->flags, flag, "");
}

bool invocation_filled(Invocation *invocation, const char *flag, char **ret_text, Error *err)
{
    *ret_text = invocation_text(invocation, flag);
    return **ret_text || !invocation_has(invocation, flag) ||
           error_set(err, ERROR_INVALID, "--%s is empty", flag) || invocation_misused(invocation);
}

bool invocation_pairs(const Invocation *invocation, const char *flag, json_object *object,
                      Error *err)
{
    for (char **pairs = flags_all(invocation->flags, flag); *pairs; pairs++) {
        g_auto(GStrv) halves = g_strsplit(*pairs, "=", 2);
        if (g_strv_length(halves) != 2 || !g_utf8_validate(halves[0], -1, NULL))
            return error_set(err, ERROR_INVALID, "--%s: write NAME=VALUE, not \"%.80s\"", flag,
                             *pairs);
        g_autoptr(json_object) key = json_object_new_string(halves[0]);
        if (!tree_check_key(object, key, err))
            return error_prefix(err, "--%s", flag);
        json_object_object_add(object, halves[0], json_object_new_string(halves[1]));
    }
    return true;
}

bool invocation_read_word(const char *word, const char *noun, size_t most_bytes, GString *text,
                          Error *err)
{
    if (g_str_equal(word, "-")) {
        g_string_set_size(text, most_bytes + 1);
        g_string_truncate(text, fread(text->str, 1, text->len, stdin));
        if (ferror(stdin))
            return error_errno(err, "cannot read standard input");
    } else {
        g_string_assign(text, word);
    }
    if (text->len > most_bytes)
        return error_set(err, ERROR_LIMIT, "the %s is larger than %s", noun,
                         size_format((int64_t)most_bytes).text);
    return text->len > 0 || error_set(err, ERROR_INVALID, "the %s is empty", noun);
}

static bool find_broker(Invocation *invocation, Error *err)
{
    invocation->url = flags_get(invocation->flags, "url", NULL);
    invocation->token = getenv("PADDOCK_TOKEN");
    if (invocation->url)
        return true;

    Embedded *embedded = &invocation->embedded;
    if (!embedded_join(embedded, invocation->waits_for_jobs, err))
        return false;
    print_note("PADDOCK_URL is not set; using the embedded stack in %s%s",
               folder_path(embedded->folder, ""),
               embedded->on_demand ? ", started for this command" : "");
    invocation->url = g_environ_getenv(embedded->variables, "PADDOCK_URL");
    /* A caller who has set a token never acts as the admin by accident. */
    if (!invocation->token || !*invocation->token)
        invocation->token = g_environ_getenv(embedded->variables, "PADDOCK_TOKEN");
    return true;
}

bool invocation_connect(Invocation *invocation, Error *err)
{
    if (invocation->client)
        return true;
    int64_t reconnect_us = 0;
    if (!duration_parse(flags_get(invocation->flags, "reconnect", "0s"), &reconnect_us, err))
        return error_prefix(err, "--reconnect") || invocation_misused(invocation);
    if (!find_broker(invocation, err))
        return false;

    PaddockOptions options = {invocation->url, invocation->token};
    if (invocation_has(invocation, "reconnect"))
        options.reconnect_timeout_ms = (int)CLAMP(reconnect_us / MILLISECOND_US, 1, INT_MAX);
    PaddockError error;
    return paddock_open(&options, &invocation->client, &error) || error_from_library(err, &error);
}

bool invocation_call(Invocation *invocation, const char *operation, const ProtobufCMessage *request,
                     void *ret_reply, Error *err)
{
    if (!invocation_connect(invocation, err))
        return false;
    PaddockReply *reply = &invocation->reply;
    if (!paddock_call(invocation->client, operation, invocation->tenant, request, reply))
        return error_from_library(err, &reply->error);
    memcpy(ret_reply, &reply->message, sizeof reply->message);
    return true;
}

bool invocation_ask(Invocation *invocation, const char *operation, void *ret_reply, Error *err)
{
    const Paddock__Empty empty = PADDOCK__EMPTY__INIT;
    return invocation_call(invocation, operation, &empty.base, ret_reply, err);
}
