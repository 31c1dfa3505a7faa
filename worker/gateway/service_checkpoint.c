/* POST /_/checkpoint. Who asks while one is being taken gets the next, which has its latest files.
 */
#include "proto/mapping/mapping.h"
#include "worker/gateway/service.h"

static void take_next(Gate *gate)
{
    if (gate->is_saving || gate->next_savers.length == 0)
        return;
    gate->savers = gate->next_savers;
    g_queue_init(&gate->next_savers);
    gate->is_saving = true;
    gate->checkpoint(gate->context);
}

static void serve(Service *service)
{
    service_stand_up(service);
    g_queue_push_tail(&service->gate->next_savers, service);
    take_next(service->gate);
}

static void leave(Service *service)
{
    g_queue_remove(&service->gate->savers, service);
    g_queue_remove(&service->gate->next_savers, service);
}

void gate_checkpointed(Gate *gate, const Paddock__Checkpoint *checkpoint, const Error *err)
{
    for (Service *service; (service = g_queue_pop_head(&gate->savers));) {
        if (err)
            service_fail(service, failure_of(err));
        else
            service_answer(service, 200, mapping_to_json(&checkpoint->base));
    }
    gate->is_saving = false;
    take_next(gate);
}

const ServicePath checkpoint_path = {"POST", "/checkpoint", KIB, .serve = serve, .leave = leave};
