/* paddock adjust */
#include <string.h>

#include "client/cli/adjust_file.h"
#include "client/cli/adjustment.h"
#include "client/cli/cell_month.h"
#include "client/cli/command.h"
#include "client/cli/table.h"

#define NOTHING_BOOKED "nothing was booked"

typedef struct {
    size_t count;
    Money credits, charges, cost, billed;
} Totals;

static void totals_add(Totals *totals, const Paddock__Adjustment *adjustment, Money amount)
{
    totals->count++;
    totals->credits -= MIN(amount, 0);
    totals->charges += MAX(amount, 0);
    totals->cost += adjustment->only == PADDOCK__ADJUSTMENT__SIDE__BILLED ? 0 : amount;
    totals->billed += adjustment->only == PADDOCK__ADJUSTMENT__SIDE__COST ? 0 : amount;
}

static void totals_print(const Totals *totals, const char *title)
{
    print_line("%s: %zu. Credits %s, charges %s; net cost %s, net billed %s.", title, totals->count,
               money_format(totals->credits).text, money_format(totals->charges).text,
               money_format(totals->cost).text, money_format(totals->billed).text);
}

static void add_row(Table *table, const Paddock__Adjustment *adjustment, Money amount, int line,
                    const char *status)
{
    g_autoptr(json_object) tree = mapping_to_json(&adjustment->base);
    if (line > 0)
        json_object_object_add(tree, "line", json_object_new_int(line));
    json_object_object_add(tree, "kind", json_object_new_string(amount < 0 ? "credit" : "charge"));
    json_object_object_add(tree, "status", json_object_new_string(status));
    table_add_tree(table, tree);
}

/* `lines` is NULL without a file. */
static bool print_for_people(const Paddock__AdjustReply *reply, const int *lines, bool dry_run,
                             Error *err)
{
    static const Column columns[] = {
        {"LINE", "/line"},
        {"TENANT", "/tenant"},
        {"STATUS", "/status"},
        {"DAY (UTC)", "/day"},
        {"FOR MONTH", "/month"},
        {"KIND", "/kind"},
        {"AMOUNT", "/amount"},
        {"ONLY", "/only"},
        {"JOB", "/job"},
        {"PROVIDER", "/provider"},
        {"MODEL", "/model"},
        {"KEY", "/key"},
        {"REASON", "/reason", .longest = 60},
        {NULL},
    };
    Totals fresh = {0}, repeated = {0};
    g_autoptr(Table) table = table_new(columns, false);
    for (size_t i = 0; i < reply->n_adjustments; i++) {
        const Paddock__Adjustment *adjustment = reply->adjustments[i];
        Money amount = 0;
        if (!money_parse_signed(adjustment->amount, &amount, err))
            return false;
        totals_add(adjustment->repeated ? &repeated : &fresh, adjustment, amount);
        add_row(table, adjustment, amount, lines ? lines[i] : 0,
                adjustment->repeated ? "already booked"
                : dry_run            ? "to book"
                                     : "booked");
    }
    g_clear_pointer(&table, table_finish);

    putchar('\n');
    totals_print(&fresh, dry_run ? "To book" : "Booked");
    if (repeated.count > 0) {
        totals_print(&repeated, "Already booked earlier, and left out");
        print_line("To book the same values again, give %s.",
                   lines ? "those rows a new value in a column \"key\"" : "a new --key");
    }
    if (dry_run)
        print_line("This was a dry run: " NOTHING_BOOKED ".");
    return true;
}

static bool print_reply(const Invocation *invocation, const Paddock__AdjustReply *reply,
                        const int *lines, Error *err)
{
    if (!invocation->json)
        return print_for_people(reply, lines, invocation_has(invocation, "dry-run"), err);
    for (size_t i = 0; i < reply->n_adjustments; i++)
        print_message(&reply->adjustments[i]->base);
    return true;
}

static char *flag_text(const Invocation *invocation, int field)
{
    return field == FIELD_CURRENCY ? ""
                                   : invocation_text(invocation, adjustment_field_names[field]);
}

static void on_flag_fault(const char *text, void *context)
{
    Error *err = context;
    if (err->code == ERROR_NONE)
        error_write(err, ERROR_INVALID, "--%s", text);
}

static bool read_flags(Invocation *invocation, Paddock__AdjustRequest *request, Error *err)
{
    AdjustmentSource source = {.on_fault = on_flag_fault, .context = err};
    int amounts = 0;
    for (int field = 0; field < FIELD_COUNT; field++) {
        source.texts[field] =
            g_strstrip(arena_strdup(invocation->arena, flag_text(invocation, field)));
        if (!adjustment_field_is_money(field) || !*source.texts[field])
            continue;
        amounts++;
        /* A point is decimal in every flag of Paddock's, but "1,234" stays open to doubt. */
        source.decimal_mark = strchr(source.texts[field], ',') ? 0 : '.';
    }
    if (amounts != 1)
        return error_set(
            err, ERROR_INVALID,
            "adjust needs a FILE, or one of --credit, --charge and --amount, as in: %s",
            command_adjust.example);
    err->code = ERROR_NONE;
    Paddock__Adjustment *adjustment = adjustment_read(invocation->arena, &source);
    if (adjustment)
        message_append(invocation->arena, request, adjustments, adjustment);
    return adjustment != NULL;
}

