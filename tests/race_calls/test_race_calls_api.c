/* The checker's declarations for streams and copies against the toolkit's. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>

#include "checker/stream_api.h"
#include "support/test.h"

static void functions_and_constants_are_the_same(void **state)
{
    (void)state;
#define SAME_TYPE(field, symbol, parameters) \
    assert_true(                             \
        __builtin_types_compatible_p(__typeof__(stream_driver.field), __typeof__(&(symbol))));
    STREAM_FUNCTIONS(SAME_TYPE)
#define SAME_VALUE(name, theirs, value) assert_int_equal(name, theirs);
    STREAM_CONSTANTS(SAME_VALUE)
#define SAME_FORMAT(theirs, value, bytes) assert_int_equal(value, theirs);
    ARRAY_FORMATS(SAME_FORMAT)
#define SAME_ERROR(theirs, value) assert_int_equal(value, theirs);
    KERNEL_FAULTS(SAME_ERROR)
    assert_true(CUDA_LEGACY_STREAM == CU_STREAM_LEGACY);
    assert_true(CUDA_THREADS_STREAM == CU_STREAM_PER_THREAD);
}

#define assert_same_place(ours, field, theirs, their_field) \
    assert_int_equal(offsetof(struct ours, field), offsetof(theirs, their_field))
#define assert_same_size(ours, theirs) assert_int_equal(sizeof(struct ours), sizeof(theirs))

static void copies_have_the_same_layout(void **state)
{
    (void)state;
    assert_same_size(cu_array_shape, CUDA_ARRAY3D_DESCRIPTOR);
    assert_same_place(cu_array_shape, format, CUDA_ARRAY3D_DESCRIPTOR, Format);
    assert_same_place(cu_array_shape, channels, CUDA_ARRAY3D_DESCRIPTOR, NumChannels);
    assert_same_size(cu_copy_attributes, CUmemcpyAttributes);
    assert_same_place(cu_copy_attributes, source_order, CUmemcpyAttributes, srcAccessOrder);
    assert_same_place(cu_operand, address, CUmemcpy3DOperand, op.ptr.ptr);
    assert_same_place(cu_operand, array, CUmemcpy3DOperand, op.array.array);
    assert_same_place(cu_operand, row_length, CUmemcpy3DOperand, op.ptr.rowLength);
    assert_same_place(cu_operand, layer_height, CUmemcpy3DOperand, op.ptr.layerHeight);
    assert_same_size(cu_batched_layers, CUDA_MEMCPY3D_BATCH_OP);
    assert_same_place(cu_batched_layers, to, CUDA_MEMCPY3D_BATCH_OP, dst);
    assert_same_place(cu_batched_layers, depth, CUDA_MEMCPY3D_BATCH_OP, extent.depth);
    assert_same_place(cu_batched_layers, source_order, CUDA_MEMCPY3D_BATCH_OP, srcAccessOrder);
    assert_same_place(cu_layers, from.context, CUDA_MEMCPY3D_PEER, srcContext);
    assert_same_place(cu_layers, to.context, CUDA_MEMCPY3D_PEER, dstContext);
}

static void signals_have_the_same_layout(void **state)
{
    (void)state;
    assert_same_size(cu_value_operation, CUstreamBatchMemOpParams);
    assert_same_place(cu_value_operation, address, CUstreamBatchMemOpParams, waitValue.address);
    assert_same_place(cu_value_operation, value, CUstreamBatchMemOpParams, writeValue.value64);
    assert_same_place(cu_value_operation, flags, CUstreamBatchMemOpParams, waitValue.flags);
    assert_same_size(cu_semaphore_use, CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS);
    assert_same_size(cu_semaphore_use, CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS);
    assert_same_place(cu_semaphore_use, value, CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS,
                      params.fence.value);
    assert_same_place(cu_semaphore_use, value, CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS,
                      params.fence.value);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_and_constants_are_the_same),
        cmocka_unit_test(copies_have_the_same_layout),
        cmocka_unit_test(signals_have_the_same_layout),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
