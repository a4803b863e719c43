/* Sums each helper's answer over the warps' accesses. */
#include <warpbee/probe.h>

__u64 warps, ballots, sums, least, most, ands, ors, xors, sectors;
__u64 read_conflicts, write_conflicts;

static __always_inline void add_once(__u64 *total, __u64 answer)
{
    __sync_fetch_and_add(total, wbee_warp_is_leader() * answer);
}

SEC("gpu/mem/scatter")
int reduce(struct wbee_site_context *ctx)
{
    add_once(&warps, 1);
    add_once(&ballots, wbee_warp_ballot(ctx->value & 2));
    add_once(&sums, wbee_warp_add(ctx->value));
    add_once(&least, wbee_warp_min(ctx->value));
    add_once(&most, wbee_warp_max(ctx->value));
    add_once(&ands, wbee_warp_and(ctx->value));
    add_once(&ors, wbee_warp_or(ctx->value));
    add_once(&xors, wbee_warp_xor(ctx->value));
    add_once(&sectors, wbee_warp_sectors(ctx->address));
    return 0;
}

SEC("gpu/mem/*banked*")
int conflicts(struct wbee_site_context *ctx)
{
    if (ctx->space != WBEE_SHARED)
        return 0;
    __u64 lost = wbee_warp_bank_conflicts(ctx->address, ctx->size, ctx->access);

    if (wbee_warp_is_leader())
        __sync_fetch_and_add(ctx->access == WBEE_READ ? &read_conflicts : &write_conflicts, lost);
    return 0;
}
