/* The words and the estimated cost of each hazard. */
#include <inttypes.h>
#include <string.h>

#include "verify/cost.h"
#include "verify/hazard.h"

static const struct wording {
    enum finding_severity severity;
    const char *tag, *text, *advice;
} wordings[HAZARD_KINDS] = {
    [HAZARD_RETRY] =
        {FINDING_ERROR, "sync", "this is tried again until another thread lets it succeed",
         "count with one __sync_fetch_and_add, which needs no retry, or try once and go on"},
    [HAZARD_POLL] = {FINDING_ERROR, "sync", "this polls a map until another thread changes it",
                     "read it once and return if it is not ready; join the results on the host"},
    [HAZARD_LOOP_BOUND] = {FINDING_WARNING, "divergence",
                           "lanes of a warp leave this loop in different rounds",
                           "give all lanes one bound: a constant, or a size or block index"},
    [HAZARD_BRANCH] = {FINDING_WARNING, "divergence",
                       "lanes of a warp take different sides of this branch",
                       "branch on what a warp shares, such as the block index or 'tid / 32', or "
                       "compute the result without a branch"},
    [HAZARD_SOME_LANES] = {FINDING_WARNING, "side-effect", NULL,
                           "let every lane make the call, or one: 'if (bpf_get_lane_id() == 0)'"},
    [HAZARD_ABSENT_LANE] = {FINDING_WARNING, "divergence",
                            "this picks one lane, which may not be among those at the site",
                            "pick one of those that are: 'if (wbee_warp_is_leader())'"},
    [HAZARD_COLLISION] = {FINDING_WARNING, "side-effect",
                          "lanes store different values to one address",
                          "give each thread its own element, or let one lane store: "
                          "'if (bpf_get_lane_id() == 0)'"},
    [HAZARD_STRIDE] = {FINDING_WARNING, "coalescing", NULL,
                       "let neighbouring threads use neighbouring elements: make the thread index "
                       "the last index, with an array for each field"},
    [HAZARD_SCATTER] = {FINDING_WARNING, "coalescing", NULL,
                        "index by the thread, or make the table smaller"},
    [HAZARD_ATOMIC] = {FINDING_WARNING, "contention",
                       "all lanes make this atomic on one address, and only adds can be combined",
                       "use __sync_fetch_and_add, or let one lane do it: "
                       "'if (bpf_get_lane_id() == 0)'"},
    [HAZARD_ADD] = {FINDING_WARNING, "contention",
                    "all lanes add to one address, and the adds are not combined",
                    "leave out --no-repair, or index the counter by bpf_get_sm_id() and let one "
                    "lane add"},
    [HAZARD_ADD_COMBINED] = {FINDING_REPAIRED, "contention",
                             "all lanes add to one address, so each warp adds their sum once",
                             "keep it; it is cheapest if probes only ever add to this counter and "
                             "ignore the result"},
    [HAZARD_LOST_UPDATE] = {FINDING_WARNING, "lost-update",
                            "shared memory is read and written back without an atomic",
                            "use __sync_fetch_and_add or another atomic, or a per-thread map"},
    [HAZARD_LOST_INSERT] =
        {FINDING_WARNING, "lost-update",
         "all threads that miss a new key insert their count, and one succeeds",
         "insert 0, look the key up again and add: wbee_lookup_or_zero does that"},
};

static const char *const origins[] = {
    [CAUSE_LANE_ID] = "the lane id differs in every lane",
    [CAUSE_THREAD_INDEX] = "the thread index differs in every lane",
    [CAUSE_ATOMIC] = "each lane gets its own result from this atomic",
    [CAUSE_THREAD_MAP] = "each thread reads its own value of a per-thread map",
    [CAUSE_HELPER] = "this helper may fail in some lanes only",
    [CAUSE_BRANCH] = "the value depends on which side of this branch a lane took",
    [CAUSE_ADDRESS] = "this address is the same in every lane",
    [CAUSE_READ] = "the value is read here, and other threads may change it",
    [CAUSE_SITE] = "each lane brings its own operands to the site",
    [CAUSE_LEADER] = "only one lane is the leader",
};

static const char *text_of(const struct hazard *hazard, struct arena *arena)
{
    const struct sector_use *use = &hazard->sectors;

    switch (hazard->kind) {
    case HAZARD_SOME_LANES:
        return arena_printf(arena, "only some lanes of a warp call %s", hazard->subject);
    case HAZARD_STRIDE:
        return arena_printf(arena,
                            "lanes use %u-byte values %" PRId64
                            " bytes apart: %u sectors for data that fits in %u",
                            use->size, use->stride, use->touched, use->needed);
    case HAZARD_SCATTER:
        return arena_printf(
            arena, "lanes use scattered %u-byte values: up to %u sectors for data that fits in %u",
            use->size, use->touched, use->needed);
    default:
        return wordings[hazard->kind].text;
    }
}

