/* Records, prints and counts in hash maps, as compilers write them. */
#define BPF_NO_GLOBAL_DATA /* formats are built on the stack */
#include "case.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 16);
} bytes SEC(".maps");

static __always_inline struct record *reserve(void)
{
    return bpf_ringbuf_reserve(&bytes, sizeof(struct record), 0);
}

CASE(reserve_fill_submit, "none")
{
    struct record *event = reserve();
    if (!event)
        return 0;
    event->count = tid;
    bpf_ringbuf_submit(event, 0);
    return 0;
}

CASE(submit_or_discard, "none")
{
    struct record *event = reserve();
    if (!event)
        return 0;
    event->count = bpf_get_globaltimer();
    if (ONCE(flag))
        bpf_ringbuf_discard(event, 0);
    else
        bpf_ringbuf_submit(event, 0);
    return 0;
}

CASE(two_records, "none")
{
    struct record *first = reserve(), *second = reserve();
    if (first && second)
        first->count = second->count = 1;
    if (first)
        bpf_ringbuf_submit(first, 0);
    if (second)
        bpf_ringbuf_submit(second, 0);
    return 0;
}

CASE(early_return_leaks, "helper")
{
    struct record *event = reserve();
    if (!event || ONCE(flag))
        return 0;
    bpf_ringbuf_submit(event, 0);
    return 0;
}

CASE(filled_too_late, "memory")
{
    struct record *event = reserve();
    if (!event)
        return 0;
    bpf_ringbuf_submit(event, 0);
    event->count = 1;
    return 0;
}

CASE(some_lanes_reserve, "divergence,side-effect")
{
    struct record *event = lane & 1 ? reserve() : 0;
    if (event)
        bpf_ringbuf_submit(event, 0);
    work(0);
    return 0;
}

CASE(count_from_zero, "repaired")
{
    __u32 key = bpf_get_sm_id();
    __u64 zero = 0, *count = bpf_map_lookup_elem(&table, &key);
    if (!count) {
        bpf_map_update_elem(&table, &key, &zero, BPF_NOEXIST);
        count = bpf_map_lookup_elem(&table, &key);
    }
    if (count)
        __sync_fetch_and_add(count, 1);
    return 0;
}

CASE(count_from_one, "repaired,lost-update")
{
    __u32 key = bpf_get_sm_id();
    __u64 one = 1, *count = bpf_map_lookup_elem(&table, &key);
    if (count)
        __sync_fetch_and_add(count, 1);
    else
        bpf_map_update_elem(&table, &key, &one, BPF_NOEXIST);
    return 0;
}

CASE(count_from_one_and_check, "repaired")
{
    __u32 key = bpf_get_sm_id();
    __u64 one = 1, *count;
    if (!bpf_map_update_elem(&table, &key, &one, BPF_NOEXIST))
        return 0;
    count = bpf_map_lookup_elem(&table, &key);
    if (count)
        __sync_fetch_and_add(count, 1);
    return 0;
}

CASE(mark_as_seen, "none")
{
    __u32 key = bpf_get_sm_id();
    __u64 one = 1;
    bpf_map_update_elem(&table, &key, &one, BPF_NOEXIST);
    return 0;
}

CASE(print_a_choice_of_words, "none")
{
    bpf_printk("%s", ONCE(flag) ? "on" : "switched off");
    return 0;
}

CASE(print_too_few, "helper")
{
    bpf_printk("%d of %d", 1);
    return 0;
}

CASE(print_a_number_as_text, "memory")
{
    bpf_printk("%s", total);
    return 0;
}

#define STAGE(n)                                    \
    if (bpf_get_globaltimer() & (1 << (n))) {       \
        sum += (n) + 1;                             \
        seen[(n) % 4] = (n);                        \
        bpf_get_sm_id();                            \
    }                                               \
    if (bpf_get_globaltimer() & 1)                  \
        bpf_printk("stage " #n " went up %d", sum); \
    else                                            \
        bpf_printk("stage " #n " went on %d", sum)

/* More paths than the verifier keeps apart come to each pair of prints, which clang merges. */
CASE(merged_prints_after_many_paths, "none")
{
    __u32 sum = 0, seen[4] = {0};
    STAGE(0);
    STAGE(1);
    STAGE(2);
    STAGE(3);
    STAGE(4);
    STAGE(5);
    STAGE(6);
    STAGE(7);
    return seen[sum & 3];
}
