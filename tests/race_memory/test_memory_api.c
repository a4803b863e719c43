/* Our declarations against the toolkit's. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>

#include "checker/memory_api.h"
#include "support/test.h"

static void declarations_are_the_same(void **state)
{
    (void)state;
#define SAME_VALUE(name, theirs, value) assert_int_equal(name, theirs);
    MEMORY_CONSTANTS(SAME_VALUE)
/* NOLINTBEGIN(bugprone-macro-parentheses): a declarator. */
#define SAME_TYPE(field, symbol, parameters) \
    assert_true(__builtin_types_compatible_p(cu_result(*) parameters, __typeof__(&(symbol))));
    /* NOLINTEND(bugprone-macro-parentheses) */
    MEMORY_FUNCTIONS(SAME_TYPE)
    assert_int_equal(sizeof(struct cu_location), sizeof(CUmemLocation));
    assert_int_equal(offsetof(struct cu_location, id), offsetof(CUmemLocation, id));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(declarations_are_the_same)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
