#include "worker/gateway/gate.h"

static void on_trace_sent(void *context, const Error *err)
{
    Gate *gate = context;
    if (err)
        gate->fail(gate->context, PADDOCK__ENDING__REASON__WORKER_LOST, "cannot store the trace",
                   err);
    event_active(gate->wake, 0, 0);
}

void gate_open(Gate *gate, const Paddock__JobSpec *spec, const Paddock__Lease *lease)
{
    Gateway *gateway = gate->gateway;
    gate->spec = spec;
    gate->recorder = recorder_new(
        (RecorderOptions){gateway->base, gateway->link, gate->lease, on_trace_sent, gate});
    gate_set_deny(gate, lease->grant->deny);
}

void gate_set_deny(Gate *gate, const Paddock__DenyPatterns *deny)
{
    (void)gate, (void)deny;
}

void gate_checkpointed(Gate *gate, const Paddock__Checkpoint *checkpoint, const Error *err)
{
    (void)gate, (void)checkpoint, (void)err;
}

void gate_finish(Gate *gate, Arena *arena, Paddock__Report *report)
{
    if (gate->recorder)
        recorder_report(gate->recorder, arena, report);
}

void gate_clear(Gate *gate)
{
    g_clear_pointer(&gate->recorder, recorder_free);
    g_assert(gate->calls.length == 0);
    g_clear_pointer(&gate->routes, routes_unref);
    gate->masks = NULL;
}

void gate_set_routes(Gate *gate, const Paddock__SecretBundle *bundle)
{
    if (gate->routes && bundle->expires_at_us < gate->routes->expires_at_us)
        return;
    routes_unref(gate->routes);
    gate->routes = routes_new(bundle, gate->masks);
}

void gate_permit(Gate *gate, int64_t deadline_us)
{
    gate->deadline_us = deadline_us;
    for (GList *node = gate->calls.head; node; node = node->next)
        event_active(node->data, 0, 0);
}

bool gate_settle(Gate *gate)
{
    if (gate->calls.length > 0)
        return false;
    if (gate->last_call > 0)
        desk_flush(gate->gateway->desk);
    return !gate->recorder || recorder_settle(gate->recorder);
}
