/* When each launch of the latency worker's handshake began and ended, by its first argument. */
#include <warpbee/probe.h>

struct marks {
    __u64 entered, left;
};

WBEE_ARRAY(marks, struct marks, 2000);

static __always_inline struct marks *find_marks(void)
{
    __u32 round = bpf_get_kernel_arg(0, 0);

    return bpf_map_lookup_elem(&marks, &round);
}

SEC("gpu/entry/handshake")
int mark_entry(void)
{
    struct marks *found = find_marks();

    if (found)
        found->entered = bpf_ktime_get_ns();
    return 0;
}

SEC("gpu/exit/handshake")
int mark_exit(void)
{
    struct marks *found = find_marks();

    if (found)
        found->left = bpf_ktime_get_ns();
    return 0;
}
