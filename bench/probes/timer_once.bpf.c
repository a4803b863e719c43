/* Each thread reads the timer once, and counts itself in a histogram of the timer's low bits. */
#include <warpbee/probe.h>

WBEE_ARRAY(hist, __u64, 64);

SEC("gpu/exit/*")
int count_time(void)
{
    __u32 bucket = wbee_log2(bpf_get_globaltimer() & 0xfffff);
    __u64 *count = bpf_map_lookup_elem(&hist, &bucket);

    if (count)
        __sync_fetch_and_add(count, 1);
    return 0;
}
