/* Whole functions, and the rules for spliced ones. flight.c follows each read and write. */
#include "machine/hazards.h"

#include "base/util.h"
#include "machine/flight.h"

enum { REGISTERS = 255, PREDICATES = 7, UNGUARDED = 7 };

struct splice {
    struct machine_text original;
    struct flow stubs; /* its text is the whole spliced function */
    size_t exits_left, exits_replaced;
};

int hazards_check(struct machine_text text, struct error *error)
{
    return hazards_check_with_borrowers(text, NULL, error);
}

int hazards_check_with_borrowers(struct machine_text text, const bool *is_borrower,
                                 struct error *error)
{
    struct error unwanted;
    struct flow flow = {
        .text = text, .error = error ? error : &unwanted, .is_borrower = is_borrower};
    int status = flow_add_root(&flow, 0);

    if (!status)
        status = flights_check(&flow, NULL);
    flow_free(&flow);
    return status;
}

static bool is_exit(const struct splice *splice, size_t index)
{
    return index < splice->original.count &&
           word_is(text_word(splice->original, index), OPCODE_EXIT);
}

static bool is_replaced(const struct splice *splice, size_t index)
{
    return (!index || is_exit(splice, index)) &&
           !words_do_the_same(text_word(splice->original, index),
                              text_word(splice->stubs.text, index));
}

static bool is_surface_store(word128 word)
{
    unsigned operation = word_bits(word, 0, 8);

    return operation >= 0x19b && operation <= 0x1a0;
}

static int check_unchanged(const struct splice *splice, size_t index)
{
    word128 before = text_word(splice->original, index),
            after = text_word(splice->stubs.text, index);
    bool precedes_site = is_exit(splice, index + 1) && is_replaced(splice, index + 1);

    if (is_surface_store(before) && !word_bits(~before, BIT_READ_BARRIER, BIT_READ_BARRIER + 2))
        after |= (word128)7 << BIT_READ_BARRIER;
    if (precedes_site && word_control(after).reuse)
        return error_set(splice->stubs.error, EINVAL,
                         "a reuse flag remains at 0x%zx, before a site",
                         index * MACHINE_INSTRUCTION_BYTES);
    if (after != (precedes_site ? before & ~((word128)0xf << BIT_REUSE) : before))
        return error_set(splice->stubs.error, EINVAL, "the instruction at 0x%zx has changed",
                         index * MACHINE_INSTRUCTION_BYTES);
    return 0;
}

static int check_branch(const struct instruction *branch, word128 displaced, struct error *error)
{
    /* Nothing comes before the entry, so there is no timing to keep there. */
    bool at_exit = word_is(displaced, OPCODE_EXIT);
    struct control has = branch->control, had = at_exit ? word_control(displaced) : has;
    unsigned second = at_exit ? word_bits(displaced, BIT_CONDITION, 90) : UNGUARDED;

    if (branch->operation != OP_BRA || instruction_tests_divergence(branch) || has.reuse ||
        control_barriers(has))
        return error_set(error, EINVAL, "a site must be a plain branch");
    if (word_bits(branch->word, BIT_GUARD, 15) != word_bits(displaced, BIT_GUARD, 15))
        return error_set(error, EINVAL, "the guard is not the displaced one");
    if (word_bits(branch->word, BIT_CONDITION, 90) != second)
        return error_set(error, EINVAL, "the second predicate is not the displaced one");
    if (had.wait & ~has.wait)
        return error_set(error, EINVAL, "the displaced wait mask 0x%x is not kept", had.wait);
    if (control_cycles(has) < control_cycles(had))
        return error_set(error, EINVAL, "the displaced stall of %u is not kept", had.stall);
    return control_check(branch, error);
}

