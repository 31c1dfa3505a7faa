#include "proto/rules/clause.h"

#include <string.h>

#include "proto/rules/readings.h"
#include "proto/rules/rule.h"
#include "proto/rules/wildcard.h"

/* Between a label's name and its value. No UTF-8 text has this byte. */
#define LABEL_DIVIDER "\xFF"

enum {
    FIELD_ROUTE,
    FIELD_MODEL,
    FIELD_TOOL,
    FIELD_USER,
    FIELD_HOST,
    FIELD_LABEL,
    FIELD_PATH,
};

static void add_term(Terms *terms, unsigned field, const char *exact, const char *folded)
{
    terms->exact[terms->count] = (Term){field, exact};
    terms->folded[terms->count++] = (Term){field, folded};
    terms->name_count += field != FIELD_PATH;
}

static char *folded_name(Arena *arena, const char *name)
{
    return g_strstrip(reading_folded(arena, name));
}

/* `names` is by field, up to the host. Room is left for the labels and the paths. */
static Terms terms_new(Arena *arena, const char *const *names, size_t more,
                       char *(*copy)(Arena *arena, const char *text))
{
    Terms terms = {arena_array(arena, Term, FIELD_LABEL + more),
                   arena_array(arena, Term, FIELD_LABEL + more)};
    for (unsigned field = 0; field < FIELD_LABEL; field++) {
        if (!names[field] || !*names[field])
            continue;
        const char *name = copy(arena, names[field]);
        if (field == FIELD_HOST)
            add_term(&terms, field, reading_of_host(arena, name),
                     reading_of_host(arena, folded_name(arena, name)));
        else
            add_term(&terms, field, name, folded_name(arena, name));
    }
    return terms;
}

static const char *join_label(Arena *arena, const char *key, const char *value)
{
    char *label = arena_alloc(arena, strlen(key) + strlen(value) + 2);
    stpcpy(stpcpy(stpcpy(label, key), LABEL_DIVIDER), value);
    return label;
}

static void add_label(Arena *arena, Terms *terms, const char *key, const char *value)
{
    add_term(terms, FIELD_LABEL, join_label(arena, key, value),
             join_label(arena, folded_name(arena, key), folded_name(arena, value)));
}

static void add_paths(Arena *arena, Terms *terms, Readings paths)
{
    for (size_t i = 0; i < paths.count; i++)
        add_term(terms, FIELD_PATH, arena_strdup(arena, paths.texts[i]),
                 reading_folded(arena, paths.texts[i]));
}

Clause clause_new(Arena *arena, const Paddock__Rule *rule)
{
    g_autoptr(Arena) scratch = arena_new();
    Readings paths = *rule->path ? readings_of_pattern(scratch, rule->path) : (Readings){0};
    const char *const names[] = {rule->route, rule->model, rule->tool, rule->user, rule->host};
    Clause clause = {
        .kinds = rule_kinds(rule),
        .is_strict = rule->effect == EFFECT(PERMIT) && !rule->risk,
        .terms = terms_new(arena, names, rule->n_labels + paths.count, wildcard_new),
    };
    for (size_t i = 0; i < rule->n_labels; i++)
        add_label(arena, &clause.terms, wildcard_new(scratch, rule->labels[i]->key),
                  wildcard_new(scratch, rule->labels[i]->value));
    add_paths(arena, &clause.terms, paths);

    if (rule->n_methods > 0)
        clause.methods = arena_array(arena, const char *, rule->n_methods + 2);
    for (size_t i = 0; i < rule->n_methods; i++) {
        clause.methods[i] = arena_strdup(arena, rule->methods[i]);
        /* Servers answer a HEAD by running the GET. */
        if (!clause.is_strict && g_str_equal(rule->methods[i], "GET"))
            clause.methods[rule->n_methods] = "HEAD";
    }
    return clause;
}

void clause_file(const Clause *clause, unsigned number, Arena *arena, GArray *filings)
{
    const Terms *terms = &clause->terms;
    size_t names = terms->name_count, paths = terms->count - names;
    for (size_t i = 0; i < MAX(paths, 1); i++) {
        Term *needed = arena_array(arena, Term, names + 1);
        memcpy(needed, terms->folded, sizeof *needed * names);
        if (paths > 0)
            needed[names] = terms->folded[names + i];
        Filing filing = {number, needed, names + (paths > 0)};
        g_array_append_val(filings, filing);
    }
}

Subject subject_new(Arena *arena, const Deed *deed)
{
    Subject subject = {.kind = 1U << deed->kind, .method = deed->method ?: ""};
    Readings paths = {0};
    if (subject.kind == DEED_BIT(CALL)) {
        paths = readings_of_path(arena, deed->path ?: "");
        subject.path_is_unreadable = paths.count == 0;
        char *method = folded_name(arena, subject.method);
        for (char *at = method; *at; at++)
            *at = g_ascii_toupper(*at);
        subject.method_upper = method[strspn(method, G_CSET_A_2_Z "-")] ? NULL : method;
    }
    const char *const names[] = {deed->route, deed->model, deed->tool, deed->user, deed->host};
    subject.terms = terms_new(arena, names, deed->label_count + paths.count, arena_strdup);
    for (size_t i = 0; i < deed->label_count; i++)
        add_label(arena, &subject.terms, deed->labels[i]->key, deed->labels[i]->value);
    add_paths(arena, &subject.terms, paths);
    return subject;
}

static bool covers_method(const Clause *clause, const Subject *subject)
{
    const char *method = clause->is_strict ? subject->method : subject->method_upper;
    return !clause->methods || !method || g_strv_contains(clause->methods, method);
}

static bool covers_names(const Clause *clause, const Subject *subject)
{
    const Term *patterns = clause->is_strict ? clause->terms.exact : clause->terms.folded;
    const Term *names = clause->is_strict ? subject->terms.exact : subject->terms.folded;
    for (size_t i = 0; i < clause->terms.name_count; i++) {
        bool found = false;
        for (size_t k = 0; !found && k < subject->terms.name_count; k++)
            found = names[k].field == patterns[i].field &&
                    wildcard_matches_name(patterns[i].text, names[k].text);
        if (!found)
            return false;
    }
    return true;
}

static bool covers_reading(const Clause *clause, const char *path)
{
    const Term *patterns = clause->is_strict ? clause->terms.exact : clause->terms.folded;
    for (size_t i = clause->terms.name_count; i < clause->terms.count; i++)
        if (wildcard_matches_path(patterns[i].text, path))
            return true;
    return false;
}

static bool covers_some_reading(const Clause *clause, const Terms *given)
{
    for (size_t i = given->name_count; i < given->count; i++)
        if (covers_reading(clause, given->folded[i].text))
            return true;
    return false;
}

/* The rule's other readings only stand for those of a path that is written as the rule's is. */
static bool covers_every_reading(const Clause *clause, const Terms *given)
{
    if (!wildcard_matches_path(clause->terms.exact[clause->terms.name_count].text,
                               given->exact[given->name_count].text))
        return false;
    for (size_t i = given->name_count + 1; i < given->count; i++)
        if (!covers_reading(clause, given->exact[i].text))
            return false;
    return true;
}

bool clause_covers(const Clause *clause, const Subject *subject)
{
    if (!(clause->kinds & subject->kind) || !covers_method(clause, subject) ||
        !covers_names(clause, subject))
        return false;
    if (clause->terms.count == clause->terms.name_count)
        return true;
    if (subject->path_is_unreadable)
        return !clause->is_strict;
    return clause->is_strict ? covers_every_reading(clause, &subject->terms)
                             : covers_some_reading(clause, &subject->terms);
}
