#include "common/archive/unpacker.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <zstd.h>

/* libarchive keeps a whole header in memory, with its map of holes however long that is. Over all
 * headers, an archive may hold what its members can account for. */
#define HEADER_BYTES (4 * MIB)
#define USUAL_HEADER_BYTES (3 * KIB)
#define DATA_BYTES_PER_MAP_BYTE 64

struct Unpacker {
    UnpackerSource *source;
    void *context;
    int64_t max_bytes;
    struct archive *tar;
    bool is_open;
    ZSTD_DCtx *zstd;
    ZSTD_inBuffer in;
    bool is_in_frame;
    MemberTally tally;
    int64_t expanded_bytes, data_bytes;
    int64_t expanded_before_step;
    int64_t position, size; /* of the latest file */
    bool has_data;
    GString *path;
    Error failure;
    char expanded[128 * KIB];
};

static bool check_expansion(const Unpacker *unpacker, Error *err)
{
    const MemberTally *tally = &unpacker->tally;
    int64_t accounted = unpacker->data_bytes + unpacker->data_bytes / DATA_BYTES_PER_MAP_BYTE +
                        tally->members * USUAL_HEADER_BYTES + 3 * tally->names_bytes;
    return unpacker->expanded_bytes <=
               MIN(accounted, unpacker->expanded_before_step) + HEADER_BYTES ||
           error_set(err, ERROR_LIMIT, "the archive expands to far more than its files hold");
}

/* Fills `expanded`, with nothing only at the end. */
static bool expand(Unpacker *unpacker, size_t *ret_size, Error *err)
{
    ZSTD_outBuffer out = {unpacker->expanded, sizeof unpacker->expanded};
    ZSTD_inBuffer *in = &unpacker->in;
    for (bool is_dry = false; out.pos == 0;) {
        if (in->pos == in->size && (is_dry || !unpacker->is_in_frame)) {
            Stretch part = {0};
            if (!unpacker->source(unpacker->context, &part, err))
                return false;
            if (part.size == 0 && (unpacker->is_in_frame || unpacker->expanded_bytes == 0))
                return error_set(err, ERROR_INVALID, "the archive is cut short");
            if (part.size == 0)
                break;
            *in = (ZSTD_inBuffer){part.data, part.size};
        }
        size_t result = ZSTD_decompressStream(unpacker->zstd, &out, in);
        if (ZSTD_isError(result))
            return error_set(err, ERROR_INVALID, "the archive cannot be decompressed: %s",
                             ZSTD_getErrorName(result));
        unpacker->is_in_frame = result != 0;
        is_dry = true;
    }
    *ret_size = out.pos;
    unpacker->expanded_bytes += (int64_t)out.pos;
    return check_expansion(unpacker, err);
}

static la_ssize_t on_tar_wants(struct archive *tar, void *context, const void **ret_data)
{
    (void)tar;
    Unpacker *unpacker = context;
    size_t size = 0;
    *ret_data = unpacker->expanded;
    return unpacker->failure.code == ERROR_NONE && expand(unpacker, &size, &unpacker->failure)
               ? (la_ssize_t)size
               : -1;
}

static bool explain(const Unpacker *unpacker, Error *err)
{
    if (unpacker->failure.code != ERROR_NONE) {
        *err = unpacker->failure;
        return false;
    }
    const char *cause = archive_error_string(unpacker->tar);
    return error_set(err, ERROR_INVALID, "the archive is damaged: %s", cause ? cause : "bad sizes");
}

Unpacker *unpacker_new(UnpackerSource *source, void *context, int64_t max_bytes)
{
    Unpacker *unpacker = g_new0(Unpacker, 1);
    unpacker->source = source;
    unpacker->context = context;
    unpacker->max_bytes = max_bytes;
    unpacker->path = g_string_new("");
    unpacker->tar = archive_read_new();
    unpacker->zstd = ZSTD_createDCtx();
    if (!unpacker->tar || !unpacker->zstd ||
        archive_read_support_format_tar(unpacker->tar) != ARCHIVE_OK ||
        ZSTD_isError(
            ZSTD_DCtx_setParameter(unpacker->zstd, ZSTD_d_windowLogMax, ARCHIVE_WINDOW_LOG)))
        g_error("cannot set up tar and zstd");
    return unpacker;
}

void unpacker_free(Unpacker *unpacker)
{
    if (!unpacker)
        return;
    archive_read_free(unpacker->tar);
    ZSTD_freeDCtx(unpacker->zstd);
    g_string_free(unpacker->path, true);
    g_free(unpacker);
}

