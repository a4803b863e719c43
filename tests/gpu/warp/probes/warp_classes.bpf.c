/* Counts the lanes on both sides of each class of site, in the kernel that is made for it. */
#include <warpbee/probe.h>

__u64 before, after, taken, faults;

static __always_inline int count(struct wbee_site_context *ctx, __u64 *side, enum wbee_class wanted)
{
    __sync_fetch_and_add(ctx->site_class == wanted && ctx->site_id ? side : &faults, 1);
    return 0;
}

#define AROUND(name, wanted, kernel)                                                        \
    SEC("gpu/insn/" #name "/" kernel) int before_##name(struct wbee_site_context *ctx)      \
    {                                                                                       \
        __sync_fetch_and_add(&taken, ctx->taken);                                           \
        return count(ctx, &before, wanted);                                                 \
    }                                                                                       \
    SEC("gpu/insn/" #name ".after/" kernel) int after_##name(struct wbee_site_context *ctx) \
    {                                                                                       \
        return count(ctx, &after, wanted);                                                  \
    }

AROUND(barrier, WBEE_CLASS_BARRIER, "meet")
AROUND(atomic, WBEE_CLASS_ATOMIC, "with_atomics")
AROUND(mma, WBEE_CLASS_MMA, "with_mma")
AROUND(bulk, WBEE_CLASS_BULK, "with_bulk")
AROUND(branch, WBEE_CLASS_BRANCH, "with_branch")
