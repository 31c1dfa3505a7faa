/* The events of one exchange in a trace: a request, and what the job was given in reply. */
#pragma once

#include "common/http/client.h"
#include "worker/mask/masker.h"
#include "worker/trace/recorder.h"

/* The first header of a Head that stands for a refusal by the gateway. Its value is the code. */
#define ENTRY_REFUSAL_HEADER "x-paddock-error"
/* The remark that follows as much of a reply as the job waited for. */
#define ENTRY_HANG_UP "the job stopped waiting for a reply"

typedef Paddock__TraceEvent__Request TracedRequest;

typedef struct {
    const char *route;
    const char *method;
    const char *target; /* what follows the route's name, with any query */
    const HttpHeader *headers;
    Bytes body;
} CallRequest;

/* The owner sets the first group. Whoever answers the request may set the second. */
typedef struct {
    Recorder *recorder;
    uint32_t number;

    const char *model, *tool; /* masked, and set before entry_request */
    uint32_t call;
    bool dry_run;

    int64_t size;
    bool truncated;
} Entry;

/*
 * The request as a trace has it: masked, capped, with its digest, and without the job's own
 * credentials. `holds_secrets` says that the job was shown some, which a replay will not be.
 */
TracedRequest *entry_describe(Arena *arena, const CallRequest *request, const MaskSet *masks,
                              bool holds_secrets);

void entry_request(Entry *entry, const TracedRequest *request);
/* NULL records nothing. */
void entry_decision(Entry *entry, const Paddock__Decision *decision);

/* What these are given is masked already. `failure` is NULL if the reply came whole. */
void entry_head(Entry *entry, unsigned status, const HttpHeader *headers);
void entry_data(Entry *entry, const void *data, size_t size);
void entry_end(Entry *entry, const char *failure);
