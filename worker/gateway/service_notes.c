/* POST /_/notes writes a note, and GET /_/notes searches them. */
#include "proto/keys/uuid.h"
#include "proto/mapping/mapping.h"
#include "proto/rules/bounds.h"
#include "worker/gateway/service.h"
#include "worker/meter/node.h"

#define LABEL "labels."

/* JSON can take six bytes for one. */
#define BODY_BYTES (8 * NOTE_BYTES)

static Paddock__JobNoteRequest *new_request(Service *service)
{
    Paddock__JobNoteRequest *request = service->data =
        message_new(service->arena, job_note_request);
    request->worker = link_identity(service->gate->gateway->link);
    request->lease = service->gate->lease;
    return request;
}

static bool read_note(Service *service, Error *err)
{
    Paddock__JobNoteRequest *request = new_request(service);
    g_autoptr(json_object) tree = NULL;
    if (!service_read_object(service, (const char *[]){"text", "name", "labels", NULL}, &tree,
                             err) ||
        !mapping_from_json(service->arena, &paddock__note__descriptor, tree, &request->add, err))
        return false;
    Uuid id = uuid_new();
    request->add->id = arena_strdup(service->arena, uuid_format(&id).text);
    return true;
}

static bool add_parameter(json_object *tree, const char *name, const char *value, Error *err)
{
    static const char *const names[] = {"query", "name", "limit", "cursor", NULL};
    if (g_str_has_prefix(name, LABEL))
        node_put_text(node_at(tree, "labels") ?: node_put(tree, "labels", json_object_new_object()),
                      name + strlen(LABEL), value);
    else if (g_strv_contains(names, name))
        node_put_text(tree, name, value);
    else
        return error_set(err, ERROR_INVALID,
                         "\"%.40s\" is not one of query, name, " LABEL "NAME, limit, cursor", name);
    return true;
}

static bool read_search(Service *service, Error *err)
{
    g_autoptr(json_object) tree = json_object_new_object();
    g_autoptr(GError) fault = NULL;
    GUriParamsIter parameters;
    g_uri_params_iter_init(&parameters, service->query, -1, "&", G_URI_PARAMS_WWW_FORM);
    for (;;) {
        g_autofree char *name = NULL;
        g_autofree char *value = NULL;
        if (!g_uri_params_iter_next(&parameters, &name, &value, &fault))
            break;
        if (!add_parameter(tree, name, value, err))
            return false;
    }
    if (fault)
        return error_set(err, ERROR_INVALID, "the query: %s", fault->message);
    return mapping_from_json(service->arena, &paddock__note_query__descriptor, tree,
                             &new_request(service)->search, err);
}

static void on_notes(void *caller, uint32_t tag, const void *reply, const Error *err)
{
    (void)tag, (void)err;
    Service *service = caller;
    const Paddock__NoteListReply *list = reply;
    bool has_added = ((Paddock__JobNoteRequest *)service->data)->add && list->n_notes > 0;
    json_object *tree = mapping_to_json(has_added ? &list->notes[0]->base : &list->base);
    if (list->n_notes == 0)
        node_put(tree, "notes", json_object_new_array());
    service_answer(service, 200, tree);
}

static void serve(Service *service)
{
    service_ask(service, OP_JOB_NOTE, service->data, on_notes);
}

const ServicePath note_add_path = {"POST", "/notes", BODY_BYTES, read_note, serve};
const ServicePath note_search_path = {"GET", "/notes", KIB, read_search, serve};
