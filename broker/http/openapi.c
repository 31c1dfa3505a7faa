#include "broker/http/openapi.h"

#include "broker/http/parameters.h"
#include "proto/mapping/spelling.h"
#include "proto/report/export.h"

#define SCHEMAS "#/components/schemas/"
#define BINARY "'application/octet-stream': {'schema': {'type': 'string', 'format': 'binary'}}"
#define TEXTS "{'type': 'array', 'items': {'type': 'string'}}"

/* The messages that the mapper does not write as objects. */
static const struct {
    const ProtobufCMessageDescriptor *type;
    const char *schema;
} wrappers[] = {
    {&paddock__money__descriptor,
     "{'type': 'string', 'description': 'Dollars, as an exact decimal', 'examples': ['5.00']}"},
    {&paddock__duration__descriptor, "{'type': 'string', 'examples': ['90s', '1h30m']}"},
    {&paddock__size__descriptor, "{'type': 'string', 'examples': ['512MiB']}"},
    {&paddock__time__descriptor, "{'type': 'string', 'format': 'date-time'}"},
    {&paddock__number__descriptor, "{'type': 'number'}"},
    {&paddock__count__descriptor, "{'type': 'integer', 'format': 'int64'}"},
    {&paddock__names__descriptor, TEXTS},
    {&paddock__command__descriptor,
     "{'description': 'A string runs under sh -c', 'oneOf': [{'type': 'string'}, " TEXTS "]}"},
    {&paddock__json__descriptor, "{'description': 'Any JSON value'}"},
};

/* json-c reads single quotes, which spares the escapes. */
G_GNUC_PRINTF(1, 2) static json_object *node(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_object *tree = json_tokener_parse(text);
    g_assert(tree);
    return tree;
}

/* Takes the value, and gives the object back. */
static json_object *with(json_object *object, const char *name, json_object *value)
{
    json_object_object_add(object, name, value);
    return object;
}

static json_object *refer(json_object *schemas, const ProtobufCMessageDescriptor *type);

static json_object *enum_schema(const ProtobufCEnumDescriptor *type)
{
    json_object *names = json_object_new_array();
    for (unsigned i = 0; i < type->n_values; i++)
        if (type->values[i].value != 0)
            json_object_array_add(
                names, json_object_new_string(message_enum_name(type, type->values[i].value).text));
    return with(node("{'type': 'string'}"), "enum", names);
}

static json_object *value_schema(json_object *schemas, const ProtobufCFieldDescriptor *field)
{
    if (field->type == PROTOBUF_C_TYPE_STRING || field_holds_bytes(field))
        return node("{'type': 'string'}");
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        return refer(schemas, field->descriptor);
    if (field->type == PROTOBUF_C_TYPE_ENUM)
        return enum_schema(field->descriptor);
    if (field->type == PROTOBUF_C_TYPE_BOOL)
        return node("{'type': 'boolean'}");
    return node("{'type': 'integer', 'format': 'int%d'}",
                field->type == PROTOBUF_C_TYPE_INT32 ? 32 : 64);
}

static json_object *field_schema(json_object *schemas, const ProtobufCFieldDescriptor *field)
{
    if (field_is_map(field)) {
        const ProtobufCMessageDescriptor *entry = field->descriptor;
        json_object *value = value_schema(schemas, &entry->fields[1]);
        return with(node("{'type': 'object'}"), "additionalProperties", value);
    }
    json_object *value = value_schema(schemas, field);
    return field->label == PROTOBUF_C_LABEL_REPEATED
               ? with(node("{'type': 'array'}"), "items", value)
               : value;
}

