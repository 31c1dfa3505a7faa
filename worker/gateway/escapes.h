/* The escapes of JSON and of forms, behind which text can hide from a pattern. */
#pragma once

#include "proto/messages/message.h"

typedef struct {
    bool (*occurs_in)(Bytes text);
    /* Whatever is no valid escape stays as it is. */
    void (*decode)(Bytes text, GString *decoded);
    void (*encode)(Bytes text, GString *encoded);
    /* The first part of the text that is escaped as one: a string's content, a name or a value. It
     * and one byte after it can be skipped to find the next. Its `data` is NULL if there is none.
     */
    Bytes (*first_piece)(Bytes text);
} Escapes;

extern const Escapes json_escapes, form_escapes;
