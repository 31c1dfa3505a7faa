#include "worker/workspace/reading.h"

#include <errno.h>

static bool broke_off(Error *err)
{
    return error_set(err, ERROR_INTERNAL, "reading the workspace broke off");
}

Reading *reading_new(Porter *porter, int reader)
{
    Reading *reading = g_new(Reading, 1);
    reading->requests = reader >= 0 ? porter_open(porter, reader, "w") : NULL;
    reading->items = reader >= 0 ? porter_open(porter, reader, "r") : NULL;
    reading->item.header = (ItemHeader){ITEM_END};
    return reading;
}

bool reading_ask(Reading *reading, ItemKind request, const char *path, Error *err)
{
    return !reading->requests ||
           (item_write(reading->requests, (ItemHeader){request}, path, NULL) &&
            fflush(reading->requests) == 0) ||
           broke_off(err);
}

bool reading_next(Reading *reading, Error *err)
{
    const ItemHeader *header = &reading->item.header;
    return !reading->items ||
           (item_read(reading->items, &reading->item) &&
            (header->kind != ITEM_DATA ||
             item_read_bytes(reading->items, reading->data, header->size))) ||
           broke_off(err);
}

void reading_explain(const Reading *reading, Error *err)
{
    int code = (int)reading->item.header.size;
    if (code == ENAMETOOLONG)
        error_write(err, ERROR_LIMIT,
                    "a path is longer than %d bytes, or more than %d folders deep", ITEM_PATH_MAX,
                    ITEM_MAX_DEPTH);
    else if (code == EMLINK)
        error_write(err, ERROR_LIMIT, "too many files have hard links");
    else
        error_write(err, ERROR_INTERNAL, "a file cannot be read: %s", g_strerror(code));
}
