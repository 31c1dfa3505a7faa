/* Unified diffs of text, in bounded time. */
#pragma once

#include "proto/messages/message.h"

/*
 * With three lines of context. A NULL path stands for a file that does not exist. The result is ""
 * for equal texts, and NULL if it would be longer than `max_bytes`. Where the shortest diff would
 * take more than a few milliseconds to find, it is a longer one that is still right.
 */
char *diff_make(Arena *arena, const char *old_path, Bytes old_text, const char *new_path,
                Bytes new_text, size_t max_bytes);
