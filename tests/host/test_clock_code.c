/* What bpf_ktime_get_ns compiles to, against clock_convert. */
#include <stdlib.h>
#include <string.h>

#include "abi/clock.h"
#include "base/util.h"
#include "bpf/asm.h"
#include "conformance/trial.h"
#include "ir/interpret.h"
#include "ir/lower_clock.h"
#include "support/test.h"

#define KEEP "ldmapval %r1, 0, 0\nstxdw [%r1], %r0\nexit\n"

struct compiled {
    struct arena arena;
    struct map maps[MAX_MAPS];
    struct trial trial;
    struct ir_program program;
};

static void compile(const char *text, struct compiled *out)
{
    struct trial *trial = &out->trial;
    struct error error;

    *out = (struct compiled){
        .maps = {{.type = MAP_ARRAY, .key_size = 4, .value_size = 8, .max_entries = 1}}};
    *trial = (struct trial){&out->arena, .maps = {.maps = out->maps, .count = 1},
                            .launch = {.grid = {1, 1, 1}, .block = {1, 1, 1}}};
    if (ebpf_assemble(&out->arena, "probe", text, &trial->probe.program, &error) ||
        trial_verify(trial, &error) ||
        ir_compile(&trial->verdict.program, &trial->maps, &(struct ir_options){0}, &out->program,
                   &error))
        fail_msg("%s", error.text);
}

static void release(struct compiled *compiled)
{
    ir_program_free(&compiled->program);
    arena_free(&compiled->arena);
}

static void any_clock_converts_as_on_the_host(void **state)
{
    struct compiled compiled;
    uint64_t seed = 1, time;

    (void)state;
    compile("call 5\n" KEEP, &compiled);
    const struct map_set *maps = &compiled.trial.maps;
    uint8_t *image = calloc(map_set_image_bytes(maps), 1);
    struct map_header *header = (struct map_header *)(image + maps->header_offset);

    for (int round = 0; round < 2000; round++) {
        struct warp warp = {&compiled.trial.launch, .lanes = 1, .time = random_next(&seed)};
        uint64_t timer = warp.time;

        for (unsigned word = 0; word < CLOCK_WORDS; word++)
            header->clock.words[word] = round ? random_next(&seed) : 0;
        assert_int_equal(ir_interpret(&compiled.program, &warp, maps, image, NULL), 0);
        memcpy(&time, image + compiled.maps[0].layout.offset, sizeof time);
        assert_int_equal(time, round ? clock_convert(&header->clock, timer) : timer);
    }
    free(image);
    release(&compiled);
}

static void only_a_time_that_is_used_needs_the_clock(void **state)
{
    static const char *const programs[] = {"call 5\n" KEEP, "call 502\n" KEEP,
                                           "call 5\ncall 14\n" KEEP};
    struct compiled compiled;

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(programs); i++) {
        compile(programs[i], &compiled);
        assert_int_equal(ir_reads_clock(&compiled.program, &compiled.trial.maps), i == 0);
        release(&compiled);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_clock_converts_as_on_the_host),
        cmocka_unit_test(only_a_time_that_is_used_needs_the_clock),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
