/* An attempt's routes, as of one bundle of secrets. The secrets are in guarded memory. */
#pragma once

#include "proto/messages/message.h"
#include "worker/mask/masker.h"

typedef struct {
    const char *name;
    Paddock__Route *config;
    const char *key_header; /* the name of the header that takes the secret; NULL without one */
    const char *key_line;   /* all of that header; NULL if the secret cannot stand in one */
} Route;

/* Counted, so that a call can keep the ones that it was sent with. */
typedef struct {
    Route *items;
    size_t count;
    int64_t expires_at_us; /* since 1970 */
    Arena *arena;
    char *guarded;
} Routes;

/* Copies what it needs, and adds the secrets to `masks`. */
Routes *routes_new(const Paddock__SecretBundle *bundle, MaskSet *masks);
Routes *routes_ref(Routes *routes);
void routes_unref(Routes *routes);

/* `routes` may be NULL. */
const Route *routes_find(const Routes *routes, const char *name);

/* One with only a name. */
const Route *routes_imagine(Arena *arena, const char *name);
