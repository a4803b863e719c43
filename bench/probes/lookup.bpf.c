/* A map of each sort that the host looks up, with a key for each block. */
#include <warpbee/probe.h>

enum { BLOCKS = 1024 };

WBEE_ARRAY(stored, __u64, BLOCKS);
WBEE_ARRAY(added, __u64, BLOCKS); /* gets copies per SM */
WBEE_HASH(hashed, __u32, __u64, BLOCKS);

SEC("gpu/entry/*")
int fill(void)
{
    __u64 x, y, z;

    bpf_get_block_idx(&x, &y, &z);
    __u32 key = x;
    __u64 value = x + 1, *place = bpf_map_lookup_elem(&stored, &key);

    if (place)
        *place = value;
    place = bpf_map_lookup_elem(&added, &key);
    if (place)
        __sync_fetch_and_add(place, value);
    bpf_map_update_elem(&hashed, &key, &value, BPF_ANY);
    return 0;
}
