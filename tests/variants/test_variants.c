/* The variants of sites.bpf.c, against the reference interpreter at every shape. */
#include "variants/fixture.h"

#include "abi/context.h"
#include "exec/lockstep.h"
#include "ir/interpret.h"
#include "trace/plan.h"

struct sight {
    struct probe_context context;
    uint64_t extras[3];
};

static const struct launch launch = {.kernel_id = 7, .id = 0x123456789, .stream = 0xabcdef012};

static const struct ir_program *variant(const char *probe, struct site_shape shape)
{
    return ir_variant_for(&loaded_probe(&set, probe)->variants, shape);
}

static uint8_t *new_image(void)
{
    uint8_t *image = calloc(map_set_image_bytes(&set.maps), 1);

    assert_non_null(image);
    return image;
}

static void run_compiled(const struct ir_program *program, struct warp warp, uint8_t *image)
{
    struct error error;

    if (program && ir_interpret(program, &warp, &set.maps, image, &error))
        fail_msg("%s", error.text);
}

static void run_reference(const struct loaded_probe *probe, const struct warp *warp,
                          uint8_t *values)
{
    struct thread_runner runner = {
        .maps = &set.maps, values, .step_limit = 1000, .probe = &probe->probe};
    struct arena arena = {0};
    uint64_t executed = 0;
    struct error error;

    if (ebpf_code_decode(&arena, &probe->probe.program, &runner.code, &error) ||
        lockstep_run(&runner, &probe->verdict.program, warp, &executed, &error))
        fail_msg("%s: %s", probe->probe.name, error.text);
    arena_free(&arena);
}

static struct site_visit random_visit(struct site_shape shape, uint64_t *seed)
{
    struct site_visit visit = {random_next(seed), .shape = shape};
    bool one_size = random_below(seed, 2);

    for (struct lane_visit *lane = visit.lanes; lane < visit.lanes + WARP_LANES; lane++) {
        lane->address = random_next(seed);
        for (unsigned i = 0; i < SITE_VALUE_WORDS; i++)
            lane->value[i] = random_next(seed);
        lane->space = SITE_GLOBAL + random_below(seed, 3);
        lane->size = one_size ? UINT32_MAX : 1 + random_below(seed, 16);
        lane->taken = random_below(seed, 2);
        for (unsigned i = 0; i < TENSOR_WORDS; i++)
            lane->tensor[i] = random_next(seed);
    }
    for (unsigned i = 0; i < sizeof visit.tensor_map; i++)
        visit.tensor_map[i] = random_next(seed);
    return visit;
}

static void assert_inputs_lead(const struct ir_program *program, enum probe_kind kind)
{
    uint64_t seen = 0;

    for (uint32_t at = 0; program && at < program->insn_count; at++) {
        const struct ir_insn *insn = &program->insns[at];

        if (!ir_is_site_input(insn))
            continue;
        assert_int_equal(__builtin_popcountll(seen), at);
        assert_true(kind == PROBE_BEFORE_SITE || insn->detail == IR_SITE_ID);
        seen |= UINT64_C(1) << ((insn->detail - IR_SITE_ID) * TENSOR_WORDS + insn->offset);
        assert_int_equal(__builtin_popcountll(seen), at + 1);
    }
}

/* Folding and comparing the warps' states for each shape would take most of the time. */
static void assert_same_results(uint8_t *expected, uint8_t *image)
{
    const struct map_layout *totals = &find_map(&set, "totals")->layout;
    uint64_t *sums = values_of(image, "totals");

    for (size_t i = 0; totals->copies && i < totals->value_count; i++) {
        uint64_t *copy = (uint64_t *)(image + totals->copies_offset) + i;

        sums[i] += *copy;
        *copy = 0;
    }
    assert_memory_equal(values_of(expected, "totals"), sums, totals->value_count * sizeof *sums);
    assert_memory_equal(values_of(expected, "streams"), values_of(image, "streams"), 8);
    assert_memory_equal(values_of(expected, "sights"), values_of(image, "sights"),
                        WARP_LANES * sizeof(struct sight));
}

static void variants_do_what_the_bytecode_does(void **state)
{
    uint8_t *expected = new_image(), *image = new_image();
    struct site_shape shape;
    uint64_t seed = 1;

    (void)state;
    vec_for_each (probe, &set.probes) {
        for (unsigned number = 0; number < SITE_SHAPES; number++) {
            if (!site_shape_of_number(number, &shape))
                continue;
            const struct ir_program *program = ir_variant_for(&probe->variants, shape);

            assert_int_equal(site_shape_number(shape), number);
            if (!(probe->probe.site_classes >> shape.site_class & 1)) {
                assert_null(program);
                continue;
            }
            struct site_visit visit = random_visit(shape, &seed);
            struct warp warp = {&launch, .lanes = random_lanes(&seed), .visit = &visit};

            assert_inputs_lead(program, probe->probe.kind);
            run_reference(probe, &warp, expected);
            run_compiled(program, warp, image);
            assert_same_results(expected, image);
        }
    }
    free(expected);
    free(image);
}

