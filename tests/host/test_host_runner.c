/* Programs that no verifier has seen: whatever they do, they stay within their maps. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "abi/address.h"
#include "base/util.h"
#include "bpf/asm.h"
#include "host/runner.h"
#include "support/test.h"
#include "trace/events.h"

enum { ARRAY, CONSTANT, ON_DEVICE, HASH, RING, USER_MAPS };

static struct {
    struct arena arena;
    struct map maps[MAX_MAPS];
    struct map_set set;
    uint8_t *host, *queues;
    struct error error;
} world;

static int lay_out(void **state)
{
    const struct map array = {.type = MAP_ARRAY, 4, 16, 2, .used_on_host = true};

    (void)state;
    world.maps[ARRAY] = world.maps[CONSTANT] = world.maps[ON_DEVICE] = world.maps[HASH] = array;
    world.maps[CONSTANT].read_only = true;
    world.maps[ON_DEVICE].used_on_host = false;
    world.maps[HASH].type = MAP_HASH;
    world.maps[RING] = (struct map){.type = MAP_RINGBUF,
                                    .max_entries = 4096,
                                    .used_on_host = true,
                                    .record_min = 8,
                                    .record_max = 8};
    world.set = (struct map_set){.maps = world.maps, .count = USER_MAPS};
    map_set_add_own(&world.set, false);
    assert_int_equal(map_set_lay_out(&world.set, NULL), 0);
    world.host = calloc(world.set.host_bytes, 1);
    world.queues = aligned_alloc(MAP_PAGE_BYTES, event_queues_bytes(&world.set));
    memset(world.queues, 0, MAP_PAGE_BYTES);
    return 0;
}

static int clean_up(void **state)
{
    (void)state;
    free(world.host);
    free(world.queues);
    arena_free(&world.arena);
    return 0;
}

static int run(const char *text)
{
    struct host_runner runner = {.maps = &world.set, .host = world.host, .queues = world.queues};
    struct probe probe = {.kind = PROBE_HOST};
    struct host_event event = {0};
    struct host_input input = {&event, &event.context, sizeof event.context};

    assert_int_equal(ebpf_assemble(&world.arena, "test", text, &probe.program, &world.error), 0);
    assert_int_equal(host_runner_load(&runner, &probe, 1, &world.arena, &world.error), 0);
    int status = host_runner_run(&runner, 0, &input, &world.error);

    assert_int_equal(runner.host_maps[RING].records_taken, 0);
    host_runner_close(&runner);
    return status;
}

#define RESERVE "ldmap %r1, 4\nmov %r2, 8\ncall 131\nmov %r6, %r0\n"
#define SUBMIT "mov %r1, %r6\ncall 132\n"
#define KEY "mov %r2, %r10\nadd %r2, -16\nmov %r3, %r2\nmov %r4, 0\n"

static void what_is_allowed_runs(void **state)
{
    uint64_t stored;

    (void)state;
    assert_int_equal(run("ldmapval %r2, 0, 0\nstdw [%r2+8], 77\nldmapval %r2, 1, 0\n"
                         "ldxdw %r0, [%r2]\nldxdw %r0, [%r1+72]\n" RESERVE "stdw [%r6], 1\n" SUBMIT
                         "ldmap %r1, 3\n" KEY "call 2\nexit\n"),
                     0);
    memcpy(&stored, world.host + world.maps[ARRAY].layout.offset + 8, sizeof stored);
    assert_int_equal(stored, 77);
}

static void what_is_not_is_stopped(void **state)
{
    static const char *const programs[] = {
        "ldmapval %r2, 0, 0\nstdw [%r2+12], 1\nexit\n", /* across two values */
        "ldmapval %r2, 0, 0\nstb [%r2+32], 1\nexit\n",
        "ldmapval %r2, 1, 0\nstb [%r2], 1\nexit\n",
        "ldmapval %r2, 2, 0\nldxb %r0, [%r2]\nexit\n",
        "ldmapval %r2, 5, 0\nstb [%r2], 1\nexit\n", /* the losses */
        "ldmap %r1, 64\nexit\n",
        "stb [%r1], 1\nexit\n",
        "ldxdw %r0, [%r1+84]\nexit\n",
        "stb [%r10], 1\nexit\n",
        "stb [%r10-513], 1\nexit\n",
        "ldmap %r1, 1\n" KEY "call 2\nexit\n",
        "ldmap %r1, 2\n" KEY "call 1\nexit\n",
        "ldmap %r1, 4\n" KEY "call 1\nexit\n",
        "ldmap %r1, 3\n" KEY "add %r3, 8\ncall 2\nexit\n",
        "ldmap %r1, 0\nmov %r2, 8\ncall 131\nexit\n",
        "ldmap %r1, 4\nmov %r2, 4096\ncall 131\nexit\n",
        RESERVE "stb [%r6+8], 1\nexit\n",
        RESERVE SUBMIT "stb [%r6], 1\nexit\n",
        RESERVE SUBMIT SUBMIT "exit\n",
        "mov %r1, %r10\nadd %r1, -8\nmov %r2, 9\nmov %r3, 0\ncall 112\nexit\n",
        "mov %r1, %r10\nadd %r1, -8\nmov %r2, 8\ncall 6\nexit\n", /* no ring for text */
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(programs); i++)
        if (run(programs[i]) != -EFAULT)
            fail_msg("not stopped:\n%s", programs[i]);
    assert_int_equal(run("call 509\nexit\n"), -ENOTSUP);
}

static void a_real_address_leads_nowhere(void **state)
{
    static uint64_t applications = 5;
    char text[200];

    (void)state;
    snprintf(text, sizeof text, "lddw %%r1, %p\nstdw [%%r1], 0\nexit\n", (void *)&applications);
    assert_int_equal(run(text), -EFAULT);
    snprintf(text, sizeof text, "lddw %%r1, %p\nmov %%r2, 8\ncall 16\nexit\n",
             (void *)&applications);
    assert_int_equal(run(text), -EFAULT);
    assert_int_equal(applications, 5);
}

static void a_scribbled_hash_map_gives_only_its_own_values(void **state)
{
    const struct map_layout *layout = &world.maps[HASH].layout;
    uint64_t seed = 1;

    (void)state;
    for (int round = 0; round < 100; round++) {
        uint32_t *index = (uint32_t *)(world.host + layout->index_offset);

        for (size_t i = 0; i < layout->index_bytes / sizeof *index; i++)
            index[i] = random_next(&seed) >> (32 + random_below(&seed, 32));
        assert_int_equal(run("ldmap %r1, 3\n" KEY "call 2\nldmap %r1, 3\n" KEY "call 1\n"
                             "jeq %r0, 0, +1\nstdw [%r0+8], 1\nldmap %r1, 3\n" KEY
                             "call 3\nexit\n"),
                         0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_allowed_runs),
        cmocka_unit_test(what_is_not_is_stopped),
        cmocka_unit_test(a_real_address_leads_nowhere),
        cmocka_unit_test(a_scribbled_hash_map_gives_only_its_own_values),
    };

    return cmocka_run_group_tests(tests, lay_out, clean_up);
}
