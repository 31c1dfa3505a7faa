#include "worker/workspace/transfer.h"

/* The log and the trace have a place each in the attempt's window. */
#define UPLOAD_WINDOW (BLOB_WINDOW - 2)

static int64_t bytes_from_chunk(const Download *download, uint32_t chunk)
{
    return download->blob->size - (int64_t)chunk * BLOB_CHUNK_BYTES;
}

static void ask_ahead(Download *download)
{
    Paddock__InputGetRequest request = PADDOCK__INPUT_GET_REQUEST__INIT;
    request.worker = porter_identity(download->porter);
    request.lease = porter_lease(download->porter);
    request.blob = download->blob->blob;
    for (request.chunk = download->chunks_asked;
         request.chunk < download->chunks_used + BLOB_WINDOW &&
         bytes_from_chunk(download, request.chunk) > 0;
         request.chunk++)
        porter_send(download->porter, OP_INPUT_GET, &request.base, request.chunk);
    download->chunks_asked = request.chunk;
}

bool download_read(void *context, Stretch *ret_part, Error *err)
{
    Download *download = context;
    g_clear_pointer(&download->current, porter_answer_free);
    int64_t left = bytes_from_chunk(download, download->chunks_used);
    *ret_part = (Stretch){0};
    if (left <= 0)
        return true;

    ask_ahead(download);
    PorterAnswer **next = &download->window[download->chunks_used++ % BLOB_WINDOW];
    while (!*next) {
        PorterAnswer *answer = NULL;
        if (!porter_receive(download->porter, &answer, err))
            return false;
        download->window[answer->tag % BLOB_WINDOW] = answer;
    }
    download->current = g_steal_pointer(next);
    Bytes data = ((const Paddock__BlobChunk *)download->current->reply)->data;
    *ret_part = (Stretch){data.data, data.len, download->blob->size - left};
    return (int64_t)data.len == MIN(left, BLOB_CHUNK_BYTES) ||
           error_set(err, ERROR_INVALID, "its blob is not of the size that is stated");
}

void download_clear(Download *download)
{
    porter_drain(download->porter);
    porter_answer_free(download->current);
    for (size_t i = 0; i < BLOB_WINDOW; i++)
        porter_answer_free(download->window[i]);
}

static bool await_room(Upload *upload, unsigned most_in_flight, Error *err)
{
    for (; upload->in_flight > most_in_flight; upload->in_flight--) {
        g_autoptr(PorterAnswer) answer = NULL;
        if (!porter_receive(upload->porter, &answer, err))
            return false;
    }
    return true;
}

static bool send_chunk(Upload *upload, Error *err)
{
    if (!await_room(upload, UPLOAD_WINDOW - 1, err))
        return false;
    Paddock__OutputPutRequest request = PADDOCK__OUTPUT_PUT_REQUEST__INIT;
    request.worker = porter_identity(upload->porter);
    request.lease = porter_lease(upload->porter);
    request.blob_index = upload->blob_index;
    request.chunk = upload->size / BLOB_CHUNK_BYTES;
    request.data = (Bytes){upload->held, upload->chunk};
    porter_send(upload->porter, OP_OUTPUT_PUT, &request.base, 0);
    upload->in_flight++;
    upload->size += (int64_t)upload->held;
    upload->held = 0;
    return true;
}

bool upload_write(void *context, const void *data, size_t size, Error *err)
{
    Upload *upload = context;
    for (size_t done = 0, part; done < size; done += part) {
        part = MIN(size - done, sizeof upload->chunk - upload->held);
        memcpy(upload->chunk + upload->held, (const char *)data + done, part);
        upload->held += part;
        if (upload->held == sizeof upload->chunk && !send_chunk(upload, err))
            return false;
    }
    return true;
}

bool upload_finish(Upload *upload, Error *err)
{
    return (upload->held == 0 || send_chunk(upload, err)) && await_room(upload, 0, err);
}