static struct probe_context seen_by(const char *probe, struct site_shape shape)
{
    struct site_visit visit = {
        9, shape,
        .lanes[3] = {0x500000040, {0x11223344, 5, 6, 7}, 3, 11, 1, {64, 7, 1, 2, 3, 4, 5, 0x30201}},
        .tensor_map = {1, [63] = 2}};
    uint8_t *image = new_image();

    run_compiled(variant(probe, shape), (struct warp){&launch, .lanes = 8, .visit = &visit}, image);

    struct probe_context context = ((struct sight *)values_of(image, "sights"))[3].context;
    free(image);
    return context;
}

static void the_context_holds_what_the_site_has(void **state)
{
    static const struct {
        struct site_shape shape;
        struct probe_context context;
    } cases[] = {
        {{SITE_MEMORY, SITE_SHARED, SITE_WRITE, .size = 2, true},
         {.address = 0x40,
          {0x3344},
          9,
          2,
          SITE_SHARED,
          SITE_WRITE,
          SITE_MEMORY,
          .has_value = true}},
        {{SITE_ATOMIC, SITE_GENERIC, SITE_UPDATE, .size = 8, true, SITE_SYSTEM_SCOPE},
         {.address = 0x500000040,
          {0x11223344, 5},
          9,
          8,
          SITE_LOCAL,
          SITE_UPDATE,
          SITE_ATOMIC,
          true,
          .scope = SITE_SYSTEM_SCOPE}},
        {{SITE_MEMORY, SITE_GLOBAL, SITE_READ, .size = SITE_SIZE_VARIES},
         {.address = 0x500000040, {0}, 9, 11, SITE_GLOBAL, SITE_READ, .site_class = SITE_MEMORY}},
        {{SITE_BULK, SITE_GLOBAL, SITE_READ, .tensor_rank = 4, SITE_IM2COL},
         {.site_id = 9,
          .space = SITE_GLOBAL,
          SITE_READ,
          SITE_BULK,
          .address = 0x500000040,
          .tensor_rank = 4,
          SITE_IM2COL,
          {64, 7, 1, 2, 3, 4, 0, 0x201},
          {1, [63] = 2}}},
        {{SITE_BULK, SITE_GLOBAL, SITE_WRITE, .tensor_rank = 2, SITE_OTHER_MODE},
         {.site_id = 9,
          .space = SITE_GLOBAL,
          SITE_WRITE,
          SITE_BULK,
          .address = 0x500000040,
          .tensor_rank = 2,
          SITE_OTHER_MODE}},
        {{.site_class = SITE_BRANCH}, {.site_id = 9, .site_class = SITE_BRANCH, .taken = 1}},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        struct probe_context expected = cases[i].context;
        struct probe_context seen =
            seen_by(expected.taken ? "copy_at_branch" : "copy_at_access", cases[i].shape);

        expected.kernel_id = launch.kernel_id;
        expected.launch_id = launch.id;
        expected.stream = launch.stream;
        assert_memory_equal(&seen, &expected, sizeof seen);
    }
}

static void memcapture_gets_text(void **state)
{
    struct probe_context load =
        seen_by("text", (struct site_shape){SITE_MEMORY, SITE_GLOBAL, SITE_READ, .size = 16});
    struct probe_context atomic = seen_by(
        "text", (struct site_shape){SITE_ATOMIC, SITE_GENERIC, SITE_UPDATE, .size = 4, true});

    (void)state;
    assert_string_equal((char *)&load, "ld.global.b128");
    assert_string_equal((char *)&atomic, "atom.b32");
}

static void a_filter_leaves_other_sites_alone(void **state)
{
    struct site_shape shape;

    (void)state;
    for (unsigned number = 0; number < SITE_SHAPES; number++) {
        if (!site_shape_of_number(number, &shape))
            continue;
        bool may_pass = shape.access == SITE_WRITE && shape.size >= 16 &&
                        (shape.space == SITE_SHARED || shape.space == SITE_GENERIC);

        assert_int_equal(variant("wide_shared_writes", shape) != NULL, may_pass);
    }
    /* Space and size are each known or not. */
    assert_int_equal(loaded_probe(&set, "wide_shared_writes")->variants.count, 4);
    assert_int_equal(loaded_probe(&set, "never")->variants.count, 0);
    assert_int_equal(loaded_probe(&set, "mmas")->variants.count, 1);
    assert_null(
        variant("bytes", (struct site_shape){SITE_MEMORY, SITE_GLOBAL, SITE_READ, .size = 3}));
}

