/* Random nests of the branches and loops that helpers are made of, on the IR interpreter and as
 * machine code, against a model that walks the same tree. */
#include "support/test.h"

#include <string.h>

#include "base/util.h"
#include "exec/cpu.h"
#include "ir/blocks.h"
#include "ir/control.h"
#include "sass/emulated.h"

enum { VARIABLES = 4, MAX_DEPTH = 3, LANES = 29, SEEDS = 300 };
enum statement { MIX, COUNT_LANES, BRANCH, LOOP };

/* Both walks draw the same choices from a statement's seed. */
struct choices {
    enum statement kind;
    unsigned to, from, rounds;
    uint32_t constant, mask;
    uint64_t first, second; /* the seeds of its two bodies */
};

static struct choices choose(uint64_t *seed, unsigned depth)
{
    uint64_t bits = random_next(seed), first = random_next(seed);

    return (struct choices){bits % (depth < MAX_DEPTH ? 4 : 2),
                            (bits >> 8) % VARIABLES,
                            (bits >> 12) % VARIABLES,
                            1 + (bits >> 16) % 3,
                            bits >> 32,
                            (bits >> 20 & 7) << 4,
                            first,
                            ~first};
}

struct writer {
    struct ir_builder builder;
    struct ir_variable variables[VARIABLES];
};

static struct ir_test write_test(struct writer *writer, const struct choices *choices)
{
    struct ir_operand value = ir_read(&writer->builder, writer->variables[choices->from]);

    return ir_test(ir_with(&writer->builder, IR_AND, value, choices->mask),
                   choices->constant & 1 ? IR_NE : IR_EQ, ir_constant(0));
}

static void write_mix(struct writer *writer, unsigned to, struct ir_operand addend)
{
    struct ir_builder *builder = &writer->builder;
    struct ir_operand scaled =
        ir_with(builder, IR_MUL, ir_read(builder, writer->variables[to]), 33);

    ir_assign(builder, writer->variables[to], ir_binary(builder, IR_ADD, scaled, addend));
}

static void write_body(struct writer *writer, uint64_t seed, unsigned depth)
{
    struct ir_builder *builder = &writer->builder;

    for (uint64_t left = 1 + random_below(&seed, 3); left; left--) {
        struct choices choices = choose(&seed, depth);

        if (choices.kind == MIX) {
            /* Few factors, so that the builder meets the same product in several scopes. */
            write_mix(
                writer, choices.to,
                ir_with(builder, IR_MUL, ir_special(builder, IR_LANE, 0), choices.rounds * 21));
        } else if (choices.kind == COUNT_LANES) {
            write_mix(writer, choices.to, ir_compute(builder, (struct ir_insn){.op = IR_BALLOT}));
        } else if (choices.kind == BRANCH) {
            struct ir_branch branch =
                (choices.rounds == 1 ? ir_if_rarely : ir_if)(builder, write_test(writer, &choices));

            write_body(writer, choices.first, depth + 1);
            ir_else(builder, &branch);
            write_body(writer, choices.second, depth + 1);
            ir_end_if(builder, &branch);
        } else {
            struct ir_loop loop = ir_loop(builder, choices.rounds);

            write_body(writer, choices.first, depth + 1);
            ir_loop_while(builder, &loop, write_test(writer, &choices));
            write_mix(writer, choices.to, loop.round);
            write_body(writer, choices.second, depth + 1);
            ir_end_loop(builder, &loop);
        }
    }
}

static struct ir_program write_program(uint64_t seed)
{
    struct writer writer = {0};
    struct ir_builder *builder = &writer.builder;
    struct ir_operand lane = ir_special(builder, IR_LANE, 0);
    struct ir_insn store = {IR_STORE, .space = IR_MAPS, .size = 4 * VARIABLES};

