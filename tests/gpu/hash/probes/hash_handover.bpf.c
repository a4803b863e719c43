/* Each thread leaves an entry for its own exit, in a map that only just holds the resident ones. */
#include "../hash_probe.h"

WBEE_HASH(running, __u32, __u64, 300000);

__u64 inserted, deleted, failed;

SEC("gpu/entry/*")
int arrive(void)
{
    __u32 key = thread_number();
    __u64 value = (__u64)launch_number() << 32 | key;

    if (bpf_map_update_elem(&running, &key, &value, BPF_ANY))
        COUNT(failed);
    else
        COUNT(inserted);
    return 0;
}

SEC("gpu/exit/*")
int leave(void)
{
    __u32 key = thread_number();
    __u64 *value = bpf_map_lookup_elem(&running, &key);

    if (value && *value == ((__u64)launch_number() << 32 | key) &&
        !bpf_map_delete_elem(&running, &key))
        COUNT(deleted);
    else
        COUNT(failed);
    return 0;
}
