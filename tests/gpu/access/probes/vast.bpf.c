/* Takes 1,000 MiB of the GPU. */
#include <warpbee/probe.h>

WBEE_ARRAY(vast, u64, 125 << 20);

SEC("gpu/entry/*")
int enter(void)
{
    u32 last = (125 << 20) - 1;
    u64 *count = bpf_map_lookup_elem(&vast, &last);

    if (count)
        __sync_fetch_and_add(count, 1);
    return 0;
}
