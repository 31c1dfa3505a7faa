/*
 * An attempt's trace on its way to the broker. Events leave in chunks, when one is full and about
 * once a second; what is left at the end goes in the report.
 */
#pragma once

#include "common/base/units.h"
#include "worker/link/link.h"

/* Of one packed event. A remark stands in for a larger one. */
#define TRACE_EVENT_BYTES (192 * KIB)

typedef struct Recorder Recorder;

typedef struct {
    struct event_base *base;
    Link *link;
    uint64_t lease;
    /* From the event loop, after each chunk. After an `err`, all events are dropped. */
    void (*sent)(void *context, const Error *err);
    void *context;
} RecorderOptions;

Recorder *recorder_new(RecorderOptions options);
void recorder_free(Recorder *recorder);

/* Copies the event, with the present time as its `at`. Its text must be masked, and UTF-8. */
void recorder_add(Recorder *recorder, const Paddock__TraceEvent *event);
/* `exchange` is the one that it is about, or 0. */
void recorder_remark(Recorder *recorder, uint32_t exchange, const char *sentence);

/* It takes events all the same, so whoever has many to add must wait for `sent`. */
bool recorder_has_room(const Recorder *recorder);

/* How many of these bytes of a body are within TRACE_BYTES. They then count towards it. */
size_t recorder_allow(Recorder *recorder, size_t size);

/* Whether what is left fits in a report, beside an Exit event. If not, `sent` will be called. */
bool recorder_settle(Recorder *recorder);

/* Once it has settled: fills in the report's trace_chunks and trace_end. */
void recorder_report(Recorder *recorder, Arena *arena, Paddock__Report *report);
