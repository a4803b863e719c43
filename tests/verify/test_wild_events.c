/* What the verifier says of records and formats must be enough to compile them: random programs
 * print and send the same on the reference interpreter and as machine code. */
#include <inttypes.h>

#include "base/util.h"
#include "sass/emulated.h"
#include "support/test.h"
#include "verify/wild.h"

enum { PROGRAMS = 100, REGISTER_BUDGET = 64 };

/* Of a launch's events, in any order. Bytes that a probe leaves unwritten may hold anything. */
struct digest {
    uint64_t count, sum;
};

static void take(void *context, const struct map *ring, const void *data, uint32_t size)
{
    struct digest *digest = context;

    digest->count++;
    digest->sum += hash_bytes(HASH_SEED + size, ring->role == ROLE_PRINTS ? data : ring->name,
                              ring->role == ROLE_PRINTS ? size : sizeof ring->name);
}

static struct digest run(const struct trial *trial, const struct ir_program *program,
                         struct exec_runner runner)
{
    struct exec_job job = trial_job(trial);
    struct digest digest = {0};
    struct error error;

    job.program = program;
    job.events = (struct exec_sink){take, &digest};
    if (runner.run(runner.context, &job, trial_new_values(trial), &error))
        fail_msg("%s", error.text);
    return digest;
}

static void compiled_programs_send_the_same(void **state)
{
    struct executor *reference;
    uint64_t events = 0;

    (void)state;
    assert_int_equal(executor_new(EXEC_INTERP, &reference, NULL), 0);
    for (uint64_t seed = 0; seed < PROGRAMS; seed++) {
        struct emulated machine = {.register_budget = REGISTER_BUDGET};
        struct ir_program program;
        struct arena arena = {0};
        struct trial trial;
        struct error error;

        if (wild_events_trial(&arena, seed, false, &trial, &error) ||
            trial_verify(&trial, &error) ||
            ir_compile(&trial.verdict.program, &trial.maps, &(struct ir_options){0}, &program,
                       &error))
            fail_msg("seed %" PRIu64 ": %s", seed, error.text);
        struct digest expected = run(&trial, NULL, executor_runner(reference));
        struct digest got = run(&trial, &program, emulated_runner(&machine));

        if (got.count != expected.count || got.sum != expected.sum)
            fail_msg("seed %" PRIu64 ": %" PRIu64 " events differ from the reference's %" PRIu64,
                     seed, got.count, expected.count);
        events += got.count;
        ir_program_free(&program);
        arena_free(&arena);
    }
    executor_free(reference);
    assert_true(events > PROGRAMS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(compiled_programs_send_the_same)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
