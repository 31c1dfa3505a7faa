#include "proto/keys/uuid.h"

#include <sodium.h>
#include <string.h>

enum {
    TEXT_LENGTH = 36
};

static bool dash_before(size_t byte)
{
    return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

static Uuid with_version(Uuid uuid, int version)
{
    uuid.bytes[6] = (uint8_t)(version << 4 | (uuid.bytes[6] & 0x0f));
    uuid.bytes[8] = 0x80 | (uuid.bytes[8] & 0x3f);
    return uuid;
}

Uuid uuid_new(void)
{
    Uuid uuid;
    uint64_t time = GUINT64_TO_BE((uint64_t)(g_get_real_time() / 1000) << 16);
    memcpy(uuid.bytes, &time, 6);
    random_fill(uuid.bytes + 6, sizeof uuid.bytes - 6);
    return with_version(uuid, 7);
}

Uuid uuid_derive(const Key *key, const void *data, size_t size)
{
    Uuid uuid;
    crypto_generichash(uuid.bytes, sizeof uuid.bytes, data, size, key ? key->bytes : NULL,
                       key ? KEY_BYTES : 0);
    return with_version(uuid, 8);
}

int uuid_version(const Uuid *uuid)
{
    return uuid->bytes[6] >> 4;
}

bool uuid_is_nil(const Uuid *uuid)
{
    return uuid_equal(uuid, &(Uuid){0});
}

bool uuid_equal(const Uuid *a, const Uuid *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

bool uuid_from_text(const char *text, Uuid *ret_uuid, Error *err)
{
    const char *c = text;
    bool valid = strlen(text) == TEXT_LENGTH;
    for (size_t i = 0; valid && i < sizeof ret_uuid->bytes; i++, c += 2) {
        valid = !dash_before(i) || *c++ == '-';
        int high = g_ascii_xdigit_value(c[0]);
        int low = g_ascii_xdigit_value(c[1]);
        valid = valid && high >= 0 && low >= 0;
        ret_uuid->bytes[i] = (uint8_t)(high * 16 + low);
    }
    return valid || error_set(err, ERROR_INVALID, "\"%.60s\" is not an id, which is a UUID", text);
}

Uuid uuid_of(const char *text)
{
    Error ignored;
    Uuid uuid;
    return uuid_from_text(text, &uuid, &ignored) ? uuid : (Uuid){0};
}

ShortText uuid_format(const Uuid *uuid)
{
    static const char digits[] = "0123456789abcdef";
    ShortText result;
    char *c = result.text;
    for (size_t i = 0; i < sizeof uuid->bytes; i++) {
        if (dash_before(i))
            *c++ = '-';
        *c++ = digits[uuid->bytes[i] >> 4];
        *c++ = digits[uuid->bytes[i] & 0x0f];
    }
    *c = '\0';
    return result;
}

guint uuid_table_hash(const void *uuid)
{
    return bytes_table_hash(uuid, sizeof(Uuid));
}

gboolean uuid_table_equal(const void *a, const void *b)
{
    return uuid_equal(a, b);
}
