#include <criterion/criterion.h>

#include "proto/report/rounding.h"

#define CENT (MONEY_DOLLAR / 100)

TestSuite(rounding, .timeout = 60);

enum {
    MOST_LINES = 2000
};

typedef struct {
    Line items[MOST_LINES], *lines[MOST_LINES], total;
    size_t count;
    int places;
} Ledger;

static Line *add(Ledger *ledger, Figure part, const char *dollars)
{
    Error err;
    Line *line = ledger->lines[ledger->count] = &ledger->items[ledger->count];
    ledger->count++;
    cr_assert(money_parse_signed(dollars, &line->exact.of[part], &err));
    line->exact.of[FIGURE_COST] = line->exact.of[FIGURE_BILLED] = line->exact.of[part];
    return line;
}

static void apply(Ledger *ledger)
{
    ledger->places = rounding_places(ledger->lines, ledger->count);
    ledger->total = rounding_apply(ledger->lines, ledger->count, ledger->places);
}

/* Both are amounts with spaces between them, and `expected` ends with the total. */
static void assert_shown(const char *amounts, const char *expected)
{
    g_autofree Ledger *ledger = g_new0(Ledger, 1);
    g_auto(GStrv) words = g_strsplit(amounts, " ", -1);
    for (char **word = words; *word; word++)
        add(ledger, FIGURE_TOKEN_COST, *word);
    apply(ledger);
    g_autoptr(GString) shown = g_string_new(NULL);
    for (size_t i = 0; i < ledger->count; i++)
        g_string_append_printf(
            shown, "%s ", rounding_figure_text(ledger->lines[i], FIGURE_COST, ledger->places).text);
    g_string_append_printf(shown, "= %s",
                           rounding_figure_text(&ledger->total, FIGURE_COST, ledger->places).text);
    cr_assert_str_eq(shown->str, expected, "%s became %s", amounts, shown->str);
}

Test(rounding, a_half_goes_away_from_zero)
{
    assert_shown("1234567.005", "1,234,567.01 = 1,234,567.01");
    assert_shown("-123.005", "-123.01 = -123.01");
    assert_shown("1.004999999999", "1.00 = 1.00");
}

Test(rounding, the_largest_remainders_get_the_spare_cents)
{
    assert_shown("1.333 1.334 1.333", "1.33 1.34 1.33 = 4.00");
    assert_shown("1.006 1.007 1.005 1.00", "1.01 1.01 1.00 1.00 = 4.02");
}

Test(rounding, what_is_left_with_nothing_is_not_shown_as_zero)
{
    assert_shown("5 0.001 -0.001 0", "5.00 <0.01 >-0.01 0.00 = 5.00");
    assert_shown("5.001 -5", "5.00 -5.00 = <0.01");
}

Test(rounding, less_than_a_dollar_gets_the_places_that_its_smallest_amount_needs)
{
    assert_shown("0.5 0.000412", "0.5000 0.0004 = 0.5004");
    assert_shown("0.25 0.031", "0.25 0.03 = 0.28");
    assert_shown("0.000000000001", "0.000000000001 = 0.000000000001");
    assert_shown("0.6 -0.6 0.0004", "0.60 -0.60 <0.01 = <0.01");
    assert_shown("", "= 0.00");
}

Test(rounding, many_small_compute_lines_keep_their_total_beside_token_lines)
{
    g_autofree Ledger *ledger = g_new0(Ledger, 1);
    for (int i = 0; i < MOST_LINES / 2; i++) {
        add(ledger, FIGURE_COMPUTE_COST, "0.003");
        add(ledger, FIGURE_TOKEN_COST, "2.006");
    }
    apply(ledger);

    cr_assert(ledger->total.shown.of[FIGURE_COMPUTE_COST] == 3 * MONEY_DOLLAR);
    cr_assert(ledger->total.shown.of[FIGURE_TOKEN_COST] == 2006 * MONEY_DOLLAR);
}

Test(rounding, a_line_without_markup_is_billed_what_it_is_shown_to_cost)
{
    g_autofree Ledger *ledger = g_new0(Ledger, 1);
    Line *plain = add(ledger, FIGURE_TOKEN_COST, "1.004");
    add(ledger, FIGURE_TOKEN_COST, "1.003")->exact.of[FIGURE_BILLED] += CENT * 11 + CENT / 5;
    apply(ledger);

    cr_assert(plain->shown.of[FIGURE_COST] == 101 * CENT);
    cr_assert(plain->shown.of[FIGURE_BILLED] == 101 * CENT);
}

static void fill_at_random(Ledger *ledger, GRand *random)
{
    int most_digits = g_rand_int_range(random, 1, 17);
    for (int left = g_rand_int_range(random, 0, 200); left > 0; left--) {
        Decimal *exact = add(ledger, FIGURE_COST, "0")->exact.of;
        for (Figure part = FIGURE_TOKEN_COST; part <= FIGURE_ADJUSTMENTS; part++) {
            for (int digits = g_rand_int_range(random, -4, most_digits + 1); digits > 0; digits--)
                exact[part] = exact[part] * 10 + g_rand_int_range(random, 0, 10);
            if (part == FIGURE_ADJUSTMENTS && g_rand_boolean(random))
                exact[part] = -exact[part];
            exact[FIGURE_COST] += exact[part];
        }
        exact[FIGURE_BILLED] = exact[FIGURE_COST] * (g_rand_boolean(random) ? 100 : 115) / 100;
        exact[FIGURE_ESTIMATED_COST] = exact[FIGURE_TOKEN_COST] / g_rand_int_range(random, 1, 4);
    }
}

static void check_line(const Line *line, int places, Money slack, guint32 seed)
{
    const Money *shown = line->shown.of;
    cr_assert(shown[FIGURE_COST] == shown[FIGURE_TOKEN_COST] + shown[FIGURE_COMPUTE_COST] +
                                        shown[FIGURE_CALL_COST] + shown[FIGURE_ADJUSTMENTS],
              "seed %u", seed);
    for (Figure figure = 0; figure < FIGURE_INPUT_TOKENS; figure++) {
        ShortText text = rounding_figure_text(line, figure, places);
        if (ABS(shown[figure] - line->exact.of[figure]) >= slack ||
            shown[figure] != rounding_nearest(shown[figure], places) ||
            (line->exact.of[figure] != 0) != (strpbrk(text.text, "123456789") != NULL))
            cr_assert_fail("seed %u: %s is shown as %s", seed,
                           money_format(line->exact.of[figure]).text, text.text);
    }
}

Test(rounding, any_table_adds_up_both_ways_and_stays_near_the_truth)
{
    for (guint32 seed = 1; seed <= 500; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree Ledger *ledger = g_new0(Ledger, 1);
        fill_at_random(ledger, random);
        apply(ledger);

        Money unit = MONEY_DOLLAR;
        for (int place = 0; place < ledger->places; place++)
            unit /= 10;
        Line sum = {0};
        for (size_t i = 0; i < ledger->count; i++) {
            check_line(ledger->lines[i], ledger->places, unit, seed);
            figures_add(&sum.shown, &ledger->lines[i]->shown);
            figures_add(&sum.exact, &ledger->lines[i]->exact);
        }
        cr_assert_arr_eq(&sum, &ledger->total, sizeof sum, "seed %u", seed);
        check_line(&sum, ledger->places, 3 * unit, seed);
        for (Figure figure = FIGURE_COST; figure <= FIGURE_BILLED; figure++)
            cr_assert(sum.shown.of[figure] ==
                          rounding_nearest(sum.exact.of[figure], ledger->places),
                      "seed %u", seed);
    }
}
