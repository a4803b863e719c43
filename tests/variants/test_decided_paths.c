/* Random programs that branch and loop on a site's shape, against the reference interpreter. */
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "bpf/asm.h"
#include "conformance/trial.h"
#include "exec/thread.h"
#include "ir/interpret.h"

enum { PROGRAMS = 50, PIECES = 14, SHAPES_TRIED = 12, FIRST = 6, REGISTERS = 4 };

static void write_piece(FILE *out, unsigned at, uint64_t *seed)
{
    static const char *const tests[] = {"jeq", "jne", "jgt", "jlt", "jset", "jsgt32"};
    static const char *const operations[] = {"mov", "add", "xor", "and", "mul32"};
    unsigned a = FIRST + random_below(seed, REGISTERS), b = FIRST + random_below(seed, REGISTERS);
    unsigned constant = random_below(seed, 5), ahead = at + 1 + random_below(seed, PIECES - at);
    const char *test = tests[random_below(seed, ARRAY_COUNT(tests))];

    fprintf(out, "piece%u:\n", at);
    fprintf(out, "%s r%u, r%u\n", operations[random_below(seed, ARRAY_COUNT(operations))],
            FIRST + (unsigned)random_below(seed, REGISTERS), b);
    if (!random_below(seed, 3))
        fprintf(out, "lock add [r5+%u], r%u\n", 8 * constant, b);
    /* r4 counts the jumps back, which may enter a loop in its middle. */
    if (!random_below(seed, 6))
        fprintf(out, "add r4, 1\njgt r4, 3, +1\n%s r%u, %u, piece%u\n", test, a, constant,
                (unsigned)random_below(seed, at + 1));
    else
        fprintf(out, "%s r%u, %u, piece%u\n", test, a, constant, ahead);
}

static char *write_program(uint64_t *seed)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    assert_non_null(out);
    fputs("ldxw r6, [r1+52]\nldxw r7, [r1+56]\nldxw r8, [r1+60]\nldxb r9, [r1+24]\n"
          "and r9, 3\nmov r4, 0\nldmapval r5, 0, 0\n",
          out);
    for (unsigned at = 0; at < PIECES; at++)
        write_piece(out, at, seed);
    fprintf(out, "piece%u:\nlock add [r5+40], r6\nlock add [r5+48], r7\nmov r0, 0\nexit\n", PIECES);
    assert_int_equal(fclose(out), 0);
    return text;
}

static void compare_at(const struct trial *trial, const struct ir_variants *variants,
                       const struct site_visit *visit, const char *text)
{
    const struct ir_program *program = ir_variant_for(variants, visit->shape);
    struct warp warp = {&trial->launch, .lanes = 0xf0f, .visit = visit};
    struct thread_runner runner = {
        .maps = &trial->maps, trial_new_values(trial), .step_limit = 1000, .probe = &trial->probe};
    uint8_t *image = calloc(map_set_image_bytes(&trial->maps), 1);
    struct ebpf_state end;

    assert_int_equal(ebpf_code_decode(trial->arena, &trial->probe.program, &runner.code, NULL), 0);
    for (uint32_t rest = warp.lanes; rest; rest &= rest - 1)
        assert_int_equal(thread_run(&runner, &warp, __builtin_ctz(rest), &end, NULL), 0);
    if (program)
        assert_int_equal(ir_interpret(program, &warp, &trial->maps, image, NULL), 0);
    map_set_fold_copies(&trial->maps, image, image);
    if (memcmp(image, runner.values, trial->maps.primary_bytes) != 0)
        fail_msg("shape %u differs in\n%s", site_shape_number(visit->shape), text);
    free(image);
}

static void compare(const char *text, uint64_t *seed)
{
    struct arena arena = {0};
    struct map maps[MAX_MAPS] = {{"sums", MAP_ARRAY, 4, 56, 1, .frozen = false}};
    struct trial trial = {.arena = &arena,
                          .probe = {.kind = PROBE_BEFORE_SITE, .site_classes = 1 << SITE_MEMORY},
                          .maps = {maps, .count = 1}};
    struct ir_variants variants = {0};
    struct site_visit visit = {0};
    struct error error;

    if (ebpf_assemble(&arena, "random", text, &trial.probe.program, &error) ||
        trial_verify(&trial, &error) ||
        ir_compile_variants(&trial.probe, &trial.verdict.program, &trial.maps,
                            &(struct ir_options){0}, &variants, &error))
        fail_msg("%s in\n%s", error.text, text);
    for (unsigned tried = 0; tried < SHAPES_TRIED;) {
        if (!site_shape_of_number(random_below(seed, SITE_SHAPES), &visit.shape) ||
            visit.shape.site_class != SITE_MEMORY)
            continue;
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            visit.lanes[lane] =
                (struct lane_visit){random_next(seed), .space = SITE_GLOBAL + random_below(seed, 3),
                                    .size = 1 + random_below(seed, 4)};
        compare_at(&trial, &variants, &visit, text);
        tried++;
    }
    ir_variants_free(&variants);
    arena_free(&arena);
}

static void cut_paths_change_no_result(void **state)
{
    (void)state;
    for (uint64_t number = 0; number < PROGRAMS; number++) {
        uint64_t seed = number;
        char *text = write_program(&seed);

        compare(text, &seed);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(cut_paths_change_no_result)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
