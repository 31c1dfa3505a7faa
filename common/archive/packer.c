#include "common/archive/packer.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <zstd.h>

typedef struct {
    int64_t offset, size;
} Extent;

struct Packer {
    PackerSink *sink;
    void *context;
    struct archive *tar;
    struct archive_entry *entry;
    GArray *extents;
    ZSTD_CCtx *zstd;
    MemberTally tally;
    int64_t position; /* in the latest file */
    bool abandoned;
    Error failure;
    char compressed[128 * KIB];
};

static const unsigned file_types[] = {
    [MEMBER_FOLDER] = AE_IFDIR,
    [MEMBER_FILE] = AE_IFREG,
    [MEMBER_SYMLINK] = AE_IFLNK,
    [MEMBER_HARD_LINK] = AE_IFREG,
};

static bool compress(Packer *packer, const void *data, size_t size, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer in = {data, size};
    size_t unflushed;
    do {
        ZSTD_outBuffer out = {packer->compressed, sizeof packer->compressed};
        unflushed = ZSTD_compressStream2(packer->zstd, &out, &in, directive);
        if (ZSTD_isError(unflushed))
            return error_set(&packer->failure, ERROR_INTERNAL, "zstd: %s",
                             ZSTD_getErrorName(unflushed));
        if (out.pos > 0 && !packer->sink(packer->context, out.dst, out.pos, &packer->failure))
            return false;
    } while (in.pos < in.size || (directive == ZSTD_e_end && unflushed > 0));
    return true;
}

/* libarchive does not free all it has after a write has failed, so it hears of none before the end.
 * Then a failure keeps it from padding out an unfinished file. */
static la_ssize_t on_tar(struct archive *tar, void *context, const void *data, size_t size)
{
    (void)tar;
    Packer *packer = context;
    if (packer->failure.code == ERROR_NONE && !packer->abandoned)
        compress(packer, data, size, ZSTD_e_continue);
    return packer->abandoned ? -1 : (la_ssize_t)size;
}

static bool check(Packer *packer, bool succeeded, Error *err)
{
    if (packer->failure.code != ERROR_NONE) {
        *err = packer->failure;
        return false;
    }
    const char *cause = archive_error_string(packer->tar);
    return succeeded || error_set(err, ERROR_INTERNAL, "tar: %s", cause ? cause : "bad sizes");
}

Packer *packer_new(PackerSink *sink, void *context)
{
    Packer *packer = g_new0(Packer, 1);
    packer->sink = sink;
    packer->context = context;
    packer->tar = archive_write_new();
    packer->entry = archive_entry_new();
    packer->extents = g_array_new(false, false, sizeof(Extent));
    packer->zstd = ZSTD_createCCtx();
    if (!packer->tar || !packer->entry || !packer->zstd ||
        ZSTD_isError(ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_checksumFlag, 1)) ||
        archive_write_set_format_pax(packer->tar) != ARCHIVE_OK ||
        archive_write_set_options(packer->tar, "hdrcharset=BINARY,xattrheader=LIBARCHIVE") !=
            ARCHIVE_OK ||
        archive_write_set_bytes_per_block(packer->tar, 0) != ARCHIVE_OK ||
        archive_write_open(packer->tar, packer, NULL, on_tar, NULL) != ARCHIVE_OK)
        g_error("cannot set up tar and zstd");
    return packer;
}

void packer_free(Packer *packer)
{
    if (!packer)
        return;
    packer->abandoned = true;
    archive_write_free(packer->tar);
    archive_entry_free(packer->entry);
    g_array_unref(packer->extents);
    ZSTD_freeCCtx(packer->zstd);
    g_free(packer);
}

bool packer_add_extent(Packer *packer, int64_t offset, int64_t size, Error *err)
{
    Extent extent = {offset, size};
    if (size > 0 && packer->extents->len >= ARCHIVE_EXTENTS)
        return error_set(err, ERROR_LIMIT, "a file has more than %d holes", ARCHIVE_EXTENTS);
    g_array_append_val(packer->extents, extent);
    return true;
}

bool packer_add(Packer *packer, const Member *member, Error *err)
{
    if (!member_admit(&packer->tally, member, err))
        return false;

    struct archive_entry *entry = archive_entry_clear(packer->entry);
    archive_entry_copy_pathname(entry, member->path);
    archive_entry_set_mode(entry, file_types[member->kind] | member_safe_mode(member->mode));
    archive_entry_set_mtime(entry, member->modified.tv_sec, member->modified.tv_nsec);
    archive_entry_set_size(entry, member->size);
    if (member->kind == MEMBER_SYMLINK)
        archive_entry_copy_symlink(entry, member->target);
    if (member->kind == MEMBER_HARD_LINK)
        archive_entry_copy_hardlink(entry, member->target);
    if (packer->extents->len > 0)
        archive_entry_xattr_add_entry(entry, ARCHIVE_PATH_ATTRIBUTE, member->path,
                                      strlen(member->path));
    for (guint i = 0; i < packer->extents->len; i++) {
        const Extent *extent = &g_array_index(packer->extents, Extent, i);
        archive_entry_sparse_add_entry(entry, extent->offset, extent->size);
    }
    g_array_set_size(packer->extents, 0);
    packer->position = 0;
    /* The map of holes goes out with the first write, and a file may be nothing but a hole. */
    return check(packer,
                 archive_write_header(packer->tar, entry) == ARCHIVE_OK &&
                     archive_write_data(packer->tar, "", 0) == 0,
                 err);
}

static bool write_exactly(Packer *packer, const void *data, size_t size, Error *err)
{
    packer->position += (int64_t)size;
    return check(packer, archive_write_data(packer->tar, data, size) == (la_ssize_t)size, err);
}

bool packer_write(Packer *packer, int64_t offset, const void *data, size_t size, Error *err)
{
    /* libarchive wants to be given each hole, though it does not read it. */
    static char zeros[16 * MIB];
    while (packer->position < offset)
        if (!write_exactly(packer, zeros, MIN(offset - packer->position, (int64_t)sizeof zeros),
                           err))
            return false;
    return write_exactly(packer, data, size, err);
}

bool packer_finish(Packer *packer, Error *err)
{
    return check(packer, archive_write_close(packer->tar) == ARCHIVE_OK, err) &&
           check(packer, compress(packer, NULL, 0, ZSTD_e_end), err);
}
