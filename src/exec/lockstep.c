#include "exec/lockstep.h"

#include <stdlib.h>
#include <string.h>

#include "abi/helper.h"
#include "exec/thread_state.h"

struct lockstep {
    struct thread threads[WARP_LANES];
    struct ebpf_state states[WARP_LANES];
    uint32_t waits_at[WARP_LANES]; /* a step, or STEP_NONE */
    struct warp_call call;
};

static bool calls_across_lanes(const struct verified_step *step)
{
    return step->reached && step->insn.kind == EBPF_CALL_HELPER &&
           helper_find(step->helper)->across_lanes;
}

bool lockstep_is_needed(const struct verified_program *program, const struct map_set *maps)
{
    for (uint32_t at = 0; at < program->step_count; at++)
        if (calls_across_lanes(&program->steps[at]))
            return true;
    return verified_named_maps(program) & map_set_warp_states(maps);
}

static uint32_t lanes_at(const struct lockstep *warp, uint32_t at)
{
    uint32_t lanes = 0;

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        lanes |= (uint32_t)(warp->waits_at[lane] == at) << lane;
    return lanes;
}

static int run_in_lane(struct lockstep *warp, const struct verified_program *program, unsigned lane,
                       struct error *error)
{
    const struct verified_step *step = &program->steps[warp->waits_at[lane]];
    const struct ebpf_state *state = &warp->states[lane];
    int status = thread_step(&warp->threads[lane], error);
    bool taken = step->target != STEP_NONE && program->steps[step->target].pc == state->pc;
    uint32_t next = taken ? step->target : step->next;

    warp->waits_at[lane] = state->finished ? STEP_NONE : next;
    if (!status && !state->finished && (next == STEP_NONE || program->steps[next].pc != state->pc))
        return error_set(error, EFAULT, "instruction %u goes where the verifier ruled out",
                         step->pc);
    return status;
}

static int run_step(struct lockstep *warp, const struct verified_program *program, uint32_t at,
                    struct error *error)
{
    int status = 0;

    warp->call.lanes = lanes_at(warp, at);
    for (unsigned lane = 0; calls_across_lanes(&program->steps[at]) && lane < WARP_LANES; lane++)
        memcpy(warp->call.arguments[lane], &warp->states[lane].registers[1],
               sizeof warp->call.arguments[lane]);
    for (uint32_t rest = warp->call.lanes; rest && !status; rest &= rest - 1)
        status = run_in_lane(warp, program, __builtin_ctz(rest), error);
    return status;
}

/* A lane that waits at an earlier step is at a loop's header, and its turn comes once no lane is
 * left in the rest of that loop. Inner loops begin later, so the latest header is first. */
static uint32_t next_step(const struct lockstep *warp, const struct verified_program *program,
                          uint32_t after)
{
    uint32_t ahead = STEP_NONE, header = STEP_NONE;

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        uint32_t at = warp->waits_at[lane];

        if (at > after && at < ahead)
            ahead = at;
        else if (at <= after && (header == STEP_NONE || at > header))
            header = at;
    }
    return header != STEP_NONE && ahead > program->steps[header].loop_last ? header : ahead;
}

int lockstep_run(const struct thread_runner *runner, const struct verified_program *program,
                 const struct warp *warp, uint64_t *executed, struct error *error)
{
    struct lockstep *all = calloc(1, sizeof *all);
    int status = 0;

    if (!all)
        return error_no_memory(error);
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        thread_begin(&all->threads[lane], runner, warp, lane, &all->states[lane]);
        all->threads[lane].warp_call = &all->call;
        all->waits_at[lane] = warp->lanes >> lane & 1 ? 0 : STEP_NONE;
    }
    for (uint32_t at = 0; !status && at != STEP_NONE; at = next_step(all, program, at))
        status = run_step(all, program, at, error);
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        status = thread_end(&all->threads[lane], status, error);
        *executed += all->states[lane].executed;
    }
    free(all);
    return status;
}
