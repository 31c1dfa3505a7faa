/*
 * Hides secret values in a stream, however it is cut into pieces. Each run of hidden bytes becomes
 * one MASK_TEXT.
 *
 * A value is found as it is, and inside base64: at any alignment, in the standard or the URL-safe
 * alphabet, and across the line breaks of wrapped text. White space around a value is not part of
 * it. This guards against accidents; a job that holds a secret can always disguise it.
 */
#pragma once

#include <stdbool.h>

#include "common/base/arena.h"

#define MASK_TEXT "***"

typedef struct MaskSet MaskSet;
typedef struct Masker Masker;

/* Copies the values, a list that ends with NULL, into guarded memory. */
MaskSet *mask_set_new(char *const *values);
void mask_set_free(MaskSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MaskSet, mask_set_free)

/* The set's maskers look for it too, from their next write on. A repeat costs nothing. */
void mask_set_add(MaskSet *set, const char *value);

/* A masked copy of a whole text. `set` may be NULL. */
char *mask_text(const MaskSet *set, Arena *arena, const char *text);

/* The same for bytes. Unless they are `whole`, an end that may be the start of a secret is cut. */
void mask_append(const MaskSet *set, const void *data, size_t size, bool whole, GString *masked);

typedef void MaskerSink(void *context, const void *data, size_t size);

/* `set` outlives the masker. With NULL, everything goes straight to the sink. */
Masker *masker_new(const MaskSet *set, MaskerSink *sink, void *context);
void masker_free(Masker *masker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Masker, masker_free)

/* Holds back only what could still turn out to be the start of a secret. */
void masker_write(Masker *masker, const void *data, size_t size);

/* Ends the stream and releases what was held. The masker can then take another stream. */
void masker_finish(Masker *masker);
