/* The driver's interface for graphs, as far as the checker uses it. tests/race_graphs holds it
 * against cuda.h. */
#pragma once

#include "checker/checker.h"

typedef struct CUgraphNode_st *cu_node;

/* X(our name, cuda.h's name, value) */
#define GRAPH_CONSTANTS(X)                                                              \
    X(NODE_KERNEL, CU_GRAPH_NODE_TYPE_KERNEL, 0)                                        \
    X(NODE_COPY, CU_GRAPH_NODE_TYPE_MEMCPY, 1)                                          \
    X(NODE_MEMSET, CU_GRAPH_NODE_TYPE_MEMSET, 2)                                        \
    X(NODE_HOST, CU_GRAPH_NODE_TYPE_HOST, 3)                                            \
    X(NODE_CHILD, CU_GRAPH_NODE_TYPE_GRAPH, 4)                                          \
    X(NODE_EMPTY, CU_GRAPH_NODE_TYPE_EMPTY, 5)                                          \
    X(NODE_WAIT, CU_GRAPH_NODE_TYPE_WAIT_EVENT, 6)                                      \
    X(NODE_RECORD, CU_GRAPH_NODE_TYPE_EVENT_RECORD, 7)                                  \
    X(NODE_ALLOCATE, CU_GRAPH_NODE_TYPE_MEM_ALLOC, 10)                                  \
    X(NODE_FREE, CU_GRAPH_NODE_TYPE_MEM_FREE, 11)                                       \
    X(NODE_CONDITIONAL, CU_GRAPH_NODE_TYPE_CONDITIONAL, 13)                             \
    X(NODE_PORT_LAUNCH_ORDER, CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER, 2)                \
    X(NODE_ACCESS_WINDOW, CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, 1)                  \
    X(NODE_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 2)                             \
    X(NODE_CLUSTER, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 4)                           \
    X(NODE_CLUSTER_POLICY, CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, 5) \
    X(NODE_PRIORITY, CU_LAUNCH_ATTRIBUTE_PRIORITY, 8)                                   \
    X(NODE_DOMAIN_MAP, CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP, 9)                      \
    X(NODE_DOMAIN, CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, 10)                             \
    X(NODE_PREFERRED_CLUSTER, CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION, 11)      \
    X(NODE_DEVICE_UPDATABLE, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, 13)      \
    X(NODE_CARVEOUT, CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 14)          \
    X(NODE_NVLINK_SCHEDULING, CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING, 16)   \
    X(NODE_SHARED_LIMIT, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)            \
    X(GRAPH_NODE_PRIORITIES, CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY, 8)          \
    X(GRAPH_CAPTURE_ACTIVE, CU_STREAM_CAPTURE_STATUS_ACTIVE, 1)

#define GRAPH_CONSTANT(name, theirs, value) name = (value),
enum { GRAPH_CONSTANTS(GRAPH_CONSTANT) };
#undef GRAPH_CONSTANT

struct node_edge {
    uint8_t from_port, to_port, type, reserved[5];
};

/* A struct cu_launch_attribute, with the values that nodes have. */
struct node_attribute {
    unsigned id, padding;
    union {
        uint8_t bytes[64];
        int number;
        unsigned dimensions[3];
        struct {
            void *start;
            size_t size;
        } window;
    } value;
};

struct node_memset {
    cu_address start;
    size_t pitch;
    unsigned value, element_bytes;
    size_t width, height;
};

struct node_host {
    void (*function)(void *);
    void *data;
};

struct node_allocation {
    uint8_t pool[88];
    const void *access;
    size_t access_count, size;
    cu_address start;
};

/* What cuGraphAddNode takes. */
struct any_node {
    unsigned type;
    int reserved[3];
    union {
        struct cu_kernel_node kernel;
        struct {
            int flags, reserved;
            cu_context context;
            struct cu_layers layers;
        } copy;
        struct node_memset memset;
        struct node_host host;
        cu_graph child;
        cu_event event;
    };
};

