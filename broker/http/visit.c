#include "broker/http/visit.h"

#include <event2/buffer.h>

#include "proto/mapping/spelling.h"
#include "proto/rules/bounds.h"

enum {
    HTTP_TOO_MANY = 429,
    SLOW_THREADS = 2
};

static const unsigned statuses[ERROR_CODE_COUNT] = {
    [ERROR_INVALID] = 400,   [ERROR_UNAUTHENTICATED] = 401, [ERROR_BUDGET] = 402,
    [ERROR_FORBIDDEN] = 403, [ERROR_NOT_FOUND] = 404,       [ERROR_CONFLICT] = 409,
    [ERROR_LIMIT] = 422,     [ERROR_INTERNAL] = 500,        [ERROR_UNAVAILABLE] = 503,
};

static void count_subject(Visit *visit, int change)
{
    GHashTable *counts = visit->visits->by_subject;
    int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, visit->subject)) + change;
    if (count > 0)
        g_hash_table_insert(counts, g_strdup(visit->subject), GINT_TO_POINTER(count));
    else
        g_hash_table_remove(counts, visit->subject);
}

static void visit_free(Visit *visit)
{
    if (visit->release)
        visit->release(visit);
    if (visit->subject)
        count_subject(visit, -1);
    g_hash_table_remove(visit->visits->all, visit);
    g_clear_pointer(&visit->answered, call_free);
    json_object_put(visit->fields);
    g_string_free(visit->text, true);
    arena_free(visit->arena);
    g_free(visit);
}

static void release_state(Visit *visit)
{
    visit->release(visit);
    visit->release = NULL;
}

static void resume(Visit *visit)
{
    if (http_exchange_request(visit->exchange)) {
        visit->next(visit);
    } else if (visit->release) {
        visit_work_slowly(visit, release_state, NULL);
    } else {
        http_reply_end(visit->exchange);
        visit_free(visit);
    }
}

static void on_drained(void *context)
{
    Visit *visit = context;
    if (visit->awaits_client) {
        visit->awaits_client = false;
        resume(visit);
    }
}

static void on_hung_up(void *context)
{
    Visit *visit = context;
    if (visit->posted) {
        g_atomic_int_set(&visit->posted->abandoned, true);
        Call *withdrawal = call_new(CALL_WITHDRAWAL);
        withdrawal->data = visit->posted;
        mailbox_post(visit->visits->inbox, withdrawal);
    }
    on_drained(visit);
}

static void on_worked(Call *carrier)
{
    Visit *visit = carrier->door_data;
    call_free(carrier);
    visit->visits->aside_bytes -= visit->work_bytes;
    resume(visit);
}

static void work_aside(void *context, void *outbox)
{
    Visit *visit = context;
    visit->work(visit);
    Call *carrier = call_new(CALL_REQUEST);
    carrier->door_data = visit;
    carrier->on_answer = on_worked;
    mailbox_post(outbox, carrier);
}

void visits_init(Visits *visits)
{
    visits->aside = g_thread_pool_new(work_aside, visits->outbox, 1, true, NULL);
    visits->slow = g_thread_pool_new(work_aside, visits->outbox, SLOW_THREADS, true, NULL);
    visits->all = g_hash_table_new(NULL, NULL);
    visits->by_subject = g_hash_table_new_full(text_table_hash, g_str_equal, g_free, NULL);
}

void visits_clear(Visits *visits)
{
    g_thread_pool_free(visits->aside, true, true);
    g_thread_pool_free(visits->slow, true, true);
    g_autoptr(GList) left = g_hash_table_get_keys(visits->all);
    for (GList *link = left; link; link = link->next) {
        Visit *visit = link->data;
        http_reply_start(visit->exchange, HTTP_SERVUNAVAIL);
        http_reply_break(visit->exchange);
        visit_free(visit);
    }
    g_hash_table_unref(visits->all);
    g_hash_table_unref(visits->by_subject);
}

Visit *visit_new(Visits *visits, HttpExchange *exchange)
{
    Visit *visit = g_new(Visit, 1);
    *visit = (Visit){visits,
                     exchange,
                     arena_new(),
                     .tenant = "",
                     .body_bytes = evbuffer_get_length(http_exchange_body(exchange)),
                     .fields = json_object_new_object(),
                     .text = g_string_new(NULL)};
    g_hash_table_add(visits->all, visit);
    http_exchange_watch(exchange, (HttpWatch){on_drained, on_hung_up, visit});
    return visit;
}

bool visit_claim(Visit *visit, Paddock__Claims *claims, Error *err)
{
    visit->claims = claims;
    visit->subject = arena_printf(visit->arena, "%s %s %s", claims->tenant, claims->scope->job,
                                  claims->scope->user);
    count_subject(visit, 1);
    if (GPOINTER_TO_INT(g_hash_table_lookup(visit->visits->by_subject, visit->subject)) <=
        HTTP_SUBJECT_REQUESTS)
        return true;
    visit->error_status = HTTP_TOO_MANY;
    return error_set(err, ERROR_LIMIT, "a user or a job may have %d requests open; end some",
                     HTTP_SUBJECT_REQUESTS);
}

Bytes visit_body(const Visit *visit)
{
    return (Bytes){visit->body_bytes, evbuffer_pullup(http_exchange_body(visit->exchange), -1)};
}

const char *visit_header(const Visit *visit, const char *name)
{
    return evhttp_find_header(
        evhttp_request_get_input_headers(http_exchange_request(visit->exchange)), name);
}

void visit_add_header(Visit *visit, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(http_exchange_request(visit->exchange)),
                      name, value);
}

