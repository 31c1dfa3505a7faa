#include "broker/api/api.h"

static bool unbuilt(G_GNUC_UNUSED Work *work, G_GNUC_UNUSED Call *call, Error *err)
{
    return error_set(err, ERROR_INTERNAL, "this operation is not built yet");
}

const Handler api_resume = {.run = unbuilt};
const Handler api_fork = {.run = unbuilt};
const Handler api_replay = {.run = unbuilt};
