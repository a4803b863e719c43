/* A 16-byte event from every thread. */
#include <warpbee/probe.h>

struct event {
    __u64 time;
    __u32 block, thread;
};

/* As Linux counts, this holds 89 million. */
WBEE_RING(events, struct event, 1u << 31);

SEC("gpu/exit/*")
int send(void)
{
    __u64 block, thread, y, z;

    bpf_get_block_idx(&block, &y, &z);
    bpf_get_thread_idx(&thread, &y, &z);

    struct event event = {bpf_get_globaltimer(), block, thread};
    bpf_ringbuf_output(&events, &event, sizeof event, 0);
    return 0;
}
