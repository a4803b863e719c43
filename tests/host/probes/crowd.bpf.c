/* Many threads at once, on every kind of map. */
#include <warpbee/probe.h>

WBEE_HASH(by_thread, __u32, __u64, 64);
WBEE_HASH(tiny, __u64, __u64, 4);
WBEE_RING(turns, __u64, 1 << 20);
__u64 calls, refused;

SEC("host/sync")
int at_sync(void)
{
    __u32 thread = bpf_get_current_pid_tgid();
    __u64 turn = __sync_fetch_and_add(&calls, 1);
    __u64 *count = wbee_lookup_or_zero(&by_thread, &thread);

    if (count)
        __sync_fetch_and_add(count, 1);
    if (bpf_map_update_elem(&tiny, &turn, &turn, BPF_NOEXIST))
        __sync_fetch_and_add(&refused, 1);
    if (turn % 3 == 0)
        return bpf_ringbuf_output(&turns, &turn, sizeof turn, 0);

    __u64 *record = bpf_ringbuf_reserve(&turns, sizeof *record, 0);
    if (!record)
        return 0;
    *record = turn;
    if (turn % 3 == 1)
        bpf_ringbuf_submit(record, 0);
    else
        bpf_ringbuf_discard(record, 0);
    return 0;
}
