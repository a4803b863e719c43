/* Programs that are built on libwarpbee, run on the stand-ins. */
#include "agent/traced.h"

#define ARRAY_PERF "'" BUILD_DIR "/bin/gpu_array_map_host_perf' --iters 40 --max-entries 9 "
#define THREAD_PERF \
    "'" BUILD_DIR "/bin/gpu_per_thread_array_map_host_perf' --iters 40 --max-entries 9 "
#define WITH_GDRCOPY(kind) "LD_LIBRARY_PATH='" STANDIN_DIR "/gdrapi-" kind "':$LD_LIBRARY_PATH "
#define CLIENT "'" BUILD_DIR "/test-bin/api_client'"
#define TRACED_CLIENT                                               \
    "BPFTIME_MAP_GPU_THREAD_COUNT=64 '" WARPBEE "' run '" BUILD_DIR \
    "/gpu/api_client.bpf.o' --leave threads --json $REPORT -- " CLIENT " launch "

static const struct outcome *expect(const char *line, int status, const char *text)
{
    const struct outcome *outcome = run_line("%s", line);

    assert_contains(outcome->output, text);
    assert_int_equal(outcome->status, status);
    return outcome;
}

static void expect_figures(const char *line, bool by_gdrcopy, const char *text)
{
    const char *output = expect(line, 0, text)->output;

    assert_int_equal(count_of(output, " ns/op "), 7);
    assert_int_equal(count_of(output, "path: gdrcopy"), by_gdrcopy);
}

TEST(the_timing_programs_say_which_path_served)
{
    expect_figures(WITH_GDRCOPY("whole") ARRAY_PERF "--value-size 13", true, "each 13 bytes");
    expect_figures(WITH_GDRCOPY("whole") ARRAY_PERF "--gdrcopy 0", false, "GDRCopy: off");
    expect_figures(WITH_GDRCOPY("whole") THREAD_PERF "--thread-count 512", true, "512 threads");
    expect_figures(WITH_GDRCOPY("whole") THREAD_PERF "--thread-count 513", false,
                   "more than 4096 bytes");
    expect_figures(WITH_GDRCOPY("whole") THREAD_PERF
                   "--thread-count 513 --gdrcopy-max-per-key-bytes=0",
                   true, "GDRCopy: serves");
    expect_figures(WITH_GDRCOPY("incomplete") ARRAY_PERF "--gdrcopy 1", false, "lacks some");
    expect_figures("STANDIN_GDRCOPY_FAULT=open " WITH_GDRCOPY("whole") ARRAY_PERF "--iters 1",
                   false, "cannot reach its driver");
}

TEST(the_timing_programs_refuse_what_they_cannot_do)
{
    expect(THREAD_PERF "--help", 0, "--thread-count");
    expect(ARRAY_PERF "--thread-count 3", 2, "unknown option '--thread-count'");
    expect(ARRAY_PERF "--iters 0", 2, "--iters takes a number from 1");
    expect(ARRAY_PERF "--value-size -8", 2, "not '-8'");
    expect(ARRAY_PERF "--max-entries 4294967296", 2, "to 4294967295");
    expect(ARRAY_PERF "--gdrcopy 2", 2, "from 0 to 1");
    expect(ARRAY_PERF "--gdrcopy", 2, "--gdrcopy needs a number");
    expect(ARRAY_PERF "more", 2, "unexpected argument 'more'");
    expect(THREAD_PERF "--thread-count 4000000000 --value-size 4000000000", 1, "past the limit");
    expect("STANDIN_MEMORY=1000 " ARRAY_PERF, 1, "the GPU has 1000 of 1000 free");
    expect("STANDIN_GPUS= " ARRAY_PERF, 1, "needs a GPU");
}

TEST(another_process_uses_a_trace)
{
    const struct outcome *outcome =
        expect(WITH_GDRCOPY("whole") TRACED_CLIENT "\"" CLIENT " visit\"", 0, "path: gdrcopy");

    assert_contains(outcome->report, "{\"key\": 0, \"value\": 7100}");
    assert_contains(outcome->report, "{\"key\": 0, \"value\": 50}");
    assert_contains(outcome->report, "{\"key\": 1, \"value\": 100}");
    assert_contains(outcome->report, "{\"key\": 9, \"value\": 99}");
}

TEST(a_reader_sees_the_trace_end)
{
    expect("'" WARPBEE "' run count kernelcount '" BUILD_DIR "/gpu/api_client.bpf.o' -- " CLIENT
           " outlive | cat",
           0, "outlived");
}

TEST(the_example_prints_a_map)
{
    expect(TRACED_CLIENT "\"'" BUILD_DIR "/examples/print_map' total \\$PPID\"", 0,
           "00000000: 6400000000000000\n01000000: 0000000000000000\n");
}

TEST(the_library_exports_only_its_interface)
{
    const struct outcome *outcome =
        run_line("nm -D --defined-only '" BUILD_DIR "/lib/libwarpbee.so' | grep -v ' A '");

    assert_contains(outcome->output, " wbee_map_lookup@@WARPBEE_0.1\n");
    assert_int_equal(count_of(outcome->output, "\n"), count_of(outcome->output, " T wbee_"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_timing_programs_say_which_path_served),
        cmocka_unit_test(the_timing_programs_refuse_what_they_cannot_do),
        cmocka_unit_test(another_process_uses_a_trace),
        cmocka_unit_test(a_reader_sees_the_trace_end),
        cmocka_unit_test(the_example_prints_a_map),
        cmocka_unit_test(the_library_exports_only_its_interface),
    };

    return cmocka_run_group_tests(tests, NULL, outcome_free);
}
