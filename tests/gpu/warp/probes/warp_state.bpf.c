/* Times each warp's waits at barriers, and checks that nobody else touches its state. */
#include <warpbee/probe.h>

struct waits {
    __u64 owner, arrived, total;
    __u32 count;
};

WBEE_WARP_STATE(waits, struct waits);

__u64 finished, passages, waited_ns, faults;

static __always_inline __u64 own_name(void)
{
    __u64 block, thread, y, z;

    bpf_get_block_idx(&block, &y, &z);
    bpf_get_thread_idx(&thread, &y, &z);
    return bpf_get_kernel_arg(1, 0) << 32 | block << 5 | thread / 32;
}

SEC("gpu/entry/meet")
int begin(void)
{
    struct waits *own = wbee_warp_state(&waits);

    if (own->owner | own->arrived | own->total | own->count)
        __sync_fetch_and_add(&faults, 1);
    own->owner = own_name();
    return 0;
}

SEC("gpu/insn/barrier/meet")
int arrive(void)
{
    wbee_warp_state(&waits)->arrived = bpf_get_globaltimer();
    return 0;
}

SEC("gpu/insn/barrier.after/meet")
int leave(void)
{
    struct waits *own = wbee_warp_state(&waits);

    own->total += bpf_get_globaltimer() - own->arrived;
    own->count++;
    return 0;
}

/* Lanes leave at different times, so one of them speaks for the warp. */
SEC("gpu/exit/meet")
int end(void)
{
    struct waits *own = wbee_warp_state(&waits);

    if (bpf_get_lane_id() != 0)
        return 0;
    if (own->owner != own_name() || own->count != bpf_get_kernel_arg(1, 0) || own->total >> 32)
        __sync_fetch_and_add(&faults, 1);
    __sync_fetch_and_add(&finished, 1);
    __sync_fetch_and_add(&passages, own->count);
    __sync_fetch_and_add(&waited_ns, own->total);
    return 0;
}
