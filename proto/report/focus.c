/* A report in FOCUS 1.2, the FinOps Foundation's CSV for billing data. An empty field is null. */
#include "common/base/units.h"
#include "proto/report/export.h"
#include "proto/report/meters.h"
#include "proto/report/quoting.h"

#define US "Paddock"
#define OUR_TAG "paddock/"

/* What is worked out for each row. */
typedef enum {
    FACT_NONE,
    FACT_MONTH_START,
    FACT_MONTH_END,
    FACT_DAY_START,
    FACT_DAY_END,
    FACT_CATEGORY,
    FACT_CLASS,
    FACT_DESCRIPTION,
    FACT_FREQUENCY,
    FACT_PRICING,
    FACT_QUANTITY,
    FACT_UNIT,
    FACT_PRICE,
    FACT_PUBLISHER,
    FACT_RESOURCE_TYPE,
    FACT_SERVICE,
    FACT_SERVICE_CATEGORY,
    FACT_SKU,
    FACT_SKU_METER,
    FACT_SKU_PRICE,
    FACT_TAGS,
    FACT_COUNT,
} Fact;

static const struct {
    const char *name;
    const CostColumn *column;
    Fact fact;
    const char *constant;
} fields[] = {
    {"BilledCost", &cost_figures[FIGURE_BILLED]},
    {"BillingAccountId", COLUMN(TENANT)},
    {"BillingAccountName", COLUMN(TENANT)},
    {"BillingCurrency", .constant = "USD"},
    {"BillingPeriodEnd", .fact = FACT_MONTH_END},
    {"BillingPeriodStart", .fact = FACT_MONTH_START},
    {"ChargeCategory", .fact = FACT_CATEGORY},
    {"ChargeClass", .fact = FACT_CLASS},
    {"ChargeDescription", .fact = FACT_DESCRIPTION},
    {"ChargeFrequency", .fact = FACT_FREQUENCY},
    {"ChargePeriodEnd", .fact = FACT_DAY_END},
    {"ChargePeriodStart", .fact = FACT_DAY_START},
    {"ConsumedQuantity", .fact = FACT_QUANTITY},
    {"ConsumedUnit", .fact = FACT_UNIT},
    {"ContractedCost", &cost_figures[FIGURE_BILLED]},
    {"EffectiveCost", &cost_figures[FIGURE_BILLED]},
    {"HostProviderName", .fact = FACT_PUBLISHER},
    {"InvoiceIssuerName", .constant = US},
    {"ListCost", &cost_figures[FIGURE_COST]},
    {"ListUnitPrice", .fact = FACT_PRICE},
    {"PricingCategory", .fact = FACT_PRICING},
    {"PricingQuantity", .fact = FACT_QUANTITY},
    {"PricingUnit", .fact = FACT_UNIT},
    {"ProviderName", .constant = US},
    {"PublisherName", .fact = FACT_PUBLISHER},
    {"ResourceId", COLUMN(JOB)},
    {"ResourceType", .fact = FACT_RESOURCE_TYPE},
    {"ServiceCategory", .fact = FACT_SERVICE_CATEGORY},
    {"ServiceName", .fact = FACT_SERVICE},
    {"ServiceProviderName", .constant = US},
    {"SkuId", .fact = FACT_SKU},
    {"SkuMeter", .fact = FACT_SKU_METER},
    {"SkuPriceId", .fact = FACT_SKU_PRICE},
    {"SubAccountId", COLUMN(TENANT)},
    {"SubAccountName", COLUMN(TENANT)},
    {"Tags", .fact = FACT_TAGS},
    {"x_Attempt", COLUMN(ATTEMPT)},
    {"x_Basis", COLUMN(BASIS)},
    {"x_Batch", COLUMN(BATCH)},
    {"x_Call", COLUMN(CALL)},
    {"x_Corrects", COLUMN(CORRECTS)},
    {"x_CostCenter", COLUMN(COST_CENTER)},
    {"x_Entry", COLUMN(ENTRY)},
    {"x_Markup", COLUMN(MARKUP)},
    {"x_Model", COLUMN(MODEL)},
    {"x_PaidBy", COLUMN(PAID_BY)},
    {"x_RequestId", COLUMN(REQUEST_ID)},
    {"x_Route", COLUMN(ROUTE)},
    {"x_User", COLUMN(USER)},
};

/* A service has one category, whatever is charged under it. */
static const struct {
    const char *name, *category;
} services[] = {
    [FIGURE_TOKEN_COST] = {"Model tokens", "AI and Machine Learning"},
    [FIGURE_COMPUTE_COST] = {"Job compute", "Compute"},
    [FIGURE_CALL_COST] = {"Gateway calls", "AI and Machine Learning"},
    [FIGURE_ADJUSTMENTS] = {"Adjustments", "Other"},
};

typedef struct {
    ShortText day, edges[FACT_DAY_END + 1]; /* of the last row */
    GString *sku, *sku_price, *description, *tags;
} Focus;

static bool set_day(Focus *focus, const char *text, Error *err)
{
    int32_t day = 0;
    if (*text && g_str_equal(text, focus->day.text))
        return true;
    if (!day_parse(text, &day, err))
        return false;
    const int32_t edges[] = {[FACT_MONTH_START] = day_month_start(day, 0),
                             [FACT_MONTH_END] = day_month_start(day, 1),
                             [FACT_DAY_START] = day,
                             [FACT_DAY_END] = day + 1};
    for (Fact fact = FACT_MONTH_START; fact <= FACT_DAY_END; fact++) {
        focus->edges[fact] = day_format(edges[fact]);
        g_strlcat(focus->edges[fact].text, "T00:00:00Z", sizeof(ShortText));
    }
    focus->day = day_format(day);
    return true;
}

