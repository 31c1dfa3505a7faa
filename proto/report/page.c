#include "proto/report/page.h"

#include <string.h>

#include "proto/report/meters.h"
#include "proto/report/page_style.h"
#include "proto/report/quoting.h"

#define NONE "<span class=\"none\">(none)</span>"

typedef enum {
    SECTION_TOKENS,
    SECTION_CALLS,
    SECTION_COMPUTE,
    SECTION_ESTIMATED,
    SECTION_SELF_PAID,
    SECTION_ADJUSTMENTS,
    SECTION_COUNT,
} Section;

static const struct {
    const char *title, *note;
} sections[SECTION_COUNT] = {
    [SECTION_TOKENS] = {"Tokens", ""},
    [SECTION_CALLS] = {"Priced calls", ""},
    [SECTION_COMPUTE] = {"Compute", ""},
    [SECTION_ESTIMATED] = {"Estimated", "no usage was reported, so the amount held is charged"},
    [SECTION_SELF_PAID] = {"Paid by the tenant", "directly to the provider, and not billed again"},
    [SECTION_ADJUSTMENTS] = {"Adjustments", ""},
};

Columns page_line_keys(void)
{
    static const CostColumn *keys[] = {
        COLUMN(PROVIDER), COLUMN(MODEL),    COLUMN(METER), COLUMN(UNIT_PRICE), COLUMN(BASIS),
        COLUMN(PAID_BY),  COLUMN(CORRECTS), COLUMN(ENTRY), COLUMN(AT),         COLUMN(REASON),
    };
    return (Columns){keys, G_N_ELEMENTS(keys)};
}

#define LINE_KEY(lines, group, name) grouping_key(lines, group, COLUMN(name))

/* The element keeps right-to-left text from reordering what stands beside it. */
static void add_text(GString *out, const char *text)
{
    g_string_append(out, "<bdi>");
    quote_html(out, text);
    g_string_append(out, "</bdi>");
}

static void add_dollars(GString *out, const Grouping *grouping, Figure figure)
{
    ShortText amount = rounding_figure_text(&grouping->total, figure, grouping->places);
    size_t signs = strspn(amount.text, "<>-");
    g_autofree char *text =
        g_strdup_printf("%.*s$%s", (int)signs, amount.text, amount.text + signs);
    quote_html(out, text);
}

static void add_cell(GString *out, const char *tag, const Line *line, Figure figure, int places)
{
    g_string_append_printf(out, "<%s class=\"n %s\">", tag, cost_figures[figure].name);
    quote_html(out, rounding_figure_text(line, figure, places).text);
    g_string_append_printf(out, "</%s>", tag);
}

static void end_with_amounts(GString *out, const char *tag, const Line *line, int places)
{
    add_cell(out, tag, line, FIGURE_COST, places);
    add_cell(out, tag, line, FIGURE_BILLED, places);
    g_string_append(out, "</tr>\n");
}

static void add_period(GString *out, const Export *export)
{
    if (export_is_month(export))
        g_string_append_printf(out, "%s %.4s", chart_month_name(export->from), export->from);
    else if (g_str_equal(export->from, export->to))
        g_string_append(out, chart_day_text(export->from).text);
    else
        g_string_append_printf(out, "%s to %s", chart_day_text(export->from).text,
                               chart_day_text(export->to).text);
}

void page_open(Export *export, const char *tenant)
{
    GString *out = export->text;
    g_string_append(out, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                         "<meta http-equiv=\"Content-Security-Policy\" content=\"" PAGE_POLICY
                         "\">\n<meta name=\"viewport\" content=\"width=device-width\">\n<title>");
    g_string_append(out, *tenant ? "Statement for " : "Statements");
    quote_html(out, tenant);
    g_string_append(out, ", ");
    add_period(out, export);
    g_string_append_printf(out, "</title>\n<style>\n%s</style></head><body>\n", page_style);
}

void page_close(Export *export)
{
    g_string_append(export->text, "</body></html>\n");
}

