#include "broker/store/statements.h"

#include <json.h>
#include <string.h>

#include "common/base/units.h"

/* From pg_type, where they never change. */
enum {
    TYPE_BOOL = 16,
    TYPE_BYTEA = 17,
    TYPE_INT8 = 20,
    TYPE_TEXT = 25,
    TYPE_DATE = 1082,
    TYPE_TIMESTAMPTZ = 1184,
    TYPE_NUMERIC = 1700,
    TYPE_UUID = 2950,
};

enum {
    DAYS_TO_2000 = 10957
}; /* PostgreSQL's epoch */
#define MOST_DAYS (8000 * 365)

typedef struct {
    uint32_t dimensions, has_null, type, length, lower_bound;
} ArrayHeader;

void statements_clear(Statements *statements)
{
    for (size_t i = 0; statements->any && i < QUERY_COUNT; i++) {
        Parameters *parameters = g_steal_pointer(&statements->parameters[i]);
        for (size_t p = 0; parameters && p < MOST_PARAMETERS && parameters->values[p]; p++)
            g_byte_array_unref(parameters->values[p]);
        g_free(parameters);
        g_clear_pointer(&statements->results[i], PQclear);
    }
    statements->any = false;
}

Parameters *statements_add(Statements *statements, Query query)
{
    if (!statements->parameters[query])
        statements->parameters[query] = g_new0(Parameters, 1);
    Parameters *parameters = statements->parameters[query];
    parameters->each_row = schema_queries[query].each_row;
    parameters->count = 0;
    parameters->rows++;
    g_assert(parameters->each_row || parameters->rows == 1);
    statements->any = true;
    return parameters;
}

static void put(Parameters *row, uint32_t type, const void *data, size_t size)
{
    int index = row->count++;
    g_assert(index < MOST_PARAMETERS);
    if (!row->values[index])
        row->values[index] = g_byte_array_sized_new(sizeof(ArrayHeader) + 4 + size);
    GByteArray *value = row->values[index];

    if (row->each_row) {
        /* The null flag is only a hint, so it may always be set. */
        ArrayHeader header = {g_htonl(1), g_htonl(1), g_htonl(type), g_htonl(row->rows),
                              g_htonl(1)};
        g_byte_array_set_size(value, MAX(value->len, sizeof header));
        memcpy(value->data, &header, sizeof header);
        uint32_t length = g_htonl(data ? size : UINT32_MAX);
        g_byte_array_append(value, (const uint8_t *)&length, sizeof length);
    } else {
        row->null[index] = !data;
        row->types[index] = type;
    }
    if (data)
        g_byte_array_append(value, data, size);
}

void put_int(Parameters *row, int64_t value)
{
    put(row, TYPE_INT8, &(int64_t){GINT64_TO_BE(value)}, 8);
}

void put_bool(Parameters *row, bool value)
{
    put(row, TYPE_BOOL, &(uint8_t){value}, 1);
}

void put_day(Parameters *row, int32_t day)
{
    put(row, TYPE_DATE, &(int32_t){GINT32_TO_BE(day - DAYS_TO_2000)}, 4);
}

void put_time(Parameters *row, int64_t us)
{
    int64_t value = GINT64_TO_BE(us - DAYS_TO_2000 * DAY_US);
    put(row, TYPE_TIMESTAMPTZ, us != 0 ? &value : NULL, 8);
}

/* A numeric is four 16-bit fields (count, weight, sign, scale), then digits in base 10,000. */
enum {
    HEADER = 4,
    DIGITS = 11,
    NEGATIVE = 0x4000
};

void put_decimal(Parameters *row, const Decimal *value, int scale)
{
    uint16_t words[HEADER + DIGITS];
    Decimal rest = !value ? 0 : *value < 0 ? -*value : *value;
    int places = scale;
    for (; places % 4 != 0; places++)
        rest *= 10;

    uint16_t *first = words + G_N_ELEMENTS(words);
    for (; rest > UINT64_MAX; rest /= 10000)
        *--first = g_htons((uint16_t)(rest % 10000));
    for (uint64_t low = (uint64_t)rest; low > 0; low /= 10000)
        *--first = g_htons(low % 10000);

    int count = (int)(words + G_N_ELEMENTS(words) - first);
    *--first = g_htons(scale);
    *--first = g_htons(value && *value < 0 ? NEGATIVE : 0);
    *--first = g_htons((uint16_t)(count - 1 - places / 4));
    *--first = g_htons(count);
    put(row, TYPE_NUMERIC, value ? first : NULL, (HEADER + count) * sizeof *first);
}

