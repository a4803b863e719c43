/* What the helpers over a warp compute. */
#include "abi/helper.h"
#include "base/util.h"
#include "exec/thread_state.h"

enum { SECTOR_BYTES = 32, BANKS = 32, BANK_BYTES = 4 };

static bool takes_part(const struct warp_call *call, unsigned lane)
{
    return call->lanes >> lane & 1;
}

static uint64_t combine(uint64_t id, uint64_t a, uint64_t b)
{
    switch (id) {
    case HELPER_WARP_ADD:
        return a + b;
    case HELPER_WARP_MIN:
        return min_u64(a, b);
    case HELPER_WARP_MAX:
        return max_u64(a, b);
    case HELPER_WARP_AND:
        return a & b;
    case HELPER_WARP_OR:
        return a | b;
    default:
        return a ^ b;
    }
}

static uint64_t reduce(const struct warp_call *call, uint64_t id)
{
    uint64_t result = call->arguments[__builtin_ctz(call->lanes)][0];

    for (uint32_t rest = call->lanes & (call->lanes - 1); rest; rest &= rest - 1)
        result = combine(id, result, call->arguments[__builtin_ctz(rest)][0]);
    return result;
}

static uint32_t ballot(const struct warp_call *call)
{
    uint32_t lanes = 0;

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        lanes |= (uint32_t)(takes_part(call, lane) && call->arguments[lane][0]) << lane;
    return lanes;
}

static uint32_t shuffle(const struct warp_call *call, unsigned own)
{
    uint32_t lane = call->arguments[own][1];

    return lane < WARP_LANES && takes_part(call, lane) ? call->arguments[lane][0] : 0;
}

/* Whether no lane from first up to this one has the same unit. */
static bool is_new(const struct warp_call *call, const uint64_t *units, unsigned first,
                   unsigned lane)
{
    while (first < lane && !(takes_part(call, first) && units[first] == units[lane]))
        first++;
    return takes_part(call, lane) && first == lane;
}

static unsigned sectors(const struct warp_call *call)
{
    uint64_t units[WARP_LANES];
    unsigned count = 0;

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        units[lane] = call->arguments[lane][0] / SECTOR_BYTES;
        count += is_new(call, units, 0, lane);
    }
    return count;
}

static bool are_paired(const struct warp_call *call, const uint64_t *units, unsigned bit)
{
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        if (takes_part(call, lane) && takes_part(call, lane ^ bit) &&
            units[lane] != units[lane ^ bit])
            return false;
    return true;
}

static unsigned bank_conflicts(const struct warp_call *call)
{
    const uint64_t *last = call->arguments[31 - __builtin_clz(call->lanes)];
    uint32_t size = last[1], access = last[2];
    unsigned unit = size >= 16 ? 16 : size >= 8 ? 8 : BANK_BYTES;
    unsigned across = BANKS * BANK_BYTES / unit, group = across, conflicts = 0;
    uint64_t units[WARP_LANES];

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        units[lane] = (uint32_t)call->arguments[lane][0] / unit;
    if (group < WARP_LANES && access == SITE_READ &&
        (are_paired(call, units, 1) || are_paired(call, units, 2)))
        group *= 2;
    for (unsigned first = 0; first < WARP_LANES; first += group) {
        unsigned queues[BANKS] = {0}, longest = 1;

        for (unsigned lane = first; lane < first + group; lane++)
            if (is_new(call, units, first, lane))
                longest = max_u64(longest, ++queues[units[lane] % across]);
        conflicts += longest - 1;
    }
    return conflicts;
}

int thread_call_warp(struct thread *thread, uint64_t id, uint64_t *result, struct error *error)
{
    const struct warp_call *call = thread->warp_call;

    if (!call)
        return error_set(error, ENOTSUP, "%s needs the lanes of a warp to run in step",
                         helper_find(id)->name);
    if (id == HELPER_WARP_IS_LEADER)
        *result = thread->lane == (unsigned)__builtin_ctz(call->lanes);
    else if (id == HELPER_WARP_BALLOT)
        *result = ballot(call);
    else if (id == HELPER_WARP_SHUFFLE)
        *result = shuffle(call, thread->lane);
    else if (id == HELPER_WARP_SECTORS)
        *result = sectors(call);
    else if (id == HELPER_WARP_BANK_CONFLICTS)
        *result = bank_conflicts(call);
    else
        *result = reduce(call, id);
    return 0;
}
