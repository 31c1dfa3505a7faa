/*
 * What servers could take a path or a name for. Servers and the proxies before them decode, cut and
 * tidy a path in different ways and orders, so its readings are all that any series of such steps
 * can make of it.
 */
#pragma once

#include "common/base/arena.h"

/*
 * Each starts with a slash and has its segments decoded. The first is the path as it is written.
 * There are none if it could be anything: it has a control character, is not UTF-8, does not start
 * with a slash, climbs above its start, or has too many readings to list.
 */
typedef struct {
    const char **texts;
    size_t count;
} Readings;

/* Any query is left out, and an empty path is "/". */
Readings readings_of_path(Arena *arena, const char *path);
/* Of a rule's path, for wildcard_matches_path(). */
Readings readings_of_pattern(Arena *arena, const char *pattern);

/*
 * One spelling for all texts that differ only in letter case, accents, invisible characters or
 * Unicode's compatibility forms. It works character by character, and adds no slash.
 */
char *reading_folded(Arena *arena, const char *text);

/* In lower case and with no last dot; an address in its one spelling. */
char *reading_of_host(Arena *arena, const char *host);
