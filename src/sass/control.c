/* Stalls for fixed latencies and barriers for the others. Nothing is in flight at a branch or
 * after a label, so one pass in text order covers every path. */
#include "base/util.h"
#include "sass/passes.h"
#include "sass/timing.h"

struct resource {
    uint32_t written_at, read_at; /* cycles; 0 is long ago */
    enum sass_pipe writer;
    uint8_t write_barriers, read_barriers; /* those that guard a late write or read */
};

struct pipeline {
    struct resource resources[RESOURCES];
    uint32_t barrier_set_at[SASS_BARRIERS];
    uint8_t pending, barrier_count;
    uint32_t settled_at; /* when all fixed-latency results have landed */
    struct sass_insn *previous;
    uint32_t previous_at;
};

/* The earliest issue that fixed latencies allow. Adds the barriers to wait for. */
static uint32_t find_hazards(const struct pipeline *pipeline, const struct footprint *footprint,
                             uint8_t *wait)
{
    uint32_t earliest = 0;

    for (unsigned i = 0; i < footprint->read_count; i++) {
        const struct resource *resource = &pipeline->resources[footprint->reads[i].resource];

        *wait |= resource->write_barriers;
        if (resource->written_at)
            earliest = max_u64(earliest, resource->written_at +
                                             sass_read_delay(resource->writer, footprint, i));
    }
    for (unsigned i = 0; i < footprint->write_count; i++) {
        const struct resource *resource = &pipeline->resources[footprint->writes[i]];
        bool in_order = resource->writer == PIPE_ALU && footprint->pipe == PIPE_ALU;

        *wait |= resource->write_barriers | resource->read_barriers;
        if (resource->read_at)
            earliest = max_u64(earliest, resource->read_at + CYCLES_AFTER_READ);
        if (resource->written_at && !in_order)
            earliest =
                max_u64(earliest, resource->written_at +
                                      sass_settle_delay(resource->writer, footprint->writes[i]));
    }
    return earliest;
}

/* Returns the earliest issue of an instruction that waits for these barriers. */
static uint32_t clear_barriers(struct pipeline *pipeline, uint8_t wait)
{
    uint32_t earliest = 0;

    for (unsigned barrier = 0; barrier < SASS_BARRIERS; barrier++)
        if (wait >> barrier & 1)
            earliest = max_u64(earliest, pipeline->barrier_set_at[barrier] + CYCLES_TO_SET_BARRIER);
    pipeline->pending &= ~wait;
    for (unsigned i = 0; wait && i < RESOURCES; i++) {
        pipeline->resources[i].write_barriers &= ~wait;
        pipeline->resources[i].read_barriers &= ~wait;
    }
    return earliest;
}

/* A free barrier, else the one set last: barriers count, so sharing one only lengthens a wait. */
static unsigned take_barrier(struct pipeline *pipeline, uint32_t now)
{
    unsigned chosen = 0;

    for (unsigned barrier = 0; barrier < pipeline->barrier_count && pipeline->pending >> chosen & 1;
         barrier++)
        if (!(pipeline->pending >> barrier & 1) ||
            pipeline->barrier_set_at[barrier] > pipeline->barrier_set_at[chosen])
            chosen = barrier;
    pipeline->pending |= 1 << chosen;
    pipeline->barrier_set_at[chosen] = now;
    return chosen;
}

static void record(struct pipeline *pipeline, struct sass_insn *insn,
                   const struct footprint *footprint, uint32_t now)
{
    bool late = footprint->pipe == PIPE_QUEUED || footprint->pipe == PIPE_MEMORY;
    uint8_t barriers = 0;

    if (late) {
        /* A result's barrier also shows that the sources were read. */
        unsigned barrier = take_barrier(pipeline, now);

        *(footprint->write_count ? &insn->control.write_barrier : &insn->control.read_barrier) =
            barrier;
        barriers = 1 << barrier;
    }
    for (unsigned i = 0; i < footprint->read_count; i++) {
        struct resource *resource = &pipeline->resources[footprint->reads[i].resource];

        resource->read_at = now;
        if (!footprint->reads[i].at_dispatch)
            resource->read_barriers |= barriers;
    }
    for (unsigned i = 0; i < footprint->write_count; i++) {
        struct resource *resource = &pipeline->resources[footprint->writes[i]];

        resource->writer = footprint->pipe;
        resource->write_barriers = barriers;
        resource->written_at = late ? 0 : now;
        if (!late)
            pipeline->settled_at =
                max_u64(pipeline->settled_at,
                        now + sass_settle_delay(footprint->pipe, footprint->writes[i]));
    }
}

/* Stretches the previous instruction's stall up to earliest, and returns the cycle reached.
 * No delay exceeds the longest stall, so one stall always does. */
static uint32_t stall_until(struct pipeline *pipeline, uint32_t earliest)
{
    struct sass_insn *previous = pipeline->previous;

    if (!previous)
        return 1;
    uint32_t now = max_u64(earliest, pipeline->previous_at + sass_ops[previous->op].stall);
    previous->control.stall = now - pipeline->previous_at;
    return now;
}

void sass_assign_control(struct sass_code *code)
{
    struct pipeline pipeline = {.barrier_count = code->has_one_barrier ? 1 : SASS_BARRIERS};
    bool after_label = false;

    vec_for_each (insn, &code->insns) {
        if (insn->op == SASS_LABEL) {
            after_label = true;
            continue;
        }
        struct footprint footprint = sass_footprint(insn);
        bool settle = after_label || footprint.pipe == PIPE_CONTROL;
        uint8_t wait = settle ? pipeline.pending : 0;
        uint32_t earliest =
            max_u64(find_hazards(&pipeline, &footprint, &wait), settle ? pipeline.settled_at : 0);
        uint32_t now = stall_until(&pipeline, max_u64(earliest, clear_barriers(&pipeline, wait)));

        insn->control = (struct sass_control){0, SASS_NO_BARRIER, SASS_NO_BARRIER, wait};
        record(&pipeline, insn, &footprint, now);
        pipeline.previous = insn;
        pipeline.previous_at = now;
        after_label = false;
    }
    stall_until(&pipeline,
                max_u64(pipeline.settled_at, pipeline.previous_at + CYCLES_TO_SET_BARRIER));
}
