#include "worker/gateway/deny.h"

static void clear(void *deny)
{
    g_bytes_unref(((Deny *)deny)->source);
    patterns_unref(((Deny *)deny)->patterns);
}

void deny_unref(Deny *deny)
{
    if (deny)
        g_rc_box_release_full(deny, clear);
}

static bool has_source(const Deny *deny, GBytes *source)
{
    return deny && g_bytes_equal(deny->source, source);
}

bool deny_update(Deny **deny, Deny **latest, const Paddock__DenyPatterns *given, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Bytes packed = message_pack(arena, &given->base);
    g_autoptr(GBytes) source = g_bytes_new(packed.data, packed.len);
    if (has_source(*deny, source))
        return true;
    if (!has_source(*latest, source)) {
        Patterns *patterns;
        if (!patterns_new(given->patterns, given->n_patterns, &patterns, err))
            return false;
        deny_unref(*latest);
        *latest = g_rc_box_new(Deny);
        **latest = (Deny){g_steal_pointer(&source), patterns};
    }
    deny_unref(*deny);
    *deny = g_rc_box_acquire(*latest);
    return true;
}
