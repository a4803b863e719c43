/* The habits of probes that were written for bpftime. Each must load. */
#define BPF_NO_GLOBAL_DATA
#include <linux/bpf.h>

/* As vmlinux.h has it, with accesses that libbpf relocates. */
#define __VMLINUX_H__
struct __attribute__((preserve_access_index)) pt_regs {
    unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    unsigned long orig_ax, ip, cs, flags, sp, ss;
};

#undef __TARGET_ARCH_arm64
#ifndef __TARGET_ARCH_x86
#define __TARGET_ARCH_x86
#endif
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define MAP(name, kind, value_type, entries) \
    struct {                                 \
        __uint(type, kind);                  \
        __uint(max_entries, entries);        \
        __type(key, __u32);                  \
        __type(value, value_type);           \
    } name SEC(".maps")

struct padded {
    int tag;
    __u64 place[3];
};

struct roomy {
    char bytes[1024];
};

MAP(began, 1, __u64, 1024);
MAP(ordinary, 2, __u64, 64);
MAP(places, 1501, struct padded, 4096);
MAP(own, 1502, __u64, 1);
MAP(settings, 1503, __u64, 2);
MAP(with_linux, 1504, __u64, 2);
MAP(own_pinned, 1512, __u64, 10);
MAP(pinned, 1513, __u64, 10);
MAP(ring, 1527, struct roomy, 16);

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, 4);
    __uint(value_size, 4);
} perf SEC(".maps");

/* Helpers are declared by hand, as pointers that are not const. */
static void (*say)(const char *) = (void *)501;
static __u64 (*timer)(void) = (void *)502;
static __u64 (*block)(__u64 *, __u64 *, __u64 *) = (void *)503;
static __u64 (*thread)(__u64 *, __u64 *, __u64 *) = (void *)505;
static __u64 (*leave)(void) = (void *)507;
static __u64 (*ordinal)(void) = (void *)512;

SEC("kprobe/cuda__Z3addPf")
int BPF_KPROBE(wide_variable_as_key)
{
    __u64 x, y, z, now = timer();

    block(&x, &y, &z);
    bpf_map_update_elem(&began, &x, &now, BPF_ANY);
    bpf_printk("block %lu began at %llu\n", x, now);
    return 0;
}

SEC("kretprobe/_Z3addPf")
int value_used_after_delete(void)
{
    __u32 pid = bpf_get_current_pid_tgid() >> 32;
    __u64 *start = bpf_map_lookup_elem(&began, &pid);

    if (!start) {
        bpf_printk("no start for process %u\n", pid);
        return 0;
    }
    bpf_map_delete_elem(&began, &pid);
    *start += 1;
    bpf_map_update_elem(&began, &pid, start, BPF_EXIST);
    bpf_printk("a start for process %lu\n", *start);
    return 0;
}

SEC("kretprobe/add")
int plain_increments(void)
{
    __u64 x, y, z, next = 1, *value;
    __u32 key = 0;

    thread(&x, &y, &z);
    if ((value = bpf_map_lookup_elem(&own, &key)))
        *value += 1;
    key = x % 10;
    if ((value = bpf_map_lookup_elem(&pinned, &key)))
        next += *value;
    bpf_map_update_elem(&pinned, &key, &next, BPF_ANY);
    bpf_map_update_elem(&own_pinned, &key, &next, BPF_ANY);
    key = ordinal();
    if ((value = bpf_map_lookup_elem(&ordinary, &key)))
        __atomic_add_fetch(value, 1, __ATOMIC_SEQ_CST);
    if (value && next > *value)
        __sync_val_compare_and_swap(value, *value, next);
    return 0;
}

SEC("kretprobe/add")
int events_with_padding(struct pt_regs *context)
{
    struct padded event;

    event.tag = 1;
    thread(&event.place[0], &event.place[1], &event.place[2]);
    bpf_perf_event_output(context, &perf, BPF_F_CURRENT_CPU, &event, sizeof event);
    bpf_map_update_elem(&places, &event.place[0], &event, BPF_ANY);
    return bpf_perf_event_output(NULL, &ring, 0, &event, sizeof event);
}

SEC("kprobe/add")
int ends_some_blocks(void)
{
    char greeting[] = "first thread\n";
    __u32 key = 1;
    __u64 x, y, z, *parts = bpf_map_lookup_elem(&settings, &key);

    block(&x, &y, &z);
    if (!parts)
        return 0;
    if (x % *parts) {
        bpf_printk("block %lu, %lu, %lu of %lu ends\n", x, y, z, *parts);
        leave();
        return 0;
    }
    thread(&x, &y, &z);
    if (x + y + z == 0)
        bpf_trace_printk(greeting, sizeof greeting);
    say("a literal");
    return 0;
}

SEC("uprobe/./app:_Z16cudaLaunchKernelIcE9cudaErrorPT_4dim3S3_PPvmP11CUstream_st")
int BPF_KPROBE(launch, const void *function, __u64 grid)
{
    __u32 key = 0;
    __u64 now = bpf_ktime_get_ns();

    bpf_printk("%p in %u blocks\n", function, (__u32)grid);
    return bpf_map_update_elem(&with_linux, &key, &now, BPF_ANY);
}

SEC("uretprobe/./app:cudaLaunchKernel")
int BPF_KRETPROBE(launched, int status)
{
    return bpf_printk("status %d", status);
}

SEC("kprobe/__directly_run")
int alone(void)
{
    bpf_printk("on its own\n");
    return 0;
}
