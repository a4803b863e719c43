/* Every way in which code is loaded and launched, and what happens when it cannot be probed. */
#include <stdio.h>

#include "agent/traced.h"

static const struct outcome *load_every_way(const char *settings, const char *image)
{
    char command[100];

    snprintf(command, sizeof command, "loads every-load %s", image);
    return trace(settings, command);
}

TEST(every_kind_of_image_is_probed_through_every_call)
{
    static const char *const images[] = {"sm90.cubin",  "both.fatbin",       "lz4.fatbin",
                                         "kernels.ptx", "relocatable.cubin", "ptx.fatbin"};

    for (size_t i = 0; i < sizeof images / sizeof *images; i++) {
        const struct outcome *outcome = load_every_way("", images[i]);

        assert_counted(outcome, 6, true);
        assert_int_equal(count_of(outcome->report, "\"probed\": true"), 3);
        assert_int_equal(count_of(outcome->journal, "table passed on"), 1);
        assert_int_equal(count_of(outcome->journal, "open context"), 1);
    }
}

TEST(ptx_is_compiled_with_the_applications_options)
{
    assert_int_equal(count_of(load_every_way("", "kernels.ptx")->journal, "register limit"), 1);
}

TEST(forced_ptx_is_compiled_though_there_is_a_cubin)
{
    const struct outcome *outcome = load_every_way("CUDA_FORCE_PTX_JIT=1", "both.fatbin");

    assert_counted(outcome, 6, true);
    assert_int_equal(count_of(outcome->journal, "link "), 1 + 6);
}

TEST(ptx_that_no_probe_wants_is_not_compiled)
{
    const struct outcome *outcome =
        run_line("'" WARPBEE "' run count -k other --json $REPORT -- loads every-load kernels.ptx");

    assert_counted(outcome, 0, true);
    assert_int_equal(count_of(outcome->journal, "link "), 0);
    assert_int_equal(count_of(outcome->report, "\"matched\": false"), 3);
}

TEST(kernels_get_dense_ids_in_launch_order)
{
    const struct outcome *outcome = run_line(
        "'" WARPBEE "' run kernelcount -k '*t*' --json $REPORT -- loads every-load sm90.cubin");

    assert_contains(outcome->report, "\"add_two\", \"id\": 1,");
    assert_contains(outcome->report, "\"add_three\", \"id\": 2,");
    assert_contains(outcome->report, "\"add_one\", \"id\": 0,");
    assert_int_equal(count_of(outcome->report, "{\"entered\": 100, \"left\": 100}"), 2);
}

TEST(wrappers_are_followed_and_their_parts_linked)
{
    assert_counted(trace("", "loads wrapped both.fatbin"), 1, true);
    assert_counted(trace("", "loads wrapped sm80.fatbin ptx.fatbin"), 1, true);
}

TEST(a_library_needs_no_current_context)
{
    assert_counted(trace("", "loads library-first both.fatbin"), 1, true);
    assert_counted(trace("", "loads library-first ptx.fatbin open"), 1, true);

    const struct outcome *outcome = trace("", "loads library-first ptx.fatbin");
    assert_counted(outcome, 0, true);
    assert_contains(outcome->report, "loaded before there was a context");
    assert_int_equal(count_of(outcome->journal, "open context"), 1);
}

TEST(bad_calls_get_the_drivers_own_errors)
{
    assert_counted(trace("", "loads bad-images sm90.cubin"), 0, true);
}

TEST(a_module_that_got_past_the_hooks_is_listed)
{
    const struct outcome *outcome = trace("", "loads unseen sm90.cubin");

    assert_counted(outcome, 0, true);
    assert_contains(outcome->report, "did not see its module load");
}

TEST(reused_handles_are_bound_again)
{
    assert_counted(trace("", "loads reload sm90.cubin"), 6, true);
}

TEST(attributes_are_those_of_the_original)
{
    assert_counted(trace("", "loads attributes sm90.cubin"), 1, true);
}

TEST(every_launch_call_and_graph_node_binds)
{
    assert_counted(trace("", "loads every-launch sm90.cubin"), 10, true);
    assert_counted(trace("", "loads every-node sm90.cubin"), 20, true);
}

TEST(a_capture_survives_the_first_launch)
{
    assert_counted(trace("", "loads capture sm90.cubin"), 3, true);
}

TEST(two_gpus_are_summed_and_each_is_tested)
{
    const struct outcome *outcome = trace("STANDIN_GPUS=90,90", "loads two-gpus sm90.cubin");

    assert_counted(outcome, 2, true);
    assert_int_equal(count_of(outcome->journal, "link "), 2);
}

static void assert_runs_unprobed(const char *settings, const char *reason)
{
    const struct outcome *outcome = load_every_way(settings, "both.fatbin");

    assert_counted(outcome, 0, true);
    assert_contains(outcome->report, reason);
    assert_int_equal(count_of(outcome->report, "\"probed\": true"), 0);
}

TEST(refused_code_falls_back_to_the_original)
{
    assert_runs_unprobed("STANDIN_FAULT=refuse",
                         "refused the probed code: CUDA_ERROR_INVALID_IMAGE");
}

TEST(no_room_for_maps_is_a_reason)
{
    assert_runs_unprobed("STANDIN_FAULT=no-memory", "the maps cannot be allocated");
}

TEST(a_failed_canary_stops_all_probing_once_for_all_processes)
{
    assert_runs_unprobed("STANDIN_FAULT=ignore-slots",
                         "self-test failed: the test probes counted 0");

    const struct outcome *outcome =
        trace("STANDIN_FAULT=ignore-slots",
              "sh -c 'loads library-first sm90.cubin && loads library-first sm90.cubin'");
    assert_counted(outcome, 0, true);
    assert_contains(outcome->report, "self-test failed");
    assert_int_equal(count_of(outcome->journal, "link "), 1);
}

TEST(a_driver_without_the_newest_calls_will_do)
{
    assert_counted(load_every_way("LD_LIBRARY_PATH='" STANDIN_DIR "/old'", "both.fatbin"), 6, true);
    assert_counted(trace("LD_LIBRARY_PATH='" STANDIN_DIR "/old'", "lives end _exit"), 1, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_image_is_probed_through_every_call),
        cmocka_unit_test(ptx_is_compiled_with_the_applications_options),
        cmocka_unit_test(forced_ptx_is_compiled_though_there_is_a_cubin),
        cmocka_unit_test(ptx_that_no_probe_wants_is_not_compiled),
        cmocka_unit_test(kernels_get_dense_ids_in_launch_order),
        cmocka_unit_test(wrappers_are_followed_and_their_parts_linked),
        cmocka_unit_test(a_library_needs_no_current_context),
        cmocka_unit_test(bad_calls_get_the_drivers_own_errors),
        cmocka_unit_test(a_module_that_got_past_the_hooks_is_listed),
        cmocka_unit_test(reused_handles_are_bound_again),
        cmocka_unit_test(attributes_are_those_of_the_original),
        cmocka_unit_test(every_launch_call_and_graph_node_binds),
        cmocka_unit_test(a_capture_survives_the_first_launch),
        cmocka_unit_test(two_gpus_are_summed_and_each_is_tested),
        cmocka_unit_test(refused_code_falls_back_to_the_original),
        cmocka_unit_test(no_room_for_maps_is_a_reason),
        cmocka_unit_test(a_failed_canary_stops_all_probing_once_for_all_processes),
        cmocka_unit_test(a_driver_without_the_newest_calls_will_do),
    };

    return cmocka_run_group_tests(tests, NULL, outcome_free);
}