static json_object *message_schema(json_object *schemas, const ProtobufCMessageDescriptor *type)
{
    for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++)
        if (wrappers[i].type == type)
            return node("%s", wrappers[i].schema);

    json_object *properties = json_object_new_object();
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++) {
        with(properties, field->name, field_schema(schemas, field));
        g_autofree char *encoded = g_strconcat(field->name, BASE64_SUFFIX, NULL);
        if (field_holds_bytes(field))
            with(properties, encoded, node("{'type': 'string', 'contentEncoding': 'base64'}"));
    }
    json_object *schema = with(node("{'type': 'object'}"), "properties", properties);
    if (type != &paddock__file__descriptor)
        return schema;
    json_object *forms = node("[{'type': 'string'}]");
    json_object_array_add(forms, schema);
    return with(node("{'description': 'A string stands for its content'}"), "oneOf", forms);
}

/* No message holds itself, so this ends. */
static json_object *refer(json_object *schemas, const ProtobufCMessageDescriptor *type)
{
    const char *name = strchr(type->name, '.') + 1;
    if (!json_object_object_get(schemas, name))
        with(schemas, name, message_schema(schemas, type));
    return node("{'$ref': '" SCHEMAS "%s'}", name);
}

static json_object *one_or_many(json_object *schemas, const ProtobufCMessageDescriptor *type)
{
    g_autoptr(json_object) one = refer(schemas, type);
    const char *text = tree_text(one);
    return node("{'oneOf': [%s, {'type': 'array', 'items': %s}]}", text, text);
}

static json_object *json_content(json_object *schema)
{
    return with(node("{}"), "application/json", with(node("{}"), "schema", schema));
}

static json_object *query_parameter(json_object *schemas, const ProtobufCFieldDescriptor *field)
{
    const char *style = field_is_map(field) ? ", 'style': 'deepObject', 'explode': true" : "";
    return with(node("{'name': '%s', 'in': 'query'%s}", field->name, style), "schema",
                field_schema(schemas, field));
}

static json_object *describe_parameters(json_object *schemas, const Endpoint *endpoint)
{
    static const char *const headers[OP_COUNT] = {
        [OP_SUBMIT] = "Idempotency-Key", [OP_LOGS] = "Last-Event-ID"};
    const char *header = headers[endpoint->operation->id];
    const ProtobufCMessageDescriptor *type = endpoint->message;
    json_object *list = json_object_new_array();
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++)
        if (parameters_in_path(endpoint, field))
            json_object_array_add(
                list, with(node("{'name': '%s', 'in': 'path', 'required': true}", field->name),
                           "schema", field_schema(schemas, field)));
    g_autoptr(GPtrArray) fields = parameters_list(endpoint);
    for (guint i = 0; i < fields->len; i++)
        json_object_array_add(list, query_parameter(schemas, fields->pdata[i]));
    if (endpoint->operation->scope != SCOPE_NO_TENANT)
        json_object_array_add(
            list, node("{'name': 'tenant', 'in': 'query', 'schema': {'type': 'string'}}"));
    if (header)
        json_object_array_add(
            list, node("{'name': '%s', 'in': 'header', 'schema': {'type': 'string'}}", header));
    return list;
}

static json_object *body_content(json_object *schemas, const Endpoint *endpoint)
{
    if (endpoint->body == BODY_BYTES)
        return node("{" BINARY "}");
    return json_content(endpoint->body == BODY_JOBS
                            ? one_or_many(schemas, &paddock__job_spec__descriptor)
                            : refer(schemas, endpoint->message));
}

/* A row is flat: it has a member label:NAME for each label that it is grouped by. */
static json_object *costs_content(void)
{
    static const char *const types[] = {[VALUE_LABELS] = "'object'",
                                        [VALUE_ORDINAL] = "['integer', 'null']",
                                        [VALUE_WHOLE] = "'integer'",
                                        [VALUE_SECONDS] = "'number'"};
    g_autoptr(Arena) arena = arena_new();
    Columns columns = columns_exact(arena, (Columns){0}, true);
    g_autoptr(json_object) members = node("{}");
    for (size_t i = 0; i < columns.n_items; i++)
        with(members, columns.items[i]->name,
             node("{'type': %s}", types[columns.items[i]->kind] ?: "'string'"));
    json_object *content = json_content(
        node("{'type': 'object', 'properties': {'from': {'type': 'string', 'format': 'date'},"
             " 'to': {'type': 'string', 'format': 'date'}, 'time_zone': {'const': 'UTC'},"
             " 'closed': {'type': 'boolean'}, 'rows': {'type': 'array', 'items': {'type': 'object',"
             " 'properties': %s, 'patternProperties': {'^label:': {'type': 'string'}}}}}}",
             tree_text(members)));
    with(content, report_csv.content_type, node("{'schema': {'type': 'string'}}"));
    with(content, report_statement.content_type, node("{'schema': {'type': 'string'}}"));
    return with(content, report_workbook.content_type,
                node("{'schema': {'type': 'string', 'format': 'binary'}}"));
}