static void on_answer(Call *call)
{
    Visit *visit = call->door_data;
    const Visits *visits = visit->visits;
    visit->posted = NULL;
    visit->answered = call;
    visit->error = call->error;
    visit->faults = call->faults;
    if (call->body.len > INLINE_JSON_BYTES && call->operation->kind != KIND_WRITE &&
        visits->aside_bytes + http_server_unsent_bytes(visits->server) > HTTP_REPLIES_BYTES)
        error_write(&visit->error, ERROR_UNAVAILABLE,
                    "too many large replies are under way; try again when one has ended");
    resume(visit);
}

void visit_call(Visit *visit, const Operation *operation, void *request, VisitStep *next)
{
    g_clear_pointer(&visit->answered, call_free);
    Call *call = visit->posted = call_new(operation ? CALL_REQUEST : CALL_HANDSHAKE);
    call->caller = visit->caller;
    call->claims = visit->claims;
    call->operation = operation;
    call->tenant_name = visit->tenant;
    call->request = request;
    call->size = request ? protobuf_c_message_get_packed_size(request) : 0;
    call->door_data = visit;
    call->on_answer = on_answer;
    visit->next = next;
    mailbox_post(visit->visits->inbox, call);
}

void *visit_reply(Visit *visit)
{
    const Call *call = visit->answered;
    void *reply = NULL;
    return visit->error.code == ERROR_NONE && message_unpack(call->arena, call->operation->reply,
                                                             call->body, &reply, &visit->error)
               ? reply
               : NULL;
}

void visit_work(Visit *visit, size_t bytes, VisitStep *work, VisitStep *next)
{
    if (bytes <= INLINE_JSON_BYTES || visit->error.code != ERROR_NONE) {
        work(visit);
        next(visit);
        return;
    }
    visit->work = work;
    visit->next = next;
    visit->work_bytes = bytes;
    visit->visits->aside_bytes += bytes;
    g_thread_pool_push(visit->visits->aside, visit, NULL);
}

void visit_work_slowly(Visit *visit, VisitStep *work, VisitStep *next)
{
    visit->work = work;
    visit->next = next;
    visit->work_bytes = 0;
    g_thread_pool_push(visit->visits->slow, visit, NULL);
}

static void start_reply(Visit *visit, unsigned status, const char *content_type)
{
    if (visit->started)
        return;
    visit->started = true;
    visit_add_header(visit, "Content-Type", content_type);
    visit_add_header(visit, "Cache-Control", "no-store");
    visit_add_header(visit, "X-Content-Type-Options", "nosniff");
    http_reply_start(visit->exchange, status);
}

void visit_start(Visit *visit, const char *content_type)
{
    start_reply(visit, HTTP_OK, content_type);
}

void visit_send(Visit *visit, VisitStep *next)
{
    visit->next = next;
    visit->awaits_client = !http_reply_write(visit->exchange, visit->text->str, visit->text->len);
    g_string_free(visit->text, true);
    visit->text = g_string_new(NULL);
    g_clear_pointer(&visit->answered, call_free);
    if (!visit->awaits_client)
        next(visit);
}

void visit_add_tree(Visit *visit, json_object *tree)
{
    g_string_append(visit->text, tree_text(tree));
    json_object_put(tree);
}

void visit_add_error(Visit *visit)
{
    Paddock__Failure failure =
        visit->faults ? *visit->faults : (Paddock__Failure)PADDOCK__FAILURE__INIT;
    failure.code = (char *)error_code_name(visit->error.code);
    failure.message = visit->error.message;
    json_object *tree = json_object_new_object();
    json_object_object_add(tree, "error", mapping_to_json(&failure.base));
    visit_add_tree(visit, tree);
}

static unsigned describe_error(Visit *visit)
{
    unsigned status = visit->error_status ? visit->error_status : statuses[visit->error.code];
    if (visit->error.code == ERROR_UNAUTHENTICATED)
        visit_add_header(visit, "WWW-Authenticate", "Bearer");
    if (status == HTTP_SERVUNAVAIL || status == HTTP_TOO_MANY)
        visit_add_header(visit, "Retry-After", "1");
    g_string_truncate(visit->text, 0);
    visit_add_error(visit);
    return status;
}

void visit_end(Visit *visit)
{
    bool failed = visit->error.code != ERROR_NONE;
    bool broken = failed && visit->started;
    if (!visit->started) {
        start_reply(visit, failed ? describe_error(visit) : HTTP_OK, "application/json");
        g_string_append_c(visit->text, '\n');
    }
    http_reply_write(visit->exchange, visit->text->str, visit->text->len);
    if (broken)
        http_reply_break(visit->exchange);
    else
        http_reply_end(visit->exchange);
    visit_free(visit);
}

void visit_end_empty(Visit *visit)
{
    http_reply_start(visit->exchange, HTTP_NOCONTENT);
    http_reply_end(visit->exchange);
    visit_free(visit);
}

/* The mapper leaves an empty list out, but a client should be able to loop over any page. */
static void add_empty_lists(json_object *tree, const ProtobufCMessageDescriptor *type)
{
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++)
        if (field->label == PROTOBUF_C_LABEL_REPEATED && !json_object_object_get(tree, field->name))
            json_object_object_add(tree, field->name,
                                   field_is_map(field) ? json_object_new_object()
                                                       : json_object_new_array());
}

static void add_reply(Visit *visit)
{
    const ProtobufCMessage *reply = visit_reply(visit);
    if (!reply)
        return;
    json_object *tree = mapping_to_json(reply);
    if (g_str_has_suffix(reply->descriptor->short_name, "Reply"))
        add_empty_lists(tree, reply->descriptor);
    visit_add_tree(visit, tree);
}

void visit_end_with_reply(Visit *visit)
{
    visit_work(visit, visit->answered->body.len, add_reply, visit_end);
}
