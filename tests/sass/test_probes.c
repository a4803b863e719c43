/* What the compiler promises beyond right results: few atomics, little code, and no effect
 * before the maps are there. */
#include "support/test.h"

#include <string.h>

#include "base/util.h"
#include "bpf/asm.h"
#include "conformance/trial.h"
#include "sass/emulated.h"

enum { BLOCKS = 7, BLOCK = 80, THREADS = BLOCKS * BLOCK, WARPS = BLOCKS * 3, COUNTERS = 4 };

static const char count[] = "ldmapval %r1, 0, 0\nmov %r2, 1\nlock add [%r1+0], %r2\nexit\n";

/* Runs a probe on one value of COUNTERS numbers. */
static void run(struct emulated *emulated, const char *text, uint64_t counters[COUNTERS])
{
    struct arena arena = {0};
    struct map map = {
        .type = MAP_ARRAY, .key_size = 4, .value_size = 8 * COUNTERS, .max_entries = 1};
    struct trial trial = {&arena, .maps = {.maps = &map, .count = 1},
                          .launch = {.grid = {BLOCKS, 1, 1}, .block = {BLOCK, 1, 1}}};
    struct error error;
    uint8_t *values = NULL;

    emulated->register_budget = SASS_MIN_REGISTER_BUDGET;
    if (ebpf_assemble(&arena, "probe", text, &trial.probe.program, &error) ||
        trial_verify(&trial, &error) || !(values = trial_new_values(&trial)) ||
        trial_run_compiled(&trial, &(struct ir_options){0}, emulated_runner(emulated), values,
                           &error))
        fail_msg("%s", error.text);
    else
        memcpy(counters, values + map.layout.offset, map.value_size);
    arena_free(&arena);
}

static void a_counter_is_one_atomic_a_warp_in_few_instructions(void **state)
{
    struct emulated emulated = {0};
    uint64_t counters[COUNTERS] = {0};

    (void)state;
    run(&emulated, count, counters);
    assert_int_equal(counters[0], THREADS);
    assert_int_equal(emulated.counts.atomics, WARPS);
    assert_in_range(emulated.probe_insns, 1, 13);
}

static void lanes_with_their_own_addends_add_once(void **state)
{
    struct emulated emulated = {0};
    uint64_t counters[COUNTERS] = {0};

    (void)state;
    run(&emulated, "call 511\nldmapval %r1, 0, 0\nlock add [%r1+0], %r0\nexit\n", counters);
    assert_int_equal(counters[0], BLOCKS * (2 * (31 * 32 / 2) + 15 * 16 / 2));
    assert_int_equal(emulated.counts.atomics, WARPS);
}

static void a_histogram_adds_once_for_each_bucket(void **state)
{
    struct emulated emulated = {0};
    uint64_t counters[COUNTERS] = {0};

    (void)state;
    run(&emulated,
        "call 511\nand %r0, 24\nldmapval %r1, 0, 0\nadd %r1, %r0\nmov %r2, 1\nlock add [%r1+0], "
        "%r2\nexit\n",
        counters);
    assert_int_equal(counters[0], WARPS * 8);
    assert_int_equal(counters[3], BLOCKS * 2 * 8);
    assert_int_equal(emulated.counts.atomics, BLOCKS * (4 + 4 + 2));
}

#define INCREMENT(steps) "call 511\nmov r6, 5\nldmapval r1, 0, 0\nldxdw r2, [r1]\n" steps "\nexit\n"

static void a_plain_increment_becomes_an_exact_add(void **state)
{
    enum { LANE_SUM = BLOCKS * (2 * (31 * 32 / 2) + 15 * 16 / 2) };
    static const struct {
        const char *text;
        int64_t total;
    } cases[] = {
        {INCREMENT("add r2, 1\nstxdw [r1], r2"), THREADS},
        {INCREMENT("sub r2, r6\nadd r2, 1\nstxdw [r1], r2"), -4 * THREADS},
        {INCREMENT("add r0, r2\nmov r2, 2\nadd r0, r2\nstxdw [r1], r0\nmov r0, 0"),
         LANE_SUM + 2 * THREADS},
        {INCREMENT("ldxdw r3, [r1+8]\nadd r2, r3\nadd r2, r0\nstxdw [r1], r2"), LANE_SUM},
        {INCREMENT("ldxw r2, [r1]\nadd32 r2, -1\nstxw [r1], r2"), (uint32_t)-THREADS},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        struct emulated emulated = {0};
        uint64_t counters[COUNTERS] = {0};

        run(&emulated, cases[i].text, counters);
        assert_int_equal(counters[0], cases[i].total);
        assert_int_equal(emulated.counts.atomics, WARPS);
    }
}

