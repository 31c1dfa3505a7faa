#include "broker/api/blobs.h"

#include "broker/api/api.h"
#include "proto/rules/bounds.h"

typedef struct {
    Blob blob;
    uint32_t chunk;
    Bytes data;
} Transfer;

static Parameters *add_chunk_query(Statements *statements, Query query, const Blob *blob,
                                   uint32_t chunk)
{
    Parameters *parameters = statements_add(statements, query);
    put_int(parameters, blob->vault.tenant);
    put_uuid(parameters, &blob->id);
    put_int(parameters, chunk);
    return parameters;
}

bool blob_read(Db *db, const Blob *blob, uint32_t first, uint32_t most_chunks, int64_t most_bytes,
               Arena *arena, GArray *chunks, Error *err)
{
    g_auto(Statements) read = {0};
    Parameters *parameters = add_chunk_query(&read, QUERY_BLOB_READ, blob, first);
    put_int(parameters, most_chunks);
    put_int(parameters, most_bytes);
    if (!db_run(db, &read, err))
        return false;

    Place place = {PLACE_BLOB, blob->id, first};
    for (Row row = statements_rows(&read, QUERY_BLOB_READ);
         row_next(&row) && take_int(&row) == place.number; place.number++) {
        Bytes plain;
        if (!vault_decrypt(&blob->vault, arena, place, take_bytes(&row), &plain, err))
            return false;
        g_array_append_val(chunks, plain);
    }
    return true;
}

/* A job's own blob goes with the job. An upload goes if no job comes to need it. */
static void note_for_retention(Statements *write, const Blob *blob, uint32_t chunk)
{
    if (uuid_is_nil(&blob->job)) {
        Parameters *parameters = statements_add(write, QUERY_BLOB_LOOSEN);
        put_int(parameters, blob->vault.tenant);
        put_uuid(parameters, &blob->id);
        put_time(parameters, g_get_real_time());
    } else if (chunk == 0) {
        Parameters *row = statements_add(write, QUERY_JOB_NEED_INSERT);
        put_uuid(row, &blob->job);
        put_int(row, blob->vault.tenant);
        put_uuid(row, &blob->id);
    }
}

static bool put_chunk(Call *call, Db *db, Error *err)
{
    const Transfer *transfer = call->data;
    const Blob *blob = &transfer->blob;
    Bytes encrypted = vault_encrypt(&blob->vault, call->arena,
                                    (Place){PLACE_BLOB, blob->id, transfer->chunk}, transfer->data);
    g_auto(Statements) write = {0};
    Parameters *parameters = add_chunk_query(&write, QUERY_BLOB_PUT, blob, transfer->chunk);
    put_int(parameters, (int64_t)transfer->data.len);
    put_bytes(parameters, encrypted.data, encrypted.len);
    note_for_retention(&write, blob, transfer->chunk);
    return db_run(db, &write, err) && api_acknowledge(call);
}

static bool get_chunk(Call *call, Db *db, Error *err)
{
    const Transfer *transfer = call->data;
    g_autoptr(GArray) chunks = g_array_new(false, false, sizeof(Bytes));
    if (!blob_read(db, &transfer->blob, transfer->chunk, 1, 1, call->arena, chunks, err))
        return false;
    if (chunks->len == 0)
        return error_set(err, ERROR_NOT_FOUND, "no chunk %u of blob %s", transfer->chunk,
                         uuid_format(&transfer->blob.id).text);
    Paddock__BlobChunk reply = PADDOCK__BLOB_CHUNK__INIT;
    reply.data = g_array_index(chunks, Bytes, 0);
    return call_reply(call, &reply);
}

bool blob_answer_put(Call *call, Blob blob, uint32_t chunk, Bytes data, Error *err)
{
    if (data.len == 0 || data.len > BLOB_CHUNK_BYTES)
        return error_set(err, ERROR_INVALID, "a chunk holds from one byte to %s",
                         size_format(BLOB_CHUNK_BYTES).text);
    call->data = arena_copy(call->arena, &(Transfer){blob, chunk, data}, sizeof(Transfer));
    return call_read_blobs(call, put_chunk);
}

bool blob_answer_get(Call *call, Blob blob, uint32_t chunk)
{
    call->data = arena_copy(call->arena, &(Transfer){blob, chunk}, sizeof(Transfer));
    return call_read_blobs(call, get_chunk);
}

static bool put(G_GNUC_UNUSED Work *work, Call *call, Error *err)
{
    const Paddock__BlobPutRequest *request = call->request;
    Blob blob = {call->tenant->vault};
    if (!uuid_from_text(request->blob, &blob.id, err))
        return error_prefix(err, "blob");
    /* The ids of what attempts produce have version 8, so no caller can write a job's log. */
    if (uuid_version(&blob.id) != 4 && uuid_version(&blob.id) != 7)
        return error_set(err, ERROR_INVALID, "blob: the id must be a UUID of version 4 or 7");
    return blob_answer_put(call, blob, request->chunk, request->data, err);
}

static bool get(G_GNUC_UNUSED Work *work, Call *call, Error *err)
{
    const Paddock__BlobGetRequest *request = call->request;
    Blob blob = {call->tenant->vault};
    if (!uuid_from_text(request->blob, &blob.id, err))
        return error_prefix(err, "blob");
    return blob_answer_get(call, blob, request->chunk);
}

const Handler api_blob_put = {.run = put};
const Handler api_blob_get = {.run = get};