static void add_header(GString *out, const Export *export, const Statement *statement)
{
    g_string_append(out, "<header><div><p class=\"label\">Statement &#183; ");
    add_period(out, export);
    g_string_append(out, "</p><h1>");
    quote_html(out, *statement->tenant ? statement->tenant : "No charges");
    g_string_append(out, "</h1></div><div><p class=\"label\">Billed</p><p class=\"headline\">");
    add_dollars(out, statement->lines, FIGURE_BILLED);
    g_string_append_printf(out,
                           "</p></div></header>\n<dl><div><dt>Period (UTC)</dt><dd>%s to %s</dd>"
                           "</div><div><dt>Status</dt><dd class=%s</dd></div>",
                           export->from, export->to,
                           export->closed ? "\"closed\">Closed: these amounts are final"
                                          : "\"open\">Still open: these amounts may change");
    const Grouping *centers = statement->cost_centers;
    for (size_t i = 0; i < centers->n_groups; i++) {
        g_string_append(out, i == 0 ? "<div><dt>Cost centre</dt><dd>" : ", then ");
        if (*centers->groups[i]->keys[0])
            add_text(out, centers->groups[i]->keys[0]);
        else
            g_string_append(out, NONE);
        g_string_append(out, i + 1 == centers->n_groups ? "</dd></div>" : "");
    }
    if (*export->filter) {
        g_string_append(out, "<div><dt>Only charges with</dt><dd>");
        add_text(out, export->filter);
        g_string_append(out, "</dd></div>");
    }
    g_string_append(out, "</dl>\n");
}

static void add_figures(GString *out, const Grouping *lines)
{
    g_string_append(out, "<dl class=\"figures\">");
    for (Figure figure = 0; figure < FIGURE_INPUT_TOKENS; figure++) {
        if (figure == FIGURE_BILLED || (figure != FIGURE_COST && !grouping_has(lines, figure)))
            continue;
        g_string_append_printf(out, "<div><dt>%s</dt><dd>", cost_figures[figure].title);
        add_dollars(out, lines, figure);
        g_string_append(out, "</dd></div>");
    }
    g_string_append(out, "</dl>\n");
}

static Section section_of(const Grouping *lines, const Group *group)
{
    Figure part = meter_terms(LINE_KEY(lines, group, METER))->part;
    if (part == FIGURE_ADJUSTMENTS)
        return SECTION_ADJUSTMENTS;
    if (g_str_equal(LINE_KEY(lines, group, PAID_BY), "tenant"))
        return SECTION_SELF_PAID;
    if (g_str_equal(LINE_KEY(lines, group, BASIS), "estimated"))
        return SECTION_ESTIMATED;
    if (part == FIGURE_COMPUTE_COST)
        return SECTION_COMPUTE;
    return part == FIGURE_TOKEN_COST ? SECTION_TOKENS : SECTION_CALLS;
}

static int compare_models(const Grouping *lines, const Group *a, const Group *b)
{
    return strcmp(LINE_KEY(lines, a, PROVIDER), LINE_KEY(lines, b, PROVIDER))
               ?: strcmp(LINE_KEY(lines, a, MODEL), LINE_KEY(lines, b, MODEL));
}

static int in_reading_order(const void *left, const void *right, void *lines)
{
    const Group *a = *(Group *const *)left, *b = *(Group *const *)right;
    if (section_of(lines, a) != section_of(lines, b))
        return (int)section_of(lines, a) - (int)section_of(lines, b);
    if (section_of(lines, a) == SECTION_ADJUSTMENTS)
        return strcmp(LINE_KEY(lines, a, AT), LINE_KEY(lines, b, AT));
    return compare_models(lines, a, b)
               ?: (int)(meter_terms(LINE_KEY(lines, a, METER)) -
                        meter_terms(LINE_KEY(lines, b, METER)));
}

static void add_model(GString *out, const Grouping *lines, const Group *group)
{
    add_text(out, LINE_KEY(lines, group, MODEL));
    g_string_append(out, " <small>");
    add_text(out, LINE_KEY(lines, group, PROVIDER));
    g_string_append(out, "</small>");
}

