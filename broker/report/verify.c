#include "broker/report/verify.h"

#include <inttypes.h>
#include <string.h>

#include "broker/report/trail.h"
#include "broker/tenant/chain.h"
#include "broker/tenant/ledger.h"

enum {
    PAGE_ROWS = 10000
};

/* The ledger rows of a page, in the order of their entries. */
typedef struct {
    Row row;
    bool has_line, is_whole;
    LedgerEntry entry;
    Charge charge;
    GString *text;
} Lines;

static void next_line(Lines *lines)
{
    lines->has_line = row_next(&lines->row);
    if (!lines->has_line)
        return;
    lines->is_whole = take_int(&lines->row);
    ledger_take(&lines->row, &lines->entry, &lines->charge);
    lines->is_whole &= !lines->row.damaged;
}

static bool fail_line(Verification *check, int64_t entry, const char *meter, size_t meter_length,
                      const char *fault)
{
    return audit_walk_fail(&check->walk, "ledger row %" PRId64 " (%.*s) %s", entry,
                           (int)MIN(meter_length, 60), meter, fault);
}

static bool fail_present_line(Verification *check, const Lines *lines, const char *fault)
{
    return fail_line(check, lines->entry.number, lines->charge.meter, strlen(lines->charge.meter),
                     fault);
}

/* Blanks the one of the stated lines that the row is. */
static bool match_line(Lines *lines, const AuditEntry *stated, size_t entry_length, char **parts)
{
    if (!lines->is_whole || lines->entry.at_us != stated->at_us ||
        !g_str_equal(ledger_subject(&lines->entry).text, stated->subject))
        return false;
    ledger_describe_entry(g_string_truncate(lines->text, 0), &lines->entry);
    if (lines->text->len != entry_length || !g_str_has_prefix(stated->detail, lines->text->str))
        return false;
    ledger_describe_charge(g_string_truncate(lines->text, 0), &lines->charge);
    for (; *parts; parts++)
        if (**parts && g_str_equal(*parts, lines->text->str)) {
            **parts = '\0';
            return true;
        }
    return false;
}

static bool check_lines(Verification *check, const TrailRow *stored, Lines *lines)
{
    const AuditEntry *stated = &stored->entry;
    const char *mark = stated->amount ? strstr(stated->detail, LINES_MARK) : NULL;
    g_auto(GStrv) parts = mark ? g_strsplit(mark + strlen(LINES_MARK), " ", -1) : NULL;
    for (; lines->has_line && lines->entry.number <= stored->number; next_line(lines)) {
        if (!mark || lines->entry.number < stored->number)
            return fail_present_line(check, lines, "is not in the chain: it was added, or moved");
        if (!match_line(lines, stated, (size_t)(mark - stated->detail), parts))
            return fail_present_line(check, lines,
                                     "has been changed: the audit row of that number differs");
        check->ledger_rows++;
    }
    for (char **part = parts; part && *part; part++)
        if (**part)
            return fail_line(check, stored->number, *part, strcspn(*part, "="), "is missing");
    return true;
}

static bool check_row(Verification *check, Row *row, Lines *lines)
{
    TrailRow stored;
    uint64_t seal = 0;
    bool is_whole = take_int(row);
    trail_take(row, &stored);
    take_into(row, &seal, sizeof seal);
    if (!is_whole || row->damaged)
        stored.hash = (Key){0};
    if (!audit_walk_row(&check->walk, stored.number, &stored.entry, &stored.hash))
        return false;
    if (seal != chain_seal(check->keyring, &stored.hash))
        return audit_walk_fail(&check->walk,
                               "row %" PRId64 " has been changed, and its hash made anew",
                               stored.number);
    return check_lines(check, &stored, lines);
}

/* Gives whether there are further rows to check. */
static bool check_page(Verification *check, const Statements *page, int64_t last)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Lines lines = {statements_rows(page, QUERY_LEDGER_SPAN), .text = text};
    next_line(&lines);
    for (Row row = statements_rows(page, QUERY_AUDIT_SPAN); row_next(&row);)
        if (!check_row(check, &row, &lines))
            return false;
    return check->walk.walked.number == last && last < check->head.number;
}

static bool check_rest(Db *db, Verification *check, Error *err)
{
    g_auto(Statements) read = {0};
    put_int(statements_add(&read, QUERY_AUDIT_STRAYS), check->tenant);
    put_int(statements_add(&read, QUERY_TOTALS_CHECK), check->tenant);
    if (!db_run(db, &read, err))
        return false;

    static const char *const strays[] = {"row", "ledger row", "the tenant"};
    for (Row row = statements_rows(&read, QUERY_AUDIT_STRAYS); row_next(&row);)
        for (size_t i = 0; i < G_N_ELEMENTS(strays); i++) {
            bool is_there = !row_peek_null(&row);
            const char *name = take_text(&row);
            if (is_there)
                audit_walk_fail(&check->walk, "%s %s is not under the signed head", strays[i],
                                name);
        }
    for (Row row = statements_rows(&read, QUERY_TOTALS_CHECK); row_next(&row);) {
        const char *period = take_text(&row);
        const char *meter = take_text(&row);
        const char *model = take_text(&row);
        audit_walk_fail(&check->walk, "the total for %s (%s%s%s) is not the sum of its ledger rows",
                        period, meter, *model ? ", " : "", model);
    }
    return true;
}

static bool read_head(Db *db, Verification *check, Error *err)
{
    g_auto(Statements) read = {0};
    put_int(statements_add(&read, QUERY_AUDIT_HEAD_LOAD), check->tenant);
    if (!db_run(db, &read, err))
        return false;
    for (Row row = statements_rows(&read, QUERY_AUDIT_HEAD_LOAD); row_next(&row);) {
        check->head = chain_take_head(&row);
        if (!g_str_equal(take_text(&row), check->walk.chain))
            audit_walk_fail(&check->walk, "the tenant's row is missing, or has another name");
    }
    return check->has_head = true;
}

bool verify_step(Db *db, Verification *check, Error *err)
{
    if (!check->has_head && !read_head(db, check, err))
        return false;
    int64_t walked = check->walk.walked.number;
    int64_t last = MIN(walked + PAGE_ROWS, check->head.number);
    g_auto(Statements) page = {0};
    static const Query queries[] = {QUERY_AUDIT_SPAN, QUERY_LEDGER_SPAN};
    for (size_t i = 0; i < G_N_ELEMENTS(queries); i++) {
        Parameters *parameters = statements_add(&page, queries[i]);
        put_int(parameters, check->tenant);
        put_int(parameters, walked == 0 ? INT64_MIN : walked + 1);
        put_int(parameters, last);
    }
    if (!db_run(db, &page, err))
        return false;
    if (check_page(check, &page, last))
        return true;
    check->is_done = !audit_walk_end(&check->walk, &check->head) || check_rest(db, check, err);
    return check->is_done;
}
