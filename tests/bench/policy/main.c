/*
 * Times decisions over policies whose rules all name one route, and differ in one way or another.
 * Prints one JSON line: the mean microseconds for each shape of policy, and the worst of them.
 */
#include <stdlib.h>

#include "common/base/flags.h"
#include "proto/rules/bounds.h"
#include "proto/rules/policy.h"

enum {
    DEEDS = 1024,
    GRID_SIDE = 32
};

/* In each text, # stands for a rule's number; $ and & for its row and its column in a grid. */
typedef struct {
    const char *path, *model, *user, *team;
} Texts;

static const struct {
    const char *name;
    Texts rule, deed;
} shapes[] = {
    {"paths", {"/repos/acme/service-#/**"}, {"/repos/acme/service-#/issues/17/comments"}},
    {"endings", {"/repos/*/*/action-#"}, {"/repos/acme/web/action-#"}},
    {"infixes", {"/**/*secret-#-*"}, {"/repos/acme/web/contents/a-secret-#-b.txt"}},
    {"escapes", {"/projects/acme%2Fservice-#/**"}, {"/projects/acme%2Fservice-#/files/a%20b.md"}},
    {"models", {.model = "model-#-*"}, {"/chat/completions", "model-#-mini"}},
    {"users", {"/repos/**", .user = "u_#"}, {"/repos/acme/web/issues", .user = "u_#"}},
    {"labels", {"/repos/**", .team = "team-#"}, {"/repos/acme/web/issues", .team = "team-#"}},
    {"grid", {"/repos/r$/**", .user = "u_&"}, {"/repos/r$/issues", .user = "u_&"}},
};

static char *numbered(Arena *arena, const char *format, int number)
{
    g_autoptr(GString) text = g_string_new(format);
    g_string_replace(text, "#", arena_printf(arena, "%d", number), 0);
    g_string_replace(text, "$", arena_printf(arena, "%d", number / GRID_SIDE), 0);
    g_string_replace(text, "&", arena_printf(arena, "%d", number % GRID_SIDE), 0);
    return arena_strdup(arena, text->str);
}

static Paddock__Rule *make_rule(Arena *arena, const Texts *texts, int number)
{
    Paddock__Rule *rule = message_new(arena, rule);
    rule->effect = EFFECT(PERMIT) + number % 3;
    rule->route = "github";
    message_append(arena, rule, methods, "POST");
    rule->path = numbered(arena, texts->path, number);
    rule->model = numbered(arena, texts->model, number);
    rule->user = numbered(arena, texts->user, number);
    if (texts->team) {
        message_append(arena, rule, labels, message_new(arena, rule__labels_entry));
        rule->labels[0]->key = "team";
        rule->labels[0]->value = numbered(arena, texts->team, number);
    }
    return rule;
}

static Deed make_deed(Arena *arena, const Texts *texts, int number)
{
    Paddock__JobSpec__LabelsEntry *label = message_new(arena, job_spec__labels_entry);
    label->key = "team";
    label->value = numbered(arena, texts->team ?: "search", number);
    return (Deed){
        .kind = PADDOCK__APPROVAL__KIND__CALL,
        .user = numbered(arena, texts->user ?: "u_17", number),
        .labels = arena_copy(arena, &label, sizeof label),
        .label_count = 1,
        .route = "github",
        .method = "POST",
        .path = numbered(arena, texts->path, number),
        .writes = true,
        .model = numbered(arena, texts->model, number),
        .host = "api.github.com",
    };
}

static bool measure(size_t shape, int count, int64_t decisions, double *ret_us, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Paddock__Rule **rules = arena_array(arena, Paddock__Rule *, count);
    for (int i = 0; i < count; i++)
        rules[i] = make_rule(arena, &shapes[shape].rule, i);
    if (!policy_check(rules, count, err))
        return false;
    g_autoptr(Policy) policy = policy_new(rules, count);

    /* Every other deed matches no rule. */
    Deed *deeds = arena_array(arena, Deed, DEEDS);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < DEEDS; i++)
        deeds[i] = make_deed(arena, &shapes[shape].deed,
                             g_rand_int_range(random, 0, count) + i % 2 * count);

    int64_t start_us = g_get_monotonic_time();
    for (int64_t i = 0; i < decisions; i++)
        if ((*policy_decide(policy, &deeds[i % DEEDS]).rule == 0) != i % 2)
            return error_set(err, ERROR_INTERNAL, "%s: a wrong decision", shapes[shape].name);
    *ret_us = (double)(g_get_monotonic_time() - start_us) / (double)decisions;
    return true;
}

static bool run(const Flags *flags, Error *err)
{
    int64_t rules = 0, decisions = 0;
    if (!count_parse(flags_get(flags, "rules", "1000"), 1, TENANT_RULES, &rules, err) ||
        !count_parse(flags_get(flags, "decisions", "100000"), 1, INT32_MAX, &decisions, err))
        return false;
    double worst_us = 0, mean_us = 0;
    g_autoptr(GString) figures = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        if (!measure(i, (int)rules, decisions, &mean_us, err))
            return false;
        g_string_append_printf(figures, ", \"%s_us\": %.2f", shapes[i].name, mean_us);
        worst_us = MAX(worst_us, mean_us);
    }
    printf("{\"peer\": \"paddock\", \"rules\": %d, \"worst_us\": %.2f%s}\n", (int)rules, worst_us,
           figures->str);
    return true;
}

int main(int argc, char **argv)
{
    const Usage usage = {"policy-bench [flags]",
                         "Times a decision over many rules.",
                         "policy-bench --rules 10000",
                         {(const Flag[]){{"rules", "N", "in each policy; 1000 by default"},
                                         {"decisions", "N", "over each; 100000 by default"},
                                         {NULL}}}};
    g_autoptr(Flags) flags = flags_parse_or_exit(&usage, argc, argv);
    Error err;
    if (run(flags, &err))
        return EXIT_SUCCESS;
    fprintf(stderr, "policy-bench: %s\n", err.message);
    return EXIT_FAILURE;
}