void put_money(Parameters *row, Money amount)
{
    put_decimal(row, &amount, MONEY_SCALE);
}

void put_bytes(Parameters *row, const void *data, size_t size)
{
    put(row, TYPE_BYTEA, data, size);
}

void put_text(Parameters *row, const char *text)
{
    put(row, TYPE_TEXT, text, text ? strlen(text) : 0);
}

void put_labels(Parameters *row, const void *entries, size_t count)
{
    json_object *labels = json_object_new_object();
    for (size_t i = 0; i < count; i++) {
        const Paddock__JobSpec__LabelsEntry *entry = ((const void *const *)entries)[i];
        json_object_object_add(labels, entry->key, json_object_new_string(entry->value));
    }
    put_text(row,
             count > 0 ? json_object_to_json_string_ext(labels, JSON_C_TO_STRING_PLAIN) : NULL);
    json_object_put(labels);
}

void put_uuid(Parameters *row, const Uuid *uuid)
{
    put(row, TYPE_UUID, uuid, sizeof *uuid);
}

Row statements_rows(const Statements *statements, Query query)
{
    return (Row){statements->results[query], -1};
}

bool row_next(Row *row)
{
    row->column = 0;
    row->damaged = false;
    return row->result && ++row->index < PQntuples(row->result);
}

bool row_peek_null(const Row *row)
{
    return PQgetisnull(row->result, row->index, row->column);
}

Bytes take_bytes(Row *row)
{
    int column = row->column++;
    g_assert(column < PQnfields(row->result));
    return (Bytes){PQgetlength(row->result, row->index, column),
                   (uint8_t *)PQgetvalue(row->result, row->index, column)};
}

char *take_text(Row *row)
{
    return (char *)take_bytes(row).data;
}

int64_t take_int(Row *row)
{
    Bytes bytes = take_bytes(row);
    uint64_t value = bytes.len > 0 && bytes.data[0] >= 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < bytes.len; i++)
        value = value << 8 | bytes.data[i];
    return (int64_t)value;
}

int32_t take_day(Row *row)
{
    int64_t day = take_int(row) + DAYS_TO_2000;
    bool fits = ABS(day) < MOST_DAYS;
    row->damaged |= !fits;
    return fits ? (int32_t)day : 0;
}

int64_t take_time(Row *row)
{
    uint64_t epoch = row_peek_null(row) ? 0 : DAYS_TO_2000 * DAY_US;
    return (int64_t)((uint64_t)take_int(row) + epoch);
}

static int word_at(Bytes bytes, size_t index)
{
    return (int16_t)(bytes.data[2 * index] << 8 | bytes.data[2 * index + 1]);
}

Decimal take_decimal(Row *row, int scale)
{
    Bytes bytes = take_bytes(row);
    if (bytes.len < HEADER * sizeof(uint16_t))
        return 0;
    int count = (int)(bytes.len / 2 - HEADER);
    int sign = word_at(bytes, 2);
    int power = scale + 4 * (word_at(bytes, 1) + 1 - count);
    bool fits = sign == 0 || sign == NEGATIVE;
    Decimal value = 0;
    for (int i = 0; fits && i < count; i++)
        fits = !__builtin_mul_overflow(value, 10000, &value) &&
               !__builtin_add_overflow(value, word_at(bytes, HEADER + i), &value);
    for (; fits && power > 0; power--)
        fits = !__builtin_mul_overflow(value, 10, &value);
    for (; fits && power < 0; power++) {
        fits = value % 10 == 0;
        value /= 10;
    }
    row->damaged |= !fits;
    return !fits ? 0 : sign == NEGATIVE ? -value : value;
}

Money take_money(Row *row)
{
    return take_decimal(row, MONEY_SCALE);
}

void take_into(Row *row, void *buffer, size_t size)
{
    Bytes bytes = take_bytes(row);
    if (bytes.len == size)
        memcpy(buffer, bytes.data, size);
    else
        memset(buffer, 0, size);
}

Uuid take_uuid(Row *row)
{
    Uuid uuid;
    take_into(row, &uuid, sizeof uuid);
    return uuid;
}

int take_enum(Row *row, const ProtobufCEnumDescriptor *type)
{
    Error ignored;
    int value = 0;
    const char *name = take_text(row);
    return *name && message_enum_parse(type, name, &value, &ignored) ? value : 0;
}
