/* Launch after launch fills a map to the brim with new keys, and the next one empties it. */
#include "../hash_probe.h"

#ifndef KEYS
#define KEYS (1 << 20)
#endif

WBEE_HASH(brimful, __u64, __u32, KEYS);

__u64 inserted, deleted, failed;

static __always_inline __u64 own_key(void)
{
    return (__u64)launch_number() << 32 | thread_number();
}

SEC("gpu/entry/first")
int fill(void)
{
    __u64 key = own_key();
    __u32 value = ~key;

    if (bpf_map_update_elem(&brimful, &key, &value, BPF_NOEXIST))
        COUNT(failed);
    else
        COUNT(inserted);
    return 0;
}

SEC("gpu/entry/second")
int empty(void)
{
    __u64 key = own_key();
    __u32 *value = bpf_map_lookup_elem(&brimful, &key);

    if (value && *value == (__u32)~key && !bpf_map_delete_elem(&brimful, &key))
        COUNT(deleted);
    else
        COUNT(failed);
    return 0;
}
