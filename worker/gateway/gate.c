#include "worker/gateway/gate.h"

#define REASON(name) PADDOCK__ENDING__REASON__##name

static void wake_steps(Gate *gate)
{
    for (GList *node = gate->steps.head; node; node = node->next)
        step_soon(node->data);
}

static void on_progress(void *context)
{
    Gate *gate = context;
    wake_steps(gate);
    event_active(gate->wake, 0, 0);
}

static void stop(void *context, Paddock__Ending__Reason reason, const char *what, const Error *err)
{
    Gate *gate = context;
    gate->fail(gate->context, reason, what, err);
}

static void on_trace_sent(void *context, const Error *err)
{
    if (err)
        stop(context, REASON(WORKER_LOST), "cannot store the trace", err);
    on_progress(context);
}

static void on_pending(void *context, const Paddock__Approval *approval)
{
    Gate *gate = context;
    g_autofree char *sentence =
        g_strdup_printf("waiting for approval %s: %s", approval->id, approval->summary);
    gate->tell(gate->context, sentence);
    recorder_remark(gate->recorder, 0, sentence);
}

static void keep_memory(Gate *gate, const Paddock__Lease *lease)
{
    Arena *arena = gate->arena = arena_new();
    gate->corrections = arena_strdup(arena, lease->corrections);
    gate->turns = arena_array(arena, Paddock__Turn *, lease->n_turns);
    for (; gate->turn_count < lease->n_turns; gate->turn_count++)
        gate->turns[gate->turn_count] = message_copy(arena, &lease->turns[gate->turn_count]->base);
}

void gate_open(Gate *gate, const Paddock__JobSpec *spec, const Paddock__Lease *lease)
{
    Gateway *gateway = gate->gateway;
    gate->spec = spec;
    gate->recorder = recorder_new(
        (RecorderOptions){gateway->base, gateway->link, gate->lease, on_trace_sent, gate});
    gate->recap = recap_new();
    gate->petitioner = (Petitioner){&gateway->petitions, gate->lease, on_pending, gate};
    if (spec->lineage && spec->lineage->replay)
        gate->replay = replay_start((ReplayOptions){
            gateway->link, gate->lease, spec->lineage->replay->trace, on_progress, stop, gate});
    if (*spec->prompt)
        keep_memory(gate, lease);
    gate_set_deny(gate, lease->grant->deny);
}

void gate_clear(Gate *gate)
{
    g_assert(gate->steps.length == 0);
    petitioner_clear(&gate->petitioner);
    g_queue_clear_full(&gate->tools, g_free);
    g_clear_pointer(&gate->replay, replay_free);
    g_clear_pointer(&gate->recorder, recorder_free);
    g_clear_pointer(&gate->recap, recap_free);
    g_clear_pointer(&gate->deny, deny_unref);
    g_clear_pointer(&gate->routes, routes_unref);
    g_clear_pointer(&gate->arena, arena_free);
    gate->patterns = NULL;
    gate->masks = NULL;
}

void gate_set_routes(Gate *gate, const Paddock__SecretBundle *bundle)
{
    if (gate->routes && bundle->expires_at_us < gate->routes->expires_at_us)
        return;
    routes_unref(gate->routes);
    gate->routes = routes_new(bundle, gate->masks);
}

void gate_set_deny(Gate *gate, const Paddock__DenyPatterns *deny)
{
    Error err;
    if (!deny || !gate->recorder)
        return;
    if (deny_update(&gate->deny, &gate->gateway->latest_deny, deny, &err))
        gate->patterns = gate->deny->patterns;
    else
        stop(gate, REASON(WORKER_LOST), "cannot use the tenant's deny patterns", &err);
}

void gate_permit(Gate *gate, int64_t deadline_us)
{
    gate->deadline_us = deadline_us;
    wake_steps(gate);
}

bool gate_admits(const Gate *gate, const Seat *seat)
{
    return seat->state == SEAT_TAKEN && g_get_monotonic_time() < gate->deadline_us;
}

bool gate_settle(Gate *gate)
{
    if (gate->steps.length > 0 || (gate->replay && !replay_recording(gate->replay)))
        return false;
    if (gate->last_call > 0)
        desk_flush(gate->gateway->desk);
    return !gate->recorder || recorder_settle(gate->recorder);
}

void gate_finish(Gate *gate, Arena *arena, Paddock__Report *report)
{
    if (!gate->recorder)
        return;
    Paddock__Ending *ending = report->ending;
    Paddock__TraceEvent event = PADDOCK__TRACE_EVENT__INIT;
    event.exit = recap_exit(gate->recap, arena, ending);
    recorder_add(gate->recorder, &event);
    recorder_report(gate->recorder, arena, report);
    if (gate->replay)
        ending->replay = replay_verdict(gate->replay, arena, event.exit);
    if (ending->reason != REASON(EXIT) || !ending->exit_code || ending->exit_code->value != 0)
        ending->summary = recap_summary(gate->recap, arena);
    else if (gate->answer)
        report->answer = arena_strdup(arena, gate->answer);
}

static void on_step(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    const Step *step = context;
    step->run(step->context);
}

void step_init(Step *step, Gate *gate, void (*run)(void *context), void *context)
{
    *step = (Step){{step}, gate, evtimer_new(gate->gateway->base, on_step, step), run, context};
    g_queue_push_tail_link(&gate->steps, &step->node);
}

void step_clear(Step *step)
{
    g_queue_unlink(&step->gate->steps, &step->node);
    if (step->gate->steps.length == 0)
        event_active(step->gate->wake, 0, 0);
    g_clear_pointer(&step->event, event_free);
}

void step_soon(Step *step)
{
    event_active(step->event, 0, 0);
}
