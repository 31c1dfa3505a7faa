#include "broker/tenant/claims.h"

#include <sodium.h>
#include <string.h>

#include "proto/keys/token.h"
#include "proto/keys/uuid.h"
#include "proto/rules/bounds.h"
#include "proto/rules/job_spec.h"
#include "proto/rules/names.h"

#define BASE64 sodium_base64_VARIANT_URLSAFE_NO_PADDING

/* The others use the tenant's secrets or reach, or affect other users' jobs. */
static const char *const open_fields[] = {
    "id",     "tenant",     "user",   "command", "stdin",  "env",          "files",  "outputs",
    "limits", "labels",     "key",    "image",   "routes", "request",      "prompt", "model",
    "system", "max_tokens", "run_at", "retry",   "after",  "conversation", NULL,
};

bool claims_check_scope(const Paddock__TokenSignRequest *scope, Error *err)
{
    Uuid job;
    if (!*scope->user == !*scope->job)
        return error_set(err, ERROR_INVALID, "a signed token is for a user or for a job; give one");
    if (!tag_check(scope->user, err))
        return error_prefix(err, "user");
    if (*scope->job && !uuid_from_text(scope->job, &job, err))
        return error_prefix(err, "job");
    if (scope->submit && !*scope->user)
        return error_set(err, ERROR_INVALID, "submit: only a user's token can submit");
    if (scope->n_routes > (scope->submit ? JOB_ROUTES : 0))
        return error_set(err, ERROR_INVALID, "routes: give at most %d, and only with submit",
                         JOB_ROUTES);
    for (size_t i = 0; i < scope->n_routes; i++)
        if (strlen(scope->routes[i]) > NAME_BYTES)
            return error_set(err, ERROR_INVALID, "routes: no route has so long a name");
    return true;
}

char *claims_sign(const Keyring *keyring, Arena *arena, const Paddock__Claims *claims)
{
    size_t size = crypto_auth_BYTES + paddock__claims__get_packed_size(claims);
    uint8_t *bytes = arena_alloc(arena, size);
    uint8_t *packed = bytes + crypto_auth_BYTES;
    crypto_auth(bytes, packed, paddock__claims__pack(claims, packed), keyring->claims_key.bytes);
    size_t room = sodium_base64_encoded_len(size, BASE64);
    return arena_printf(arena, SIGNED_TOKEN_PREFIX "%s",
                        sodium_bin2base64(arena_alloc(arena, room), room, bytes, size, BASE64));
}

bool claims_verify(const Keyring *keyring, Arena *arena, const char *token,
                   Paddock__Claims **ret_claims, Error *err)
{
    const char *encoded = token + strlen(SIGNED_TOKEN_PREFIX);
    size_t size = strlen(encoded);
    uint8_t *bytes = arena_alloc(arena, size);
    if (sodium_base642bin(bytes, size, encoded, size, NULL, &size, NULL, BASE64) != 0 ||
        size <= crypto_auth_BYTES ||
        crypto_auth_verify(bytes, bytes + crypto_auth_BYTES, size - crypto_auth_BYTES,
                           keyring->claims_key.bytes) != 0)
        return error_set(err, ERROR_UNAUTHENTICATED,
                         "the signed token is cut short, altered or another installation's");
    /* Strictly: a newer broker may have signed a restriction that this one does not know. */
    return message_unpack_strict(arena, &paddock__claims__descriptor,
                                 (Bytes){size - crypto_auth_BYTES, bytes + crypto_auth_BYTES},
                                 ret_claims, err);
}

static bool is_set(const Paddock__JobSpec *spec, const ProtobufCFieldDescriptor *field)
{
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return G_STRUCT_MEMBER(size_t, spec, field->quantifier_offset) > 0;
    if (field->type == PROTOBUF_C_TYPE_STRING)
        return *G_STRUCT_MEMBER(char *, spec, field->offset);
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        return G_STRUCT_MEMBER(void *, spec, field->offset);
    return field->type == PROTOBUF_C_TYPE_INT64 || field->type == PROTOBUF_C_TYPE_BYTES
               ? G_STRUCT_MEMBER(int64_t, spec, field->offset) != 0
               : G_STRUCT_MEMBER(int32_t, spec, field->offset) != 0;
}

static bool allow_route(const Paddock__TokenSignRequest *scope, const char *name, Error *err)
{
    for (size_t i = 0; i < scope->n_routes; i++)
        if (g_str_equal(scope->routes[i], name))
            return true;
    return error_set(err, ERROR_FORBIDDEN,
                     "routes: the token was not signed for the route \"%.80s\"", name);
}

static bool allow_routes(const Paddock__TokenSignRequest *scope, const Paddock__JobSpec *spec,
                         Error *err)
{
    if (*spec->prompt && spec->n_routes == 0)
        return error_set(err, ERROR_FORBIDDEN,
                         "routes: with a signed token, a prompt must name one");
    for (size_t i = 0; i < spec->n_routes; i++)
        if (!allow_route(scope, spec->routes[i], err))
            return false;
    return !spec->request || allow_route(scope, spec->request->route, err);
}

/* A blob belongs to the tenant, and nothing says which user's it is. */
static bool allow_file(const Paddock__File *file, Error *err)
{
    return !file || !*file->blob ||
           error_set(err, ERROR_NOT_FOUND, "a signed token has no blobs; give the file's content");
}

static bool allow_job(const Paddock__Claims *claims, Paddock__JobSpec *spec, Error *err)
{
    const ProtobufCMessageDescriptor *type = spec->base.descriptor;
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++)
        if (is_set(spec, field) && !g_strv_contains(open_fields, field->name))
            return error_set(err, ERROR_FORBIDDEN, "%s: a signed token may not set it",
                             field->name);
    if (*spec->tenant && !g_str_equal(spec->tenant, claims->tenant))
        return error_set(err, ERROR_NOT_FOUND, "no tenant \"%.80s\" for this token", spec->tenant);
    if (*spec->user && !g_str_equal(spec->user, claims->scope->user))
        return error_set(err, ERROR_FORBIDDEN, "user: this token submits only as \"%s\"",
                         claims->scope->user);
    spec->user = claims->scope->user;
    for (size_t i = 0; i < spec->n_files; i++)
        if (!allow_file(spec->files[i]->value, err))
            return false;
    return allow_file(spec->stdin, err) && allow_routes(claims->scope, spec, err);
}

static bool allow_jobs(const Paddock__Claims *claims, Paddock__SubmitRequest *request, Error *err)
{
    if (request->batch)
        return error_set(err, ERROR_FORBIDDEN, "a signed token may not name a batch");
    for (size_t i = 0; i < request->n_jobs; i++)
        if (!allow_job(claims, request->jobs[i], err))
            return request->n_jobs > 1 &&
                   error_prefix(err, "job %zu of %zu", i + 1, request->n_jobs);
    return true;
}

bool claims_allow(const Paddock__Claims *claims, const Operation *operation, void *request,
                  Error *err)
{
    const Paddock__TokenSignRequest *scope = claims->scope;
    const bool allowed[OP_COUNT] = {
        [OP_GET] = true,
        [OP_LOGS] = true,
        [OP_FILES] = true,
        [OP_FILE_GET] = true,
        [OP_LIST] = *scope->user != '\0',
        [OP_CANCEL] = scope->cancel,
        [OP_SUBMIT] = scope->submit,
    };
    if (!allowed[operation->id])
        return error_set(err, ERROR_FORBIDDEN, "this signed token may not use %s", operation->name);
    return operation->id != OP_SUBMIT || allow_jobs(claims, request, err);
}