/* cuda.h's own structures, of which those above have the layout. */
struct CUgraphEdgeData_st;
union CUlaunchAttributeValue_union;
struct CUDA_MEMCPY3D_st;
struct CUDA_MEMSET_NODE_PARAMS_st;
struct CUDA_HOST_NODE_PARAMS_st;
struct CUDA_MEM_ALLOC_NODE_PARAMS_v1_st;

/* X(field, symbol, parameters). Drivers for CUDA 12.4 have them all. */
#define GRAPH_FUNCTIONS(X)                                                                         \
    X(get_nodes, cuGraphGetNodes, (cu_graph, cu_node *, size_t *))                                 \
    X(get_dependencies, cuGraphNodeGetDependencies_v2,                                             \
      (cu_node, cu_node *, struct CUgraphEdgeData_st *, size_t *))                                 \
    X(get_type, cuGraphNodeGetType, (cu_node, unsigned *))                                         \
    X(get_kernel, cuGraphKernelNodeGetParams_v2,                                                   \
      (cu_node, struct CUDA_KERNEL_NODE_PARAMS_v2_st *))                                           \
    X(get_attribute, cuGraphKernelNodeGetAttribute,                                                \
      (cu_node, unsigned, union CUlaunchAttributeValue_union *))                                   \
    X(get_copy, cuGraphMemcpyNodeGetParams, (cu_node, struct CUDA_MEMCPY3D_st *))                  \
    X(get_memset, cuGraphMemsetNodeGetParams, (cu_node, struct CUDA_MEMSET_NODE_PARAMS_st *))      \
    X(get_host, cuGraphHostNodeGetParams, (cu_node, struct CUDA_HOST_NODE_PARAMS_st *))            \
    X(get_child, cuGraphChildGraphNodeGetGraph, (cu_node, cu_graph *))                             \
    X(get_awaited, cuGraphEventWaitNodeGetEvent, (cu_node, cu_event *))                            \
    X(get_recorded, cuGraphEventRecordNodeGetEvent, (cu_node, cu_event *))                         \
    X(get_allocation, cuGraphMemAllocNodeGetParams,                                                \
      (cu_node, struct CUDA_MEM_ALLOC_NODE_PARAMS_v1_st *))                                        \
    X(get_freed, cuGraphMemFreeNodeGetParams, (cu_node, cu_address *))                             \
    X(clone, cuGraphClone, (cu_graph *, cu_graph))                                                 \
    X(find_in_clone, cuGraphNodeFindInClone, (cu_node *, cu_node, cu_graph))                       \
    X(add_copy, cuGraphAddMemcpyNode,                                                              \
      (cu_node *, cu_graph, const cu_node *, size_t, const struct CUDA_MEMCPY3D_st *, cu_context)) \
    X(add_memset, cuGraphAddMemsetNode,                                                            \
      (cu_node *, cu_graph, const cu_node *, size_t, const struct CUDA_MEMSET_NODE_PARAMS_st *,    \
       cu_context))                                                                                \
    X(get_capture, cuStreamGetCaptureInfo_v3,                                                      \
      (cu_stream, unsigned *, uint64_t *, cu_graph *, const cu_node **,                            \
       const struct CUgraphEdgeData_st **, size_t *))                                              \
    X(get_priority, cuStreamGetPriority, (cu_stream, int *))                                       \
    X(launch_function, cuLaunchHostFunc, (cu_stream, void (*)(void *), void *))                    \
    X(function_attribute, cuFuncGetAttribute, (int *, unsigned, cu_function))                      \
    X(kernel_attribute, cuKernelGetAttribute, (int *, unsigned, cu_kernel, cu_device))

extern struct graph_driver {
    GRAPH_FUNCTIONS(CHECKER_FIELD)
} graph_driver;

/* For tsearch, over structures that begin with a handle. */
static inline int graph_compare_handles(const void *a, const void *b)
{
    uintptr_t first = (uintptr_t) * (void *const *)a, second = (uintptr_t) * (void *const *)b;

    return (first > second) - (first < second);
}

typedef VEC(cu_node) node_list;

/* In the order of their creation. */
cu_result graph_list_nodes(cu_graph graph, node_list *out);

enum { MAX_GRAPH_DEPTH = 64 };
