#include "proto/rules/rule.h"

#include <stdlib.h>
#include <string.h>

#include "proto/rules/bounds.h"
#include "proto/rules/hosts.h"
#include "proto/rules/map.h"
#include "proto/rules/names.h"
#include "proto/rules/readings.h"
#include "proto/rules/route.h"
#include "proto/rules/wildcard.h"

enum {
    MOST_METHODS = 32,
    CITATION_CHARACTERS = 300
};

static bool check_text(const char *text, Error *err)
{
    size_t length = strlen(text);
    if (http_has_controls(text) || text[0] == ' ' || (length > 0 && text[length - 1] == ' '))
        return error_set(err, ERROR_INVALID, "write it on one line, with no spaces around it");
    return tag_check(text, err);
}

/* Whether some text that it matches passes `check`. */
static bool could_pass(const char *pattern, bool (*check)(const char *name, Error *err))
{
    Error ignored;
    g_autofree char *sample = g_strdelimit(g_strdup(pattern), "*", 'a');
    return check(sample, &ignored);
}

static bool check_route(const char *route, Error *err)
{
    return could_pass(route, name_check) ||
           error_set(err, ERROR_INVALID,
                     "\"%.80s\" is not a route's name; write one such as github, or git*", route);
}

static bool check_host(const char *host, Error *err)
{
    return could_pass(host, host_name_check) ||
           error_set(err, ERROR_INVALID,
                     "\"%.80s\" is not a host; write example.org, *.example.org or an address, "
                     "with no scheme, port or path",
                     host);
}

static bool check_segments(const char *path, Error *err)
{
    g_auto(GStrv) segments = g_strsplit(path + 1, "/", -1);
    for (char **segment = segments; *segment; segment++) {
        if ((!**segment && segment[1]) || g_str_equal(*segment, ".") || g_str_equal(*segment, ".."))
            return error_set(err, ERROR_INVALID, "write it without \"//\", \".\" and \"..\"");
        if (strstr(*segment, "**") && !g_str_equal(*segment, "**"))
            return error_set(err, ERROR_INVALID,
                             "** stands alone between slashes, as in /files/**/*.pdf");
    }
    return true;
}

static bool check_path(const char *path, Error *err)
{
    if (strlen(path) > PATH_BYTES)
        return error_set(err, ERROR_LIMIT, "it may have %d bytes", PATH_BYTES);
    if (*path != '/')
        return error_set(err, ERROR_INVALID,
                         "write what follows the route's url, from its slash on, as in /orgs/**");
    if (strpbrk(path, "?#"))
        return error_set(err, ERROR_INVALID, "rules do not see a query; end it before \"%c\"",
                         *strpbrk(path, "?#"));
    if (strpbrk(path, "{}"))
        return error_set(err, ERROR_INVALID,
                         "write * for a segment that varies, or %%7B and %%7D for braces");
    if (!check_segments(path, err))
        return false;

    g_autoptr(Arena) arena = arena_new();
    Readings readings = readings_of_pattern(arena, path);
    for (size_t i = 0; i < readings.count; i++) {
        size_t segments = 0;
        for (const char *at = readings.texts[i]; *at; at++)
            segments += *at == '/';
        if (segments > WILDCARD_SEGMENTS)
            return error_set(err, ERROR_LIMIT, "it may have %d segments", WILDCARD_SEGMENTS);
    }
    return readings.count > 0 ||
           error_set(err, ERROR_INVALID,
                     "write it plainly: in UTF-8, with few escapes and no control character");
}

static const struct {
    const char *name;
    size_t offset;
    bool (*check)(const char *text, Error *err);
} fields[] = {
    {"route", offsetof(Paddock__Rule, route), check_route},
    {"path", offsetof(Paddock__Rule, path), check_path},
    {"model", offsetof(Paddock__Rule, model), check_text},
    {"host", offsetof(Paddock__Rule, host), check_host},
    {"tool", offsetof(Paddock__Rule, tool), check_text},
    {"user", offsetof(Paddock__Rule, user), check_text},
};

static const char *field_text(const Paddock__Rule *rule, size_t field)
{
    return G_STRUCT_MEMBER(const char *, rule, fields[field].offset);
}

static bool check_methods(const Paddock__Rule *rule, Error *err)
{
    if (rule->n_methods > MOST_METHODS)
        return error_set(err, ERROR_LIMIT, "there may be %d of them", MOST_METHODS);
    for (size_t i = 0; i < rule->n_methods; i++) {
        const char *method = rule->methods[i];
        size_t length = strspn(method, G_CSET_A_2_Z G_CSET_a_2_z "-");
        if (!g_ascii_isalpha(*method) || method[length] || length > NAME_BYTES)
            return error_set(err, ERROR_INVALID,
                             "\"%.40s\" is not a method; write a list such as [POST, PUT], or "
                             "leave it out to mean all",
                             method);
    }
    return true;
}

