#include "worker/gateway/screen.h"

#include "proto/rules/route.h"
#include "worker/gateway/escapes.h"

enum {
    LAYERS = 2,          /* a tool's arguments are JSON within JSON */
    MOST_PIECES = 50000, /* that are scanned one by one, while all else waits */
};

typedef struct {
    Patterns *patterns;
    const Escapes *escapes;
    Arena *scratch;
    size_t pieces;
} Screen;

static Bytes bytes_of(const GString *text)
{
    return (Bytes){text->len, (uint8_t *)text->str};
}

static bool are_equal(Bytes a, Bytes b)
{
    return a.len == b.len && (a.data == b.data || memcmp(a.data, b.data, a.len) == 0);
}

static bool scan(const Screen *screen, Bytes text, Bytes *ret_text, Error *err)
{
    return patterns_apply(screen->patterns, PLACE(REQUESTS), screen->scratch, text, ret_text, err);
}

/* Whether anything is to be masked once the escapes are taken away. */
static bool look_behind(const Screen *screen, Bytes text, bool *ret_matches, Error *err)
{
    g_autoptr(GString) outer = NULL;
    *ret_matches = false;
    for (int layer = 0; layer < LAYERS && screen->escapes->occurs_in(text); layer++) {
        GString *inner = g_string_sized_new(text.len);
        screen->escapes->decode(text, inner);
        if (outer)
            g_string_free(outer, true);
        outer = inner;
        text = bytes_of(inner);
        Bytes masked;
        if (!scan(screen, text, &masked, err))
            return false;
        *ret_matches |= !are_equal(text, masked);
    }
    return true;
}

static bool mask_pieces(Screen *screen, Bytes text, int layers, GString *masked, Error *err);

static bool mask_piece(Screen *screen, Bytes piece, int layers, GString *masked, Error *err)
{
    if (++screen->pieces > MOST_PIECES)
        return error_set(err, ERROR_FORBIDDEN,
                         "a deny pattern matches, and there are too many strings to mask it in");
    g_autoptr(GString) decoded = g_string_new(NULL);
    g_autoptr(GString) within = g_string_new(NULL);
    screen->escapes->decode(piece, decoded);
    Bytes result;
    if (!mask_pieces(screen, bytes_of(decoded), layers - 1, within, err) ||
        !scan(screen, bytes_of(within), &result, err))
        return false;
    if (are_equal(result, bytes_of(decoded)))
        g_string_append_len(masked, (char *)piece.data, (gssize)piece.len);
    else
        screen->escapes->encode(result, masked);
    return true;
}

/* Piece by piece, so that no mask takes half of an escape. */
static bool mask_pieces(Screen *screen, Bytes text, int layers, GString *masked, Error *err)
{
    const uint8_t *copied = text.data;
    const uint8_t *end = text.data + text.len;
    for (uint8_t *at = text.data; layers > 0 && at < end;) {
        Bytes piece = screen->escapes->first_piece((Bytes){end - at, at});
        if (!piece.data)
            break;
        at = piece.data + piece.len + (piece.data + piece.len < end);
        if (!screen->escapes->occurs_in(piece))
            continue;
        g_string_append_len(masked, (char *)copied, piece.data - copied);
        copied = piece.data + piece.len;
        if (!mask_piece(screen, piece, layers, masked, err))
            return false;
    }
    g_string_append_len(masked, (char *)copied, end - copied);
    return true;
}

/* The text stays where it is unless something was masked. */
static bool screen_text(Patterns *patterns, const Escapes *escapes, Arena *arena, Bytes *text,
                        Error *err)
{
    if (text->len == 0)
        return true;
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GString) pieces = g_string_new(NULL);
    Screen screen = {patterns, escapes, scratch};
    bool matches = false;
    Bytes result;
    if (!look_behind(&screen, *text, &matches, err) ||
        (matches && !mask_pieces(&screen, *text, LAYERS, pieces, err)) ||
        !scan(&screen, matches ? bytes_of(pieces) : *text, &result, err) ||
        (matches && !look_behind(&screen, result, &matches, err)))
        return false;
    if (matches)
        return error_set(err, ERROR_FORBIDDEN,
                         "a deny pattern matches across escapes, where it cannot be masked");
    if (!are_equal(result, *text))
        *text = (Bytes){result.len, arena_copy(arena, result.data, result.len)};
    return true;
}

static const Escapes *escapes_of(const CallRequest *request)
{
    Bytes body = request->body;
    size_t at = 0;
    while (at < body.len && g_ascii_isspace(body.data[at]))
        at++;
    if (at < body.len && (body.data[at] == '{' || body.data[at] == '[' || body.data[at] == '"'))
        return &json_escapes;
    const char *type = http_header_find(request->headers, "Content-Type") ?: "";
    return strcasestr(type, "urlencoded") ? &form_escapes : &json_escapes;
}

/* git compresses its own negotiation, and its packs are beyond any pattern as it is. */
static bool check_readable(const Route *route, const CallRequest *request, Error *err)
{
    const char *coding = http_header_find(request->headers, "Content-Encoding");
    return !coding || g_ascii_strcasecmp(coding, "identity") == 0 ||
           (route && route->config->api == API(GIT)) ||
           error_set(err, ERROR_FORBIDDEN,
                     "deny patterns cannot read a compressed body; send it without "
                     "Content-Encoding");
}

/* With a mask in it, a path would name something else. */
static bool check_path(Patterns *patterns, Arena *arena, char *path, Error *err)
{
    Bytes text = {strlen(path), (uint8_t *)path};
    return screen_text(patterns, &form_escapes, arena, &text, err) &&
           (text.data == (uint8_t *)path ||
            error_set(err, ERROR_FORBIDDEN,
                      "a deny pattern matches the path, where it cannot be masked"));
}

bool screen_request(Patterns *patterns, const Route *route, Arena *arena, CallRequest *request,
                    bool *ret_has_masked, Error *err)
{
    size_t path_length = strcspn(request->target, "?");
    const char *given = request->target + path_length + (request->target[path_length] == '?');
    char *path = arena_copy(arena, request->target, path_length);
    Bytes query = {strlen(given), (uint8_t *)given};
    Bytes body = request->body;
    bool path_is_clean = check_path(patterns, arena, path, err);
    if (!path_is_clean || !check_readable(route, request, err) ||
        !screen_text(patterns, &form_escapes, arena, &query, err) ||
        !screen_text(patterns, escapes_of(request), arena, &body, err)) {
        request->target = path_is_clean ? path : "";
        request->body = (Bytes){0};
        return false;
    }
    *ret_has_masked = query.data != (uint8_t *)given || body.data != request->body.data;
    if (query.data != (uint8_t *)given)
        request->target = arena_printf(arena, "%s?%s", path, (char *)query.data);
    request->body = body;
    return true;
}
