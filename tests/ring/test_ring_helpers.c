/* What the probes of ring_helpers.bpf.c send, on the reference, on the IR and as machine code. */
#include "support/test.h"

#include <stdio.h>

#include "ring/loaded.h"
#include "sass/emulated.h"

enum { LANES = 29, MAX_RECORDS = 2 * LANES, RECORD_BYTES = 1100 };

/* Each is "RING:BYTES". */
struct records {
    char items[MAX_RECORDS][RECORD_BYTES];
    size_t count;
};

static struct probe_set set;
static struct records expected, sent;
static char digits[1001];

#define EXPECT(...) snprintf(expected.items[expected.count++], RECORD_BYTES, __VA_ARGS__)

static void take(void *context, const struct map *ring, const void *data, uint32_t size)
{
    (void)context;
    assert_true(sent.count < MAX_RECORDS);
    assert_int_equal(strnlen(data, size), size);
    snprintf(sent.items[sent.count++], RECORD_BYTES, "%s:%.*s", ring->name, (int)size,
             (const char *)data);
}

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void assert_sends_on(struct exec_runner runner, const struct loaded_probe *probe)
{
    struct exec_job job = {&probe->probe, &probe->program, &set.maps,
                           .launch = {.grid = {1, 1, 1}, .block = {LANES, 1, 1}},
                           .events.take = take};
    uint8_t *values = malloc(set.maps.primary_bytes);
    struct error error;

    sent.count = 0;
    map_set_initialise(&set.maps, values);
    if (runner.run(runner.context, &job, values, &error))
        fail_msg("%s", error.text);
    free(values);
    qsort(sent.items, sent.count, RECORD_BYTES, compare);
    assert_int_equal(sent.count, expected.count);
    for (size_t i = 0; i < sent.count; i++)
        assert_string_equal(sent.items[i], expected.items[i]);
}

static void assert_sends(const char *name)
{
    struct executor *executor;

    qsort(expected.items, expected.count, RECORD_BYTES, compare);
    for (enum exec_backend backend = EXEC_INTERP; backend <= EXEC_IR; backend++) {
        assert_int_equal(executor_new(backend, &executor, NULL), 0);
        assert_sends_on(executor_runner(executor), loaded_probe(&set, name));
        executor_free(executor);
    }
    assert_sends_on(emulated_runner(&(struct emulated){.register_budget = 24}),
                    loaded_probe(&set, name));
    expected.count = 0;
}

static void records_of_any_size_come_from_maps(void **state)
{
    (void)state;
    for (int lane = 0; lane < LANES; lane++)
        EXPECT("left:%.*s", lane * 31, digits + 1);
    assert_sends("sizes_from_a_map");
    for (int lane = 0; lane < LANES; lane++) {
        EXPECT("perf:%.700s", digits + 3);
        EXPECT("perf:");
    }
    assert_sends("large_and_empty");
}

static void lanes_may_name_different_rings(void **state)
{
    (void)state;
    for (int lane = 0; lane < LANES; lane++)
        if (lane % 3)
            EXPECT(lane & 1 ? "right:%cr" : "left:%cl", 'A' + lane);
    assert_sends("either_ring");
}

static void a_query_counts_bytes_with_their_headers(void **state)
{
    (void)state;
    EXPECT("left:01234567");
    EXPECT("bpf_printk:24 65536 0 24 0");
    assert_sends("queries");
}

static void strings_come_from_the_stack_and_from_maps(void **state)
{
    static const char *const names[] = {"zero", "one", "two"};
    char local[] = "on the stack";
    (void)state;

    for (int lane = 0; lane < LANES; lane++) {
        local[0] = (char)('A' + lane);
        EXPECT("bpf_printk:%s|%s|%s|0123456789", local, names[lane % 3], local + (lane & 7));
    }
    assert_sends("strings");
    for (int lane = 0; lane < LANES; lane++)
        EXPECT("bpf_printk:%.256s", digits);
    assert_sends("long_string");
}

static void lanes_may_have_different_formats(void **state)
{
    (void)state;
    for (int lane = 0; lane < LANES; lane++)
        EXPECT(lane & 1 ? "bpf_printk:e %x text" : "bpf_printk:even %d", lane);
    assert_sends("merged_formats");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_of_any_size_come_from_maps),
        cmocka_unit_test(lanes_may_name_different_rings),
        cmocka_unit_test(a_query_counts_bytes_with_their_headers),
        cmocka_unit_test(strings_come_from_the_stack_and_from_maps),
        cmocka_unit_test(lanes_may_have_different_formats),
    };
    struct error error;

    for (size_t i = 0; i < sizeof digits - 1; i++)
        digits[i] = (char)('0' + i % 10);
    int failed = loaded_from_file(&set, BUILD_DIR "/gpu/ring_helpers.bpf.o", &error)
                     ? fprintf(stderr, "%s\n", error.text)
                     : cmocka_run_group_tests(tests, NULL, NULL);

    probe_set_free(&set);
    return failed;
}
