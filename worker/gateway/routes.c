#include "worker/gateway/routes.h"

#include <sodium.h>

#include "proto/rules/route.h"
#include "worker/mask/guarded.h"
#include "worker/mask/spellings.h"

#define BASIC "Authorization: Basic "
#define GIT_USER "x-access-token:"

typedef Paddock__SecretBundle__Destination Destination;

/* Enough for its header, in either form. */
static size_t room_for(const Destination *destination)
{
    const char *header = destination->route->header;
    size_t places = 1;
    for (const char *at = header; (at = strstr(at, SECRET_PLACE)); at++)
        places++;
    return strlen(header) + 2 * sizeof(BASIC GIT_USER) + (places + 2) * destination->secret.len;
}

static void write_header(char *line, const char *header, const char *secret)
{
    for (const char *place; (place = strstr(header, SECRET_PLACE));) {
        line = g_stpcpy(mempcpy(line, header, place - header), secret);
        header = place + strlen(SECRET_PLACE);
    }
    g_stpcpy(line, header);
}

static void write_basic(char *line, size_t room, const char *secret, char *scratch)
{
    char *end = g_stpcpy(g_stpcpy(scratch, strchr(secret, ':') ? "" : GIT_USER), secret);
    sodium_bin2base64(g_stpcpy(line, BASIC), room - strlen(BASIC), (uint8_t *)scratch,
                      end - scratch, sodium_base64_VARIANT_ORIGINAL);
}

static void add_secret(Routes *routes, Route *route, const Destination *destination, char *line,
                       MaskSet *masks)
{
    size_t room = room_for(destination);
    char *scratch = guarded_alloc(2 * room);
    char *secret =
        g_strstrip(memcpy(scratch + room, destination->secret.data, destination->secret.len));
    const char *header = route->config->header;
    if (*header)
        write_header(line, header, secret);
    else
        write_basic(line, room, secret, scratch);
    route->key_header = arena_copy(routes->arena, line, strcspn(line, ":"));
    route->key_line = http_has_controls(line) ? NULL : line;

    spellings_add(masks, secret);
    if (!*header && strchr(secret, ':'))
        mask_set_add(masks, strchr(secret, ':') + 1);
    guarded_free(scratch);
}

Routes *routes_new(const Paddock__SecretBundle *bundle, MaskSet *masks)
{
    size_t room = 0;
    for (size_t i = 0; i < bundle->n_routes; i++)
        room += room_for(bundle->routes[i]);

    Routes *routes = g_rc_box_new(Routes);
    Arena *arena = arena_new();
    *routes = (Routes){arena_array(arena, Route, bundle->n_routes), bundle->n_routes,
                       bundle->expires_at_us, arena, guarded_alloc(room)};
    char *line = routes->guarded;
    for (size_t i = 0; i < bundle->n_routes; i++) {
        const Destination *destination = bundle->routes[i];
        routes->items[i] = (Route){arena_strdup(arena, destination->name),
                                   message_copy(arena, &destination->route->base)};
        if (destination->secret.len > 0)
            add_secret(routes, &routes->items[i], destination, line, masks);
        line += room_for(destination);
    }
    return routes;
}

Routes *routes_ref(Routes *routes)
{
    return g_rc_box_acquire(routes);
}

static void clear(void *routes)
{
    guarded_free(((Routes *)routes)->guarded);
    arena_free(((Routes *)routes)->arena);
}

void routes_unref(Routes *routes)
{
    if (routes)
        g_rc_box_release_full(routes, clear);
}

const Route *routes_find(const Routes *routes, const char *name)
{
    for (size_t i = 0; routes && i < routes->count; i++)
        if (g_str_equal(routes->items[i].name, name))
            return &routes->items[i];
    return NULL;
}

const Route *routes_imagine(Arena *arena, const char *name)
{
    Route route = {arena_strdup(arena, name), message_new(arena, route)};
    return arena_copy(arena, &route, sizeof route);
}
