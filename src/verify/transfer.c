/* What a step does to a state, once its checks have passed. */
#include <string.h>

#include "base/util.h"
#include "verify/context.h"

static struct value *place_of(struct state *state, const struct node *node, unsigned reg)
{
    return &state->registers[register_place(reg, node->depth)];
}

/* What is about to be copied or used gets a link, so that a test of one result narrows the others.
 */
static void link_value(struct machine *machine, struct value *value)
{
    if (!value->link.term && !value->nullable && !scalar_is_constant(&value->number))
        value->link = terms_new_unknown(&machine->terms);
}

static void link_source(struct machine *machine, const struct node *node, struct state *state)
{
    if (!node->insn.has_imm && node->insn.src != EBPF_FRAME_POINTER)
        link_value(machine, place_of(state, node, node->insn.src));
}

struct operands step_operands(const struct node *node, const struct state *state)
{
    const struct ebpf_insn *insn = &node->insn;
    bool computes = insn->kind == EBPF_ALU || insn->kind == EBPF_BRANCH;
    bool writes = insn->kind == EBPF_STORE || insn->kind == EBPF_ATOMIC;
    bool reads_src = computes ? insn_reads_src(insn) : writes && !insn->has_imm;

    return (struct operands){computes && insn_reads_dst(insn)
                                 ? state_register(state, insn->dst, node->depth)
                                 : value_number(scalar_constant(0)),
                             reads_src ? state_register(state, insn->src, node->depth)
                                       : value_number(scalar_constant(insn->imm))};
}

/* Sets the number or offset of a result from those of its operands. */
static void compute(struct machine *machine, const struct ebpf_insn *insn, const struct value *left,
                    const struct value *right, struct value *result)
{
    unsigned bits = insn->wide ? 64 : 32;

    result->number = scalar_alu(insn, &left->number, &right->number);
    result->link = (struct link){0};
    if (scalar_is_constant(&result->number) || !(left->link.term || right->link.term))
        return;

    /* clang widens a 32-bit number by shifting it up and down again. */
    bool drops_high_half =
        insn->alu == EBPF_LSH && (right->number.ones & 32) && value_is_constant(right);
    struct term term = {insn->alu,
                        bits,
                        {operand_of(left->link, &left->number, drops_high_half ? 32 : bits),
                         operand_of(right->link, &right->number, bits)}};

    if (term_cancels(&term)) {
        result->number = scalar_constant(0);
        return;
    }
    if (term_make_remainder(&machine->terms, &term)) {
        struct word remainder = word_alu(EBPF_MOD, term.operands[0].range, term.operands[1].range);

        scalar_narrow(&result->number, &remainder);
    }
    result->link = terms_derive(&machine->terms, &term, 8 * insn->size);
}

static struct value number_result(struct machine *machine, const struct ebpf_insn *insn,
                                  const struct value *left, const struct value *right)
{
    struct value result = {.kind = VALUE_NUMBER, .loss = left->loss ? left->loss : right->loss};

    compute(machine, insn, left, right, &result);
    return result;
}

static struct value moved_pointer(struct machine *machine, const struct ebpf_insn *insn,
                                  const struct value *pointer, const struct value *distance)
{
    struct value result = *pointer;

    if (pointer->nullable)
        return value_lost(LOSS_UNCHECKED);
    if (pointer->kind == VALUE_MAP)
        return value_lost(LOSS_ARITHMETIC);
    compute(machine, insn, pointer, distance, &result);
    return result;
}

static struct value pointer_result(struct machine *machine, const struct ebpf_insn *insn,
                                   const struct value *left, const struct value *right)
{
    struct scalar left_number = value_as_number(left), right_number = value_as_number(right);
    struct value result;

    if (insn->wide && (insn->alu == EBPF_ADD || insn->alu == EBPF_SUB) &&
        right->kind == VALUE_NUMBER)
        return moved_pointer(machine, insn, left, right);
    if (insn->wide && insn->alu == EBPF_ADD && left->kind == VALUE_NUMBER)
        return moved_pointer(machine, insn, right, left);
    if (insn->alu == EBPF_SUB && value_same_region(machine->maps, left, right))
        return number_result(machine, insn, left, right);
    /* clang sets the low bits of an aligned stack address instead of adding them. */
    if (insn->wide && insn->alu == EBPF_OR && left->kind == VALUE_STACK &&
        right_number.wide.umax < EBPF_FRAME_BYTES)
        return moved_pointer(machine, insn, left, right);
    result = value_number(scalar_alu(insn, &left_number, &right_number));
    result.loss = LOSS_ARITHMETIC;
    return result;
}

/* Branches may have shown more about a number's low bits than its own bounds can hold. If the
 * result is that no number is left, no thread comes here, and any bounds will do. */
static struct value recall_low_bits(struct machine *machine, const struct state *state,
                                    struct value value)
{
    lessons_apply(&state->lessons, &machine->terms, value.link, ALL_LESSONS, &value.number);
    return value;
}

/* A result that a register holds already is a copy of that register. */
static const struct value *find_twin(const struct machine *machine, const struct node *node,
                                     const struct state *state, const struct value *result)
{
    for (uint64_t places = node->live.registers; places; places &= places - 1) {
        const struct value *held = &state->registers[trailing_zeros(places)];

        if (held->kind == VALUE_NUMBER &&
            terms_compute_alike(&machine->terms, held->link, result->link))
            return held;
    }
    return NULL;
}

