#include "broker/tenant/keyring.h"

#include <sodium.h>
#include <string.h>
#include <sys/stat.h>

#define KEY_FILE_PREFIX "paddock-master-key-1:"

typedef struct {
    Key curve_secret;
    Key signing_seed;
} OwnKeys;

/* No tenant's name holds a space. */
static const char own_place[] = "broker keys";

static Bytes place_of(const char *name)
{
    return (Bytes){strlen(name), (uint8_t *)name};
}

static bool read_key_file(const char *path, Key *ret_key, Error *err)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *text = NULL;
    struct stat status;
    if (!g_file_get_contents(path, &text, NULL, &failure))
        return error_set(err, ERROR_INVALID, "cannot read the master key (PADDOCK_KEY_FILE): %s",
                         failure->message);
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IRWXO))
        return error_set(err, ERROR_INVALID,
                         "every user may open the master key; run `chmod o= %s`", path);

    size_t size = 0;
    const char *hex = strstr(text, KEY_FILE_PREFIX);
    hex = hex ? hex + strlen(KEY_FILE_PREFIX) : "";
    if (sodium_hex2bin(ret_key->bytes, KEY_BYTES, hex, strlen(hex), " \t\r\n", &size, NULL) != 0 ||
        size != KEY_BYTES)
        return error_set(err, ERROR_INVALID, "%s is not a master key as `paddock init` writes it",
                         path);
    return true;
}

static bool write_key_file(const char *path, Error *err)
{
    Key key = key_random();
    char hex[KEY_BYTES * 2 + 1];
    sodium_bin2hex(hex, sizeof hex, key.bytes, KEY_BYTES);
    g_autofree char *text = g_strconcat(KEY_FILE_PREFIX, hex, "\n", NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GError) failure = NULL;
    if (g_mkdir_with_parents(folder, 0755) < 0)
        return error_errno(err, "cannot make %s for the master key (PADDOCK_KEY_FILE)", folder);
    if (!g_file_set_contents_full(path, text, -1,
                                  G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                  0600, &failure))
        return error_set(err, ERROR_INVALID, "cannot write the master key (PADDOCK_KEY_FILE): %s",
                         failure->message);
    return true;
}

static void derive(Keyring *keyring, const OwnKeys *own)
{
    keyring->curve = key_pair_from_secret(own->curve_secret);
    keyring->signer = audit_signer_from_seed(&own->signing_seed);
    crypto_kdf_derive_from_key(keyring->claims_key.bytes, KEY_BYTES, 1, "pdclaims",
                               own->signing_seed.bytes);
    crypto_kdf_derive_from_key(keyring->seal_key.bytes, KEY_BYTES, 2, "pdclaims",
                               own->signing_seed.bytes);
}

bool keyring_load(Db *db, const char *key_file, Keyring *ret_keyring, Error *err)
{
    g_auto(Statements) read = {0};
    statements_add(&read, QUERY_KEYRING_LOAD);
    if (!db_run(db, &read, err))
        return false;
    Row row = statements_rows(&read, QUERY_KEYRING_LOAD);
    if (!row_next(&row))
        return error_set(err, ERROR_NOT_FOUND, "the database has no keys yet; run `paddock init`");
    if (!read_key_file(key_file, &ret_keyring->master, err))
        return false;

    g_autoptr(Arena) arena = arena_new();
    Bytes plain;
    if (!key_decrypt(arena, &ret_keyring->master, place_of(own_place), take_bytes(&row), &plain) ||
        plain.len != sizeof(OwnKeys))
        return error_set(err, ERROR_INVALID, "%s is not the master key of this database", key_file);
    derive(ret_keyring, (const OwnKeys *)plain.data);
    return true;
}

bool keyring_create(const char *key_file, Statements *commit, Keyring *ret_keyring, Error *err)
{
    if ((!g_file_test(key_file, G_FILE_TEST_EXISTS) && !write_key_file(key_file, err)) ||
        !read_key_file(key_file, &ret_keyring->master, err))
        return false;

    g_autoptr(Arena) arena = arena_new();
    OwnKeys own = {key_random(), key_random()};
    Bytes wrapped = key_encrypt(arena, &ret_keyring->master, place_of(own_place),
                                (Bytes){sizeof own, (uint8_t *)&own});
    put_bytes(statements_add(commit, QUERY_KEYRING_INSERT), wrapped.data, wrapped.len);
    derive(ret_keyring, &own);
    return true;
}

Bytes keyring_wrap(const Keyring *keyring, Arena *arena, const char *tenant, const Key *key)
{
    return key_encrypt(arena, &keyring->master, place_of(tenant),
                       (Bytes){KEY_BYTES, (uint8_t *)key->bytes});
}

bool keyring_unwrap(const Keyring *keyring, const char *tenant, Bytes wrapped, Key *ret_key)
{
    g_autoptr(Arena) arena = arena_new();
    Bytes plain;
    return key_decrypt(arena, &keyring->master, place_of(tenant), wrapped, &plain) &&
           key_from_bytes(plain, ret_key);
}
