#include <criterion/criterion.h>

#include "common/archive/packer.h"
#include "common/archive/unpacker.h"
#include "common/base/arena.h"

TestSuite(archive, .timeout = 60);

typedef struct {
    const GByteArray *bytes;
    size_t at, part_size;
} Source;

static bool keep(void *context, const void *data, size_t size, Error *err)
{
    (void)err;
    g_byte_array_append(context, data, size);
    return true;
}

static bool give(void *context, Stretch *ret_part, Error *err)
{
    (void)err;
    Source *source = context;
    *ret_part = (Stretch){source->bytes->data + source->at,
                          MIN(source->part_size, source->bytes->len - source->at)};
    source->at += ret_part->size;
    return true;
}

static const Member members[] = {
    {MEMBER_FOLDER, "d\xff", "", 01555, {5, 0}},
    {MEMBER_FILE, "d\xff/holes", "", 06640, {1700000000, 123456789}, 1024 * GIB},
    {MEMBER_SYMLINK, "soft", "/\xfe/../x", 0777, {0, 1}},
    {MEMBER_HARD_LINK, "hard", "d\xff/holes", 0640, {7, 0}},
};

static const char described[] = "1 d\xff  1555 5.0 0\n"
                                "2 d\xff/holes  640 1700000000.123456789 1099511627776\n"
                                "8192:one\n1073741824:two\n"
                                "3 soft /\xfe/../x 777 0.1 0\n"
                                "4 hard d\xff/holes 640 7.0 0\n";

static GByteArray *pack(void)
{
    GByteArray *bytes = g_byte_array_new();
    g_autoptr(Packer) packer = packer_new(keep, bytes);
    Error err;
    cr_assert(
        packer_add(packer, &members[0], &err) && packer_add_extent(packer, 8192, 3, &err) &&
            packer_add_extent(packer, GIB, 3, &err) && packer_add(packer, &members[1], &err) &&
            packer_write(packer, 8192, "one", 3, &err) &&
            packer_write(packer, GIB, "two", 3, &err) && packer_add(packer, &members[2], &err) &&
            packer_add(packer, &members[3], &err) && packer_finish(packer, &err),
        "%s", err.message);
    return bytes;
}

static bool unpack(Source source, int64_t max_bytes, GString *out, Error *err)
{
    g_autoptr(Unpacker) unpacker = unpacker_new(give, &source, max_bytes);
    g_string_truncate(out, 0);
    for (Member member; unpacker_next(unpacker, &member, err);) {
        if (member.kind == MEMBER_NONE)
            return true;
        g_string_append_printf(out, "%d %s %s %o %ld.%ld %ld\n", member.kind, member.path,
                               member.target, member.mode, member.modified.tv_sec,
                               member.modified.tv_nsec, member.size);
        for (Stretch data = {.size = 1}; data.size > 0;) {
            if (!unpacker_read(unpacker, &data, err))
                return false;
            if (data.size > 0)
                g_string_append_printf(out, "%ld:%.*s\n", data.offset, (int)data.size,
                                       (const char *)data.data);
        }
    }
    return false;
}

Test(archive, members_come_back_without_setuid_however_the_archive_is_cut_up)
{
    g_autoptr(GByteArray) bytes = pack();
    g_autoptr(GString) out = g_string_new("");
    for (size_t part_size = 1; part_size < 2 * (size_t)bytes->len; part_size *= 3) {
        Error err;
        cr_assert(unpack((Source){bytes, 0, part_size}, 6, out, &err), "%s", err.message);
        cr_assert_str_eq(out->str, described);
    }
}

Test(archive, no_damage_goes_unnoticed)
{
    g_autoptr(GByteArray) bytes = pack();
    g_autoptr(GString) out = g_string_new("");
    Error err;
    for (guint i = 0; i < bytes->len; i++) {
        cr_assert_not(unpack((Source){&(GByteArray){bytes->data, i}, 0, 64}, MIB, out, &err));
        bytes->data[i] ^= 1 << i % 8;
        if (unpack((Source){bytes, 0, 64}, MIB, out, &err))
            cr_assert_str_eq(out->str, described);
        bytes->data[i] ^= 1 << i % 8;
    }
}

Test(archive, data_past_the_readers_bound_is_refused)
{
    g_autoptr(GByteArray) bytes = pack();
    g_autoptr(GString) out = g_string_new("");
    Error err;

    cr_assert_not(unpack((Source){bytes, 0, MIB}, 5, out, &err));
    cr_assert_str_eq(err.message, "the files hold more than 5B");
}

