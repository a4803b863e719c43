#include "machine/site_hazards.h"

#include <string.h>

#include "machine/hazards.h"
#include "machine/opcodes.h"
#include "machine/site_state.h"

enum { BIT_WAIT = 116, STACK_POINTER = 1 };

#define REUSE_FLAGS BITS(BIT_REUSE, 125)
#define TARGET (BITS(16, 23) | BITS(34, 81))

struct check {
    struct site_kernel kernel;
    struct machine_text spliced;
    struct site_limits limits;
    /* The spliced text, with a copy of a body for each call, so that each returns to its own. */
    VEC(word128) unrolled;
    VEC(bool) is_borrower; /* for each of its instructions */
};

static word128 with_target(word128 word, int64_t distance)
{
    uint64_t units = (uint64_t)(distance - 1) * 4;

    return (word & ~TARGET) |
           (((word128)(units & 0xff) << 16 | (word128)(units >> 8) << 34) & TARGET);
}

static word128 as_branch(word128 word, int64_t distance)
{
    return with_target((word & ~(BITS(0, 11) | BITS(24, 31) | BIT(86))) | OPCODE_BRA, distance);
}

static int check_own_instruction(const struct check *check, const struct instruction *instruction)
{
    struct error *error = check->kernel.flow.error;
    const struct operand *base = &instruction->operands[SLOT_A];

    if (instruction->operation > OP_RET || instruction->operation == OP_EXIT ||
        instruction->control.reuse)
        return error_set(error, EINVAL, "a stub may not exit, synchronise or reuse operands");
    for (enum slot slot = 0; slot < RESULT_COUNT; slot++)
        if (instruction->operands[slot].width && cell_is_uniform(instruction->operands[slot].cell))
            return error_set(error, EINVAL, "a stub may not write uniform registers");
    if (instruction->space == SPACE_LOCAL && base->width && base->cell == STACK_POINTER &&
        (instruction->offset + instruction->size > 0 ||
         -instruction->offset > check->limits.stack_bytes))
        return error_set(error, EINVAL, "it is outside the stub's part of the stack");
    return instruction_check_registers(instruction, check->limits.register_count, error) ? -EINVAL
                                                                                         : 0;
}

static int step(struct check *check, struct site_state *state, size_t index,
                struct instruction *out)
{
    int status = index < check->spliced.count
                     ? instruction_decode(check->spliced, index, out, check->kernel.flow.error)
                     : error_set(check->kernel.flow.error, EINVAL, "a stub has no end");

    if (status)
        return -EINVAL;
    check->is_borrower.items[index] = true;
    site_state_step(state, out);
    return instruction_blame(out, index, check_own_instruction(check, out),
                             check->kernel.flow.error);
}

static int follow_call(struct check *check, struct site_state *state, size_t call, size_t body)
{
    struct instruction instruction = {0};
    size_t copy = check->unrolled.count;

    if (word_bits(text_word(check->spliced, call - 1), 32, 63) !=
        (call + 1) * MACHINE_INSTRUCTION_BYTES)
        return error_set(check->kernel.flow.error, EINVAL, "a call does not set its way back");
    check->unrolled.items[call] = as_branch(check->unrolled.items[call], (int64_t)(copy - call));
    for (size_t index = body; instruction.operation != OP_RET; index++) {
        int status = step(check, state, index, &instruction);

        if (status)
            return status;
        if (instruction.operation == OP_RET)
            instruction.word =
                as_branch(instruction.word, (int64_t)(call + 1 - check->unrolled.count));
        if (!vec_push(&check->unrolled, instruction.word) || !vec_push(&check->is_borrower, true))
            return error_no_memory(check->kernel.flow.error);
    }
    return 0;
}

