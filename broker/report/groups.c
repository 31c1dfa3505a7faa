#include "broker/report/groups.h"

#include <inttypes.h>

#include "broker/report/tally.h"

enum {
    PAGE_GROUPS = 10000,
    FETCHED_PARTS = 5000 /* as in cost_fetch */
};

typedef struct {
    Db *db;
    const Question *question;
    const Key *caller;
    const char *name; /* in its cursors */
    Uuid id;

    int64_t number; /* of the page being filled */
    Arena *arena, *later_arena;
    Paddock__CostReply *page;
    char *keys[REPORT_KEYS]; /* of its last group */
    Tally tally;
} Report;

static void report_clear(Report *report)
{
    arena_free(report->later_arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Report, report_clear)

/* A cursor then finds nothing for another caller, or with another request. */
static Uuid report_id(const Question *question, const Key *caller, const char *name)
{
    g_autoptr(Arena) arena = arena_new();
    Paddock__CostRequest request = *question->request;
    request.cursor = arena_printf(arena, "%s %d", name, question->scope.tenant);
    Bytes packed = message_pack(arena, &request.base);
    return uuid_derive(caller, packed.data, packed.len);
}

static void end_group(Report *report)
{
    if (report->page->n_rows > 0)
        tally_show(&report->tally, report->arena, question_is_by_meter(report->question),
                   report->page->rows[report->page->n_rows - 1]);
    report->tally = (Tally){0};
}

/* The first page is the caller's. */
static bool keep_page(const Report *report, Error *err)
{
    if (report->number == 0)
        return true;
    Bytes packed = message_pack(report->arena, &report->page->base);
    g_auto(Statements) write = {0};
    Parameters *parameters = statements_add(&write, QUERY_COST_PAGE_KEEP);
    put_uuid(parameters, &report->id);
    put_int(parameters, report->number);
    put_bytes(parameters, report->caller, KEY_BYTES);
    put_bytes(parameters, packed.data, packed.len);
    return db_run(report->db, &write, err);
}

static bool turn_page(Report *report, Error *err)
{
    report->page->cursor =
        arena_printf(report->arena, "%s:%" PRId64, report->name, report->number + 1);
    if (!keep_page(report, err))
        return false;
    arena_free(report->later_arena);
    report->arena = report->later_arena = arena_new();
    report->page = message_new(report->arena, cost_reply);
    report->number++;
    return true;
}

static bool start_group(Report *report, char **keys, Error *err)
{
    end_group(report);
    if (report->page->n_rows == PAGE_GROUPS && !turn_page(report, err))
        return false;
    Paddock__CostRow *group = message_new(report->arena, cost_row);
    message_append(report->arena, report->page, rows, group);
    for (size_t i = 0; i < report->question->by_count; i++) {
        report->keys[i] = arena_strdup(report->arena, keys[i]);
        question_set_key(report->question, i, report->keys[i], report->arena, group);
    }
    return true;
}

static bool take_part(Report *report, Row *row, Error *err)
{
    char *keys[REPORT_KEYS] = {0};
    bool is_new = report->page->n_rows == 0;
    for (size_t i = 0; i < report->question->by_count; i++) {
        keys[i] = take_text(row);
        is_new = is_new || g_strcmp0(keys[i], report->keys[i]) != 0;
    }
    if (is_new && !start_group(report, keys, err))
        return false;
    Charge sum = {take_text(row)};
    bool estimated = take_int(row);
    sum.quantity_millionths = take_decimal(row, QUANTITY_SCALE);
    sum.amount = take_money(row);
    sum.billed = take_money(row);
    tally_add(&report->tally, &sum, estimated, take_int(row));
    return true;
}

static bool compute(Report *report, Error *err)
{
    g_auto(Statements) read = {0};
    statements_add(&read, QUERY_COST_BEGIN);
    question_fill(report->question, report->arena, QUERY_COST_GROUPS,
                  question_start(report->question, &read, QUERY_COST_GROUPS));
    for (int count = FETCHED_PARTS; count == FETCHED_PARTS; statements_clear(&read)) {
        /* Its columns differ from report to report, so it cannot stay prepared. */
        statements_add(&read, QUERY_COST_FETCH)->sql = schema_queries[QUERY_COST_FETCH].sql;
        if (!db_run(report->db, &read, err))
            return false;
        count = 0;
        for (Row row = statements_rows(&read, QUERY_COST_FETCH); row_next(&row); count++)
            if (!take_part(report, &row, err))
                return false;
    }
    end_group(report);
    return keep_page(report, err) && db_script(report->db, "commit", err);
}

static bool read_kept(Db *db, const Uuid *id, int64_t number, Arena *arena,
                      Paddock__CostReply *reply, Error *err)
{
    g_auto(Statements) read = {0};
    Parameters *parameters = statements_add(&read, QUERY_COST_PAGE);
    put_uuid(parameters, id);
    put_int(parameters, number);
    if (!db_run(db, &read, err))
        return false;
    Row row = statements_rows(&read, QUERY_COST_PAGE);
    Paddock__CostReply *page = NULL;
    if (!row_next(&row))
        return error_set(
            err, ERROR_NOT_FOUND,
            "the rest of this report is no longer kept; ask for it again from the start");
    if (!message_unpack(arena, &paddock__cost_reply__descriptor, take_bytes(&row), &page, err))
        return false;
    reply->rows = page->rows;
    reply->n_rows = page->n_rows;
    reply->cursor = page->cursor;
    return true;
}

bool groups_read(Db *db, const Question *question, const Key *caller, Arena *arena,
                 Paddock__CostReply *reply, Error *err)
{
    if (!*question->request->cursor) {
        Uuid fresh = uuid_new();
        const char *name = arena_strdup(arena, uuid_format(&fresh).text);
        g_auto(Report) report = {
            db,           question, caller, name, report_id(question, caller, name), .arena = arena,
            .page = reply};
        return compute(&report, err);
    }
    int64_t number = 0;
    g_auto(GStrv) parts = g_strsplit(question->request->cursor, ":", -1);
    if (g_strv_length(parts) != 2 || !count_parse(parts[1], 1, INT32_MAX, &number, err))
        return error_set(err, ERROR_INVALID, "the cursor is not one that a reply gave");
    Uuid id = report_id(question, caller, parts[0]);
    return read_kept(db, &id, number, arena, reply, err);
}
