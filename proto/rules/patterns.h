/*
 * A tenant's deny patterns, and a scanner that applies them to a stream. What comes out of it does
 * not depend on how the stream is cut into pieces.
 */
#pragma once

#include "common/base/units.h"
#include "proto/messages/message.h"

typedef Paddock__DenyPattern__Place Place;
#define PLACE(name) PADDOCK__DENY_PATTERN__PLACE__##name

/* The most that a scanner holds back. A match, or the start of one, of over 48KiB may block. */
#define SCANNER_HOLD_BYTES (64 * KIB)

typedef struct Patterns Patterns;
typedef struct Scanner Scanner;

/* The error starts with the pattern's place: "deny[2]". */
MUST_CHECK bool patterns_check(Paddock__DenyPattern *const *list, size_t count, Error *err);

/*
 * Checks and compiles the list, which it does not keep. With none it yields NULL, which every
 * function here takes for no patterns. Counted, but not atomically.
 */
MUST_CHECK bool patterns_new(Paddock__DenyPattern *const *list, size_t count,
                             Patterns **ret_patterns, Error *err);
Patterns *patterns_ref(Patterns *patterns);
void patterns_unref(Patterns *patterns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Patterns, patterns_unref)

/* Whether any pattern applies there. */
bool patterns_cover(const Patterns *patterns, Place place);

/* Scans a whole text, and fails as a scanner does. With nothing to mask, it yields `text` itself.
 */
MUST_CHECK bool patterns_apply(Patterns *patterns, Place place, Arena *arena, Bytes text,
                               Bytes *ret_text, Error *err);

/* It may not free the scanner, or write to it. */
typedef void ScannerSink(void *context, const void *data, size_t size);

/* Keeps a reference to the patterns. With none for the place, all goes straight to the sink. */
Scanner *scanner_new(Patterns *patterns, Place place, ScannerSink *sink, void *context);
void scanner_free(Scanner *scanner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scanner, scanner_free)

/*
 * Passes the text on with "***" for each match, or for each run of overlapping ones, and holds back
 * only what could still become a match. Fails with ERROR_FORBIDDEN when a `block` pattern matches,
 * or when any pattern runs into a limit. The message names the pattern, and never quotes the text.
 * The sink gets nothing of that match or after it, and later calls fail in the same way.
 */
MUST_CHECK bool scanner_write(Scanner *scanner, const void *data, size_t size, Error *err);

/* Ends the stream and releases what was held. Nothing may be written afterwards. */
MUST_CHECK bool scanner_finish(Scanner *scanner, Error *err);

/* The name of the pattern that stopped the stream, or NULL. It lasts as long as the scanner. */
const char *scanner_blocked_by(const Scanner *scanner);
/* How many "***" it has written. */
size_t scanner_mask_count(const Scanner *scanner);
