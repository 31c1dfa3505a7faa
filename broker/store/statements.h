/*
 * The statements of one transaction, and afterwards their rows. Each named query runs at most once,
 * in the order of schema/queries, with its values in PostgreSQL's binary form.
 */
#pragma once

#include <libpq-fe.h>

#include "proto/keys/uuid.h"
#include "schema/schema.h"

enum {
    MOST_PARAMETERS = 64
};

typedef struct {
    bool each_row;
    int rows;
    int count; /* of parameters, in the row being filled */
    GByteArray *values[MOST_PARAMETERS];
    bool null[MOST_PARAMETERS];
    Oid types[MOST_PARAMETERS];
    const char *sql; /* if set, this runs instead: the query's text with its blanks filled in */
} Parameters;

typedef struct {
    Parameters *parameters[QUERY_COUNT];
    PGresult *results[QUERY_COUNT];
    bool any;
} Statements;

void statements_clear(Statements *statements);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Statements, statements_clear)

/* Adds the query, or one more row to it. Then put each parameter, in order. */
Parameters *statements_add(Statements *statements, Query query);

void put_int(Parameters *row, int64_t value);
void put_bool(Parameters *row, bool value);
void put_day(Parameters *row, int32_t day);
void put_money(Parameters *row, Money amount);
void put_decimal(Parameters *row, const Decimal *value, int scale);
void put_bytes(Parameters *row, const void *data, size_t size);
/* The entries of a map of texts, as a JSON object; null if there are none. */
void put_labels(Parameters *row, const void *entries, size_t count);
/* For these, and for put_decimal and put_bytes, NULL or a time of 0 is SQL's null. */
void put_text(Parameters *row, const char *text);
void put_uuid(Parameters *row, const Uuid *uuid);
void put_time(Parameters *row, int64_t us);

/* for (Row row = statements_rows(statements, query); row_next(&row);) and take each column. */
typedef struct {
    const PGresult *result;
    int index;
    int column;
    bool damaged;
} Row;

Row statements_rows(const Statements *statements, Query query);
MUST_CHECK bool row_next(Row *row);
bool row_peek_null(const Row *row);

/* A null is zero or empty. Text and bytes last as long as the statements. */
int64_t take_int(Row *row);
int32_t take_day(Row *row);
int64_t take_time(Row *row);
Money take_money(Row *row);
/* A value that does not fit the scale is zero, and marks the row as damaged. */
Decimal take_decimal(Row *row, int scale);
char *take_text(Row *row);
Bytes take_bytes(Row *row);
Uuid take_uuid(Row *row);
int take_enum(Row *row, const ProtobufCEnumDescriptor *type);
/* Fills a buffer of fixed size: with zeros, if the value has another size. */
void take_into(Row *row, void *buffer, size_t size);
