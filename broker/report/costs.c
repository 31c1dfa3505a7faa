#include "broker/report/costs.h"

#include <inttypes.h>
#include <json.h>

#include "broker/report/groups.h"
#include "broker/report/tally.h"
#include "broker/tenant/ledger.h"
#include "proto/rules/markup.h"

enum {
    PAGE_LINES = 2500
};
#define PAGE_LABEL_BYTES (2 * MIB)

static void show_labels(Arena *arena, const char *text, Paddock__CostRow *line)
{
    json_object *labels = *text ? json_tokener_parse(text) : NULL;
    if (json_object_is_type(labels, json_type_object)) {
        json_object_object_foreach(labels, key, value)
        {
            Paddock__CostRow__LabelsEntry *label = message_new(arena, cost_row__labels_entry);
            label->key = arena_strdup(arena, key);
            label->value = arena_strdup(arena, json_object_get_string(value) ?: "");
            message_append(arena, line, labels, label);
        }
    }
    json_object_put(labels);
}

static char *show_id(Arena *arena, const Uuid *id)
{
    return uuid_is_nil(id) ? "" : arena_strdup(arena, uuid_format(id).text);
}

static void show_entry(Arena *arena, const LedgerEntry *entry, Paddock__CostRow *line)
{
    line->cost_center = arena_strdup(arena, entry->cost_center);
    line->day = arena_strdup(arena, day_format(entry->day).text);
    line->month = arena_copy(arena, line->day, strlen("2027-01"));
    line->batch = show_id(arena, &entry->batch);
    line->job = show_id(arena, &entry->job);
    line->route = arena_strdup(arena, entry->route);
    line->provider = arena_strdup(arena, entry->provider);
    line->model = arena_strdup(arena, entry->model);
    line->basis = entry->estimated ? "estimated" : "measured";
    line->paid_by = entry->tenant_paid ? "tenant" : "operator";
    if (entry->incurred != entry->day)
        line->corrects = arena_strdup(arena, month_format(entry->incurred).text);
    line->entry = message_count(arena, entry->number);
    line->at = message_time(arena, entry->at_us);
    line->attempt = entry->attempt > 0 ? message_count(arena, entry->attempt) : NULL;
    line->call = entry->call > 0 ? message_count(arena, entry->call) : NULL;
    line->request_id = arena_strdup(arena, entry->request_id);
    if (entry->markup != 0)
        line->markup =
            arena_printf(arena, "%s%%", decimal_format(entry->markup, MARKUP_SCALE, 0).text);
    line->reason = arena_strdup(arena, entry->reason);
}

/* The rows of an entry follow each other, and share all but their charge. */
static Paddock__CostRow *take_line(Row *row, Arena *arena, const Paddock__CostRow *before,
                                   size_t *label_bytes)
{
    const char *tenant = take_text(row);
    const char *user = take_text(row);
    const char *labels = take_text(row);
    LedgerEntry entry;
    Charge charge;
    ledger_take(row, &entry, &charge);
    *label_bytes += strlen(labels);

    Paddock__CostRow *line = message_new(arena, cost_row);
    if (before && before->entry->value == entry.number && g_str_equal(before->tenant, tenant)) {
        memcpy(line, before, offsetof(Paddock__CostRow, cost));
    } else {
        line->tenant = arena_strdup(arena, tenant);
        line->user = arena_strdup(arena, user);
        show_labels(arena, labels, line);
        show_entry(arena, &entry, line);
    }
    line->meter = arena_strdup(arena, charge.meter);
    line->unit_price = arena_strdup(arena, decimal_format(charge.unit_price, PRICE_SCALE, 0).text);
    Tally tally = {0};
    tally_add(&tally, &charge, entry.estimated, 1);
    tally_show(&tally, arena, true, line);
    return line;
}

static bool read_lines(Db *db, const Question *question, Arena *arena, Paddock__CostReply *reply,
                       Error *err)
{
    const char *cursor = question->request->cursor;
    g_auto(GStrv) after = g_strsplit(*cursor ? cursor : ":0:", ":", 3);
    int64_t entry = 0;
    if (g_strv_length(after) != 3 || !count_parse(after[1], 0, INT64_MAX, &entry, err))
        return error_set(err, ERROR_INVALID, "the cursor is not one that a reply gave");

    g_auto(Statements) read = {0};
    Parameters *parameters = question_start(question, &read, QUERY_COST_LINES);
    put_text(parameters, after[0]);
    put_int(parameters, entry);
    put_text(parameters, after[2]);
    put_int(parameters, PAGE_LINES);
    question_fill(question, arena, QUERY_COST_LINES, parameters);
    if (!db_run(db, &read, err))
        return false;

    size_t label_bytes = 0;
    Paddock__CostRow *line = NULL;
    for (Row row = statements_rows(&read, QUERY_COST_LINES);
         label_bytes < PAGE_LABEL_BYTES && row_next(&row);) {
        line = take_line(&row, arena, line, &label_bytes);
        message_append(arena, reply, rows, line);
    }
    if (line && (reply->n_rows == PAGE_LINES || label_bytes >= PAGE_LABEL_BYTES))
        reply->cursor =
            arena_printf(arena, "%s:%" PRId64 ":%s", line->tenant, line->entry->value, line->meter);
    return true;
}

bool costs_read(Db *db, const Question *question, const Key *caller, Arena *arena,
                Paddock__CostReply *reply, Error *err)
{
    reply->from = arena_strdup(arena, day_format(question->first_day).text);
    reply->to = arena_strdup(arena, day_format(question->last_day).text);
    return question->request->detail ? read_lines(db, question, arena, reply, err)
                                     : groups_read(db, question, caller, arena, reply, err);
}
