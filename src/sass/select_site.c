/* Selects the start of a probe at a site: which lanes run it, and its inputs. */
#include "abi/site.h"
#include "sass/compile.h"
#include "sass/selection.h"

/* The access as the site makes it. The address is made when an input first needs it. */
struct access {
    const struct sass_site_form *form;
    struct sass_predicate condition;
    struct sass_operand address;
    struct sass_predicate is_shared, is_local;
};

static struct sass_predicate find_condition(struct selection *selection,
                                            const struct sass_site_form *form)
{
    if (form->lanes == LANES_OF_GUARD)
        return sass_predicate(SITE_GUARD);
    emit(selection,
         (struct sass_insn){SASS_PLOP3, .predicate_out = sass_predicate(SITE_CONDITION),
                            .predicate_in = sass_predicate(SITE_GUARD),
                            .low_compare = sass_predicate(SITE_SECOND_GUARD), .mode = LUT_A & LUT_C,
                            .uniform_predicate = form->lanes == LANES_OF_UNIFORM_PREDICATE});
    return sass_predicate(SITE_CONDITION);
}

/* A matrix's rows come from the first lanes, and the first that arrives stands for a bulk copy. */
static struct sass_predicate narrow_lanes(struct selection *selection,
                                          const struct sass_site_form *form,
                                          struct sass_predicate condition)
{
    if (!form->lane_count && !form->is_once_for_warp)
        return condition;

    struct sass_operand rank = sass_new_virtual(selection->code, 1);
    unsigned count = form->is_once_for_warp ? 1 : form->lane_count;

    emit(selection,
         (struct sass_insn){SASS_S2R, .dst = rank,
                            .mode = form->is_once_for_warp ? SR_LANES_BELOW : SR_LANE_ID});
    if (form->is_once_for_warp) {
        struct sass_operand present = sass_new_virtual(selection->code, 1);

        emit(selection, (struct sass_insn){SASS_VOTE, .dst = present, .predicate_in = condition});
        emit(selection, (struct sass_insn){SASS_LOP3, .dst = rank, .src = {rank, present},
                                           .mode = LUT_A & LUT_B});
    }
    emit(selection, (struct sass_insn){SASS_ISETP, .src = {rank, sass_immediate(count)},
                                       .mode = COMPARE_LT, .predicate_in = condition,
                                       .predicate_out = sass_predicate(SITE_CONDITION)});
    return sass_predicate(SITE_CONDITION);
}

/* Adds the number in the cell, and for a wide address that in the next, to the two words. */
static struct sass_operand add_number(struct selection *selection, bool is_wide,
                                      const struct sass_operand words[2],
                                      enum sass_operand_kind kind, enum sass_cell cell)
{
    struct sass_operand sum = sass_new_virtual(selection->code, is_wide ? 2 : 1);
    struct sass_predicate carry = is_wide ? scratch_predicate(selection) : ALWAYS;

    emit(selection,
         (struct sass_insn){SASS_IADD3, .dst = sass_half(sum, 0), .src = {words[0], {.kind = kind}},
                            .predicate_out = carry, .site_number = cell});
    if (is_wide)
        emit(selection, (struct sass_insn){SASS_IADD3, .dst = sass_half(sum, 1),
                                           .src = {words[1], {.kind = kind}}, .extended = true,
                                           .predicate_in = carry, .site_number = cell + 1});
    return sum;
}

static struct sass_operand address_word(struct selection *selection, struct access *access,
                                        unsigned word)
{
    const struct sass_site_form *form = access->form;

    if (access->address.kind == OPERAND_ZERO) {
        struct sass_operand words[] = {sass_register(SITE_BASE_REGISTERS),
                                       sass_register(SITE_BASE_REGISTERS + 1)};

        access->address =
            add_number(selection, form->is_wide, words, OPERAND_IMMEDIATE, CELL_OFFSET_LOW);
        for (unsigned i = 0; i < 2; i++)
            words[i] = sass_half(access->address, i);
        if (form->adds_uniform)
            access->address =
                add_number(selection, form->is_wide, words, OPERAND_UNIFORM, CELL_UNIFORM_LOW);
    }
    return word && !form->is_wide ? ZERO : sass_half(access->address, word);
}

