#include "broker/api/api.h"

static bool unbuilt(G_GNUC_UNUSED Work *work, G_GNUC_UNUSED Call *call, Error *err)
{
    return error_set(err, ERROR_INTERNAL, "this operation is not built yet");
}

const Handler api_checkpoints = {.run = unbuilt};
const Handler api_checkpoint_save = {.run = unbuilt};
