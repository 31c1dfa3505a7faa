#include "broker/store/db.h"

#include <poll.h>
#include <string.h>

#include "common/base/units.h"

struct Db {
    PGconn *connection;
    int64_t timeout_us;
    int64_t deadline_us;
    bool prepared[QUERY_COUNT];
    int64_t rows, rows_at_planning, planned_at_us;
    bool was_slow;
};

#define SLOW_RUN_US (100 * MILLISECOND_US)
enum {
    FEW_ROWS = 200
};

/* An acknowledgement must mean that the commit is on disk, whatever the server's default is. */
#define BROKER_SESSION                                                                             \
    "set role paddock_broker; set search_path = paddock; set jit = off;"                           \
    "set default_transaction_isolation = 'read committed';"                                        \
    "select set_config('synchronous_commit', 'on', false)"                                         \
    " where current_setting('synchronous_commit') = 'off';"

static const struct {
    const char *session;
    int64_t timeout_us;
} uses[] = {
    [DB_OWNER] = {"set client_min_messages = warning", DAY_US},
    /* Its tables swing between empty and huge, so their statistics must not decide a plan. */
    [DB_WRITER] = {BROKER_SESSION "set statement_timeout = '30s'; set lock_timeout = '10s';"
                                  "set plan_cache_mode = force_generic_plan;"
                                  "set enable_seqscan = off; set enable_bitmapscan = off;"
                                  "set enable_hashjoin = off; set enable_mergejoin = off;"
                                  "set enable_material = off; set enable_memoize = off",
                   35 * SECOND_US},
    /* One process for each, so that a report takes no more than its share of the processor. */
    [DB_READER] = {BROKER_SESSION
                   "set statement_timeout = '5min'; set random_page_cost = 1.1;"
                   "set plan_cache_mode = force_custom_plan; set work_mem = '32MB';"
                   "set max_parallel_workers_per_gather = 0; set cursor_tuple_fraction = 1",
                   6 * MINUTE_US},
};

static bool connection_failed(const Db *db, Error *err)
{
    const char *text = PQerrorMessage(db->connection);
    return error_set(err, ERROR_UNAVAILABLE, "PostgreSQL: %.*s", (int)strcspn(text, "\n"), text);
}

/* Only the primary message is kept: the detail can quote a row. */
static bool statement_failed(const Db *db, const PGresult *result, Error *err)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!state)
        return connection_failed(db, err);
    g_autofree char *class = g_strdup_printf(" %.2s ", state);
    ErrorCode code = ERROR_INTERNAL;
    if (strstr(" 22 23 54 ", class))
        code = ERROR_INVALID;
    else if (strstr(" 08 25 55 ", class) || g_str_has_prefix(state, "57P"))
        code = ERROR_UNAVAILABLE;
    return error_set(err, code, "PostgreSQL: %s",
                     PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
}

/* Sends what is buffered, and waits until PQgetResult will not block. */
static bool await(Db *db, Error *err)
{
    for (;;) {
        int unsent = PQflush(db->connection);
        if (unsent < 0 || PQstatus(db->connection) != CONNECTION_OK)
            return connection_failed(db, err);
        if (!PQisBusy(db->connection))
            return true;

        struct pollfd ready = {PQsocket(db->connection), POLLIN | (unsent ? POLLOUT : 0)};
        int64_t left_ms = (db->deadline_us - g_get_monotonic_time()) / MILLISECOND_US;
        if (poll(&ready, 1, (int)MAX(left_ms, 0)) == 0)
            return error_set(err, ERROR_UNAVAILABLE, "PostgreSQL did not answer within %s",
                             duration_format(db->timeout_us).text);
        if (!PQconsumeInput(db->connection))
            return connection_failed(db, err);
    }
}

/* Reads the results of one command, or up to a pipeline's sync, and keeps the last. */
static bool read_results(Db *db, PGresult **ret_result, Error *err)
{
    while (await(db, err)) {
        PGresult *result = PQgetResult(db->connection);
        if (!result)
            return true;
        ExecStatusType status = PQresultStatus(result);
        bool succeeded = status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK ||
                         status == PGRES_PIPELINE_SYNC || statement_failed(db, result, err);
        if (ret_result) {
            PQclear(*ret_result);
            *ret_result = result;
        } else {
            PQclear(result);
        }
        if (!succeeded || status == PGRES_PIPELINE_SYNC)
            return succeeded;
    }
    return false;
}

bool db_script(Db *db, const char *sql, Error *err)
{
    db->deadline_us = g_get_monotonic_time() + db->timeout_us;
    return PQsendQuery(db->connection, sql) ? read_results(db, NULL, err)
                                            : connection_failed(db, err);
}

