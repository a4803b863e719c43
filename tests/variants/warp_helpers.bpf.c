#include <warpbee/probe.h>

#include "lane.h"

WBEE_ARRAY(lanes, struct lane, 32);

static __always_inline struct lane *own_lane(void)
{
    __u32 key = bpf_get_lane_id();

    return bpf_map_lookup_elem(&lanes, &key);
}

static __always_inline int answer(struct lane *lane, __u64 number, __u32 size)
{
    if (!lane->path)
        return 0;
    lane->answers[LEADER] = wbee_warp_is_leader();
    lane->answers[BALLOT] = wbee_warp_ballot(number & 0x100000100);
    lane->answers[ADD] = wbee_warp_add(number);
    lane->answers[MIN] = wbee_warp_min(number);
    lane->answers[MAX] = wbee_warp_max(number);
    lane->answers[AND] = wbee_warp_and(number);
    lane->answers[OR] = wbee_warp_or(number);
    lane->answers[XOR] = wbee_warp_xor(number);
    lane->answers[SECTORS] = wbee_warp_sectors(number);
    lane->answers[CONFLICTS] = wbee_warp_bank_conflicts(number, size, lane->access);
    lane->answers[SHUFFLE] = wbee_warp_shuffle(number, (lane->path >> 1) % 40);
    return 0;
}

SEC("gpu/entry/*")
int wide(void)
{
    struct lane *lane = own_lane();

    return answer(lane, lane->number, lane->size);
}

SEC("gpu/entry/*")
int narrow(void)
{
    struct lane *lane = own_lane();

    return answer(lane, (__u32)lane->number, 4);
}

SEC("gpu/entry/*")
int constant(void)
{
    return answer(own_lane(), 0x300000100, 16);
}

static __noinline __u64 sum_if(__u64 wanted, __u64 number)
{
    return wanted ? wbee_warp_add(number) : 1;
}

/* Lanes meet at a call only in the same round of both loops, and from the same caller. */
SEC("gpu/entry/*")
int rounds(void)
{
    struct lane *lane = own_lane();
    __u64 mixed = 0, path = lane->path;

#pragma clang loop unroll(disable)
    for (__u64 outer = 0; outer < 3; outer++) {
#pragma clang loop unroll(disable)
        for (__u64 inner = 0; inner < 3 && path & 6; inner++, path >>= 3)
            mixed = mixed * 3 + sum_if(path & 1, lane->number);
        path >>= 3;
        if (path & 1)
            mixed ^= wbee_warp_ballot(path & 2);
    }
    lane->answers[ADD] = mixed;
    lane->answers[MAX] = wbee_warp_max(mixed);
    return 0;
}

SEC("gpu/entry/*")
int rare(void)
{
    struct lane *lane = own_lane();
    __u64 path = lane->path, number = lane->number;

    if (path) {
        wbee_rarely();
#pragma clang loop unroll(disable)
        for (__u64 round = 0; round < 4 && path & 3; round++, path >>= 2)
            lane->answers[ADD] += wbee_warp_add(number);
        if (path & 4) {
            wbee_rarely();
            lane->answers[MAX] = wbee_warp_max(number);
        }
        number = 0;
    }
    lane->answers[MIN] = number;
    lane->answers[OR] = wbee_warp_or(number);
    return 0;
}
