/*
 * All that the gateway knows about model providers' APIs. No I/O and no clock. Every `route` here
 * is a metered one (route_is_metered), with its url, api and provider filled in.
 *
 * A call: meter_call_new, meter_call_describe for CallOpen; on COUNT, meter_count_request,
 * meter_count_reply and describe again; on GO, send meter_call_body, pass the reply through a
 * MeterReply, and meter_reply_finish for CallClose.
 */
#pragma once

#include "proto/messages/message.h"

#define PLACEHOLDER_KEY "paddock-placeholder"

typedef struct MeterCall MeterCall;
typedef struct MeterReply MeterReply;

/* "NAME=value" texts that point the API's SDKs at `local_url`, which is $PADDOCK_GATEWAY/ROUTE. */
GStrv meter_variables(const Paddock__Route *route, const char *local_url);

/*
 * What to append to the route's url for the job's normalised `path`: all of it, or a suffix where
 * both have a version, as with /v1 and /v1/messages. Every other function takes this form.
 */
const char *meter_path(const Paddock__Route *route, const char *path);

/*
 * Whether to send on a header of the job's. Only known ones pass, so none that authenticates, picks
 * an account, or compresses or trims the reply. Content-Type does: see meter_call_body.
 */
bool meter_keeps_header(const Paddock__Route *route, const char *name);

/* A refusal in the provider's own shape, as JSON. `code` is CallGrant's, or one like it. */
char *meter_error_body(const Paddock__Route *route, unsigned status, const char *code,
                       const char *message);

typedef struct {
    const Paddock__Route *route;
    const char *method;
    const char *path;           /* from meter_path, without the query */
    const char *query;          /* as it came, without the "?"; may be NULL */
    const char *const *headers; /* "Name: value", ending with NULL; may be NULL */
    Bytes body;
} MeterRequest;

/* Keeps no pointer into the request. An error is the job's own: answer it with 400. */
MUST_CHECK bool meter_call_new(const MeterRequest *request, MeterCall **ret_call, Error *err);
void meter_call_free(MeterCall *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MeterCall, meter_call_free)

/* Sets `kind`, `writes`, `bounds` and `needs`. A free call can have needs too. */
void meter_call_describe(const MeterCall *call, Arena *arena, Paddock__CallOpen *open);

/* NULL unless it is a model call. The call owns it. */
const char *meter_call_model(const MeterCall *call);

/* The query to send in place of the job's, without the "?"; "" for none. The call owns it. */
const char *meter_call_query(const MeterCall *call);

/*
 * The tree that was priced, written out again with the granted cap. Send it in place of the job's
 * body, with "Content-Type: application/json" in place of the job's. NULL where the body was not
 * read (an unknown path, or a GET): send the job's own. Call it once: it gives the body away.
 */
GBytes *meter_call_body(MeterCall *call, const Paddock__CallGrant *grant);

/*
 * After the verdict COUNT: a JSON body to POST to *ret_path (which the call owns) below the route's
 * url, with the call's own headers and no query.
 */
GBytes *meter_count_request(MeterCall *call, const char **ret_path);
/* Call it whatever came, with status 0 for nothing. The call's bounds then have no `can_count`. */
void meter_count_reply(MeterCall *call, unsigned status, Bytes body);

typedef void MeterSink(void *context, const void *data, size_t size);

/*
 * Reads the reply to any call, plain or streamed, in bounded memory, and passes it to the sink: at
 * once, or as each event ends if it has to hide a usage event that the job did not ask for. The
 * length may thus change. Feed it the bytes before they are masked. It does not need `call` later.
 */
MeterReply *meter_reply_new(const MeterCall *call, MeterSink *sink, void *context);
void meter_reply_free(MeterReply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MeterReply, meter_reply_free)

/* Give it each header, for the provider's request id. */
void meter_reply_header(MeterReply *reply, const char *name, const char *value);
void meter_reply_write(MeterReply *reply, const void *data, size_t size);

/*
 * Call it when the reply ends or breaks off. Releases what was held, and sets `tier`, `request_id`
 * (the provider's text: mask it) and, only if the final usage came, `tokens`.
 */
void meter_reply_finish(MeterReply *reply, Arena *arena, Paddock__CallClose *close);

/* The JSON body of a `prompt` job's call, after any earlier turns, to POST to *ret_path below the
 * route's url. */
GBytes *meter_prompt_request(const Paddock__Route *route, const Paddock__JobSpec *spec,
                             Paddock__Turn *const *turns, size_t turn_count, char **ret_path);
/* Headers that the API insists on, for a job that runs no code and has not set them itself. */
const char *const *meter_default_headers(const Paddock__Route *route);
/* The answer's text in a successful reply to that call. An error says why there is none. */
MUST_CHECK bool meter_prompt_answer(const Paddock__Route *route, Bytes body, GString *answer,
                                    Error *err);
