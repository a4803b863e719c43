#include <warpbee/probe.h>

WBEE_RING(events, __u32, 1 << 28);

SEC("gpu/exit/*")
int send(void)
{
    __u32 lane = bpf_get_lane_id();

    bpf_ringbuf_output(&events, &lane, sizeof lane, 0);
    return 0;
}
