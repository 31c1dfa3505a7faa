/* Matching names and paths against a rule's patterns, in time linear in the text. */
#pragma once

#include "common/base/arena.h"

#include <stdbool.h>

/* What stands for * in a pattern here, so that no decoding of "%2A" can make a wildcard. */
#define WILD '\001'
/* Of a path's pattern. Matching may pass over the text this many times. */
#define WILDCARD_SEGMENTS 32

/* A copy with WILD for each *. */
char *wildcard_new(Arena *arena, const char *text);

/* WILD is any text. */
bool wildcard_matches_name(const char *pattern, const char *name);

/* Both start with a slash. WILD is any part of a segment, and a segment of two is any segments. */
bool wildcard_matches_path(const char *pattern, const char *path);
