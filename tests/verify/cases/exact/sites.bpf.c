/* Probes at sites. As in case.h, a kernel pattern lists exactly the tags. */
#include "../../../../include/warpbee/probe.h"

#define CASE(name, tags) SEC("gpu/mem/" tags) int name(struct wbee_site_context *ctx)

WBEE_RING(events, __u64, 4096);
WBEE_WARP_STATE(counts, __u64);

__u64 total, last, by_space[4];

CASE(bytes_by_space, "repaired")
{
    if (ctx->size >= 4)
        __sync_fetch_and_add(&by_space[ctx->space], ctx->size);
    return 0;
}

CASE(filter_on_value, "none")
{
    if (ctx->has_value && (ctx->words[0] & 0x7fffffff) > 0x7f800000)
        bpf_ringbuf_output(&events, &ctx->address, sizeof ctx->address, 0);
    return 0;
}

CASE(leader_adds, "none")
{
    __u64 sectors = wbee_warp_sectors(ctx->address);

    if (wbee_warp_is_leader())
        __sync_fetch_and_add(&total, sectors);
    return 0;
}

CASE(followers_return, "none")
{
    if (!wbee_warp_is_leader())
        return 0;
    last = ctx->address;
    return bpf_ringbuf_output(&events, &ctx->address, sizeof ctx->address, 0);
}

CASE(lane_zero_may_be_absent, "divergence")
{
    if (bpf_get_lane_id() == 0)
        __sync_fetch_and_add(&total, ctx->size);
    return 0;
}

CASE(all_store_their_address, "side-effect")
{
    last = ctx->address;
    return 0;
}

CASE(state_is_the_warps_own, "none")
{
    *wbee_warp_state(&counts) += wbee_warp_sectors(ctx->address);
    return 0;
}

CASE(state_is_not_the_lanes_own, "side-effect")
{
    *wbee_warp_state(&counts) = ctx->address;
    return 0;
}

SEC("host/launch/helper") int state_on_the_host(void)
{
    return bpf_map_lookup_elem(&counts, &(__u32){0}) != NULL;
}
