/* A file that takes the place of an old one only once it is whole. One may be open at a time. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "common/base/error.h"

typedef struct {
    const char *name;
    FILE *stream;
    char *target, *temporary; /* NULL for stdout, a pipe or a device, which are written directly */
} Draft;

/* "-" is stdout. */
MUST_CHECK bool draft_open(Draft *draft, const char *path, Error *err);
/* Writes the text, and empties it. */
MUST_CHECK bool draft_drain(Draft *draft, GString *text, Error *err);
MUST_CHECK bool draft_keep(Draft *draft, Error *err);

/* Removes it, unless it was kept. So does a signal that ends the process. */
void draft_clear(Draft *draft);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)