/* The state says whether the displaced instruction's result is in place. */
static int visit_entry_stub(struct flow *flow, size_t index, unsigned *state, const void *context)
{
    const struct instruction *displaced = context;

    if (index < flow->first && index != 1)
        return error_set(flow->error, EINVAL,
                         "the entry stub returns to 0x%zx, not to instruction 1",
                         index * MACHINE_INSTRUCTION_BYTES);
    if (index < flow->first)
        return *state ? 0
                      : error_set(flow->error, EINVAL,
                                  "the entry stub returns without the result of the displaced %s",
                                  displaced->name);
    const struct instruction *instruction = &flow_node(flow, index)->instruction;
    const struct operand *result = &displaced->operands[SLOT_D];

    if (words_do_the_same(instruction->word, displaced->word))
        *state = true;
    else if (operand_overlaps(&instruction->operands[SLOT_D], result->cell, result->width))
        *state = false;
    return 1;
}

static int check_entry_stub(struct splice *splice, size_t stub)
{
    struct instruction displaced;
    int status = instruction_decode(splice->original, 0, &displaced, splice->stubs.error);

    return status < 0 ? status
                      : flow_walk(&splice->stubs, stub, false, visit_entry_stub, &displaced);
}

/* The context is the kernel's first instruction if no barrier covers it, so that its result may
 * land at any time. The state says whether the stub has run it again. */
static int visit_exit_stub(struct flow *flow, size_t index, unsigned *state, const void *context)
{
    const struct instruction *unsettled = context;

    if (index < flow->first)
        return error_set(flow->error, EINVAL, "an exit stub returns to the kernel");
    const struct instruction *instruction = &flow_node(flow, index)->instruction;

    if (!unsettled || words_do_the_same(instruction->word, unsettled->word)) {
        *state = true;
        return 1;
    }
    const struct operand *result = &unsettled->operands[SLOT_D];

    for (enum slot slot = 0; slot < (*state ? RESULT_COUNT : SLOT_COUNT); slot++)
        if (operand_overlaps(&instruction->operands[slot], result->cell, result->width))
            return instruction_blame(instruction, index,
                                     error_set(flow->error, EINVAL,
                                               "the kernel's first instruction may still write %s",
                                               cell_name(result->cell).text),
                                     flow->error);
    return 1;
}

/* The barriers that are certainly clear after the site: it misses one that is not yet raised. */
static unsigned barriers_cleared(const struct splice *splice, size_t site)
{
    unsigned wait = word_control(text_word(splice->stubs.text, site)).wait;
    struct control previous = word_control(text_word(splice->stubs.text, site - (site > 0)));

    return control_cycles(previous) < BARRIER_DELAY ? wait & ~control_barriers(previous) : wait;
}

/* Follows all that the kernel may have in flight on the given cells when it reaches the site. */
static int check_arrival(struct splice *splice, struct flight flight, size_t stub)
{
    static const struct {
        const char *source;
        enum unit unit;
        bool writes;
    } unknown[] = {{"a global or local store before the exit", UNIT_GLOBAL, false},
                   {"a shared store before the exit", UNIT_SHARED, false},
                   {"a shared load or shuffle before the exit", UNIT_SHARED, true},
                   {"an instruction before the exit", UNIT_ALU, true},
                   {"an instruction before the exit", UNIT_DOUBLE, true}};
    struct flow *flow = &splice->stubs;
    unsigned elapsed = 1 + control_cycles(word_control(text_word(flow->text, flight.origin)));
    int status = 0;

    flight.own_unit_only = true; /* the only drain that has been measured on hardware */
    flight.source = "an instruction with a barrier before the exit";
    flight.use = (struct use){(enum port)UNIT_OTHER, .writes = true};
    for (unsigned barrier = 0; barrier < BARRIER_COUNT && !status; barrier++)
        if (!(barriers_cleared(splice, flight.origin) >> barrier & 1))
            status = flight_follow_variable(flow, &flight, stub, 1u << barrier);
    for (size_t i = 0; i < ARRAY_COUNT(unknown) && !status; i++) {
        flight.source = unknown[i].source;
        flight.use = (struct use){(enum port)unknown[i].unit, .writes = unknown[i].writes};
        if (!unit_is_variable(unknown[i].unit))
            status = flight_follow_fixed(flow, &flight, stub, elapsed);
        else if (unknown[i].writes || flight.cell == CELL_REGISTER)
            status = flight_follow_variable(flow, &flight, stub, 0);
    }
    return status;
}

