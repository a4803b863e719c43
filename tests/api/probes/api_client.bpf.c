/* A map of each kind, for client.c. */
#include <warpbee/probe.h>

WBEE_ARRAY(total, __u64, 2);
WBEE_HASH(by_block, __u32, __u64, 4);
WBEE_MAP(first_threads, BPF_MAP_TYPE_PERGPUTD_ARRAY_MAP, __u32, __u32, 1);
WBEE_RING(threads, __u64, 65536);

SEC("gpu/entry/*")
int count(void)
{
    __u64 block, thread, y, z;
    __u32 zero = 0, *own = bpf_map_lookup_elem(&first_threads, &zero);
    __u64 *place = bpf_map_lookup_elem(&total, &zero);

    bpf_get_block_idx(&block, &y, &z);
    bpf_get_thread_idx(&thread, &y, &z);
    if (own)
        *own = thread + 1;
    if (place)
        __sync_fetch_and_add(place, 1);
    place = wbee_lookup_or_zero(&by_block, &(__u32){block});
    if (place)
        __sync_fetch_and_add(place, 1);
    bpf_ringbuf_output(&threads, &thread, sizeof thread, 0);
    return 0;
}