Test(archive, a_path_must_stay_within_the_archive)
{
    static const char *const refused[] = {"", "/a", "..", "a/../b", "a//b", "./a", "a/", "a/."};
    MemberTally tally = {0};
    Error err;
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        cr_expect_not(member_admit(&tally, &(Member){MEMBER_FILE, refused[i], ""}, &err));
        cr_expect_not(member_admit(&tally, &(Member){MEMBER_HARD_LINK, "a", refused[i]}, &err));
    }
    cr_expect(member_admit(&tally, &(Member){MEMBER_FILE, ".../..a/.b", ""}, &err));
}

Test(archive, the_most_holes_that_can_be_packed_can_be_unpacked)
{
    const int64_t stride = ARCHIVE_SPAN_BYTES / ARCHIVE_EXTENTS;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_autoptr(GString) out = g_string_new("");
    g_autoptr(Packer) packer = packer_new(keep, bytes);
    Error err;
    bool packed = true;
    for (int64_t i = 0; i < ARCHIVE_EXTENTS; i++)
        packed &= packer_add_extent(packer, i * stride, 1, &err);
    cr_assert_not(packer_add_extent(packer, ARCHIVE_SPAN_BYTES - 1, 1, &err));
    packed &= packer_add(packer, &(Member){MEMBER_FILE, "f", "", .size = ARCHIVE_SPAN_BYTES}, &err);
    for (int64_t i = 0; i < ARCHIVE_EXTENTS; i++)
        packed &= packer_write(packer, i * stride, "x", 1, &err);

    cr_assert(packed && packer_finish(packer, &err), "%s", err.message);
    cr_assert(unpack((Source){bytes, 0, MIB}, MIB, out, &err), "%s", err.message);
}

/* Of any bytes, and often near the lengths at which tar's own fields are full. */
static char *random_path(Arena *arena, GRand *dice)
{
    int length = g_rand_int_range(dice, 1, g_rand_boolean(dice) ? 270 : ARCHIVE_PATH_BYTES);
    int last_byte = g_rand_boolean(dice) ? 127 : 256;
    char *path = arena_alloc(arena, length + 1);
    for (int i = 0; i < length; i++) {
        bool is_edge = i == 0 || i == length - 1 || path[i - 1] == '/';
        do
            path[i] = (char)g_rand_int_range(dice, 1, last_byte);
        while (is_edge && (path[i] == '/' || path[i] == '.'));
    }
    return path;
}

Test(archive, whatever_is_packed_is_unpacked_the_same)
{
    static const struct timespec times[] = {
        {0, 0},        {0, 999999999}, {-1, 0},          {-5, 250},      {1L << 33, 1},
        {1L << 40, 0}, {1L << 62, 0},  {-(1L << 62), 0}, {INT64_MAX, 0}, {-INT64_MAX, 0}};
    static const int64_t sizes[] = {0, 1, 4096, 9 * GIB};
    g_autoptr(GRand) dice = g_rand_new_with_seed(6);
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_autoptr(Packer) packer = packer_new(keep, bytes);
    Member *made = arena_array(arena, Member, 2000);
    Error err;
    for (Member *member = made; member < made + 2000; member++) {
        MemberKind kind = g_rand_int_range(dice, MEMBER_FOLDER, MEMBER_HARD_LINK + 1);
        *member = (Member){
            kind,
            random_path(arena, dice),
            kind >= MEMBER_SYMLINK ? random_path(arena, dice) : "",
            g_rand_int_range(dice, 0, 02000),
            times[g_rand_int_range(dice, 0, G_N_ELEMENTS(times))],
            kind == MEMBER_FILE ? sizes[g_rand_int_range(dice, 0, G_N_ELEMENTS(sizes))] : 0};
        cr_assert((member->size == 0 || packer_add_extent(packer, member->size, 0, &err)) &&
                      packer_add(packer, member, &err),
                  "%s", err.message);
    }
    cr_assert(packer_finish(packer, &err));

    g_autoptr(Unpacker) unpacker = unpacker_new(give, &(Source){bytes, 0, MIB}, 0);
    for (Member *member = made, got; member < made + 2000; member++) {
        cr_assert(unpacker_next(unpacker, &got, &err), "%s", err.message);
        cr_assert(got.kind == member->kind && got.mode == member->mode && got.size == member->size);
        cr_assert(g_str_equal(got.path, member->path) && g_str_equal(got.target, member->target));
        cr_assert(got.modified.tv_sec == member->modified.tv_sec &&
                      got.modified.tv_nsec == member->modified.tv_nsec,
                  "%ld", member->modified.tv_sec);
    }
}
