/* The rarer ways to call the helpers. test_ring_helpers.c has what each must send. */
#include <warpbee/probe.h>

#define RING(name, kind, entries)     \
    struct {                          \
        __uint(type, kind);           \
        __uint(max_entries, entries); \
    } name SEC(".maps")

RING(left, BPF_MAP_TYPE_RINGBUF, 1 << 16);
RING(right, BPF_MAP_TYPE_RINGBUF, 1 << 12);
RING(perf, BPF_MAP_TYPE_PERF_EVENT_ARRAY, 0);

#define TEN "0123456789"
#define HUNDRED TEN TEN TEN TEN TEN TEN TEN TEN TEN TEN

char digits[1001] = HUNDRED HUNDRED HUNDRED HUNDRED HUNDRED HUNDRED HUNDRED HUNDRED HUNDRED HUNDRED;
static const char names[3][6] = {"zero", "one", "two"};

#define PROBE(name) SEC("gpu/entry/*") int name(void)
#define LANE ((__u32)bpf_get_lane_id())

PROBE(sizes_from_a_map)
{
    bpf_ringbuf_output(&left, digits + 1, LANE * 31, 0);
    return 0;
}

PROBE(large_and_empty)
{
    bpf_perf_event_output(0, &perf, 0, digits + 3, 700);
    bpf_perf_event_output(0, &perf, 0, digits, 0);
    return 0;
}

PROBE(either_ring)
{
    void *ring = LANE & 1 ? (void *)&right : (void *)&left;

    asm volatile("" : "+r"(ring));
    char *record = bpf_ringbuf_reserve(ring, 2, 0);
    if (!record)
        return 0;
    record[0] = (char)('A' + LANE);
    record[1] = LANE & 1 ? 'r' : 'l';
    if (LANE % 3)
        bpf_ringbuf_submit(record, 0);
    else
        bpf_ringbuf_discard(record, 0);
    return 0;
}

PROBE(queries)
{
    if (LANE)
        return 0;
    bpf_ringbuf_output(&left, digits, 8, 0);
    bpf_printk("%lu %lu %lu %lu %lu", bpf_ringbuf_query(&left, 0), bpf_ringbuf_query(&left, 1),
               bpf_ringbuf_query(&left, 2), bpf_ringbuf_query(&left, 3),
               bpf_ringbuf_query(&left, 4));
    return 0;
}

PROBE(strings)
{
    char local[] = "on the stack";

    local[0] = (char)('A' + LANE);
    bpf_printk("%s|%s|%s|%s", local, names[LANE % 3], local + (LANE & 7), digits + 990);
    return 0;
}

PROBE(long_string)
{
    bpf_puts(digits);
    return 0;
}

PROBE(merged_formats)
{
    static const char even[16] = "even %d", odd[16] = "e %x %s";
    const char *format = LANE & 1 ? odd : even;

    bpf_trace_printk(format, 16, LANE, "text");
    return 0;
}