/* No lane is disabled yet, so ENABLED is free. */
static void find_space(struct selection *selection, struct access *access)
{
    if (access->is_shared.named)
        return;

    struct sass_operand address = sass_whole(address_word(selection, access, 0));

    access->is_shared = sass_predicate(ENABLED);
    access->is_local = sass_predicate(FIRST_SCRATCH_PREDICATE);
    emit(selection, (struct sass_insn){SASS_QSPC, .src = {address}, .mode = WINDOW_CLUSTER_SHARED,
                                       .predicate_out = access->is_shared});
    emit(selection, (struct sass_insn){SASS_QSPC, .src = {address}, .mode = WINDOW_LOCAL,
                                       .predicate_out = access->is_local});
}

static void move_if(struct selection *selection, struct sass_predicate condition,
                    struct sass_operand to, uint32_t bits)
{
    emit(selection, (struct sass_insn){SASS_SEL, .dst = to, .src = {to, sass_immediate(bits)},
                                       .predicate_in = sass_not(condition)});
}

static void mask(struct selection *selection, struct sass_operand to, struct sass_operand from,
                 uint32_t bits)
{
    emit(selection, (struct sass_insn){SASS_LOP3, .dst = to, .src = {from, sass_immediate(bits)},
                                       .mode = LUT_A & LUT_B});
}

/* The low word of a generic address in shared memory is the offset already. */
static void read_address(struct selection *selection, struct access *access, unsigned word,
                         struct sass_operand to)
{
    const struct sass_site_form *form = access->form;
    struct sass_operand whole = address_word(selection, access, word);

    if (!word && form->size_source == SIZE_IN_ADDRESS)
        mask(selection, to, whole, ~form->size_mask);
    else
        move(selection, to, whole);
    if (!form->is_generic)
        return;
    find_space(selection, access);
    if (word) {
        move_if(selection, access->is_shared, to, 0);
        move_if(selection, access->is_local, to, 0);
        return;
    }
    struct sass_operand window = sass_new_virtual(selection->code, 1);

    emit(selection,
         (struct sass_insn){SASS_LDC, .dst = window, .size = 4, .offset = BANK0_LOCAL_WINDOW});
    window.negate = true;
    emit(selection, (struct sass_insn){SASS_IADD3, access->is_local, to, .src = {window, to}});
}

static void read_uniform(struct selection *selection, struct sass_operand to, enum sass_cell cell)
{
    emit(selection, (struct sass_insn){SASS_MOV, .dst = to, .src[1].kind = OPERAND_UNIFORM,
                                       .site_number = cell});
}

static void read_size(struct selection *selection, struct access *access, struct sass_operand to)
{
    const struct sass_site_form *form = access->form;
    struct sass_operand unread = to;

    if (form->size_source == SIZE_IN_ADDRESS) {
        mask(selection, to, address_word(selection, access, 0), form->size_mask);
        unread.negate = true;
        emit(selection, (struct sass_insn){SASS_IADD3, .dst = to,
                                           .src = {unread, sass_immediate(form->size_mask + 1)}});
        return;
    }
    read_uniform(selection, to, CELL_SIZE_UNIFORM);
    mask(selection, to, to, form->size_mask);
    emit(selection, (struct sass_insn){SASS_SHF, .dst = to, .mode = SHIFT_U32,
                                       .src = {to, sass_immediate(form->size_shift)}});
}

