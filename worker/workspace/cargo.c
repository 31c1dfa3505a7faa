#include "worker/workspace/cargo.h"

#include <sys/socket.h>

#include "common/archive/packer.h"
#include "worker/workspace/reading.h"
#include "worker/workspace/transfer.h"

G_STATIC_ASSERT(ARCHIVE_PATH_BYTES == ITEM_PATH_MAX && ARCHIVE_DEPTH == ITEM_MAX_DEPTH);
G_STATIC_ASSERT(ARCHIVE_TARGET_BYTES == ITEM_TARGET_MAX);
G_STATIC_ASSERT((int)MEMBER_FOLDER == ITEM_FOLDER && (int)MEMBER_FILE == ITEM_FILE);
G_STATIC_ASSERT((int)MEMBER_SYMLINK == ITEM_SYMLINK && (int)MEMBER_HARD_LINK == ITEM_HARD_LINK);

#define SNIFF_BYTES 1024

static bool pack_item(Packer *packer, const Reading *reading, Error *err)
{
    const Item *item = &reading->item;
    const ItemHeader *header = &item->header;
    switch (header->kind) {
    case ITEM_END:
        return packer_finish(packer, err);
    case ITEM_DATA:
        return packer_write(packer, header->offset, reading->data, header->size, err);
    case ITEM_EXTENT:
        return packer_add_extent(packer, header->offset, header->size, err);
    case ITEM_FOLDER ... ITEM_HARD_LINK:
        return packer_add(packer,
                          &(Member){header->kind,
                                    item->path,
                                    item->target,
                                    header->mode,
                                    {header->modified_s, header->modified_ns},
                                    header->kind == ITEM_FILE ? header->size : 0},
                          err);
    default:
        reading_explain(reading, err);
        return false;
    }
}

bool cargo_save(Porter *porter, int reader, uint32_t blob_index, Paddock__Checkpoint__Cause cause,
                PorterAnswer **ret_answer, Error *err)
{
    g_autofree Reading *reading = reading_new(porter, reader);
    g_autofree Upload *upload = g_new0(Upload, 1);
    upload->porter = porter;
    upload->blob_index = blob_index;
    g_autoptr(Packer) packer = packer_new(upload_write, upload);
    if (!reading_ask(reading, ITEM_ASK_ALL, NULL, err))
        return false;
    do {
        if (!reading_next(reading, err) || !pack_item(packer, reading, err))
            return false;
    } while (reading->item.header.kind != ITEM_END);

    /* This lets a frozen job run on. */
    if (reader >= 0)
        shutdown(reader, SHUT_RDWR);
    if (!upload_finish(upload, err))
        return false;

    Paddock__CheckpointSave request = PADDOCK__CHECKPOINT_SAVE__INIT;
    request.worker = porter_identity(porter);
    request.lease = porter_lease(porter);
    request.blob_index = blob_index;
    request.size = upload->size;
    request.cause = cause;
    porter_send(porter, OP_CHECKPOINT_SAVE, &request.base, 0);
    return porter_receive(porter, ret_answer, err);
}

static bool write_member(Unpacker *unpacker, const Member *member, FILE *items, Original *original,
                         Error *err)
{
    ItemHeader header = {member->kind, member->mode, .modified_ns = member->modified.tv_nsec,
                         .modified_s = member->modified.tv_sec, .size = member->size};
    item_write(items, header, member->path, member->target);
    for (Stretch data = {.size = 1}; data.size > 0 && !ferror(items);) {
        if (!unpacker_read(unpacker, &data, err))
            return false;
        if (original && data.size > 0 && memchr(data.data, 0, MIN(data.size, SNIFF_BYTES)))
            original->is_binary = true;
        item_write_data(items, data.offset, data.data, data.size);
    }
    return true;
}

bool cargo_restore(Porter *porter, const Paddock__File *archive, int feed, Baseline *baseline,
                   Error *err)
{
    FILE *items = porter_open(porter, feed, "w");
    g_auto(Download) download = {porter, archive};
    /* The sandbox's own limits bound the data, and end the job under their own names. */
    g_autoptr(Unpacker) unpacker = unpacker_new(download_read, &download, INT64_MAX);
    for (Member member = {MEMBER_FILE}; member.kind != MEMBER_NONE && !ferror(items);) {
        if (!porter_check(porter, err) || !unpacker_next(unpacker, &member, err))
            return false;
        if (member.kind == MEMBER_NONE)
            item_write(items, (ItemHeader){ITEM_END}, NULL, NULL);
        else if (!write_member(unpacker, &member, items, baseline_add_member(baseline, &member),
                               err))
            return false;
    }
    return true;
}