    for (unsigned i = 0; i < VARIABLES; i++)
        writer.variables[i] = ir_variable(builder, ir_with(builder, IR_MUL, lane, 7 + 4 * i));
    write_body(&writer, seed, 0);
    store.src[IR_ADDRESS] = ir_with(builder, IR_MUL, lane, store.size);
    for (unsigned i = 0; i < VARIABLES; i++)
        store.src[IR_DATA_LOW + i] = ir_read(builder, writer.variables[i]);
    ir_emit(builder, store);

    struct ir_program program = {builder->insns.items, builder->insns.count,
                                 builder->values.count + 1, .label_count = builder->label_count};
    vec_free(&builder->values);
    assert_true(!builder->out_of_room && ir_prune(&program));
    return program;
}

typedef uint32_t model[LANES][VARIABLES];

static uint32_t model_test(model values, const struct choices *choices, uint32_t lanes)
{
    for (unsigned lane = 0; lane < LANES; lane++)
        if (((values[lane][choices->from] & choices->mask) != 0) != (choices->constant & 1))
            lanes &= ~(1u << lane);
    return lanes;
}

static void model_mix(model values, unsigned to, uint32_t lanes, uint32_t addend, uint32_t per_lane)
{
    for (unsigned lane = 0; lane < LANES; lane++)
        if (lanes >> lane & 1)
            values[lane][to] = values[lane][to] * 33 + addend + lane * per_lane;
}

static void model_body(model values, uint64_t seed, unsigned depth, uint32_t lanes)
{
    for (uint64_t left = 1 + random_below(&seed, 3); left; left--) {
        struct choices choices = choose(&seed, depth);
        uint32_t inside = choices.kind == BRANCH ? model_test(values, &choices, lanes) : lanes;

        if (choices.kind == MIX)
            model_mix(values, choices.to, lanes, 0, choices.rounds * 21);
        if (choices.kind == COUNT_LANES)
            model_mix(values, choices.to, lanes, lanes, 0);
        if (choices.kind == BRANCH) {
            model_body(values, choices.first, depth + 1, inside);
            model_body(values, choices.second, depth + 1, lanes & ~inside);
        }
        for (unsigned round = 0; choices.kind == LOOP && round < choices.rounds; round++) {
            model_body(values, choices.first, depth + 1, inside);
            inside = model_test(values, &choices, inside);
            model_mix(values, choices.to, inside, round, 0);
            model_body(values, choices.second, depth + 1, inside);
        }
    }
}

static void nests_run_as_the_model_does(void **state)
{
    struct map map = {.type = MAP_ARRAY, .value_size = 4 * VARIABLES, .max_entries = WARP_LANES};
    struct map_set maps = {.maps = &map, .count = 1};
    struct emulated emulated = {.register_budget = SASS_MIN_REGISTER_BUDGET};
    struct exec_runner machine = emulated_runner(&emulated);
    struct error error;

    (void)state;
    assert_int_equal(map_set_lay_out(&maps, NULL), 0);
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct ir_program program = write_program(seed);
        struct exec_job job = {
            .program = &program, &maps, .launch = {.grid = {1, 1, 1}, .block = {LANES, 1, 1}}};
        uint32_t expected[WARP_LANES][VARIABLES] = {0};
        uint8_t interpreted[sizeof expected] = {0}, executed[sizeof expected] = {0};

        for (unsigned lane = 0; lane < LANES; lane++)
            for (unsigned i = 0; i < VARIABLES; i++)
                expected[lane][i] = lane * (7 + 4 * i);
        model_body(expected, seed, 0, (1u << LANES) - 1);
        if (cpu_run_ir(&job, interpreted, &error) ||
            machine.run(machine.context, &job, executed, &error))
            fail_msg("seed %ju: %s", (uintmax_t)seed, error.text);
        assert_memory_equal(interpreted, expected, sizeof expected);
        assert_memory_equal(executed, expected, sizeof expected);
        ir_program_free(&program);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(nests_run_as_the_model_does)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
