#include "proto/report/grouping.h"

#include <string.h>

#include "proto/keys/keys.h"

/* It is in no UTF-8 text. */
#define SEPARATOR "\xff"

Grouping *grouping_new(Columns keys)
{
    Grouping *grouping = g_new(Grouping, 1);
    *grouping = (Grouping){.arena = arena_new(),
                           .by_keys = g_hash_table_new(text_table_hash, g_str_equal),
                           .joined = g_string_new(NULL),
                           .scratch = g_string_new(NULL)};
    columns_add_all(grouping->arena, &grouping->keys, keys);
    return grouping;
}

void grouping_free(Grouping *grouping)
{
    if (!grouping)
        return;
    g_hash_table_unref(grouping->by_keys);
    g_string_free(grouping->joined, true);
    g_string_free(grouping->scratch, true);
    arena_free(grouping->arena);
    g_free(grouping);
}

static Group *add_group(Grouping *grouping)
{
    Arena *arena = grouping->arena;
    Group *group = arena_alloc(arena, sizeof *group + grouping->keys.n_items * sizeof(char *));
    char *rest = arena_strdup(arena, grouping->joined->str);
    for (size_t i = 0; i < grouping->keys.n_items; i++)
        group->keys[i] = strsep(&rest, SEPARATOR);
    g_hash_table_insert(grouping->by_keys, arena_strdup(arena, grouping->joined->str), group);
    message_append(arena, grouping, groups, group);
    return group;
}

bool grouping_add(Grouping *grouping, const CostRow *row, const Figures *figures, Error *err)
{
    g_string_truncate(grouping->joined, 0);
    for (size_t i = 0; i < grouping->keys.n_items; i++) {
        g_string_append(grouping->joined,
                        column_text(grouping->keys.items[i], row, grouping->scratch));
        g_string_append_c(grouping->joined, *SEPARATOR);
    }
    Group *group = g_hash_table_lookup(grouping->by_keys, grouping->joined->str);
    if (!group && grouping->n_groups == GROUPING_LINES)
        return error_set(err, ERROR_LIMIT,
                         "a rounded table may have %d lines; group by fewer keys, add a filter, or "
                         "ask for CSV or JSON",
                         GROUPING_LINES);
    figures_add(&(group ?: add_group(grouping))->line.exact, figures);
    return true;
}

static int compare_groups(const void *left, const void *right, void *context)
{
    const Columns *keys = context;
    for (size_t i = 0; i < keys->n_items; i++) {
        const char *a = (*(Group *const *)left)->keys[i], *b = (*(Group *const *)right)->keys[i];
        int order = column_is_number(keys->items[i]) ? (int)(strcspn(a, ".") - strcspn(b, ".")) : 0;
        if (order != 0 || (order = strcmp(a, b)) != 0)
            return order;
    }
    return 0;
}

void grouping_sort(Grouping *grouping)
{
    if (grouping->n_groups > 0)
        qsort_r(grouping->groups, grouping->n_groups, sizeof(Group *), compare_groups,
                &grouping->keys);
}

void grouping_round(Grouping *const *groupings, size_t count)
{
    int places = CENT_PLACES;
    for (size_t i = 0; i < count; i++) {
        int needed = rounding_places((Line **)groupings[i]->groups, groupings[i]->n_groups);
        places = MAX(places, needed);
    }
    for (size_t i = 0; i < count; i++) {
        Grouping *grouping = groupings[i];
        grouping->places = places;
        grouping->total = rounding_apply((Line **)grouping->groups, grouping->n_groups, places);
    }
}

const char *grouping_key(const Grouping *grouping, const Group *group, const CostColumn *key)
{
    for (size_t i = 0; i < grouping->keys.n_items; i++)
        if (grouping->keys.items[i] == key)
            return group->keys[i];
    g_assert_not_reached();
}

bool grouping_has(const Grouping *grouping, Figure figure)
{
    for (size_t i = 0; i < grouping->n_groups; i++)
        if (grouping->groups[i]->line.exact.of[figure] != 0)
            return true;
    return false;
}

char *grouping_title(const Grouping *grouping)
{
    GString *title = g_string_new(NULL);
    for (size_t i = 0; i < grouping->keys.n_items; i++) {
        const CostColumn *key = grouping->keys.items[i];
        if (i > 0)
            g_string_append(title, i + 1 < grouping->keys.n_items ? ", " : " and ");
        g_string_append_c(title, g_ascii_tolower(*key->title));
        g_string_append(title, key->title + 1);
    }
    g_string_replace(title, " (UTC)", "", 0);
    return g_string_free(title, false);
}
