#include "broker/api/note_list.h"

#include <json.h>

#include "broker/api/api.h"
#include "broker/api/words.h"
#include "proto/rules/bounds.h"
#include "proto/rules/map.h"
#include "proto/rules/names.h"

#define PAGE_BYTES (4 * MIB)
enum {
    USUAL_PAGE = 100,
    LARGEST_PAGE = 1000
};

typedef struct {
    int32_t tenant;
    char *tenant_name;
    const Paddock__NoteQuery *query;
    int64_t cursor; /* in a search, the notes before this page; in a list, the last one's time */
} Search;

void note_add_label(Arena *arena, Paddock__Note *note, const char *name, const char *value)
{
    Paddock__Note__LabelsEntry *label = message_new(arena, note__labels_entry);
    label->key = arena_strdup(arena, name);
    label->value = arena_strdup(arena, value);
    message_append(arena, note, labels, label);
}

void note_take_labels(Row *row, Arena *arena, Paddock__Note *note)
{
    json_object *labels = json_tokener_parse(take_text(row));
    if (json_object_is_type(labels, json_type_object)) {
        json_object_object_foreach(labels, name, value)
            note_add_label(arena, note, name, json_object_get_string(value) ?: "");
    }
    json_object_put(labels);
    G_GNUC_UNUSED bool is_sorted = map_sort(note->labels, note->n_labels, &(Error){0});
}

void note_take_job(Row *row, Arena *arena, Paddock__Note *note)
{
    bool has_job = !row_peek_null(row);
    Uuid job = take_uuid(row);
    note->job = arena_strdup(arena, has_job ? uuid_format(&job).text : "");
}

Paddock__Note *note_take(Row *row, Arena *arena)
{
    Paddock__Note *note = message_new(arena, note);
    Uuid id = take_uuid(row);
    note->id = arena_strdup(arena, uuid_format(&id).text);
    note->user = take_text(row);
    note->name = take_text(row);
    note->text = take_text(row);
    note_take_labels(row, arena, note);
    note_take_job(row, arena, note);
    note->correction = take_int(row);
    note->version = (uint32_t)take_int(row);
    note->author = take_text(row);
    note->created_at = message_time(arena, take_time(row));
    return note;
}

/* It reads one note more than it gives, to know whether there is another page. */
static bool read_page(Call *call, Db *db, Error *err)
{
    const Search *search = call->data;
    const Paddock__NoteQuery *query = search->query;
    bool is_ranked = *query->query;
    int64_t most = query->limit == 0 ? USUAL_PAGE : MIN(query->limit, LARGEST_PAGE);
    g_auto(Statements) read = {0};
    Parameters *parameters = statements_add(&read, QUERY_NOTES_LIST);
    put_int(parameters, search->tenant);
    put_text(parameters, query->all_users ? NULL : query->user);
    put_text(parameters, *query->name ? query->name : NULL);
    put_labels(parameters, query->labels, query->n_labels);
    put_text(parameters, is_ranked ? words_of_query(call->arena, query->query) : NULL);
    put_time(parameters, is_ranked || search->cursor == 0 ? FAR_FUTURE_US : search->cursor);
    put_int(parameters, is_ranked ? search->cursor : 0);
    put_int(parameters, most + 1);
    put_int(parameters, PAGE_BYTES);
    if (!db_run(db, &read, err))
        return false;

    Paddock__NoteListReply reply = PADDOCK__NOTE_LIST_REPLY__INIT;
    int64_t count = 0;
    int64_t found = 0;
    int64_t last_us = 0;
    for (Row row = statements_rows(&read, QUERY_NOTES_LIST); count < most && row_next(&row);
         count++) {
        found = take_int(&row);
        Paddock__Note *note = note_take(&row, call->arena);
        note->tenant = search->tenant_name;
        last_us = note->created_at->micros;
        message_append(call->arena, &reply, notes, note);
    }
    ShortText cursor = decimal_format(is_ranked ? search->cursor + count : last_us, 0, 0);
    if (found > count)
        reply.cursor = cursor.text;
    return call_reply(call, &reply);
}

bool note_list_answer(Call *call, const Tenant *tenant, const Paddock__NoteQuery *query, Error *err)
{
    Search search = {tenant->id, arena_strdup(call->arena, tenant->name), query};
    if (!tag_check(query->user, err))
        return error_prefix(err, "user");
    if (!tag_check(query->name, err))
        return error_prefix(err, "name");
    if (query->all_users && *query->user)
        return error_set(err, ERROR_INVALID, "give either user or all_users");
    if (query->n_labels > JOB_LABELS)
        return error_set(err, ERROR_LIMIT, "labels: a filter may have %d of them", JOB_LABELS);
    if (*query->cursor && !count_parse(query->cursor, 1, FAR_FUTURE_US, &search.cursor, err))
        return error_set(err, ERROR_INVALID, "the cursor is not one that a reply gave");
    call->data = arena_copy(call->arena, &search, sizeof search);
    return call_read_report(call, read_page);
}

static bool list(G_GNUC_UNUSED Work *work, Call *call, Error *err)
{
    return note_list_answer(call, call->tenant, call->request, err);
}

const Handler api_note_list = {.run = list};