static void read_input(struct selection *selection, struct access *access,
                       const struct ir_insn *input)
{
    struct sass_operand to = home(selection, input->dst[0]);

    switch (input->detail) {
    case IR_SITE_ID:
        emit(selection, (struct sass_insn){SASS_LDC, .dst = to, .mode = SASS_SLOT_BANK, .size = 4,
                                           .site_number = CELL_BASE_SLOT});
        emit(selection, (struct sass_insn){SASS_IADD3, .dst = to, .src = {to, sass_immediate(0)},
                                           .site_number = CELL_INDEX});
        break;
    case IR_SITE_ADDRESS:
        read_address(selection, access, input->offset, to);
        break;
    case IR_SITE_SPACE:
        find_space(selection, access);
        move(selection, to, sass_immediate(SITE_GLOBAL));
        move_if(selection, access->is_shared, to, SITE_SHARED);
        move_if(selection, access->is_local, to, SITE_LOCAL);
        break;
    case IR_SITE_SIZE:
        read_size(selection, access, to);
        break;
    case IR_SITE_VALUE:
        move(selection, to, sass_register(SITE_VALUE_REGISTERS + input->offset % SITE_VALUE_WORDS));
        break;
    case IR_SITE_TENSOR:
        read_uniform(selection, to, CELL_TENSOR + input->offset % TENSOR_WORDS);
        break;
    default:
        emit(selection, (struct sass_insn){SASS_SEL, .dst = to, .src = {ZERO, sass_immediate(1)},
                                           .predicate_in = sass_not(access->condition)});
    }
}

/* Word 0 of the mailbox says whether the lane runs the probe. The inputs follow. */
static void use_mailbox(struct selection *selection, enum sass_op op, unsigned word,
                        struct sass_operand value)
{
    struct sass_insn access = {op, .src = {sass_register(SASS_STACK_POINTER)}, .size = 4,
                               .offset = -4 * (int32_t)(word + 1)};

    *(op == SASS_LDL ? &access.dst : &access.src[1]) = value;
    emit(selection, access);
}

static void send_lanes(struct selection *selection)
{
    struct sass_operand runs = sass_new_virtual(selection->code, 1);

    emit(selection, (struct sass_insn){SASS_SEL, .dst = runs, .src = {ZERO, sass_immediate(1)},
                                       .predicate_in = sass_not(selection->lanes)});
    use_mailbox(selection, SASS_STL, 0, runs);
}

static void receive_lanes(struct selection *selection)
{
    struct sass_operand runs = sass_new_virtual(selection->code, 1);

    selection->lanes = sass_predicate(SITE_CONDITION);
    use_mailbox(selection, SASS_LDL, 0, runs);
    emit(selection, (struct sass_insn){SASS_ISETP, .src = {runs}, .mode = COMPARE_NE,
                                       .predicate_out = selection->lanes});
}

unsigned select_site(struct selection *selection, const struct sass_site_form *form)
{
    const struct ir_program *program = selection->program;
    struct access access = {form, .condition = find_condition(selection, form)};
    struct sass_code *code = selection->code;
    unsigned count = 0;

    code->at_site = true;
    code->has_one_barrier = form->part != PART_BODY;
    selection->scratch_count = form->scratch_predicates;
    selection->lanes = form->is_branch ? ALWAYS : narrow_lanes(selection, form, access.condition);
    if (form->part == PART_CALLER) {
        code->local_bytes = SITE_MAILBOX_BYTES;
        send_lanes(selection);
    } else if (form->part == PART_BODY) {
        code->local_bytes += SITE_MAILBOX_BYTES;
        receive_lanes(selection);
    }
    while (count < program->insn_count && ir_is_site_input(&program->insns[count])) {
        const struct ir_insn *input = &program->insns[count++];

        if (form->part != PART_BODY)
            read_input(selection, &access, input);
        if (form->part != PART_WHOLE)
            use_mailbox(selection, form->part == PART_BODY ? SASS_LDL : SASS_STL, count,
                        home(selection, input->dst[0]));
    }
    return form->part == PART_CALLER ? program->insn_count : count;
}