static void add_marks(GString *out, const Grouping *lines, const Group *group)
{
    if (section_of(lines, group) == SECTION_SELF_PAID &&
        g_str_equal(LINE_KEY(lines, group, BASIS), "estimated"))
        g_string_append(out, " <em>estimated</em>");
    if (*LINE_KEY(lines, group, CORRECTS)) {
        g_string_append(out, " <em>for ");
        quote_html(out, LINE_KEY(lines, group, CORRECTS));
        g_string_append(out, "</em>");
    }
}

/* Tokens are priced by the million, as providers list them. */
static void add_price(GString *out, const MeterTerms *meter, const char *price)
{
    enum {
        PRICE_SCALE = 18
    };
    Error ignored;
    Decimal value = 0;
    bool tokens = meter->part == FIGURE_TOKEN_COST;
    g_string_append(out, "<td class=\"n\">");
    if (decimal_parse(price, PRICE_SCALE, &value, &ignored))
        g_string_append_printf(
            out, "%s%s", decimal_format(value, PRICE_SCALE - (tokens ? 6 : 0), CENT_PLACES).text,
            tokens ? " <small>/ 1M</small>" : "");
    g_string_append(out, "</td>");
}

static void add_usage(GString *out, const Grouping *lines, size_t at, size_t first, size_t end)
{
    Group *const *groups = lines->groups;
    const Group *group = groups[at];
    const MeterTerms *meter = meter_terms(LINE_KEY(lines, group, METER));
    if (*LINE_KEY(lines, group, PROVIDER) || *LINE_KEY(lines, group, MODEL)) {
        bool goes_on = at + 1 < end && compare_models(lines, group, groups[at + 1]) == 0;
        g_string_append(out, goes_on ? "<td class=\"same\">" : "<td>");
        if (at == first || compare_models(lines, group, groups[at - 1]) != 0)
            add_model(out, lines, group);
        g_string_append(out, "</td><td>");
    } else {
        g_string_append(out, "<td colspan=\"2\">");
    }
    g_string_append(out, meter->title);
    add_marks(out, lines, group);
    g_string_append(out, "</td>");
    add_cell(out, "td", &group->line, meter->quantity, lines->places);
    add_price(out, meter, LINE_KEY(lines, group, UNIT_PRICE));
}

static void add_adjustment(GString *out, const Grouping *lines, const Group *group)
{
    g_string_append(out, "<td colspan=\"4\">");
    add_text(out, LINE_KEY(lines, group, REASON));
    g_string_append(out, " <small>");
    add_model(out, lines, group);
    if (*LINE_KEY(lines, group, AT))
        g_string_append_printf(out, " (%s)", chart_day_text(LINE_KEY(lines, group, AT)).text);
    g_string_append(out, "</small>");
    add_marks(out, lines, group);
    g_string_append(out, "</td>");
}

/* Gives the index of the next section's first line. */
static size_t add_section(GString *out, const Grouping *lines, size_t first)
{
    Section section = section_of(lines, lines->groups[first]);
    Line sum = {0};
    size_t end = first;
    for (; end < lines->n_groups && section_of(lines, lines->groups[end]) == section; end++) {
        figures_add(&sum.exact, &lines->groups[end]->line.exact);
        figures_add(&sum.shown, &lines->groups[end]->line.shown);
    }
    g_string_append_printf(out, "<tr class=\"section\"><th colspan=\"4\">%s <small>%s</small></th>",
                           sections[section].title, sections[section].note);
    end_with_amounts(out, "th", &sum, lines->places);
    for (size_t at = first; at < end; at++) {
        g_string_append(out, "<tr>");
        if (section == SECTION_ADJUSTMENTS)
            add_adjustment(out, lines, lines->groups[at]);
        else
            add_usage(out, lines, at, first, end);
        end_with_amounts(out, "td", &lines->groups[at]->line, lines->places);
    }
    return end;
}

