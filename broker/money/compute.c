#include "broker/money/compute.h"

#include <glib.h>

enum {
    COARSEST_STEP = 1000
};

/*
 * Finance checks that quantity times price is the amount. With a price of up to nine places that
 * holds exactly, once the quantity has lost up to three of its six.
 */
static Charge charge_of(const char *meter, Decimal quantity, Money price)
{
    int64_t fraction = (int64_t)(price % MILLION);
    int64_t step = 1;
    while (fraction * step % MILLION != 0)
        step *= 10;
    if (step > 1 && step <= COARSEST_STEP)
        quantity -= quantity % step;
    return (Charge){meter, quantity, price * MILLION, price * quantity / MILLION};
}

static Charge cpu_charge(const Compute *compute, RunTime time)
{
    return charge_of("cpu_second", time.cpu_us, compute->prices.cpu_second);
}

static Charge memory_charge(const Compute *compute, RunTime time)
{
    return charge_of("gib_second", (Decimal)compute->memory_bytes * time.wall_us / GIB,
                     compute->prices.gib_second);
}

Money compute_cost(const Compute *compute, RunTime time)
{
    return cpu_charge(compute, time).amount + memory_charge(compute, time).amount;
}

static Money cost_between(const Compute *compute, RunTime from, RunTime to)
{
    return compute_cost(compute, to) - compute_cost(compute, from);
}

static RunTime after_slice(const Compute *compute, int64_t slice_us)
{
    int64_t cpu_us = (int64_t)((Decimal)slice_us * compute->cores_millionths / MILLION);
    return (RunTime){compute->used.cpu_us + cpu_us, compute->used.wall_us + slice_us};
}

static void allow(Compute *compute, Payers payers, RunTime allowed)
{
    payers_hold(payers, cost_between(compute, compute->allowed, allowed));
    compute->allowed = allowed;
}

/* The attempt's own hold is not in its way. */
static Funds decide_slice(const Compute *compute, Payers payers, int64_t slice_us)
{
    Money held = cost_between(compute, compute->used, compute->allowed);
    payers_hold(payers, -held);
    Funds funds =
        payers_decide(payers, cost_between(compute, compute->used, after_slice(compute, slice_us)));
    payers_hold(payers, held);
    return funds;
}

Funds compute_decide(const Compute *compute, Payers payers)
{
    return decide_slice(compute, payers, SHORTEST_SLICE_US);
}

void compute_hold(Compute *compute, Payers payers, int64_t slice_us)
{
    int64_t granted_us = compute->allowed.wall_us - compute->used.wall_us;
    for (; slice_us > granted_us; slice_us = MAX(slice_us / 2, SHORTEST_SLICE_US)) {
        if (decide_slice(compute, payers, slice_us) == FUNDS_ENOUGH) {
            allow(compute, payers, after_slice(compute, slice_us));
            return;
        }
        if (slice_us <= SHORTEST_SLICE_US)
            return;
    }
}

void compute_record(Compute *compute, Payers payers, RunTime reported)
{
    RunTime used = {CLAMP(reported.cpu_us, compute->used.cpu_us, compute->allowed.cpu_us),
                    CLAMP(reported.wall_us, compute->used.wall_us, compute->allowed.wall_us)};
    Money amount = cost_between(compute, compute->used, used);
    payers_hold(payers, -amount);
    payers_spend(payers, amount, compute->day);
    compute->used = used;
}

void compute_spare(Compute *compute, Payers payers)
{
    allow(compute, payers, (RunTime){compute->used.cpu_us, compute->allowed.wall_us});
}

void compute_release(Compute *compute, Payers payers)
{
    allow(compute, payers, compute->used);
}

void compute_charge(Compute *compute, Charge ret_charges[COMPUTE_METERS])
{
    static Charge (*const meters[COMPUTE_METERS])(const Compute *, RunTime) = {cpu_charge,
                                                                               memory_charge};
    for (size_t i = 0; i < COMPUTE_METERS; i++) {
        Charge before = meters[i](compute, compute->charged);
        ret_charges[i] = meters[i](compute, compute->used);
        ret_charges[i].quantity_millionths -= before.quantity_millionths;
        ret_charges[i].amount -= before.amount;
    }
    compute->charged = compute->used;
}

void compute_restore(const Compute *compute, Payers payers)
{
    payers.job->spent += compute_cost(compute, compute->charged);
    payers_spend(payers, cost_between(compute, compute->charged, compute->used), compute->day);
    payers_hold(payers, cost_between(compute, compute->used, compute->allowed));
}
