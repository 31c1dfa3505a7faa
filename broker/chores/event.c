#include "broker/chores/event.h"

#include <sodium.h>
#include <string.h>

#include "broker/api/view.h"
#include "broker/tenant/access.h"
#include "broker/tenant/secret.h"
#include "proto/mapping/mapping.h"
#include "proto/rules/webhook.h"

/* `job` is the one whose view shows the delivery, or NULL. */
static void add_event(Commit *commit, const Tenant *tenant, const char *webhook, const Uuid *job,
                      const char *type, const ProtobufCMessage *data)
{
    g_autoptr(json_object) tree = json_object_new_object();
    json_object_object_add(tree, "type", json_object_new_string(type));
    json_object_object_add(tree, "timestamp",
                           json_object_new_string(time_format(commit->now_us).text));
    json_object_object_add(tree, "data", mapping_to_json(data));
    const char *text = tree_text(tree);
    Uuid id = uuid_new();
    Bytes body = vault_encrypt(&tenant->vault, commit->arena, (Place){PLACE_EVENT, id},
                               (Bytes){strlen(text), (uint8_t *)text});

    Parameters *row = commit_add(commit, QUERY_OUTBOX_INSERT);
    put_uuid(row, &id);
    put_int(row, tenant->id);
    put_text(row, webhook);
    put_uuid(row, job);
    put_time(row, commit->now_us);
    put_bytes(row, body.data, body.len);
}

const char *event_add_job_end(Work *work, Job *job)
{
    Arena *arena = work->commit->arena;
    Paddock__Job *view = view_job(work, arena, job, NULL, NULL);
    if (!*view->webhook)
        return NULL;
    view->delivery = DELIVERY(NO_DELIVERY);
    view->n_outputs = 0; /* there can be megabytes of them */
    add_event(work->commit, job->tenant, view->webhook, &job->id,
              arena_printf(arena, "job.%s", state_name(job->state).text), &view->base);
    return view->webhook;
}

bool event_add_notice(Commit *commit, const Tenant *owner,
                      const Paddock__Settings__WebhooksEntry *webhook, const Notice *notice)
{
    const Paddock__Names *kinds = webhook->value->events;
    if (kinds &&
        !names_have(kinds, arena_copy(commit->arena, notice->type, strcspn(notice->type, "."))))
        return false;
    add_event(commit, owner, webhook->key, NULL, notice->type, notice->data);
    return true;
}

bool event_wrap(const Tenant *tenant, const char *webhook, const Uuid *id, Bytes stored,
                Arena *arena, Parcel *parcel, Error *err)
{
    const Paddock__Webhook *settings = NULL;
    Bytes secret;
    if (!access_find_webhook(tenant, webhook, &settings, err) ||
        !vault_decrypt(&tenant->vault, arena, (Place){PLACE_EVENT, *id}, stored, &parcel->body,
                       err) ||
        !secret_open(tenant, settings->secret, arena, &secret, err))
        return false;

    const char *name = arena_printf(arena, "msg_%s", uuid_format(id).text);
    int64_t seconds = g_get_real_time() / SECOND_US;
    char *signature = NULL;
    bool is_signed = webhook_sign(arena, secret, name, seconds, parcel->body, &signature, err);
    sodium_memzero(secret.data, secret.len);
    if (!is_signed)
        return error_prefix(err, "secret %s", settings->secret);

    parcel->party = arena_strdup(arena, tenant->name);
    parcel->url = arena_strdup(arena, settings->url);
    const char **header = parcel->headers;
    *header++ = "Content-Type: application/json";
    *header++ = "User-Agent: Paddock/" PADDOCK_VERSION;
    *header++ = arena_printf(arena, "webhook-id: %s", name);
    *header++ = arena_printf(arena, "webhook-timestamp: %" G_GINT64_FORMAT, seconds);
    *header = arena_printf(arena, "webhook-signature: %s", signature);
    return true;
}
