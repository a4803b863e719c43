/* Our declarations for graphs against the toolkit's. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>

#include "checker/graph_api.h"
#include "support/test.h"

static void constants_have_the_same_values(void **state)
{
    (void)state;
#define SAME_VALUE(name, theirs, value) assert_int_equal(name, theirs);
    GRAPH_CONSTANTS(SAME_VALUE)
}

static void functions_have_the_same_types(void **state)
{
    (void)state;
#define SAME_TYPE(field, symbol, parameters) \
    assert_true(                             \
        __builtin_types_compatible_p(__typeof__(graph_driver.field), __typeof__(&(symbol))));
    GRAPH_FUNCTIONS(SAME_TYPE)
}

#define assert_same_place(ours, field, theirs, their_field) \
    assert_int_equal(offsetof(struct ours, field), offsetof(theirs, their_field))
#define assert_same_size(ours, theirs) assert_int_equal(sizeof(struct ours), sizeof(theirs))

static void structures_have_the_same_layout(void **state)
{
    (void)state;
    assert_same_size(node_edge, CUgraphEdgeData);
    assert_same_place(node_edge, from_port, CUgraphEdgeData, from_port);
    assert_same_size(node_attribute, CUlaunchAttribute);
    assert_same_place(node_attribute, value.window.size, CUlaunchAttribute,
                      value.accessPolicyWindow.num_bytes);
    assert_same_place(node_attribute, value.bytes[1], CUlaunchAttribute,
                      value.memSyncDomainMap.remote);
    assert_same_size(cu_kernel_node, CUDA_KERNEL_NODE_PARAMS_v2);
    assert_int_equal(offsetof(struct cu_kernel_node, kernel), sizeof(CUDA_KERNEL_NODE_PARAMS_v1));
    assert_same_size(cu_layers, CUDA_MEMCPY3D);
    assert_same_size(node_memset, CUDA_MEMSET_NODE_PARAMS);
    assert_same_place(node_memset, element_bytes, CUDA_MEMSET_NODE_PARAMS, elementSize);
    assert_same_place(node_memset, height, CUDA_MEMSET_NODE_PARAMS, height);
    assert_same_size(node_host, CUDA_HOST_NODE_PARAMS);
    assert_same_size(node_allocation, CUDA_MEM_ALLOC_NODE_PARAMS);
    assert_same_place(node_allocation, size, CUDA_MEM_ALLOC_NODE_PARAMS, bytesize);
    assert_same_place(node_allocation, start, CUDA_MEM_ALLOC_NODE_PARAMS, dptr);
    assert_same_place(any_node, kernel.context, CUgraphNodeParams, kernel.ctx);
    assert_same_place(any_node, copy.layers, CUgraphNodeParams, memcpy.copyParams);
    assert_same_place(any_node, memset.height, CUgraphNodeParams, memset.height);
    assert_same_place(any_node, host.data, CUgraphNodeParams, host.userData);
    assert_same_place(any_node, child, CUgraphNodeParams, graph.graph);
    assert_same_place(any_node, event, CUgraphNodeParams, eventWait.event);
    assert_same_place(any_node, event, CUgraphNodeParams, eventRecord.event);
    assert_int_equal(offsetof(CUDA_GRAPH_INSTANTIATE_PARAMS, flags), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_have_the_same_values),
        cmocka_unit_test(functions_have_the_same_types),
        cmocka_unit_test(structures_have_the_same_layout),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