static void what_is_more_than_an_increment_stays_as_it_is(void **state)
{
    static const char *const texts[] = {
        INCREMENT("add r2, 1\nstxdw [r1], r2\nstxdw [r1+8], r2"),
        INCREMENT("add r6, r2\nstxdw [r1], r6\nstxdw [r1+8], r2"),
        INCREMENT("mov r3, r2\nadd r2, 1\nstxdw [r1], r2\nstxdw [r1+8], r3"),
        INCREMENT("add r6, r2\nadd r6, r2\nstxdw [r1], r6"),
        INCREMENT("add r2, r2\nstxdw [r1], r2"),
        INCREMENT("sub r6, r2\nstxdw [r1], r6"),
        INCREMENT("add32 r2, 1\nstxdw [r1], r2"),
        INCREMENT("add r2, 1\nstxw [r1], r2"),
        INCREMENT("add r2, 1\nadd r1, 8\nstxdw [r1], r2"),
        INCREMENT("jgt r2, 9, exit\nadd r2, 1\nstxdw [r1], r2"),
        INCREMENT("stdw [r1], 7\nadd r2, 1\nstxdw [r1], r2"),
        INCREMENT("jeq r0, 0, both\nldxdw r2, [r1]\nboth:\nadd r2, 1\nstxdw [r1], r2"),
        INCREMENT("ldxh r2, [r1]\nadd r2, 1\nstxh [r1], r2"),
        INCREMENT("ldxw r2, [r1+1]\nadd r2, 1\nstxw [r1+1], r2"),
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(texts); i++) {
        struct emulated emulated = {0};
        uint64_t counters[COUNTERS];

        run(&emulated, texts[i], counters);
        if (emulated.counts.atomics)
            fail_msg("repaired:\n%s", texts[i]);
    }
}

static void nothing_happens_while_the_slot_is_empty(void **state)
{
    struct emulated emulated = {.without_maps = true};
    uint64_t counters[COUNTERS] = {1};

    (void)state;
    run(&emulated, count, counters);
    assert_int_equal(counters[0], 0);
    assert_int_equal(emulated.counts.atomics, 0);
}

static void work_without_an_effect_compiles_to_nothing(void **state)
{
    struct emulated emulated = {0};
    uint64_t counters[COUNTERS];

    (void)state;
    run(&emulated, "call 511\njeq %r0, 3, exit\nstxdw [%r10-8], %r0\nexit\n", counters);
    assert_int_equal(emulated.probe_insns, 0);
}

static bool loads_from_the_cache(enum map_type type, const char *index_in_r0)
{
    struct arena arena = {0};
    struct map maps[MAX_MAPS] = {
        {.type = type, .key_size = 4, .value_size = 256, .max_entries = 1}};
    struct trial trial = {&arena, .maps = {.maps = maps, .count = 1}};
    const char *text = arena_printf(&arena,
                                    "stw [r10-4], 0\nldmap r1, 0\nmov r2, r10\nadd r2, -4\ncall 1\n"
                                    "jeq r0, 0, exit\nmov r7, r0\n%s\nand r0, 255\nadd r0, r7\n"
                                    "ldxb r2, [r0]\nstxb [r7], r2\nexit\n",
                                    index_in_r0);
    struct ir_program program = {0};
    struct error error;
    bool cached = false;

    if (ebpf_assemble(&arena, "probe", text, &trial.probe.program, &error) ||
        trial_verify(&trial, &error) ||
        ir_compile(&trial.verdict.program, &trial.maps, &(struct ir_options){0}, &program, &error))
        fail_msg("%s", error.text);
    for (uint32_t at = 0; at < program.insn_count; at++)
        cached |= program.insns[at].op == IR_LOAD && program.insns[at].size == 1 &&
                  program.insns[at].detail == IR_CACHED;
    ir_program_free(&program);
    arena_free(&arena);
    return cached;
}

static void only_a_warps_own_place_is_read_from_the_cache(void **state)
{
    const char *own = "call 509\nmov r6, r0\nlsh r6, 6\ncall 510\nadd r0, r6";

    (void)state;
    assert_true(loads_from_the_cache(MAP_ARRAY, own));
    assert_false(loads_from_the_cache(MAP_HASH, own));
    assert_false(loads_from_the_cache(MAP_ARRAY, "call 509"));
    assert_false(loads_from_the_cache(MAP_ARRAY, "call 510"));
    assert_false(loads_from_the_cache(MAP_ARRAY, "mov r0, 1"));
}

/* Each round changes one more slot than the last, so no guess about the loop holds for long. */
static void values_that_creep_through_a_loop_arrive(void **state)
{
    enum { SLOTS = 20 };
    struct emulated emulated = {0};
    uint64_t counters[COUNTERS] = {0};
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    (void)state;
    for (int slot = 1; slot <= SLOTS; slot++)
        fprintf(out, "stdw [%%r10-%d], 0\n", 8 * slot);
    fputs("mov %r6, 0\nagain:\n", out);
    for (int slot = SLOTS; slot > 1; slot--)
        fprintf(out, "ldxdw %%r1, [%%r10-%d]\nstxdw [%%r10-%d], %%r1\n", 8 * (slot - 1), 8 * slot);
    fprintf(out, "add %%r6, 1\nstxdw [%%r10-8], %%r6\njlt %%r6, %d, again\n", SLOTS + 2);
    fprintf(out, "ldxdw %%r2, [%%r10-%d]\nldmapval %%r1, 0, 0\nlock add [%%r1+0], %%r2\nexit\n",
            8 * SLOTS);
    fclose(out);
    run(&emulated, text, counters);
    assert_int_equal(counters[0], 3 * THREADS);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_counter_is_one_atomic_a_warp_in_few_instructions),
        cmocka_unit_test(lanes_with_their_own_addends_add_once),
        cmocka_unit_test(a_histogram_adds_once_for_each_bucket),
        cmocka_unit_test(a_plain_increment_becomes_an_exact_add),
        cmocka_unit_test(what_is_more_than_an_increment_stays_as_it_is),
        cmocka_unit_test(nothing_happens_while_the_slot_is_empty),
        cmocka_unit_test(work_without_an_effect_compiles_to_nothing),
        cmocka_unit_test(only_a_warps_own_place_is_read_from_the_cache),
        cmocka_unit_test(values_that_creep_through_a_loop_arrive),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
