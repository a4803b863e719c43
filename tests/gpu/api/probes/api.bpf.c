/* Each thread counts in all, and under its lane. */
#include <warpbee/probe.h>

WBEE_ARRAY(total, __u64, 1);
WBEE_ARRAY(last_time, __u64, 1);
WBEE_HASH(by_lane, __u32, __u64, 64);
WBEE_MAP(first_threads, BPF_MAP_TYPE_PERGPUTD_ARRAY_MAP, __u32, __u32, 1);

SEC("gpu/entry/*")
int count(void)
{
    __u32 zero = 0, lane = bpf_get_lane_id(), *own = bpf_map_lookup_elem(&first_threads, &zero);
    __u64 *place = bpf_map_lookup_elem(&total, &zero);

    if (own)
        *own = lane + 1;
    if (place)
        __sync_fetch_and_add(place, 1);
    place = bpf_map_lookup_elem(&last_time, &zero);
    if (place)
        *place = bpf_ktime_get_ns();
    place = wbee_lookup_or_zero(&by_lane, &lane);
    if (place)
        __sync_fetch_and_add(place, 1);
    return 0;
}