/* Whether the word at index is the site's instruction, which may have come to wait for more. */
static bool is_displaced(const struct check *check, size_t site, size_t index)
{
    const struct instruction *was = &flow_node(&check->kernel.flow, site)->instruction;
    word128 expected = was->word & ~REUSE_FLAGS, word = text_word(check->spliced, index);

    if (was->operation == OP_BRA)
        expected = with_target(expected, (int64_t)(site - index) + was->offset);
    return word == (expected | (word & BITS(BIT_WAIT, 121)));
}

static int check_stub(struct check *check, size_t site, size_t index)
{
    struct site_state state;
    struct instruction instruction;
    bool displaced = false;

    site_state_reset(&state);
    for (int status = 0;; index++) {
        if (!displaced && index < check->spliced.count && is_displaced(check, site, index)) {
            status = site_state_check(&state, &check->kernel, site);
            site_state_reset(&state);
            displaced = true;
        } else if (!(status = step(check, &state, index, &instruction))) {
            size_t target = index + (size_t)instruction.offset;

            if (instruction.operation == OP_CALL)
                status = follow_call(check, &state, index, target);
            if (instruction.operation == OP_BRA && target < check->kernel.flow.text.count)
                break;
        }
        if (status)
            return status;
    }
    if (!displaced || index + (size_t)instruction.offset != site + 1 ||
        instruction.operands[SLOT_GUARD].width)
        return error_set(check->kernel.flow.error, EINVAL, "its stub must run it and come back");

    const struct flow_node *node = flow_node(&check->kernel.flow, site);
    bool goes_on = node->successor_count && node->successors[node->successor_count - 1] == site + 1;

    return goes_on ? site_state_check(&state, &check->kernel, site + 1) : 0;
}

static int check_site(struct check *check, size_t site)
{
    const struct instruction *was = &flow_node(&check->kernel.flow, site)->instruction;
    struct error *error = check->kernel.flow.error;
    struct instruction branch;

    if (instruction_decode(check->spliced, site, &branch, error) || branch.operation != OP_BRA ||
        !predicate_is(&branch.operands[SLOT_GUARD], true) ||
        !predicate_is(&branch.operands[SLOT_P_IN], true) || instruction_tests_divergence(&branch))
        return error_set(error, EINVAL, "a site must become a branch that all lanes take");
    if (was->control.wait & ~branch.control.wait)
        return error_set(error, EINVAL, "its branch does not wait as it did");
    if (site && word_control(text_word(check->spliced, site - 1)).reuse)
        return error_set(error, EINVAL, "a reuse flag remains before it");
    return check_stub(check, site, site + (size_t)branch.offset);
}

static int check_all(struct check *check)
{
    struct machine_text original = check->kernel.flow.text;
    int status = flow_add_root(&check->kernel.flow, 0);

    memcpy(check->unrolled.items, check->spliced.code, check->spliced.count * sizeof(word128));
    /* The first instruction is the business of hazards_check_splice. */
    for (size_t index = 1; index < original.count && !status; index++) {
        const struct instruction *was = &flow_node(&check->kernel.flow, index)->instruction;
        word128 word = text_word(check->spliced, index);

        if (was->name && word != was->word && word != (was->word & ~REUSE_FLAGS))
            status =
                instruction_blame(was, index, check_site(check, index), check->kernel.flow.error);
    }
    return status ? status
                  : hazards_check_with_borrowers(
                        (struct machine_text){check->unrolled.items, check->unrolled.count},
                        check->is_borrower.items, check->kernel.flow.error);
}

int hazards_check_sites(struct machine_text original, struct machine_text spliced,
                        struct site_limits limits, struct error *error)
{
    struct check check = {
        .kernel.flow = {original, .error = error}, .spliced = spliced, .limits = limits};

    if (spliced.count < original.count)
        return error_set(error, EINVAL, "the spliced function is shorter than the original");

    int status =
        vec_extend(&check.unrolled, spliced.count) && vec_extend(&check.is_borrower, spliced.count)
            ? check_all(&check)
            : error_no_memory(error);

    flow_free(&check.kernel.flow);
    vec_free(&check.unrolled);
    vec_free(&check.is_borrower);
    return status;
}
