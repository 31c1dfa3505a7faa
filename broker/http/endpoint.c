#include "broker/http/endpoint.h"

#include "broker/http/parameters.h"

static const Endpoint upload = {
    "upload",
    "POST",
    "/v1/blobs",
    &operations[OP_BLOB_PUT],
    &paddock__upload_parameters__descriptor,
    BODY_BYTES,
    endpoint_upload,
};

static const Endpoint own_forms[OP_COUNT] = {
    [OP_SUBMIT] = {.message = &paddock__submit_parameters__descriptor, BODY_JOBS, endpoint_submit},
    [OP_LOGS] = {.message = &paddock__logs_parameters__descriptor, BODY_NONE, endpoint_logs},
    [OP_COST] = {.message = &paddock__cost_parameters__descriptor, BODY_NONE, endpoint_costs},
    [OP_FILE_GET] = {.message = &paddock__download_parameters__descriptor,
                     BODY_NONE,
                     endpoint_download},
};

static void run_operation(Visit *visit)
{
    visit_call(visit, visit->endpoint->operation, visit->request, visit_end_with_reply);
}

static Endpoint endpoint_of(const Operation *operation)
{
    bool has_body = operation->http_method[0] == 'P'; /* POST, PUT, PATCH */
    Endpoint endpoint = own_forms[operation->id];
    if (!endpoint.run)
        endpoint = (Endpoint){
            .message = operation->request, has_body ? BODY_FIELDS : BODY_NONE, run_operation};
    endpoint.name = operation->name;
    endpoint.method = operation->http_method;
    endpoint.path = operation->http_path;
    endpoint.operation = operation;
    return endpoint;
}

const Endpoint *endpoint_at(size_t index)
{
    static Endpoint all[OP_COUNT + 1];
    static size_t count;
    if (count == 0) {
        for (const Operation *operation = operations; operation < operations + OP_COUNT;
             operation++)
            if (operation->http_method)
                all[count++] = endpoint_of(operation);
        all[count++] = upload;
    }
    return index < count ? &all[index] : NULL;
}

/* With a visit, it also sets the fields, and that alone can fail with an error. */
static bool match(const char *pattern, const char *path, Visit *visit, Error *err)
{
    for (;;) {
        size_t fixed = strcspn(pattern, "{");
        if (strncmp(pattern, path, fixed) != 0)
            return false;
        pattern += fixed;
        path += fixed;
        if (!*pattern)
            return !*path;

        size_t name_length = strcspn(++pattern, "}");
        size_t length = strcspn(path, g_str_equal(pattern, "path}") ? "" : "/");
        if (length == 0 || (visit && !parameters_take_segment(
                                         visit, arena_copy(visit->arena, pattern, name_length),
                                         arena_copy(visit->arena, path, length), err)))
            return false;
        pattern += name_length + 1;
        path += length;
    }
}

bool endpoint_find(Visit *visit, const char *method, const char *path, Error *err)
{
    g_autoptr(GString) others = g_string_new(NULL);
    const Endpoint *endpoint = NULL;
    for (size_t i = 0; (endpoint = endpoint_at(i)); i++) {
        if (!match(endpoint->path, path, NULL, err))
            continue;
        if (g_str_equal(endpoint->method, method)) {
            visit->endpoint = endpoint;
            return match(endpoint->path, path, visit, err);
        }
        g_string_append_printf(others, "%s%s", others->len > 0 ? ", " : "", endpoint->method);
    }
    if (others->len == 0)
        return error_set(err, ERROR_NOT_FOUND,
                         "nothing is at %.100s; /openapi.json lists the paths", path);
    visit->error_status = HTTP_BADMETHOD;
    visit_add_header(visit, "Allow", others->str);
    return error_set(err, ERROR_INVALID, "%.100s takes %s, not %s", path, others->str, method);
}
