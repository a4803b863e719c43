/* Every kind of map on each back end. Machine code runs on the stand-in driver. */
#include "support/test.h"

#include <string.h>

#include "base/util.h"
#include "bpf/asm.h"
#include "conformance/trial.h"
#include "maps/table.h"

enum { BLOCKS = 3, BLOCK = 40, THREADS = BLOCKS * BLOCK, PID_TGID = 0x1234567 };

struct fixture {
    struct executor *executor;
    struct arena arena;
    struct map maps[MAX_MAPS];
    struct trial trial;
    struct map_table *tables;
    uint64_t records, record_sum;
    char last_text[64];
};

#define KEY_ARGUMENTS "ldmap r1, 0\nmov r2, r10\nadd r2, -4\n"
#define ONE_AS_VALUE "stdw [r10-16], 1\nmov r3, r10\nadd r3, -16\n"

static int tear_down(void **state)
{
    struct fixture *fixture = *state;

    executor_free(fixture->executor);
    arena_free(&fixture->arena);
    return 0;
}

static enum exec_backend backend;

static int set_up(void **state)
{
    static struct fixture fixture;

    fixture = (struct fixture){0};
    *state = &fixture;
    return executor_new(backend, &fixture.executor, NULL);
}

static void take(void *context, const struct map *ring, const void *data, uint32_t size)
{
    struct fixture *fixture = context;
    uint64_t number = 0;

    fixture->records++;
    if (ring->role == ROLE_PRINTS)
        snprintf(fixture->last_text, sizeof fixture->last_text, "%.*s", (int)size,
                 (const char *)data);
    else
        memcpy(&number, data, min_u64(size, sizeof number));
    fixture->record_sum += number;
}

/* Launches the probe twice over one map. */
static void run(struct fixture *fixture, struct map map, const char *text)
{
    struct trial *trial = &fixture->trial;
    struct ir_program program = {0};
    struct error error;

    fixture->maps[0] = map;
    *trial = (struct trial){
        &fixture->arena, .maps = {.maps = fixture->maps, .count = 1},
        .launch = {.grid = {BLOCKS, 1, 1}, .block = {BLOCK, 1, 1}, .pid_tgid = PID_TGID}};
    if (ebpf_assemble(trial->arena, "probe", text, &trial->probe.program, &error) ||
        trial_verify(trial, &error) ||
        ir_compile(&trial->verdict.program, &trial->maps, &(struct ir_options){0}, &program,
                   &error))
        fail_msg("%s", error.text);

    struct exec_job job = trial_job(trial);
    uint8_t *values = trial_new_values(trial);

    job.program = &program;
    job.events = (struct exec_sink){take, fixture};
    for (int launch = 0; launch < 2; launch++)
        if (executor_run(fixture->executor, &job, values, &error))
            fail_msg("%s", error.text);
    fixture->tables = map_tables_from_memory(&trial->maps, values, trial->arena);
    ir_program_free(&program);
}

static struct map counters(enum map_type type, uint32_t entries)
{
    return (struct map){.name = "m",
                        .type = type,
                        .key_size = 4,
                        .value_size = 8,
                        .max_entries = entries,
                        .thread_count = THREADS - 20};
}

static uint64_t counter(const struct fixture *fixture, uint32_t key, uint32_t thread)
{
    const uint64_t *value = map_table_find(&fixture->tables[0], &key);

    assert_non_null(value);
    return value[thread];
}

static void adds_to_host_memory_join_its_values(void **state)
{
    static const uint64_t initial[] = {1000, 2000};
    struct map map = counters(MAP_HOST_ARRAY, 1);

    map.value_size = sizeof initial;
    map.initial = (const uint8_t *)initial;
    run(*state, map,
        "call 14\nldmapval r1, 0, 0\nstxdw [r1+8], r0\nmov r2, 3\nlock add [r1], r2\nexit\n");
    assert_int_equal(counter(*state, 0, 0), 1000 + 2 * 3 * THREADS);
    assert_int_equal(counter(*state, 0, 1), PID_TGID);
}

static void threads_past_the_count_are_counted(void **state)
{
    static const enum map_type types[] = {MAP_GPU_THREAD_ARRAY, MAP_HOST_THREAD_ARRAY};
    struct fixture *fixture = *state;

    for (size_t i = 0; i < ARRAY_COUNT(types); i++) {
        run(fixture, counters(types[i], 2),
            "call 511\nmov r6, r0\nstw [r10-4], 1\n" KEY_ARGUMENTS
            "call 1\njeq r0, 0, exit\nlock add [r0], r6\nexit\n");
        for (uint32_t thread = 0; thread < THREADS - 20; thread++) {
            assert_int_equal(counter(fixture, 0, thread), 0);
            assert_int_equal(counter(fixture, 1, thread), 2 * (thread % BLOCK % WARP_LANES));
        }
        assert_int_equal(fixture->tables[0].losses.counts[LOSS_NO_THREAD], 2 * 20);
    }
}

