/* The little that is kept of a whole attempt: its last calls and output, and its output's digests.
 */
#pragma once

#include "worker/trace/entry.h"

typedef struct Recap Recap;

Recap *recap_new(void);
void recap_free(Recap *recap);

/* `status` is 0 if none came. */
void recap_call(Recap *recap, const TracedRequest *request, const Entry *entry, unsigned status);

/* The job's own output, once it is masked. */
void recap_output(Recap *recap, Paddock__LogPiece__Stream stream, const void *data, size_t size);

/* NULL if there were neither calls nor output. */
Paddock__Summary *recap_summary(const Recap *recap, Arena *arena);

/* Call it once. */
Paddock__TraceEvent__Exit *recap_exit(Recap *recap, Arena *arena, const Paddock__Ending *ending);

/* "POST openai/chat/completions", cut to a length that suits a sentence. */
typedef struct {
    char text[160];
} RequestName;
RequestName recap_name(const TracedRequest *request);
