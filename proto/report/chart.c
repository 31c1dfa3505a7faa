#include "proto/report/chart.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/units.h"
#include "proto/report/rounding.h"

/* In the units of the view box, which are about a tenth of a pixel. */
enum {
    WIDTH = 7200,
    TOP = 100,
    HEIGHT = 1400,
    BASE = TOP + HEIGHT,
    CHARACTER = 62,
    GAP = 70,
    THINNEST_BAR = 10,
    WIDEST_BAR = 480,
    MOST_STEPS = 5,
    MOST_LABELS = 11,
};

static const char *const series_names[CHART_SERIES] = {"Tokens", "Compute", "Calls"};

const char *chart_month_name(const char *day)
{
    static const char *const names[] = {"January",   "February", "March",    "April",
                                        "May",       "June",     "July",     "August",
                                        "September", "October",  "November", "December"};
    long month = strtol(day + strlen("2027-"), NULL, 10);
    return names[CLAMP(month, 1, 12) - 1];
}

ShortText chart_day_text(const char *day)
{
    ShortText result;
    g_snprintf(result.text, sizeof result.text, "%ld %.3s %.4s",
               strtol(day + strlen("2027-01-"), NULL, 10), chart_month_name(day), day);
    return result;
}

void chart_init(Chart *chart, int32_t from, int32_t to)
{
    int days = to - from < CHART_BARS ? 1 : 7;
    *chart = (Chart){.heading = days == 1 ? "Daily spend" : "Weekly spend"};
    if (to - from >= 7 * CHART_BARS) {
        chart->months = 1;
        while (day_month_start(from, chart->months * CHART_BARS) <= to)
            chart->months += chart->months == 1 ? 11 : 12;
        chart->heading = chart->months == 1 ? "Monthly spend" : "Spend over the years";
    }
    for (int32_t day = from; day <= to;
         day = chart->months ? day_month_start(day, chart->months) : day + days)
        chart->starts[chart->bars++] = day_format(day);
}

void chart_empty(Chart *chart)
{
    memset(chart->amounts, 0, sizeof chart->amounts);
}

void chart_add(Chart *chart, const char *day, const Figures *figures)
{
    int bar = 0;
    while (bar + 1 < chart->bars && strcmp(chart->starts[bar + 1].text, day) <= 0)
        bar++;
    for (int series = 0; series < CHART_SERIES; series++)
        chart->amounts[bar][series] += figures->of[FIGURE_TOKEN_COST + series];
}

static Money bar_total(const Chart *chart, int bar)
{
    Money total = 0;
    for (int series = 0; series < CHART_SERIES; series++)
        total += MAX(chart->amounts[bar][series], 0);
    return total;
}

/* One, two or five times a power of ten. */
static Money choose_step(Money highest, int *ret_places)
{
    static const int leads[] = {1, 2, 5};
    *ret_places = MONEY_SCALE;
    for (Money power = 1;; power *= 10, *ret_places = MAX(*ret_places - 1, 0))
        for (size_t i = 0; i < G_N_ELEMENTS(leads); i++)
            if (power * leads[i] * MOST_STEPS >= highest)
                return power * leads[i];
}

static void write_legend(const Chart *chart, GString *out)
{
    g_string_append(out, "<span class=\"legend\">");
    for (int series = 0; series < CHART_SERIES; series++) {
        bool used = false;
        for (int bar = 0; bar < chart->bars; bar++)
            used |= chart->amounts[bar][series] > 0;
        if (used)
            g_string_append_printf(out, "<i class=\"s%d\"></i>%s", series, series_names[series]);
    }
    g_string_append(out, "</span>");
}

static void write_bar(const Chart *chart, int bar, int left, Money top, int places, GString *out)
{
    int pitch = (WIDTH - left) / chart->bars, width = MIN(pitch * 3 / 4, WIDEST_BAR);
    int middle = left + (WIDTH - left) * (2 * bar + 1) / (2 * chart->bars);
    ShortText day = chart_day_text(chart->starts[bar].text);
    Money total = bar_total(chart, bar);
    if (total > 0) {
        ShortText amount = rounding_text(rounding_nearest(total, places), total, places);
        bool tiny = *amount.text == '<';
        g_string_append_printf(out, "<g><title>%s: %s$%s</title>", day.text, tiny ? "&lt;" : "",
                               amount.text + tiny);
        for (int series = 0, y = BASE; series < CHART_SERIES; series++) {
            int height = (int)(chart->amounts[bar][series] * HEIGHT / top);
            /* A day with any cost must not look like a day with none. */
            if (y == BASE && chart->amounts[bar][series] > 0)
                height = MAX(height, THINNEST_BAR);
            if (height > 0)
                g_string_append_printf(
                    out, "<rect class=\"s%d\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/>",
                    series, middle - width / 2, y -= height, width, height);
        }
        g_string_append(out, "</g>");
    }
    if (bar % ((chart->bars + MOST_LABELS - 1) / MOST_LABELS) != 0)
        return;
    if (!chart->months)
        *strrchr(day.text, ' ') = '\0';
    g_string_append_printf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%s</text>", middle,
                           BASE + 170, chart->months ? strchr(day.text, ' ') + 1 : day.text);
}

void chart_write(const Chart *chart, GString *out)
{
    Money highest = 0;
    for (int bar = 0; bar < chart->bars; bar++)
        highest = MAX(highest, bar_total(chart, bar));
    if (highest == 0)
        return;
    int places = 0;
    Money step = choose_step(highest, &places), top = (highest + step - 1) / step * step;
    places = places == 1 ? CENT_PLACES : places;
    int left = ((int)strlen(rounding_text(top, top, places).text) + 1) * CHARACTER + GAP;

    g_string_append_printf(out,
                           "<figure><figcaption><h2>%s <small>at cost, before adjustments"
                           "</small></h2>",
                           chart->heading);
    write_legend(chart, out);
    g_string_append_printf(out,
                           "</figcaption>\n<svg viewBox=\"0 0 %d %d\" role=\"img\" "
                           "aria-label=\"%s\">",
                           WIDTH + 2 * GAP, BASE + 220, chart->heading);
    for (Money level = 0; level <= top; level += step) {
        int y = BASE - (int)(level * HEIGHT / top);
        g_string_append_printf(out,
                               "<path d=\"M%d %dH%d\"/><text x=\"%d\" y=\"%d\" "
                               "text-anchor=\"end\">$%s</text>",
                               left, y, WIDTH, left - GAP, y + 35,
                               rounding_text(level, level, level == 0 ? 0 : places).text);
    }
    for (int bar = 0; bar < chart->bars; bar++)
        write_bar(chart, bar, left, top, MAX(places + (places > CENT_PLACES), CENT_PLACES), out);
    g_string_append(out, "</svg></figure>\n");
}
