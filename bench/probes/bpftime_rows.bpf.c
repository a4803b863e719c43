/* One probe for each row of bpftime's published table. As there, every thread uses key 0. */
#include <warpbee/probe.h>

struct event {
    u64 time;
    u32 kind, detail;
};

WBEE_ARRAY(gpu_looked_up, u64, 1024);
WBEE_ARRAY(gpu_updated, u64, 1024);
WBEE_MAP(array, BPF_MAP_TYPE_ARRAY, u32, u64, 1024);
WBEE_MAP(hash, BPF_MAP_TYPE_HASH, u32, u64, 1024);
WBEE_MAP(events, BPF_MAP_TYPE_GPU_RINGBUF_MAP, u32, struct event, 4096);

u64 zero_times;

static __always_inline int increment(void *map)
{
    u32 key = 0;
    u64 *value = bpf_map_lookup_elem(map, &key);

    if (value)
        ++*value;
    return 0;
}

static __always_inline int overwrite(void *map)
{
    u32 key = 0;
    u64 one = 1;

    return (int)bpf_map_update_elem(map, &key, &one, BPF_ANY);
}

SEC("kprobe/add_empty")
int ignore_entry(void)
{
    return 0;
}

SEC("kretprobe/add_empty")
int ignore_exit(void)
{
    return 0;
}

/* The compiler would drop a reading that nothing depends on. */
SEC("kprobe/add_timer")
int read_timer(void)
{
    if (!bpf_get_globaltimer())
        __sync_fetch_and_add(&zero_times, 1);
    return 0;
}

SEC("kprobe/add_gpu_array_lookup")
int look_up_gpu_array(void)
{
    return increment(&gpu_looked_up);
}

SEC("kprobe/add_gpu_array_update")
int update_gpu_array(void)
{
    return overwrite(&gpu_updated);
}

SEC("kprobe/add_event")
int send_event(void *context)
{
    struct event event = {.kind = 1};

    return (int)bpf_perf_event_output(context, &events, 0, &event, sizeof event);
}

SEC("kprobe/add_array_lookup")
int look_up_array(void)
{
    return increment(&array);
}

SEC("kprobe/add_array_update")
int update_array(void)
{
    return overwrite(&array);
}

SEC("kprobe/add_hash_lookup")
int look_up_hash(void)
{
    return increment(&hash);
}

SEC("kprobe/add_hash_update")
int update_hash(void)
{
    return overwrite(&hash);
}

SEC("kprobe/add_hash_delete")
int delete_from_hash(void)
{
    u32 key = 0;

    return (int)bpf_map_delete_elem(&hash, &key);
}

SEC("kprobe/add_printk")
int print_lane(void)
{
    bpf_printk("lane %llu", bpf_get_lane_id());
    return 0;
}
