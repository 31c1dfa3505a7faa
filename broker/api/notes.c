#include "broker/api/api.h"

static bool unbuilt(G_GNUC_UNUSED Work *work, G_GNUC_UNUSED Call *call, Error *err)
{
    return error_set(err, ERROR_INTERNAL, "this operation is not built yet");
}

const Handler api_note_add = {.run = unbuilt};
const Handler api_note_list = {.run = unbuilt};
const Handler api_note_delete = {.run = unbuilt};
const Handler api_job_note = {.run = unbuilt};