static bool check_labels(Paddock__Rule *rule, Error *err)
{
    if (rule->n_labels > JOB_LABELS)
        return error_set(err, ERROR_LIMIT, "there may be %d of them", JOB_LABELS);
    for (size_t i = 0; i < rule->n_labels; i++) {
        if (!*rule->labels[i]->key)
            return error_set(err, ERROR_INVALID, "a label has no name");
        if (!check_text(rule->labels[i]->key, err) || !check_text(rule->labels[i]->value, err))
            return error_prefix(err, "%.40s", rule->labels[i]->key);
    }
    return map_sort(rule->labels, rule->n_labels, err);
}

static bool names_calls(const Paddock__Rule *rule)
{
    return *rule->route || rule->n_methods > 0 || *rule->path || *rule->model;
}

static bool check_meaning(const Paddock__Rule *rule, Error *err)
{
    if (rule->risk && rule->risk != RISK(DESTRUCTIVE))
        return error_set(err, ERROR_INVALID,
                         "risk: a rule can only raise it, to destructive; to let a write pass, "
                         "write `effect: permit`");
    if (!rule->effect && !rule->risk)
        return error_set(err, ERROR_INVALID,
                         "it does nothing; give it an `effect` of permit, approve or forbid, or "
                         "`risk: destructive`");
    if (*rule->tool && (names_calls(rule) || *rule->host))
        return error_set(err, ERROR_INVALID,
                         "it can never match, as a tool has no route, methods, path, model or "
                         "host; write two rules");
    if (!names_calls(rule) && !*rule->host && !*rule->tool && !*rule->user && rule->n_labels == 0)
        return error_set(err, ERROR_INVALID,
                         "it names nothing; give it a route, methods, path, model, host, tool, "
                         "user or labels (`route: \"*\"` is every call)");
    return true;
}

bool rule_check(Paddock__Rule *rule, Error *err)
{
    if (!check_meaning(rule, err))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (*field_text(rule, i) && !fields[i].check(field_text(rule, i), err))
            return error_prefix(err, "%s", fields[i].name);
    if (!check_text(rule->name, err))
        return error_prefix(err, "name");
    if (!check_methods(rule, err))
        return error_prefix(err, "methods");
    return check_labels(rule, err) || error_prefix(err, "labels");
}

unsigned rule_kinds(const Paddock__Rule *rule)
{
    if (names_calls(rule))
        return DEED_BIT(CALL);
    if (*rule->tool)
        return DEED_BIT(TOOL);
    if (*rule->host)
        return DEED_BIT(HOST) | DEED_BIT(CALL);
    if (rule->effect == EFFECT(FORBID))
        return DEED_BIT(JOB) | DEED_BIT(CALL) | DEED_BIT(TOOL) | DEED_BIT(HOST);
    return rule->effect == EFFECT(APPROVE) ? DEED_BIT(JOB) : DEED_BIT(CALL) | DEED_BIT(TOOL);
}

static int compare_methods(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

Paddock__Rule *rule_spelled(Arena *arena, const Paddock__Rule *rule)
{
    Paddock__Rule *copy = message_copy(arena, &rule->base);
    for (size_t i = 0; i < copy->n_methods; i++)
        for (char *at = copy->methods[i]; *at; at++)
            *at = g_ascii_toupper(*at);
    if (copy->n_methods > 1)
        qsort(copy->methods, copy->n_methods, sizeof *copy->methods, compare_methods);
    return copy;
}

const char *rule_citation(Arena *arena, const Paddock__Rule *rule)
{
    if (*rule->name)
        return arena_strdup(arena, rule->name);
    g_autoptr(GString) words =
        g_string_new(message_enum_name(&paddock__rule__effect__descriptor, rule->effect).text);
    if (rule->risk)
        g_string_append(words, rule->effect ? " destructive" : "destructive");
    for (size_t field = 0; field < G_N_ELEMENTS(fields); field++) {
        for (size_t i = 0; fields[field].check == check_path && i < rule->n_methods; i++)
            g_string_append_printf(words, "%s%s", i == 0 ? " methods=" : ",", rule->methods[i]);
        if (*field_text(rule, field))
            g_string_append_printf(words, " %s=%s", fields[field].name, field_text(rule, field));
    }
    for (size_t i = 0; i < rule->n_labels; i++)
        g_string_append_printf(words, " labels.%s=%s", rule->labels[i]->key,
                               rule->labels[i]->value);
    if (g_utf8_strlen(words->str, -1) > CITATION_CHARACTERS) {
        const char *end = g_utf8_offset_to_pointer(words->str, CITATION_CHARACTERS);
        g_string_append(g_string_truncate(words, end - words->str), "...");
    }
    return arena_strdup(arena, words->str);
}
