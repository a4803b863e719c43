/* Threads run random arithmetic, spills, branches and joins beside the states that stand for them.
 * After each step, every register of every thread must be within its state's bounds. */
#include "base/util.h"
#include "support/test.h"
#include "verify/step.h"
#include "verify/wild.h"

enum { ROUNDS = 20000, THREADS = 8, REGISTERS = 4, MAX_NESTING = 2 };

struct run {
    struct machine machine;
    uint64_t registers[THREADS][REGISTERS], spilled[THREADS];
    unsigned narrowed_by_relation;
};

/* A state that is NULL has no threads. */
struct path {
    struct state *state;
    unsigned threads;
};

static const struct liveness all_live = {.registers = (1 << REGISTERS) - 1};

static void check_value(const struct value *value, uint64_t number)
{
    assert_true(scalar_holds(&value->number, number));
    assert_false(value_differs(value, number, 32) || value_differs(value, number, 64));
}

static void check_path(const struct run *run, struct path path)
{
    assert_true(path.state || !path.threads);
    for (; path.state && path.threads; path.threads &= path.threads - 1)
        for (unsigned reg = 0; reg < REGISTERS; reg++)
            check_value(&path.state->registers[reg],
                        run->registers[trailing_zeros(path.threads)][reg]);
}

static void run_thread(struct run *run, unsigned thread, const struct ebpf_insn *insn)
{
    uint64_t *registers = run->registers[thread], *spilled = &run->spilled[thread];
    uint64_t operand = insn->has_imm ? (uint64_t)insn->imm : registers[insn->src % REGISTERS];
    uint64_t mask = low_mask(8 * insn->size);

    if (insn->kind == EBPF_ALU)
        registers[insn->dst] = ebpf_alu_result(insn, registers[insn->dst], operand);
    else if (insn->kind == EBPF_STORE)
        *spilled = (*spilled & ~mask) | (operand & mask);
    else
        registers[insn->dst] =
            insn->is_signed ? (uint64_t)sign_extend(*spilled, 8 * insn->size) : *spilled & mask;
}

static void run_insn(struct run *run, struct path path, struct ebpf_insn insn)
{
    struct node node = {insn, .live = all_live};
    struct operation operation;
    struct fault fault;

    assert_int_equal(step_require(&run->machine, &node, path.state, &operation, &fault), 0);
    assert_int_equal(step_transfer(&run->machine, &node, &operation, path.state), 0);
    for (unsigned threads = path.threads; threads; threads &= threads - 1)
        run_thread(run, trailing_zeros(threads), &insn);
    check_path(run, path);
}

static struct ebpf_insn spill_of(unsigned reg, unsigned size)
{
    return (struct ebpf_insn){EBPF_STORE, .dst = EBPF_FRAME_POINTER, .src = reg, .size = size,
                              .offset = -8};
}

static struct ebpf_insn random_arithmetic(uint64_t *seed)
{
    static const enum ebpf_alu_op common[] = {EBPF_MOV, EBPF_MOV, EBPF_ADD,
                                              EBPF_AND, EBPF_LSH, EBPF_RSH};
    struct ebpf_insn insn = {EBPF_ALU, .dst = random_below(seed, REGISTERS)};

    insn.alu = random_below(seed, 2) ? common[random_below(seed, ARRAY_COUNT(common))]
                                     : random_below(seed, EBPF_TRUNCATE + 1);
    insn.src = random_below(seed, REGISTERS);
    insn.wide = insn.alu >= EBPF_SWAP || random_below(seed, 2);
    insn.has_imm = insn.alu < EBPF_NEG && random_below(seed, 4);
    if (insn.has_imm)
        insn.imm =
            (int32_t)(insn.alu == EBPF_LSH && random_below(seed, 2) ? 16 * random_below(seed, 4)
                                                                    : wild_number(seed));
    if (insn.alu >= EBPF_MOVSX)
        insn.size = (insn.alu == EBPF_MOVSX ? 1 : 2) << random_below(seed, insn.wide ? 3 : 2);
    return insn;
}

/* Takes a remainder as clang does, or nearly so. */
static void run_remainder(struct run *run, struct path path, uint64_t *seed)
{
    unsigned dividend = random_below(seed, REGISTERS), quotient = (dividend + 1) % REGISTERS;
    int32_t divisor = (int32_t)wild_number(seed);
    bool wide = random_below(seed, 2), has_imm = random_below(seed, 4);
    struct ebpf_insn insns[] = {
        {EBPF_ALU, .alu = EBPF_MOV, .dst = quotient, .src = dividend},
        {EBPF_ALU, .alu = EBPF_DIV, .dst = quotient, .has_imm = has_imm, .imm = divisor},
        {EBPF_ALU, .alu = EBPF_MUL, .dst = quotient, .has_imm = has_imm, .imm = divisor},
        {EBPF_ALU, .alu = EBPF_SUB, .dst = dividend, .src = quotient}};

    for (size_t i = 0; i < ARRAY_COUNT(insns); i++) {
        insns[i].wide = wide ^ !random_below(seed, 8);
        insns[i].imm ^= !random_below(seed, 8);
        run_insn(run, path, insns[i]);
    }
}

/* Does one thing to two copies, maybe at two widths. */
static void run_twins(struct run *run, struct path path, uint64_t *seed)
{
    struct ebpf_insn insn = random_arithmetic(seed);
    unsigned copy = (insn.dst + 1) % REGISTERS;

    run_insn(run, path,
             (struct ebpf_insn){EBPF_ALU, .alu = EBPF_MOV, .dst = copy, .src = insn.dst,
                                .wide = random_below(seed, 2)});
    run_insn(run, path, insn);
    insn.dst = copy;
    insn.wide |= !random_below(seed, 4);
    run_insn(run, path, insn);
}

