/* checker/launch_api.h against the toolkit's cuda.h. */
#include <cuda.h>

#include "checker/launch_api.h"
#include "support/test.h"

static void constants_are_the_toolkits(void **state)
{
    (void)state;
#define SAME(name, theirs, value) assert_int_equal(name, theirs);
    LAUNCH_CONSTANTS(SAME)
}

static void structures_are_the_toolkits(void **state)
{
    (void)state;
    assert_int_equal(sizeof(struct cu_launch_attribute), sizeof(CUlaunchAttribute));
    assert_int_equal(offsetof(struct cu_launch_attribute, event),
                     offsetof(CUlaunchAttribute, value.programmaticEvent.event));
    assert_int_equal(offsetof(struct cu_launch_attribute, event),
                     offsetof(CUlaunchAttribute, value.launchCompletionEvent.event));
    assert_int_equal(sizeof(struct cu_whole_launch_config), sizeof(CUlaunchConfig));
    assert_int_equal(offsetof(struct cu_whole_launch_config, attributes),
                     offsetof(CUlaunchConfig, attrs));
    assert_int_equal(offsetof(struct cu_whole_launch_config, attribute_count),
                     offsetof(CUlaunchConfig, numAttrs));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(constants_are_the_toolkits),
                                       cmocka_unit_test(structures_are_the_toolkits)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
