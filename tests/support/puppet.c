#include "tests/support/puppet.h"

#include <string.h>

#include "common/base/units.h"
#include "proto/mapping/mapping.h"

Puppet *puppet_start(const Theatre *theatre, uint32_t slots)
{
    Caller *admin = theatre->admin;
    Puppet *puppet = g_new0(Puppet, 1);
    puppet->caller = caller_open(theatre->stack, caller_new_token(admin, NULL, "'role': 'worker'"));
    puppet->held = g_ptr_array_new();
    puppet->keys = key_pair_from_secret(key_random());
    cr_assert(key_pair_proof(&puppet->keys, &admin->token.broker_key, &puppet->proof));
    paddock__worker_identity__init(&puppet->identity);
    puppet->identity.key = (Bytes){KEY_BYTES, puppet->keys.public_key.bytes};
    puppet->identity.proof = (Bytes){KEY_BYTES, puppet->proof.bytes};
    paddock__heartbeat__init(&puppet->heartbeat);
    puppet->heartbeat.worker = &puppet->identity;
    puppet->heartbeat.slots = slots;
    puppet->heartbeat.memory_bytes = slots * 4 * GIB;
    puppet_beat(puppet);
    return puppet;
}

void puppet_free(Puppet *puppet)
{
    caller_close(puppet->caller);
    g_ptr_array_unref(puppet->held);
    g_queue_clear(&puppet->fresh);
    g_free(puppet);
}

static Held *find(const Puppet *puppet, uint64_t lease)
{
    for (guint i = 0; i < puppet->held->len; i++) {
        Held *held = puppet->held->pdata[i];
        if (held->lease->grant->lease == lease)
            return held;
    }
    return NULL;
}

static void obey(Puppet *puppet, const Paddock__Orders *orders)
{
    for (size_t i = 0; i < orders->n_leases; i++) {
        if (find(puppet, orders->leases[i]->grant->lease))
            continue;
        Held *held = arena_array(puppet->caller->arena, Held, 1);
        *held = (Held){orders->leases[i], PADDOCK__MEASURE__INIT};
        g_ptr_array_add(puppet->held, held);
        g_queue_push_tail(&puppet->fresh, held);
    }
    for (size_t i = 0; i < orders->n_grants; i++) {
        Held *held = find(puppet, orders->grants[i]->lease);
        if (held)
            held->lease->grant = orders->grants[i];
        if (held && orders->grants[i]->revoked)
            g_ptr_array_remove(puppet->held, held);
    }
}

/* Orders that came before the reply are obeyed before it. */
static void *call(Puppet *puppet, OperationId operation, const void *request)
{
    Error err;
    void *reply = caller_send(puppet->caller, operation, NULL, request, &err);
    cr_assert(reply, "%s", err.message);
    while (puppet->caller->orders.length > 0)
        obey(puppet, g_queue_pop_head(&puppet->caller->orders));
    return reply;
}

/* Orders follow the reply of their commit, so it takes one more call to have seen them. */
static void catch_up(Puppet *puppet)
{
    call(puppet, OP_WHOAMI, message_new(puppet->caller->arena, empty));
}

guint puppet_beat(Puppet *puppet)
{
    Arena *arena = puppet->caller->arena;
    puppet->heartbeat.clock_us = g_get_monotonic_time();
    puppet->heartbeat.n_attempts = 0;
    for (guint i = 0; i < puppet->held->len; i++) {
        Held *held = puppet->held->pdata[i];
        Paddock__Progress *progress = message_new(arena, progress);
        progress->lease = held->lease->grant->lease;
        progress->measure = &held->measure;
        message_append(arena, &puppet->heartbeat, attempts, progress);
    }
    obey(puppet, call(puppet, OP_HEARTBEAT, &puppet->heartbeat));
    catch_up(puppet);
    return puppet->fresh.length;
}

Held *puppet_next(Puppet *puppet)
{
    for (int tries = 0; puppet->fresh.length == 0 && puppet_beat(puppet) == 0; tries++) {
        cr_assert_lt(tries, 1500, "no lease came");
        g_usleep(20 * MILLISECOND_US);
    }
    return g_queue_pop_head(&puppet->fresh);
}

void puppet_report(Puppet *puppet, Held *held, Paddock__Ending__Reason reason, const char *output)
{
    Arena *arena = puppet->caller->arena;
    Paddock__Report *report = message_new(arena, report);
    report->worker = &puppet->identity;
    report->lease = held->lease->grant->lease;
    report->measure = &held->measure;
    report->ending = message_new(arena, ending);
    report->ending->reason = reason;
    if (reason == PADDOCK__ENDING__REASON__EXIT)
        report->ending->exit_code = message_count(arena, 0);
    if (output) {
        Paddock__LogPiece *piece = message_new(arena, log_piece);
        piece->stream = PADDOCK__LOG_PIECE__STREAM__STDOUT;
        piece->data = (Bytes){strlen(output), (uint8_t *)output};
        report->log_end = message_new(arena, log_chunk);
        message_append(arena, report->log_end, pieces, piece);
    }
    if (held->kept) {
        Paddock__Report__Output *file = message_new(arena, report__output);
        file->path = (char *)held->kept;
        message_append(arena, report, outputs, file);
    }
    call(puppet, OP_REPORT, report);
    g_ptr_array_remove(puppet->held, held);
}

Theatre theatre_open(const char *variable)
{
    Stack *stack = stack_start("--no-worker", variable, NULL);
    Caller *admin = caller_open(stack, NULL);
    caller_apply(admin, "{'prices': {'compute': {'cpu_second': '1', 'gib_second': '0.1'}},"
                        " 'tenants': {'acme': {}, 'globex': {}}}");
    return (Theatre){stack, admin};
}

void theatre_close(Theatre *theatre)
{
    caller_close(theatre->admin);
    stack_free(theatre->stack);
}

const char *puppet_fields(const Puppet *puppet, const Held *held)
{
    g_autoptr(json_object) identity = mapping_to_json(&puppet->identity.base);
    return arena_printf(puppet->caller->arena, "'worker': %s, 'lease': '%" G_GUINT64_FORMAT "'",
                        tree_text(identity), held->lease->grant->lease);
}

json_object *puppet_try(Puppet *puppet, const Held *held, OperationId operation, const char *format,
                        ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *fields = g_strdup_vprintf(format, args);
    va_end(args);
    return caller_try(puppet->caller, operation, NULL, "{%s, %s}", puppet_fields(puppet, held),
                      fields);
}