static void a_hash_map_lasts_from_launch_to_launch(void **state)
{
    struct fixture *fixture = *state;

    run(fixture, counters(MAP_GPU_HASH, 4),
        "call 511\nand r0, 3\nmul r0, 1000\nstxw [r10-4], r0\n" KEY_ARGUMENTS ONE_AS_VALUE
        "mov r4, 1\ncall 2\n" KEY_ARGUMENTS
        "call 1\njeq r0, 0, exit\nmov r1, 1\nlock add [r0], r1\n"
        "stw [r10-4], 5\n" KEY_ARGUMENTS ONE_AS_VALUE "mov r4, 2\ncall 2\nexit\n");
    assert_int_equal(fixture->tables[0].count, 4);
    for (uint32_t key = 0; key < 4000; key += 1000)
        assert_int_equal(counter(fixture, key, 0), 1 + 2 * THREADS / 4);
}

static void events_reach_the_sink_unless_discarded(void **state)
{
    struct fixture *fixture = *state;

    run(fixture, (struct map){.name = "r", .type = MAP_RINGBUF, .max_entries = 1 << 16},
        "call 511\nmov r6, r0\nldmap r1, 0\nmov r2, 8\nmov r3, 0\ncall 131\njeq r0, 0, exit\n"
        "stxdw [r0], r6\nmov r1, r0\nmov r2, 0\njgt r6, 4, discard\ncall 132\nexit\n"
        "discard:\ncall 133\nexit\n");
    assert_int_equal(fixture->records, 2 * BLOCKS * 2 * 5);
    assert_int_equal(fixture->record_sum, 2 * BLOCKS * 2 * (1 + 2 + 3 + 4));
}

static void an_event_may_have_unwritten_padding(void **state)
{
    struct fixture *fixture = *state;

    run(fixture, (struct map){.name = "r", .type = MAP_RINGBUF, .max_entries = 1 << 16},
        "stdw [r10-16], 7\nldmap r1, 0\nmov r2, r10\nadd r2, -16\nmov r3, 16\nmov r4, 0\ncall 130\n"
        "exit\n");
    assert_int_equal(fixture->record_sum, 2 * THREADS * 7);
}

/* A store at a varying offset puts the stack in local memory, which the emulator poisons. */
#define STACK_IN_MEMORY "call 511\nand r0, 1\nadd r0, r10\nstb [r0-8], 0\n"

static void unwritten_bytes_show_nothing_of_the_application(void **state)
{
    struct fixture *fixture = *state;
    struct map ring = {.name = "r", .type = MAP_RINGBUF, .max_entries = 1 << 16};

    run(fixture, ring,
        STACK_IN_MEMORY "ldmap r1, 0\nmov r2, r10\nadd r2, -8\nmov r3, 8\nmov r4, 0\ncall 130\n"
                        "exit\n");
    run(fixture, ring,
        STACK_IN_MEMORY
        "ldmap r1, 0\nmov r2, 8\nmov r3, 0\ncall 131\njeq r0, 0, exit\n"
        "ldxdw r1, [r10-8]\nstxdw [r0], r1\nmov r1, r0\nmov r2, 0\ncall 132\nexit\n");
    assert_int_equal(fixture->records, 4 * THREADS);
    assert_int_equal(fixture->record_sum, 0);
}

static void prints_reach_the_sink_as_text(void **state)
{
    static const char texts[] = "%s is %#x\0answer";
    struct map map = counters(MAP_ARRAY, 1);
    struct fixture *fixture = *state;

    map.value_size = sizeof texts;
    map.initial = (const uint8_t *)texts;
    map.read_only = map.frozen = true;
    run(fixture, map,
        "ldmapval r1, 0, 0\nmov r2, 10\nldmapval r3, 0, 10\nmov r4, 42\ncall 6\nexit\n");
    assert_int_equal(fixture->records, 2 * THREADS);
    assert_string_equal(fixture->last_text, "answer is 0x2a");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(adds_to_host_memory_join_its_values, set_up, tear_down),
        cmocka_unit_test_setup_teardown(threads_past_the_count_are_counted, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_hash_map_lasts_from_launch_to_launch, set_up, tear_down),
        cmocka_unit_test_setup_teardown(events_reach_the_sink_unless_discarded, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_event_may_have_unwritten_padding, set_up, tear_down),
        cmocka_unit_test_setup_teardown(unwritten_bytes_show_nothing_of_the_application, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(prints_reach_the_sink_as_text, set_up, tear_down),
    };

    if (argc > 1 && exec_backend_parse(argv[1], &backend, NULL))
        return 1;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
