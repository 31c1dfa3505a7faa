/*
 * What a job prints: read from its pipes, censored, clipped to the output limit, and sent to the
 * broker as its log while it runs. When the broker falls behind, the job waits.
 */
#pragma once

#include "worker/attempt/scope.h"

typedef struct Transcript Transcript;

/* Takes over both descriptors, which are -1 for a job that runs no code.
 * `limit` applies to each stream. */
Transcript *transcript_start(Scope *scope, int out, int err, uint64_t limit);
void transcript_free(Transcript *transcript);

/* Output of a job that runs no code. After false, wait until the attempt is woken with room. */
bool transcript_write(Transcript *transcript, Paddock__LogPiece__Stream name, const void *data,
                      size_t size);
bool transcript_has_room(const Transcript *transcript);

/* Adds a line of Paddock's own to stderr, unless the transcript has ended. */
void transcript_tell(Transcript *transcript, const char *sentence);

/* How many chunks the broker has acknowledged. */
uint32_t transcript_chunks(const Transcript *transcript);

/* For when the job is dead. Wakes the attempt when what is left fits in a report, and from then on
 * transcript_is_settled is true. */
void transcript_end(Transcript *transcript);
bool transcript_is_settled(const Transcript *transcript);

/* Fills in the report's log, and its ending's `output_truncated`. */
void transcript_report(Transcript *transcript, Arena *arena, Paddock__Report *report);
