#include "worker/gateway/override.h"

#include "worker/gateway/escapes.h"

#define DISPOSITION "content-disposition"

/* PHP drops leading spaces from a name, reads a dot as "_", and ends it at a bracket or a NUL. */
static bool is_override(Bytes name, GString *scratch)
{
    if (name.len < strlen("_method"))
        return false;
    form_escapes.decode(name, g_string_truncate(scratch, 0));
    const char *text = scratch->str + strspn(scratch->str, " [");
    return (*text == '_' || *text == '.') &&
           g_ascii_strncasecmp(text + 1, "method", strlen("method")) == 0 &&
           strchr("[]", text[strlen("_method")]);
}

static size_t span_until(Bytes text, size_t at, const char *stops)
{
    size_t end = at;
    while (end < text.len && (!text.data[end] || !strchr(stops, text.data[end])))
        end++;
    return end - at;
}

static bool in_fields(Bytes text, GString *scratch)
{
    for (size_t at = 0; at < text.len; at += span_until(text, at, "&;") + 1)
        if (is_override((Bytes){span_until(text, at, "&;="), text.data + at}, scratch))
            return true;
    return false;
}

/* Parsers differ on quotes and parameters, so any word of that header counts. */
static bool in_parts(Bytes body, GString *scratch)
{
    bool is_disposition = false;
    for (size_t at = 0, length; at < body.len; at += length + 1) {
        const uint8_t *end = memchr(body.data + at, '\n', body.len - at);
        length = end ? (size_t)(end - body.data) - at : body.len - at;
        Bytes line = {length, body.data + at};
        if (*line.data != ' ' && *line.data != '\t')
            is_disposition =
                length > strlen(DISPOSITION) &&
                g_ascii_strncasecmp((char *)line.data, DISPOSITION, strlen(DISPOSITION)) == 0;
        for (size_t from = 0, size; is_disposition && from < length; from += size + 1) {
            size = span_until(line, from, "=;\"'\\ \t\r");
            if (is_override((Bytes){size, line.data + from}, scratch))
                return true;
        }
    }
    return false;
}

static bool in_body(const CallRequest *request, GString *scratch)
{
    bool has_type = false, has_fields = false, has_parts = false;
    for (const HttpHeader *header = request->headers; header->name; header++) {
        if (g_ascii_strcasecmp(header->name, "Content-Type") != 0 || !*header->value)
            continue;
        has_type = true;
        has_fields |= strcasestr(header->value, "urlencoded") != NULL;
        has_parts |= strcasestr(header->value, "multipart/") != NULL;
    }
    /* Rack takes a body for fields if it has no type, or claims parts and has no boundary. */
    return ((has_fields || has_parts || !has_type) && in_fields(request->body, scratch)) ||
           (has_parts && in_parts(request->body, scratch));
}

bool override_check(const CallRequest *request, Error *err)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    char *query = strchr(request->target, '?');
    if ((query && in_fields((Bytes){strlen(query + 1), (uint8_t *)query + 1}, scratch)) ||
        in_body(request, scratch))
        return error_set(err, ERROR_FORBIDDEN,
                         "a route does not carry a _method field, which would hide the method from "
                         "the policy; send the request with that method instead");
    return true;
}
