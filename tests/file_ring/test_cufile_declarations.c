/* Our declarations of cuFile, against its header. */
#include <stdio.h>

#include "file_ring/cufile_api.h"
#include "support/test.h"

#if __has_include(<cufile.h>) && __has_include(<cuda.h>)
#include <cufile.h>

#define assert_same_field(ours, field, theirs, their_field)                                \
    do {                                                                                   \
        assert_int_equal(offsetof(struct ours, field), offsetof(theirs, their_field));     \
        assert_int_equal(sizeof((struct ours){0}.field), sizeof((theirs){0}.their_field)); \
    } while (0)

static void they_match(void **state)
{
    (void)state;
    assert_int_equal(CUFILE_DESCRIPTOR, CU_FILE_HANDLE_TYPE_OPAQUE_FD);
    assert_int_equal(CUFILE_PEER_TO_PEER_BIT, CU_FILE_NVME_P2P_SUPPORTED);
    assert_int_equal(sizeof(struct cufile_status), sizeof(CUfileError_t));
    assert_same_field(cufile_status, error, CUfileError_t, err);
    assert_int_equal(sizeof(struct cufile_description), sizeof(CUfileDescr_t));
    assert_same_field(cufile_description, handle.descriptor, CUfileDescr_t, handle.fd);
    assert_true(sizeof(struct cufile_properties) >= sizeof(CUfileDrvProps_t));
    assert_same_field(cufile_properties, module_major, CUfileDrvProps_t, nvfs.major_version);
    assert_same_field(cufile_properties, native_storage, CUfileDrvProps_t, nvfs.dstatusflags);

    struct cufile_api api;
    assert_true(__builtin_types_compatible_p(__typeof__(*api.read), __typeof__(cuFileRead)));
    assert_true(__builtin_types_compatible_p(__typeof__(*api.write), __typeof__(cuFileWrite)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(they_match)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void)
{
    puts("skipped: the toolkit has no cufile.h; set CUFILE_INCLUDE_DIR");
    return TEST_SKIPPED;
}
#endif
