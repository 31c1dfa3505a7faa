/* Random policies against a plain evaluator, and against themselves in another order. */
#include <criterion/criterion.h>
#include <fnmatch.h>

#include "tests/unit/policy_rig.h"

TestSuite(policy_property, .timeout = 120);

/* Few letters, so that rules often match, and often only just fail to. */
static const char *const words[] = {"a", "b", "ab", "Ab", "aba", "abab", "babba", "abbabab"};
static const char *const globs[] = {"*", "a*", "*b", "*bab*", "ab*ab", "*a*b*a*", "A*", "abba*"};
static const char *const methods[] = {"GET", "HEAD", "POST", "PUT", "DELETE"};

static bool one_in(GRand *random, int count)
{
    return g_rand_int_range(random, 0, count) == 0;
}

static char *some_name(GRand *random, bool wild)
{
    return (char *)(wild && one_in(random, 3) ? PICK(random, globs) : PICK(random, words));
}

static char *some_path(Arena *arena, GRand *random, bool wild)
{
    char *path = "";
    for (int count = g_rand_int_range(random, 1, 5); count > 0; count--)
        path = arena_printf(arena, "%s/%s", path,
                            wild && one_in(random, 3) ? "**" : some_name(random, wild));
    return path;
}

static Paddock__JobSpec__LabelsEntry *some_label(Arena *arena, GRand *random, char *key)
{
    Paddock__JobSpec__LabelsEntry *label = message_new(arena, job_spec__labels_entry);
    label->key = key;
    label->value = some_name(random, false);
    return label;
}

static Paddock__Rule *some_rule(Arena *arena, GRand *random)
{
    static const Effect effects[] = {EFFECT(NO_EFFECT), EFFECT(FORBID), EFFECT(APPROVE),
                                     EFFECT(PERMIT),    EFFECT(PERMIT), EFFECT(PERMIT)};
    Paddock__Rule *rule = message_new(arena, rule);
    rule->effect = PICK(random, effects);
    rule->risk = !rule->effect || one_in(random, 12) ? RISK(DESTRUCTIVE) : RISK(NO_RISK);
    char **names[] = {&rule->route, &rule->model, &rule->host, &rule->tool, &rule->user};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (one_in(random, 4))
            *names[i] = some_name(random, true);
    if (one_in(random, 2))
        rule->path = some_path(arena, random, true);
    while (one_in(random, 4))
        message_append(arena, rule, methods, (char *)PICK(random, methods));
    while (one_in(random, 5)) {
        Paddock__Rule__LabelsEntry *label = message_new(arena, rule__labels_entry);
        label->key = one_in(random, 2) ? "team" : "env";
        label->value = some_name(random, true);
        message_append(arena, rule, labels, label);
    }
    Error err;
    return policy_check(&rule, 1, &err) ? rule : some_rule(arena, random);
}

static Deed some_deed(Arena *arena, GRand *random)
{
    Deed deed = call_deed(PICK(random, methods), some_path(arena, random, false));
    deed.route = some_name(random, false);
    deed.host = some_name(random, false);
    deed.model = one_in(random, 2) ? some_name(random, false) : NULL;
    Deed others[] = {
        {DEED(JOB)}, {DEED(TOOL), .tool = deed.route}, {DEED(HOST), .host = deed.host}};
    if (one_in(random, 3))
        deed = PICK(random, others);
    deed.user = one_in(random, 4) ? "" : some_name(random, false);
    void *labels[] = {some_label(arena, random, "env"), some_label(arena, random, "team")};
    deed.labels = arena_copy(arena, labels, sizeof labels);
    deed.label_count = g_rand_int_range(random, 0, 3);
    return deed;
}

static bool plain_name(const char *pattern, const char *name, int flags)
{
    return !*pattern || (name && *name && fnmatch(pattern, name, flags) == 0);
}

static bool plain_segments(char **pattern, char **path, int flags)
{
    if (!*pattern)
        return !*path;
    if (g_str_equal(*pattern, "**"))
        return plain_segments(pattern + 1, path, flags) ||
               (*path && plain_segments(pattern, path + 1, flags));
    return *path && fnmatch(*pattern, *path, flags) == 0 &&
           plain_segments(pattern + 1, path + 1, flags);
}

static bool plain_kind(const Paddock__Rule *rule, const Deed *deed)
{
    bool is_call = deed->kind == DEED(CALL), is_tool = deed->kind == DEED(TOOL);
    if (*rule->route || *rule->path || *rule->model || rule->n_methods > 0)
        return is_call;
    if (*rule->tool || *rule->host || rule->effect == EFFECT(FORBID))
        return true;
    return rule->effect == EFFECT(APPROVE) ? deed->kind == DEED(JOB) : is_call || is_tool;
}

