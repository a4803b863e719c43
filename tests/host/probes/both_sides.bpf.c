/* The host tells the device something at each launch of one kernel, under the kernel's id. */
#include <warpbee/probe.h>

WBEE_KERNEL_ARRAY(block_sizes, __u64, 8);
__u64 launches, threads_told;

SEC("host/launch/add_two")
int tell(struct wbee_host_context *call)
{
    wbee_kernel_id kernel = call->kernel_id;
    __u64 size = call->block[0];

    __sync_fetch_and_add(&launches, 1);
    return bpf_map_update_elem(&block_sizes, &kernel, &size, BPF_ANY);
}

SEC("gpu/entry/*")
int listen(void)
{
    wbee_kernel_id kernel = bpf_get_kernel_id();
    __u64 *size = bpf_map_lookup_elem(&block_sizes, &kernel), x, y, z;

    bpf_get_block_dim(&x, &y, &z);
    if (size && *size == x)
        __sync_fetch_and_add(&threads_told, 1);
    return 0;
}
