/* Reading notes: lists and searches, and the rows that they are made from. */
#pragma once

#include "broker/engine/handler.h"

/* Checks the query, and hands the call to a reader, which answers with a NoteListReply. */
MUST_CHECK bool note_list_answer(Call *call, const Tenant *tenant, const Paddock__NoteQuery *query,
                                 Error *err);

/* From the columns from `id` to `created_at`. It borrows their text, and has no tenant. */
Paddock__Note *note_take(Row *row, Arena *arena);
/* These two take one column into a note that lacks it. */
void note_take_job(Row *row, Arena *arena, Paddock__Note *note);
void note_take_labels(Row *row, Arena *arena, Paddock__Note *note);

void note_add_label(Arena *arena, Paddock__Note *note, const char *name, const char *value);
