/* Our declarations against cuda.h and verbs.h. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#include <infiniband/verbs.h>

#include "buffer/nvidia.h"
#include "buffer/verbs.h"
#include "support/test.h"

#define assert_same_type(ours, theirs) \
    assert_true(__builtin_types_compatible_p(__typeof__(ours), __typeof__(&(theirs))))

static void the_drivers_are_the_same(void **state)
{
    CUresult (*ipc_get)(CUipcMemHandle *, cu_address);
    CUresult (*ipc_open)(cu_address *, CUipcMemHandle, unsigned);

    (void)state;
#define SAME_TYPE(field, symbol, parameters) assert_same_type(nvidia.field, symbol);
    NVIDIA_FUNCTIONS(SAME_TYPE)
#define SAME_VALUE(name, theirs, value) assert_int_equal(name, theirs);
    NVIDIA_CONSTANTS(SAME_VALUE)
    assert_same_type(ipc_get, cuIpcGetMemHandle);
    assert_same_type(ipc_open, cuIpcOpenMemHandle_v2);
    assert_int_equal(sizeof(struct cu_ipc_handle), sizeof(CUipcMemHandle));
    assert_int_equal(_Alignof(struct cu_ipc_handle), _Alignof(CUipcMemHandle));
    assert_int_equal(GPU_UUID_BYTES, sizeof(CUuuid));
}

static void the_verbs_are_the_same(void **state)
{
    struct verbs verbs;

    (void)state;
    assert_same_type(verbs.register_memory, ibv_reg_mr);
    assert_same_type(verbs.register_dmabuf, ibv_reg_dmabuf_mr);
    assert_same_type(verbs.deregister, ibv_dereg_mr);
    assert_int_equal(sizeof(struct verbs_region), sizeof(struct ibv_mr));
    assert_int_equal(offsetof(struct verbs_region, local_key), offsetof(struct ibv_mr, lkey));
    assert_int_equal(offsetof(struct verbs_region, remote_key), offsetof(struct ibv_mr, rkey));
    assert_int_equal(WBEE_ACCESS_LOCAL_WRITE, IBV_ACCESS_LOCAL_WRITE);
    assert_int_equal(WBEE_ACCESS_REMOTE_WRITE, IBV_ACCESS_REMOTE_WRITE);
    assert_int_equal(WBEE_ACCESS_REMOTE_READ, IBV_ACCESS_REMOTE_READ);
    assert_int_equal(WBEE_ACCESS_REMOTE_ATOMIC, IBV_ACCESS_REMOTE_ATOMIC);
    assert_int_equal(WBEE_ACCESS_RELAXED_ORDERING, IBV_ACCESS_RELAXED_ORDERING);
}

/* verbs.h comes with the real library, which loads without an adapter. */
static void the_real_library_has_the_functions(void **state)
{
    const struct verbs *verbs;

    (void)state;
    assert_int_equal(verbs_load(&verbs, NULL), 0);
    assert_non_null(verbs->register_dmabuf);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_drivers_are_the_same),
        cmocka_unit_test(the_verbs_are_the_same),
        cmocka_unit_test(the_real_library_has_the_functions),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
