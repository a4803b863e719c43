/* The time from a launch call to the kernel's start on the GPU. The nth start of a kernel is paired
 * with its nth launch, so launches may queue up. */
#include <warpbee/probe.h>

#define KERNELS 4096
#define SLOTS 65536 /* for launches that have yet to start */
#define TIME_BITS 44

WBEE_ARRAY(latency_ns, __u64, 64); /* bucket n counts from 2^n up to 2^(n+1) */

__u64 paired, total_ns;
__u64 negative;  /* starts that seem to come before their launch; not in the histogram */
__u64 in_graphs; /* starts of kernels that have gone into a graph, which replays without a launch */
__u64 unpaired;  /* starts whose launch is unknown */

/* The CPU and the GPU must not add to one word. */
struct turns {
    __u64 launched, started, in_graph;
};

WBEE_KERNEL_ARRAY(_turns, struct turns, KERNELS);
WBEE_ARRAY(_launches, __u64, SLOTS); /* a tag above the time, in one word for the GPU to read */

static __always_inline struct turns *find_turns(void)
{
    wbee_kernel_id kernel = bpf_get_kernel_id();

    return kernel ? bpf_map_lookup_elem(&_turns, &kernel) : NULL;
}

static __always_inline __u64 *find_launch(__u64 turn)
{
    __u32 slot = (bpf_get_kernel_id() * 40503 + turn) % SLOTS;

    return bpf_map_lookup_elem(&_launches, &slot);
}

static __always_inline __u64 tag_of(__u64 turn)
{
    return (turn / SLOTS * KERNELS + bpf_get_kernel_id()) << TIME_BITS;
}

SEC("host/launch/*")
int note_launch(struct wbee_host_context *call)
{
    struct turns *turns = find_turns();

    if (!turns)
        return 0;
    if (call->captured) {
        turns->in_graph = 1;
        return 0;
    }
    __u64 now = bpf_ktime_get_ns();
    __u64 turn = __sync_fetch_and_add(&turns->launched, 1);
    __u64 *launch = find_launch(turn);

    if (launch)
        *launch = tag_of(turn) | (now & ((1ULL << TIME_BITS) - 1));
    return 0;
}

/* A launch that the driver refuses gives its turn back. */
static __always_inline int note_result(struct wbee_registers *registers)
{
    struct turns *turns = (__u32)registers->ax ? find_turns() : NULL;

    if (turns)
        __sync_fetch_and_add(&turns->launched, -1);
    return 0;
}

SEC("uretprobe/libcudart.so:cudaLaunchKernel")
int note_refusal(struct wbee_registers *registers)
{
    return note_result(registers);
}

SEC("uretprobe/libcudart.so:cudaLaunchCooperativeKernel")
int note_cooperative_refusal(struct wbee_registers *registers)
{
    return note_result(registers);
}

static __always_inline bool is_first_thread(void)
{
    __u64 x, y, z, block_x, block_y, block_z;

    bpf_get_thread_idx(&x, &y, &z);
    bpf_get_block_idx(&block_x, &block_y, &block_z);
    return !(x | y | z | block_x | block_y | block_z);
}

static __always_inline void count_latency(__s64 latency)
{
    __u32 bucket = wbee_log2(latency);
    __u64 *count = bpf_map_lookup_elem(&latency_ns, &bucket);

    if (latency < 0) {
        __sync_fetch_and_add(&negative, 1);
    } else if (count) {
        __sync_fetch_and_add(count, 1);
        __sync_fetch_and_add(&paired, 1);
        __sync_fetch_and_add(&total_ns, latency);
    }
}

SEC("gpu/entry/*")
int note_start(void)
{
    if (!is_first_thread())
        return 0;
    __u64 now = bpf_ktime_get_ns();
    struct turns *turns = find_turns();

    if (turns && turns->in_graph) {
        __sync_fetch_and_add(&in_graphs, 1);
        return 0;
    }
    __u64 turn = turns ? __sync_fetch_and_add(&turns->started, 1) : 0;
    __u64 *slot = turns ? find_launch(turn) : NULL;
    __u64 launch = slot ? *slot : 0;

    if (!slot || (launch ^ tag_of(turn)) >> TIME_BITS)
        __sync_fetch_and_add(&unpaired, 1);
    else
        count_latency((__s64)((now - launch) << (64 - TIME_BITS)) >> (64 - TIME_BITS));
    return 0;
}
