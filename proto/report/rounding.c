#include "proto/report/rounding.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_PART = FIGURE_TOKEN_COST,
    PARTS = FIGURE_ADJUSTMENTS - FIRST_PART + 1
};

/* A claim to be rounded up. */
typedef struct {
    Decimal exact, strength;
    Decimal *shown;
    size_t order;
} Claim;

static Decimal unit_of(int places)
{
    Decimal unit = 1;
    for (int place = places; place < MONEY_SCALE; place++)
        unit *= 10;
    return unit;
}

/* Never negative, so that credits and charges are treated alike. */
static Decimal remainder_of(Decimal value, Decimal unit)
{
    Decimal rest = value % unit;
    return rest < 0 ? rest + unit : rest;
}

Decimal rounding_nearest(Decimal value, int places)
{
    Decimal unit = unit_of(places);
    return (value + (value < 0 ? -unit : unit) / 2) / unit * unit;
}

int rounding_places(Line *const *lines, size_t count)
{
    Money cost = 0, billed = 0, smallest = MONEY_DOLLAR;
    for (size_t i = 0; i < count; i++) {
        const Decimal *exact = lines[i]->exact.of;
        billed += ABS(exact[FIGURE_BILLED]);
        for (int part = 0; part < PARTS; part++)
            cost += ABS(exact[FIRST_PART + part]);
        for (Figure figure = 0; figure < FIGURE_INPUT_TOKENS; figure++)
            if (exact[figure] != 0)
                smallest = MIN(smallest, ABS(exact[figure]));
    }
    int places = CENT_PLACES;
    while (MAX(cost, billed) < MONEY_DOLLAR && unit_of(places) > smallest)
        places++;
    return places;
}

static int strongest_first(const void *left, const void *right)
{
    const Claim *a = left, *b = right;
    if (a->strength != b->strength)
        return a->strength > b->strength ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

static Claim claim_of(Decimal exact, Decimal *shown, size_t order, Decimal unit)
{
    return (Claim){exact, remainder_of(exact, unit), shown, order};
}

/* `total` is the claims' sum, rounded up or down, so there are always enough with a remainder. */
static void apportion(Claim *claims, size_t count, Decimal total, Decimal unit)
{
    size_t open = 0;
    for (size_t i = 0; i < count; i++) {
        *claims[i].shown = claims[i].exact - remainder_of(claims[i].exact, unit);
        total -= *claims[i].shown;
        if (*claims[i].shown != claims[i].exact)
            claims[open++] = claims[i];
    }
    g_assert(total >= 0 && total / unit <= (Decimal)open);
    qsort(claims, open, sizeof *claims, strongest_first);
    for (size_t i = 0; total > 0; i++, total -= unit)
        *claims[i].shown += unit;
}

static int main_part(const Line *line)
{
    const Decimal *parts = &line->exact.of[FIRST_PART];
    int largest = 0;
    for (int part = 1; part < PARTS; part++)
        if (ABS(parts[part]) > ABS(parts[largest]))
            largest = part;
    return largest;
}

/*
 * Lines compete only with those of their kind. Otherwise a thousand compute lines of 0.003 would
 * all lose to token lines, and the compute column would add up to nothing.
 */
static void round_costs(Line *const *lines, size_t count, Claim *claims, Money total, Decimal unit)
{
    Money shares[PARTS] = {0};
    for (size_t i = 0; i < count; i++)
        shares[main_part(lines[i])] += lines[i]->exact.of[FIGURE_COST];
    Claim kinds[PARTS];
    for (int part = 0; part < PARTS; part++)
        kinds[part] = claim_of(shares[part], &shares[part], part, unit);
    apportion(kinds, PARTS, total, unit);

    for (int part = 0; part < PARTS; part++) {
        size_t found = 0;
        for (size_t i = 0; i < count; i++)
            if (main_part(lines[i]) == part)
                claims[found++] = claim_of(lines[i]->exact.of[FIGURE_COST],
                                           &lines[i]->shown.of[FIGURE_COST], i, unit);
        apportion(claims, found, shares[part], unit);
    }
}

static void round_parts(Line *const *lines, size_t count, Decimal unit)
{
    Money carried[PARTS] = {0};
    for (size_t i = 0; i < count; i++) {
        const Money *exact = &lines[i]->exact.of[FIRST_PART];
        Money *shown = &lines[i]->shown.of[FIRST_PART];
        Claim claims[PARTS];
        for (int part = 0; part < PARTS; part++) {
            claims[part] = claim_of(exact[part], &shown[part], part, unit);
            claims[part].strength += carried[part];
        }
        apportion(claims, PARTS, lines[i]->shown.of[FIGURE_COST], unit);
        for (int part = 0; part < PARTS; part++)
            carried[part] += exact[part] - shown[part];
    }
}

/* An amount that equals its line's cost goes the same way, as far as the total allows. */
static void round_column(Line *const *lines, size_t count, Claim *claims, Figure figure,
                         Decimal total, Decimal unit)
{
    for (size_t i = 0; i < count; i++) {
        Line *line = lines[i];
        Decimal exact = line->exact.of[figure];
        claims[i] = claim_of(exact, &line->shown.of[figure], i, unit);
        if (cost_figures[figure].kind == VALUE_MONEY && exact == line->exact.of[FIGURE_COST])
            claims[i].strength += line->shown.of[FIGURE_COST] > exact ? unit : -unit;
    }
    apportion(claims, count, total, unit);
}

int rounding_figure_places(Figure figure, int places)
{
    if (cost_figures[figure].kind == VALUE_MONEY)
        return places;
    return cost_figures[figure].kind == VALUE_SECONDS ? SECONDS_PLACES : 0;
}

Line rounding_apply(Line *const *lines, size_t count, int places)
{
    Line total = {0};
    for (size_t i = 0; i < count; i++)
        figures_add(&total.exact, &lines[i]->exact);

    g_autofree Claim *claims = g_new(Claim, count + 1);
    round_costs(lines, count, claims, rounding_nearest(total.exact.of[FIGURE_COST], places),
                unit_of(places));
    round_parts(lines, count, unit_of(places));
    for (Figure figure = FIGURE_BILLED; figure < FIGURE_COUNT; figure++) {
        int own = rounding_figure_places(figure, places);
        if (figure == FIGURE_BILLED || figure > FIGURE_ADJUSTMENTS)
            round_column(lines, count, claims, figure,
                         rounding_nearest(total.exact.of[figure], own), unit_of(own));
    }
    for (size_t i = 0; i < count; i++)
        figures_add(&total.shown, &lines[i]->shown);
    return total;
}

ShortText rounding_text(Decimal shown, Decimal exact, int places)
{
    ShortText result = {""};
    char *end = result.text;
    if (shown == 0 && exact != 0) {
        *end++ = exact < 0 ? '>' : '<';
        shown = exact < 0 ? -unit_of(places) : unit_of(places);
    }
    ShortText plain = decimal_format(shown, MONEY_SCALE, places);
    size_t whole = strcspn(plain.text, ".");
    for (size_t i = 0; plain.text[i] && end < result.text + sizeof result.text - 2; i++) {
        *end++ = plain.text[i];
        if (plain.text[i] != '-' && i + 1 < whole && (whole - i - 1) % 3 == 0)
            *end++ = ',';
    }
    return result;
}

ShortText rounding_figure_text(const Line *line, Figure figure, int places)
{
    return rounding_text(line->shown.of[figure], line->exact.of[figure],
                         rounding_figure_places(figure, places));
}
