/* A warp must read at exit what it stored at entry, although that load goes through the cache. */
#include <warpbee/probe.h>

enum { SMS = 256, SLOTS = 64 };

WBEE_ARRAY(blocks, __u64, SMS *SLOTS);

__u64 right, wrong;

static __always_inline __u64 *own_place(void)
{
    __u32 key = bpf_get_sm_id() % SMS * SLOTS + bpf_get_warp_id() % SLOTS;

    return bpf_map_lookup_elem(&blocks, &key);
}

static __always_inline __u64 block_number(void)
{
    __u64 x, y, z;

    bpf_get_block_idx(&x, &y, &z);
    return x;
}

SEC("gpu/entry/*")
int note(void)
{
    __u64 *place = own_place();

    if (place)
        *place = block_number();
    return 0;
}

SEC("gpu/exit/*")
int check(void)
{
    __u64 *place = own_place();

    __sync_fetch_and_add(place && *place == block_number() ? &right : &wrong, 1);
    return 0;
}
