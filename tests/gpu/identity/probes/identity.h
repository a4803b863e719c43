/* Counts threads by what they see. Each launch has a first argument of its own. */
#pragma once

#include <warpbee/probe.h>

struct sight {
    __u64 launch_id, stream, argument, place;
};

WBEE_HASH(seen, struct sight, __u64, 1 << 16);
WBEE_HASH(made, struct sight, __u64, 1 << 14); /* place is the kind of launch */

static __always_inline int count(void *map, struct sight sight)
{
    __u64 zero = 0, *threads = bpf_map_lookup_elem(map, &sight);

    if (!threads) {
        bpf_map_update_elem(map, &sight, &zero, BPF_NOEXIST);
        threads = bpf_map_lookup_elem(map, &sight);
    }
    if (threads)
        __sync_fetch_and_add(threads, 1);
    return 0;
}

SEC("host/launch/*")
int on_launch(struct wbee_host_context *call)
{
    if (call->captured)
        return 0;
    return count(&made, (struct sight){call->launch_id, bpf_get_stream(), bpf_get_kernel_arg(0, 0),
                                       call->kind});
}
