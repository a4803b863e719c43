#include "agent/clocks.h"

#include "agent/agent.h"
#include "agent/devices.h"
#include "agent/own_kernels.h"
#include "agent/snapshots.h"
#include "driver/clock.h"
#include "host/gpu_clock.h"
#include "ir/lower_clock.h"

_Static_assert((int)MAX_DEVICES <= (int)CLOCK_MAX_GPUS, "every GPU that is probed has a place");

bool clocks_are_wanted(void)
{
    const struct trace_plan *plan = &agent.trace.plan;

    for (size_t i = 0; i < plan->probe_count; i++) {
        const struct ir_variants *variants = &plan->probes[i].variants;

        if (ir_reads_clock(&plan->probes[i].program, plan->maps))
            return true;
        for (uint32_t variant = 0; variant < variants->count; variant++)
            if (ir_reads_clock(&variants->programs[variant], plan->maps))
                return true;
    }
    return false;
}

static int calibrate(struct context *context, struct gpu_clock *clock, struct error *error)
{
    const struct own_kernels *loaded = own_kernels_find(&context->name);
    cu_address header = context->maps + agent.trace.plan.maps->header_offset;

    if (!clock || !loaded)
        return error_no_memory(error);
    if (loaded->clock_obstacle.text[0])
        return error_set(error, EIO, "%s", loaded->clock_obstacle.text);
    struct clock_kernel kernel = loaded->clock;

    pthread_mutex_unlock(&agent.lock);
    int status = gpu_clock_open(&kernel, header + offsetof(struct map_header, clock),
                                &agent.trace.shared->clocks[context->name.device % CLOCK_MAX_GPUS],
                                clock, error);
    pthread_mutex_lock(&agent.lock);
    return status;
}

/* Other threads wait for the one that calibrates, which takes a bounded time and no other lock. */
void clocks_open(struct context *context)
{
    uint64_t start = clock_now_ns();
    struct error error;

    while (context->clock_state == CLOCK_OPENING)
        agent_nap_unlocked();
    if (context->clock_state == CLOCK_SETTLED || !clocks_are_wanted())
        return;
    struct gpu_clock *clock = malloc(sizeof *clock);

    context->clock_state = CLOCK_OPENING;
    int status = calibrate(context, clock, &error);
    context->clock_state = CLOCK_SETTLED;
    if (status) {
        agent_report_loss("bpf_ktime_get_ns on GPU %d may be its raw timer: %s",
                          context->name.device, error.text);
        free(clock);
        return;
    }
    snapshots_lock();
    context->clock = clock;
    snapshots_unlock();
    snapshots_wake();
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