static json_object *reply_content(json_object *schemas, const Endpoint *endpoint)
{
    if (endpoint->run == endpoint_submit)
        return json_content(one_or_many(schemas, &paddock__job__descriptor));
    if (endpoint->run == endpoint_upload)
        return json_content(refer(schemas, &paddock__file__descriptor));
    if (endpoint->run == endpoint_download)
        return node("{" BINARY "}");
    if (endpoint->run == endpoint_costs)
        return costs_content();
    json_object *reply = refer(schemas, endpoint->operation->reply);
    if (endpoint->run != endpoint_logs)
        return json_content(reply);
    return with(node("{'text/event-stream': {'schema': {'type': 'string'}}, " BINARY "}"),
                "application/json", with(node("{}"), "schema", reply));
}

static json_object *describe(json_object *schemas, const Endpoint *endpoint)
{
    g_autoptr(GString) roles = g_string_new(NULL);
    const ProtobufCEnumDescriptor *type = &paddock__token_info__role__descriptor;
    for (Role role = ROLE(ADMIN); role < type->n_values; role++)
        if (role != ROLE(WORKER) && operation_allows(endpoint->operation, role))
            g_string_append_printf(roles, "%s %s", roles->len > 0 ? "," : "",
                                   message_enum_name(type, role).text);

    json_object *operation =
        node("{'operationId': '%s', 'description': 'Roles:%s'}", endpoint->name, roles->str);
    with(operation, "parameters", describe_parameters(schemas, endpoint));
    if (endpoint->body != BODY_NONE)
        with(operation, "requestBody",
             with(node("{'required': %s}", endpoint->body == BODY_FIELDS ? "false" : "true"),
                  "content", body_content(schemas, endpoint)));
    return with(
        operation, "responses",
        with(node("{'default': {'$ref': '#/components/responses/Error'}}"), "200",
             with(node("{'description': 'Done'}"), "content", reply_content(schemas, endpoint))));
}

char *openapi_text(void)
{
    g_autoptr(json_object) document = node(
        "{'openapi': '3.1.0', 'info': {'title': 'Paddock', 'version': '" PADDOCK_VERSION "'},"
        " 'servers': [{'url': '/'}], 'security': [{'token': []}], 'paths': {},"
        " 'components': {'securitySchemes': {'token': {'type': 'http', 'scheme': 'bearer'}},"
        "  'schemas': {}, 'responses': {'Error': {'description': 'Refused, or failed',"
        "   'content': {'application/json': {'schema': {'type': 'object', 'required': ['error'],"
        "    'properties': {'error': {'$ref': '" SCHEMAS "Failure'}}}}}}}}}");
    json_object *paths = json_object_object_get(document, "paths");
    json_object *schemas =
        json_object_object_get(json_object_object_get(document, "components"), "schemas");
    json_object_put(refer(schemas, &paddock__failure__descriptor));

    const Endpoint *endpoint = NULL;
    for (size_t i = 0; (endpoint = endpoint_at(i)); i++) {
        g_autofree char *method = g_ascii_strdown(endpoint->method, -1);
        if (!json_object_object_get(paths, endpoint->path))
            with(paths, endpoint->path, json_object_new_object());
        with(json_object_object_get(paths, endpoint->path), method, describe(schemas, endpoint));
    }
    return g_strdup(tree_text(document));
}
