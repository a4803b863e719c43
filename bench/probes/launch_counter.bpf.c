/* A typical host probe: it counts each kernel's launches. */
#include <warpbee/probe.h>

WBEE_KERNEL_ARRAY(launches, __u64, 16);

SEC("host/launch/*")
int count_launch(struct wbee_host_context *call)
{
    wbee_kernel_id kernel = call->kernel_id;
    __u64 *count = bpf_map_lookup_elem(&launches, &kernel);

    if (count)
        __sync_fetch_and_add(count, 1);
    return 0;
}
