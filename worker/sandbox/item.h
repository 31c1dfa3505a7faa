/* A workspace in transit, between the worker and the reader or init: a stream of items, each a
 * header, a path relative to the workspace, a link's target, and for DATA its bytes.
 *
 * A folder comes before what it holds, and a hard link after its target. A function that fails
 * leaves errno set, to EPIPE if the stream has ended. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    ITEM_PATH_MAX = 4000,
    ITEM_TARGET_MAX = 4095,
    ITEM_MAX_DEPTH = 256,
    ITEM_DATA_MAX = 1 << 17
};

typedef enum {
    ITEM_END,
    ITEM_FOLDER,
    ITEM_FILE,
    ITEM_SYMLINK,
    ITEM_HARD_LINK,
    ITEM_DATA, /* `size` bytes at `offset` of the latest file */

    /* From the reader only. */
    ITEM_EXTENT, /* where the next file has data, if it has holes */
    ITEM_FAULT,  /* the path was left out, for the errno in `size` */

    /* To the reader, which answers each with items up to an END. */
    ITEM_ASK_ALL,
    ITEM_ASK_LISTING, /* with no data, and each hard link as a file */
    ITEM_ASK_FILE,
} ItemKind;

typedef struct {
    uint16_t kind; /* ItemKind */
    uint16_t mode;
    uint16_t path_size, target_size;
    uint32_t touched; /* its inode has changed since the command started; see Order.dates_files */
    uint32_t modified_ns;
    int64_t modified_s;
    int64_t offset;
    int64_t size;
} ItemHeader;

typedef struct {
    ItemHeader header;
    char path[ITEM_PATH_MAX + 1];
    char target[ITEM_TARGET_MAX + 1];
} Item;

/* Fills in the header's sizes of `path` and `target`, which may be NULL. */
bool item_write(FILE *stream, ItemHeader header, const char *path, const char *target);
bool item_write_data(FILE *stream, int64_t offset, const void *data, size_t size);

/* After DATA, whose size is at most ITEM_DATA_MAX, the caller reads its bytes. */
bool item_read(FILE *stream, Item *ret_item);
bool item_read_bytes(FILE *stream, void *data, size_t size);