static struct value alu_result(struct machine *machine, const struct node *node,
                               struct state *state)
{
    const struct ebpf_insn *insn = &node->insn;
    bool drops_high_bits = insn->alu == EBPF_AND || insn->alu == EBPF_LSH ||
                           insn->alu == EBPF_MOVSX || insn->alu == EBPF_TRUNCATE;
    const struct value *twin;
    struct operands operands;
    struct value result;

    if (insn_reads_src(insn))
        link_source(machine, node, state);
    operands = step_operands(node, state);
    if (insn->alu == EBPF_MOV)
        return value_bytes(&operands.right, 0, insn->wide ? 8 : 4);
    if (operands.left.kind != VALUE_NUMBER || operands.right.kind != VALUE_NUMBER)
        return pointer_result(machine, insn, &operands.left, &operands.right);
    result = number_result(machine, insn, &operands.left, &operands.right);
    twin = find_twin(machine, node, state, &result);
    if (twin && scalar_meet(&result.number, &twin->number))
        result.link = twin->link;
    return drops_high_bits ? recall_low_bits(machine, state, result) : result;
}

struct value memory_load(const struct machine *machine, const struct state *state,
                         const struct value *pointer, unsigned size)
{
    const struct map *map = maps_single_value(machine->maps, pointer->maps);
    uint64_t contents = 0;

    if (pointer->kind == VALUE_STACK)
        return stack_load(&state->stack, &pointer->number, size);
    if (pointer->kind == VALUE_CONTEXT)
        return value_number(context_range(machine->probe, &pointer->number, size));
    if (!map || !map->frozen || !scalar_is_constant(&pointer->number))
        return value_number(scalar_of_size(size));
    if (map->initial)
        memcpy(&contents, map->initial + pointer->number.ones, size);
    return value_number(scalar_constant(contents));
}

static struct value load_result(struct machine *machine, const struct ebpf_insn *insn,
                                const struct value *pointer, struct state *state)
{
    struct value result;

    if (pointer->kind == VALUE_STACK && scalar_is_constant(&pointer->number)) {
        struct cell *cell = stack_cell_at(&state->stack, pointer->number.ones);

        if (cell)
            link_value(machine, &cell->value);
    }
    result = memory_load(machine, state, pointer, insn->size);
    if (insn->size == 8)
        return result;
    if (insn->is_signed) {
        struct ebpf_insn extend = {EBPF_ALU, .alu = EBPF_MOVSX, .size = insn->size, .wide = true};
        struct value zero = value_number(scalar_constant(0));

        result = number_result(machine, &extend, &zero, &result);
    }
    return recall_low_bits(machine, state, result);
}

int memory_store(struct state *state, const struct access *access, struct value value)
{
    if (access->pointer.kind != VALUE_STACK)
        return 0;
    return stack_store(&state->stack, &access->pointer.number, access->size, &value);
}

static int transfer_atomic(struct machine *machine, const struct node *node,
                           const struct access *access, struct state *state)
{
    unsigned written = insn_writes(&node->insn);

    if (written)
        *place_of(state, node, trailing_zeros(written)) =
            memory_load(machine, state, &access->pointer, access->size);
    return memory_store(state, access, value_number(scalar_of_size(access->size)));
}

static struct value constant_result(struct machine *machine, const struct ebpf_insn *insn)
{
    if (insn->kind == EBPF_LOAD_IMM)
        return value_number(scalar_constant(insn->imm));
    if (insn->kind == EBPF_LOAD_MAP)
        return (struct value){scalar_constant(0), UINT64_C(1) << insn->imm, .kind = VALUE_MAP};
    return (struct value){scalar_constant((int64_t)insn->offset), UINT64_C(1) << insn->imm,
                          terms_new_name(&machine->terms), .kind = VALUE_MAP_VALUE};
}

void unset_registers(struct state *state, const struct node *node)
{
    for (unsigned lost = insn_writes(&node->insn); lost; lost &= lost - 1)
        *place_of(state, node, trailing_zeros(lost)) = (struct value){0};
}

int step_transfer(struct machine *machine, const struct node *node,
                  const struct operation *operation, struct state *state)
{
    const struct ebpf_insn *insn = &node->insn;
    const struct access *access = &operation->accesses[0];

    switch (insn->kind) {
    case EBPF_ALU:
        *place_of(state, node, insn->dst) = alu_result(machine, node, state);
        return 0;
    case EBPF_LOAD:
        *place_of(state, node, insn->dst) = load_result(machine, insn, &access->pointer, state);
        return 0;
    case EBPF_LOAD_IMM:
    case EBPF_LOAD_MAP:
    case EBPF_LOAD_MAP_VALUE:
        *place_of(state, node, insn->dst) = constant_result(machine, insn);
        return 0;
    case EBPF_STORE:
        link_source(machine, node, state);
        return memory_store(state, access, step_operands(node, state).right);
    case EBPF_ATOMIC:
        return transfer_atomic(machine, node, access, state);
    case EBPF_CALL_HELPER:
        return transfer_call(machine, node, operation, state);
    case EBPF_EXIT:
        state_leave_frame(state, node->depth);
        unset_registers(state, node);
        return 0;
    default:
        unset_registers(state, node);
        return 0;
    }
}
