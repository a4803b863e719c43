/* Liveness and what is in flight, on small functions whose answers are known. */
#include "base/util.h"
#include "sass/analysis.h"
#include "sass/encode.h"
#include "sass/operations.h"
#include "support/test.h"

enum { NONE = SASS_NO_BARRIER, ALL_CLASSES = (1 << SITE_CLASSES) - 1, MAX_WORDS = 64 };

static struct sass_analysis analysis;

static struct sass_word with_barriers(struct sass_word word, unsigned write, unsigned read)
{
    sass_set(&word, SASS_WRITE_BARRIER, write);
    sass_set(&word, SASS_READ_BARRIER, read);
    return word;
}

static struct sass_word with(struct sass_word word, struct sass_field field, uint64_t value)
{
    sass_set(&word, field, value);
    return word;
}

/* Unguarded, with no barriers. Modifiers are the bits from 72 on. */
static struct sass_word make(unsigned opcode, unsigned d, unsigned a, unsigned b,
                             uint64_t modifiers)
{
    struct sass_word word = {opcode | SASS_ALWAYS << 12 | d << FIELD_D | (uint64_t)a << FIELD_A |
                                 (uint64_t)b << FIELD_B,
                             modifiers << 8};

    return with_barriers(with(word, SASS_STALL, 1), NONE, NONE);
}

static struct sass_word control(unsigned opcode, int distance)
{
    struct sass_word word = with(make(opcode, 0, 0, 0, 0), SASS_SECOND_GUARD, SASS_ALWAYS);

    sass_lengthen_branch(&word, distance - 1);
    return word;
}

#define SET(d, value) make(0x802, d, 0, value, 0xf)
#define COPY(d, from) make(0x202, d, 0, from, 0xf)
#define LDS(d, address) make(0x984, d, address, 0, 0x8)
#define STS(address, data) make(0x388, 0, address, data, 0x8)
#define LDG(d, address) make(0x381, d, address, 0, 0x1e09)
#define MUFU(d, from) make(0x308, d, 0, from, 0)
#define F2F_F64(d, from) make(0x310, d, 0, from, 0x2018)
#define HMMA(d, a, b) with(make(0x23c, d, a, b, 0x18), SASS_FIELD(FIELD_C, 8), d)
#define HGMMA(d, commits) \
    with(make(0x9f0, d, 4, 0, (commits) ? 0x80008 : 0x87008), SASS_FIELD(FIELD_C, 8), d)
#define WARPGROUP_WAIT(count) with(make(0x9c5, 0, 0, 0, 0x100 | (count)), SASS_FIELD(47, 1), 1)
#define DEPBAR(barrier, count) \
    with(make(0x91a, 0, 0, 0, 0), SASS_FIELD(38, 10), 0x200 | (barrier) << 6 | (count))
#define PAUSE with(make(0x918, 0, 0, 0, 0), SASS_STALL, SASS_MAX_STALL)
#define BRA(distance) control(0x947, distance)
#define CALL(distance) control(0x944, distance)
#define FAR_CALL control(0x943, 1)
#define BRX with(control(0x949, 1), SASS_FIELD(FIELD_A, 8), 30)
#define RET with(control(0x950, 1), SASS_FIELD(FIELD_A, 8), 20)
#define EXIT control(0x94d, 1)
#define IF(word) with(word, SASS_GUARD, 0)
#define WAITING(barrier, word) with(word, SASS_WAIT_MASK, 1 << (barrier))
#define SITE make(0x387, 0, SASS_RZ, SASS_RZ, 0x1008) /* a local store that names nothing */

static const struct sass_found_site *analyse(struct sass_function function, unsigned nth)
{
    assert_int_equal(sass_find_sites(&function, ALL_CLASSES, &analysis, NULL), 0);
    assert_int_equal(sass_analyse(&function, &analysis, NULL), 0);
    vec_for_each (site, &analysis.sites)
        if (site->shape.space == SITE_LOCAL && !nth--)
            return site;
    fail_msg("no site");
    return NULL;
}

#define FUNCTION(kernel, ...)                                                          \
    ((struct sass_function){.words = (struct sass_word[]){__VA_ARGS__},                \
                            .count = ARRAY_COUNT(((struct sass_word[]){__VA_ARGS__})), \
                            .is_kernel = (kernel)})
#define AT_SITE(...) analyse(FUNCTION(true, __VA_ARGS__, EXIT), 0)
#define LIVE(...) AT_SITE(__VA_ARGS__)->before.live.registers[0]
#define IN_FLIGHT(...) AT_SITE(__VA_ARGS__, SITE)->before.in_flight.registers[0]
#define PINNED(...) AT_SITE(__VA_ARGS__, SITE)->before.pinned.registers[0]
#define R(number) (UINT64_C(1) << (number))

