/* Our declarations against the toolkit's. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>

#include "driver/driver.h"
#include "support/test.h"

static void functions_have_the_same_types(void **state)
{
    struct driver driver;

    (void)state;
#define SAME_TYPE(field, symbol, parameters) \
    assert_true(__builtin_types_compatible_p(__typeof__(driver.field), __typeof__(&(symbol))));
    DRIVER_FUNCTIONS(SAME_TYPE)
    DRIVER_OPTIONAL_FUNCTIONS(SAME_TYPE)
}

static void constants_have_the_same_values(void **state)
{
    (void)state;
#define SAME_VALUE(name, theirs, value) assert_int_equal(name, theirs);
    DRIVER_CONSTANTS(SAME_VALUE)
    assert_true(cu_stream_is_default(NULL) && cu_stream_is_default(CU_STREAM_LEGACY) &&
                cu_stream_is_default(CU_STREAM_PER_THREAD));
    assert_int_equal(DEVICE_UUID_BYTES, sizeof(CUuuid));
}

#define assert_same_place(ours, field, theirs, their_field) \
    assert_int_equal(offsetof(struct ours, field), offsetof(theirs, their_field))

static void structures_have_the_same_layout(void **state)
{
    (void)state;
    assert_same_place(cu_launch_config, stream, CUlaunchConfig, hStream);
    assert_same_place(cu_device_launch, function, CUDA_LAUNCH_PARAMS, function);
    assert_same_place(cu_device_launch, stream, CUDA_LAUNCH_PARAMS, hStream);
    assert_int_equal(sizeof(struct cu_device_launch), sizeof(CUDA_LAUNCH_PARAMS));
    assert_same_place(cu_kernel_node, function, CUDA_KERNEL_NODE_PARAMS_v1, func);
    assert_same_place(cu_kernel_node, kernel, CUDA_KERNEL_NODE_PARAMS_v2, kern);
    assert_same_place(cu_kernel_node, context, CUDA_KERNEL_NODE_PARAMS_v2, ctx);
    assert_same_place(cu_rows, from.memory_type, CUDA_MEMCPY2D, srcMemoryType);
    assert_same_place(cu_rows, from.device, CUDA_MEMCPY2D, srcDevice);
    assert_same_place(cu_rows, from.pitch, CUDA_MEMCPY2D, srcPitch);
    assert_same_place(cu_rows, to.memory_type, CUDA_MEMCPY2D, dstMemoryType);
    assert_same_place(cu_rows, to.host, CUDA_MEMCPY2D, dstHost);
    assert_same_place(cu_rows, to.pitch, CUDA_MEMCPY2D, dstPitch);
    assert_same_place(cu_rows, row_bytes, CUDA_MEMCPY2D, WidthInBytes);
    assert_same_place(cu_rows, row_count, CUDA_MEMCPY2D, Height);
    assert_int_equal(sizeof(struct cu_rows), sizeof(CUDA_MEMCPY2D));
    assert_same_place(cu_layers, from.device, CUDA_MEMCPY3D, srcDevice);
    assert_same_place(cu_layers, to.height, CUDA_MEMCPY3D, dstHeight);
    assert_same_place(cu_layers, layer_count, CUDA_MEMCPY3D, Depth);
    assert_int_equal(sizeof(struct cu_layers), sizeof(CUDA_MEMCPY3D_PEER));
    assert_same_place(cu_graph_node, type, CUgraphNodeParams, type);
    assert_same_place(cu_graph_node, kernel.function, CUgraphNodeParams, kernel.func);
    assert_same_place(cu_graph_node, kernel.kernel, CUgraphNodeParams, kernel.kern);
    assert_same_place(cu_graph_node, kernel.context, CUgraphNodeParams, kernel.ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_have_the_same_types),
        cmocka_unit_test(constants_have_the_same_values),
        cmocka_unit_test(structures_have_the_same_layout),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
