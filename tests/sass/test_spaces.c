/* Addresses in each space, however they are split between an index and an offset. */
#include "support/test.h"

#include <string.h>

#include "base/util.h"
#include "machine/emulator.h"
#include "sass/emulated.h"

#define SLOT UINT64_C(0x7f00c0000000)
#define HOST_BASE UINT64_C(0x7e00f0000000)

/* Memory that has the header's word, and notes where the last other access went. */
struct spy {
    uint64_t host_base_address, host_base;
    uint64_t address;
    uint32_t words[4];
};

static void *resolve(void *context, uint64_t address, size_t size)
{
    struct spy *spy = context;

    (void)size;
    if (address == spy->host_base_address)
        return &spy->host_base;
    spy->address = address;
    return spy->words;
}

/* Where a store to index + offset lands, or 0. */
static uint64_t landing(struct ir_program program, enum ir_space space, uint32_t index,
                        uint32_t offset, uint64_t slot)
{
    struct ir_insn insns[] = {
        {IR_MOV, .dst = {1}, .src = {ir_constant(index)}},
        {IR_STORE, .space = space, .size = 16, .offset = offset,
         .src = {index ? ir_value(1) : ir_constant(0), ir_constant(0), ir_constant(1),
                 ir_constant(2), ir_constant(0), ir_value(1)}},
    };
    struct spy spy = {slot + program.host_base_at, .host_base = HOST_BASE};
    struct sass_probe probe;
    const struct sass_probe *probes[] = {&probe};
    sass_text text = {0};
    struct error error;

    program.insns = insns;
    program.insn_count = ARRAY_COUNT(insns);
    program.value_count = 2;
    assert_true(emulated_empty_kernel(&text));
    if (sass_compile(&program, &(struct sass_options){.register_budget = 24}, &probe, &error) ||
        sass_attach_entry(&text, &(struct sass_site){probes, .probe_count = 1}, &error) ||
        emulator_run(&(struct emulator_launch){.text = {text.items, text.count},
                                               .register_count = probe.registers,
                                               .banks[SASS_SLOT_BANK] = {&slot, sizeof slot},
                                               .resolve = resolve,
                                               .context = &spy},
                     NULL, &error))
        fail_msg("%s", error.text);
    if (spy.address)
        assert_memory_equal(spy.words, ((uint32_t[]){1, 2, 0, index}), sizeof spy.words);
    sass_probe_free(&probe);
    vec_free(&text);
    return spy.address;
}

/* A multiple of 16 below limit: near one of its ends, or near a power of two. */
static uint32_t awkward_below(uint64_t *seed, uint32_t limit)
{
    uint64_t centre = random_below(seed, 3) ? UINT64_C(1) << (4 + random_below(seed, 28)) : limit;

    return (centre + 16 * random_below(seed, 3) - 16) % limit;
}

static void every_split_of_an_address_lands_in_its_place(void **state)
{
    enum { MAPS_END = MAP_MEMORY_LIMIT + MAP_COPIES_LIMIT };
    uint64_t seed = 1;

    (void)state;
    for (unsigned round = 0; round < 1500; round++) {
        struct ir_program program = {.rings_at = 128 + awkward_below(&seed, MAPS_END)};
        enum ir_space space = (enum ir_space[]){IR_MAPS, IR_HOST, IR_RINGS}[round % 3];
        uint32_t address = awkward_below(&seed, space == IR_RINGS ? MAP_RINGS_LIMIT : MAPS_END);
        uint32_t offset = awkward_below(&seed, MAP_RINGS_LIMIT);
        uint64_t start = space == IR_HOST ? HOST_BASE : SLOT;

        program.host_base_at = program.rings_at - 56;
        start += space == IR_RINGS ? program.rings_at : 0;
        offset = random_below(&seed, 4) ? random_below(&seed, 2) ? offset : -offset : address;
        assert_int_equal(landing(program, space, address - offset, offset, SLOT), start + address);
    }
}

static void no_space_is_touched_while_the_slot_is_empty(void **state)
{
    struct ir_program program = {.host_base_at = 72, .rings_at = 128};

    (void)state;
    assert_int_equal(landing(program, IR_HOST, 16, 16, 0), 0);
    assert_int_equal(landing(program, IR_RINGS, 16, 16, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_split_of_an_address_lands_in_its_place),
        cmocka_unit_test(no_space_is_touched_while_the_slot_is_empty),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