static void only_certain_writes_kill(void **state)
{
    (void)state;
    assert_int_equal(LIVE(SET(4, 0), SITE, COPY(5, 4)), R(1) | R(4));
    assert_int_equal(LIVE(SET(4, 0), SITE, SET(4, 1), COPY(5, 4)), R(1));
    assert_int_equal(LIVE(SET(4, 0), SITE, IF(SET(4, 1)), COPY(5, 4)), R(1) | R(4));
    assert_int_equal(LIVE(SET(4, 0), SITE, IF(BRA(2)), SET(4, 1), COPY(5, 4)), R(1) | R(4));
    assert_int_equal(LIVE(SET(4, 0), COPY(5, 4), SITE, IF(BRA(-2))), R(1) | R(4));
    assert_int_equal(LIVE(SITE, IF(SET(4, 1)), COPY(5, 4)), R(1)); /* it holds nothing yet */
}

static void a_call_keeps_only_its_own_callers_registers(void **state)
{
    struct sass_function function =
        FUNCTION(true, SET(4, 0), SET(5, 0), SET(6, 0), SITE, SET(20, 6 * 16), CALL(7), COPY(7, 4),
                 SET(5, 1), SET(20, 10 * 16), CALL(3), COPY(7, 5), EXIT, COPY(7, 6), SITE, RET);

    (void)state;
    assert_int_equal(analyse(function, 0)->before.live.registers[0], R(1) | R(4) | R(6));
    assert_int_equal(analyse(function, 1)->before.live.registers[0],
                     R(1) | R(4) | R(5) | R(6) | R(20));
}

static void other_sections_own_everything(void **state)
{
    (void)state;
    assert_int_equal(analyse(FUNCTION(false, SITE, SET(4, 0), RET), 0)->before.live.registers[0],
                     ~R(4));
    assert_int_equal(LIVE(SET(40, 0), SITE, FAR_CALL), R(1) | R(40));
    assert_int_equal(LIVE(FAR_CALL, SITE, COPY(5, 4)), R(1) | R(4));
}

static void an_indirect_branch_needs_its_targets(void **state)
{
    struct sass_function function =
        FUNCTION(true, SET(4, 0), SET(5, 0), SITE, BRX, COPY(6, 5), EXIT, COPY(6, 4), EXIT);

    (void)state;
    assert_non_null(analyse(function, 0)->uncovered);
    function.jump_targets = (uint32_t[]){6 * 16};
    function.jump_target_count = 1;
    assert_null(analyse(function, 0)->uncovered);
    assert_int_equal(analyse(function, 0)->before.live.registers[0], R(1) | R(4));
    assert_non_null(AT_SITE(SITE, BRA(100))->uncovered);
}

static void an_unknown_opcode_may_read_anything(void **state)
{
    (void)state;
    assert_int_equal(LIVE(SET(40, 0), SITE, make(0x2ff, 40, 0, 0, 0)), R(1) | R(40));
    assert_true(PINNED(make(0x2ff, 40, 0, 0, 0)) & R(43));
}

static void a_barrier_holds_operands_until_a_wait(void **state)
{
    struct sass_word load = with_barriers(LDG(4, 2), 3, 1);
    const struct sass_moment *moment = &AT_SITE(load, SITE)->before;

    (void)state;
    assert_int_equal(moment->in_flight.registers[0], R(2) | R(3) | R(4));
    assert_int_equal(moment->pending_barriers, 1 << 3 | 1 << 1);
    assert_int_equal(moment->slow_barriers, 1 << 3);
    assert_int_equal(IN_FLIGHT(load, WAITING(1, PAUSE)), R(4));
    assert_int_equal(IN_FLIGHT(load, IF(BRA(2)), WAITING(1, PAUSE)), R(2) | R(3) | R(4));
    assert_int_equal(IN_FLIGHT(load, DEPBAR(1, 0)), R(4));
    assert_int_equal(IN_FLIGHT(load, DEPBAR(1, 1)), R(2) | R(3) | R(4));
    assert_int_equal(AT_SITE(SITE, load, IF(BRA(-2)))->before.in_flight.registers[0],
                     R(2) | R(3) | R(4));
    assert_int_equal(IN_FLIGHT(CALL(3), BRA(4), EXIT, load, RET), R(2) | R(3) | R(4));
}

