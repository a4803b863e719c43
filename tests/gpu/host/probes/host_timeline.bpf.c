/* A launch, its kernel's entry and exit, and the end of the wait must come in that order. */
#include <warpbee/probe.h>

__u64 launched, entered, left, in_order;

static __always_inline bool is_first_thread(void)
{
    __u64 thread, block, y, z;

    bpf_get_thread_idx(&thread, &y, &z);
    bpf_get_block_idx(&block, &y, &z);
    return !(thread | block);
}

SEC("host/launch/*")
int at_launch(void)
{
    launched = bpf_ktime_get_ns();
    return 0;
}

SEC("gpu/entry/*")
int at_entry(void)
{
    if (is_first_thread())
        entered = bpf_ktime_get_ns();
    return 0;
}

SEC("gpu/exit/*")
int at_exit(void)
{
    if (is_first_thread())
        left = bpf_ktime_get_ns();
    return 0;
}

SEC("host/sync")
int after_wait(void)
{
    in_order += launched < entered && entered <= left && left < bpf_ktime_get_ns();
    return 0;
}