bool db_connect(const char *conninfo, DbUse use, Db **ret_db, Error *err)
{
    /* What stands before "dbname" is a default that the connection string may override. */
    const char *settings[][2] = {
        {"connect_timeout", "5"},
        {"application_name", "paddock"},
        {"target_session_attrs", "read-write"},
        {"dbname", conninfo},
        {"client_encoding", "UTF8"},
    };
    const char *keys[G_N_ELEMENTS(settings) + 1] = {0};
    const char *values[G_N_ELEMENTS(settings) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        keys[i] = settings[i][0];
        values[i] = settings[i][1];
    }

    g_autoptr(Db) db = g_new0(Db, 1);
    db->timeout_us = uses[use].timeout_us;
    db->connection = PQconnectdbParams(keys, values, true);
    if (PQstatus(db->connection) != CONNECTION_OK || PQsetnonblocking(db->connection, true) != 0)
        return connection_failed(db, err);
    if (g_strcmp0(PQparameterStatus(db->connection, "server_encoding"), "UTF8") != 0)
        return error_set(err, ERROR_INVALID,
                         "the database's encoding is not UTF8; create one with "
                         "`createdb --encoding UTF8 --template template0`");
    if (!db_script(db, uses[use].session, err))
        return false;
    *ret_db = g_steal_pointer(&db);
    return true;
}

void db_close(Db *db)
{
    PQfinish(db->connection);
    g_free(db);
}

static bool send_query(Db *db, Query query, const Parameters *parameters)
{
    const QueryText *text = &schema_queries[query];
    const char *values[MOST_PARAMETERS];
    int lengths[MOST_PARAMETERS];
    int binary[MOST_PARAMETERS];
    for (int i = 0; i < parameters->count; i++) {
        values[i] = parameters->null[i] ? NULL : (const char *)parameters->values[i]->data;
        lengths[i] = (int)parameters->values[i]->len;
        binary[i] = true;
    }
    if (parameters->sql)
        return PQsendQueryParams(db->connection, parameters->sql, parameters->count,
                                 parameters->types, values, lengths, binary, true);
    return (db->prepared[query] || PQsendPrepare(db->connection, text->name, text->sql, 0, NULL)) &&
           PQsendQueryPrepared(db->connection, text->name, parameters->count, values, lengths,
                               binary, true);
}

/*
 * A plan made while a table was known to be empty reads all of it for each row, and would last
 * until the next ANALYZE. So plans are made anew as the rows sent double, and after a slow run.
 */
static bool renew_plans(Db *db, Error *err)
{
    int64_t now_us = g_get_monotonic_time();
    if (db->rows < 2 * db->rows_at_planning + FEW_ROWS &&
        !(db->was_slow && now_us - db->planned_at_us > SECOND_US))
        return true;
    db->rows_at_planning = db->rows;
    db->planned_at_us = now_us;
    return db_script(db, "discard plans", err);
}

static bool run_pipeline(Db *db, Statements *statements, Error *err)
{
    db->deadline_us = g_get_monotonic_time() + db->timeout_us;
    bool sent = PQenterPipelineMode(db->connection);
    for (Query query = 0; sent && query < QUERY_COUNT; query++)
        sent =
            !statements->parameters[query] || send_query(db, query, statements->parameters[query]);
    if (!sent || !PQpipelineSync(db->connection))
        return connection_failed(db, err);

    for (Query query = 0; query < QUERY_COUNT; query++) {
        if (!statements->parameters[query])
            continue;
        bool is_named = !statements->parameters[query]->sql;
        if ((is_named && !db->prepared[query] && !read_results(db, NULL, err)) ||
            !read_results(db, &statements->results[query], err))
            return false;
        db->prepared[query] |= is_named;
    }
    /* The commit itself happens at the sync. */
    return read_results(db, NULL, err) &&
           (PQexitPipelineMode(db->connection) || connection_failed(db, err));
}

bool db_run(Db *db, Statements *statements, Error *err)
{
    int64_t start_us = g_get_monotonic_time();
    if (!renew_plans(db, err) || !run_pipeline(db, statements, err))
        return false;
    db->was_slow = g_get_monotonic_time() - start_us > SLOW_RUN_US;
    for (Query query = 0; query < QUERY_COUNT; query++)
        db->rows += statements->parameters[query] ? statements->parameters[query]->rows : 0;
    return true;
}

bool db_is_usable(const Db *db)
{
    return PQstatus(db->connection) == CONNECTION_OK &&
           PQpipelineStatus(db->connection) == PQ_PIPELINE_OFF;
}
