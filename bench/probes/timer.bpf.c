/* How long each thread takes. A warp keeps its start by its SM and hardware slot: a value for each
 * thread would move more bytes than a vector add does. Each start has a cache line to itself,
 * since warps that store to one line and load from it take turns. */
#include <warpbee/probe.h>

enum { SMS = 256, SLOTS = 64, LINE = 128 / sizeof(__u64) };

WBEE_ARRAY(starts, __u64, SMS *SLOTS *LINE);
WBEE_ARRAY(hist, __u64, 64);

static __always_inline __u64 *own_start(void)
{
    __u32 key = (bpf_get_sm_id() % SMS * SLOTS + bpf_get_warp_id() % SLOTS) * LINE;

    return bpf_map_lookup_elem(&starts, &key);
}

SEC("gpu/entry/*")
int note_start(void)
{
    __u64 *start = own_start();

    if (start)
        *start = bpf_get_globaltimer();
    return 0;
}

SEC("gpu/exit/*")
int count_duration(void)
{
    __u64 *start = own_start();

    if (!start)
        return 0;
    __u64 began = *start;
    __u32 bucket = wbee_log2(bpf_get_globaltimer() - began);
    __u64 *count = bpf_map_lookup_elem(&hist, &bucket);

    if (count)
        __sync_fetch_and_add(count, 1);
    return 0;
}
