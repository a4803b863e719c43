/* Probes through PTX: by choice, on other GPUs, and among different ones. */
#include "agent/traced.h"

#define THROUGH_PTX "\"backend\": \"ptx\""

static const struct outcome *trace_with(const char *backend, const char *gpus, const char *command)
{
    return run_line("STANDIN_GPUS=%s '" WARPBEE "' run count --backend %s --json $REPORT -- %s",
                    gpus, backend, command);
}

static void assert_probed(const struct outcome *outcome, unsigned launches, const char *backend)
{
    assert_counted(outcome, launches, true);
    assert_int_not_equal(count_of(outcome->report, backend), 0);
    assert_int_equal(count_of(outcome->report, backend),
                     count_of(outcome->report, "\"probed\": true"));
}

static void assert_refused(const struct outcome *outcome, const char *reason)
{
    assert_counted(outcome, 0, true);
    assert_contains(outcome->report, reason);
}

TEST(every_call_takes_ptx_with_the_applications_options)
{
    const struct outcome *outcome = trace_with("ptx", "90", "loads every-load kernels.ptx");

    assert_probed(outcome, 6, THROUGH_PTX);
    assert_contains(outcome->output, "3 through PTX");
    assert_int_equal(count_of(outcome->journal, "register limit"), 2);
}

TEST(ptx_is_found_beside_a_cubin_within_one_and_in_a_part)
{
    assert_probed(trace_with("ptx", "90", "loads wrapped both.fatbin"), 1, THROUGH_PTX);
    assert_probed(trace_with("ptx", "90", "loads library-first carrying.cubin open"), 1,
                  THROUGH_PTX);
    assert_probed(trace_with("ptx", "90", "loads wrapped sm80.fatbin ptx.fatbin"), 1, THROUGH_PTX);
}

TEST(the_applications_own_link_is_repeated)
{
    const struct outcome *outcome = trace_with("ptx", "90", "loads linked kernels.ptx");

    assert_probed(outcome, 1, THROUGH_PTX);
    assert_int_equal(count_of(outcome->journal, "register limit"), 2);
}

TEST(only_the_ptx_that_a_cubin_was_made_from_stands_in_for_it)
{
    assert_refused(trace_with("ptx", "90", "loads library-first sm90.cubin"), "without the PTX");
    assert_refused(trace_with("ptx", "90", "loads wrapped mismatched.fatbin"), "without the PTX");
}

TEST(attributes_are_those_of_the_original)
{
    assert_probed(trace_with("ptx", "90", "loads attributes both.fatbin"), 1, THROUGH_PTX);
}

TEST(other_gpus_get_ptx_by_default)
{
    assert_probed(trace("STANDIN_GPUS=80", "loads wrapped both.fatbin"), 1, THROUGH_PTX);
    assert_probed(trace("STANDIN_GPUS=120", "loads wrapped ptx.fatbin"), 1, THROUGH_PTX);
    assert_refused(trace_with("sass", "80", "loads wrapped ptx.fatbin"), "serves sm_90 only");
}

TEST(different_gpus_share_one_probed_ptx)
{
    assert_probed(trace("STANDIN_GPUS=90,80", "loads two-gpus both.fatbin"), 2, THROUGH_PTX);
    assert_probed(trace("STANDIN_GPUS=86,90", "loads two-gpus kernels.ptx"), 2, THROUGH_PTX);
}

TEST(a_gpu_that_cannot_share_it_keeps_its_own_code)
{
    const struct outcome *outcome = trace("STANDIN_GPUS=90,80", "loads two-gpus mismatched.fatbin");

    assert_probed(outcome, 1, "\"backend\": \"sass\"");
    assert_contains(outcome->report, "probed for another of them");
    assert_int_equal(count_of(outcome->journal, "run add_one"), 2);

    outcome = trace_with("sass", "90,80", "loads two-gpus kernels.ptx");
    assert_probed(outcome, 1, "\"backend\": \"sass\"");
    assert_int_equal(count_of(outcome->journal, "run add_one"), 2);
}

TEST(a_failed_compile_falls_back_to_the_original)
{
    assert_refused(trace("STANDIN_GPUS=80 STANDIN_FAULT=refuse-ptx", "loads wrapped ptx.fatbin"),
                   "with probes in its PTX: cannot compile");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_call_takes_ptx_with_the_applications_options),
        cmocka_unit_test(ptx_is_found_beside_a_cubin_within_one_and_in_a_part),
        cmocka_unit_test(the_applications_own_link_is_repeated),
        cmocka_unit_test(only_the_ptx_that_a_cubin_was_made_from_stands_in_for_it),
        cmocka_unit_test(attributes_are_those_of_the_original),
        cmocka_unit_test(other_gpus_get_ptx_by_default),
        cmocka_unit_test(different_gpus_share_one_probed_ptx),
        cmocka_unit_test(a_gpu_that_cannot_share_it_keeps_its_own_code),
        cmocka_unit_test(a_failed_compile_falls_back_to_the_original),
    };

    return cmocka_run_group_tests(tests, NULL, outcome_free);
}
