#include <warpbee/probe.h>

struct sight {
    struct wbee_site_context context;
    __u64 extras[3];
};

struct passage {
    __u32 count;
    __u64 sum;
};

WBEE_ARRAY(sights, struct sight, 32);
WBEE_ARRAY(totals, __u64, 8);
WBEE_ARRAY(streams, __u64, 1);
WBEE_WARP_STATE(passages, struct passage);
WBEE_WARP_STATE(unused, __u8);

static __always_inline struct sight *own_sight(void)
{
    __u32 lane = bpf_get_lane_id();

    return bpf_map_lookup_elem(&sights, &lane);
}

static __always_inline void add(__u32 key, __u64 amount)
{
    __sync_fetch_and_add((__u64 *)bpf_map_lookup_elem(&totals, &key), amount);
}

SEC("gpu/mem/*")
int bytes(struct wbee_site_context *ctx)
{
    if (ctx->space == WBEE_GLOBAL)
        add(0, ctx->size);
    return 0;
}

SEC("gpu/mem/*")
int wide_shared_writes(struct wbee_site_context *ctx)
{
    int is_wide = 0;

    if (ctx->size == 16 || ctx->size == 32)
        is_wide = ctx->access == WBEE_WRITE;
    asm volatile("" : "+r"(is_wide));
    if (is_wide && ctx->space == WBEE_SHARED)
        add(1, 1);
    return 0;
}

SEC("gpu/mem/*")
int never(struct wbee_site_context *ctx)
{
    if (ctx->site_class == WBEE_CLASS_MMA)
        add(1, 1);
    return 0;
}

SEC("gpu/insn/mma/*")
int mmas(void)
{
    add(2, 1);
    return 0;
}

/* The shape decides a loop's bound, a branch inside it, and an index. */
SEC("gpu/mem/*")
int words(struct wbee_site_context *ctx)
{
    __u64 mixed = 0;

#pragma clang loop unroll(disable)
    for (__u64 i = 0; i < 4 && 4 * i < ctx->size; i++)
        mixed = ctx->has_value ? mixed * 31 + ctx->words[i] : mixed + ctx->address;
    own_sight()->extras[0] = mixed;
    add(4 + ctx->space, ctx->size);
    return 0;
}

static __always_inline int copy_context(struct wbee_site_context *ctx)
{
    struct sight *sight = own_sight();
    const __u8 *bytes = (const __u8 *)ctx;
    __u64 unaligned;

    bpf_map_update_elem(&streams, &(__u32){0}, &ctx->stream, BPF_ANY);
    asm volatile("%0 = *(u64 *)(%1 + 43)" : "=r"(unaligned) : "r"(ctx));
    sight->extras[0] = unaligned;
    sight->extras[1] = bytes[bpf_get_lane_id() + 40] | bytes[bpf_get_lane_id() + 110] << 8;
    sight->extras[2] = bpf_get_launch_id() ^ bpf_get_stream();
#pragma clang loop unroll(disable)
    for (__u64 i = 0; i < sizeof *ctx / 8; i++)
        ((__u64 *)&sight->context)[i] = ((volatile __u64 *)ctx)[i];
    return 0;
}

SEC("gpu/mem/*")
int copy_at_access(struct wbee_site_context *ctx)
{
    return copy_context(ctx);
}

SEC("gpu/insn/branch/*")
int copy_at_branch(struct wbee_site_context *ctx)
{
    return copy_context(ctx);
}

SEC("gpu/insn/atomic.after/*")
int after_atomic(struct wbee_site_context *ctx)
{
    struct wbee_site_context *copy = &own_sight()->context;

    copy->site_id = ctx->site_id;
    copy->size = ctx->size;
    copy->space = ctx->space;
    copy->has_value = ctx->has_value;
    return 0;
}

SEC("kprobe/__memcapture")
int text(const char *instruction)
{
    __builtin_memcpy(own_sight(), instruction, 32);
    return 0;
}

SEC("gpu/insn/barrier/first*")
int pass(void)
{
    struct passage *passage = wbee_warp_state(&passages);

    passage->count++;
    passage->sum += wbee_warp_add(bpf_get_lane_id());
    return 0;
}

SEC("gpu/exit/second")
int report(void)
{
    struct passage *passage = wbee_warp_state(&passages);

    own_sight()->extras[0] = passage->count;
    own_sight()->extras[1] = passage->sum;
    return 0;
}