bool unpacker_read(Unpacker *unpacker, Stretch *ret_data, Error *err)
{
    Stretch data = {0};
    unpacker->expanded_before_step = unpacker->expanded_bytes;
    while (unpacker->has_data && data.size == 0) {
        int result = archive_read_data_block(unpacker->tar, &data.data, &data.size, &data.offset);
        unpacker->has_data = result == ARCHIVE_OK;
        if (result != ARCHIVE_OK && result != ARCHIVE_EOF)
            return explain(unpacker, err);
    }
    *ret_data = data;
    if (data.size == 0)
        return true;
    if (data.offset < unpacker->position || data.offset > unpacker->size - (int64_t)data.size)
        return error_set(err, ERROR_INVALID, "a file's data is out of order, or past its end");
    unpacker->position = data.offset + (int64_t)data.size;
    unpacker->data_bytes += (int64_t)data.size;
    return unpacker->data_bytes <= unpacker->max_bytes ||
           error_set(err, ERROR_LIMIT, "the files hold more than %s",
                     size_format(unpacker->max_bytes).text);
}

static MemberKind kind_of(struct archive_entry *entry)
{
    if (archive_entry_hardlink(entry))
        return archive_entry_size(entry) == 0 ? MEMBER_HARD_LINK : MEMBER_NONE;
    unsigned type = archive_entry_filetype(entry);
    return type == AE_IFREG   ? MEMBER_FILE
           : type == AE_IFDIR ? MEMBER_FOLDER
           : type == AE_IFLNK ? MEMBER_SYMLINK
                              : MEMBER_NONE;
}

static void take_whole_path(struct archive_entry *entry, GString *path)
{
    const char *name;
    const void *value;
    size_t size;
    archive_entry_xattr_reset(entry);
    if (archive_entry_xattr_next(entry, &name, &value, &size) == ARCHIVE_OK && size > 0 &&
        g_str_equal(name, ARCHIVE_PATH_ATTRIBUTE))
        g_string_append_len(g_string_truncate(path, 0), value, (gssize)size);
}

static bool describe(Unpacker *unpacker, struct archive_entry *entry, Member *ret_member,
                     Error *err)
{
    MemberKind kind = kind_of(entry);
    const char *path = archive_entry_pathname(entry);
    const char *target = kind == MEMBER_HARD_LINK ? archive_entry_hardlink(entry)
                         : kind == MEMBER_SYMLINK ? archive_entry_symlink(entry)
                                                  : "";
    if (kind == MEMBER_NONE || !path || !target)
        return error_set(err, ERROR_INVALID, "an entry is not a file, a folder or a plain link");

    g_string_assign(unpacker->path, path);
    take_whole_path(entry, unpacker->path);
    if (kind == MEMBER_FOLDER && g_str_has_suffix(unpacker->path->str, "/"))
        g_string_truncate(unpacker->path, unpacker->path->len - 1);
    *ret_member = (Member){kind,
                           unpacker->path->str,
                           target,
                           member_safe_mode(archive_entry_perm(entry)),
                           {archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)},
                           kind == MEMBER_FILE ? archive_entry_size(entry) : 0};
    unpacker->has_data = kind == MEMBER_FILE;
    unpacker->position = 0;
    unpacker->size = ret_member->size;
    return member_admit(&unpacker->tally, ret_member, err);
}

/* The checksum comes last. */
static bool read_to_end(Unpacker *unpacker, Error *err)
{
    for (size_t size = 1; size > 0;)
        if (!expand(unpacker, &size, err))
            return false;
    return true;
}

bool unpacker_next(Unpacker *unpacker, Member *ret_member, Error *err)
{
    for (Stretch unread = {.size = 1}; unread.size > 0;)
        if (!unpacker_read(unpacker, &unread, err))
            return false;
    if (!unpacker->is_open &&
        archive_read_open(unpacker->tar, unpacker, NULL, on_tar_wants, NULL) != ARCHIVE_OK)
        return explain(unpacker, err);
    unpacker->is_open = true;

    struct archive_entry *entry;
    int result = archive_read_next_header(unpacker->tar, &entry);
    *ret_member = (Member){MEMBER_NONE};
    if (result == ARCHIVE_EOF && unpacker->failure.code == ERROR_NONE)
        return read_to_end(unpacker, err);
    return result == ARCHIVE_OK ? describe(unpacker, entry, ret_member, err)
                                : explain(unpacker, err);
}
