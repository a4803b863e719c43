#include "checker/graph_kernel.h"

#include "agent/agent.h"
#include "base/util.h"
#include "checker/footprints.h"
#include "checker/launch_api.h"

enum { MAX_PARAMETER_BYTES = 1 << 16, MAX_CARVEOUT = 100 };

static const char unreadable[] = "a kernel's parameters cannot be read";

typedef cu_result parameter_query(void *kernel, size_t index, size_t *offset, size_t *size);

/* Each takes one kind of handle, and says "invalid value" past the last parameter. */
static parameter_query *choose_query(void *handle)
{
    parameter_query *queries[] = {(parameter_query *)agent.driver->function_get_parameter,
                                  (parameter_query *)agent.driver->kernel_get_parameter};
    parameter_query *without_parameters = NULL;
    size_t offset, size;

    for (size_t i = 0; i < ARRAY_COUNT(queries); i++) {
        cu_result result = queries[i] ? queries[i](handle, 0, &offset, &size) : CUDA_NOT_SUPPORTED;

        if (!result)
            return queries[i];
        if (result == CUDA_INVALID_VALUE)
            without_parameters = queries[i];
    }
    return without_parameters;
}

static bool take_arguments(struct node_kernel *kernel, void *const *arguments)
{
    parameter_query *query = choose_query(kernel->function);
    cu_result result = CUDA_NOT_SUPPORTED;
    size_t count = 0, end = 0, offset, size;

    for (; query && !(result = query(kernel->function, count, &offset, &size)); count++)
        end = max_u64(end, offset + size);
    if (result != CUDA_INVALID_VALUE || end > MAX_PARAMETER_BYTES ||
        (count && !(vec_extend(&kernel->parameters, end) && vec_extend(&kernel->arguments, count))))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (query(kernel->function, i, &offset, &size) || !arguments[i])
            return false;
        kernel->arguments.items[i] = memcpy(kernel->parameters.items + offset, arguments[i], size);
    }
    return true;
}

static bool take_buffer(struct node_kernel *kernel, void *const *extra)
{
    const size_t *size = NULL;
    const void *buffer = NULL;

    for (; *extra; extra += 2) {
        if ((uintptr_t)extra[0] == CUDA_EXTRA_BUFFER)
            buffer = extra[1];
        else if ((uintptr_t)extra[0] == CUDA_EXTRA_BYTES)
            size = extra[1];
        else
            return false;
    }
    if (!size || !*size)
        return size || !buffer;
    if (!buffer || *size > MAX_PARAMETER_BYTES || !vec_extend(&kernel->parameters, *size))
        return false;
    memcpy(kernel->parameters.items, buffer, *size);
    return true;
}

const char *node_kernel_set(struct node_kernel *kernel, const struct cu_kernel_node *source)
{
    kernel->function = source->function ? source->function : (cu_function)source->kernel;
    kernel->id = 0;
    memcpy(kernel->shape.grid, source->grid, sizeof source->grid);
    memcpy(kernel->shape.block, source->block, sizeof source->block);
    kernel->shape.shared_bytes = source->shared_bytes;
    vec_free(&kernel->parameters);
    vec_free(&kernel->arguments);
    if (!kernel->function)
        return unreadable;
    if (source->parameters)
        return take_arguments(kernel, source->parameters) ? NULL : unreadable;
    return !source->extra || take_buffer(kernel, source->extra) ? NULL : unreadable;
}

/* A node answers for every attribute, but a launch refuses some of the values that mean "unset". */
static bool is_set(const struct node_attribute *attribute, uint64_t flags)
{
    const unsigned *dimensions = attribute->value.dimensions;

    switch (attribute->id) {
    case NODE_ACCESS_WINDOW:
        return attribute->value.window.size;
    case NODE_CLUSTER:
    case NODE_PREFERRED_CLUSTER:
        return dimensions[0] && dimensions[1] && dimensions[2];
    case NODE_PRIORITY:
        return flags & GRAPH_NODE_PRIORITIES;
    case NODE_DOMAIN_MAP:
        return attribute->value.bytes[0] || attribute->value.bytes[1] > 1;
    case NODE_CARVEOUT:
        return attribute->value.number > 0 && attribute->value.number <= MAX_CARVEOUT;
    default:
        return attribute->value.number;
    }
}

const char *node_kernel_read_attributes(struct node_kernel *kernel, cu_node node, uint64_t flags)
{
    static const unsigned ids[] = {
        NODE_COOPERATIVE, NODE_CLUSTER,           NODE_DEVICE_UPDATABLE, NODE_ACCESS_WINDOW,
        NODE_PRIORITY,    NODE_PREFERRED_CLUSTER, NODE_CLUSTER_POLICY,   NODE_DOMAIN,
        NODE_DOMAIN_MAP,  NODE_CARVEOUT,          NODE_NVLINK_SCHEDULING};

    for (size_t i = 0; i < ARRAY_COUNT(ids); i++) {
        struct node_attribute attribute = {ids[i], .value.bytes = {0}};

        /* An attribute that the driver does not know cannot have been set. */
        if (graph_driver.get_attribute(node, ids[i], (void *)&attribute.value)) {
            if (ids[i] == NODE_COOPERATIVE)
                return "a kernel's attributes cannot be read";
        } else if (is_set(&attribute, flags)) {
            if (ids[i] == NODE_DEVICE_UPDATABLE)
                return "it has a node that the GPU can update";
            if (!vec_push(&kernel->attributes, attribute))
                return "memory ran out";
        }
    }
    return NULL;
}

/* A node keeps the limit that it was made under, and a launch meets the present one. */
const char *node_kernel_check(const struct node_kernel *kernel, cu_device device)
{
    int limit;

    if (!kernel->shape.shared_bytes ||
        (graph_driver.function_attribute(&limit, NODE_SHARED_LIMIT, kernel->function) &&
         graph_driver.kernel_attribute(&limit, NODE_SHARED_LIMIT, (cu_kernel)kernel->function,
                                       device)))
        return NULL;
    return kernel->shape.shared_bytes > (unsigned)limit
               ? "a kernel's limit for shared memory has been lowered"
               : NULL;
}

cu_result node_kernel_launch(const struct node_kernel *kernel,
                             const struct destination *destination, struct race_step *step)
{
    struct checked_call call = call_named("cuLaunchKernelEx");
    struct cu_whole_launch_config launch = {kernel->shape, (const void *)kernel->attributes.items,
                                            kernel->attributes.count};
    size_t size = kernel->parameters.count;
    uintptr_t extra[] = {CUDA_EXTRA_BUFFER, (uintptr_t)kernel->parameters.items, CUDA_EXTRA_BYTES,
                         (uintptr_t)&size, 0};

    launch.shape.stream = destination->stream;
    call.args[0] = (uintptr_t)&launch;
    call.args[1] = (uintptr_t)kernel->function;
    call.args[2] = (uintptr_t)kernel->arguments.items;
    call.args[3] = size && !kernel->arguments.count ? (uintptr_t)extra : 0;
    return footprints_launch(&call, destination, step);
}

void node_kernel_free(struct node_kernel *kernel)
{
    vec_free(&kernel->parameters);
    vec_free(&kernel->arguments);
    vec_free(&kernel->attributes);
}
