#include "tests/unit/policy_rig.h"

#include <criterion/criterion.h>

#include "proto/mapping/mapping.h"

Paddock__Settings *settings_from(Arena *arena, const char *fields)
{
    Error err;
    Paddock__Settings *settings = NULL;
    g_autoptr(json_object) tree = json_tokener_parse(arena_printf(arena, "{%s}", fields));
    cr_assert_not_null(tree, "%s", fields);
    cr_assert(mapping_from_json(arena, &paddock__settings__descriptor, tree, &settings, &err), "%s",
              err.message);
    return settings;
}

Policy *policy_from(const char *rules)
{
    Error err;
    g_autoptr(Arena) arena = arena_new();
    Paddock__Settings *settings = settings_from(arena, arena_printf(arena, "'rules': [%s]", rules));
    cr_assert(policy_check(settings->rules, settings->n_rules, &err), "%s", err.message);
    return policy_new(settings->rules, settings->n_rules);
}

Deed call_deed(const char *method, const char *path)
{
    bool reads = g_ascii_strcasecmp(method, "GET") == 0 || g_ascii_strcasecmp(method, "HEAD") == 0;
    return (Deed){DEED(CALL),   .route = "github", .method = method,
                  .path = path, .writes = !reads,  .host = "api.github.com"};
}

const char *ruling_text(Arena *arena, const Policy *policy, const Deed *deed)
{
    Ruling ruling = policy_decide(policy, deed);
    return arena_printf(arena, "%s %s%s%s",
                        message_enum_name(&paddock__rule__effect__descriptor, ruling.effect).text,
                        message_enum_name(&paddock__rule__risk__descriptor, ruling.risk).text,
                        *ruling.rule ? ": " : "", ruling.rule);
}