/* Whether the kernel starts with a load that no barrier covers, in place or in the entry stub. */
static bool starts_unsettled(const struct splice *splice, struct instruction *first)
{
    if (instruction_decode(splice->original, 0, first, NULL) < 0 ||
        !unit_is_variable(first->unit) || first->control.write_barrier != BARRIER_NONE)
        return false;
    for (size_t index = splice->original.count; index < splice->stubs.text.count; index++) {
        word128 word = text_word(splice->stubs.text, index);

        if (words_do_the_same(word, first->word) &&
            word_control(word).write_barrier == BARRIER_NONE)
            return true;
    }
    return !is_replaced(splice, 0);
}

static int check_exit_stub(struct splice *splice, size_t site, size_t stub)
{
    struct instruction first;
    bool unsettled = starts_unsettled(splice, &first);
    int status = flow_walk(&splice->stubs, stub, false, visit_exit_stub, unsettled ? &first : NULL);

    if (!status)
        status = check_arrival(
            splice, (struct flight){.origin = site, .cell = CELL_REGISTER, .width = REGISTERS},
            stub);
    if (!status)
        status = check_arrival(
            splice, (struct flight){.origin = site, .cell = CELL_PREDICATE, .width = PREDICATES},
            stub);
    return status;
}

static int check_site(struct splice *splice, size_t site)
{
    struct error *error = splice->stubs.error;
    struct instruction branch;
    int status = instruction_decode(splice->stubs.text, site, &branch, error);

    if (status < 0)
        return status;
    size_t stub = site + (size_t)branch.offset;

    status = instruction_blame(
        &branch, site, check_branch(&branch, text_word(splice->original, site), error), error);
    if (!status)
        status = flow_add_root(&splice->stubs, stub);
    if (status < 0)
        return status;
    return is_exit(splice, site) ? check_exit_stub(splice, site, stub)
                                 : check_entry_stub(splice, stub);
}

static int check_stub_instruction(const struct instruction *instruction, unsigned register_count,
                                  struct error *error)
{
    if (instruction->operation > OP_EXIT)
        return error_set(error, EINVAL,
                         "a stub may not call, or use a convergence or block barrier");
    if (instruction->control.reuse)
        return error_set(error, EINVAL, "reuse flags in a stub cannot be checked");
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++) {
        const struct operand *operand = &instruction->operands[slot];

        if (operand->width && cell_is_uniform(operand->cell) &&
            !instruction_has_no_effect(instruction))
            return error_set(error, EINVAL, "%s belongs to the whole warp",
                             cell_name(operand->cell).text);
    }
    return instruction_check_registers(instruction, register_count, error) < 0 ? -EINVAL : 0;
}

static int check_stubs(struct splice *splice, unsigned register_count)
{
    struct flow *flow = &splice->stubs;
    word128 displaced = text_word(splice->original, 0);
    int status = 0;

    for (size_t index = flow->first; index < flow->text.count && !status; index++) {
        const struct instruction *instruction = &flow_node(flow, index)->instruction;

        if (instruction->name)
            status = instruction_blame(
                instruction, index,
                check_stub_instruction(instruction, register_count, flow->error), flow->error);
    }
    return status < 0 ? status : flights_check(flow, &displaced);
}

int hazards_check_splice(struct machine_text original, struct machine_text spliced,
                         unsigned register_count, struct error *error)
{
    struct error unwanted;
    struct splice splice = {
        original, {spliced, original.count, .error = error ? error : &unwanted}, 0, 0};
    int status = 0;

    if (spliced.count < original.count)
        return error_set(error, EINVAL, "the spliced function is shorter than the original");
    for (size_t index = 0; index < original.count && !status; index++) {
        bool replaced = is_replaced(&splice, index);

        status = replaced ? check_site(&splice, index) : check_unchanged(&splice, index);
        if (is_exit(&splice, index))
            ++*(replaced ? &splice.exits_replaced : &splice.exits_left);
    }
    if (!status && splice.exits_left && splice.exits_replaced)
        status = error_set(error, EINVAL, "%zu of the exits are not replaced", splice.exits_left);
    if (!status && splice.stubs.nodes)
        status = check_stubs(&splice, register_count);
    flow_free(&splice.stubs);
    return status;
}
