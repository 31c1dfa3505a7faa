#include "worker/sandbox/item.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

static bool write_bytes(FILE *stream, const void *data, size_t size)
{
    return size == 0 || (fwrite(data, size, 1, stream) == 1 && !ferror(stream));
}

bool item_write(FILE *stream, ItemHeader header, const char *path, const char *target)
{
    header.path_size = path ? strnlen(path, ITEM_PATH_MAX + 1) : 0;
    header.target_size = target ? strnlen(target, ITEM_TARGET_MAX + 1) : 0;
    return write_bytes(stream, &header, sizeof header) &&
           write_bytes(stream, path, header.path_size) &&
           write_bytes(stream, target, header.target_size);
}

bool item_write_data(FILE *stream, int64_t offset, const void *data, size_t size)
{
    for (size_t done = 0; done < size; done += ITEM_DATA_MAX) {
        ItemHeader header = {ITEM_DATA, .offset = offset + (int64_t)done,
                             .size = (int64_t)MIN(size - done, ITEM_DATA_MAX)};
        if (!item_write(stream, header, NULL, NULL) ||
            !write_bytes(stream, (const char *)data + done, header.size))
            return false;
    }
    return true;
}

bool item_read_bytes(FILE *stream, void *data, size_t size)
{
    if (size == 0 || fread(data, size, 1, stream) == 1)
        return true;
    if (feof(stream))
        errno = EPIPE;
    return false;
}

bool item_read(FILE *stream, Item *ret_item)
{
    const ItemHeader *header = &ret_item->header;
    if (!item_read_bytes(stream, &ret_item->header, sizeof *header))
        return false;
    if (header->path_size > ITEM_PATH_MAX || header->target_size > ITEM_TARGET_MAX ||
        (header->kind == ITEM_DATA && (uint64_t)header->size > ITEM_DATA_MAX)) {
        errno = EBADMSG;
        return false;
    }
    ret_item->path[header->path_size] = ret_item->target[header->target_size] = '\0';
    return item_read_bytes(stream, ret_item->path, header->path_size) &&
           item_read_bytes(stream, ret_item->target, header->target_size);
}
