/*
 * Fills a database with a month of charges, through the broker's own ledger code, so that the
 * chains and totals are real. It takes the term, and can lose that between commits unless the
 * broker is stopped. The jobs have users and labels, and no
 * other rows.
 */
#include <sodium.h>
#include <stdlib.h>

#include "broker/engine/term.h"
#include "broker/store/migrate.h"
#include "broker/tenant/ledger.h"
#include "common/base/flags.h"

enum {
    JOBS_IN_A_COMMIT = 20000,
    CALLS = 2,
    KINDS = 3,
    ROWS_OF_A_JOB = CALLS * KINDS + COMPUTE_METERS,
    MODELS_OF_A_TENANT = 4
};

static const struct {
    const char *provider, *name;
    int cents[KINDS]; /* for a million tokens */
} models[] = {
    {"openai", "gpt-large", {250, 125, 1000}},      {"openai", "gpt-small", {15, 7, 60}},
    {"anthropic", "claude-large", {500, 50, 2500}}, {"anthropic", "claude-small", {100, 10, 500}},
    {"gemini", "gemini-large", {125, 31, 1000}},    {"gemini", "gemini-small", {30, 7, 250}},
};

static void add_call(Tenant *tenant, Commit *commit, LedgerEntry entry, GRand *random)
{
    static const char *const meters[KINDS] = {"input_token", "cache_read_token", "output_token"};
    size_t model =
        (tenant->id + g_rand_int_range(random, 0, MODELS_OF_A_TENANT)) % G_N_ELEMENTS(models);
    Charge charges[KINDS];
    for (size_t i = 0; i < KINDS; i++) {
        Money price = MONEY_DOLLAR / 100 * models[model].cents[i];
        int count = g_rand_int_range(random, 1, 20000);
        charges[i] = (Charge){meters[i], (Decimal)count * MILLION, price, price * count / MILLION};
    }
    entry.route = entry.provider = models[model].provider;
    entry.model = models[model].name;
    entry.request_id =
        arena_printf(commit->arena, "req_%08x%08x", g_rand_int(random), g_rand_int(random));
    entry.estimated = g_rand_int_range(random, 0, 2000) == 0;
    ledger_book(tenant, commit, "broker", &entry, charges, KINDS);
}

static void add_job(Tenant *tenant, Commit *commit, GRand *random)
{
    LedgerEntry entry = {uuid_new(), .attempt = 1, .incurred = commit->today};
    Parameters *tags = commit_add(commit, QUERY_JOB_TAG_INSERT);
    put_uuid(tags, &entry.job);
    put_int(tags, tenant->id);
    put_time(tags, commit->now_us);
    put_text(tags, arena_printf(commit->arena, "u_%d", g_rand_int_range(random, 0, 200)));
    put_text(tags,
             arena_printf(commit->arena, "{\"team\": \"t%d\"}", g_rand_int_range(random, 0, 12)));
    for (entry.call = 1; entry.call <= CALLS; entry.call++)
        add_call(tenant, commit, entry, random);

    Charge charges[COMPUTE_METERS];
    Compute compute = {tenant->directory->prices, MILLION, GIB,
                       .used = {g_rand_int_range(random, 1000, 9000000), 10 * SECOND_US}};
    compute_charge(&compute, charges);
    entry.call = 0;
    ledger_book(tenant, commit, "broker", &entry, charges, COMPUTE_METERS);
}

static bool fill(Db *db, const Keyring *keyring, int32_t month, int64_t rows, Error *err)
{
    Uuid holder = uuid_new();
    int64_t epoch = 0;
    g_autoptr(Directory) directory = NULL;
    if (!term_take(db, &holder, true, &epoch, err) ||
        !directory_load(db, keyring, month, &directory, err))
        return false;

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int64_t jobs = rows / ROWS_OF_A_JOB;
    int64_t step_us = (day_month_start(month, 1) - month) * DAY_US / jobs;
    for (int64_t job = 0; job < jobs;) {
        g_auto(Commit) commit = commit_begin(month * DAY_US + job * step_us);
        for (int i = 0; i < JOBS_IN_A_COMMIT && job < jobs; i++, job++)
            add_job(directory_tenant_at(directory,
                                        g_rand_int_range(random, 2, (int)directory->tenants->len)),
                    &commit, random);
        if (!term_commit(db, epoch, directory, &commit, err))
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    const Usage usage = {"fill-ledger [flags]",
                         "Charges every tenant but the first at random, over one month.",
                         "fill-ledger --month 2027-01 --rows 1000000",
                         {(const Flag[]){{"month", "YYYY-MM", "the month"},
                                         {"rows", "N", "how many ledger rows"},
                                         {"database", "URL", "PostgreSQL", "PADDOCK_DATABASE"},
                                         {"key-file", "FILE", "the master key", "PADDOCK_KEY_FILE"},
                                         {NULL}}}};
    g_autoptr(Flags) flags = flags_parse_or_exit(&usage, argc, argv);
    Error err = {.message = "libsodium did not start"};
    const char *database = flags_get(flags, "database", "");
    int32_t month = 0;
    int64_t rows = 0;
    Keyring keyring;
    g_autoptr(Db) db = NULL;
    if (sodium_init() >= 0 && month_parse(flags_get(flags, "month", ""), &month, &err) &&
        count_parse(flags_get(flags, "rows", ""), ROWS_OF_A_JOB, INT32_MAX, &rows, &err) &&
        (*database || error_set(&err, ERROR_INVALID, "give --database")) &&
        migrate_connect_checked(database, &db, &err) &&
        keyring_load(db, flags_get(flags, "key-file", ""), &keyring, &err) &&
        fill(db, &keyring, month, rows, &err))
        return EXIT_SUCCESS;
    fprintf(stderr, "fill-ledger: %s\n", err.message);
    return EXIT_FAILURE;
}