#define END_OF_HEAD                                                                                \
    "<th class=\"n\">Cost,&#160;$</th><th class=\"n\">Billed,&#160;$</th></tr></thead><tbody>\n"

static void add_lines(GString *out, const Grouping *lines)
{
    g_string_append(out,
                    "<h2>Charges</h2>\n<table><thead><tr><th colspan=\"2\">Item</th>"
                    "<th class=\"n\">Quantity</th><th class=\"n\">Price,&#160;$</th>" END_OF_HEAD);
    for (size_t at = 0; at < lines->n_groups;)
        at = add_section(out, lines, at);
    g_string_append(out, "<tr class=\"total\"><th colspan=\"4\">Total</th>");
    end_with_amounts(out, "th", &lines->total, lines->places);
    g_string_append(out, "</tbody></table>\n");
}

/* A page has room for few columns, so the kinds of token are summed. */
static void end_own_row(GString *out, const char *tag, const Grouping *own, const Line *line)
{
    Decimal tokens = 0;
    for (Figure figure = FIGURE_INPUT_TOKENS; figure <= FIGURE_OUTPUT_TOKENS; figure++)
        tokens += line->exact.of[figure];
    g_string_append_printf(out, "<%s class=\"n\">%s</%s>", tag,
                           rounding_text(tokens, tokens, 0).text, tag);
    add_cell(out, tag, line, FIGURE_CPU_SECONDS, own->places);
    end_with_amounts(out, tag, line, own->places);
}

/* It may start a page, so it names the tenant again. */
static void add_own(GString *out, const Grouping *own, const char *tenant)
{
    g_autofree char *title = grouping_title(own);
    g_string_append(out, "<section><h2>By ");
    add_text(out, title);
    g_string_append(out, " <small>");
    add_text(out, tenant);
    g_string_append(out, "</small></h2>\n<table><thead><tr>");
    for (size_t i = 0; i < own->keys.n_items; i++) {
        g_string_append(out, "<th>");
        add_text(out, own->keys.items[i]->title);
        g_string_append(out, "</th>");
    }
    g_string_append(out, "<th class=\"n\">Tokens</th><th class=\"n\">CPU seconds</th>" END_OF_HEAD);
    for (size_t at = 0; at < own->n_groups; at++) {
        g_string_append(out, "<tr>");
        for (size_t i = 0; i < own->keys.n_items; i++) {
            g_string_append(out, *own->groups[at]->keys[i] ? "<td>" : "<td>" NONE);
            add_text(out, own->groups[at]->keys[i]);
            g_string_append(out, "</td>");
        }
        end_own_row(out, "td", own, &own->groups[at]->line);
    }
    g_string_append_printf(out, "<tr class=\"total\"><th colspan=\"%zu\">Total</th>",
                           own->keys.n_items);
    end_own_row(out, "th", own, &own->total);
    g_string_append(out, "</tbody></table></section>\n");
}

void page_add(Export *export, Statement *statement)
{
    GString *out = export->text;
    Grouping *lines = statement->lines, *own = statement->own;
    grouping_sort(lines);
    /* This sort is stable, so prices stay in order. */
    g_qsort_with_data(lines->groups, (int)lines->n_groups, sizeof(Group *), in_reading_order,
                      lines);
    if (own)
        grouping_sort(own);
    grouping_round((Grouping *[]){lines, own}, own ? 2 : 1);

    g_string_append(out, "<article>");
    add_header(out, export, statement);
    if (lines->n_groups == 0) {
        g_string_append(out, "<p class=\"empty\">There are no charges in this period.</p>");
    } else {
        add_figures(out, lines);
        chart_write(&statement->chart, out);
        add_lines(out, lines);
        g_string_append(out,
                        "<p class=\"note\">US dollars. Cost is at the prices of the time; billed "
                        "includes any markup. Lines are rounded to add up to the total.</p>\n");
        if (own)
            add_own(out, own, statement->tenant);
    }
    g_string_append(out, "</article>\n");
}
