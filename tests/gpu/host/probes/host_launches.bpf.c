/* The host announces each launch of "marked" in a hash map, and its threads look for that. */
#include <warpbee/probe.h>

WBEE_HASH(announced, __u64, __u64, 16);
__u64 threads_launched, threads_announced, marks, captured, graph_launches, grid_heights;

static __always_inline __u64 launch_key(void)
{
    return bpf_get_kernel_id() << 32 | bpf_get_kernel_arg(1, 0);
}

SEC("host/launch/marked")
int announce(struct wbee_host_context *call)
{
    __u64 key = launch_key();

    threads_launched += call->grid[0] * call->grid[1] * call->block[0] * call->block[1];
    marks += (__u32)key;
    return bpf_map_update_elem(&announced, &key, &key, BPF_NOEXIST);
}

SEC("gpu/entry/marked")
int look(void)
{
    __u64 key = launch_key(), *found = bpf_map_lookup_elem(&announced, &key);

    if (found && *found == key)
        __sync_fetch_and_add(&threads_announced, 1);
    return 0;
}

SEC("host/launch/*")
int at_launch(struct wbee_host_context *call)
{
    captured += call->captured;
    graph_launches += call->kind == WBEE_LAUNCH_GRAPH;
    return 0;
}

SEC("host/memcpy")
int at_copy(struct wbee_host_context *call)
{
    captured += call->captured;
    return 0;
}

SEC("uprobe/a.out:_Z16cudaLaunchKernelIcE9cudaErrorPKT_4dim3S4_PPvmP11CUstream_st")
int at_runtime_launch(struct wbee_registers *regs)
{
    grid_heights += regs->si >> 32;
    return 0;
}
