/* Counts threads by lane, in host memory and through a pointer that may lead to either side. */
#include <warpbee/probe.h>

enum { KEYS = 20 };

WBEE_MAP(added, BPF_MAP_TYPE_GPU_ARRAY_HOST_MAP, __u32, __u64, KEYS);
WBEE_MAP(tickets, BPF_MAP_TYPE_GPU_ARRAY_HOST_MAP, __u32, __u64, 1);
WBEE_MAP(even_lanes, BPF_MAP_TYPE_GPU_ARRAY_HOST_MAP, __u32, __u64, 1);
WBEE_ARRAY(odd_lanes, __u64, 1);

__u64 past_the_end, ticket_sum, process, device = 1;

SEC("gpu/entry/*")
int count(void)
{
    __u32 lane = bpf_get_lane_id(), first = 0;
    __u64 *by_lane = bpf_map_lookup_elem(&added, &lane);
    __u64 *by_side = bpf_map_lookup_elem(lane % 2 ? (void *)&odd_lanes : &even_lanes, &first);
    __u64 *ticket = bpf_map_lookup_elem(&tickets, &first);

    __sync_fetch_and_add(by_lane ? by_lane : &past_the_end, 1);
    if (by_side)
        __sync_fetch_and_add(by_side, 1);
    if (ticket)
        __sync_fetch_and_add(&ticket_sum, __sync_fetch_and_add(ticket, 1));
    process = bpf_get_current_pid_tgid() >> 32;
    device = bpf_get_device_ordinal();
    return 0;
}
