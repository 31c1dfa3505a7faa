/* The cost of usage over a period, as stacked bars in SVG. A bar is a day, unless there are many.
 */
#pragma once

#include "proto/report/columns.h"

enum {
    CHART_BARS = 93,
    CHART_SERIES = FIGURE_CALL_COST - FIGURE_TOKEN_COST + 1
};

typedef struct {
    ShortText starts[CHART_BARS]; /* the first day of each bar */
    Money amounts[CHART_BARS][CHART_SERIES];
    int bars;
    int months; /* in a bar; 0 if it is a day or a week */
    const char *heading;
} Chart;

/* An empty chart. Both days are included. */
void chart_init(Chart *chart, int32_t from, int32_t to);
void chart_empty(Chart *chart);

void chart_add(Chart *chart, const char *day, const Figures *figures);

/* A <figure>, or nothing if there was no usage. */
void chart_write(const Chart *chart, GString *out);

/* "5 Jan 2027", from "2027-01-05", in any locale. */
ShortText chart_day_text(const char *day);
const char *chart_month_name(const char *day);
