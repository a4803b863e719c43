#include "verify/context.h"

#include "base/util.h"

struct scalar context_range(const struct probe *probe, const struct scalar *offset, unsigned size)
{
    if (!scalar_is_constant(offset) || offset->ones % 4)
        return scalar_of_size(size);

    uint64_t low = context_word(probe, offset->ones / 4).max;
    uint64_t high = size == 8 ? context_word(probe, offset->ones / 4 + 1).max : 0;
    return scalar_range(0, min_u64(high << 32 | low, low_mask(8 * size)));
}

struct pattern context_pattern(const struct probe *probe, const struct visit_access *access,
                               const struct pattern *address, uint32_t step)
{
    struct pattern value = pattern_mix(address, address);
    enum context_spread spread = SPREAD_NONE;

    for (uint32_t word = access->facts.context_min / 4;
         4 * word < access->facts.context_max + access->size; word++)
        spread = max_u64(spread, context_word(probe, word).spread);
    if (spread == SPREAD_LANES)
        return pattern_varying(value.symbol, (struct origin){step, CAUSE_SITE});
    value.distinct = address->distinct;
    value.uniform &= spread == SPREAD_NONE;
    return value;
}

int context_require_known(const struct probe *probe, const struct access *access, const char *what,
                          struct fault *fault)
{
    const struct bounds *offset = &access->pointer.number.wide;
    bool in_operands = offset->umin >= offsetof(struct probe_context, address) &&
                       offset->umax + access->size <= offsetof(struct probe_context, site_id);
    bool in_tensor = offset->umin >= offsetof(struct probe_context, tensor);

    if (probe->kind != PROBE_AFTER_SITE ||
        (!in_operands && !in_tensor && offset->umin != offsetof(struct probe_context, taken)))
        return 0;
    return refuse(fault, "memory", "read it in a probe that runs before the instruction",
                  "%s reads an operand of the instruction, which is gone once that has run", what);
}
