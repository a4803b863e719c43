/* Two maps in host memory: the CPU inserts into one and the GPU deletes, and the other way round.
 * Launches are not awaited, so both sides work at once. */
#include "../hash_probe.h"

enum { A_LAUNCH = 8, LAUNCHES = 4096 };

WBEE_HASH(to_gpu, __u32, __u32, A_LAUNCH *LAUNCHES);
WBEE_HASH(to_cpu, __u32, __u32, A_LAUNCH *LAUNCHES);

__u64 gpu_received, gpu_failed;

struct on_cpu {
    __u32 launches, received, failed;
};

WBEE_ARRAY(on_cpu, struct on_cpu, 1);

SEC("host/launch/*")
int on_launch(void)
{
    __u32 zero = 0;
    struct on_cpu *state = bpf_map_lookup_elem(&on_cpu, &zero);

    if (!state)
        return 0;
    for (__u32 i = 0; i < A_LAUNCH; i++) {
        __u32 key = state->launches * A_LAUNCH + i, value = ~key;

        state->failed += bpf_map_update_elem(&to_gpu, &key, &value, BPF_NOEXIST) != 0;
    }
    state->launches++;
    for (__u32 i = 0; i < 2 * A_LAUNCH; i++) {
        __u32 key = state->received, *value = bpf_map_lookup_elem(&to_cpu, &key);

        if (!value)
            break;
        state->failed += *value != ~key || bpf_map_delete_elem(&to_cpu, &key);
        state->received++;
    }
    return 0;
}

SEC("gpu/entry/*")
int on_entry(void)
{
    if (thread_number() >= A_LAUNCH)
        return 0;

    __u32 key = launch_number() * A_LAUNCH + thread_number(), reply = ~key;
    __u32 *value = bpf_map_lookup_elem(&to_gpu, &key);

    if (value && *value == reply && !bpf_map_delete_elem(&to_gpu, &key) &&
        !bpf_map_update_elem(&to_cpu, &key, &reply, BPF_NOEXIST))
        COUNT(gpu_received);
    else
        COUNT(gpu_failed);
    return 0;
}
