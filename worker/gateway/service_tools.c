/* POST /_/tools asks the policy about one of the job's own tools, and /_/tools/ID takes its result.
 */
#include "proto/rules/bounds.h"
#include "proto/rules/names.h"
#include "proto/rules/policy.h"
#include "worker/gateway/service.h"
#include "worker/meter/node.h"

enum {
    REMEMBERED_TOOLS = 1024
};

/* An element of the gate's `tools`. */
typedef struct {
    uint32_t id;
    char name[];
} Permitted;

typedef struct {
    Paddock__Proposal *proposal;
    char *approval;
} Check;

static bool read_check(Service *service, Error *err)
{
    g_autoptr(json_object) tree = NULL;
    if (!service_read_object(service, (const char *[]){"name", "arguments", NULL}, &tree, err))
        return false;
    const char *name = node_text(tree, "name");
    if (!*name || !g_utf8_validate(name, -1, NULL))
        return error_set(err, ERROR_INVALID, "name: the tool's name is required, as a string");
    if (!tag_check(name, err))
        return error_prefix(err, "name");

    Arena *arena = service->arena;
    Check *check = service->data = arena_alloc(arena, sizeof *check);
    check->proposal = message_new(arena, proposal);
    service->task->entry->tool = check->proposal->tool = arena_strdup(arena, name);
    json_object *arguments = node_at(tree, "arguments");
    if (arguments) {
        char *text = arena_strdup(arena, tree_text(arguments));
        check->proposal->arguments = message_new(arena, json);
        check->proposal->arguments->text = (Bytes){strlen(text), (uint8_t *)text};
    }
    return true;
}

static void remember(Gate *gate, uint32_t id, const char *name)
{
    Permitted *permitted = g_malloc(sizeof *permitted + strlen(name) + 1);
    permitted->id = id;
    g_stpcpy(permitted->name, name);
    g_queue_push_head(&gate->tools, permitted);
    if (gate->tools.length > REMEMBERED_TOOLS)
        g_free(g_queue_pop_tail(&gate->tools));
}

/* `refusal` is NULL if the tool may be used. */
static void answer(Service *service, const Paddock__Decision *decision, const char *refusal)
{
    const Entry *entry = service->task->entry;
    json_object *tree = json_object_new_object();
    node_put_text(tree, "id", arena_printf(service->arena, "%u", entry->number));
    node_put_text(tree, "decision", refusal ? "forbid" : "permit");
    node_put_text(tree, "rule", decision->rule);
    node_put_text(tree, "policy", decision->policy);
    node_put_text(tree, "message", refusal ?: "");
    if (!refusal)
        remember(service->gate, entry->number, entry->tool);
    service_answer(service, refusal ? 403 : 200, tree);
}

static void on_approval(void *context, const Paddock__Approval *approval,
                        const Paddock__Decision *refusal, const Error *err)
{
    Service *service = context;
    service_decided(service);
    entry_decision(service->task->entry, refusal);
    if (refusal) {
        answer(service, refusal, err->message);
    } else if (err) {
        service_fail(service, failure_of(err));
    } else {
        ((Check *)service->data)->approval = arena_strdup(service->arena, approval->id);
        service_again(service);
    }
}

static const char *explain(Service *service, const Paddock__Decision *decision)
{
    const char *tool = service->task->entry->tool;
    if (decision->effect != EFFECT(FORBID))
        return NULL;
    return *decision->rule ? arena_printf(service->arena, "the tool %s is forbidden by the rule %s",
                                          tool, decision->rule)
                           : arena_printf(service->arena, "no rule permits the tool %s", tool);
}

static void on_decided(void *caller, uint32_t tag, const void *reply, const Error *err)
{
    (void)tag, (void)err;
    Service *service = caller;
    entry_decision(service->task->entry, reply);
    if (petition_is_needed(reply))
        service_petition(service, ((Check *)service->data)->proposal, reply, on_approval);
    else
        answer(service, reply, explain(service, reply));
}

static void serve_check(Service *service)
{
    const Check *check = service->data;
    Paddock__ToolCheck request = PADDOCK__TOOL_CHECK__INIT;
    request.worker = link_identity(service->gate->gateway->link);
    request.lease = service->gate->lease;
    request.call = ++service->gate->last_call;
    request.tool = check->proposal->tool;
    request.approval = check->approval;
    service_ask(service, OP_TOOL_CHECK, &request.base, on_decided);
}

const ServicePath tool_check_path = {"POST", "/tools", PROPOSAL_BYTES, read_check, serve_check};

static bool read_result(Service *service, Error *err)
{
    guint64 id = 0;
    g_ascii_string_to_unsigned(service->rest, 10, 1, UINT32_MAX, &id, NULL);
    for (GList *node = service->gate->tools.head; node; node = node->next) {
        const Permitted *permitted = node->data;
        if (permitted->id == id) {
            service->task->entry->tool = arena_strdup(service->arena, permitted->name);
            return true;
        }
    }
    return error_set(err, ERROR_NOT_FOUND,
                     "that is not the id of one of the last %d tools that were permitted",
                     REMEMBERED_TOOLS);
}

/* The trace has the result already, as the request's body. */
static void serve_result(Service *service)
{
    service_answer(service, 200, json_object_new_object());
}

const ServicePath tool_result_path = {"POST", "/tools/", PROPOSAL_BYTES, read_result, serve_result};
