/*
 * Turns a job's trace into entries, with one for all the events of an exchange. They come in the
 * order in which they began, except that only so many wait for an earlier one that has not ended.
 */
#pragma once

#include "proto/messages/message.h"
#include "proto/messages/timeline.pb-c.h"

typedef Paddock__TimelineEntry TimelineEntry;
#define ENTRY(name) PADDOCK__TIMELINE_ENTRY__TYPE__##name
#define PROGRESS(name) PADDOCK__TIMELINE_ENTRY__PROGRESS__##name

typedef struct Timeline Timeline;

/* The entry lasts for the call. */
typedef void TimelineSink(const TimelineEntry *entry, void *context);

/* Unless it is `whole`, entries have no headers, and only the start of each body. */
Timeline *timeline_new(bool whole, TimelineSink *sink, void *context);
void timeline_free(Timeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timeline, timeline_free)

/* Call these in this order; the second for each page. `approval` may be NULL. */
void timeline_begin(Timeline *timeline, Paddock__Job *job, Paddock__Approval *approval);
void timeline_add(Timeline *timeline, const Paddock__TraceReply *page);
void timeline_end(Timeline *timeline, Paddock__Job *job);