static void run_statement(struct run *run, struct path path, uint64_t *seed)
{
    struct ebpf_insn insn = random_arithmetic(seed);
    unsigned kind = random_below(seed, 12), size = 1 << random_below(seed, 4);

    if (kind == 0)
        insn = spill_of(insn.src, size);
    else if (kind == 1)
        insn = (struct ebpf_insn){EBPF_LOAD,    .dst = insn.dst, .src = EBPF_FRAME_POINTER,
                                  .size = size, .offset = -8,    .is_signed = insn.wide};
    run_insn(run, path, insn);
    if (insn.kind == EBPF_ALU && insn.alu == EBPF_LSH && kind % 2) {
        insn.alu = random_below(seed, 2) ? EBPF_RSH : EBPF_ARSH;
        run_insn(run, path, insn);
    }
}

/* A bound near a thread's number makes for narrow ranges. */
static struct ebpf_insn random_branch(const struct run *run, uint64_t *seed)
{
    struct ebpf_insn insn = {EBPF_BRANCH, .condition = random_below(seed, EBPF_SET + 1)};

    insn.dst = random_below(seed, REGISTERS);
    insn.src = random_below(seed, REGISTERS);
    insn.wide = random_below(seed, 2);
    insn.has_imm = random_below(seed, 5);
    insn.imm = (int32_t)run->registers[random_below(seed, THREADS)][insn.dst];
    return insn;
}

static struct path take_side(struct run *run, struct path path, const struct node *node, bool taken)
{
    const struct ebpf_insn *insn = &node->insn;
    struct operands operands = step_operands(node, path.state);
    struct path side = {state_copy(path.state), 0};
    unsigned other = (insn->dst + 1) % REGISTERS;

    assert_non_null(side.state);
    for (unsigned thread = 0; thread < THREADS; thread++) {
        const uint64_t *registers = run->registers[thread];
        uint64_t right = insn->has_imm ? (uint64_t)insn->imm : registers[insn->src];

        side.threads |= path.threads &
                        (ebpf_branch_taken(insn, registers[insn->dst], right) == taken) << thread;
    }
    if (!branch_assume(&run->machine, insn, taken, &operands) ||
        !branch_apply(&run->machine, node, &operands, side.state)) {
        state_free(side.state);
        side.state = NULL;
    } else if (insn->has_imm) {
        run->narrowed_by_relation +=
            !value_includes(&side.state->registers[other], &path.state->registers[other]);
    }
    check_path(run, side);
    return side;
}

static struct path run_block(struct run *run, struct path path, uint64_t seed, unsigned nesting);

/* Half of the time, both sides compute alike. */
static struct path run_choice(struct run *run, struct path path, uint64_t *seed, unsigned nesting)
{
    struct node node = {random_branch(run, seed), .live = all_live};
    struct path sides[2] = {take_side(run, path, &node, false), take_side(run, path, &node, true)};
    uint64_t block = random_next(seed);

    state_free(path.state);
    sides[0] = run_block(run, sides[0], block, nesting + 1);
    sides[1] = run_block(run, sides[1], block + random_below(seed, 2), nesting + 1);
    if (!sides[0].state || !sides[1].state)
        return sides[!sides[0].state];
    state_join(sides[0].state, sides[1].state, &all_live, &run->machine.terms);
    state_free(sides[1].state);
    sides[0].threads |= sides[1].threads;
    check_path(run, sides[0]);
    return sides[0];
}

static struct path run_block(struct run *run, struct path path, uint64_t seed, unsigned nesting)
{
    for (unsigned left = random_below(&seed, nesting ? 8 : 24); left && path.state; left--)
        if (nesting <= MAX_NESTING && !random_below(&seed, 4))
            path = run_choice(run, path, &seed, nesting);
        else if (!random_below(&seed, 10))
            (random_below(&seed, 3) ? run_twins : run_remainder)(run, path, &seed);
        else
            run_statement(run, path, &seed);
    return path;
}

static struct path start(struct run *run, uint64_t *seed)
{
    struct path path = {state_new(), low_mask(THREADS)};

    assert_non_null(path.state);
    for (unsigned reg = 0; reg < REGISTERS; reg++) {
        unsigned size = 1 << random_below(seed, 4);
        uint64_t base = random_below(seed, 2) ? wild_number(seed) << random_below(seed, 40) : 0;

        path.state->registers[reg] = value_number(scalar_of_size(size));
        for (unsigned thread = 0; thread < THREADS; thread++)
            run->registers[thread][reg] = (base + wild_number(seed)) & low_mask(8 * size);
    }
    run_insn(run, path, spill_of(0, 8));
    return path;
}

static void states_hold_their_threads(void **state)
{
    const struct map_set maps = {0};
    const struct verify_options options = {0};
    /* A load from the stack looks at the next step, which here is always step 0. */
    struct node next = {.insn.kind = EBPF_EXIT, .live = all_live};
    const struct graph graph = {.nodes = &next, .count = 1};
    struct run run = {.machine = {.graph = &graph, .maps = &maps, .options = &options}};
    uint64_t seed = 3;

    (void)state;
    /* The terms of all rounds add up, so that old definitions get overwritten. */
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct path path = start(&run, &seed);

        state_free(run_block(&run, path, random_next(&seed), 0).state);
    }
    terms_free(&run.machine.terms);
    assert_true(run.narrowed_by_relation > ROUNDS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(states_hold_their_threads)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