static const char *join(GString *out, const char *first, const char *between, const char *second)
{
    if (first != out->str)
        g_string_assign(out, first);
    if (*first && *second)
        g_string_append(out, between);
    return g_string_append(out, second)->str;
}

/* FOCUS wants a provider's own tags under a prefix that users cannot write to. */
static const char *tags_of(Export *export, const CostRow *row)
{
    GString *tags = g_string_truncate(((Focus *)export->state)->tags, 0);
    for (size_t i = 0; i < row->n_labels; i++) {
        const char *name = row->labels[i]->key;
        if (!row->entry && !*row->labels[i]->value) /* the group of jobs that lack it */
            continue;
        if (g_str_has_prefix(name, OUR_TAG))
            name = join(export->scratch, OUR_TAG "label", "/", name);
        quote_json_member(tags, name, row->labels[i]->value);
    }
    if (*row->user)
        quote_json_member(tags, OUR_TAG "user", row->user);
    if (*row->cost_center)
        quote_json_member(tags, OUR_TAG "cost_center", row->cost_center);
    return tags->len > 0 ? g_string_append_c(tags, '}')->str : "";
}

static bool is_negative(const Paddock__Money *amount)
{
    return amount && *amount->dollars == '-';
}

static void describe_adjustment(const CostRow *row, const char **facts)
{
    facts[FACT_CATEGORY] =
        is_negative(row->cost) || is_negative(row->billed) ? "Credit" : "Adjustment";
    facts[FACT_DESCRIPTION] = row->reason;
    facts[FACT_FREQUENCY] = "One-Time";
}

static void describe_usage(Focus *focus, const CostRow *row, const MeterTerms *meter,
                           const char **facts)
{
    facts[FACT_CATEGORY] = "Usage";
    facts[FACT_DESCRIPTION] = join(focus->description, row->model, ": ", meter->title);
    facts[FACT_FREQUENCY] = "Usage-Based";
    facts[FACT_PRICING] = "Standard";
    facts[FACT_QUANTITY] = row->quantity;
    facts[FACT_UNIT] = meter->unit;
    facts[FACT_PRICE] = row->unit_price;
    facts[FACT_SKU] =
        join(focus->sku, join(focus->sku, row->provider, "/", row->model), "/", row->meter);
    facts[FACT_SKU_METER] = row->meter;
    facts[FACT_SKU_PRICE] = join(focus->sku_price, facts[FACT_SKU], "@", row->unit_price);
}

static bool add_row(Export *export, const CostRow *row, Error *err)
{
    Focus *focus = export->state;
    const MeterTerms *meter = meter_terms(row->meter);
    if (!set_day(focus, row->day, err))
        return false;
    const char *facts[FACT_COUNT] = {
        [FACT_CLASS] = *row->corrects ? "Correction" : NULL,
        [FACT_PUBLISHER] = *row->provider ? row->provider : US,
        [FACT_RESOURCE_TYPE] = *row->job ? "Job" : NULL,
        [FACT_SERVICE] = services[meter->part].name,
        [FACT_SERVICE_CATEGORY] = services[meter->part].category,
        [FACT_TAGS] = tags_of(export, row),
    };
    for (Fact fact = FACT_MONTH_START; fact <= FACT_DAY_END; fact++)
        facts[fact] = focus->edges[fact].text;
    if (meter->part == FIGURE_ADJUSTMENTS)
        describe_adjustment(row, facts);
    else
        describe_usage(focus, row, meter, facts);

    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        const CostColumn *column = fields[i].column;
        const char *text = column ? column_text(column, row, export->scratch)
                                  : fields[i].constant ?: facts[fields[i].fact];
        if (i > 0)
            g_string_append_c(export->text, ',');
        if (column && column_is_number(column))
            g_string_append(export->text, text);
        else if (text && *text)
            quote_csv(export->text, text);
    }
    g_string_append(export->text, "\r\n");
    return true;
}

static void add_header(Export *export)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        g_string_append_printf(export->text, "%s%s", i > 0 ? "," : "", fields[i].name);
    g_string_append(export->text, "\r\n");
}

/* A group of adjustments has no reasons, and nets credits against charges, so they come singly. */
static bool add_usage(Export *export, const CostRow *row, Error *err)
{
    return g_str_equal(row->meter, METER_ADJUSTMENT) || add_row(export, row, err);
}

static bool ask_for_adjustments(Export *export, G_GNUC_UNUSED Error *err)
{
    if (export_may_have_adjustments(export))
        export_ask(export, (Inquiry){.detail = true, .only_adjustments = true, .take = add_row});
    return true;
}

static bool start(Export *export, G_GNUC_UNUSED Error *err)
{
    Focus *focus = export->state = arena_array(export->arena, Focus, 1);
    focus->sku = g_string_new(NULL);
    focus->sku_price = g_string_new(NULL);
    focus->description = g_string_new(NULL);
    focus->tags = g_string_new(NULL);
    if (export->parameters->detail || export->parameters->n_by == 0)
        export_ask(export, (Inquiry){.detail = true, .begin = add_header, add_row});
    else
        export_ask(export, (Inquiry){export_daily_keys(export), .begin = add_header, add_usage,
                                     ask_for_adjustments});
    return true;
}

static void clear(Export *export)
{
    Focus *focus = export->state;
    g_string_free(focus->sku, true);
    g_string_free(focus->sku_price, true);
    g_string_free(focus->description, true);
    g_string_free(focus->tags, true);
}

const ReportFormat report_focus = {"focus", ".csv", "text/csv; charset=utf-8", start,
                                   .clear = clear};