static void counting_bytes_is_a_vote_and_an_add(void **state)
{
    struct site_shape load = {SITE_MEMORY, SITE_GLOBAL, SITE_READ, .size = 4};
    struct site_shape store = {SITE_MEMORY, SITE_GLOBAL, SITE_WRITE, .size = 4, true};
    const struct ir_program *program = variant("bytes", load);
    unsigned counts[IR_OP_COUNT] = {0};

    (void)state;
    assert_ptr_equal(program, variant("bytes", store));
    for (uint32_t at = 0; at < program->insn_count; at++)
        counts[program->insns[at].op]++;
    assert_true(counts[IR_BALLOT] == 1 && counts[IR_POPCOUNT] == 1 && counts[IR_ATOMIC] == 1);
    assert_in_range(program->insn_count, 3, 9);
}

static void the_plan_carries_variants(void **state)
{
    struct splice_probe probes[MAX_PROBES];
    struct trace_plan plan = {.probes = probes, .maps = &set.maps};
    struct arena arena = {0};
    struct trace_plan copy;
    struct bytes bytes;

    (void)state;
    vec_for_each (loaded, &set.probes)
        probes[plan.probe_count++] = (struct splice_probe){.variants = loaded->variants};
    assert_int_equal(plan_encode(&plan, &bytes, NULL), 0);
    assert_int_equal(plan_decode(bytes.data, bytes.size, &arena, &copy, NULL), 0);
    assert_int_equal(copy.probe_count, set.probes.count);
    for (size_t i = 0; i < copy.probe_count; i++) {
        const struct ir_variants *ours = &set.probes.items[i].variants;
        const struct ir_variants *theirs = &copy.probes[i].variants;

        assert_int_equal(theirs->count, ours->count);
        assert_memory_equal(theirs->of_shape, ours->of_shape, ours->count ? 2 * SITE_SHAPES : 0);
        for (uint32_t at = 0; at < ours->count; at++)
            assert_memory_equal(theirs->programs[at].insns, ours->programs[at].insns,
                                ours->programs[at].insn_count * sizeof(struct ir_insn));
    }
    copy.probes[1].variants.of_shape[0] = copy.probes[1].variants.count + 1;
    assert_int_equal(plan_decode(bytes.data, bytes.size, &arena, &copy, NULL), -EILSEQ);
    arena_free(&arena);
    free(bytes.data);
}

static void a_warps_state_is_cleared_and_its_own(void **state)
{
    static const uint32_t places[][2] = {{0, 0}, {0, 1}, {1, 0}, {131, 63}, {255, 63}};
    const struct loaded_probe *reset = &set.probes.items[0];
    const struct site_visit visit = {.shape.site_class = SITE_BARRIER};
    uint8_t *image = new_image();
    const struct sight *sight = values_of(image, "sights");

    (void)state;
    assert_true(reset->is_implicit && !reset[1].is_implicit && reset->probe.kind == PROBE_ENTRY);
    assert_string_equal(reset->probe.patterns, "first*\nsecond");
    memset(values_of(image, "passages"), 0xff, map_bytes(find_map(&set, "passages")));
    for (unsigned round = 0; round <= ARRAY_COUNT(places) + 1; round++) {
        for (unsigned i = 0; i < ARRAY_COUNT(places); i++) {
            struct warp warp = {&launch, .index = places[i][1], .lanes = 0x31, .sm = places[i][0],
                                .visit = &visit};

            if (!round) {
                run_compiled(&reset->program, warp, image);
            } else if (round <= i) {
                run_compiled(variant("pass", visit.shape), warp, image);
            } else {
                run_compiled(&loaded_probe(&set, "report")->program, warp, image);
                assert_int_equal(sight->extras[0], i);
                assert_int_equal(sight->extras[1], i * (0 + 4 + 5));
            }
        }
    }
    free(image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variants_do_what_the_bytecode_does),
        cmocka_unit_test(the_context_holds_what_the_site_has),
        cmocka_unit_test(memcapture_gets_text),
        cmocka_unit_test(a_filter_leaves_other_sites_alone),
        cmocka_unit_test(counting_bytes_is_a_vote_and_an_add),
        cmocka_unit_test(the_plan_carries_variants),
        cmocka_unit_test(a_warps_state_is_cleared_and_its_own),
    };
    int status = fixture_load(SOURCE_DIR "/tests/variants/sites.bpf.c");

    if (!status)
        status = cmocka_run_group_tests(tests, NULL, NULL);
    probe_set_free(&set);
    return status;
}
