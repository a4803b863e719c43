/* A program for each thing that a loader may do. The tests attach those they need. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "names.h"

#define KERNEL "_Z10vector_addPKfS0_Pfj"

#define MAP(name, number, entries)    \
    struct {                          \
        __uint(type, number);         \
        __uint(max_entries, entries); \
        __type(key, __u32);           \
        __type(value, __u64);         \
    } name SEC(".maps")

MAP(hash, 1, 8);
MAP(array, 2, 4);
MAP(gpu_hash, 1501, 8);
MAP(by_thread, 1502, 2);
MAP(gpu_array, 1503, 4);
MAP(with_linux, 1504, 4);
MAP(host_by_thread, 1512, 2);
MAP(pinned_host_array, 1513, 4);
MAP(gpu_ring, 1527, 1024);
MAP(calls, 2, 1);

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} ring SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, 4);
    __uint(value_size, 4);
} perf SEC(".maps");

const volatile __u64 factor = 1;
__u64 step = 1;
__u64 total, bonus, named;

static __u64 (*const block_index)(__u64 *x, __u64 *y, __u64 *z) = (void *)503;
static __u64 (*const thread_index)(__u64 *x, __u64 *y, __u64 *z) = (void *)505;
static void (*const end_thread)(void) = (void *)507;

static __always_inline __u64 thread_number(void)
{
    __u64 block, thread, y, z;

    block_index(&block, &y, &z);
    thread_index(&thread, &y, &z);
    return block * 50 + thread;
}

static __always_inline int add(void *map, __u32 key, __u64 addend)
{
    __u64 *value = bpf_map_lookup_elem(map, &key);

    if (value)
        __sync_fetch_and_add(value, addend);
    return 0;
}

/* As bpftime's examples count. */
static __always_inline int increment(void *map, __u32 key)
{
    __u64 *value = bpf_map_lookup_elem(map, &key);

    if (value)
        *value += 1;
    return 0;
}

static __always_inline int count(__u64 *counter, __u64 addend)
{
    __sync_fetch_and_add(counter, addend);
    return 0;
}

#define PROGRAM(name, section, body) \
    SEC(section) int name(void)      \
    {                                \
        return body;                 \
    }

PROGRAM(cuda__globals, "kprobe/" KERNEL, count(&total, step *factor + bonus))
PROGRAM(cuda__prefixed, "kretprobe/cuda_" KERNEL, count(&named, 1))
PROGRAM(cuda__listed, "kprobe/plain_add," KERNEL, count(&named, 1000))
PROGRAM(cuda__long_named, "kretprobe/" TEXT_OF(LONG_NAME), count(&named, 1000000))
PROGRAM(cuda__misspelt, "kprobe/_Z10vector_adPKfS0_Pfj", count(&named, 1))
PROGRAM(cuda__schedule, "kprobe/schedule", count(&named, 1))
PROGRAM(cuda__twin, "kretprobe/plain_add,one", count(&named, 1))
PROGRAM(cuda__other_twin, "kretprobe/plain_add,other", count(&named, 1))
PROGRAM(cuda__shared, "kprobe/" KERNEL, add(&with_linux, 0, 1))
PROGRAM(cuda__direct, "kprobe/__directly_run", count(&total, 1))
PROGRAM(cuda__memory, "kprobe/__memcapture", increment(&gpu_array, 0))
PROGRAM(cuda__idle_memory, "kprobe/__memcapture", 0)
PROGRAM(on_call, "uprobe", add(&calls, 0, 1))
PROGRAM(linux_kprobe, "kprobe/schedule", add(&with_linux, 2, 1))
PROGRAM(linux_syscall, "raw_tp/sys_enter", add(&with_linux, 1, factor))
PROGRAM(linux_hash, "raw_tp/sys_enter", add(&hash, 1, 1))

SEC("kprobe/" KERNEL)
int cuda__maps(void)
{
    __u32 fresh = 7;
    __u64 zero = 0;

    bpf_map_update_elem(&gpu_hash, &fresh, &zero, BPF_NOEXIST);
    return add(&gpu_hash, fresh, 1) + add(&hash, 1, 1) + add(&array, 1, 1) + add(&gpu_array, 1, 1) +
           add(&pinned_host_array, 1, 1) + add(&by_thread, 1, 1) + add(&host_by_thread, 1, 1);
}

SEC("kprobe/" KERNEL)
int cuda__events(void *context)
{
    __u64 number = thread_number();

    bpf_perf_event_output(context, &gpu_ring, 0, &number, sizeof number);
    bpf_perf_event_output(context, &perf, BPF_F_CURRENT_CPU, &number, sizeof number);
    bpf_ringbuf_output(&ring, &number, sizeof number, 0);
    return 0;
}

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64[512]);
} page SEC(".maps");

SEC("kprobe/" KERNEL)
int cuda__pages(void *context)
{
    void *bytes = bpf_map_lookup_elem(&page, &(__u32){0});

    return bytes ? (int)bpf_perf_event_output(context, &perf, BPF_F_CURRENT_CPU, bytes, 4096) : 0;
}

SEC("kprobe/" KERNEL)
int cuda__print(void)
{
    if (thread_number() == 7)
        bpf_printk("printed by thread %llu\x1b\n", thread_number());
    return 0;
}

SEC("kretprobe/" KERNEL)
int cuda__end_thread(void)
{
    end_thread();
    return 0;
}

SEC("kprobe/" KERNEL)
int cuda__unsafe_for_lack_of_a_check(void)
{
    __u32 key = thread_number();

    return count(bpf_map_lookup_elem(&hash, &key), 1);
}

SEC("kprobe/" KERNEL)
int cuda__racy(void)
{
    total += 1;
    return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
