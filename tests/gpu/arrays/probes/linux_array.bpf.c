/* Counts threads in an array of Linux, and again by a weight that Linux puts there. */
#include <warpbee/probe.h>

/* The last key is many pages from the first. */
enum { THREADS, WEIGHT, WEIGHTED = 9999 };

WBEE_MAP(shared, BPF_MAP_TYPE_GPU_KERNEL_SHARED_ARRAY_MAP, __u32, __u64, WEIGHTED + 1);

static __always_inline __u64 *at(__u32 key)
{
    return bpf_map_lookup_elem(&shared, &key);
}

SEC("gpu/entry/*")
int count(void)
{
    __u64 *threads = at(THREADS), *weight = at(WEIGHT), *weighted = at(WEIGHTED);

    if (threads && weight && weighted) {
        __sync_fetch_and_add(threads, 1);
        __sync_fetch_and_add(weighted, *weight);
    }
    return 0;
}
