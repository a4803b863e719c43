/* What happens before a kernel is launched or put into a graph. A handle is a CUfunction or a
 * CUkernel. Nothing here fails: the driver judges the arguments afterwards. */
#pragma once

#include "agent/markers.h"

/* Returns the kernel's tag: see agent/watch.h. */
uint32_t launch_prepare(void *handle, cu_stream stream);
/* Returns the markers that the launch needs, or NULL. */
struct markers *launch_prepare_marked(void *handle, cu_stream stream);
void launch_prepare_devices(const struct cu_device_launch *launches, unsigned count);
void launch_prepare_kernel_node(const struct cu_kernel_node *node);
void launch_prepare_old_kernel_node(const struct cu_kernel_node *node);
void launch_prepare_node(const struct cu_graph_node *node);
void launch_prepare_graph(void);

/* Makes the launch, each part after its marker. */
typedef cu_result launch_on_devices_call(struct cu_device_launch *, unsigned, unsigned);
cu_result launch_on_devices(launch_on_devices_call *real, struct cu_device_launch *launches,
                            unsigned count, unsigned flags);

/* Makes every launch look at its kernel again, since handles may have a new meaning. Safe in a
 * signal handler. */
void launch_forget_all(void);
