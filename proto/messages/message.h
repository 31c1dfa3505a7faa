/* Building, packing and safely unpacking messages. All of a message's memory is in an arena. */
#pragma once

#include "common/base/arena.h"
#include "common/base/money.h"
#include "proto/messages/api.pb-c.h"
#include "proto/messages/audit.pb-c.h"
#include "proto/messages/cost.pb-c.h"
#include "proto/messages/gateway.pb-c.h"
#include "proto/messages/note.pb-c.h"
#include "proto/messages/trace.pb-c.h"

typedef ProtobufCBinaryData Bytes;

void *message_alloc(Arena *arena, const ProtobufCMessageDescriptor *type)
    __attribute__((returns_nonnull));
/* message_new(arena, job_spec) makes an empty Paddock__JobSpec. */
#define message_new(arena, name) message_alloc(arena, &paddock__##name##__descriptor)

/* Appends to a repeated field of pointers that only this macro has filled. */
#define message_append(arena, message, field, item)                                                \
    do {                                                                                           \
        (message)->field = message_grow(arena, (message)->field, (message)->n_##field);            \
        (message)->field[(message)->n_##field++] = (item);                                         \
    } while (0)
void *message_grow(Arena *arena, void *items, size_t count) __attribute__((returns_nonnull));

Bytes message_pack(Arena *arena, const ProtobufCMessage *message);

/* Refuses text that is not UTF-8 or holds a NUL. `ret_message` points to the message pointer. */
MUST_CHECK bool message_unpack(Arena *arena, const ProtobufCMessageDescriptor *type, Bytes bytes,
                               void *ret_message, Error *err);

/* For requests: also refuses unknown fields and enum values, and more than MESSAGE_PARTS parts. */
enum {
    MESSAGE_PARTS = 500000
};
MUST_CHECK bool message_unpack_strict(Arena *arena, const ProtobufCMessageDescriptor *type,
                                      Bytes bytes, void *ret_message, Error *err);

/* A deep copy, and a comparison of packed forms. */
void *message_copy(Arena *arena, const ProtobufCMessage *message);
bool message_equal(const ProtobufCMessage *a, const ProtobufCMessage *b);

/* An enum's value as users see it: "wall_limit". The zero value, or an unknown one, is "". */
ShortText message_enum_name(const ProtobufCEnumDescriptor *type, int value);
/* The reverse. The error lists the choices. */
MUST_CHECK bool message_enum_parse(const ProtobufCEnumDescriptor *type, const char *name,
                                   int *ret_value, Error *err);

Paddock__Money *message_money(Arena *arena, Money amount);
Paddock__Duration *message_duration(Arena *arena, int64_t us);
Paddock__Size *message_size(Arena *arena, int64_t bytes);
Paddock__Time *message_time(Arena *arena, int64_t us);
Paddock__Number *message_number(Arena *arena, int64_t millionths);
Paddock__Count *message_count(Arena *arena, int64_t value);
