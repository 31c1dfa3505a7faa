/* paddock budget */
#include "client/cli/command.h"
#include "client/cli/table.h"

/* Amounts are exact, so that none below a cent can show as 0.00. */
static const Column columns[] = {
    {"TENANT", "/tenant"},       {"ROUTE", "/route"},
    {"PERIOD", "/period"},       {"LIMIT", "/limit", "none"},
    {"SPENT", "/spent"},         {"HELD", "/held"},
    {"LEFT", "/left"},           {"USED", "/used"},
    {"PROJECTED", "/projected"}, {NULL},
};

/* A guess needs no more than cents, or below a cent two digits. */
static ShortText projection_format(Money amount)
{
    Money size = ABS(amount), step = MONEY_DOLLAR / 100;
    while (size < MONEY_DOLLAR / 100 && size < 10 * step && step > 1)
        step /= 10;
    return money_format((size + step / 2) / step * step * (amount < 0 ? -1 : 1));
}

static void add_for_people(Table *table, const Paddock__BudgetRow *row)
{
    g_autoptr(json_object) tree = mapping_to_json(&row->base);
    Error unused;
    Money amount = 0;
    if (row->used_percent) {
        bool has_spent =
            row->spent && money_parse_signed(row->spent->dollars, &amount, &unused) && amount > 0;
        g_autofree char *used = g_strdup_printf("%" G_GINT64_FORMAT "%%", row->used_percent->value);
        json_object_object_add(
            tree, "used",
            json_object_new_string(has_spent && row->used_percent->value == 0 ? "<1%" : used));
    }
    if (row->projected && money_parse_signed(row->projected->dollars, &amount, &unused))
        json_object_object_add(tree, "projected",
                               json_object_new_string(projection_format(amount).text));
    table_add_tree(table, tree);
}

static bool run_budget(Invocation *invocation, Error *err)
{
    Paddock__BudgetReply *reply = NULL;
    if (!invocation_ask(invocation, "budget", &reply, err))
        return false;
    g_autoptr(Table) table = table_new(columns, invocation->json);
    for (size_t i = 0; i < reply->n_rows; i++) {
        if (invocation->json)
            table_add(table, &reply->rows[i]->base);
        else
            add_for_people(table, reply->rows[i]);
    }
    if (reply->n_rows == 0 && !invocation->json)
        print_note("there are no budgets; `paddock apply` sets them");
    return true;
}

const Command command_budget = {
    .name = "budget",
    .summary = "Show each budget against what is spent, and the month's projection",
    .details = "In dollars, for the current UTC day and month. Held money is set aside for\n"
               "running jobs and open calls. A row without a tenant is a shared route's. The\n"
               "projection is what the month comes to if spending goes on at its pace so far.",
    .example = "paddock budget --tenant acme",
    .run = run_budget,
};
