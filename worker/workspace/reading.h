/* The worker's side of a reader's socket (see worker/sandbox/item.h), for a porter's work. */
#pragma once

#include "worker/sandbox/item.h"
#include "worker/workspace/porter.h"

typedef struct {
    FILE *requests, *items; /* NULL for an empty workspace */
    Item item;
    char data[ITEM_DATA_MAX]; /* of an item that is DATA */
} Reading;

/* `reader` stays the caller's, and is -1 for an empty workspace. Free the result with g_free. */
Reading *reading_new(Porter *porter, int reader);

/* `path` is NULL but for ITEM_ASK_FILE. */
MUST_CHECK bool reading_ask(Reading *reading, ItemKind request, const char *path, Error *err);
MUST_CHECK bool reading_next(Reading *reading, Error *err);

/* Why an item that is a FAULT was left out. */
void reading_explain(const Reading *reading, Error *err);
