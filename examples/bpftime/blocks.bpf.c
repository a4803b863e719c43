/* Where the blocks of ../vector_add.cu run. It is written for bpftime, and uses nothing of
 * warpbee's. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "blocks.h"

#define KERNEL "_Z10vector_addPKfS0_Pfj"

enum { GPU_ARRAY = 1503, GPU_RING = 1527 };

static __u64 (*const global_timer)(void) = (void *)502;
static __u64 (*const block_index)(__u64 *x, __u64 *y, __u64 *z) = (void *)503;
static __u64 (*const thread_index)(__u64 *x, __u64 *y, __u64 *z) = (void *)505;
static __u64 (*const sm_id)(void) = (void *)509;

struct {
    __uint(type, GPU_ARRAY);
    __uint(max_entries, MAX_SMS);
    __type(key, __u32);
    __type(value, __u64);
} threads_by_sm SEC(".maps");

struct {
    __uint(type, GPU_RING);
    __uint(max_entries, 16);
    __type(key, __u32);
    __type(value, struct block_start);
} starts SEC(".maps");

__u64 threads_ended;

SEC("kprobe/" KERNEL)
int cuda__start(void *context)
{
    struct block_start start = {.time_ns = global_timer(), .sm = sm_id()};
    __u32 sm = start.sm;
    __u64 *threads = bpf_map_lookup_elem(&threads_by_sm, &sm), block, thread, y, z;

    if (threads)
        __sync_fetch_and_add(threads, 1);
    block_index(&block, &y, &z);
    thread_index(&thread, &y, &z);
    start.block = block;
    if (thread == 0)
        bpf_perf_event_output(context, &starts, 0, &start, sizeof start);
    return 0;
}

SEC("kretprobe/" KERNEL)
int cuda__end(void)
{
    __sync_fetch_and_add(&threads_ended, 1);
    return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
