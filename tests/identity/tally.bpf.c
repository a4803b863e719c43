/* Small enough for the emulator to run whatever ptxas makes of it. */
#include <warpbee/probe.h>

WBEE_ARRAY(made_in, __u64, 64);
WBEE_ARRAY(seen_in, __u64, 64);

static __always_inline int note_stream(void *map)
{
    __u32 launch = bpf_get_launch_id();
    __u64 *stream = bpf_map_lookup_elem(map, &launch);

    if (stream)
        *stream = bpf_get_stream() + 1;
    return 0;
}

SEC("host/launch/*")
int on_launch(struct wbee_host_context *call)
{
    return call->captured ? 0 : note_stream(&made_in);
}

SEC("gpu/mem/*")
int on_access(void)
{
    return note_stream(&seen_in);
}
