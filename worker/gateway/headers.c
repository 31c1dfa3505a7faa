#include "worker/gateway/headers.h"

#include <event2/util.h>

#include "proto/rules/route.h"
#include "worker/meter/meter.h"

enum {
    MOST_HEADERS = 200
};

/* A name that ends with "-" stands for all that start so. */

static const char *const of_one_hop[] = {
    "connection", "keep-alive", "proxy-",         "te", "trailer", "transfer-encoding",
    "upgrade",    "expect",     "content-length", NULL,
};

static const char *const never_sent[] = {
    /* Whose call it is. */
    "authorization", "api-key", "x-api-key", "x-goog-api-key", "x-goog-user-project",
    "openai-organization", "openai-project",
    /* Some servers let these overrule the host, the path or the method. */
    "host", "forwarded", "x-forwarded-", "x-host", "x-original-", "x-rewrite-url", "x-http-method",
    "x-http-method-override", "x-method-override",
    /* The masker has to see the reply as it is. */
    "accept-encoding", "accept-charset", NULL};

/* A secret could be fetched in pieces too small for the masker. */
static const char *const ranges[] = {"range", "if-range", "request-range", "accept-ranges", NULL};

static const char *const never_passed_back[] = {"content-encoding", "alt-svc", NULL};

/* These belong to the key's owner, who may not be the tenant. */
static const char *const of_the_account[] = {"set-cookie", "openai-organization", "openai-project",
                                             "anthropic-organization-id", NULL};

/* Servers that turn names into variables take "_" for "-". */
static bool matches(const char *name, const char *pattern)
{
    for (; *pattern; name++, pattern++)
        if ((*name == '_' ? '-' : g_ascii_tolower(*name)) != *pattern)
            return false;
    return !*name || pattern[-1] == '-';
}

static bool is_among(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (matches(name, *patterns))
            return true;
    return false;
}

static bool lists(const char *list, const char *name)
{
    for (size_t length; list && *list; list += length + strspn(list + length, ", \t")) {
        length = strcspn(list, ", \t");
        if (length == strlen(name) && g_ascii_strncasecmp(list, name, length) == 0)
            return true;
    }
    return false;
}

static bool may_cross(const Route *route, const char *connection, const char *name)
{
    return !is_among(name, of_one_hop) && !lists(connection, name) &&
           !(route->key_header && is_among(name, ranges));
}

static bool is_sent(const Route *route, const char *connection, const char *name)
{
    return may_cross(route, connection, name) && !is_among(name, never_sent) &&
           !(route->key_header && g_ascii_strcasecmp(name, route->key_header) == 0) &&
           (!route_is_metered(route->config) || meter_keeps_header(route->config, name));
}

static size_t count_headers(const HttpHeader *headers)
{
    size_t count = 0;
    while (headers[count].name)
        count++;
    return count;
}

HttpHeader *headers_copy(Arena *arena, const HttpHeader *headers)
{
    HttpHeader *copy = arena_array(arena, HttpHeader, count_headers(headers) + 1);
    for (size_t i = 0; headers[i].name; i++)
        copy[i] = (HttpHeader){arena_strdup(arena, headers[i].name),
                               arena_strdup(arena, headers[i].value)};
    return copy;
}

const HttpHeader *headers_with_date(Arena *arena, const HttpHeader *headers)
{
    if (http_header_find(headers, "Date"))
        return headers;
    char date[sizeof "Sat, 02 Jan 2027 17:00:00 GMT"];
    evutil_date_rfc1123(date, sizeof date, NULL);
    size_t count = count_headers(headers);
    HttpHeader *dated = arena_array(arena, HttpHeader, count + 2);
    memcpy(dated, headers, count * sizeof *dated);
    dated[count] = (HttpHeader){"Date", arena_strdup(arena, date)};
    return dated;
}

HttpHeader *headers_parse(Arena *arena, char *const *lines, size_t count)
{
    HttpHeader *headers = arena_array(arena, HttpHeader, count + 1);
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(lines[i], ":");
        const char *value = lines[i] + length + (lines[i][length] == ':');
        headers[i] = (HttpHeader){arena_copy(arena, lines[i], length),
                                  arena_strdup(arena, value + (*value == ' '))};
    }
    return headers;
}

bool headers_for_request(Arena *arena, const Route *route, const HttpHeader *given,
                         const char ***ret_lines, Error *err)
{
    size_t count = count_headers(given);
    if (count > MOST_HEADERS)
        return error_set(err, ERROR_INVALID, "a request may have at most %d headers", MOST_HEADERS);
    if (lists(http_header_find(given, "Upgrade"), "websocket"))
        return error_set(err, ERROR_INVALID,
                         "the gateway does not carry WebSockets; use the API over plain HTTP");

    const char *connection = http_header_find(given, "Connection");
    const char **line = *ret_lines = arena_array(arena, const char *, count + 1);
    for (; given->name; given++) {
        if (!http_is_token(given->name) || strpbrk(given->value, "\r\n"))
            return error_set(err, ERROR_INVALID, "a header of the request is malformed");
        if (*given->value && is_sent(route, connection, given->name))
            *line++ = arena_printf(arena, "%s: %s", given->name, given->value);
    }
    return true;
}

bool headers_pass_back(const Route *route, const HttpHeader *headers, const char *name)
{
    return may_cross(route, http_header_find(headers, "Connection"), name) &&
           !is_among(name, never_passed_back) &&
           !((route->key_header || route_is_metered(route->config)) &&
             is_among(name, of_the_account));
}
