/*
 * One cost report on its way into a file. It does no calls and has no thread of its own:
 *
 *     while ((request = export_request(export)))
 *         export_take(export, the broker's reply);
 *     export_finish(export);
 *     while (export_has_more(export))
 *         export_drain(export);
 *
 * Each of these may write to the sink. After a failure, only export_free may follow.
 */
#pragma once

#include "proto/report/columns.h"

typedef struct Export Export;

typedef struct {
    bool (*write)(void *context, const char *data, size_t size, Error *err);
    /* If it is set, each tenant's statement is a file, and this comes before its bytes. */
    bool (*begin_file)(void *context, const char *name, Error *err);
    void *context;
    size_t width; /* of a terminal, or 0 */
} Sink;

/* One request, through all of its pages. */
typedef struct {
    Columns by;
    bool detail;
    bool only_adjustments;
    void (*begin)(Export *export); /* once the period is known; may be NULL */
    bool (*take)(Export *export, const CostRow *row, Error *err);
    bool (*end)(Export *export, Error *err); /* may ask a further inquiry; may be NULL */
} Inquiry;

typedef struct {
    const char *stem, *ending; /* of a file's name */
    const char *content_type;
    bool (*start)(Export *export, Error *err); /* asks the first inquiry */
    /* The rest may be NULL. */
    bool (*finish)(Export *export, Error *err);
    bool (*drain)(Export *export, Error *err);
    void (*clear)(Export *export);
} ReportFormat;

extern const ReportFormat report_json, report_json_lines, report_csv, report_focus, report_workbook,
    report_statement;

/* Its fields are for the formats. */
struct Export {
    const ReportFormat *format;
    Sink sink;
    Arena *arena;
    void *state; /* the format's own, in the arena */

    /* What was asked for. */
    const Paddock__CostParameters *parameters;
    const char *tenant; /* "" if none is named */
    Columns by;         /* the tenant, if no keys were given */
    const char *filter; /* for people, or "" */

    /* From the first page of the latest inquiry. */
    const char *from, *to;
    bool closed;

    GString *text;       /* goes to the sink at the end of each step */
    GString *scratch;    /* for column_text */
    size_t rows;         /* that the inquiry gave before this one */
    int64_t ready_bytes; /* that are left to drain */

    Inquiry inquiry;
    Paddock__CostRequest request;
    GString *cursor;
    bool asking;
};

/* It copies the parameters, and writes nothing yet. `tenant` may be NULL. */
MUST_CHECK bool export_new(const ReportFormat *format, const Paddock__CostParameters *parameters,
                           const char *tenant, Sink sink, Export **ret_export, Error *err);
void export_free(Export *export);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Export, export_free)

/* NULL once it has all that it needs. It lasts until export_take. */
const Paddock__CostRequest *export_request(const Export *export);
MUST_CHECK bool export_take(Export *export, const Paddock__CostReply *page, Error *err);

/* Takes as long as it takes to compress a workbook. Other formats have nothing to do. */
MUST_CHECK bool export_finish(Export *export, Error *err);

bool export_has_more(const Export *export);
MUST_CHECK bool export_drain(Export *export, Error *err);

/* "costs-acme-2027-01.csv", once a page has come. It needs no quoting. */
const char *export_file_name(Export *export, const char *tenant);

/* For the formats. */

void export_ask(Export *export, Inquiry inquiry);
MUST_CHECK bool export_flush(Export *export, Error *err);

/* The keys that keep apart all that a daily roll-up does, tenant first, and then the user's. */
Columns export_daily_keys(Export *export);

/* Whether the filter lets any adjustment through. */
bool export_may_have_adjustments(const Export *export);

/* Whether the period is exactly one month. */
bool export_is_month(const Export *export);
