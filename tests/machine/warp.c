/* One warp's control flow: which lanes run which instruction next. */
#include "machine/warp.h"

#include <inttypes.h>

static uint32_t lanes_where(const struct warp *warp, const struct operand *predicate,
                            uint32_t lanes)
{
    uint32_t holding = 0;

    if (!predicate->width)
        return predicate_is(predicate, true) ? lanes : 0;
    for (unsigned lane = 0; lane < LANES; lane++)
        holding |= warp->cells[predicate->cell][lane] << lane;
    return lanes & (predicate->negated ? ~holding : holding);
}

static void add_group(struct warp *warp, uint32_t lanes, size_t next, bool waiting)
{
    if (lanes)
        warp->groups[warp->group_count++] = (struct group){lanes, next, waiting};
}

static struct group remove_group(struct warp *warp, unsigned index)
{
    struct group group = warp->groups[index];

    warp->groups[index] = warp->groups[--warp->group_count];
    return group;
}

static const struct instruction *waiting_at(const struct warp *warp, const struct group *group)
{
    return group->waiting ? &warp->machine->decoded[group->next] : NULL;
}

static unsigned convergence_barrier(const struct instruction *instruction)
{
    return word_bits(instruction->word, 16, 19);
}

/* The lanes that wait for the same thing as those at this instruction. */
static uint32_t lanes_arrived(const struct warp *warp, const struct instruction *meeting)
{
    uint32_t lanes = 0;

    for (unsigned i = 0; i < warp->group_count; i++) {
        const struct instruction *at = waiting_at(warp, &warp->groups[i]);

        if (at && at->operation == meeting->operation &&
            (at->operation != OP_BSYNC || convergence_barrier(at) == convergence_barrier(meeting)))
            lanes |= warp->groups[i].lanes;
    }
    return lanes;
}

/* Lanes that waited at the same instruction go on as one group. */
static void release(struct warp *warp, uint32_t lanes)
{
    for (unsigned i = 0; i < warp->group_count; i++) {
        struct group *group = &warp->groups[i];

        if (!group->waiting || !(group->lanes & lanes))
            continue;
        for (unsigned other = warp->group_count - 1; other > i; other--)
            if (warp->groups[other].next == group->next && warp->groups[other].waiting &&
                warp->groups[other].lanes & lanes)
                group->lanes |= remove_group(warp, other).lanes;
        group->waiting = false;
        group->next++;
    }
}

static void release_converged(struct warp *warp)
{
    for (unsigned i = 0; i < warp->group_count; i++) {
        const struct instruction *at = waiting_at(warp, &warp->groups[i]);
        uint32_t expected = warp->live;

        if (!at || at->operation == OP_BAR)
            continue;
        if (at->operation == OP_BSYNC)
            expected &= warp->convergence[convergence_barrier(at)];
        else if (at->operands[SLOT_A].width)
            expected &= warp_read(warp, &at->operands[SLOT_A], first_lane(warp->groups[i].lanes));
        if (!(expected & ~lanes_arrived(warp, at)))
            release(warp, expected | warp->groups[i].lanes);
    }
}

void warp_pass_block_barrier(struct warp *warp)
{
    release(warp, warp->live);
}

/* BRA.DIV branches only if lanes of its mask, or without one any live lanes, are elsewhere. */
static bool is_diverged(const struct warp *warp, const struct instruction *branch, uint32_t lanes)
{
    const struct operand *mask = &branch->operands[SLOT_BASE];

    return warp->live & ~lanes & (mask->width ? warp_read(warp, mask, 0) : UINT32_MAX);
}

/* Each lane's register holds a byte offset from the instruction's target. */
static void return_lanes(struct warp *warp, const struct instruction *instruction, size_t target,
                         uint32_t lanes)
{
    const struct operand *address = &instruction->operands[SLOT_A];

    while (lanes) {
        uint64_t offset = warp_read(warp, address, first_lane(lanes));
        uint32_t together = 0;

        for (unsigned lane = 0; lane < LANES; lane++)
            together |= (uint32_t)(warp_read(warp, address, lane) == offset) << lane;
        add_group(warp, lanes & together, target + offset / MACHINE_INSTRUCTION_BYTES, false);
        lanes &= ~together;
    }
}

