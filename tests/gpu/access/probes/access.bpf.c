/* Every thread counts itself in each kind of map, and adds up what the host has left for it. */
#include <warpbee/probe.h>

WBEE_ARRAY(counted, u64, 4);
WBEE_MAP(pinned, BPF_MAP_TYPE_GPU_ARRAY_HOST_MAP, u32, u64, 4);
WBEE_MAP(by_thread, BPF_MAP_TYPE_PERGPUTD_ARRAY_MAP, u32, u64, 2);
WBEE_HASH(tallies, u32, u64, 16);
WBEE_ARRAY(steps, u64, 1);
WBEE_HASH(gifts, u32, u64, 4);
WBEE_HASH(jobs, u32, u64, 4);

struct totals {
    u64 received; /* the sum of steps[0] and gifts[0] over all threads, as they left */
    u64 job;      /* the host's: the key that threads delete from jobs */
};

WBEE_ARRAY(totals, struct totals, 1);

static __always_inline void add(u64 *count, u64 amount)
{
    if (count)
        __sync_fetch_and_add(count, amount);
}

static __always_inline u64 value_or_zero(const u64 *value)
{
    return value ? *value : 0;
}

SEC("gpu/entry/*")
int enter(void)
{
    u32 first = 0;

    add(bpf_map_lookup_elem(&counted, &first), 1);
    add(bpf_map_lookup_elem(&pinned, &first), 1);
    add(bpf_map_lookup_elem(&by_thread, &first), 1);
    add(wbee_lookup_or_zero(&tallies, &first), 1);
    return 0;
}

SEC("gpu/exit/*")
int leave(void)
{
    u32 first = 0;
    struct totals *sums = bpf_map_lookup_elem(&totals, &first);

    if (!sums)
        return 0;
    u32 job = sums->job;

    add(&sums->received, value_or_zero(bpf_map_lookup_elem(&steps, &first)) +
                             value_or_zero(bpf_map_lookup_elem(&gifts, &first)));
    bpf_map_delete_elem(&jobs, &job);
    return 0;
}
