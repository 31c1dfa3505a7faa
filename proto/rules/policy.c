#include "proto/rules/policy.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "proto/rules/bounds.h"
#include "proto/rules/clause.h"
#include "proto/rules/rule.h"

enum {
    VERSION_BYTES = 6
};

typedef struct {
    Effect effect;
    bool marks_destructive;
    const char *citation;
    Clause clause;
    uint8_t digest[crypto_generichash_BYTES];
} Entry;

struct Policy {
    Arena *arena;
    Entry *entries; /* in the order of their citations, whatever order they were given in */
    size_t count;
    RuleIndex *index;
    bool covers_jobs;
    char version[2 * VERSION_BYTES + 1];
};

bool policy_check(Paddock__Rule *const *rules, size_t count, Error *err)
{
    if (count > TENANT_RULES)
        return error_set(err, ERROR_LIMIT, "rules: there may be %d of them", TENANT_RULES);
    for (size_t i = 0; i < count; i++)
        if (!rule_check(rules[i], err))
            return error_prefix(err, "rules[%zu]", i);
    return true;
}

static Entry entry_new(Arena *arena, const Paddock__Rule *given)
{
    g_autoptr(Arena) scratch = arena_new();
    const Paddock__Rule *rule = rule_spelled(scratch, given);
    Entry entry = {rule->effect, rule->risk == RISK(DESTRUCTIVE), rule_citation(arena, rule),
                   clause_new(arena, rule)};
    Bytes packed = message_pack(scratch, &rule->base);
    crypto_generichash(entry.digest, sizeof entry.digest, packed.data, packed.len, NULL, 0);
    return entry;
}

static int compare_entries(const void *left, const void *right)
{
    const Entry *a = left, *b = right;
    return strcmp(a->citation, b->citation) ?: memcmp(a->digest, b->digest, sizeof a->digest);
}

static void set_version(Policy *policy)
{
    uint8_t digest[crypto_generichash_BYTES];
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, sizeof digest);
    for (size_t i = 0; i < policy->count; i++)
        crypto_generichash_update(&state, policy->entries[i].digest, sizeof digest);
    crypto_generichash_final(&state, digest, sizeof digest);
    sodium_bin2hex(policy->version, sizeof policy->version, digest, VERSION_BYTES);
}

Policy *policy_new(Paddock__Rule *const *rules, size_t count)
{
    Arena *arena = arena_new();
    Policy *policy = arena_array(arena, Policy, 1);
    *policy = (Policy){arena, arena_array(arena, Entry, count), count};
    for (size_t i = 0; i < count; i++)
        policy->entries[i] = entry_new(arena, rules[i]);
    qsort(policy->entries, count, sizeof(Entry), compare_entries);
    set_version(policy);

    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GArray) filings = g_array_sized_new(false, false, sizeof(Filing), count + 1);
    for (size_t i = 0; i < count; i++) {
        clause_file(&policy->entries[i].clause, i, scratch, filings);
        policy->covers_jobs |= (policy->entries[i].clause.kinds & DEED_BIT(JOB)) != 0;
    }
    policy->index = rule_index_new(arena, (const Filing *)filings->data, filings->len);
    return policy;
}

void policy_free(Policy *policy)
{
    if (policy)
        arena_free(policy->arena);
}

const char *policy_version(const Policy *policy)
{
    return policy->version;
}

bool policy_covers_jobs(const Policy *policy)
{
    return policy->covers_jobs;
}

/* The first entry that matches, of each effect and of those that mark; NULL if there is none. */
typedef struct {
    const Policy *policy;
    Subject subject;
    const Entry *by_effect[EFFECT(FORBID) + 1];
    const Entry *marking;
} Findings;

static void consider(unsigned number, void *context)
{
    Findings *found = context;
    const Entry *entry = &found->policy->entries[number];
    const Entry **best = &found->by_effect[entry->effect];
    bool leads = !*best || entry < *best;
    bool marks = entry->marks_destructive && (!found->marking || entry < found->marking);
    if ((!leads && !marks) || !clause_covers(&entry->clause, &found->subject))
        return;
    if (leads)
        *best = entry;
    if (marks)
        found->marking = entry;
}

static void find_rules(Findings *found, Arena *scratch)
{
    const Terms *terms = &found->subject.terms;
    if (!found->subject.path_is_unreadable)
        rule_index_search(found->policy->index, scratch, terms->folded, terms->count, consider,
                          found);
    else
        for (size_t i = 0; i < found->policy->count; i++)
            consider(i, found);
}

static Risk own_risk(const Deed *deed)
{
    if (deed->kind == PADDOCK__APPROVAL__KIND__TOOL)
        return RISK(WRITE);
    if (deed->kind != PADDOCK__APPROVAL__KIND__CALL)
        return RISK(READ);
    if (deed->method && strcasestr(deed->method, "DELETE"))
        return RISK(DESTRUCTIVE);
    return deed->writes ? RISK(WRITE) : RISK(READ);
}

static Ruling ruling_of(Effect effect, Risk risk, const Entry *entry)
{
    return (Ruling){effect, risk, entry ? entry->citation : ""};
}

Ruling policy_decide(const Policy *policy, const Deed *deed)
{
    Findings found = {policy};
    if (policy->count > 0) {
        g_autoptr(Arena) scratch = arena_new();
        found.subject = subject_new(scratch, deed);
        find_rules(&found, scratch);
    }

    Risk risk = found.marking ? RISK(DESTRUCTIVE) : own_risk(deed);
    const Entry *forbid = found.by_effect[EFFECT(FORBID)];
    const Entry *approve = found.by_effect[EFFECT(APPROVE)];
    const Entry *permit = found.by_effect[EFFECT(PERMIT)];
    if (forbid)
        return ruling_of(EFFECT(FORBID), risk, forbid);
    if (approve || risk == RISK(DESTRUCTIVE))
        return ruling_of(EFFECT(APPROVE), risk, approve ?: found.marking);
    if (risk == RISK(READ))
        return ruling_of(EFFECT(PERMIT), risk, NULL);
    return ruling_of(permit ? EFFECT(PERMIT) : EFFECT(FORBID), risk, permit);
}
