/* The HTML of statements. It has no script and refers to nothing outside itself. */
#pragma once

#include "proto/report/chart.h"
#include "proto/report/export.h"
#include "proto/report/grouping.h"

#define PAGE_POLICY                                                                                \
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"

/* Everything about one tenant. */
typedef struct {
    char *tenant; /* "" if there is no cost and none was named */
    Grouping *cost_centers;
    Grouping *lines; /* by page_line_keys() */
    Grouping *own;   /* by the user's keys, or NULL */
    Chart chart;
} Statement;

Columns page_line_keys(void);

/* These add to the export's text. `tenant` is for the title, and may be "". */
void page_open(Export *export, const char *tenant);
void page_add(Export *export, Statement *statement);
void page_close(Export *export);
