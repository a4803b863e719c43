#include "agent/clocks.h"

#include "agent/agent.h"
#include "agent/devices.h"
#include "agent/snapshots.h"
#include "driver/clock.h"
#include "host/gpu_clock.h"
#include "ir/lower_clock.h"

_Static_assert((int)MAX_DEVICES <= (int)CLOCK_MAX_GPUS, "every GPU that is probed has a place");

static bool clock_is_wanted(void)
{
    const struct trace_plan *plan = &agent.trace.plan;

    for (size_t i = 0; i < plan->probe_count; i++)
        if (ir_reads_clock(&plan->probes[i].program, plan->maps))
            return true;
    return false;
}

static int attach(struct context *context, const struct gpu_clock *calibrated, struct error *error)
{
    cu_address header = context->maps + agent.trace.plan.maps->header_offset;
    struct gpu_clock *clock = malloc(sizeof *clock);

    if (!clock)
        return error_no_memory(error);
    *clock = *calibrated;
    int status =
        gpu_clock_attach(clock, header + offsetof(struct map_header, clock),
                         &agent.trace.shared->clocks[context->name.device % CLOCK_MAX_GPUS], error);

    /* A write that was late still arrives. */
    snapshots_lock();
    context->clock = clock;
    snapshots_unlock();
    snapshots_wake();
    return status;
}

/* The lock is released as it is for the canary, and so threads that come together each calibrate.
 */
void clocks_open(struct context *context)
{
    uint64_t start = clock_now_ns();
    struct gpu_clock clock;
    struct error error;

    if (context->clock_tried || !clock_is_wanted()) {
        context->clock_tried = true;
        return;
    }
    pthread_mutex_unlock(&agent.lock);
    int status = gpu_clock_open(agent.driver, &clock, &error);
    pthread_mutex_lock(&agent.lock);

    if (context->clock_tried)
        return;
    context->clock_tried = true;
    if (status || attach(context, &clock, &error))
        agent_report_loss("bpf_ktime_get_ns on GPU %d may be its raw timer: %s",
                          context->name.device, error.text);
    agent_log("context %p: calibrated the clock (%.1f ms)", context->name.handle,
              clock_ms_since(start));
}

uint64_t clocks_due_ns(const struct context *context)
{
    return context->clock ? gpu_clock_due(context->clock) : UINT64_MAX;
}

void clocks_tend(struct context *context)
{
    if (context->clock && gpu_clock_due(context->clock) <= clock_now_ns())
        gpu_clock_tend(context->clock);
}

void clocks_account(const struct context *context)
{
    if (context->clock)
        gpu_clock_account(context->clock);
}