/* Returns the lanes that do not go on to the next instruction. */
static uint32_t redirect(struct warp *warp, const struct instruction *instruction, size_t index,
                         uint32_t lanes)
{
    size_t target = index + (size_t)instruction->offset;

    if (instruction->operation != OP_BAR)
        lanes = lanes_where(warp, &instruction->operands[SLOT_P_IN], lanes);
    switch (instruction->operation) {
    case OP_BRA:
    case OP_CALL:
        if (instruction_tests_divergence(instruction) && !is_diverged(warp, instruction, lanes))
            return 0;
        add_group(warp, lanes, target, false);
        return lanes;
    case OP_RET:
        return_lanes(warp, instruction, target, lanes);
        return lanes;
    case OP_EXIT:
        warp->live &= ~lanes;
        return lanes;
    case OP_BSSY:
        warp->convergence[convergence_barrier(instruction)] = lanes;
        return 0;
    case OP_BREAK:
        warp->convergence[convergence_barrier(instruction)] &= ~lanes;
        return 0;
    default:
        add_group(warp, lanes, index, true);
        return lanes;
    }
}

static int fetch(struct machine *machine, size_t index)
{
    struct instruction *instruction;
    int status;

    if (index >= machine->launch.text.count)
        return error_set(machine->error, EFAULT, "control left the function, for 0x%zx",
                         index * MACHINE_INSTRUCTION_BYTES);
    instruction = &machine->decoded[index];
    if (instruction->name)
        return 0;
    status = instruction_decode(machine->launch.text, index, instruction, machine->error);
    if (status < 0)
        return status;
    if (instruction->operation == OP_TIMING_ONLY)
        status = error_set(machine->error, EILSEQ, "not emulated");
    else
        status = instruction_check_registers(instruction, machine->launch.register_count,
                                             machine->error);
    return instruction_blame(instruction, index, status, machine->error);
}

static int step(struct warp *warp, struct group group)
{
    const struct instruction *instruction;
    int status = fetch(warp->machine, group.next);
    uint32_t lanes;

    if (status < 0)
        return status;
    instruction = &warp->machine->decoded[group.next];
    lanes = lanes_where(warp, &instruction->operands[SLOT_GUARD], group.lanes);
    if (instruction_needs_all_lanes(instruction) && lanes != group.lanes)
        lanes = 0;
    if (instruction_needs_any_lane(instruction) && lanes)
        lanes = group.lanes;
    if (lanes && instruction->operation >= OP_BRA)
        group.lanes &= ~redirect(warp, instruction, group.next, lanes);
    else if (lanes && instruction->space)
        status = memory_execute(warp, instruction, lanes);
    else if (lanes && instruction->operation != OP_NOTHING)
        status = lanes_execute(warp, instruction, lanes);
    add_group(warp, group.lanes, group.next + 1, false);
    if (instruction->operation >= OP_BRA)
        release_converged(warp);
    return instruction_blame(instruction, group.next, status, warp->machine->error);
}

/* The running group with the lowest address, or -1. */
static int choose_group(const struct warp *warp)
{
    int best = -1;

    for (int i = 0; i < (int)warp->group_count; i++)
        if (!warp->groups[i].waiting &&
            (best < 0 || warp->groups[i].next < warp->groups[best].next))
            best = i;
    return best;
}

int warp_emulate(struct warp *warp, uint64_t last_step)
{
    struct machine *machine = warp->machine;

    for (int chosen; (chosen = choose_group(warp)) >= 0; machine->counts.steps++) {
        int status;

        if (machine->counts.steps == last_step)
            return error_set(
                machine->error, ETIMEDOUT, "still running at 0x%zx after %" PRIu64 " steps",
                warp->groups[chosen].next * MACHINE_INSTRUCTION_BYTES, machine->launch.step_limit);
        status = step(warp, remove_group(warp, (unsigned)chosen));
        if (status < 0)
            return status;
    }
    for (unsigned i = 0; i < warp->group_count; i++) {
        size_t index = warp->groups[i].next;

        if (machine->decoded[index].operation != OP_BAR)
            return instruction_blame(
                &machine->decoded[index], index,
                error_set(machine->error, EDEADLK, "waits for lanes that never come"),
                machine->error);
    }
    return 0;
}
