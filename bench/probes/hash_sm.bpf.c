/* Counts threads in a hash map by SM. */
#include <warpbee/probe.h>

WBEE_HASH(counts, __u64, __u64, 1024);

SEC("gpu/entry/*")
int count_by_sm(void)
{
    __u64 key = bpf_get_sm_id();
    __u64 *count = wbee_lookup_or_zero(&counts, &key);

    if (count)
        __sync_fetch_and_add(count, 1);
    return 0;
}