static bool adjust_one(Invocation *invocation, Paddock__AdjustRequest *request, Error *err)
{
    if (!read_flags(invocation, request, err))
        return invocation_misused(invocation);
    Paddock__AdjustReply *reply = NULL;
    if (invocation_call(invocation, "adjust", &request->base, &reply, err))
        return print_reply(invocation, reply, NULL, err);
    const Paddock__Failure *failure = invocation->reply.failure;
    if (failure && failure->n_faults > 0)
        error_write(err, err->code, "%s", failure->faults[0]->message);
    return false;
}

static bool check_file_flags(const Invocation *invocation, Error *err)
{
    for (int field = 0; field < FIELD_COUNT; field++)
        if (field != FIELD_TENANT && field != FIELD_MONTH && *flag_text(invocation, field))
            return error_set(err, ERROR_INVALID, "--%s does not go with a file; make it a column",
                             adjustment_field_names[field]);
    int32_t day = 0;
    return !invocation_has(invocation, "month") ||
           cell_month_parse(flag_text(invocation, FIELD_MONTH), &day, err) ||
           error_prefix(err, "--month");
}

static bool adjust_from_file(Invocation *invocation, Paddock__AdjustRequest *request, Error *err)
{
    if (!check_file_flags(invocation, err))
        return invocation_misused(invocation);
    const AdjustDefaults defaults = {flag_text(invocation, FIELD_TENANT),
                                     flag_text(invocation, FIELD_MONTH),
                                     flags_all(invocation->flags, "ignore-column")};
    g_auto(MessageFile) file = {0};
    int *lines = NULL;
    if (!adjust_file_read(&file, invocation->arena, invocation->words[0], &defaults, request,
                          &lines, err))
        return false;

    /* The broker still sees the sound rows of a faulty file, so that one run names every fault. */
    request->dry_run |= file.fault_count > 0;
    Paddock__AdjustReply *reply = NULL;
    if (request->n_adjustments > 0 &&
        !invocation_call(invocation, "adjust", &request->base, &reply, err)) {
        const Paddock__Failure *failure = invocation->reply.failure;
        for (size_t i = 0; failure && i < failure->n_faults; i++)
            if (failure->faults[i]->index < request->n_adjustments)
                message_file_fault_at(&file, lines[failure->faults[i]->index],
                                      failure->faults[i]->message);
    }
    return message_file_report(&file, NOTHING_BOOKED, err) && reply &&
           print_reply(invocation, reply, lines, err);
}

static bool run_adjust(Invocation *invocation, Error *err)
{
    Paddock__AdjustRequest request = PADDOCK__ADJUST_REQUEST__INIT;
    request.dry_run = invocation_has(invocation, "dry-run");
    return (invocation->words[0] ? adjust_from_file : adjust_one)(invocation, &request, err);
}

const Command command_adjust = {
    .name = "adjust",
    .arguments = "[FILE|-]",
    .summary = "Book a credit or a charge, or a CSV file of them",
    .details =
        "In US dollars, with no markup added. One for a closed month is booked today, and points\n"
        "back. The same values are booked once, so it is safe to repeat; a new key books them\n"
        "again. A file is booked whole or not at all. Its columns, in any order: tenant, amount\n"
        "(or credit and charge), reason, and if you like month, job, provider, model, only, key,\n"
        "currency and notes. --tenant and --month fill in for columns that it lacks.",
    .example = "paddock adjust --tenant acme --credit 12.50 --reason 'Outage on 3 January'",
    .flags =
        (const Flag[]){
            {"credit", "AMOUNT", "lower the tenant's cost and bill by this"},
            {"charge", "AMOUNT", "raise them by this"},
            {"amount", "SIGNED", "the same with a sign: negative for a credit"},
            {"reason", "TEXT", "why; reports show it"},
            {"month", "YYYY-MM", "the month that it is about; default: the job's, or this one"},
            {"job", "ID", "the job that it is about"},
            {"provider", "NAME", "the provider that it is about"},
            {"model", "NAME", "the model that it is about"},
            {"only", "cost|billed", "change only the cost, or only the billed amount"},
            {"key", "TEXT", "tells it from an earlier one with the same values"},
            {"ignore-column", "NAME", "a column of the file to leave out", .repeated = true},
            {"dry-run", NULL, "only check, and show what would be booked"},
            {NULL},
        },
    .most_words = 1,
    .run = run_adjust,
};
