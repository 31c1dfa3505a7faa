/*
 * The one rounding rule. A total is rounded once, half away from zero. Every line and part is then
 * rounded up or down, so that lines add up to the total and a line's parts to its cost.
 */
#pragma once

#include "proto/report/columns.h"

typedef struct {
    Figures exact, shown;
} Line;

/* Two; or, if the lines come to less than a dollar, enough for the smallest amount's first digit.
 */
int rounding_places(Line *const *lines, size_t count);

/* Sets `shown` in each line. The total's is the sum of theirs. Money gets `places`, and seconds get
 * SECONDS_PLACES. */
Line rounding_apply(Line *const *lines, size_t count, int places);

enum {
    CENT_PLACES = 2,
    SECONDS_PLACES = 2
};

Decimal rounding_nearest(Decimal value, int places);

/* "1,234.50". What was rounded to nothing is "<0.01", or ">-0.01". */
ShortText rounding_text(Decimal shown, Decimal exact, int places);
/* The same for a line's figure, where `places` are those of money. */
ShortText rounding_figure_text(const Line *line, Figure figure, int places);
int rounding_figure_places(Figure figure, int places);