/* For one warp. */
static double nanoseconds_of(const struct hazard *hazard)
{
    double runs = (double)hazard->runs, lanes = (double)hazard->lanes;

    switch (hazard->kind) {
    case HAZARD_RETRY:
        return lanes / runs * (lanes / runs + 1) / 2 * COST_ATOMIC_NS;
    case HAZARD_POLL:
        return runs * COST_SECTOR_NS;
    case HAZARD_LOOP_BOUND:
    case HAZARD_BRANCH:
        /* A lane needs about half of what its warp runs. */
        return (double)hazard->amount / 2 * COST_INSTRUCTION_NS;
    case HAZARD_ABSENT_LANE:
        return runs * COST_INSTRUCTION_NS;
    case HAZARD_SOME_LANES:
        return runs * (COST_HELPER_INSTRUCTIONS * COST_INSTRUCTION_NS + COST_SECTOR_NS);
    case HAZARD_COLLISION:
        return runs * COST_SECTOR_NS;
    case HAZARD_LOST_UPDATE:
    case HAZARD_LOST_INSERT:
        return 2 * runs * COST_SECTOR_NS;
    case HAZARD_STRIDE:
    case HAZARD_SCATTER:
        return (double)hazard->amount * COST_SECTOR_NS;
    case HAZARD_ADD_COMBINED:
        return runs * COST_ATOMIC_NS;
    default:
        return lanes * COST_ATOMIC_NS;
    }
}

static const char *cost_text_of(const struct hazard *hazard, struct arena *arena)
{
    switch (hazard->kind) {
    case HAZARD_RETRY:
        return "at best, as lanes take turns; a hang if the winner cannot run";
    case HAZARD_POLL:
        return "for each look; a hang if the writer cannot run";
    case HAZARD_LOOP_BOUND:
    case HAZARD_BRANCH:
        return arena_printf(arena, "a warp runs up to %" PRIu64 " instruction%s with idle lanes",
                            hazard->amount, hazard->amount == 1 ? "" : "s");
    case HAZARD_SOME_LANES:
        return "the whole warp waits for the call, and the other lanes leave no trace";
    case HAZARD_ABSENT_LANE:
        return "a warp that comes without that lane leaves no trace";
    case HAZARD_COLLISION:
        return "one value survives, and which is undefined";
    case HAZARD_LOST_UPDATE:
        return hazard->made_atomic
                   ? "none is lost here, as it becomes an atomic add; without that repair most are"
                   : "of the updates made at the same time, all but one may be lost";
    case HAZARD_LOST_INSERT:
        return "the other counts are lost, up to one for each thread that runs at the time";
    case HAZARD_STRIDE:
    case HAZARD_SCATTER:
        return arena_printf(arena, "a warp moves %" PRIu64 " sectors of 32 bytes too many",
                            hazard->amount);
    case HAZARD_ADD_COMBINED:
        return arena_printf(arena, "at most, as a warp's %" PRIu64 " atomics become %" PRIu64,
                            hazard->lanes, hazard->runs);
    default:
        return arena_printf(arena, "a warp's %" PRIu64 " atomics run one after another",
                            hazard->lanes);
    }
}

/* Lane 0 may be missing at a site. */
static const char *advice_for(const struct probe *probe, const char *advice, struct arena *arena)
{
    const char *test = strstr(advice, "bpf_get_lane_id() == 0");

    if (!test || !probe_runs_at_sites(probe->kind))
        return advice;
    return arena_printf(arena, "%.*swbee_warp_is_leader())'", (int)(test - advice), advice);
}

int hazard_explain(const struct hazard *hazard, const struct machine *machine, struct arena *arena,
                   struct finding *out)
{
    const struct wording *wording = &wordings[hazard->kind];
    bool escalates = wording->severity == FINDING_WARNING && machine->options->strict;

    *out = (struct finding){
        .severity = escalates ? FINDING_ERROR : wording->severity,
        .tag = wording->tag,
        .text = text_of(hazard, arena),
        .pc = machine->graph->nodes[hazard->step].pc,
        .advice = advice_for(machine->probe, wording->advice, arena),
        .origin = origins[hazard->origin.cause],
        .origin_pc = machine->graph->nodes[hazard->origin.step].pc,
        .cost_text = cost_text_of(hazard, arena),
        .cost_us = nanoseconds_of(hazard) / 1000 * COST_THREADS / WARP_LANES,
    };
    return out->text && out->cost_text ? 0 : -ENOMEM;
}
