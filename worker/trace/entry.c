#include "worker/trace/entry.h"

#include "proto/rules/bounds.h"
#include "worker/trace/digest.h"

enum {
    REQUEST_HEADERS_BYTES = 16 * KIB,
    REPLY_HEADERS_BYTES = 128 * KIB,
    LINE_OVERHEAD_BYTES = 4,
    TRACED_TARGET_BYTES = 16 * KIB,
    DATA_BYTES = 64 * KIB,
};

static const char *const credentials[] = {"authorization", "proxy-authorization", "cookie",
                                          "api-key",       "x-api-key",           "x-goog-api-key"};

static bool is_credential(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(credentials); i++)
        if (g_ascii_strcasecmp(name, credentials[i]) == 0)
            return true;
    return false;
}

static char *as_utf8(Arena *arena, const char *text, size_t most_bytes)
{
    size_t length = strlen(text);
    if (length <= most_bytes && g_utf8_validate_len(text, length, NULL))
        return (char *)text;
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)MIN(length, most_bytes));
    return arena_strdup(arena, valid);
}

static char *join_header(Arena *arena, const char *name, const char *value)
{
    char *line = arena_alloc(arena, strlen(name) + strlen(value) + sizeof ": ");
    g_stpcpy(g_stpcpy(g_stpcpy(line, name), ": "), value);
    return line;
}

static bool take_room(size_t *room, const char *line)
{
    size_t size = strlen(line) + LINE_OVERHEAD_BYTES;
    if (size > *room)
        return false;
    *room -= size;
    return true;
}

static void describe_headers(Arena *arena, const HttpHeader *headers, const MaskSet *masks,
                             TracedRequest *traced)
{
    size_t room = REQUEST_HEADERS_BYTES;
    for (; headers->name; headers++) {
        if (is_credential(headers->name))
            continue;
        char *line = mask_text(masks, arena, join_header(arena, headers->name, headers->value));
        line = as_utf8(arena, line, SIZE_MAX);
        if (take_room(&room, line))
            message_append(arena, traced, headers, line);
    }
}

TracedRequest *entry_describe(Arena *arena, const CallRequest *request, const MaskSet *masks,
                              bool holds_secrets)
{
    TracedRequest *traced = message_new(arena, trace_event__request);
    char *target = mask_text(masks, arena, request->target);
    traced->route = as_utf8(arena, mask_text(masks, arena, request->route), NAME_BYTES);
    traced->method = as_utf8(arena, mask_text(masks, arena, request->method), NAME_BYTES);
    traced->target = as_utf8(arena, target, TRACED_TARGET_BYTES);
    describe_headers(arena, request->headers, masks, traced);

    /* Masking is the dearest step, so only the part that is kept is masked where that will do. */
    Bytes body = request->body;
    bool masks_all = holds_secrets || body.len <= TRACE_REQUEST_BYTES;
    g_autoptr(GString) masked = g_string_new(NULL);
    mask_append(masks, body.data, masks_all ? body.len : TRACE_REQUEST_BYTES, masks_all, masked);
    if (masks_all)
        body = (Bytes){masked->len, (uint8_t *)masked->str};
    traced->size = (int64_t)body.len;
    traced->body.len = MIN(masked->len, TRACE_REQUEST_BYTES);
    traced->body.data = arena_copy(arena, masked->str, traced->body.len);
    traced->digest = arena_strdup(arena, digest_request(traced, target, body).text);
    return traced;
}

static void add(Entry *entry, Paddock__TraceEvent event)
{
    event.base.descriptor = &paddock__trace_event__descriptor;
    event.exchange = entry->number;
    recorder_add(entry->recorder, &event);
}

void entry_request(Entry *entry, const TracedRequest *request)
{
    TracedRequest named = *request;
    named.model = (char *)entry->model;
    named.tool = (char *)entry->tool;
    named.body.len = recorder_allow(entry->recorder, named.body.len);
    add(entry, (Paddock__TraceEvent){.request = &named});
}

void entry_decision(Entry *entry, const Paddock__Decision *decision)
{
    if (decision)
        add(entry, (Paddock__TraceEvent){.decision = (Paddock__Decision *)decision});
}

/* A cookie's name stays, for a replayed job that looks for it. */
static const char *shown_value(Arena *arena, const HttpHeader *header)
{
    if (g_ascii_strcasecmp(header->name, "set-cookie") != 0)
        return header->value;
    return arena_printf(arena, "%.*s=" MASK_TEXT, (int)strcspn(header->value, "=;"), header->value);
}

void entry_head(Entry *entry, unsigned status, const HttpHeader *headers)
{
    g_autoptr(Arena) arena = arena_new();
    Paddock__TraceEvent__Head *head = message_new(arena, trace_event__head);
    head->status = status;
    size_t room = REPLY_HEADERS_BYTES;
    for (; headers->name; headers++) {
        char *line = join_header(arena, headers->name, shown_value(arena, headers));
        line = as_utf8(arena, line, SIZE_MAX);
        if (take_room(&room, line))
            message_append(arena, head, headers, line);
        else
            entry->truncated = true;
    }
    add(entry, (Paddock__TraceEvent){.head = head});
}

void entry_data(Entry *entry, const void *data, size_t size)
{
    size_t kept = CLAMP(TRACE_REPLY_BYTES - entry->size, 0, (int64_t)size);
    kept = recorder_allow(entry->recorder, kept);
    entry->size += (int64_t)size;
    entry->truncated |= kept < size;
    for (size_t done = 0; done < kept; done += DATA_BYTES)
        add(entry,
            (Paddock__TraceEvent){.data = {MIN(kept - done, DATA_BYTES), (uint8_t *)data + done}});
}

void entry_end(Entry *entry, const char *failure)
{
    g_autofree char *valid = failure ? g_utf8_make_valid(failure, -1) : NULL;
    Paddock__TraceEvent__End end = PADDOCK__TRACE_EVENT__END__INIT;
    end.size = entry->size;
    end.truncated = entry->truncated;
    end.failure = valid;
    end.dry_run = entry->dry_run;
    end.call = entry->call;
    add(entry, (Paddock__TraceEvent){.end = &end});
}
