#include "worker/gateway/sluice.h"

#include "worker/gateway/headers.h"

enum {
    HELD_BYTES = 256 * KIB
};

struct Sluice {
    CallListener listener;
    Scanner *scanner;
    Arena *arena;
    unsigned status;
    const HttpHeader *headers;
    GByteArray *held; /* NULL once the head has been passed on */
};

static void open_up(Sluice *sluice)
{
    g_autoptr(GByteArray) held = g_steal_pointer(&sluice->held);
    if (!held)
        return;
    sluice->listener.head(sluice->listener.context, sluice->status, sluice->headers);
    if (held->len > 0)
        sluice->listener.data(sluice->listener.context, held->data, held->len);
}

static void on_scanned(void *context, const void *data, size_t size)
{
    Sluice *sluice = context;
    if (sluice->held && sluice->held->len + size > HELD_BYTES)
        open_up(sluice);
    if (sluice->held)
        g_byte_array_append(sluice->held, data, size);
    else
        sluice->listener.data(sluice->listener.context, data, size);
}

static bool is_stream(const HttpHeader *headers)
{
    const char *type = http_header_find(headers, "Content-Type") ?: "";
    return strcasestr(type, "event-stream") || strcasestr(type, "ndjson");
}

Sluice *sluice_new(Patterns *patterns, unsigned status, const HttpHeader *headers,
                   CallListener listener)
{
    Sluice *sluice = g_new(Sluice, 1);
    Arena *arena = arena_new();
    *sluice = (Sluice){listener,
                       scanner_new(patterns, PLACE(REPLIES), on_scanned, sluice),
                       arena,
                       status,
                       headers_copy(arena, headers),
                       g_byte_array_new()};
    if (is_stream(headers))
        open_up(sluice);
    return sluice;
}

void sluice_free(Sluice *sluice)
{
    if (!sluice)
        return;
    scanner_free(sluice->scanner);
    g_clear_pointer(&sluice->held, g_byte_array_unref);
    arena_free(sluice->arena);
    g_free(sluice);
}

bool sluice_write(Sluice *sluice, const void *data, size_t size, Error *err)
{
    return scanner_write(sluice->scanner, data, size, err);
}

bool sluice_finish(Sluice *sluice, bool whole, Error *err)
{
    if (whole && !scanner_finish(sluice->scanner, err))
        return false;
    open_up(sluice);
    return true;
}

bool sluice_has_masked(const Sluice *sluice)
{
    return scanner_mask_count(sluice->scanner) > 0;
}
