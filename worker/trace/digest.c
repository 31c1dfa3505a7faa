#include "worker/trace/digest.h"

#define CONTENT_TYPE "content-type: "
#define BOUNDARY "boundary="

enum {
    DIGEST_BYTES = crypto_generichash_BYTES_MIN,
    MOST_BOUNDARIES = 10000
};

/* Most others hold a date, a counter or a random id. */
static const char *const compared_headers[] = {
    "accept: ", "anthropic-beta: ", "git-protocol: ", "if-match: ", "range: "};

void digest_start(Digest *digest)
{
    crypto_generichash_init(digest, NULL, 0, DIGEST_BYTES);
}

void digest_add(Digest *digest, const void *data, size_t size)
{
    if (size > 0)
        crypto_generichash_update(digest, data, size);
}

ShortText digest_finish(Digest *digest)
{
    uint8_t bytes[DIGEST_BYTES];
    ShortText hex;
    G_STATIC_ASSERT(sizeof hex.text > 2 * sizeof bytes);
    crypto_generichash_final(digest, bytes, sizeof bytes);
    sodium_bin2hex(hex.text, sizeof hex.text, bytes, sizeof bytes);
    return hex;
}

static void add_field(Digest *digest, const char *text, size_t length)
{
    digest_add(digest, text, length);
    digest_add(digest, "", 1);
}

static const char *find_value(const Paddock__TraceEvent__Request *request, const char *start)
{
    size_t length = strlen(start);
    for (size_t i = 0; i < request->n_headers; i++)
        if (g_ascii_strncasecmp(request->headers[i], start, length) == 0)
            return request->headers[i] + length;
    return "";
}

static void add_body(Digest *digest, const char *type, Bytes body)
{
    const char *boundary = strcasestr(type, BOUNDARY);
    size_t length = 0;
    if (boundary) {
        boundary += strlen(BOUNDARY);
        boundary += *boundary == '"';
        length = strcspn(boundary, "\";");
    }
    const uint8_t *at;
    int found = 0;
    while (found++ < MOST_BOUNDARIES && length > 0 && body.len > 0 &&
           (at = memmem(body.data, body.len, boundary, length))) {
        size_t before = at - body.data;
        add_field(digest, (char *)body.data, before);
        body = (Bytes){body.len - before - length, body.data + before + length};
    }
    digest_add(digest, body.data, body.len);
}

ShortText digest_request(const Paddock__TraceEvent__Request *request, const char *target,
                         Bytes body)
{
    Digest digest;
    digest_start(&digest);
    add_field(&digest, request->route, strlen(request->route));
    add_field(&digest, request->method, strlen(request->method));
    add_field(&digest, target, strlen(target));
    for (size_t i = 0; i < G_N_ELEMENTS(compared_headers); i++) {
        const char *value = find_value(request, compared_headers[i]);
        add_field(&digest, value, strlen(value));
    }
    const char *type = find_value(request, CONTENT_TYPE);
    add_field(&digest, type, strcspn(type, ";"));
    add_body(&digest, type, body);
    return digest_finish(&digest);
}