static bool plain_match(const Paddock__Rule *rule, const Deed *deed)
{
    int flags = rule->effect == EFFECT(PERMIT) && !rule->risk ? 0 : FNM_CASEFOLD;
    if (!plain_kind(rule, deed))
        return false;
    bool has_method = rule->n_methods == 0;
    for (size_t i = 0; i < rule->n_methods; i++)
        has_method |=
            g_str_equal(rule->methods[i], deed->method) ||
            (flags && g_str_equal(rule->methods[i], "GET") && g_str_equal(deed->method, "HEAD"));
    size_t labels = 0;
    for (size_t i = 0; i < rule->n_labels; i++)
        for (size_t k = 0; k < deed->label_count; k++)
            labels += g_str_equal(rule->labels[i]->key, deed->labels[k]->key) &&
                      plain_name(rule->labels[i]->value, deed->labels[k]->value, flags);
    g_auto(GStrv) pattern = g_strsplit(rule->path, "/", -1);
    g_auto(GStrv) path = g_strsplit(deed->path ?: "", "/", -1);
    return has_method && labels == rule->n_labels && plain_name(rule->route, deed->route, flags) &&
           plain_name(rule->model, deed->model, flags) &&
           plain_name(rule->tool, deed->tool, flags) && plain_name(rule->user, deed->user, flags) &&
           plain_name(rule->host, deed->host, FNM_CASEFOLD) &&
           (!*rule->path || plain_segments(pattern, path, flags));
}

/* The rules are in the order of their names. */
static Ruling plain_decide(Paddock__Rule **rules, int count, const Deed *deed)
{
    const char *first[EFFECT(FORBID) + 1] = {0}, *marking = NULL;
    for (int i = count - 1; i >= 0; i--) {
        if (!plain_match(rules[i], deed))
            continue;
        first[rules[i]->effect] = rules[i]->name;
        marking = rules[i]->risk ? rules[i]->name : marking;
    }
    Risk risk = deed->writes || deed->tool ? RISK(WRITE) : RISK(READ);
    if (marking || g_strcmp0(deed->method, "DELETE") == 0)
        risk = RISK(DESTRUCTIVE);
    if (first[EFFECT(FORBID)])
        return (Ruling){EFFECT(FORBID), risk, first[EFFECT(FORBID)]};
    if (first[EFFECT(APPROVE)])
        return (Ruling){EFFECT(APPROVE), risk, first[EFFECT(APPROVE)]};
    if (risk == RISK(DESTRUCTIVE))
        return (Ruling){EFFECT(APPROVE), risk, marking ?: ""};
    if (risk == RISK(WRITE) && !first[EFFECT(PERMIT)])
        return (Ruling){EFFECT(FORBID), risk, ""};
    return (Ruling){EFFECT(PERMIT), risk, risk == RISK(WRITE) ? first[EFFECT(PERMIT)] : ""};
}

static bool same_ruling(Ruling a, Ruling b)
{
    return a.effect == b.effect && a.risk == b.risk && g_str_equal(a.rule, b.rule);
}

static void shuffle(GRand *random, void *list, size_t count)
{
    void **items = list;
    for (; count > 1; count--) {
        void **other = &items[g_rand_int_range(random, 0, (int)count)], *last = items[count - 1];
        items[count - 1] = *other;
        *other = last;
    }
}

enum {
    MOST_RULES = 150
};

Test(policy_property, the_index_agrees_with_trying_every_rule)
{
    int cited[EFFECT(FORBID) + 1] = {0};
    for (int seed = 0; seed < 300; seed++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        Paddock__Rule *rules[MOST_RULES];
        int count = g_rand_int_range(random, 0, seed % 4 ? 20 : MOST_RULES);
        for (int i = 0; i < count; i++) {
            rules[i] = some_rule(arena, random);
            rules[i]->name = arena_printf(arena, "r%03d", i);
        }
        g_autoptr(Policy) policy = policy_new(rules, count);
        for (int i = 0; i < 100; i++) {
            Deed deed = some_deed(arena, random);
            Ruling got = policy_decide(policy, &deed), wanted = plain_decide(rules, count, &deed);
            if (!same_ruling(got, wanted))
                cr_assert_fail("seed %d, deed %d: \"%s\" for \"%s\"", seed, i, got.rule,
                               wanted.rule);
            cited[got.effect] += *got.rule != '\0';
        }
    }
    for (Effect effect = EFFECT(PERMIT); effect <= EFFECT(FORBID); effect++)
        cr_assert_gt(cited[effect], 500);
}

Test(policy_property, the_order_of_rules_changes_no_ruling_citation_or_version)
{
    for (int seed = 0; seed < 200; seed++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        Paddock__Rule *rules[MOST_RULES];
        int count = g_rand_int_range(random, 2, seed % 4 ? 30 : MOST_RULES);
        for (int i = 0; i < count; i++) {
            rules[i] = some_rule(arena, random);
            rules[i]->name = one_in(random, 2) ? some_name(random, false) : "";
        }
        g_autoptr(Policy) before = policy_new(rules, count);

        shuffle(random, rules, count);
        for (int i = 0; i < count; i++) {
            shuffle(random, rules[i]->methods, rules[i]->n_methods);
            shuffle(random, rules[i]->labels, rules[i]->n_labels);
        }
        Error err;
        cr_assert(policy_check(rules, count, &err));
        g_autoptr(Policy) after = policy_new(rules, count);

        cr_assert_str_eq(policy_version(before), policy_version(after), "seed %d", seed);
        for (int i = 0; i < 100; i++) {
            Deed deed = some_deed(arena, random);
            if (!same_ruling(policy_decide(before, &deed), policy_decide(after, &deed)))
                cr_assert_fail("seed %d, deed %d", seed, i);
        }
    }
}
