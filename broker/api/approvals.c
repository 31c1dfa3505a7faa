#include "broker/api/api.h"

static bool unbuilt(G_GNUC_UNUSED Work *work, G_GNUC_UNUSED Call *call, Error *err)
{
    return error_set(err, ERROR_INTERNAL, "this operation is not built yet");
}

const Handler api_approval_list = {.run = unbuilt};
const Handler api_approval_get = {.run = unbuilt};
const Handler api_approval_allow = {.run = unbuilt};
const Handler api_approval_deny = {.run = unbuilt};
const Handler api_approval_ask = {.run = unbuilt};
const Handler api_tool_check = {.run = unbuilt};
