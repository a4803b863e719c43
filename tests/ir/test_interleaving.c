/* The races that tests of hash maps and rings count on must really come about. */
#include "support/test.h"

#include <string.h>

#include "base/util.h"
#include "bpf/insn.h"
#include "ir/race.h"

enum { WARPS = 4, SEEDS = 50, WORDS = 64 };

/* For how many seeds one lane of each warp leaves the second word below the limit. */
static unsigned seeds_below(const struct ir_insn *insns, size_t count, uint32_t limit)
{
    struct map map = {.type = MAP_ARRAY, .value_size = 8, .max_entries = 1};
    struct map_set maps = {.maps = &map, .count = 1};
    struct ir_program program = {(struct ir_insn *)insns, count, .value_count = 3};
    struct race_runner runners[WARPS];
    unsigned found = 0;

    assert_int_equal(map_set_lay_out(&maps, NULL), 0);
    assert_int_equal(map_set_image_bytes(&maps), 4 * WORDS);
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint32_t words[WORDS] = {0};

        for (unsigned i = 0; i < WARPS; i++)
            runners[i] = (struct race_runner){&program, {.lanes = 1}};
        struct race race = {runners, WARPS, &maps, (uint8_t *)words, .seed = seed};
        assert_int_equal(race_run(&race, NULL), 0);
        found += words[1] < limit;
    }
    return found;
}

static struct ir_insn add_to(uint32_t offset, struct ir_operand addend)
{
    return (struct ir_insn){IR_ATOMIC, EBPF_ATOMIC_ADD, .size = 4, .offset = offset,
                            .src[IR_DATA_LOW] = addend};
}

static void only_a_plain_increment_loses_updates(void **state)
{
    const struct ir_insn plain[] = {
        {IR_LOAD, .size = 4, .offset = 4, .dst = {1}},
        {IR_ADD, .dst = {2}, .src = {ir_value(1), ir_constant(1)}},
        {IR_STORE, .size = 4, .offset = 4, .src[IR_DATA_LOW] = ir_value(2)},
    };
    const struct ir_insn atomic = add_to(4, ir_constant(1));

    (void)state;
    assert_in_range(seeds_below(plain, ARRAY_COUNT(plain), WARPS), 1, SEEDS - 1);
    assert_int_equal(seeds_below(&atomic, 1, WARPS), 0);
}

/* The nth warp to add then reads at least n, unless it reads from a cache. */
static void only_a_cached_load_is_stale(void **state)
{
    enum { LEAST_SUM = WARPS * (WARPS + 1) / 2 };
    struct ir_insn insns[] = {
        add_to(0, ir_constant(1)), {IR_LOAD, .size = 4, .dst = {1}}, add_to(4, ir_value(1))};

    (void)state;
    assert_int_equal(seeds_below(insns, ARRAY_COUNT(insns), LEAST_SUM), 0);
    insns[1].detail = IR_CACHED;
    assert_in_range(seeds_below(insns, ARRAY_COUNT(insns), LEAST_SUM), 1, SEEDS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_plain_increment_loses_updates),
        cmocka_unit_test(only_a_cached_load_is_stale),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