static void a_later_barrier_covers_only_its_own_queue(void **state)
{
    struct sass_word wait = WAITING(0, PAUSE);

    (void)state;
    assert_int_equal(IN_FLIGHT(LDS(4, 2), wait), R(2) | R(4));
    assert_int_equal(IN_FLIGHT(LDS(4, 2), with_barriers(LDS(5, 3), 0, NONE), wait), 0);
    assert_int_equal(IN_FLIGHT(LDS(4, 2), with_barriers(STS(3, 5), NONE, 0), wait), R(4));
    assert_int_equal(IN_FLIGHT(STS(2, 4), with_barriers(LDG(5, 6), 0, NONE), wait), R(2) | R(4));
    assert_int_equal(IN_FLIGHT(MUFU(4, 2), with_barriers(MUFU(5, 3), 0, NONE), wait), 0);
    assert_int_equal(PINNED(F2F_F64(4, 2), with_barriers(MUFU(6, 3), 0, NONE), wait),
                     R(2) | R(4) | R(5));
    assert_int_equal(PINNED(LDS(4, 2), MUFU(5, 3)), 0);
    assert_int_equal(IN_FLIGHT(STS(2, 4), SET(2, 0), IF(SET(4, 0))), R(4));
}

static void tensor_cores_hold_their_operands(void **state)
{
    (void)state;
    assert_int_equal(IN_FLIGHT(HMMA(4, 8, 12), PAUSE, PAUSE), 0x3ff0);
    assert_int_equal(IN_FLIGHT(HMMA(4, 8, 12), PAUSE, PAUSE, PAUSE), 0);
    assert_int_equal(PINNED(HGMMA(24, true), WARPGROUP_WAIT(1)), 0xf << 24);
    assert_int_equal(PINNED(HGMMA(24, false), WARPGROUP_WAIT(0)), 0xf << 24);
    assert_int_equal(PINNED(HGMMA(24, true), WARPGROUP_WAIT(0)), 0);
}

static void no_probe_runs_on_an_unaligned_stack(void **state)
{
    struct sass_word top =
        with(make(0xb82, 1, SASS_RZ, 0, 0x8), SASS_FIELD(38, 16), BANK0_STACK_TOP);
    struct sass_word subtract = make(0x236, 1, 1, 4, 0), align = make(0x812, 1, 1, 0xf0, 0x78ec0);
    struct sass_function function = FUNCTION(true, top, SITE, subtract, SITE, align, SITE, EXIT);

    (void)state;
    assert_null(analyse(function, 0)->uncovered);
    assert_non_null(analyse(function, 1)->uncovered);
    assert_null(analyse(function, 2)->uncovered);
    assert_int_equal(analysis.stack_pointer_writes, 2);
    assert_false(analysis.stack_pointer_is_general);
    AT_SITE(top, SITE, LDS(1, 4));
    assert_true(analysis.stack_pointer_is_general);
}

static void any_bits_give_sites_that_probes_have_a_shape_for(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (unsigned round = 0; round < 5000; round++) {
        struct sass_word words[MAX_WORDS];
        uint32_t target = random_below(&seed, MAX_WORDS) * sizeof *words;
        struct sass_function function = {words, random_below(&seed, MAX_WORDS), round % 2, &target,
                                         round % 3 == 0};

        for (size_t i = 0; i < function.count; i++) {
            int distance = (int)random_below(&seed, function.count) - (int)i;
            const struct sass_word flows[] = {BRA(distance), IF(BRA(distance)), CALL(distance),
                                              RET};
            uint64_t low = random_next(&seed);

            words[i] = low >> 62 ? (struct sass_word){low, random_next(&seed)} : flows[low % 4];
        }
        assert_int_equal(sass_find_sites(&function, ALL_CLASSES, &analysis, NULL), 0);
        assert_int_equal(sass_analyse(&function, &analysis, NULL), 0);
        vec_for_each (site, &analysis.sites) {
            assert_true(site->uncovered || site_shape_number(site->shape) < SITE_SHAPES);
            assert_true(sass_set_has(&site->before.live, SASS_STACK_POINTER));
            assert_false(sass_set_has(&site->before.live, SASS_RZ));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_certain_writes_kill),
        cmocka_unit_test(a_call_keeps_only_its_own_callers_registers),
        cmocka_unit_test(other_sections_own_everything),
        cmocka_unit_test(an_indirect_branch_needs_its_targets),
        cmocka_unit_test(an_unknown_opcode_may_read_anything),
        cmocka_unit_test(a_barrier_holds_operands_until_a_wait),
        cmocka_unit_test(a_later_barrier_covers_only_its_own_queue),
        cmocka_unit_test(tensor_cores_hold_their_operands),
        cmocka_unit_test(no_probe_runs_on_an_unaligned_stack),
        cmocka_unit_test(any_bits_give_sites_that_probes_have_a_shape_for),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    sass_analysis_free(&analysis);
    return failures;
}
