/* Adding a version to a note, or deleting it. Who may do so is for the caller to decide. */
#pragma once

#include "broker/engine/handler.h"

/* It holds for one round. */
typedef struct {
    Tenant *tenant;
    Paddock__Note *note;    /* a correction if it has a job and there is no attempt */
    const Attempt *attempt; /* that writes it, or NULL */
    int row;                /* of the fetch */
} NoteWrite;

/* Checks what a caller gives. A note without an id gets one, and one without a name gets its id. */
MUST_CHECK bool note_check(Paddock__Note *note, Arena *arena, Error *err);

/* In the fetch step, for a note that is checked or is to be deleted. It copies the struct. */
NoteWrite *note_want(Work *work, Tenant *tenant, const Paddock__Note *note, const Attempt *attempt);

/* Whether the write must wait for the next commit, as this one changes what the fetch has seen. */
bool note_must_wait(const Work *work, const NoteWrite *write);

/* Afterwards write->note is the stored version, which is an older one if this is a resend. */
MUST_CHECK bool note_add(Work *work, NoteWrite *write, const char *actor, Error *err);
MUST_CHECK bool note_delete(Work *work, const NoteWrite *write, const char *actor, Error *err);
