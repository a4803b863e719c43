/* A kernel node, as the launch that does the same. */
#pragma once

#include "checker/graph_api.h"
#include "checker/streams.h"

/* Zeroed, it is empty. */
struct node_kernel {
    cu_function function; /* or a CUkernel */
    struct cu_launch_config shape;
    VEC(uint8_t) parameters;
    VEC(void *) arguments; /* into them; empty if they came as one buffer */
    VEC(struct node_attribute) attributes;
    uint32_t id; /* in the trace's list, from its first launch on */
};

/* These return what keeps the node from being replayed, or NULL. */

/* Leaves the attributes as they are. */
const char *node_kernel_set(struct node_kernel *kernel, const struct cu_kernel_node *source);
const char *node_kernel_read_attributes(struct node_kernel *kernel, cu_node node, uint64_t flags);
/* The kernel's context is current. */
const char *node_kernel_check(const struct node_kernel *kernel, cu_device device);

/* Closes the step as footprints_launch does. */
cu_result node_kernel_launch(const struct node_kernel *kernel,
                             const struct destination *destination, struct race_step *step);

void node_kernel_free(struct node_kernel *kernel);
