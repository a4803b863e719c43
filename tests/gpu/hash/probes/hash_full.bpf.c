/* More keys than fit, each from two neighbouring threads. */
#include "../hash_probe.h"

#ifndef KEYS
#define KEYS 1000
#endif

WBEE_HASH(few, __u64, __u64, KEYS);

__u64 stored, refused, failed;

SEC("gpu/entry/*")
int overfill(void)
{
    __u64 key = thread_number() / 2, value = 3 * key;
    long status = bpf_map_update_elem(&few, &key, &value, BPF_ANY);

    if (!status)
        COUNT(stored);
    else if (status == TOO_BIG)
        COUNT(refused);
    else
        COUNT(failed);
    return 0;
}
