#include "worker/gateway/service.h"

#include "proto/mapping/mapping.h"
#include "worker/meter/node.h"

void service_stand_up(Service *service)
{
    desk_unseat(service->gate->gateway->desk, &service->seat);
}

static void conclude(Service *service)
{
    if (service->state >= SERVICE_OVER)
        return;
    if (service->answer)
        link_forget(service->gate->gateway->link, service);
    g_clear_pointer(&service->petition, petition_withdraw);
    if (service->path && service->path->leave)
        service->path->leave(service);
    service_stand_up(service);
    service->state = SERVICE_OVER;
    step_soon(&service->step);
}

void service_answer(Service *service, unsigned status, json_object *tree)
{
    service->status = status;
    service->body = mask_text(service->gate->masks, service->arena,
                              arena_printf(service->arena, "%s\n", tree_text(tree)));
    json_object_put(tree);
    conclude(service);
}

void service_fail(Service *service, CallFailure failure)
{
    service->failure = failure_copy(service->arena, service->gate->masks, failure);
    conclude(service);
}

static void on_answered(void *caller, uint32_t tag, const void *reply, const Error *err)
{
    Service *service = caller;
    LinkAnswer *answer = service->answer;
    service->answer = NULL;
    if (err && err->code == ERROR_LIMIT)
        service_fail(service, (CallFailure){400, "limit", err->message});
    else if (err)
        service_fail(service, failure_of(err));
    else
        answer(service, tag, reply, NULL);
    if (service->is_abandoned)
        step_soon(&service->step);
}

void service_ask(Service *service, OperationId operation, const ProtobufCMessage *request,
                 LinkAnswer *answer)
{
    Gateway *gateway = service->gate->gateway;
    service->answer = answer;
    desk_flush(gateway->desk);
    link_call(gateway->link, operation, request, on_answered, service, 0);
}

void service_petition(Service *service, const Paddock__Proposal *proposal,
                      const Paddock__Decision *decision, PetitionAnswer *answer)
{
    Error err;
    service_stand_up(service);
    if (!petition_start(&service->gate->petitioner, proposal, decision, answer, service,
                        &service->petition, &err))
        service_fail(service, failure_of(&err));
}

void service_decided(Service *service)
{
    service->petition = NULL;
}

void service_again(Service *service)
{
    service->state = SERVICE_QUEUED;
    desk_seat(service->gate->gateway->desk, &service->seat);
    step_soon(&service->step);
}

bool service_read_object(const Service *service, const char *const *keys, json_object **ret_tree,
                         Error *err)
{
    Bytes body = service->task->request.body;
    g_autoptr(GString) masked = g_string_new(NULL);
    g_autoptr(json_object) tree = NULL;
    /* It is written out again first, as the job's own escapes could hide a secret. */
    g_autoptr(json_object) given = NULL;
    if (!node_parse(body, &given, err))
        return error_prefix(err, "the body");
    const char *text = tree_text(given);
    mask_append(service->gate->masks, text, strlen(text), true, masked);
    if (!node_parse((Bytes){masked->len, (uint8_t *)masked->str}, &tree, err))
        return error_prefix(err, "the body");
    json_object_object_foreach(tree, key, value)
    {
        (void)value;
        if (g_strv_contains(keys, key))
            continue;
        g_autofree char *known = g_strjoinv(", ", (char **)keys);
        return error_set(err, ERROR_INVALID, "\"%.40s\" is not one of the fields %s", key, known);
    }
    *ret_tree = g_steal_pointer(&tree);
    return true;
}

static void on_budget(void *caller, uint32_t tag, const void *reply, const Error *err)
{
    (void)tag, (void)err;
    service_answer(caller, 200, mapping_to_json(reply));
}

static void serve_budget(Service *service)
{
    Paddock__LeaseRequest request = PADDOCK__LEASE_REQUEST__INIT;
    request.worker = link_identity(service->gate->gateway->link);
    request.lease = service->gate->lease;
    service_ask(service, OP_JOB_BUDGET, &request.base, on_budget);
}

static const ServicePath budget_path = {"GET", "/budget", KIB, .serve = serve_budget};

static const ServicePath *const paths[] = {&budget_path,      &checkpoint_path, &tool_check_path,
                                           &tool_result_path, &note_add_path,   &note_search_path};

static void find_path(Service *service)
{
    const CallRequest *request = &service->task->request;
    size_t length = strcspn(request->target, "?");
    const char *path = arena_copy(service->arena, request->target, length);
    service->query = request->target + length + (request->target[length] == '?');
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        if (!g_str_equal(request->method, paths[i]->method) ||
            !g_str_has_prefix(path, paths[i]->path))
            continue;
        service->rest = path + strlen(paths[i]->path);
        if (g_str_has_suffix(paths[i]->path, "/") == (*service->rest != '\0')) {
            service->path = paths[i];
            return;
        }
    }
}

static void read_request(Service *service)
{
    static const CallFailure unknown = {
        404, "not_found",
        "the gateway serves /ROUTE/..., GET /_/budget, POST /_/checkpoint, POST /_/tools, "
        "POST /_/tools/ID, POST /_/notes and GET /_/notes"};
    find_path(service);
    const ServicePath *path = service->path;
    Error err;
    if (service->task->refusal)
        service_fail(service, *service->task->refusal);
    else if (!path)
        service_fail(service, unknown);
    else if (service->task->request.body.len > path->body_bytes)
        service_fail(service,
                     (CallFailure){413, "limit",
                                   arena_printf(service->arena, "this body may have at most %s",
                                                size_format((int64_t)path->body_bytes).text)});
    else if (!path->read || path->read(service, &err))
        service_again(service);
    else
        service_fail(service, err.code == ERROR_NOT_FOUND
                                  ? (CallFailure){404, "not_found", err.message}
                                  : (CallFailure){400, "invalid_request", err.message});
}

static void reply(Service *service)
{
    static const HttpHeader headers[] = {
        {"x-should-retry", "false"}, {"Content-Type", JSON_TYPE}, {NULL}};
    const CallListener *listener = &service->task->listener;
    service->state = SERVICE_DONE;
    if (service->body)
        task_reply(service->task, service->status, headers + (service->status == 200),
                   service->body);
    listener->done(listener->context, service->body ? NULL : &service->failure);
}

/* One that is abandoned keeps its seat until the broker has answered. */
static void on_step(void *context)
{
    Service *service = context;
    if (service->state == SERVICE_OVER) {
        reply(service);
    } else if (service->state < SERVICE_OVER && service->is_abandoned && !service->answer) {
        service_fail(service, failure_given_up);
    } else if (service->state == SERVICE_QUEUED && gate_admits(service->gate, &service->seat)) {
        service->state = SERVICE_BUSY;
        service->path->serve(service);
    }
}

static void *start(const Task *task)
{
    Service *service = g_new(Service, 1);
    *service = (Service){task, task->gate, arena_new()};
    step_init(&service->step, task->gate, on_step, service);
    service->seat = (Seat){&task->gate->bench, service->step.event};
    read_request(service);
    return service;
}

static void abandon(void *performance, G_GNUC_UNUSED int64_t patience_us)
{
    Service *service = performance;
    service->is_abandoned = true;
    step_soon(&service->step);
}

static void destroy(void *performance)
{
    Service *service = performance;
    conclude(service);
    step_clear(&service->step);
    arena_free(service->arena);
    g_free(service);
}

const Performer service_performer = {start, NULL, abandon, destroy};
