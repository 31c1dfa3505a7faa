/* A timeline's entries as people read them. */
#pragma once

#include "client/cli/timeline.h"

/* Unless it is `whole`, a body is cut to a line, and a diff to a screen. */
void timeline_print(const TimelineEntry *entry, bool whole);
